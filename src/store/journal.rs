//! Events that are durable before any commit has them.
//!
//! An append takes only the journal's lock, and so waits for no batch. A *drain* commits the lines that wait, and with
//! them the place where they end, so the head says which lines a snapshot has. Only then is the file emptied, and
//! only if no line has come since. A crash between the two leaves lines that the next drain passes over.

use std::fmt;
use std::sync::Arc;

use crossbeam_channel::Sender;
use parking_lot::Mutex;

use super::batch::Batch;
use super::handle::Store;
use super::screen::Screen;
use crate::formats::parse_event;
use crate::model::Event;
use crate::query::Snapshot;
use crate::storage::{Access, JournalFile, Place, Rest};
use crate::{Error, Result};

/// Takes events while another writer holds the store. See [`Store::journal`]. Clones share their syncs.
#[derive(Clone)]
pub struct Journal(Arc<Shared>);

type Waiter = Sender<Result<()>>;

struct Shared {
    file: JournalFile,
    waiting: Mutex<Vec<(Vec<u8>, Waiter)>>,
    /// Where the last append ended. Whoever holds this appends for all who are waiting.
    end: Mutex<Place>,
}

/// What [`Store::drain_journal`] committed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Drained {
    /// How many events.
    pub events: u64,
    /// How many of those changed nothing, because they are dated before a [horizon](crate::Retention).
    pub expired: u64,
    /// How many more could not be stored. They are in the file `STORE-journal-aside.jsonl`.
    pub set_aside: u64,
}

impl Journal {
    /// Returns when the events are durable. It waits for no batch. Questions see them after the next
    /// [drain](Store::drain_journal), and until then each [`Reply`](crate::api::Reply) has a note.
    ///
    /// # Errors
    /// If an event is not valid, they take over 256 MiB or the file cannot be written, and
    /// [`Busy`](crate::ErrorKind::Busy) if 256 MiB wait already. Repeats are harmless, so append the same again.
    pub fn append(&self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        let mut entries = Vec::new();
        for event in events {
            event.validate()?;
            let json = serde_json::to_vec(&event).map_err(|cause| Error::invalid(cause.to_string()))?;
            // One that could not be read back would hold up all that follow it.
            parse_event(&json)?;
            entries.extend(json.into_iter().map(|byte| byte.max(b' ')).chain([b'\t']));
        }
        let (sender, outcome) = crossbeam_channel::bounded(1);
        self.0.waiting.lock().push((entries, sender));
        let mut end = self.0.end.lock();
        if outcome.is_empty() {
            let (entries, senders): (Vec<_>, Vec<_>) =
                std::mem::take(&mut *self.0.waiting.lock()).into_iter().unzip();
            let appended = self.0.append(*end, entries.concat()).map(|place| *end = place);
            senders.iter().for_each(|sender| _ = sender.send(appended.clone()));
        }
        drop(end);
        outcome.recv().map_err(|cause| Error::io("share a sync", cause))?
    }
}

impl Shared {
    fn append(&self, known: Place, entries: Vec<u8>) -> Result<Place> {
        let gone = || Error::io("append to the journal", "its file has gone");
        self.file.lock(Access::Create)?.ok_or_else(gone)?.append(known, entries)
    }
}

impl fmt::Debug for Journal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Journal").finish_non_exhaustive()
    }
}

impl Store {
    /// Opens the store's journal, which is the file `STORE-journal`.
    ///
    /// ```
    /// use lineagedb::{Dataset, Event, Job, Store, Time};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = Store::open(folder.path().join("lineage.db"))?;
    /// let journal = store.journal()?;
    /// let long_load = store.write()?;
    /// journal.append([Event::job(Job::new("airflow", "load"), Time::now()).output(Dataset::new("db", "orders"))])?;
    /// long_load.commit()?;
    /// assert_eq!(store.drain_journal()?.events, 1);
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the store is in memory or read-only, or the file cannot be made or is damaged. A store of an earlier format
    /// is upgraded first.
    pub fn journal(&self) -> Result<Journal> {
        let file =
            self.engine.journal.clone().ok_or_else(|| Error::invalid("a store in memory has no journal"))?;
        // An earlier release might ignore the journal, and must not open the store from now on.
        if self.engine.options.read_only || self.is_of_an_earlier_format()? {
            self.write()?.commit()?;
        }
        file.create()?;
        journaled(&self.snapshot()?)?;
        Ok(Journal(Arc::new(Shared { file, waiting: Mutex::default(), end: Mutex::default() })))
    }

