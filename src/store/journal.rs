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
        let gone = || Error::io("append to the journal", "its file has gone; open it again");
        self.file.lock(Access::Write)?.ok_or_else(gone)?.append(known, entries)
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
    /// If the store is in memory or read-only, or the file cannot be made, is damaged or is another store's.
    /// The first call on a store makes a commit.
    pub fn journal(&self) -> Result<Journal> {
        let file =
            self.engine.journal.clone().ok_or_else(|| Error::invalid("a store in memory has no journal"))?;
        // The commit gives the store format 2, so no release that lacks journals opens it.
        if self.engine.options.read_only || self.engine.read()?.1.file.journal.is_none() {
            let mut batch = self.write()?;
            batch.with_writer(|writer| {
                let place = writer.journal();
                place.is_none().then(|| file.check_unused()).transpose()?;
                Ok(_ = place.get_or_insert_default())
            })?;
            batch.commit()?;
        }
        self.engine.path.iter().try_for_each(|path| file.create(path))?;
        self.snapshot()?.journaled()?;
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
        if file.is_empty()? || self.engine.read()?.1.file.journal.is_none() {
            return Ok(Drained::default());
        }
        let mut batch = Batch::begin(self.clone(), true)?;
        let Some(lines) = file.lock(Access::Write)? else { return Ok(Drained::default()) };
        let rest = lines.after(batch.with_writer(|writer| Ok(writer.journal().unwrap_or_default()))?)?;
        let held = (lines.bytes()? > LONG && rest.bytes() < SHORT).then_some(lines);
        let drained = if rest.bytes() > 0 { batch.commit_journaled(&rest)? } else { Drained::default() };
        let held = if held.is_some() { held } else { file.lock(Access::Write)? };
        held.iter().try_for_each(|lines| lines.clear(rest.end)).map(|()| drained)
    }
}

impl Snapshot {
    /// What waits in the journal, if anything does.
    pub(super) fn journaled(&self) -> Result<Option<Rest>> {
        let (Some(file), Some(place)) = (&self.engine.journal, self.head.file.journal) else {
            return Ok(None);
        };
        let rest = file.lock(Access::Read)?.map(|lines| lines.after(place)).transpose()?;
        Ok(rest.filter(|rest| rest.bytes() > 0))
    }

    /// Asks this snapshot, or if events wait in the journal, a copy that has them too.
    pub(crate) fn with_journaled<T>(&self, ask: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        match self.journaled()?.filter(|_| self.graph.known_at.is_none()) {
            None => ask(self),
            Some(rest) => self.with_copy(|copy| {
                copy.write()?.commit_journaled(&rest)?;
                ask(&copy.snapshot()?)
            }),
        }
    }
}

impl Batch {
    pub(super) fn commit_journaled(mut self, rest: &Rest) -> Result<Drained> {
        let mut events = 0;
        for json in rest.entries() {
            self.record(&parse_event(json).map_err(|error| error.within("an event in the journal"))?)?;
            events += 1;
        }
        self.with_writer(|writer| Ok(_ = writer.journal().insert(rest.end)))?;
        let drained = Drained { events, expired: self.expired() };
        self.commit().map(|_| drained)
    }
}
