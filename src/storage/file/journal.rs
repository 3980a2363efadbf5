//! A file beside the store, of events that are durable and in no commit yet.
//!
//! Each append is one line, synced once: its entries and then a checksum, with tabs between. The checksum is seeded
//! with that of the line before, so it stands for all of the file up to there. A [`Place`] from before the file was
//! last emptied is thus found not to fit, and reading starts from the top.
//!
//! Only the last line can be torn, and it then lacks its end or has a hole of zeros. Any other fault is damage.

use std::io;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use redb::{BackendError, StorageBackend};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::backend::{Access, StoreFile, create_like, sync_folder_of};
use super::txn::guard;
use crate::{Error, ErrorKind, Result};

/// A journal that is longer takes no more.
const MAX_BYTES: u64 = 256 << 20;
/// A checksum in hexadecimal, and a newline.
const END: usize = 17;
/// Past any data, as some systems enforce locks.
const LOCK: Bound<u64> = Bound::Included(1 << 40);

/// The end of a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Place {
    offset: u64,
    checksum: u64,
}

impl Place {
    fn after(self, body: &[u8]) -> Self {
        let checksum = XxHash3_64::oneshot_with_seed(self.checksum, body);
        Self { offset: self.offset + (body.len() + END) as u64, checksum }
    }

    fn end(self) -> Vec<u8> {
        format!("{:016x}\n", self.checksum).into()
    }
}

type Opener = dyn Fn(Access) -> io::Result<Box<dyn StorageBackend>> + Send + Sync;

/// It is opened for each use, so its lock keeps threads apart as well as processes.
#[derive(Clone)]
pub(crate) struct JournalFile {
    path: PathBuf,
    open: Arc<Opener>,
}

impl JournalFile {
    pub fn of(store: &Path, timeout: Duration) -> Self {
        let mut path = PathBuf::from(store);
        path.as_mut_os_string().push("-journal");
        Self {
            path: path.clone(),
            open: Arc::new(move |access| Ok(Box::new(StoreFile::open_any(&path, access, timeout)?))),
        }
    }

    #[cfg(test)]
    pub fn on(disk: impl StorageBackend + Clone) -> Self {
        Self { path: "journal".into(), open: Arc::new(move |_| Ok(Box::new(disk.clone()))) }
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.peek(Access::Read)?.map_or(Ok(0), |lines| lines.bytes())? == 0)
    }

    /// Refuses a file that has anything in it, for a store that has never had a journal.
    pub fn check_unused(&self) -> Result<()> {
        if self.is_empty()? {
            return Ok(());
        }
        let path = self.path.display();
        Err(Error::invalid(format!(
            "{path} is not this store's, which has never had a journal; move it aside"
        )))
    }

    /// Makes the file unless it is there.
    pub fn create(&self, store: &Path) -> Result<()> {
        // Only root can give a file away, and the permissions let the owner in.
        let made = store.metadata().and_then(|store| create_like(&self.path, &store));
        let made = made.or_else(|cause| if self.path.is_file() { Ok(()) } else { Err(cause) });
        made.and_then(|()| sync_folder_of(&self.path))
            .map_err(|cause| Error::io(format!("create {}", self.path.display()), cause))
    }

    /// Without a lock. Nothing if there is no file.
    pub fn peek(&self, access: Access) -> Result<Option<Lines<'_>>> {
        match (self.open)(access) {
            Ok(file) => Ok(Some(Lines { journal: self, file, is_locked: false })),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::io(format!("open {}", self.path.display()), cause)),
        }
    }

    pub fn lock(&self, access: Access) -> Result<Option<Lines<'_>>> {
        let Some(mut lines) = self.peek(access)? else { return Ok(None) };
        let lock = if access == Access::Read {
            StorageBackend::lock_shared_range
        } else {
            StorageBackend::lock_range
        };
        lines.call(|file| lock(file, LOCK, LOCK))?;
        lines.is_locked = true;
        Ok(Some(lines))
    }
}

/// The open journal.
pub(crate) struct Lines<'a> {
    journal: &'a JournalFile,
    file: Box<dyn StorageBackend>,
    is_locked: bool,
}

