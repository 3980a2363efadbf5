//! Names that only the naming rules lead to a node, and those that a change of rules has left over.

use super::{FacetReader, columns_of, identities};
use crate::model::{Interval, Kind, Node, NodeId, NodeRef, Partition, Time};
use crate::naming::Likeness;
use crate::storage::schema::{LOOK_ALIKES, NameKey, Observation, UNLOADED};
use crate::storage::{Pinned, Record, likeness_hash};
use crate::{NodeSet, Result, Snapshot};

impl FacetReader<'_> {
    /// Whether any fact that stands names a listed node.
    pub fn is_known(&mut self, id: NodeId) -> Result<bool> {
        Ok(identities::job_of(self.snapshot, id)?.is_none() && self.seen(id, Time::MAX.previous())?.is_some()
            || self.has_edge(id, Interval::ALWAYS)?
            || self.has_properties(id)?)
    }

    fn is_left_over(&mut self, id: NodeId) -> Result<bool> {
        Ok(may_be_left_over(self.snapshot, &self.pinned, id)?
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

/// Whether a listed node is a name that no fact gives any more.
#[inline]
pub(crate) fn is_left_over(snapshot: &Snapshot, pinned: &Pinned<'_>, id: NodeId) -> Result<bool> {
    Ok(may_be_left_over(snapshot, pinned, id)? && FacetReader::new(snapshot).is_left_over(id)?)
}

/// An identity is there only for its edges.
#[inline]
fn may_be_left_over(snapshot: &Snapshot, pinned: &Pinned<'_>, id: NodeId) -> Result<bool> {
    Ok(pinned.is_doubted(id)? || id.kind() == Kind::Job && identities::job_of(snapshot, id)?.is_some())
}

/// The nodes that keep their ids and are in no listing: names that are left over, and datasets that were named
/// only by manifests which have been taken back.
pub(crate) fn unlisted(snapshot: &Snapshot) -> Result<NodeSet> {
    let mut reader = FacetReader::new(snapshot);
    let mut unlisted = Vec::new();
    for row in UNLOADED.open(&snapshot.graph.txn).all() {
        let row = row?;
        if row.added <= snapshot.head.commit.id && snapshot.graph.shows(row.node) {
            let id = reader.pinned.resolve(row.node)?;
            unlisted.extend((!reader.is_known(id)?).then_some(id));
        }
    }
    let has_relations = snapshot.head.commit.relations_version > 0;
    for kind in [Kind::Dataset, Kind::Job] {
        if !has_relations && (kind == Kind::Dataset || snapshot.jobs_with_habits()?.is_empty()) {
            continue;
        }
        for id in snapshot.graph.ids(kind) {
            if may_be_left_over(snapshot, &reader.pinned, id)? {
                let id = reader.pinned.resolve(id)?;
                unlisted.extend(reader.is_left_over(id)?.then_some(id));
            }
        }
    }
    Ok(unlisted.into_iter().collect())
}

fn id_by_rules(snapshot: &Snapshot, node: NodeRef<'_>) -> Result<Option<NodeId>> {
    let rules = snapshot.naming()?;
    let pinned = snapshot.graph.pin();
    if rules.is_empty() || !matches!(node.kind, Kind::Dataset | Kind::Column) {
        return Ok(None);
    }
    let canonical = rules.canonical(node.dataset());
    let Some(table) = spelled(snapshot, &pinned, canonical.as_ref().map_or(node.dataset(), Node::as_ref))?
    else {
        return Ok(None);
    };
    if node.kind == Kind::Dataset {
        return Ok(Some(table));
    } else if let Some(id) =
        pinned.listed_id(NodeRef { kind: Kind::Column, column: node.column, ..pinned.name(table)? })?
    {
        return Ok(Some(id));
    } else if rules.ignores_case(node.dataset()) {
        let folded = node.column.to_lowercase();
        for column in columns_of(&pinned, table)? {
            if pinned.name(column)?.column.to_lowercase() == folded {
                return Ok(Some(column));
            }
        }
    }
    Ok(None)
}

/// The dataset with a canonical name, which the store may have only in another spelling.
fn spelled(snapshot: &Snapshot, pinned: &Pinned<'_>, table: NodeRef<'_>) -> Result<Option<NodeId>> {
    if let Some(id) = pinned.listed_id(table)?
        && !is_left_over(snapshot, pinned, id)?
    {
        return Ok(Some(id));
    }
    let hash = likeness_hash(Likeness::of(table).table(), &Partition::default());
    for key in
        LOOK_ALIKES.open(&snapshot.graph.txn).scan(NameKey { hash, ..NameKey::MIN }, |key| key.hash == hash)
    {
        let name = key?.node;
        if snapshot.graph.has(name)
            && snapshot.naming()?.canonical(pinned.name(name)?).is_some_and(|it| it.as_ref() == table)
            && !is_left_over(snapshot, pinned, pinned.resolve(name)?)?
        {
            return pinned.resolve(name).map(Some);
        }
    }
    Ok(None)
}
