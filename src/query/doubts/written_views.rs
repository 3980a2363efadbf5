//! A view that SQL inserts into or updates. The rows land in some table behind it.

use super::{Doubt, Reason};
use crate::facets::{SqlContext, SqlText};
use crate::model::{Direction, Facet, Interval, Kind, NodeId, Note, NoteCode, set_of};
use crate::query::catalog::FacetReader;
use crate::query::runs::RunReader;
use crate::query::view::View;
use crate::sql::{Definitions, Fate, Script, Scripted};
use crate::{Result, words};

pub(super) fn doubts(view: View<'_>, nodes: &[NodeId], direction: Direction) -> Result<Vec<Doubt>> {
    let mut reader = FacetReader::new(view.snapshot);
    let mut doubts = Vec::new();
    if !reader.knows(Fate::View)? {
        return Ok(doubts);
    }
    for &node in nodes.iter().filter(|it| it.kind() == Kind::Dataset) {
        let views = match direction {
            Direction::Downstream => vec![node],
            Direction::Upstream => view.near(node, Direction::Downstream, view.window)?.into_keys().collect(),
        };
        for written in views {
            for table in tables_behind(view, &mut reader, written)? {
                let (from, to) = direction.orient(written, table);
                if from == node {
                    let name = words::name(&view.snapshot.node(written)?);
                    let text =
                        format!("What is written to the view {name} may be in any table that it reads.");
                    doubts.push(Doubt::new(
                        from,
                        to,
                        Reason::WrittenView,
                        Note::new(NoteCode::SqlUnknown, text),
                    ));
                }
            }
        }
    }
    Ok(doubts)
}

/// The tables that such a view is defined by. Any other node has none.
pub(crate) fn tables_behind(
    view: View<'_>,
    reader: &mut FacetReader<'_>,
    node: NodeId,
) -> Result<Vec<NodeId>> {
    if node.kind() != Kind::Dataset || !reader.has_been(node, Fate::View)? {
        return Ok(Vec::new());
    }
    // The edges of its definition begin when it is called a view.
    let name = Facet::name_hash("datasetType");
    let defined = set_of(reader.observed(node, name..name + 1, Interval::ALWAYS)?.iter().map(|it| it.time));
    let hops = reader.pinned.hops(Direction::Upstream, node, view.window.start)?;
    let held = hops.iter().filter(|hop| !hop.interval().meet(view.window).is_empty());
    let (own, others): (Vec<_>, Vec<_>) =
        held.map(|hop| (hop.peer, hop.start)).partition(|it| defined.contains(&it.1));
    let mut is_written = false;
    for (peer, since) in others {
        if !is_written && reader.is_view(node, since)? {
            let jobs = match peer.kind() {
                Kind::Job => set_of([peer]),
                _ => RunReader::as_known_now(view.snapshot)?.jobs(node, true)?,
            };
            is_written = any_changes_rows(view, reader, jobs, node)?;
        }
    }
    let mut tables = set_of([]);
    for (peer, _) in own.into_iter().filter(|_| is_written) {
        match peer.kind() {
            Kind::Job => tables.extend(view.near(peer, Direction::Upstream, view.window)?.into_keys()),
            _ => tables.extend([peer]),
        }
    }
    Ok(tables.into_iter().filter(|it| it.kind() == Kind::Dataset && *it != node).collect())
}

/// Whether the SQL of some job changes the rows of a table, and does not define it.
fn any_changes_rows(
    view: View<'_>,
    reader: &mut FacetReader<'_>,
    jobs: impl IntoIterator<Item = NodeId>,
    table: NodeId,
) -> Result<bool> {
    let name = view.snapshot.node(table)?;
    for job in jobs.into_iter().filter(|&it| view.snapshot.graph.shows(it)) {
        let facets = reader.named(job, &[SqlText::NAME, SqlContext::NAME], view.last_instant())?;
        let script = Script::read(&facets, &[], &[(table, name.as_ref())], &Definitions::new());
        if script.of(table).is_some_and(Scripted::is_only_filled) {
            return Ok(true);
        }
    }
    Ok(false)
}
