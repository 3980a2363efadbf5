//! Group commit: threads that record at the same time share one line of the journal, and one sync.
//!
//! A thread that finds nobody appending becomes the leader, and appends all that is waiting. The rest wait for
//! its word, and whoever came too late for that line leads the next.

use std::error::Error as _;
use std::io;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;

use super::handle::Store;
use crate::formats::{MAX_EVENT_BYTES, parse_event};
use crate::model::{Event, Time};
use crate::storage::schema::FORMAT;
use crate::storage::{Horizons, MAX_BYTES, Place};
use crate::{Error, ErrorKind, Result};

/// Says that some events are durable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// How many are not kept as runs, because they are dated before a [horizon](crate::Retention).
    pub expired: u64,
}

#[derive(Default)]
pub(super) struct Group {
    /// Each with its entries. The first is the leader, or is told to be.
    waiting: Vec<(Vec<u8>, Sender<Word>)>,
    has_leader: bool,
}

enum Word {
    Lead,
    Done(Result<Arc<Horizons>>),
}

/// Passes the lead on, even if the leader panics.
struct Lead<'a>(&'a Mutex<Group>);

impl Drop for Lead<'_> {
    fn drop(&mut self) {
        let mut group = self.0.lock();
        group.has_leader = group.waiting.first().is_some_and(|(_, next)| next.send(Word::Lead).is_ok());
    }
}

impl Store {
    /// Accepts some events, all or none. When this returns they are durable, and every later snapshot of any process
    /// has them. It waits for no batch, and threads that call it at the same time share their syncs.
    ///
    /// The events are in the store's journal until a [fold](Self::fold) commits them.
    ///
    /// ```
    /// use lineagedb::{Dataset, Event, Job, Store, Time};
    ///
    /// let store = Store::in_memory()?;
    /// let long_load = store.write()?;
    /// store.record([Event::job(Job::new("airflow", "load"), Time::now()).output(Dataset::new("db", "orders"))])?;
    /// assert!(store.snapshot()?.find("orders").is_ok());
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an event is not valid, they take over 256 MiB or the disk cannot be written, and [`Busy`](ErrorKind::Busy) if
    /// 256 MiB wait already. One caller's bad event does not fail another's. Repeats are harmless, so after a failure
    /// record the same again.
    pub fn record(&self, events: impl IntoIterator<Item = Event>) -> Result<Receipt> {
        self.engine.check_writable()?;
        let events = Vec::from_iter(events);
        if events.is_empty() {
            return Ok(Receipt { expired: 0 });
        }
        let words = self.join(entries_of(&events)?);
        let horizons = loop {
            match words.recv().map_err(|cause| Error::io("share a sync", cause))? {
                Word::Lead => self.lead(),
                Word::Done(outcome) => break outcome?,
            }
        };
        Ok(Receipt { expired: events.iter().filter(|event| horizons.have_passed(event)).count() as u64 })
    }

    fn join(&self, entries: Vec<u8>) -> Receiver<Word> {
        let (sender, words) = crossbeam_channel::bounded(2);
        let mut group = self.shared.group.lock();
        if !std::mem::replace(&mut group.has_leader, true) {
            sender.send(Word::Lead).ok();
        }
        group.waiting.push((entries, sender));
        words
    }

    fn lead(&self) {
        let _lead = Lead(&self.shared.group);
        let mut entries = Vec::new();
        let mut members = Vec::new();
        let mut group = self.shared.group.lock();
        while group.waiting.first().is_some_and(|(own, _)| entries.len() + own.len() <= MAX_BYTES) {
            let (own, member) = group.waiting.remove(0);
            entries.extend(own);
            members.push(member);
        }
        drop(group);
        let outcome = self.append(&entries).map(Arc::new);
        members.iter().for_each(|member| _ = member.send(Word::Done(outcome.clone())));
    }

    /// Gives the horizons that the events meet.
    fn append(&self, entries: &[u8]) -> Result<Horizons> {
        // Nothing is acknowledged that could never be committed.
        self.engine.check_place()?;
        if let Some(damage) = self.fault().filter(|it| it.kind() == ErrorKind::Damaged) {
            return Err(damage);
        }
        let (txn, head) = self.engine.read()?;
        let horizons = Horizons::read(&txn, &head)?;
        drop(txn);
        // An earlier release might ignore the journal, and must not open the store from now on.
        if head.derived_as < FORMAT {
            self.upgrade()?;
        }
        if self.append_if_shared(head.file.journal.unwrap_or_default(), entries)? {
            self.fold_soon(entries.len());
        } else {
            self.commit_entries(entries)?;
        }
        Ok(horizons)
    }

    /// Says whether there is a journal that all of the store's users can open.
    fn append_if_shared(&self, committed: Place, entries: &[u8]) -> Result<bool> {
        let journal = &self.engine.journal;
        // Asked first so that no journal is made in vain, and again once the file is marked.
        let is_seen_by_all = || !self.engine.is_any_apart();
        if !journal.is_shared() || !is_seen_by_all() {
            return Ok(false);
        }
        match journal.append_if(committed, entries, is_seen_by_all) {
            Err(error) if is_forbidden(&error) => Ok(false),
            outcome => outcome,
        }
    }

    fn commit_entries(&self, entries: &[u8]) -> Result<()> {
        let mut batch = self.write()?;
        for json in entries.split_inclusive(|&byte| byte == b'\t') {
            batch.record(&parse_event(json)?)?;
        }
        batch.commit().map(drop)
    }
}

pub(super) fn is_forbidden(error: &Error) -> bool {
    let kind = error.source().and_then(|it| it.downcast_ref::<io::Error>()).map(io::Error::kind);
    matches!(kind, Some(io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem))
}

/// The JSON of each event, and a tab after it. What could not be read back is refused.
fn entries_of(events: &[Event]) -> Result<Vec<u8>> {
    let mut entries = Vec::with_capacity(1024);
    for event in events {
        event.validate()?;
        event.time.to_string().parse::<Time>().map_err(|error| error.within("eventTime"))?;
        let start = entries.len();
        serde_json::to_writer(&mut entries, event).map_err(|cause| Error::invalid(cause.to_string()))?;
        if entries.len() - start > MAX_EVENT_BYTES || entries.len() >= MAX_BYTES {
            let most = MAX_EVENT_BYTES >> 20;
            return Err(Error::invalid(format!(
                "an event takes at most {most} MiB, and those of one call 256 MiB; record less at a time"
            )));
        }
        // A facet is kept as its text, which may have tabs and newlines between its values.
        entries[start..].iter_mut().for_each(|byte| *byte = (*byte).max(b' '));
        entries.push(b'\t');
    }
    Ok(entries)
}
