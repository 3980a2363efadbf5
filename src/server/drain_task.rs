//! The task that commits what is in the server's journal.

use std::sync::Arc;
use std::time::Duration;

use super::refusal::Refusal;
use super::service::Service;

const IDLE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(1);

impl Service {
    /// Sees to it that all that is in the journal now gets committed.
    pub fn drain_soon(self: &Arc<Self>) {
        let Ok(next) = self.draining.next.clone().try_acquire_owned() else { return };
        let service = self.clone();
        tokio::spawn(async move {
            let _running = service.draining.running.acquire().await;
            drop(next);
            while let Err(refusal) = service.drain().await {
                tracing::warn!(error = ?refusal.message, "events wait in the journal");
                tokio::time::sleep(RETRY).await;
            }
        });
    }

    /// Takes in what another server has left, and lets go of a file that another has replaced.
    pub async fn drain_on_a_timer(self: Arc<Self>) {
        loop {
            self.drain_soon();
            tokio::time::sleep(IDLE).await;
        }
    }

    pub async fn drain(self: &Arc<Self>) -> Result<(), Refusal> {
        let service = self.clone();
        let drained = self.with_store(move |store| service.draining.drain(&store)).await?;
        if drained.expired > 0 {
            tracing::warn!(events = drained.expired, "ignored, as they are dated before the horizon");
        }
        if drained.set_aside > 0 {
            tracing::error!(
                events = drained.set_aside,
                "cannot be stored, and are in STORE-journal-aside.jsonl"
            );
            self.metrics.count_events("set_aside", drained.set_aside);
        }
        Ok(())
    }
}
