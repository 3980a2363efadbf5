//! Keeps one event in the journal from stopping those after it.
//!
//! Storing an event may even end the process. So a fold leaves a *mark* in `STORE-journal-mark` while it works. After
//! two folds have died, the next takes the events one by one, and marks each. An event under whose mark two folds have
//! died is *set aside* in `STORE-journal-aside.jsonl`, as is one that gives an error.
//!
//! The mark is read and written only under the store's lock, so one that is found is from a fold that did not finish.
//! It need not be durable, as a power cut is no event's fault.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use twox_hash::XxHash3_64;

use crate::storage::{Journal, append_like, sync_folder_of};
use crate::{Error, Result, secrets};

/// One death may be a kill that had nothing to do with the event.
const DEATHS: u64 = 2;

/// Its file has the two numbers, in decimal.
#[derive(Clone, Copy)]
struct Mark {
    /// The XXH3-64 of the event in hand, or 0 for all of them.
    event: u64,
    /// How many times in a row that has been tried.
    tries: u64,
}

impl Mark {
    fn read(path: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(path).ok()?;
        let mut numbers = text.split_whitespace().map(|number| number.parse().unwrap_or(0));
        Some(Self { event: numbers.next().unwrap_or(0), tries: numbers.next().unwrap_or(0) })
    }
}

/// That of a snapshot is the default, and writes no file.
#[derive(Default)]
pub(super) struct Screen<'a> {
    store: Option<&'a Path>,
    /// The hashes of the events that are set aside.
    aside: HashSet<u64>,
    /// The mark of the fold before, if the events are to be taken one by one.
    found: Option<Mark>,
    /// Without it a fold still works, so a folder that takes no file is no error.
    mark: Option<File>,
    /// How many events it has set aside.
    pub count: u64,
}

/// A fold that gets this far has not died of an event.
impl Drop for Screen<'_> {
    fn drop(&mut self) {
        if let Some(store) = self.store {
            std::fs::remove_file(mark_path(store)).ok();
        }
    }
}

impl<'a> Screen<'a> {
    /// That of a fold.
    pub fn of(store: Option<&'a Path>) -> Result<Self> {
        let mut screen = Self::default();
        let Some(store) = store else { return Ok(screen) };
        screen.read_aside(store)?;
        screen.store = Some(store);
        let found = Mark::read(&mark_path(store));
        screen.mark = File::options().write(true).create(true).truncate(false).open(mark_path(store)).ok();
        match found {
            Some(mark) if mark.event != 0 || mark.tries >= DEATHS => screen.found = found,
            _ => screen.mark(Mark { event: 0, tries: found.map_or(0, |it| it.tries) + 1 }),
        }
        Ok(screen)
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
        Ok(true)
    }

    /// Each is written over the one before, as to cut a file costs far more.
    fn mark(&self, Mark { event, tries }: Mark) {
        if let Some(mut file) = self.mark.as_ref() {
            file.rewind().and_then(|()| file.write_all(format!("{event:20} {tries:20}").as_bytes())).ok();
        }
    }

    fn read_aside(&mut self, store: &Path) -> Result<()> {
        let path = Journal::aside_path(store);
        match std::fs::read(&path) {
            Ok(lines) => self.aside.extend(lines.split(|&byte| byte == b'\n').map(XxHash3_64::oneshot)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) => return Err(Error::io(format!("read {}", path.display()), cause)),
        }
        Ok(())
    }

    pub fn set_aside(&mut self, json: &[u8]) -> Result<()> {
        let json = &without_secrets(json)[..];
        let hash = XxHash3_64::oneshot(json);
        self.count += 1;
        if let Some(store) = self.store
            && !self.aside.contains(&hash)
        {
            let path = Journal::aside_path(store);
            let append = || {
                let mut file = append_like(Some(store), &path)?;
                // The first newline ends a line that a crash has torn.
                file.write_all(&[b"\n", json, b"\n"].concat())?;
                file.sync_all()?;
                sync_folder_of(&path)
            };
            append().map_err(|cause| Error::io(format!("write {}", path.display()), cause))?;
        }
        self.aside.insert(hash);
        Ok(())
    }
}

/// The journal of an earlier release has events as they came.
fn without_secrets(json: &[u8]) -> Vec<u8> {
    secrets::document(&String::from_utf8_lossy(json)).as_bytes().into()
}

fn mark_path(store: &Path) -> PathBuf {
    Journal::beside(store, "-journal-mark")
}
