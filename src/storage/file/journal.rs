//! `STORE-journal`, the file beside the store that has the events which are durable, and in no commit yet.
//!
//! It is made by the first append, and removed by the fold that commits its last line. Both of those hold its lock.
//! Readers take none: they pass over a line that is being written as they would over a torn one.

use std::io;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use redb::StorageBackend;

use super::apart::Mark;
use super::backend::{Access, FileId, StoreFile, look_at, stands_alone, sync_folder_of};
use super::lines::{Lines, Place, Rest, Stamp};
use super::rights::{private_file, share_like};
use crate::{Error, ErrorKind, Result};

/// The byte of the journal that an append or a fold locks. It is past any data, as some systems enforce locks.
const LOCK: Bound<u64> = Bound::Included(1 << 40);

pub(crate) struct Journal {
    /// Nothing if the journal is no file, and so stays open.
    files: Option<Files>,
    reading: Mutex<Option<Open>>,
    /// The threads of a handle take this before the file's lock, which they share.
    writing: Mutex<Option<Open>>,
}

struct Files {
    store: PathBuf,
    journal: PathBuf,
    timeout: Duration,
}

#[derive(Clone)]
struct Open {
    lines: Arc<Lines>,
    id: Option<FileId>,
}

impl Files {
    fn fail(&self, cause: io::Error) -> Error {
        Error::io(format!("open {}", self.journal.display()), cause)
    }

    /// The file's identity and its length, if there is one.
    fn look(&self) -> Result<Option<(Option<FileId>, u64)>> {
        match look_at(&self.journal) {
            Ok(found) => Ok(Some(found)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(self.fail(cause)),
        }
    }

    /// Nothing if there is no file.
    fn open(&self, access: Access) -> Result<Option<Open>> {
        match StoreFile::open_any(&self.journal, access, self.timeout) {
            Ok(file) => Ok(Some(Open {
                id: file.id,
                lines: Arc::new(Lines::new(self.journal.clone(), Arc::new(file))),
            })),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && access != Access::Create => Ok(None),
            Err(cause) => Err(self.fail(cause)),
        }
    }

    /// Readies the file for a line: the store has its mark, and a new one is as open as the store and has a durable name.
    fn ready(&self, is_new: bool) -> Result<()> {
        let steps = || {
            if is_new {
                share_like(&self.store, &private_file().write(true).open(&self.journal)?)?;
                sync_folder_of(&self.journal)?;
            }
            Mark::of(&self.store)?.put_on(&self.store)
        };
        steps().map_err(|cause| self.fail(cause))
    }
}

impl Journal {
    pub fn of(store: &Path, timeout: Duration) -> Self {
        let files = Files { store: store.into(), journal: Self::path_of(store), timeout };
        Self { files: Some(files), reading: Mutex::new(None), writing: Mutex::new(None) }
    }

