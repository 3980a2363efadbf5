//! What a request needs from whoever runs it.

use crate::model::{Note, NoteCode};
use crate::{Cancel, Time};

/// The present, and the bounds of a request.
#[derive(Clone, Debug)]
#[must_use]
pub struct Context {
    pub(super) now: Time,
    pub(crate) cancel: Cancel,
    max_results: usize,
}

impl Context {
    /// All the relative times of a request count from `now`, and it is the time of one that gives none.
    pub fn new(now: Time) -> Self {
        Self { now, cancel: Cancel::new(), max_results: usize::MAX }
    }

    /// Lets `cancel` stop the request.
    pub fn cancel_on(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Caps the `limit` of every request that has one.
    pub fn max_results(self, count: usize) -> Self {
        Self { max_results: count.max(1), ..self }
    }

    pub(crate) fn cap(&self, limit: usize) -> usize {
        limit.min(self.max_results)
    }

    /// For an answer that `was_cut` at the [`cap`](Self::cap) of `limit`.
    pub(super) fn note_cap(&self, limit: usize, was_cut: bool) -> Option<Note> {
        let text = || {
            format!("No answer here lists more than {}, and there is more; ask for less.", self.max_results)
        };
        (was_cut && limit > self.max_results).then(|| Note::new(NoteCode::Capped, text()))
    }
}
