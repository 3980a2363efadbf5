//! The server's journal, and the task that commits what is in it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::refusal::Refusal;
use super::service::Service;
use crate::{Error, ErrorKind, Journal, Store};

/// Lets events gather, and other writers have their turn.
const PAUSE: Duration = Duration::from_millis(10);
const IDLE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(1);

pub struct Draining {
    /// Opened when it is first needed.
    journal: Mutex<Option<Journal>>,
    /// Why the last drain failed, if that was damage. No event is acknowledged meanwhile.
    damage: Mutex<Option<Error>>,
    /// A permit for the drain that is under way, and one for the next.
    running: Semaphore,
    next: Arc<Semaphore>,
}

impl Draining {
    pub fn new() -> Self {
        Self {
            journal: Mutex::default(),
            damage: Mutex::default(),
            running: Semaphore::new(1),
            next: Arc::new(Semaphore::new(1)),
        }
    }

    pub fn check(&self) -> crate::Result<()> {
        self.damage.lock().clone().map_or(Ok(()), Err)
    }

    /// Runs `work` on the journal, which is opened again after a fault.
    pub fn with_journal<T>(
        &self,
        store: &Store,
        work: impl FnOnce(&Journal) -> crate::Result<T>,
    ) -> crate::Result<T> {
        self.check()?;
        let journal = match &mut *self.journal.lock() {
            Some(journal) => journal.clone(),
            closed => closed.insert(store.journal()?).clone(),
        };
        work(&journal).inspect_err(|error| _ = self.journal.lock().take_if(|_| error.kind() == ErrorKind::Io))
    }
}

impl Service {
    /// Sees to it that all that is in the journal now gets committed.
    pub fn drain_soon(self: &Arc<Self>) {
        let (Ok(next), service) = (self.draining.next.clone().try_acquire_owned(), self.clone()) else {
            return;
        };
        tokio::spawn(async move {
            let _running = service.draining.running.acquire().await;
            drop(next);
            while let Err(refusal) = service.drain().await {
                tracing::warn!(error = ?refusal.message, "events wait in the journal");
                tokio::time::sleep(RETRY).await;
            }
            tokio::time::sleep(PAUSE).await;
        });
    }

    /// Takes in what another server has left, and lets go of a file that shrinking has replaced.
    pub async fn drain_on_a_timer(self: Arc<Self>) {
        loop {
            self.drain_soon();
            tokio::time::sleep(IDLE).await;
        }
    }

    pub async fn drain(self: &Arc<Self>) -> Result<(), Refusal> {
        let service = self.clone();
        let drain = move |store: Store| {
            let drained = store.drain_journal();
            *service.draining.damage.lock() =
                drained.clone().err().filter(|it| it.kind() == ErrorKind::Damaged);
            drained
        };
        let drained = self.with_store(drain).await?;
        if drained.expired > 0 {
            tracing::warn!(events = drained.expired, "ignored, as they are dated before the horizon");
            self.metrics.count_events("expired", drained.expired);
        }
        Ok(())
    }
}
