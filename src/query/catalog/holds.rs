//! The nodes that compaction must leave alone.

use std::collections::BTreeSet;

use crate::Result;
use crate::model::{Node, NodeId, sorted};
use crate::query::view::Snapshot;
use crate::storage::schema::HOLDS;

pub(crate) fn holds(snapshot: &Snapshot) -> Result<Vec<Node>> {
    let nodes = hold_ids(snapshot)?.into_iter().map(|id| snapshot.node(id));
    sorted(nodes)
}

pub(crate) fn hold_ids(snapshot: &Snapshot) -> Result<BTreeSet<NodeId>> {
    let held =
        HOLDS.open(&snapshot.graph.txn).all().map(|hold| Ok(hold?.node)).collect::<Result<Vec<_>>>()?;
    let pinned = snapshot.graph.pin();
    held.into_iter().filter(|&id| snapshot.graph.shows(id)).map(|id| pinned.resolve(id)).collect()
}
