//! Keeps one event in the journal from stopping those after it.
//!
//! An event was valid when it was acknowledged, but storing it may still fail, or even end the process. So a drain
//! leaves a *mark* in a file while it works. A drain that finds a mark takes the events one by one, and marks each.
//! An event that then gives an error, or under whose mark two drains have died, is *set aside* in a file of its own.
//!
//! The mark is read and written only under the store's lock, so one that is found is from a drain that did not finish.
//! It need not be durable, as a power cut is no event's fault.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use twox_hash::XxHash3_64;

use crate::storage::{JournalFile, append_like, sync_folder_of};
use crate::{Error, ErrorKind, Result, secrets};

/// One death may be a kill that had nothing to do with the event.
const DEATHS: u64 = 2;

#[derive(Clone, Copy, Default)]
struct Mark {
    /// The hash of an event, or 0 for all of them.
    event: u64,
    tries: u64,
}

impl Mark {
    fn read(path: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(path).ok()?;
        let mut numbers = text.split(' ').map(|number| number.parse().unwrap_or(0));
        Some(Self { event: numbers.next().unwrap_or(0), tries: numbers.next().unwrap_or(0) })
    }
}

#[derive(Default)]
pub(super) struct Screen<'a> {
    /// The store's file, if this may write beside it.
    store: Option<&'a Path>,
    /// The hashes of the events that are set aside.
    aside: HashSet<u64>,
    /// The mark of the attempt before, if that did not finish.
    found: Option<Mark>,
    /// The event that is being tried alone.
    suspect: Option<Vec<u8>>,
}

impl<'a> Screen<'a> {
    pub fn of(store: Option<&'a Path>) -> Self {
        Self { store, ..Self::default() }
    }

    /// For a copy of `store`. It passes over what the store has set aside, and writes no file.
    pub fn for_copy_of(store: Option<&Path>) -> Result<Self> {
        let mut screen = Self::default();
        if let Some(store) = store {
            screen.read_aside(store)?;
        }
        Ok(screen)
    }

    /// Starts an attempt.
    pub fn begin(&mut self) -> Result<()> {
        self.suspect = None;
        let Some(store) = self.store else { return Ok(()) };
        self.read_aside(store)?;
        self.found = Mark::read(&mark_path(store)).or(self.found);
        if self.found.is_none() {
            self.mark(Mark::default());
        }
        Ok(())
    }

    pub fn is_one_by_one(&self) -> bool {
        self.found.is_some()
    }

    /// Whether to try this event, which is then the suspect until the next.
    pub fn admits(&mut self, json: &[u8]) -> Result<bool> {
        let event = XxHash3_64::oneshot(json);
        if !self.aside.is_empty() && self.aside.contains(&XxHash3_64::oneshot(&without_secrets(json))) {
            return Ok(false);
        }
        let Some(found) = self.found else { return Ok(true) };
        let deaths = if found.event == event { found.tries } else { 0 };
        if deaths >= DEATHS {
            self.set_aside(json)?;
            return Ok(false);
        }
        self.mark(Mark { event, tries: deaths + 1 });
        self.suspect = Some(json.to_vec());
        Ok(true)
    }

    /// Ends an attempt for which no event is to blame.
    pub fn end(&self) {
        if let Some(store) = self.store {
            std::fs::remove_file(mark_path(store)).ok();
        }
    }

    /// Ends an attempt that failed. Gives the error back, unless another attempt will get further.
    pub fn blame(&mut self, error: Error) -> Result<()> {
        let is_of_store = matches!(error.kind(), ErrorKind::Io | ErrorKind::Damaged | ErrorKind::Busy);
        match self.suspect.take() {
            Some(json) if !is_of_store => self.set_aside(&json),
            None if !is_of_store && self.found.is_none() => {
                self.found = Some(Mark::default());
                Ok(())
            }
            _ => {
                self.end();
                Err(error)
            }
        }
    }

    /// Without the mark a drain still works, so a folder that takes no file is no error.
    fn mark(&self, Mark { event, tries }: Mark) {
        if let Some(store) = self.store {
            std::fs::write(mark_path(store), format!("{event} {tries}")).ok();
        }
    }

    fn read_aside(&mut self, store: &Path) -> Result<()> {
        let path = JournalFile::aside_path(store);
        match std::fs::read(&path) {
            Ok(lines) => self.aside.extend(lines.split(|&byte| byte == b'\n').map(XxHash3_64::oneshot)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) => return Err(Error::io(format!("read {}", path.display()), cause)),
        }
        Ok(())
    }

    fn set_aside(&mut self, json: &[u8]) -> Result<()> {
        let json = &without_secrets(json)[..];
        if let Some(store) = self.store {
            let path = JournalFile::aside_path(store);
            let append = || {
                let mut file = append_like(Some(store), &path)?;
                // The first newline ends a line that a crash has torn.
                file.write_all(&[b"\n", json, b"\n"].concat())?;
                file.sync_all()?;
                sync_folder_of(&path)
            };
            append().map_err(|cause| Error::io(format!("write {}", path.display()), cause))?;
        }
        self.aside.insert(XxHash3_64::oneshot(json));
        Ok(())
    }
}

/// The journal of an earlier release has events as they came.
fn without_secrets(json: &[u8]) -> Vec<u8> {
    secrets::document(&String::from_utf8_lossy(json)).as_bytes().into()
}

fn mark_path(store: &Path) -> PathBuf {
    JournalFile::beside(store, "-journal-mark")
}
