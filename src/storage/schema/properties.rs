//! Records of properties.

use super::blob::BlobId;
use super::facts::Arrivals;
use crate::model::{CommitId, NodeId, Time};
use crate::storage::tables::{Record, record};

record! {
    /// A value that a source has given a key of a node or an edge. Its texts are `Reason` blobs. A row of a source itself
    /// that has no key marks one of its snapshots of edges.
    PropertyRow {
        is_of_edge: bool,
        /// The node, the dataset of a column, or the source of the edge.
        node: NodeId,
        /// The target of the edge, or else `node`.
        peer: NodeId,
        source: NodeId,
        column: BlobId,
        key: BlobId,
        start: Time,
        end: Time,
        /// None if it is empty.
        value: BlobId,
        /// Whether it ends at its source's next snapshot.
        is_declared: bool,
        /// Of the rows in one place, the last to arrive counts.
        arrivals: Arrivals,
        added: CommitId,
        removed: CommitId,
    }
}

impl PropertyRow {
    /// The `removed` of one that no commit has removed.
    pub const STANDS: CommitId = CommitId(u64::MAX);

    /// The least row of a node.
    pub fn of_node(node: NodeId) -> Self {
        Self { node, peer: node, ..Self::MIN }
    }

    /// The least row that marks a snapshot of `source` from `time` on.
    pub fn snapshot_of(source: NodeId, time: Time) -> Self {
        Self { source, start: time, ..Self::of_node(source) }
    }

    /// The least row in its *place*: with the same element, source, key and start.
    pub fn place(&self) -> Self {
        let Self { is_of_edge, node, peer, source, column, key, start, .. } = *self;
        Self { is_of_edge, node, peer, source, column, key, start, ..Self::MIN }
    }

    pub fn has_element_of(&self, other: &Self) -> bool {
        (self.is_of_edge, self.node, self.peer) == (other.is_of_edge, other.node, other.peer)
    }

    pub fn is_snapshot(&self) -> bool {
        self.key == BlobId::NONE
    }

    pub fn stands(&self) -> bool {
        self.removed == Self::STANDS
    }

    pub fn stood_after(&self, commit: CommitId) -> bool {
        (self.added..self.removed).contains(&commit)
    }

    pub fn blobs(&self) -> [BlobId; 4] {
        [self.column, self.key, self.value, self.arrivals.blob()]
    }
}
