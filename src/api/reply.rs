//! What comes with every answer.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{CommitId, Note};
use crate::{Snapshot, Time};

/// An answer, with the commit that it comes from and the doubts about it. It dereferences to the answer, and
/// borrows nothing from the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(inline, description = "")]
#[non_exhaustive]
pub struct Reply<T> {
    /// The answer.
    #[serde(flatten)]
    pub answer: T,
    /// The last commit that the answer includes.
    pub commit: CommitId,
    /// How many recorded events it includes beyond that commit, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncommitted: Option<u64>,
    /// When that commit was made, if the request chose it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_at: Option<Time>,
    /// What may make the answer incomplete or misleading. Read these before acting on it.
    pub notes: Vec<Note>,
}

impl<T> Reply<T> {
    pub(crate) fn new(answer: T, snapshot: &Snapshot) -> Self {
        let commit = snapshot.commit();
        Self {
            uncommitted: Some(snapshot.uncommitted()).filter(|&events| events > 0),
            known_at: snapshot.graph.known_at.map(|_| commit.time),
            ..Self::at(answer, commit.id)
        }
        .noting(snapshot.note_set_aside())
    }

    pub(super) fn at(answer: T, commit: CommitId) -> Self {
        Self { answer, commit, uncommitted: None, known_at: None, notes: Vec::new() }
    }

    pub(super) fn noting(mut self, notes: impl IntoIterator<Item = Note>) -> Self {
        self.notes.extend(notes);
        self
    }
}

impl<T> std::ops::Deref for Reply<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.answer
    }
}
