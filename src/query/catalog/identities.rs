//! Between a job that loops over tables, and the identity that it has in the graph for each of them.

use std::collections::BTreeSet;

use super::spellings;
use crate::Result;
use crate::model::{Kind, Node, NodeId, NodeRef};
use crate::naming::{self, Jobs};
use crate::query::view::Snapshot;
use crate::storage::Relations;

fn loops(snapshot: &Snapshot, job: NodeRef<'_>) -> Result<bool> {
    Ok(job.kind == Kind::Job && snapshot.naming()?.jobs(job) == Some(Jobs::PerOutput))
}

/// The identity that a job has for `output`, or else the job.
pub(crate) fn identity(snapshot: &Snapshot, job: NodeId, output: NodeId) -> Result<NodeId> {
    let rules = snapshot.naming()?;
    let pinned = snapshot.graph.pin();
    if loops(snapshot, pinned.name(job)?)? {
        // It may have one for several of the output's names, and ids depend on the order of arrival.
        let mut tables = BTreeSet::new();
        for table in (&pinned).names(output)? {
            let table = pinned.name(table)?;
            tables.insert(rules.canonical(table).unwrap_or_else(|| table.to_node()));
        }
        for table in tables {
            if let Some(id) = snapshot.id(&naming::identity(&pinned.name(job)?.to_node(), &table))? {
                return Ok(id);
            }
        }
    }
    Ok(job)
}

/// If `node` is an identity, the job and the output that it stands for.
pub(crate) fn lane_of(snapshot: &Snapshot, node: NodeId) -> Result<Option<(NodeId, NodeId)>> {
    let pinned = snapshot.graph.pin();
    let name = pinned.name(node)?;
    let Some(text) = name.name.strip_suffix(']') else { return Ok(None) };
    for (bracket, _) in text.match_indices('[') {
        let job = NodeRef { name: &text[..bracket], ..name };
        let table = &text[bracket + 1..];
        let Some(job) = pinned.listed_id(job)?.filter(|_| loops(snapshot, job).is_ok_and(|it| it)) else {
            continue;
        };
        for (slash, _) in table.match_indices('/') {
            if let Some(output) = snapshot.id(&Node::dataset(&table[..slash], &table[slash + 1..]))? {
                return Ok(Some((job, output)));
            }
        }
    }
    Ok(None)
}

/// A node and, if it is a job that loops, its identities.
pub(crate) fn with_identities(snapshot: &Snapshot, node: NodeId) -> Result<Vec<NodeId>> {
    let pinned = snapshot.graph.pin();
    let mut all = vec![node];
    if loops(snapshot, pinned.name(node)?)? {
        for other in snapshot.graph.counts.ids(Kind::Job) {
            if lane_of(snapshot, other)?.is_some_and(|(job, _)| job == node)
                && !spellings::is_left_over(snapshot, &pinned, other)?
            {
                all.push(other);
            }
        }
    }
    Ok(all)
}
