//! Records about nodes: their names, their facets, and the ties between them.

use super::blob::BlobId;
use crate::model::{CommitId, NodeId, Time};
use crate::storage::tables::{byte_enum, record};

record! {
    /// Finds a node by the hash of its name.
    NameKey {
        hash: u64,
        node: NodeId,
    }
}

record! {
    /// An event's mention of a job or a dataset with one facet, or with none.
    Observation {
        node: NodeId,
        /// The hash of the facet's name, or one of the constants.
        name: u64,
        time: Time,
        facet: BlobId,
        added: CommitId,
    }
}

impl Observation {
    /// A mention with no facet.
    pub const BARE: u64 = 0;
    /// A mention that dropped the dataset, or renamed it away.
    pub const DROPPED: u64 = 1;

    /// Whether the two differ at most in when they were learnt.
    pub fn repeats(&self, other: &Self) -> bool {
        *self == Self { added: self.added, ..*other }
    }
}

byte_enum! {
    /// What the `other` of a [`Relation`] is to its node.
    Role {
        ListedAs,
        Alias,
        /// A column that it is inside, or one inside it.
        Nested,
    }
}

record! {
    /// A tie between two ids, from the commit that `added` it until the one that `removed` it.
    Relation {
        node: NodeId,
        role: Role,
        other: NodeId,
        added: CommitId,
        removed: CommitId,
    }
}

byte_enum! {
    /// What a [`Symlink`] says.
    Tie {
        Alias,
        /// An alias, in which `node` is the name of a table.
        Table,
        /// The symlinks between the two are set aside.
        Split,
    }
}

record! {
    /// A fact about two names of datasets. It is stored from both ends.
    Symlink {
        node: NodeId,
        other: NodeId,
        tie: Tie,
    }
}

record! {
    /// Finds a dataset's columns.
    ColumnRow {
        dataset: NodeId,
        column: NodeId,
    }
}
