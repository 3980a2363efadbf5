//! What stored values were lately decoded to.

use std::any::Any;

use parking_lot::Mutex;
use twox_hash::XxHash3_128;

use crate::Result;
use crate::cache::{self, Cache, Weighed};

/// It goes by the bytes of a value, and not by its key. So no commit, of any process, can make it stale.
pub(crate) struct Memo(Mutex<Cache<u128, Box<dyn Any + Send>>>);

impl Memo {
    pub fn new(room: usize) -> Self {
        Self(Mutex::new(cache::with_room(room)))
    }

    /// What `decode` makes of `value`. That also gives its size in bytes.
    pub fn of<T: Any + Send + Clone>(
        &self,
        value: &[u8],
        decode: impl FnOnce() -> Result<(usize, T)>,
    ) -> Result<T> {
        /// About what an entry takes besides.
        const OVERHEAD: usize = 256;
        let digest = XxHash3_128::oneshot(value);
        if let Some(known) = self.0.lock().get(&digest).and_then(|it| it.value.downcast_ref::<T>()) {
            return Ok(known.clone());
        }
        let (size, decoded) = decode()?;
        self.0.lock().insert(digest, Weighed { value: Box::new(decoded.clone()), weight: size + OVERHEAD });
        Ok(decoded)
    }
}
