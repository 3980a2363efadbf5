//! An event's parts, as blobs. They are cut so that most of them repeat from run to run.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use super::blob::{Blob, BlobId};
use super::edge_sets::Link;
use crate::model::{Kind, NodeId};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct StoredFacet {
    pub name: String,
    pub json: String,
}

impl Blob for StoredFacet {
    const KIND: u8 = 3;
}

/// A dataset in an event, with its facets.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Mention {
    pub node: NodeId,
    pub facets: Vec<BlobId>,
    pub run_facets: Vec<BlobId>,
}

/// What an event says about its job and its datasets.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Detail {
    pub producer: String,
    pub job_facets: Vec<BlobId>,
    pub inputs: Vec<Mention>,
    pub outputs: Vec<Mention>,
}

impl Blob for Detail {
    const KIND: u8 = 5;

    fn children(&self) -> Vec<BlobId> {
        let mentions = self.inputs.iter().chain(&self.outputs);
        mentions
            .flat_map(|it| it.facets.iter().chain(&it.run_facets))
            .chain(&self.job_facets)
            .copied()
            .collect()
    }
}

/// What an event says about its run.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RunDetail {
    /// The run's id, if it is not a UUID.
    pub id: Option<String>,
    pub parent: Option<u128>,
    pub facets: Vec<BlobId>,
}

impl Blob for RunDetail {
    const KIND: u8 = 6;

    fn children(&self) -> Vec<BlobId> {
        self.facets.clone()
    }
}

/// What an event says about edges, and nothing else. Each list is in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct EventEdges {
    pub streaming: bool,
    pub inputs: Vec<NodeId>,
    /// Without those that are no write.
    pub outputs: Vec<NodeId>,
    /// Whether it has a `lineage` facet, whose edges then replace those from the job to its outputs.
    pub explicit: bool,
    /// The edges that facets list.
    pub links: Vec<Link>,
    /// The datasets for which it reports column lineage.
    pub reported: Vec<NodeId>,
}

impl Blob for EventEdges {
    const KIND: u8 = 4;
}

impl EventEdges {
    /// The edges between datasets and jobs that its `lineage` facets list.
    pub fn listed(&self) -> impl Iterator<Item = (NodeId, NodeId)> {
        self.links
            .iter()
            .filter(|link| link.target.kind() != Kind::Column)
            .map(|link| (link.source, link.target))
    }

    /// The datasets that it reads.
    pub fn read(&self) -> impl Iterator<Item = NodeId> {
        self.inputs
            .iter()
            .copied()
            .chain(self.listed().map(|edge| edge.0))
            .filter(|id| id.kind() == Kind::Dataset)
    }

    /// The datasets that it writes.
    pub fn written(&self) -> impl Iterator<Item = NodeId> {
        self.outputs
            .iter()
            .copied()
            .chain(self.listed().map(|edge| edge.1))
            .filter(|id| id.kind() == Kind::Dataset)
    }
}

/// A run id in 16 bytes, and whether they spell it out: a UUID is itself, and other text is hashed.
pub(crate) fn run_id_bits(id: &str) -> (u128, bool) {
    match uuid::Uuid::try_parse(id) {
        Ok(uuid) if id.len() == uuid::fmt::Hyphenated::LENGTH => (uuid.as_u128(), true),
        _ => (XxHash3_128::oneshot(id.as_bytes()), false),
    }
}
