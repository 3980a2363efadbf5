//! The consumers that do not say which columns they use.

use std::collections::{BTreeMap, BTreeSet};

use super::answer::Answer;
use super::filter::Property;
use crate::Result;
use crate::model::{Direction, Kind, NodeId, TimeSet};
use crate::query::catalog::columns_of;
use crate::query::view::{NodeSet, View, versions};
use crate::storage::Pinned;

impl<'a> Answer<'a> {
    /// For a traversal of columns, the datasets and jobs about which it cannot tell: those that take
    /// from a table of the answer without reporting column lineage from it, and all that lies
    /// beyond them. Treat them as affected. They are at depth 0.
    pub fn unknown(&self) -> Result<Answer<'a>> {
        let view = self.query.view;
        let direction = self.query.direction;
        let limit = self.query.depth;
        let mut pinned = view.graph().pin();
        let mut tables = BTreeMap::<_, Vec<_>>::new();
        let starts =
            self.query.starts.iter().filter(|id| id.kind() == Kind::Column).chain(&self.query.tables);
        let reached = self.reached().filter(|(id, _)| id.kind() == Kind::Column);
        for (id, depth) in starts.map(|&id| (id, 0)).chain(reached).filter(|(_, depth)| *depth < limit) {
            tables.entry(pinned.table_of(id)?).or_default().push((depth, id));
        }
        let mut blind = BTreeMap::<_, Vec<_>>::new();
        for (table, columns) in tables {
            view.check_cancelled()?;
            pinned.renew();
            let nodes =
                blind.entry(columns.iter().map(|(depth, _)| depth + 1).min().unwrap_or(1)).or_default();
            nodes.extend(silent_neighbours(view, table, direction, &pinned)?);
            for column in lookalikes(&pinned, table, columns.iter().map(|(_, id)| *id).collect())? {
                for peer in neighbours(view, column, direction, &pinned)?.into_keys() {
                    nodes.push(pinned.table_of(peer)?);
                }
            }
        }
        let mut unknown = NodeSet::default();
        for (depth, nodes) in blind {
            let datasets = nodes.iter().copied().filter(|id| id.kind() == Kind::Dataset);
            let beyond = view.traverse(direction, datasets).depth(limit - depth).run()?.set();
            unknown = unknown | beyond | nodes.into_iter().collect();
        }
        view.check_cancelled()?;
        let mut listed = view.list(&unknown);
        // A column's tags are not its table's, so a filter by tag would hide what is unknown.
        listed
            .filter
            .wanted
            .extend(self.query.filter.wanted.iter().filter(|it| it.0 != Property::Tag).cloned());
        listed.run()
    }
}

/// The nodes that `node` has an edge to.
pub(crate) fn fed_by(view: View<'_>, node: NodeId) -> Result<Vec<NodeId>> {
    Ok(neighbours(view, node, Direction::Downstream, &view.graph().pin())?.into_keys().collect())
}

/// The neighbours of a node, each with when it is one.
fn neighbours(
    view: View<'_>,
    node: NodeId,
    direction: Direction,
    pinned: &Pinned<'_>,
) -> Result<BTreeMap<NodeId, TimeSet>> {
    let mut neighbours = BTreeMap::<_, TimeSet>::new();
    view.open(pinned.hops(direction, node, view.window.start)?)
        .for_each(|(peer, held)| neighbours.entry(peer).or_default().add(held));
    Ok(neighbours)
}

/// The nodes within a hop of `table`, by a way for which nobody reports column lineage.
fn silent_neighbours(
    view: View<'_>,
    table: NodeId,
    direction: Direction,
    pinned: &Pinned<'_>,
) -> Result<Vec<NodeId>> {
    let mut silent = Vec::new();
    for (next, near) in neighbours(view, table, direction, pinned)? {
        let job = (next.kind() == Kind::Job).then_some(next);
        let ends = if job.is_some() {
            neighbours(view, next, direction, pinned)?
        } else {
            [(next, near.clone())].into()
        };
        // A job that only reads may still use the column.
        silent.extend(job.filter(|_| ends.is_empty() && direction == Direction::Downstream));
        for (end, far) in ends {
            if !is_reported(view, direction.orient(table, end), job, near.meet(&far), pinned)? {
                silent.extend(job.into_iter().chain([end]));
            }
        }
    }
    Ok(silent)
}

/// Whether there was column lineage from one dataset into another at all of some `times`: by `job`, or by any
/// claimant that is not a job.
fn is_reported(
    view: View<'_>,
    (read, written): (NodeId, NodeId),
    job: Option<NodeId>,
    mut times: TimeSet,
    pinned: &Pinned<'_>,
) -> Result<bool> {
    let mut claims = pinned.claims(Direction::Upstream);
    let sources = columns_of(pinned, read)?;
    let counts = |claimant: NodeId| job.is_none_or(|job| job == claimant) || claimant.kind() != Kind::Job;
    for column in columns_of(pinned, written)? {
        if times.is_empty() {
            break;
        }
        view.check_cancelled()?;
        for version in versions(&mut claims, column, |peer| sources.contains(&peer))? {
            version.claimed(counts).for_each(|interval| times.remove(interval));
        }
    }
    Ok(times.is_empty())
}

/// A table's other columns that may be the same as those `reached`: they differ only in case, or one
/// of the two is `*`, which stands for all.
fn lookalikes(pinned: &Pinned<'_>, table: NodeId, reached: BTreeSet<NodeId>) -> Result<Vec<NodeId>> {
    let fold = |id| Ok(pinned.name(id)?.column.to_lowercase());
    let names = reached.iter().map(|&id| fold(id)).collect::<Result<BTreeSet<_>>>()?;
    let mut alike = Vec::new();
    for &column in columns_of(pinned, table)?.difference(&reached) {
        let name = fold(column)?;
        alike.extend((name == "*" || names.contains("*") || names.contains(&name)).then_some(column));
    }
    Ok(alike)
}
