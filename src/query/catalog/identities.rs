//! Between a job that loops over tables, and the identity that it has in the graph for each of them.

use std::collections::BTreeSet;

use crate::Result;
use crate::model::{Kind, Node, NodeId, NodeRef};
use crate::naming::{Jobs, identity};
use crate::query::view::Snapshot;
use crate::storage::Relations;

impl Snapshot {
    fn loops(&self, job: NodeRef<'_>) -> Result<bool> {
        Ok(job.kind == Kind::Job && self.naming()?.jobs(job) == Some(Jobs::PerOutput))
    }

    /// The identity that a job has for `output`, or else the job.
    pub(crate) fn identity(&self, job: NodeId, output: NodeId) -> Result<NodeId> {
        let (rules, pinned) = (self.naming()?, self.graph.pin());
        if self.loops(pinned.name(job)?)? {
            // It may have one for several of the output's names, and ids depend on the order of arrival.
            let mut tables = BTreeSet::new();
            for table in (&pinned).names(output)? {
                let table = pinned.name(table)?;
                tables.insert(rules.canonical(table).unwrap_or_else(|| table.to_node()));
            }
            for table in tables {
                if let Some(id) = self.id(&identity(&pinned.name(job)?.to_node(), &table))? {
                    return Ok(id);
                }
            }
        }
        Ok(job)
    }

    /// If `node` is an identity, the job and the output that it stands for.
    pub(crate) fn lane_of(&self, node: NodeId) -> Result<Option<(NodeId, NodeId)>> {
        let pinned = self.graph.pin();
        let name = pinned.name(node)?;
        let Some(text) = name.name.strip_suffix(']') else { return Ok(None) };
        for (bracket, _) in text.match_indices('[') {
            let (job, table) = (NodeRef { name: &text[..bracket], ..name }, &text[bracket + 1..]);
            let Some(job) = pinned.listed_id(job)?.filter(|_| self.loops(job).is_ok_and(|it| it)) else {
                continue;
            };
            for (slash, _) in table.match_indices('/') {
                if let Some(output) = self.id(&Node::dataset(&table[..slash], &table[slash + 1..]))? {
                    return Ok(Some((job, output)));
                }
            }
        }
        Ok(None)
    }

    /// A node and, if it is a job that loops, its identities.
    pub(crate) fn with_identities(&self, node: NodeId) -> Result<Vec<NodeId>> {
        let (pinned, mut all) = (self.graph.pin(), vec![node]);
        if self.loops(pinned.name(node)?)? {
            for other in self.graph.counts.ids(Kind::Job) {
                if self.lane_of(other)?.is_some_and(|(job, _)| job == node)
                    && !self.is_left_over(&pinned, other)?
                {
                    all.push(other);
                }
            }
        }
        Ok(all)
    }
}
