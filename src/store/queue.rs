//! The threads that wait to share a commit.

use std::time::Instant;

use crossbeam_channel::Sender;

use crate::Result;
use crate::model::{Commit, Event};

/// Says that some events are durable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// The commit that has them, and perhaps other threads' events too.
    pub commit: Commit,
    /// How many changed nothing, because they are dated before a [horizon](crate::Retention).
    pub expired: u64,
}

#[derive(Default)]
pub(super) struct Group {
    pub waiting: Vec<(Vec<Event>, Sender<Word>)>,
    pub has_leader: bool,
    /// How many threads were recording when the last commit ended, and until when to wait for as many.
    pub expected: Option<(usize, Instant)>,
}

pub(super) enum Word {
    Lead,
    Done(Result<Receipt>),
}
