//! How a handle that has the store's file, and not its folder, lacks no event.
//!
//! Such a handle is *apart*: it cannot see the journal. It says so with a shared lock on one byte of the file, and other
//! handles then commit each call. While a journal may have events, the file bears that journal's *mark*, which outlasts
//! a writer that is killed. A handle that is apart waits until no other journal's mark is there. Each side shows itself
//! before it looks for the other, so one of the two always gives way.

use std::io;
use std::ops::Bound;
use std::path::Path;
use std::time::{Duration, Instant};

use redb::StorageBackend;
use twox_hash::XxHash3_64;

use super::backend::{Access, StoreFile, folder_of, look_at, stands_alone};
use super::journal::Journal;
use super::txn::guard;
use super::waiting::{POLL, Rivals};
use crate::{Error, ErrorKind, Result};

/// The byte of the store's file on which a handle that is apart holds a shared lock.
const APART: Bound<u64> = Bound::Included((1 << 62) + 1001);
/// In the part of the first page that redb leaves unused, so that no lock for writing is needed.
const MARK_AT: u64 = 2048;

/// Tells the journal of one of a file's names from those of the others, by whatever path its folder is reached. It is a
/// hash of that name and of the folder's identity, and all zeros while no journal has lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mark([u8; 8]);

impl Mark {
    pub const NONE: Self = Self([0; 8]);

    /// That of the journal beside `store`.
    pub fn of(store: &Path) -> io::Result<Self> {
        let (device, inode) = look_at(folder_of(store))?.0.unwrap_or_default();
        let name = store.file_name().unwrap_or_default().as_encoded_bytes();
        let place = [&device.to_be_bytes(), &inode.to_be_bytes(), name].concat();
        Ok(Self((XxHash3_64::oneshot(&place) | 1).to_be_bytes()))
    }

    /// The one that a store's file bears.
    pub fn on(file: &Path) -> Result<Self> {
        let mut mark = Self::NONE;
        guard(|| Ok(StoreFile::open_any(file, Access::Read, Duration::ZERO)?.read(MARK_AT, &mut mark.0)?))?;
        Ok(mark)
    }

    /// Makes a store's file bear it. Only its own bytes are synced, and not what an open batch has written.
    #[cfg(unix)]
    pub fn put_on(self, file: &Path) -> io::Result<()> {
        use std::os::unix::fs::{FileExt, OpenOptionsExt};

        let synced = if self == Self::NONE { 0 } else { rustix::fs::OFlags::DSYNC.bits() as i32 };
        let file = std::fs::File::options().read(true).write(true).custom_flags(synced).open(file)?;
        let mut found = Self::NONE;
        file.read_exact_at(&mut found.0, MARK_AT)?;
        if found == self { Ok(()) } else { file.write_all_at(&self.0, MARK_AT) }
    }

    /// No handle is apart where files have no identity.
    #[cfg(not(unix))]
    pub fn put_on(self, _: &Path) -> io::Result<()> {
        Ok(())
    }
}

impl Rivals {
    pub fn is_any_apart(&self) -> bool {
        self.0.query_lock_range(APART, APART).unwrap_or(false)
    }

    /// Fails if the file at `path` has been copied or moved away from a journal that had events.
    pub fn require_journal(&self, path: &Path) -> Result<()> {
        let journal = Journal::path_of(path);
        let has_lost_it = || {
            let mut mark = Mark::NONE;
            self.0.read(MARK_AT, &mut mark.0).is_ok()
                && mark != Mark::NONE
                && !stands_alone(path)
                && Mark::of(path).is_ok_and(|own| own != mark)
                && !journal.exists()
        };
        // A fold takes the mark off before it removes the journal, and may come between two steps of one look.
        if has_lost_it() && has_lost_it() {
            return Err(Error::invalid(format!(
                "the store was copied or moved without its journal, and may lack events that were acknowledged; put \
                 that journal at {}, or an empty file to go on without them",
                journal.display()
            )));
        }
        Ok(())
    }

    /// If this handle is apart, shows that until its file is closed, and waits for the events that it cannot see.
    pub(super) fn wait_if_apart(&self, path: &Path, timeout: Duration) -> Result<()> {
        if !stands_alone(path) {
            return Ok(());
        }
        self.0.try_lock_shared_range(APART, APART).ok();
        let fail = |cause| Error::io("find the store", cause);
        let path = path.canonicalize().map_err(fail)?;
        if Journal::path_of(&path).exists() {
            return Ok(());
        }
        let own = Mark::of(&path).map_err(fail)?;
        let began = Instant::now();
        while ![Mark::NONE, own].contains(&Mark::on(&path)?) {
            if began.elapsed() > timeout {
                let message = "events wait in a journal that cannot be seen from here, and its writer is busy or was \
                               killed; run `lineagedb fold` where that writer had the store, or mount the store's \
                               folder and not the file alone";
                return Err(Error::new(ErrorKind::Busy, message));
            }
            std::thread::sleep(POLL);
        }
        Ok(())
    }
}
