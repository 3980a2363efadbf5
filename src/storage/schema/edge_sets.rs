//! The set of edges that a run or a declaration names.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::blob::Blob;
use crate::model::{Label, NodeId, Time, make_set};

/// A part of a claimant's edges that is settled on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Scope {
    Inputs,
    Outputs,
    /// All that a source declares, or the jobs that a job declares itself to follow.
    Declared,
    /// The column lineage of one output.
    Columns(NodeId),
    /// What one flow reads, by the identity or the one-off job that stands for it.
    FlowInputs(NodeId),
    /// What it writes.
    FlowOutputs(NodeId),
    /// The column lineage of a dbt model, from the code that has this checksum.
    Compiled(NodeId, u32),
    /// It has no links. Settling `Declared` ends every `Compiled` but those that are settled with it like this.
    Unchanged(NodeId, u32),
    /// It has no links. Settling it settles `Outputs`, if the job has long done no other work.
    Loop,
    /// What one partition gives its parent, by a hash of its name.
    Partition(u64),
}

impl Scope {
    /// All the links that there can be in this scope.
    pub fn links(self) -> RangeInclusive<Link> {
        let link =
            |id, label| Link { scope: self, source: NodeId(id), target: NodeId(id), label: Label(label) };
        link(0, 0)..=link(u32::MAX, u8::MAX)
    }
}

/// An edge of one claimant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Link {
    pub scope: Scope,
    pub source: NodeId,
    pub target: NodeId,
    #[serde(with = "LabelBits")]
    pub label: Label,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Label")]
struct LabelBits(u8);

impl Link {
    pub fn direct(scope: Scope, source: NodeId, target: NodeId) -> Self {
        Self { scope, source, target, label: Label::DIRECT }
    }
}

/// Some edges, and the scopes for which they are all there are. Most of a job's runs share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct EdgeSet {
    /// In order, as are the other lists.
    pub links: Vec<Link>,
    pub settles: Vec<Scope>,
    /// The outputs. Settling those also ends the column lineage of any other.
    pub written: Vec<NodeId>,
}

impl Blob for EdgeSet {
    const KIND: u8 = 1;
}

impl EdgeSet {
    pub fn new(mut links: Vec<Link>, mut settles: Vec<Scope>, mut written: Vec<NodeId>) -> Self {
        make_set(&mut links);
        make_set(&mut settles);
        make_set(&mut written);
        Self { links, settles, written }
    }

    pub fn union(sets: impl Iterator<Item = Self>) -> Self {
        let mut all = Self::default();
        for Self { links, settles, written } in sets {
            all.links.extend(links);
            all.settles.extend(settles);
            all.written.extend(written);
        }
        Self::new(all.links, all.settles, all.written)
    }

    pub fn settles(&self, scope: Scope) -> bool {
        self.settles.binary_search(&scope).is_ok()
    }

    pub fn names(&self, link: &Link) -> bool {
        self.links.binary_search(link).is_ok()
    }
}

/// The edges that hold just before some instant, in order, each with its guard.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checkpoint(pub Vec<(Link, Time)>);

impl Blob for Checkpoint {
    const KIND: u8 = 2;
}
