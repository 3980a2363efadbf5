//! Names that only the naming rules lead to a node, and those that a change of rules has left over.

use super::{FacetReader, columns_of};
use crate::model::{Interval, Kind, Node, NodeId, NodeRef, Time};
use crate::storage::Pinned;
use crate::storage::schema::{Observation, UNLOADED};
use crate::{NodeSet, Result, Snapshot};

impl FacetReader<'_> {
    /// Whether any fact that stands names a listed node.
    pub fn is_known(&mut self, id: NodeId) -> Result<bool> {
        Ok(self.seen(id, Time::MAX.previous())?.is_some() || self.has_edge(id, Interval::ALWAYS)?)
    }

    fn is_left_over(&mut self, id: NodeId) -> Result<bool> {
        Ok(self.pinned.is_respelled(id)?
            && !self.is_known(id)?
            && !self.has(id, Observation::HAD_EDGES)?
            && columns_of(&self.pinned, id)?.is_empty())
    }
}

pub(crate) fn id<'a>(snapshot: &Snapshot, node: impl Into<NodeRef<'a>>) -> Result<Option<NodeId>> {
    let node = node.into();
    let pinned = snapshot.graph.pin();
    match pinned.listed_id(node)? {
        Some(id) if !is_left_over(snapshot, &pinned, id)? => Ok(Some(id)),
        _ => id_by_rules(snapshot, node),
    }
}

/// Whether a listed node is a name that only earlier naming rules, or the lack of them, had made.
#[inline]
pub(crate) fn is_left_over(snapshot: &Snapshot, pinned: &Pinned<'_>, id: NodeId) -> Result<bool> {
    Ok(pinned.is_respelled(id)? && FacetReader::new(snapshot).is_left_over(id)?)
}

/// The nodes that keep their ids and are in no listing: names that are left over, and datasets that were named
/// only by manifests which have been taken back.
pub(crate) fn unlisted(snapshot: &Snapshot) -> Result<NodeSet> {
    let mut reader = FacetReader::new(snapshot);
    let mut unlisted = Vec::new();
    for row in UNLOADED.open(&snapshot.graph.txn).all() {
        let row = row?;
        if row.added <= snapshot.head.commit.id {
            let id = reader.pinned.resolve(row.node)?;
            unlisted.extend((!reader.is_known(id)?).then_some(id));
        }
    }
    for kind in [Kind::Dataset, Kind::Job].into_iter().filter(|_| snapshot.head.commit.relations_version > 0)
    {
        for id in snapshot.graph.counts.ids(kind) {
            if reader.pinned.is_respelled(id)? {
                let id = reader.pinned.resolve(id)?;
                unlisted.extend(reader.is_left_over(id)?.then_some(id));
            }
        }
    }
    Ok(unlisted.into_iter().collect())
}

pub(crate) fn id_by_rules(snapshot: &Snapshot, node: NodeRef<'_>) -> Result<Option<NodeId>> {
    let rules = snapshot.naming()?;
    let pinned = snapshot.graph.pin();
    if rules.is_empty() || !matches!(node.kind, Kind::Dataset | Kind::Column) {
        return Ok(None);
    }
    let canonical = rules.canonical(node.dataset());
    let column =
        if rules.ignores_case(node.dataset()) { node.column.to_lowercase() } else { node.column.into() };
    let table = canonical.as_ref().map_or(node, Node::as_ref);
    let Some(id) = pinned.listed_id(NodeRef { kind: node.kind, column: &column, ..table })? else {
        return Ok(None);
    };
    Ok((!is_left_over(snapshot, &pinned, id)?).then_some(id))
}
