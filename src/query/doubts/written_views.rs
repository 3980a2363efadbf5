//! A view that SQL inserts into or updates. The rows land in some table behind it.

use std::collections::{BTreeMap, BTreeSet};

use super::{Doubt, Reason, bound_by_renames};
use crate::facets::{SqlContext, SqlText};
use crate::model::{Direction, Facet, Interval, Kind, NodeId, Note, NoteCode, Time, TimeSet, set_of};
use crate::query::catalog::FacetReader;
use crate::query::runs::RunReader;
use crate::query::view::View;
use crate::sql::{Fate, Script, Scripted, Surroundings};
use crate::{Result, words};

pub(crate) struct WrittenView {
    /// What it reads by any of its definitions.
    pub defined_by: BTreeSet<NodeId>,
    /// When what is written to it may reach each of those, and each table behind them.
    pub reached: BTreeMap<NodeId, TimeSet>,
}

pub(super) fn doubts(view: View<'_>, nodes: &[NodeId], direction: Direction) -> Result<Vec<Doubt>> {
    let mut reader = FacetReader::new(view.snapshot);
    let mut doubts = Vec::new();
    if !reader.knows(Fate::View)? {
        return Ok(doubts);
    }
    let nodes = set_of(nodes.iter().copied().filter(|it| it.kind() == Kind::Dataset));
    let candidates = match direction {
        Direction::Downstream => nodes.clone(),
        Direction::Upstream => views_above(view, &mut reader, &nodes)?,
    };
    for node in candidates {
        let Some(written) = WrittenView::of(view, &mut reader, node)? else { continue };
        let name = words::name(&view.snapshot.node(node)?);
        let text = format!("What is written to the view {name} may be in any table that it reads.");
        let note = Note::new(NoteCode::SqlUnknown, text);
        let edges = written.reached.into_keys().map(|table| direction.orient(node, table));
        let edges = edges.filter(|(from, _)| nodes.contains(from));
        doubts.extend(edges.map(|(from, to)| Doubt::new(from, to, Reason::WrittenView, note.clone())));
    }
    Ok(doubts)
}

/// The datasets within a hop, also by way of renames.
fn near(
    view: View<'_>,
    reader: &mut FacetReader<'_>,
    node: NodeId,
    direction: Direction,
) -> Result<Vec<(NodeId, TimeSet)>> {
    let by_edges =
        view.near(node, direction, view.window)?.into_iter().filter(|it| it.0.kind() == Kind::Dataset);
    Ok(by_edges.chain(bound_by_renames(view, reader, node, direction)?).collect())
}

/// Under this name, or under the one from which it was renamed.
fn may_be_view(view: View<'_>, reader: &mut FacetReader<'_>, node: NodeId) -> Result<bool> {
    let mut is_view = reader.has_been(node, Fate::View)?;
    let renames = reader.renames(node, Direction::Upstream, Interval { start: Time::MIN, ..view.window })?;
    for rename in &renames[renames.partition_point(|it| it.time <= view.window.start).saturating_sub(1)..] {
        is_view = is_view || reader.is_view(node, rename.time)?;
    }
    Ok(is_view)
}

/// The views of some tables, and the views of those.
fn views_above(
    view: View<'_>,
    reader: &mut FacetReader<'_>,
    tables: &BTreeSet<NodeId>,
) -> Result<BTreeSet<NodeId>> {
    let (mut seen, mut views) = (BTreeSet::new(), BTreeSet::new());
    let mut pending = Vec::from_iter(tables.iter().copied());
    while let Some(table) = pending.pop() {
        for (above, _) in near(view, reader, table, Direction::Downstream)? {
            if seen.insert(above) && may_be_view(view, reader, above)? {
                views.insert(above);
                pending.push(above);
            }
        }
    }
    Ok(views)
}

