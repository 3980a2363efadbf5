//! Record time: when the store learned something.

use std::fmt;

use super::time::Time;
use crate::Result;

/// The number of a commit. A new store is at 0, and each commit adds one.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, schemars::JsonSchema,
)]
#[schemars(inline)]
pub struct CommitId(pub(crate) u64);

impl From<u64> for CommitId {
    fn from(number: u64) -> Self {
        Self(number)
    }
}

impl From<CommitId> for u64 {
    fn from(id: CommitId) -> Self {
        id.0
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One atomic change to a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Commit {
    /// Its number.
    pub id: CommitId,
    /// When it was made, by the writer's clock. Always later than the commit before.
    pub time: Time,
    /// How many intervals of edges it added. Ending an interval removes one and adds one.
    pub added: u64,
    /// How many intervals of edges it removed.
    pub removed: u64,
}

/// Where a report names a commit, its JSON has just the number.
impl Commit {
    pub(crate) fn serialize_id<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(self.id.0)
    }

    pub(crate) fn serialize_id_of_some<S: serde::Serializer>(
        commit: &Option<Self>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serde::Serialize::serialize(&commit.map(|it| it.id), serializer)
    }
}
