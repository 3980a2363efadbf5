//! Records of what corrects events: dbt manifests, and overrides by hand.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use super::blob::{Blob, BlobId};
use crate::model::{CommitId, NodeId, Time};
use crate::storage::tables::{byte_enum, record};

record! {
    /// A dbt manifest, with what it says of each node.
    ManifestRow {
        project: NodeId,
        time: Time,
        plan: BlobId,
    }
}

record! {
    /// The dataset that a `unique_id` stood for in a manifest. For a test it is the project.
    DbtNode {
        /// See [`dbt_key`].
        key: u128,
        project: NodeId,
        time: Time,
        node: NodeId,
        added: CommitId,
    }
}

record! {
    /// A job that builds or tests the dbt node with this key.
    DbtJob {
        key: u128,
        job: NodeId,
    }
}

record! {
    /// A [`DbtJob`], by job.
    JobNode {
        job: NodeId,
        key: u128,
    }
}

record! {
    /// A dataset that a [`DbtJob`] writes or reads, which tells one environment's job from another's.
    DbtTable {
        job: NodeId,
        writes: bool,
        dataset: NodeId,
    }
}

byte_enum! {
    /// What an override does.
    Verb {
        Link,
        Unlink,
        Retire,
        Split,
        /// Its target is the dataset, or a source whose name is a partition of it.
        Clean,
        Alias,
    }
}

record! {
    /// A correction by hand.
    OverrideRow {
        verb: Verb,
        source: NodeId,
        target: NodeId,
        start: Time,
        end: Time,
        /// 0 while it stands, so that it sorts before the like ones that were taken back.
        revoked: CommitId,
        id: u64,
        made: CommitId,
        note: BlobId,
    }
}

impl OverrideRow {
    pub fn stands(&self) -> bool {
        self.revoked == CommitId(0)
    }
}

/// A text: why an override was made, the column, key or value of a property, or the namespace of a manifest's tables.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Reason(pub String);

impl Blob for Reason {
    const KIND: u8 = 8;
}

/// A `unique_id` in 16 bytes.
pub(crate) fn dbt_key(unique_id: &str) -> u128 {
    XxHash3_128::oneshot(unique_id.as_bytes())
}

/// What a manifest says of each of its nodes, by key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan(pub BTreeMap<u128, Planned>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Planned {
    /// The node's names, and those of its parents.
    pub own: Vec<NodeId>,
    pub parents: Vec<NodeId>,
}

impl Blob for Plan {
    const KIND: u8 = 7;
}
