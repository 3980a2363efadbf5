//! Where the edges of columns and those of their tables do not agree.

use std::collections::{BTreeMap, BTreeSet};

use super::{Doubt, Reason};
use crate::model::{Direction, Kind, NodeId, Note, NoteCode, TimeSet, set_of};
use crate::query::catalog::columns_of;
use crate::query::view::{NodeSet, View, versions};
use crate::storage::Pinned;
use crate::{Result, words};

/// What takes from a table without reporting column lineage from it, and so may use any of the `reached` columns.
pub(super) fn unreported(
    view: View<'_>,
    table: NodeId,
    reached: BTreeSet<NodeId>,
    direction: Direction,
) -> Result<Vec<Doubt>> {
    let pinned = view.graph().pin();
    let mut nodes = silent_neighbours(view, table, direction, &pinned)?;
    for column in lookalikes(&pinned, table, reached)? {
        for peer in neighbours(view, column, direction, &pinned)?.into_keys() {
            nodes.push(pinned.table_of(peer)?);
        }
    }
    let doubt = |to| Doubt { from: table, to, reason: Reason::NoColumnLineage, by: None, note: None };
    Ok(nodes.into_iter().map(doubt).collect())
}

/// The tables to which only column edges lead from one of `nodes`. A job's always have the edges of their tables.
pub(crate) fn without_tables(view: View<'_>, nodes: &NodeSet, direction: Direction) -> Result<Vec<Doubt>> {
    if view.graph().counts.of(Kind::Column) == 0 {
        return Ok(Vec::new());
    }
    let mut pinned = view.graph().pin();
    let mut doubts = Vec::new();
    for from in nodes.iter().filter(|id| id.kind() == Kind::Dataset) {
        view.check_cancelled()?;
        pinned.renew();
        let mut ways = BTreeMap::<_, Vec<_>>::new();
        for column in columns_of(&pinned, from)? {
            for peer in neighbours(view, column, direction, &pinned)?.into_keys() {
                ways.entry(pinned.table_of(peer)?).or_default().push((column, peer));
            }
        }
        ways.retain(|&table, _| !nodes.contains(table));
        let near = if ways.is_empty() {
            NodeSet::default()
        } else {
            view.traverse(direction, from).depth(1).set()?
        };
        for (to, edges) in ways.into_iter().filter(|it| !near.contains(it.0)) {
            let mut claims = Vec::new();
            let peers = set_of(edges.iter().map(|it| it.1));
            for column in set_of(edges.iter().map(|it| it.0)) {
                pinned
                    .claims(direction)
                    .read(column, &mut claims, |claim| claim.end.0 > view.window.start)?;
            }
            if claims.iter().any(|claim| claim.claimant.kind() != Kind::Job && peers.contains(&claim.peer)) {
                let (source, target) = direction.orient(from, to);
                let [source, target] =
                    [view.snapshot.node(source)?, view.snapshot.node(target)?].map(|it| words::name(&it));
                let text = format!(
                    "Columns of {source} feed {target}, but the tables have no edge. `link` the two."
                );
                doubts.push(Doubt::new(
                    from,
                    to,
                    Reason::ColumnsOnly,
                    Note::new(NoteCode::NoTableEdge, text),
                ));
            }
        }
    }
    Ok(doubts)
}

/// When some column of one table feeds a column of another.
pub(crate) fn times_joined(view: View<'_>, source: NodeId, target: NodeId) -> Result<TimeSet> {
    let pinned = view.graph().pin();
    let mut times = TimeSet::default();
    for column in columns_of(&pinned, source)? {
        for (peer, held) in neighbours(view, column, Direction::Downstream, &pinned)? {
            if pinned.table_of(peer)? == target {
                times.extend(held.intervals().iter().copied());
            }
        }
    }
    Ok(times)
}

/// The nodes that `node` has an edge to.
pub(crate) fn fed_by(view: View<'_>, node: NodeId) -> Result<Vec<NodeId>> {
    Ok(neighbours(view, node, Direction::Downstream, &view.graph().pin())?.into_keys().collect())
}

/// The neighbours of a node, each with when it is one.
pub(super) fn neighbours(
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
        if ends.is_empty() && direction == Direction::Downstream {
            silent.extend(job);
        }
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
