//! A table that has been renamed more than once. Its sources reach it through its earlier names, until those are used again.
//!
//! ```text
//! src ► new ► t ► t_old     and then another table is built as `new`, from elsewhere
//! ```

use std::collections::BTreeSet;

use super::names::{Names, OldEdge};
use super::{Doubt, Reason};
use crate::model::{Direction, Facet, Interval, Kind, Lifecycle, NodeId, Note, NoteCode};
use crate::query::catalog::FacetReader;
use crate::query::view::{NodeSet, View};
use crate::{Result, words};

pub(super) fn doubts(view: View<'_>, nodes: &NodeSet, direction: Direction) -> Result<Vec<Doubt>> {
    let mut reader = FacetReader::new(view.snapshot);
    let mut doubts = Vec::new();
    if !reader.knows_renames()? {
        return Ok(doubts);
    }
    let mut names = Names::new(view, &mut reader);
    for node in nodes.iter().filter(|it| it.kind() == Kind::Dataset) {
        let mut peers = BTreeSet::new();
        for OldEdge { source, target, last, .. } in names.edges_before_renames(node, direction)? {
            for (at, (table, held)) in names.lives(target, last, true)?.into_iter().enumerate() {
                let (own, peer) = direction.orient(source, table);
                let held = Interval { end: held.end.min(view.window.start.max(held.start).next()), ..held };
                if is_overwritten(names.reader, table, held)? {
                    break;
                } else if at > 1 && own == node && !nodes.contains(peer) && !held.meet(view.window).is_empty()
                {
                    peers.insert(peer);
                }
            }
        }
        for peer in peers {
            let table = words::name(&view.snapshot.node(direction.orient(node, peer).1)?);
            let text = format!("{table} may keep the rows of the sources that it had under an earlier name.");
            doubts.push(Doubt::new(node, peer, Reason::Renamed, Note::new(NoteCode::SqlUnknown, text)));
        }
    }
    Ok(doubts)
}

/// After the start of `window`.
fn is_overwritten(reader: &mut FacetReader<'_>, table: NodeId, window: Interval) -> Result<bool> {
    let last = reader.last_sent(table, Facet::name_hash("lifecycleStateChange"), window.end.previous())?;
    Ok(last.is_some_and(|(time, it)| {
        time > window.start && it.meaning().lifecycle() == Some(Lifecycle::Overwrite)
    }))
}
