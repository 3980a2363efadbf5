//! Requests that wait for a commit. They hold no thread, and one of them looks at the store for all.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, watch};

use super::refusal::Refusal;
use super::service::Service;
use crate::api::WaitRequest;
use crate::api::parameters::{Keywords, Request as _};
use crate::store::POLL;

/// The longest that one request waits for a commit.
const MAX_WAIT: Duration = Duration::from_mins(5);

#[derive(Default)]
pub struct Waiters {
    /// The latest commit, when it was last looked for.
    latest: watch::Sender<u64>,
    /// Held by the request that looks.
    looking: Mutex<()>,
}

impl Service {
    /// Waits, and leaves the request with no more waiting to do.
    pub async fn wait(self: &Arc<Self>, keywords: &mut Keywords) -> Result<(), Refusal> {
        let request = WaitRequest::read(keywords)?;
        let patience = request.patience()?.min(MAX_WAIT);
        let mut changes = self.waiters.latest.subscribe();
        let latest = self.look().await?;
        let after = request.after.unwrap_or(latest);
        if after == latest {
            tokio::select! {
                () = tokio::time::sleep(patience) => {}
                _ = async { changes.wait_for(|&latest| latest > after).await.map(drop) } => {}
                outcome = self.look_past(after) => outcome?,
            }
        }
        keywords.insert("after".into(), after.into());
        keywords.insert("timeout".into(), 0.into());
        Ok(())
    }

    /// When its turn comes, looks at the store until that is no longer at the commit `after`.
    async fn look_past(self: &Arc<Self>, after: u64) -> Result<(), Refusal> {
        let _turn = self.waiters.looking.lock().await;
        while !self.stopping.is_cancelled() && self.look().await? == after {
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    async fn look(self: &Arc<Self>) -> Result<u64, Refusal> {
        let latest = self.with_store(|store| store.latest_commit()).await?.0;
        self.waiters.latest.send_if_modified(|known| std::mem::replace(known, latest) != latest);
        Ok(latest)
    }
}
