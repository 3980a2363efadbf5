//! Between a job whose flows are apart, and the identity that it has in the graph for each of its outputs.

use std::collections::BTreeSet;

use crate::Result;
use crate::model::{Kind, Node, NodeId, NodeRef};
use crate::naming::{self, Jobs};
use crate::query::view::Snapshot;
use crate::storage::schema::{CLAIMS, Claim};
use crate::storage::{Record, Relations};

fn may_have_identities(snapshot: &Snapshot, job: NodeId) -> Result<bool> {
    Ok(job.kind() == Kind::Job
        && (snapshot.jobs_with_habits()?.contains(&job)
            || snapshot.naming()?.jobs(snapshot.graph.pin().name(job)?) == Some(Jobs::PerOutput)))
}

/// The identity that a job has for `output`, or else the job.
pub(crate) fn identity(snapshot: &Snapshot, job: NodeId, output: NodeId) -> Result<NodeId> {
    let rules = snapshot.naming()?;
    let pinned = snapshot.graph.pin();
    if may_have_identities(snapshot, job)? {
        // It may have one for several of the output's names, and ids depend on the order of arrival.
        let mut tables = BTreeSet::new();
        for table in (&pinned).names(output)? {
            let table = pinned.name(table)?;
            tables.insert(rules.spelled(table));
        }
        for table in tables {
            if let Some(id) = snapshot.id(&naming::identity(&pinned.name(job)?.to_node(), &table))? {
                return Ok(id);
            }
        }
    }
    Ok(job)
}

/// If `node` is an identity, its job and the text of its output.
fn parts(snapshot: &Snapshot, node: NodeId) -> Result<Option<(NodeId, String)>> {
    let pinned = snapshot.graph.pin();
    let name = pinned.name(node)?;
    if name.kind != Kind::Job {
        return Ok(None);
    }
    let Some(text) = name.name.strip_suffix(']') else { return Ok(None) };
    for (bracket, _) in text.match_indices('[') {
        if let Some(job) = pinned.listed_id(NodeRef { name: &text[..bracket], ..name })?
            && text[bracket..].contains('/')
            && may_have_identities(snapshot, job)?
        {
            return Ok(Some((job, text[bracket + 1..].into())));
        }
    }
    Ok(None)
}

/// The job of an identity.
pub(crate) fn job_of(snapshot: &Snapshot, node: NodeId) -> Result<Option<NodeId>> {
    Ok(parts(snapshot, node)?.map(|(job, _)| job))
}

/// If `node` is an identity, the job and the output that it stands for.
pub(crate) fn flow_of(snapshot: &Snapshot, node: NodeId) -> Result<Option<(NodeId, NodeId)>> {
    let Some((job, table)) = parts(snapshot, node)? else { return Ok(None) };
    Ok(dataset_named(snapshot, &table)?.map(|output| (job, output)))
}

/// The dataset whose namespace and name are `text`, with a slash between.
pub(crate) fn dataset_named(snapshot: &Snapshot, text: &str) -> Result<Option<NodeId>> {
    for (slash, _) in text.match_indices('/') {
        if let Some(id) = snapshot.id(&Node::dataset(&text[..slash], &text[slash + 1..]))? {
            return Ok(Some(id));
        }
    }
    Ok(None)
}

/// A node and, if it is a job, its identities.
pub(crate) fn with_identities(snapshot: &Snapshot, node: NodeId) -> Result<Vec<NodeId>> {
    let mut identities = BTreeSet::new();
    if may_have_identities(snapshot, node)? {
        for claim in CLAIMS
            .open(&snapshot.graph.txn)
            .scan(Claim { claimant: node, ..Claim::MIN }, |it| it.claimant == node)
        {
            let source = claim?.source;
            if source.kind() == Kind::Job
                && snapshot.graph.has(source)
                && job_of(snapshot, source)? == Some(node)
            {
                identities.insert(source);
            }
        }
    }
    Ok([node].into_iter().chain(identities).collect())
}
