//! A table that queries have rebuilt from a copy of it. That ended the edges from its sources, whose rows it may still have.
//!
//! ```text
//! src ► t     t ► copy     copy ► t, which replaces t and so ends the edge of src
//! ```
//!
//! The rows may come back through copies of the copy. A temporary one is no dataset, so the query that reads it stands for it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::{Doubt, Reason};
use crate::model::{Direction, Interval, Kind, NodeId, Note, NoteCode, TimeSet};
use crate::naming::QUERIES_INTO;
use crate::query::view::{Mode, NodeSet, View};
use crate::{Result, words};

struct Duplicate {
    table: NodeId,
    /// When the original fed it, and when it fed the original.
    taken: TimeSet,
    given: TimeSet,
}

pub(super) fn doubts(view: View<'_>, nodes: &NodeSet, direction: Direction) -> Result<Vec<Doubt>> {
    let mut doubts = Vec::new();
    if !has_queries(view)? {
        return Ok(doubts);
    }
    let past = Interval { start: view.snapshot.head.forgotten, ..view.window };
    let mut known = BTreeMap::new();
    for node in nodes.iter().filter(|it| it.kind() == Kind::Dataset) {
        view.check_cancelled()?;
        for (peer, held) in view.near(node, direction, past)? {
            let (source, table) = direction.orient(node, peer);
            let ended = held.span().end;
            if peer.kind() != Kind::Dataset || nodes.contains(peer) || ended > view.window.start {
                continue;
            } else if let Entry::Vacant(unknown) = known.entry(table) {
                unknown.insert(copies_of(view, table, past)?);
            }
            let has_ended_it = |copy: &&Duplicate| {
                copy.table != source
                    && (copy.table.kind() == Kind::Dataset || copy.given.span().start >= ended.previous())
                    && !copy.taken.meet(&held).is_empty()
            };
            if let Some(copy) = known[&table].iter().find(has_ended_it) {
                let [table, copy] =
                    [view.snapshot.node(table)?, view.snapshot.node(copy.table)?].map(|it| words::name(&it));
                let text = format!(
                    "{table} was rebuilt from itself through {copy}, and may keep the rows of its earlier sources."
                );
                doubts.push(Doubt::new(node, peer, Reason::OwnCopy, Note::new(NoteCode::SqlUnknown, text)));
            }
        }
    }
    Ok(doubts)
}

/// Whether any job of the store is one query.
fn has_queries(view: View<'_>) -> Result<bool> {
    let pinned = view.graph().pin();
    for source in view.graph().ids(Kind::Source) {
        if pinned.name(source)?.name.starts_with(QUERIES_INTO) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Those whose rows may be in what still feeds the table.
fn copies_of(view: View<'_>, table: NodeId, past: Interval) -> Result<Vec<Duplicate>> {
    let mut sources = view.near(table, Direction::Upstream, past)?;
    sources.retain(|_, given| given.within(view.window).next().is_some());
    let fed = view.near(table, Direction::Downstream, past)?;
    let mut behind = NodeSet::default();
    if !fed.is_empty() {
        let starts = sources.keys().copied().filter(|it| it.kind() == Kind::Dataset);
        let itself = NodeSet::from_iter([table]);
        behind =
            View { mode: Mode::During, window: past, ..view }.upstream(starts).stop_at(&itself).run()?.set();
    }
    let copy = |(table, taken): (NodeId, TimeSet)| {
        let is_behind = table.kind() == Kind::Dataset && behind.contains(table);
        let given = sources.remove(&table).or(is_behind.then(TimeSet::default))?;
        Some(Duplicate { table, taken, given })
    };
    Ok(fed.into_iter().filter_map(copy).collect())
}
