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

use super::backend::{Access, StoreFile, sync_folder_of};
use super::rights::{copy_rights, private_file};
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
        let path = Self::path_of(store);
        let store = store.to_owned();
        Self { path: path.clone(), open: Arc::new(move |access| open(&store, &path, access, timeout)) }
    }

    pub fn path_of(store: &Path) -> PathBuf {
        Self::beside(store, "-journal")
    }

    /// The file of the events that could not be stored.
    pub fn aside_path(store: &Path) -> PathBuf {
        Self::beside(store, "-journal-aside.jsonl")
    }

    pub fn beside(store: &Path, suffix: &str) -> PathBuf {
        let mut path = PathBuf::from(store);
        path.as_mut_os_string().push(suffix);
        path
    }

    #[cfg(test)]
    pub fn on(disk: impl StorageBackend + Clone) -> Self {
        Self { path: "journal".into(), open: Arc::new(move |_| Ok(Box::new(disk.clone()))) }
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.peek(Access::Read)?.map_or(Ok(0), |lines| lines.bytes())? == 0)
    }

    /// Makes the file unless it is there, and fails if it cannot be appended to.
    pub fn create(&self) -> Result<()> {
        self.peek(Access::Create).map(drop)
    }

    /// Without a lock. Nothing if there is no file or it is empty, unless it is to be created.
    pub fn peek(&self, access: Access) -> Result<Option<Lines<'_>>> {
        match (self.open)(access) {
            Ok(file) => Ok(Some(Lines { journal: self, file, is_locked: false })),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && access != Access::Create => Ok(None),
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

fn open(store: &Path, path: &Path, access: Access, timeout: Duration) -> io::Result<Box<dyn StorageBackend>> {
    let length = match path.metadata() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        found => Some(found?.len()),
    };
    if length.unwrap_or(0) == 0 {
        // The store's rights may have changed since the journal got them. So an empty one is not opened to read, and
        // gets them again before it is filled.
        if access != Access::Create {
            return Err(io::ErrorKind::NotFound.into());
        }
        let file = private_file().write(true).create(true).truncate(false).open(path)?;
        copy_rights(store, &file).ok();
        if length.is_none() {
            sync_folder_of(path)?;
        }
    }
    Ok(Box::new(StoreFile::open_any(path, access, timeout)?))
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
