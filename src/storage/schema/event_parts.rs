//! An event's parts, as blobs. They are cut so that most of them repeat from run to run.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use super::blob::{Blob, BlobId};
use super::edge_sets::{Link, Scope};
use crate::model::{Kind, NodeId, make_set};
use crate::sql::Turn;

/// A facet, whose JSON has no white space. Its digest is that of its text: see [`Facet::digest_of`](crate::model::Facet::digest_of).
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
    /// Left out when it is empty.
    #[serde(skip_serializing_if = "MoreDetail::is_empty", deserialize_with = "or_empty")]
    pub more: MoreDetail,
}

/// What few events say about their datasets.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct MoreDetail {
    /// For each input and then each output, the end of its name that a naming rule has cut off as a partition. Empty
    /// when none has one.
    pub suffixes: Vec<String>,
    /// Left out when there are none.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "or_empty")]
    pub tested: Vec<Tested>,
}

/// An output of a test, which is no node.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Tested {
    pub namespace: String,
    pub name: String,
    pub facets: Vec<BlobId>,
    pub run_facets: Vec<BlobId>,
}

impl MoreDetail {
    fn is_empty(&self) -> bool {
        self.suffixes.is_empty() && self.tested.is_empty()
    }
}

impl Detail {
    /// The inputs and the outputs, each with its suffix.
    pub fn sides(&self) -> [impl Iterator<Item = (&Mention, &str)>; 2] {
        [(&self.inputs, 0), (&self.outputs, self.inputs.len())].map(|(mentions, first)| {
            mentions
                .iter()
                .zip(first..)
                .map(|(it, at)| (it, self.more.suffixes.get(at).map_or("", String::as_str)))
        })
    }
}

impl Blob for Detail {
    const KIND: u8 = 5;

    fn children(&self) -> Vec<BlobId> {
        let mentions = self.inputs.iter().chain(&self.outputs);
        mentions
            .flat_map(|it| it.facets.iter().chain(&it.run_facets))
            .chain(&self.job_facets)
            .chain(self.more.tested.iter().flat_map(|it| it.facets.iter().chain(&it.run_facets)))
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
    /// Whether it has a `lineage` facet, whose entries then replace the edges from the job to their targets.
    pub explicit: bool,
    /// The edges that facets list.
    pub links: Vec<Link>,
    /// The datasets for which it reports column lineage.
    pub reported: Vec<NodeId>,
    /// Left out when it is empty, and missing in format 1.
    #[serde(skip_serializing_if = "MoreEdges::is_empty", deserialize_with = "or_empty")]
    pub more: MoreEdges,
}

/// What few events say about edges.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct MoreEdges {
    /// The targets of the entries of its `lineage` facets, with or without inputs.
    pub targets: Vec<NodeId>,
    /// Whether an entry gives the job itself as the source of a dataset.
    pub from_job: bool,
    /// Each old name, with the new.
    pub renames: Vec<(NodeId, NodeId)>,
    /// The edges from datasets to dbt's exposures.
    pub exposures: Vec<Link>,
    /// One for each output, if the job may be one query.
    pub queries: Vec<Query>,
    /// Left out when there are none.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "or_empty")]
    pub ties: Vec<Attachment>,
}

/// What a run does to the edges from a partition to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Attachment {
    pub parent: NodeId,
    /// The source that claims those of all its partitions, under all its names.
    pub claimant: NodeId,
    /// That of one partition, or `Outputs` for all.
    pub scope: Scope,
    pub child: Option<NodeId>,
    pub turn: Turn,
    /// Whether the run has another use for the child's rows.
    pub is_read: bool,
    /// Of a rename, its place among those of its instant.
    pub place: u64,
}

/// A write by what may be a one-off job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Query {
    pub output: NodeId,
    /// The source that claims the flows of all one-off jobs into that name.
    pub claimant: NodeId,
    pub fill: Fill,
}

/// What an event says that a query does to its output. Of a run's events, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Fill {
    Unknown,
    Whole,
    Part,
    /// As `Whole`, for a view that goes on reading its tables when they are renamed.
    Bound,
}

impl MoreEdges {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A blob has passed its checksum by now, so the only fault can be that it has ended.
fn or_empty<'de, T: Default + Deserialize<'de>, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(T::deserialize(deserializer).unwrap_or_default())
}

impl Blob for EventEdges {
    const KIND: u8 = 4;
}

impl EventEdges {
    /// What some events say together.
    pub fn merged<'a>(events: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for event in events {
            all.streaming |= event.streaming;
            all.explicit |= event.explicit;
            all.inputs.extend(&event.inputs);
            all.outputs.extend(&event.outputs);
            all.links.extend(&event.links);
            all.reported.extend(&event.reported);
            all.more.targets.extend(&event.more.targets);
            all.more.from_job |= event.more.from_job;
            all.more.renames.extend(&event.more.renames);
            all.more.exposures.extend(&event.more.exposures);
            all.more.queries.extend(&event.more.queries);
            all.more.ties.extend(&event.more.ties);
        }
        all.in_order()
    }

    pub fn in_order(mut self) -> Self {
        [&mut self.inputs, &mut self.outputs, &mut self.reported, &mut self.more.targets]
            .into_iter()
            .for_each(make_set);
        [&mut self.links, &mut self.more.exposures].into_iter().for_each(make_set);
        make_set(&mut self.more.renames);
        make_set(&mut self.more.ties);
        self.more.queries.sort_unstable_by_key(|query| (query.output, Reverse(query.fill)));
        self.more.queries.dedup_by_key(|query| query.output);
        self
    }

    /// Whether it names one dataset at most.
    pub fn is_single(&self) -> bool {
        !self.explicit && self.inputs.len() + self.outputs.len() <= 1
    }

    /// Whether an entry of a `lineage` facet says what feeds `output`.
    pub fn lists(&self, output: NodeId) -> bool {
        // Format 1 has only the edges.
        self.explicit
            && (self.more.targets.binary_search(&output).is_ok()
                || self.more.targets.is_empty() && self.listed().any(|edge| edge.1 == output))
    }

    /// The edges between datasets and jobs that its `lineage` facets list.
    pub fn listed(&self) -> impl Iterator<Item = (NodeId, NodeId)> {
        self.links
            .iter()
            .filter(|link| matches!(link.target.kind(), Kind::Dataset | Kind::Job))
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

    /// The datasets that it reads and then those that it writes, each with whether that is a write.
    pub fn datasets(&self) -> impl Iterator<Item = (NodeId, bool)> {
        self.read().map(|id| (id, false)).chain(self.written().map(|id| (id, true)))
    }
}

/// A run id in 16 bytes, and whether they spell it out: a UUID is itself, and other text is hashed.
pub(crate) fn run_id_bits(id: &str) -> (u128, bool) {
    match uuid::Uuid::try_parse(id) {
        Ok(uuid) if id.len() == uuid::fmt::Hyphenated::LENGTH => (uuid.as_u128(), true),
        _ => (XxHash3_128::oneshot(id.as_bytes()), false),
    }
}
