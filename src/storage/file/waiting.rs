//! How writers in different handles learn that another waits.
//!
//! A waiting writer polls redb's lock, so one that commits and begins again at once would always beat it. So while it
//! waits, it holds a shared lock on one more byte, and a writer that comes later lets it go first. None of this guards
//! any data, so a lock that fails counts as free.

use std::ops::Bound;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redb::StorageBackend;
use redb::backends::FileBackend;

/// The byte that redb locks for a write transaction.
pub(super) const WRITING: Bound<u64> = Bound::Included(1 << 62);
/// The byte on which a waiting writer holds a shared lock. It is one of those that redb leaves to its backend.
const WAITING: Bound<u64> = Bound::Included((1 << 62) + 1000);

/// How often a waiting writer tries the lock.
pub(crate) const POLL: Duration = Duration::from_millis(1);

/// The other handles on a file.
#[derive(Clone, Debug)]
pub(crate) struct Rivals(pub(super) Arc<FileBackend>);

/// Shows that this handle waits, until it is dropped.
pub(crate) struct Waiting<'a>(&'a FileBackend);

impl Rivals {
    pub fn are_writing(&self) -> bool {
        self.0.query_lock_range(WRITING, WRITING).unwrap_or(false)
    }

    pub fn are_waiting(&self) -> bool {
        self.0.query_lock_range(WAITING, WAITING).unwrap_or(false)
    }

    pub fn wait_among(&self) -> Waiting<'_> {
        self.0.try_lock_shared_range(WAITING, WAITING).ok();
        Waiting(&self.0)
    }

    /// Lets those that wait take the lock first.
    pub fn give_way(&self) {
        /// One that has been stopped never takes it.
        const AT_MOST: Duration = Duration::from_millis(100);
        let began = Instant::now();
        while self.are_waiting() && began.elapsed() < AT_MOST {
            std::thread::sleep(POLL);
        }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.unlock_range(WAITING, WAITING).ok();
    }
}