/// The whole lines after some place.
pub(crate) struct Rest {
    text: Vec<u8>,
    pub end: Place,
}

impl Rest {
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn entries(&self) -> impl Iterator<Item = &[u8]> {
        let lines = self.text.split_inclusive(|&byte| byte == b'\n');
        lines.flat_map(|line| line.split(|&byte| byte == b'\t').filter(|entry| !entry.ends_with(b"\n")))
    }
}

impl Lines<'_> {
    fn call<T>(&self, call: impl FnOnce(&dyn StorageBackend) -> Result<T, BackendError>) -> Result<T> {
        guard(|| Ok(call(&*self.file).map_err(redb::StorageError::from)?))
            .map_err(|error| error.within(self.journal.path.display()))
    }

    pub fn bytes(&self) -> Result<u64> {
        self.call(|file| file.len())
    }

    /// `place` if the file has it, or else the top.
    fn find(&self, place: Place, bytes: u64) -> Result<Place> {
        let mut end = [0; END];
        if (END as u64..=bytes).contains(&place.offset) {
            self.call(|file| file.read(place.offset - END as u64, &mut end))?;
        }
        Ok(if place.end() == end { place } else { Place::default() })
    }

    pub fn has_more_than(&self, place: Place) -> Result<bool> {
        let bytes = self.bytes()?;
        Ok(bytes > self.find(place, bytes)?.offset)
    }

    pub fn after(&self, place: Place) -> Result<Rest> {
        let bytes = self.bytes()?;
        let start = self.find(place, bytes)?;
        if bytes > 4 * MAX_BYTES {
            return Err(self.damaged(MAX_BYTES));
        }
        let (mut text, mut end) = (vec![0; (bytes - start.offset) as usize], start);
        self.call(|file| file.read(start.offset, &mut text))?;
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            let (body, found) = line.split_at(line.len().saturating_sub(END));
            let (next, is_last) = (end.after(body), end.offset + line.len() as u64 == bytes);
            let due = next.end();
            if found == due {
                end = next;
            } else if is_last
                && (line.contains(&0) || !(line.ends_with(b"\n") || found.starts_with(&due[..END - 1])))
            {
                break;
            } else {
                return Err(self.damaged(end.offset));
            }
        }
        text.truncate((end.offset - start.offset) as usize);
        Ok(Rest { text, end })
    }

    fn damaged(&self, offset: u64) -> Error {
        let path = self.journal.path.display();
        let message = format!(
            "{path} is damaged in the line at byte {offset}; move it aside, and load its other lines as the manual says under Safety"
        );
        Error::new(ErrorKind::Damaged, message)
    }

    /// Adds a line, and makes it durable. Each entry in `body` ends with a tab. `known` is any earlier place, and
    /// saves reading up to there.
    pub fn append(&self, known: Place, mut body: Vec<u8>) -> Result<Place> {
        let last = self.after(known)?.end;
        if body.len() as u64 > MAX_BYTES {
            return Err(Error::invalid("the journal takes at most 256 MiB of events at once; append fewer"));
        } else if last.offset > MAX_BYTES {
            let message = "256 MiB of events wait in the journal for the store; try again later";
            return Err(Error::new(ErrorKind::Busy, message));
        } else if self.bytes()? > last.offset {
            self.cut(last.offset)?;
        }
        let end = last.after(&body);
        body.extend(end.end());
        let written = self.call(|file| file.write(last.offset, &body).and_then(|()| file.sync_data()));
        // After a failed sync the system may drop the line, and the next must not follow a hole.
        written.inspect_err(|_| _ = self.cut(last.offset)).map(|()| end)
    }

    /// Empties the file, unless it has lines after `committed`.
    pub fn clear(&self, committed: Place) -> Result<()> {
        if self.after(committed)?.bytes() == 0 { self.cut(0) } else { Ok(()) }
    }

    fn cut(&self, bytes: u64) -> Result<()> {
        self.call(|file| file.set_len(bytes).and_then(|()| file.sync_data()))
    }
}

impl Drop for Lines<'_> {
    fn drop(&mut self) {
        // A forked child could keep the file open, and with it the lock.
        if self.is_locked {
            self.file.unlock_range(LOCK, LOCK).ok();
        }
    }
}
