//! What stored values were lately decoded to.

use std::any::Any;

use foldhash::HashMap;
use parking_lot::Mutex;
use twox_hash::XxHash3_128;

use crate::Result;

/// It goes by the bytes of a value, and not by its key. So no commit, of any process, can make it stale.
pub(crate) struct Memo {
    room: usize,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    /// Each with its size.
    by_digest: HashMap<u128, (usize, Box<dyn Any + Send>)>,
    bytes: usize,
}

impl Memo {
    pub fn new(room: usize) -> Self {
        Self { room, kept: Mutex::default() }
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
        if let Some(known) = self.kept.lock().by_digest.get(&digest).and_then(|it| it.1.downcast_ref::<T>()) {
            return Ok(known.clone());
        }
        let (size, decoded) = decode()?;
        let Kept { by_digest, bytes } = &mut *self.kept.lock();
        if *bytes > self.room {
            // Digests are random, so this drops a quarter at random.
            let unlucky = digest % 4;
            by_digest.retain(|digest, _| digest % 4 != unlucky);
            *bytes = by_digest.values().map(|it| it.0).sum();
        }
        *bytes += size + OVERHEAD;
        by_digest.insert(digest, (size + OVERHEAD, Box::new(decoded.clone())));
        Ok(decoded)
    }
}
