//! Gives free space back, by moving the store to a packed copy of its file.
//!
//! redb can pack a file only while nobody reads it, and reuses no page that was freed after its oldest reader began. A
//! move needs neither: open snapshots keep the old file, which stops growing and goes with the last of them.
//!
//! 1. A commit sets `moving` in the head. Whoever reads that checks that the path still leads to the file in hand.
//! 2. Under the lock for writing, the records are copied, and the copy takes the store's name.
//! 3. The next commit, in whichever file has the name, clears `moving`.
//!
//! Both files hold the same commit, so a crash at any step loses nothing.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::engine::{Engine, check_place};
use super::file::{Journal, OpenFile, Options, Txn, Writing, copy_rights, private_file, sync_folder_of};
use super::schema::{FORMAT, FileState, Head};
use crate::{Error, ErrorKind, Result};

/// A file may be this many times its records. It grows by doubling, and a large commit can rewrite most of it.
const ROOM_FACTOR: u64 = 4;
/// It may be this many bytes more.
const ROOM_BYTES: u64 = 4 << 20;

fn is_bloated(file_bytes: u64, weight: u64) -> bool {
    file_bytes > weight.saturating_mul(ROOM_FACTOR).saturating_add(ROOM_BYTES)
}

impl Engine {
    /// A new store at `path`, with the records of `txn`.
    pub fn copy(txn: &Txn, path: &Path) -> Result<Self> {
        let copy = Self::open(path, &Options::new().exclusive(true))?;
        let writing = copy.write()?;
        txn.copy_into(writing.txn())?;
        writing.commit().map(|()| copy)
    }

    /// See [`OpenFile::pack`].
    pub fn pack(&self) -> Result<bool> {
        let _turn = self.turn()?;
        // Nothing is written here. This follows any move, and reopens to write a file that is only open to read.
        self.begin(Instant::now())?;
        Arc::get_mut(&mut self.file.write()).map_or(Ok(false), OpenFile::pack)
    }

    /// Says whether the store could be moved.
    pub fn relocate(&self) -> Result<bool> {
        self.turn().and_then(|_turn| self.move_to_copy())
    }

    /// Makes the next writer weigh the records again, as many have gone.
    pub fn forget_weight(&self) -> Result<()> {
        if !is_bloated(self.file_bytes(), 0) {
            return Ok(());
        }
        let _turn = self.turn()?;
        let (writing, head) = self.begin(Instant::now())?;
        commit_file_state(writing, head, 0, false)
    }

    /// Moves the store first, if most of its file is free. The records are weighed only when the file has outgrown
    /// their last weight.
    pub(super) fn shrink_if_bloated(&self, writing: Writing, head: Head) -> Result<Writing> {
        let bytes = self.file_bytes();
        if !is_bloated(bytes, head.file.weight) || head.format < FORMAT || self.options.exclusive {
            return Ok(writing);
        }
        let weight = writing.txn.weigh()?;
        // If the move fails, it is tried again when the file has grown.
        commit_file_state(writing, head, weight.max(bytes / ROOM_FACTOR), false)?;
        if is_bloated(bytes, weight) {
            self.move_to_copy()?;
        }
        self.begin(Instant::now()).map(|(writing, _)| writing)
    }

    fn move_to_copy(&self) -> Result<bool> {
        /// Another writer may come between the first two steps.
        const TRIES: usize = 20;

        let Some(path) = self.shared_path() else { return Ok(false) };
        // The copy gets new checksums of pages, whatever it is given.
        self.check_pages()?;
        for _ in 0..TRIES {
            let (writing, head) = self.begin(Instant::now())?;
            if head.format < FORMAT || self.is_at_path(&self.file.read()) != Some(true) || !has_one_name(path)
            {
                break;
            } else if head.file.moving {
                let mut name = OsString::from(".lineagedb-shrink-");
                name.extend(path.file_name());
                let partial = path.with_file_name(name);
                let moved = replace(path, &partial, &self.read()?.0, &writing.file)
                    .inspect_err(|_| _ = std::fs::remove_file(&partial));
                self.journal.drop_stale_mark().ok();
                // The disk may lack the room, or the folder be closed to us.
                return moved
                    .map(|()| true)
                    .or_else(|it| if it.kind() == ErrorKind::Io { Ok(false) } else { Err(it) });
            }
            commit_file_state(writing, head, head.file.weight, true)?;
        }
        Ok(false)
    }
}

/// Commits only the state of the file.
fn commit_file_state(writing: Writing, head: Head, weight: u64, moving: bool) -> Result<()> {
    Head { file: FileState { weight, moving, ..head.file }, ..head }.write(&writing.txn)?;
    writing.commit()
}

fn replace(path: &Path, partial: &Path, txn: &Txn, old: &OpenFile) -> Result<()> {
    let fail = |cause| Error::io("shrink the store", cause);
    std::fs::remove_file(partial).ok();
    let file = private_file().write(true).create_new(true).open(partial).map_err(fail)?;
    copy_rights(path, &file).map_err(fail)?;
    let copy = Engine::copy(txn, partial)?;
    let (writing, head) = copy.begin(Instant::now())?;
    let weight = writing.txn.weigh()?;
    commit_file_state(writing, head, weight, true)?;
    copy.pack()?;
    drop(copy);
    Journal::mark_copy(path, partial).map_err(fail)?;
    // A backup may have been moved here while the copy was made.
    check_place(Some(path), old)?;
    std::fs::rename(partial, path).and_then(|()| sync_folder_of(path)).map_err(fail)
}

/// Other hard links would stay with the old file.
#[cfg(unix)]
fn has_one_name(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| std::os::unix::fs::MetadataExt::nlink(&file) == 1)
}

#[cfg(not(unix))]
fn has_one_name(_: &Path) -> bool {
    false
}

#[test]
#[cfg(unix)]
fn a_copy_does_not_replace_a_file_that_has_taken_the_stores_place() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [path, partial, backup] = ["store", "partial", "backup"].map(|name| folder.path().join(name));
    let engine = Engine::open(&path, &Options::new())?;
    let (txn, _) = engine.read()?;
    std::fs::write(&backup, "restored").unwrap();
    std::fs::rename(&backup, &path).unwrap();
    assert!(replace(&path, &partial, &txn, &engine.file.read()).is_err());
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "restored");
    Ok(())
}
