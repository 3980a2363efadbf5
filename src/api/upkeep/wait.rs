//! `wait`.

use std::time::Duration;

use crate::api::context::Context;
use crate::api::reply::Reply;
use crate::api::request::{Action, answer, request};
use crate::model::CommitId;
use crate::query::EdgeRevision;
use crate::{Cut, Error, Result, Store};

request! {
    /// Waits for the next commit, and lists the edges that it changed.
    WaitRequest {
        /// Wait for the commit after this one; the latest by default. Give each answer's commit, to miss none.
        pub after: Option<u64> => "COMMIT",
        /// Give up after this many seconds; 30 by default.
        pub timeout: Option<f64>,
        /// List at most this many edges.
        pub limit: Option<usize>,
    }
}

answer! {
    /// What a commit changed.
    pub struct WaitAnswer {
        /// Whether there is such a commit. If not, the reply's commit is the one that was waited after.
        pub committed: bool,
        /// The edges.
        pub changes: Vec<EdgeRevision>,
        /// Why there may be more.
        pub cut: Option<Cut>,
    }
}

impl WaitRequest {
    /// One small event can stand for tens of millions of edges.
    const MOST: usize = 1_000_000;

    pub(crate) fn patience(&self) -> Result<Duration> {
        Duration::try_from_secs_f64(self.timeout.unwrap_or(30.0))
            .map_err(|_| Error::bad_request("`timeout` is a number of seconds"))
    }
}

impl Action for WaitRequest {
    type Answer = WaitAnswer;

    fn perform(&self, store: &Store, context: &Context) -> Result<Reply<WaitAnswer>> {
        let patience = self.patience()?;
        let latest = store.latest_commit()?;
        let after = self.after.map_or(latest, CommitId::from);
        if after != latest {
            store.latest()?.known_at(after)?;
        }
        if !store.wait_for_commit(after, patience, &context.cancel)? {
            return Ok(Reply::at(WaitAnswer { committed: false, changes: Vec::new(), cut: None }, after));
        }
        let snapshot = store.latest()?;
        let context = &context.clone().max_results(context.cap(self.limit.unwrap_or(Self::MOST)));
        let next = CommitId(after.0 + 1);
        let limit = self.limit.unwrap_or(usize::MAX);
        let mut changes = snapshot.revisions(next, context.cap(limit), &context.cancel)?;
        let cut = (changes.len() > context.cap(limit)).then_some(Cut::Limit);
        changes.truncate(context.cap(limit));
        Ok(Reply::at(WaitAnswer { committed: true, changes, cut }, next)
            .noting(context.note_cap(limit, cut.is_some())))
    }
}
