//! How a handle that has the store's file, and not its folder, still sees every event.
//!
//! Such a handle is *apart*: it cannot see the journal. It says so with a shared lock on one byte of the file, and other
//! handles then commit each call. A handle whose events are not yet folded says that with another byte, for which the
//! first waits. Each takes its own lock before it looks at the other's, so one of the two always gives way.

use std::ops::Bound;
use std::path::Path;
use std::time::{Duration, Instant};

use redb::StorageBackend;

use super::backend::{Access, FileId, StoreFile};
use super::txn::guard;
use super::waiting::{POLL, Rivals};
use crate::{Error, ErrorKind, Result};

const APART: Bound<u64> = Bound::Included((1 << 62) + 1001);
const UNFOLDED: Bound<u64> = Bound::Included((1 << 62) + 1002);

/// Shows that this handle has events in the journal, until it is dropped. It has a descriptor of its own, as the handle
/// may open the file anew in order to fold them.
pub(crate) struct Unfolded {
    pub file: Option<FileId>,
    _locked: Rivals,
}

impl Unfolded {
    pub fn at(path: &Path, timeout: Duration) -> Result<Self> {
        let file = guard(|| Ok(StoreFile::open_any(path, Access::Read, timeout)?))?;
        let rivals = file.rivals();
        rivals.0.try_lock_shared_range(UNFOLDED, UNFOLDED).ok();
        Ok(Self { file: file.id, _locked: rivals })
    }
}

impl Rivals {
    /// Shows that this handle is apart, until its file is closed.
    pub(super) fn show_apart(&self) {
        self.0.try_lock_shared_range(APART, APART).ok();
    }

    pub fn is_any_apart(&self) -> bool {
        self.0.query_lock_range(APART, APART).unwrap_or(false)
    }

    pub(super) fn wait_for_folds(&self, timeout: Duration) -> Result<()> {
        let began = Instant::now();
        while self.0.query_lock_range(UNFOLDED, UNFOLDED).unwrap_or(false) {
            if began.elapsed() > timeout {
                let message = "events wait in a journal that cannot be seen from here; try again later, or mount the \
                               store's folder and not the file alone";
                return Err(Error::new(ErrorKind::Busy, message));
            }
            std::thread::sleep(POLL);
        }
        Ok(())
    }
}
