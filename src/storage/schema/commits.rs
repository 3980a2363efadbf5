//! Records about commits.

use crate::model::{Commit, CommitId, Direction, Time};
use crate::storage::tables::{byte_enum, record};

record! {
    /// A commit, with how many runs and nodes of each kind there were after it.
    CommitRow {
        id: CommitId,
        time: Time,
        /// How many claims it added, and how many it removed.
        added: u64,
        removed: u64,
        runs: u64,
        datasets: u32,
        jobs: u32,
        columns: u32,
        sources: u32,
        /// How often [`RELATIONS`](super::RELATIONS) has changed. Decoded lists depend on it, and 0 spares them the lookups.
        relations_version: u32,
    }
}

impl From<CommitRow> for Commit {
    fn from(CommitRow { id, time, added, removed, .. }: CommitRow) -> Self {
        Self { id, time, added, removed }
    }
}

byte_enum! {
    /// The families of decoded blocks.
    Family {
        Downstream,
        Upstream,
        Names,
        NameIndex,
        /// No [`Touch`] has it: a change of relations outdates every block.
        Relations,
    }
}

impl From<Direction> for Family {
    fn from(direction: Direction) -> Self {
        direction.orient(Self::Downstream, Self::Upstream).0
    }
}

record! {
    /// A block that a commit changed, so that caches in any process drop it and keep the rest.
    Touch {
        commit: CommitId,
        family: Family,
        block: u32,
    }
}