    /// Commits the events that wait in the [journal](Self::journal), if there are any. Each [`write`](Self::write) does
    /// so first, in any process.
    ///
    /// # Errors
    /// As for [`write`](Self::write), and [`Damaged`](crate::ErrorKind::Damaged) if the journal is.
    pub fn drain_journal(&self) -> Result<Drained> {
        /// Steady appends would keep a journal from ever being emptied. So once it is longer than this, a drain keeps
        /// its lock throughout, and appends wait.
        const LONG: u64 = 8 << 20;
        /// But only a drain of fewer bytes than this, so that they do not wait for long.
        const SHORT: usize = 256 << 10;

        let Some(file) = &self.engine.journal else { return Ok(Drained::default()) };
        let mut screen = Screen::of(self.engine.path.as_deref());
        while !file.is_empty()? {
            let mut batch = Batch::begin(self.clone(), true)?;
            let Some(lines) = file.lock(Access::Write)? else { break };
            let rest = lines.after(batch.with_writer(|writer| Ok(writer.journal_place()))?)?;
            let mut held = (lines.bytes()? > LONG && rest.bytes() < SHORT).then_some(lines);
            let Some(drained) = batch.commit_journaled(&rest, &mut screen)? else { continue };
            if held.is_none() {
                held = file.lock(Access::Write)?;
            }
            if let Some(lines) = held {
                lines.clear(rest.end)?;
            }
            return Ok(drained);
        }
        Ok(Drained::default())
    }

    /// Commits to this copy of `original` what waited in the journal of that.
    pub(super) fn take_in(&self, original: &Snapshot, rest: &Rest) -> Result<()> {
        let mut screen = Screen::for_copy_of(original.engine.path.as_deref())?;
        while self.write()?.commit_journaled(rest, &mut screen)?.is_none() {}
        Ok(())
    }
}

/// What waits in the journal, if anything does.
pub(super) fn journaled(snapshot: &Snapshot) -> Result<Option<Rest>> {
    let Some(file) = &snapshot.engine.journal else { return Ok(None) };
    let Some(lines) = file.lock(Access::Read)? else { return Ok(None) };
    let rest = lines.after(snapshot.head.file.journal.unwrap_or_default())?;
    Ok((rest.bytes() > 0).then_some(rest))
}

impl Batch {
    /// Nothing if an event failed, and another attempt will get further.
    fn commit_journaled(mut self, rest: &Rest, screen: &mut Screen<'_>) -> Result<Option<Drained>> {
        if rest.bytes() == 0 {
            return Ok(Some(Drained::default()));
        }
        screen.begin()?;
        let drained = match self.record_journaled(rest, screen) {
            Ok(drained) => drained,
            Err(error) => return screen.blame(error).map(|()| None),
        };
        screen.end();
        self.commit()?;
        Ok(Some(drained))
    }

    fn record_journaled(&mut self, rest: &Rest, screen: &mut Screen<'_>) -> Result<Drained> {
        let mut drained = Drained::default();
        for json in rest.entries() {
            if !screen.admits(json)? {
                drained.set_aside += 1;
                continue;
            }
            self.record(&parse_event(json)?)?;
            drained.events += 1;
            if screen.is_one_by_one() {
                self.work_off()?;
            }
        }
        self.work_off()?;
        self.with_writer(|writer| {
            writer.set_journal_place(rest.end);
            Ok(Drained { expired: writer.expired, ..drained })
        })
    }

    /// Does now what the events would leave to the commit.
    fn work_off(&mut self) -> Result<()> {
        self.read_scripts()?;
        self.with_writer(|writer| writer.flush().map(drop))
    }
}