    /// That of a store which has no path.
    pub fn on(backend: impl StorageBackend) -> Self {
        let open =
            Some(Open { lines: Arc::new(Lines::new("the journal".into(), Arc::new(backend))), id: None });
        Self { files: None, reading: Mutex::new(open.clone()), writing: Mutex::new(open) }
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

    /// Whether all who open the store find this journal, and it lasts as the store does.
    pub fn is_shared(&self) -> bool {
        self.files.as_ref().is_none_or(|files| !stands_alone(&files.store))
    }

    /// Whether there is anything to fold or to remove.
    pub fn exists(&self) -> Result<bool> {
        match &self.files {
            Some(files) => Ok(files.look()?.is_some()),
            None => Ok(!self.is_empty()?),
        }
    }

    /// Whether it has no bytes, or is not there.
    pub fn is_empty(&self) -> Result<bool> {
        match &self.files {
            Some(files) => Ok(files.look()?.is_none_or(|(_, bytes)| bytes == 0)),
            None => Ok(self.stamp()?.is_none()),
        }
    }

    /// The file that has the journal's name now. An empty one is not opened, as it may not have its rights yet.
    fn lines(&self) -> Result<Option<Arc<Lines>>> {
        let mut open = self.reading.lock();
        if let Some(files) = &self.files {
            match files.look()? {
                None | Some((_, 0)) => *open = None,
                Some((id, _)) if open.as_ref().is_some_and(|it| it.id == id) => {}
                Some(_) => *open = files.open(Access::Read)?,
            }
        }
        Ok(open.as_ref().map(|it| it.lines.clone()))
    }

    /// What tells this journal from those before and after it. Nothing if it is empty.
    pub fn stamp(&self) -> Result<Option<Stamp>> {
        let Some(lines) = self.lines()? else { return Ok(None) };
        // A fold may empty it between two reads.
        lines.stamp().or_else(|_| lines.stamp())
    }

    /// The lines after `place`, or all of them if it is not in this journal.
    pub fn after(&self, place: Place) -> Result<Rest> {
        let Some(lines) = self.lines()? else { return Ok(Rest::default()) };
        // A read that two appends overtake sees a hole with a line after it. Damage is in the same place each time.
        let mut fault = String::new();
        loop {
            match lines.after(place) {
                Err(error) if error.kind() == ErrorKind::Damaged && error.to_string() != fault => {
                    fault = error.to_string()
                }
                rest => return rest,
            }
        }
    }

    /// Marks the store's file, and then adds a durable line if that `is_wanted`. Each of the `entries` ends with a tab.
    /// What is `committed` is not read.
    pub fn append_if(&self, committed: Place, entries: &[u8], is_wanted: impl Fn() -> bool) -> Result<bool> {
        let gone = || Error::io("append to the journal", "its file has gone");
        let locked = self.lock_as(Access::Create)?.ok_or_else(gone)?;
        let is_new = locked.lines.bytes()? == 0;
        let readied = self.files.as_ref().map_or(Ok(()), |files| files.ready(is_new));
        if readied.is_ok() && is_wanted() {
            return locked.lines.append(committed, entries).map(|()| true);
        }
        if is_new {
            locked.remove().ok();
        }
        readied.map(|()| false)
    }

    /// Takes the mark off a file that has outlived its journal, as a power cut or shrinking may leave it.
    pub fn drop_stale_mark(&self) -> Result<()> {
        let Some(files) = &self.files else { return Ok(()) };
        let mark = Mark::on(&files.store)?;
        let is_ours = || self.is_shared() || Mark::of(&files.store).is_ok_and(|own| own == mark);
        if mark == Mark::NONE || !is_ours() {
            return Ok(());
        }
        match self.lock_as(Access::Create)? {
            Some(locked) if locked.lines.bytes()? == 0 => locked.remove(),
            _ => Ok(()),
        }
    }

    /// Marks a copy that is to take the store's place, since events may come until it does.
    pub fn mark_copy(store: &Path, copy: &Path) -> io::Result<()> {
        Mark::of(store)?.put_on(copy)
    }

    /// Holds up appends. Nothing if there is no journal.
    pub fn lock(&self) -> Result<Option<Locked<'_>>> {
        self.lock_as(Access::Write)
    }

    fn lock_as(&self, access: Access) -> Result<Option<Locked<'_>>> {
        let mut open = self.writing.lock();
        if let Some(files) = &self.files {
            loop {
                if open.is_none() {
                    *open = files.open(access)?;
                }
                // It is closed if anything fails, which gives up its lock.
                let Some(tried) = open.take() else { break };
                tried.lines.call(|file| file.lock_range(LOCK, LOCK))?;
                // A fold may have removed it.
                if files.look()?.is_some_and(|(id, _)| id == tried.id) {
                    *open = Some(tried);
                    break;
                }
                tried.lines.call(|file| file.unlock_range(LOCK, LOCK))?;
            }
        }
        let lines = open.as_ref().map(|it| it.lines.clone());
        Ok(lines.map(|lines| Locked { files: self.files.as_ref(), lines, open }))
    }
}

/// The right to change the journal.
pub(crate) struct Locked<'a> {
    files: Option<&'a Files>,
    lines: Arc<Lines>,
    open: MutexGuard<'a, Option<Open>>,
}

impl Locked<'_> {
    /// Removes the journal, all of which is committed. If a power cut brings it back, the head says so of its lines.
    pub fn remove(mut self) -> Result<()> {
        // This comes first, as the next journal has another lock, and may be marked as soon as this one is gone.
        if let Some(files) = self.files {
            Mark::NONE.put_on(&files.store).map_err(|cause| files.fail(cause))?;
        }
        // Where files have no identity, other handles could not tell that theirs is gone.
        let has_id = self.open.as_ref().is_some_and(|it| it.id.is_some());
        if has_id && self.files.is_some_and(|it| std::fs::remove_file(&it.journal).is_ok()) {
            *self.open = None;
        } else {
            self.lines.cut(0)?;
        }
        Ok(())
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        if self.files.is_some() {
            self.lines.call(|file| file.unlock_range(LOCK, LOCK)).ok();
        }
    }
}
