//! A table that queries have rebuilt from a copy of it. That ended the edges from its sources, whose rows it may still have.
//!
//! ```text
//! src ► t     t ► copy     copy ► t, which replaces t and so ends the edge of src
//! ```
//!
//! The rows may come back through copies of the copy. A temporary one is no dataset, so the query that reads it stands for it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};

use super::{Doubt, Reason};
use crate::model::{Direction, Interval, Kind, NodeId, Note, NoteCode, Time, TimeSet};
use crate::naming::QUERIES_INTO;
use crate::query::view::{NodeSet, View};
use crate::{Result, words};

/// Through how many tables the rows are followed on their way back.
const MAX_COPIES: usize = 4;

/// A way by which a table's earlier rows have come back to it.
#[derive(Clone, Copy)]
struct Return {
    /// The last table on the way, or else the query.
    copy: NodeId,
    /// When that began to feed it.
    since: Time,
    /// When the rows may have been taken.
    taken: Interval,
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
                unknown.insert(returns_to(view, table)?);
            }
            // A job that reads its own output has ended no edge by that.
            let has_ended_it = |it: &&Return| {
                it.copy != source
                    && (it.copy.kind() == Kind::Dataset || it.since >= ended.previous())
                    && held.within(it.taken).next().is_some()
            };
            if let Some(back) = known[&table].iter().find(has_ended_it) {
                let [table, copy] =
                    [view.snapshot.node(table)?, view.snapshot.node(back.copy)?].map(|it| words::name(&it));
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

/// Walks upstream from a table and back in time: what an edge gives, it may have taken at any time since it began.
fn returns_to(view: View<'_>, table: NodeId) -> Result<Vec<Return>> {
    let pinned = view.graph().pin();
    let mut returns = Vec::new();
    let mut walked = BTreeMap::<NodeId, TimeSet>::new();
    let mut pending = VecDeque::from([(table, view.window, None::<Return>, 0)]);
    while let Some((node, window, way, copies)) = pending.pop_front() {
        let hops = pinned.hops(Direction::Upstream, node, window.start.max(view.snapshot.head.forgotten))?;
        for hop in hops.iter().filter(|hop| !hop.interval().meet(window).is_empty()) {
            let taken = Interval { start: hop.start, end: hop.end.min(window.end) };
            let is_copy = hop.peer.kind() == Kind::Dataset && hop.peer != table;
            let way = way.filter(|it| it.copy.kind() == Kind::Dataset || !is_copy);
            let way =
                way.map_or(Return { copy: hop.peer, since: hop.start, taken }, |it| Return { taken, ..it });
            let copies = if hop.peer == table { 0 } else { copies + usize::from(is_copy) };
            // A copy may have been taken in the instant that ended an edge.
            let taken_then = Interval { start: taken.start.previous(), ..taken };
            returns.extend((hop.peer == table).then_some(Return { taken: taken_then, ..way }));
            let seen = walked.entry(hop.peer).or_default();
            if copies <= MAX_COPIES && !seen.covers(taken) {
                seen.add(taken);
                pending.push_back((hop.peer, taken, (hop.peer != table).then_some(way), copies));
            }
        }
    }
    Ok(returns)
}
