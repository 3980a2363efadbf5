//! `fold`.

use crate::api::context::Context;
use crate::api::reply::Reply;
use crate::api::request::{Action, answer, request};
use crate::{Result, Store, Time};

request! {
    /// Commits the events that wait in the journal, and gives a commit that has them all. No answer changes by that.
    FoldRequest {}
}

answer! {
    /// Says that all events which were acknowledged are in the reply's commit.
    pub struct FoldAnswer {
        /// When that commit was made.
        pub commit_time: Time,
    }
}

impl Action for FoldRequest {
    type Answer = FoldAnswer;

    fn perform(&self, store: &Store, _: &Context) -> Result<Reply<FoldAnswer>> {
        let commit = store.fold()?;
        Ok(Reply::at(FoldAnswer { commit_time: commit.time }, commit.id))
    }
}
