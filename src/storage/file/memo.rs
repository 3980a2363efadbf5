//! What stored values were lately decoded to.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;
use twox_hash::XxHash3_128;

use crate::Result;
use crate::cache::{self, Cache, Weighed};

/// It goes by the bytes of a value, and not by its key. So no commit, of any process, can make it stale.
pub(crate) struct Memo(Mutex<Cache<u128, Decoded>>);

type Decoded = Arc<dyn Any + Send + Sync>;

impl Memo {
    pub fn new(room: usize) -> Self {
        Self(Mutex::new(cache::with_room(room)))
    }

    /// What `decode` makes of `value`. That also gives its size in bytes.
    pub fn of<T: Any + Send + Sync + Clone>(
        &self,
        value: &[u8],
        decode: impl FnOnce() -> Result<(usize, T)>,
    ) -> Result<T> {
        let (digest, known) = self.find(value);
        if let Some(known) = known.as_ref().and_then(|it| it.downcast_ref::<T>()) {
            return Ok(known.clone());
        }
        let (size, decoded) = decode()?;
        self.keep(digest, Arc::new(decoded.clone()), size);
        Ok(decoded)
    }

    #[inline(never)]
    fn find(&self, value: &[u8]) -> (u128, Option<Decoded>) {
        let digest = XxHash3_128::oneshot(value);
        (digest, self.0.lock().get(&digest).map(|it| it.value.clone()))
    }

    #[inline(never)]
    fn keep(&self, digest: u128, value: Decoded, size: usize) {
        /// About what an entry takes besides.
        const OVERHEAD: usize = 256;
        self.0.lock().insert(digest, Weighed { value, weight: size + OVERHEAD });
    }
}