impl WrittenView {
    /// Nothing unless `node` is one.
    pub fn of(view: View<'_>, reader: &mut FacetReader<'_>, node: NodeId) -> Result<Option<Self>> {
        if !may_be_view(view, reader, node)? {
            return Ok(None);
        }
        let name = Facet::name_hash(FacetReader::TYPE);
        let mut defined =
            set_of(reader.observed(node, name..name + 1, Interval::ALWAYS)?.iter().map(|it| it.time));
        defined.extend(reader.renames(node, Direction::Upstream, Interval::ALWAYS)?.iter().map(|it| it.time));
        let hops = reader.pinned.hops(Direction::Upstream, node, view.window.start)?;
        let hops = Vec::from_iter(hops.iter().map(|hop| (hop.peer, hop.interval())));
        let (mut own, mut writes) = (Vec::new(), TimeSet::default());
        let mut has_any_writer = None;
        let mut begun = BTreeMap::<_, usize>::new();
        hops.iter().for_each(|(_, held)| *begun.entry(held.start).or_default() += 1);
        for (peer, held) in hops.into_iter().filter(|it| !it.1.meet(view.window).is_empty()) {
            // The edges of a definition begin by the time that it is called a view. Those of a write may begin then too.
            let may_define = defined.contains(&held.start);
            let is_alone = may_define && begun[&held.start] == 1;
            let is_write = match (peer.kind(), has_any_writer) {
                _ if is_alone || !reader.is_view(node, held.start)? => false,
                (Kind::Job, _) => any_fills(view, reader, [peer], node)?,
                (_, Some(known)) => known,
                (_, None) => {
                    let jobs = RunReader::as_known_now(view.snapshot)?.jobs(node, true)?;
                    *has_any_writer.insert(any_fills(view, reader, jobs, node)?)
                }
            };
            writes.extend(is_write.then_some(held));
            // Nothing says whose an edge is that leads through no job.
            own.extend((!is_write || may_define && peer.kind() != Kind::Job).then_some((peer, held)));
        }
        if writes.is_empty() {
            return Ok(None);
        }
        let mut this = Self { defined_by: BTreeSet::new(), reached: BTreeMap::new() };
        let mut pending = Vec::new();
        for (peer, held) in own {
            let tables = match peer.kind() {
                Kind::Job => view.datasets_near(peer, Direction::Upstream, view.window)?,
                _ => vec![peer],
            };
            pending.extend(tables.iter().map(|&it| (it, writes.meet(&held.meet(view.window).into()))));
            this.defined_by.extend(tables);
        }
        for (table, held) in bound_by_renames(view, reader, node, Direction::Upstream)? {
            pending.push((table, writes.meet(&held)));
            this.defined_by.insert(table);
        }
        while let Some((table, times)) = pending.pop() {
            if times
                .intervals()
                .iter()
                .all(|&it| this.reached.get(&table).is_some_and(|known| known.covers(it)))
            {
                continue;
            }
            this.reached.entry(table).or_default().extend(times.intervals().iter().copied());
            if may_be_view(view, reader, table)? {
                let behind = near(view, reader, table, Direction::Upstream)?.into_iter();
                pending.extend(behind.map(|(id, held)| (id, held.meet(&times))));
            }
        }
        Ok(Some(this))
    }
}

/// Whether the SQL of some job puts rows into a table, and does not define it.
fn any_fills(
    view: View<'_>,
    reader: &mut FacetReader<'_>,
    jobs: impl IntoIterator<Item = NodeId>,
    table: NodeId,
) -> Result<bool> {
    let name = view.snapshot.node(table)?;
    for job in jobs.into_iter().filter(|&it| view.snapshot.graph.shows(it)) {
        let facets = reader.named(job, &[SqlText::NAME, SqlContext::NAME], view.last_instant())?;
        let script = Script::read(&facets, &[], &[(table, name.as_ref())], &Surroundings::default());
        if script.of(table).is_some_and(Scripted::is_only_filled) {
            return Ok(true);
        }
    }
    Ok(false)
}
