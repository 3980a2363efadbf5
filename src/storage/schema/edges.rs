//! Records about edges: marks, the claims that follow from them, and adjacency lists.

use std::cmp::Reverse;

use super::blob::BlobId;
use super::edge_sets::Link;
use super::facts::Arrivals;
use crate::model::{CommitId, Direction, Interval, Label, NodeId, Time};
use crate::storage::tables::{byte_enum, record};

byte_enum! {
    /// Why a claimant claims an interval.
    Basis {
        /// Its runs and declarations imply it. Such intervals of one edge never overlap or touch.
        Derived,
        /// It stated the interval. These are the facts themselves, so they are kept unmerged.
        Stated,
        /// Someone linked it by hand.
        Linked,
        /// Someone unlinked it by hand: the edge does not hold, whoever else claims it.
        Hidden,
        /// It stated the interval, and one with the same start that ends sooner. No list has it.
        Beaten,
    }
}

record! {
    /// A claimant's word that an edge holds for an interval.
    Claim {
        claimant: NodeId,
        source: NodeId,
        target: NodeId,
        label: Label,
        basis: Basis,
        start: Time,
        end: Time,
        /// Of one that is stated or beaten.
        arrivals: Arrivals,
    }
}

impl Claim {
    pub fn new(claimant: NodeId, link: Link, basis: Basis, Interval { start, end }: Interval) -> Self {
        let Link { source, target, label, .. } = link;
        Self { claimant, source, target, label, basis, start, end, arrivals: Arrivals::NONE }
    }

    /// Whether the adjacency lists have it. An empty interval is a fact, since it beats a longer one, but no edge.
    pub fn is_listed(&self) -> bool {
        self.start < self.end && self.basis != Basis::Beaten
    }

    pub fn interval(&self) -> Interval {
        Interval { start: self.start, end: self.end }
    }

    /// Overrides are few, and stay as long as their records do.
    pub fn is_forgotten(&self, before: Time) -> bool {
        self.end <= before && !matches!(self.basis, Basis::Linked | Basis::Hidden)
    }

    /// Whether the two differ in their intervals at most.
    pub fn same_edge(&self, other: &Self) -> bool {
        *self == Self { start: self.start, end: self.end, arrivals: self.arrivals, ..*other }
    }

    pub fn entry(&self, direction: Direction, added: CommitId) -> Entry {
        let (node, peer) = direction.orient(self.source, self.target);
        let Self { claimant, label, basis, start, end, .. } = *self;
        Entry { node, end: Reverse(end), peer, claimant, label, basis, start, added }
    }
}

record! {
    /// A claim in the adjacency list of one of its ends. The latest to end come first, so a
    /// question about the present stops before the history.
    Entry {
        node: NodeId,
        end: Reverse<Time>,
        peer: NodeId,
        claimant: NodeId,
        label: Label,
        basis: Basis,
        start: Time,
        added: CommitId,
    }
}

impl Entry {
    pub fn interval(&self) -> Interval {
        Interval { start: self.start, end: self.end.0 }
    }

    pub fn removed_in(&self, commit: CommitId) -> PastEntry {
        let Self { node, end, peer, claimant, label, basis, start, added } = *self;
        PastEntry { node, removed: Reverse(commit), end, peer, claimant, label, basis, start, added }
    }
}

record! {
    /// An [`Entry`] that a later commit removed.
    PastEntry {
        node: NodeId,
        removed: Reverse<CommitId>,
        end: Reverse<Time>,
        peer: NodeId,
        claimant: NodeId,
        label: Label,
        basis: Basis,
        start: Time,
        added: CommitId,
    }
}

impl PastEntry {
    pub fn entry(&self) -> Entry {
        let Self { node, end, peer, claimant, label, basis, start, added, .. } = *self;
        Entry { node, end, peer, claimant, label, basis, start, added }
    }
}

byte_enum! {
    /// What a [`Mark`] does. At one instant they take effect in this order.
    Action {
        Checkpoint,
        Claim,
        Settle,
        /// Ends the edges of a table whose name another has taken.
        Vacate,
        /// Ends the edges that it names.
        Withdraw,
        /// Brings back the edges that a removal has ended.
        Restore,
        /// Leads the edges into a table and its columns to those of its new name. Its links go from the old to the new, and
        /// its bound only orders those of one instant.
        Move,
    }
}

record! {
    /// A step in a claimant's timeline, from which its derived claims follow.
    Mark {
        claimant: NodeId,
        time: Time,
        action: Action,
        /// See `write/derive/sweep.rs`.
        bound: Time,
        /// An edge set, or the edges held at a checkpoint.
        blob: BlobId,
        /// What made it, which keeps like marks apart: the number of a run or of a timeline's `Maker`, and otherwise
        /// 0 or [`Mark::BASE`]. A maker's highest bit is 63 for a project's manifest, 62 for a retirement, 61 for the
        /// order of an instant and 60 for a rename.
        run: u64,
    }
}

impl Mark {
    /// The `run` of a checkpoint that stands in for all the marks before it.
    pub const BASE: u64 = 1;

    pub fn is_base(&self) -> bool {
        (self.action, self.run) == (Action::Checkpoint, Self::BASE)
    }
}

record! {
    /// A row of an edge list on its way to the store. Its ends are positions among the names of the list, or else ids.
    Stated {
        source: u32,
        target: u32,
        label: Label,
        start: Time,
        end: Time,
    }
}
