//! What the requests share.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use parking_lot::RwLock;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::metrics::Metrics;
use super::refusal::Refusal;
use super::settings::Server;
use super::waiting::Waiters;
use crate::api::Context;
use crate::{Cancel, ErrorKind, Store, Time};

/// How many bytes of request bodies may be in hand at once.
const BODY_BYTES: usize = 256 << 20;

pub struct Service {
    pub settings: Server,
    pub metrics: Metrics,
    /// A permit for each request with events or another change, and for each byte of events.
    pub queue: Arc<Semaphore>,
    pub bytes: Arc<Semaphore>,
    pub stopping: Cancel,
    pub waiters: Waiters,
    asking: Arc<Semaphore>,
    store: RwLock<Store>,
}

pub fn asking_at_once() -> usize {
    2 * std::thread::available_parallelism().map_or(1, usize::from)
}

impl Service {
    pub fn new(settings: Server, store: Store) -> Arc<Self> {
        Arc::new(Self {
            metrics: Metrics::new(),
            queue: Arc::new(Semaphore::new(settings.queue.into())),
            bytes: Arc::new(Semaphore::new(BODY_BYTES)),
            stopping: Cancel::new(),
            waiters: Waiters::default(),
            asking: Arc::new(Semaphore::new(asking_at_once())),
            store: RwLock::new(store),
            settings,
        })
    }

    /// The store that has the path now, which may be a backup that was put in its place.
    fn store(&self) -> crate::Result<Store> {
        let store = self.store.read().clone();
        if store.engine().check_place().is_ok() {
            return Ok(store);
        }
        let mut store = self.store.write();
        if store.engine().check_place().is_err() {
            let found = store.reopen()?;
            found.ready_to_serve()?;
            *store = found;
            tracing::warn!("another file has taken the store's place, and is served from now on");
        }
        Ok(store.clone())
    }

    pub fn place_for_change(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        self.queue.clone().try_acquire_owned().map_err(|_| Refusal::busy("the queue of changes is full"))
    }

    /// Runs `work` on a thread that may block.
    pub async fn with_store<T: Send + 'static, E: Into<Refusal>>(
        self: &Arc<Self>,
        work: impl FnOnce(Store) -> Result<T, E> + Send + 'static,
    ) -> Result<T, Refusal> {
        let service = self.clone();
        let done = tokio::task::spawn_blocking(move || {
            let store = service.store()?;
            let outcome = work(store.clone()).map_err(Into::into);
            // A failed read or write disables a handle, and a full disk may have room again.
            if outcome.as_ref().is_err_and(|refusal| refusal.kind == Some(ErrorKind::Io))
                && let Ok(store) = store.reopen()
            {
                *service.store.write() = store;
            }
            outcome
        });
        done.await.map_err(|cause| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, cause))?
    }

    /// Runs a question, when its turn comes, with the deadline counted from now.
    pub async fn ask<T: Send + 'static>(
        self: &Arc<Self>,
        question: impl FnOnce(&Store, &Context) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let Server { deadline, max_results, .. } = self.settings;
        let cancel = Cancel::after(deadline);
        let turn = tokio::time::timeout(deadline, self.asking.clone().acquire_owned()).await;
        let turn = turn.map_err(|_| Refusal::busy("too many questions are being answered"))?;
        self.with_store(move |store| {
            let _turn = turn;
            question(&store, &Context::new(Time::now()).cancel_on(&cancel).max_results(max_results))
        })
        .await
    }

    /// Has the store fold what another process has left and let go of a file that was replaced, and logs its faults.
    pub async fn tend_on_a_timer(self: Arc<Self>) {
        const PERIOD: Duration = Duration::from_secs(5);
        let mut told = 0;
        loop {
            let looked =
                self.with_store(|store| store.latest_commit().map(|_| (store.fault(), store.set_aside())));
            if let Ok((fault, set_aside)) = looked.await {
                fault.inspect(|it| tracing::warn!(error = ?it.to_string(), "events wait in the journal"));
                let events = set_aside.saturating_sub(std::mem::replace(&mut told, set_aside));
                if events > 0 {
                    tracing::error!(events, "cannot be stored, and are in STORE-journal-aside.jsonl");
                    self.metrics.count_events("set_aside", events);
                }
            }
            tokio::time::sleep(PERIOD).await;
        }
    }

    pub async fn compact_on_a_timer(self: Arc<Self>) {
        let Some((period, retention)) = self.settings.compaction.clone() else { return };
        let planned = retention.clone();
        let notes = self.with_store(move |store| planned.notes(&store.latest()?, Time::now())).await;
        notes.into_iter().flatten().for_each(|note| tracing::warn!("compaction: {note}"));
        loop {
            tokio::time::sleep(period).await;
            let retention = retention.clone().cancel_on(&self.stopping);
            match self.with_store(move |store| store.compact(&retention)).await {
                Ok(done) => {
                    self.metrics.runs_compacted.inc_by(done.runs_removed);
                    tracing::info!(removed = done.runs_removed, kept = done.runs_kept, "compacted");
                }
                Err(refusal) => tracing::error!(error = ?refusal.message, "compaction stopped"),
            }
        }
    }
}
