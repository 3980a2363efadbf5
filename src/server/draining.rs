//! The server's journal, and how far it has been committed.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};

use crate::storage::JournalFile;
use crate::{CommitId, Drained, Error, ErrorKind, Journal, Store};

/// How long an event that is durable waits for its commit, if nothing is known to hold that up.
const COMMIT_WITHIN: Duration = Duration::from_millis(500);

pub struct Draining {
    /// Opened when it is first needed.
    journal: Mutex<Option<Journal>>,
    progress: watch::Sender<Progress>,
    /// A permit for the drain that is under way, and one for the next.
    pub running: Semaphore,
    pub next: Arc<Semaphore>,
}

/// Drains are numbered as they begin.
#[derive(Default)]
struct Progress {
    begun: u64,
    /// The last that succeeded.
    done: u64,
    /// A commit that has all which that one found.
    commit: Option<CommitId>,
    /// How long the file of events that are set aside was then. Any process may add to it.
    aside_bytes: u64,
    /// Whether the drain that is due has to wait for another writer, has failed or is slow.
    is_held_up: bool,
    /// Why the last drain failed, unless the store was only busy.
    fault: Option<Error>,
}

/// Where a sender's events stand among the drains.
#[derive(Clone, Copy)]
pub struct Ticket {
    /// As it was before they were appended.
    aside_bytes: u64,
    /// Any drain after this one finds them.
    begun: u64,
}

impl Draining {
    pub fn new() -> Self {
        Self {
            journal: Mutex::default(),
            progress: watch::Sender::default(),
            running: Semaphore::new(1),
            next: Arc::new(Semaphore::new(1)),
        }
    }

    /// Why events are not being committed, if something is wrong.
    pub fn fault(&self) -> Option<Error> {
        self.progress.borrow().fault.clone()
    }

    /// The store's journal. No event is acknowledged while that or the store is damaged.
    pub fn journal(&self, store: &Store) -> crate::Result<Journal> {
        if let Some(damage) = self.fault().filter(|it| it.kind() == ErrorKind::Damaged) {
            return Err(damage);
        }
        match &mut *self.journal.lock() {
            Some(journal) => Ok(journal.clone()),
            closed => Ok(closed.insert(store.journal()?).clone()),
        }
    }

    /// Runs `append`, which adds to the journal.
    pub fn with_ticket<T>(&self, append: impl FnOnce() -> T) -> (T, Ticket) {
        let aside_bytes = self.progress.borrow().aside_bytes;
        let outcome = append();
        (outcome, Ticket { aside_bytes, begun: self.progress.borrow().begun })
    }

    /// A commit that has a ticket's events, unless that is held up or they may have been set aside.
    pub async fn commit_of(&self, Ticket { aside_bytes, begun }: Ticket) -> Option<CommitId> {
        let mut progress = self.progress.subscribe();
        let settled = progress.wait_for(|now| now.done > begun || now.is_held_up);
        match tokio::time::timeout(COMMIT_WITHIN, settled).await {
            Ok(Ok(now)) if now.done > begun && now.aside_bytes == aside_bytes => now.commit,
            Ok(_) => None,
            Err(_) => {
                self.progress.send_modify(|now| now.is_held_up |= now.begun > now.done);
                None
            }
        }
    }

    pub fn drain(&self, store: &Store) -> crate::Result<Drained> {
        let is_held_up = store.engine().is_being_written();
        self.progress.send_modify(|progress| {
            progress.begun += 1;
            progress.is_held_up = is_held_up;
        });
        let round = self.progress.borrow().begun;
        let outcome = store.drain_journal().and_then(|drained| Ok((drained, store.snapshot()?.commit().id)));
        let aside = store.engine().path.as_deref().map(JournalFile::aside_path);
        let aside_bytes = aside.and_then(|path| path.metadata().ok()).map_or(0, |file| file.len());
        self.progress.send_modify(|progress| {
            progress.is_held_up = outcome.is_err();
            progress.fault = outcome.clone().err().filter(|error| error.kind() != ErrorKind::Busy);
            if let Ok((_, commit)) = outcome {
                progress.done = round;
                progress.commit = Some(commit);
                progress.aside_bytes = aside_bytes;
            }
        });
        outcome.map(|(drained, _)| drained)
    }
}
