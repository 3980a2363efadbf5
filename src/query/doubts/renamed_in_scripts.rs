//! A table that a script renames, and the views of its old name. Nothing says that the script ran, nor when.
//!
//! ```text
//! 001.sql   CREATE VIEW v AS SELECT * FROM s     s ► v
//! 002.sql   ALTER TABLE s RENAME TO t            t may feed v
//! ```

use std::collections::BTreeSet;

use super::{Doubt, Reason};
use crate::model::{Direction, Interval, Kind, NodeId, Note, NoteCode, Time};
use crate::query::catalog::FacetReader;
use crate::query::view::View;
use crate::storage::schema::Observation;
use crate::{Result, words};

pub(super) fn doubts(view: View<'_>, nodes: &[NodeId], direction: Direction) -> Result<Vec<Doubt>> {
    let mut reader = FacetReader::new(view.snapshot);
    let mut doubts = Vec::new();
    if !reader.knows_renames()? {
        return Ok(doubts);
    }
    for &node in nodes.iter().filter(|it| it.kind() == Kind::Dataset) {
        view.check_cancelled()?;
        let mut peers = BTreeSet::new();
        if direction == Direction::Downstream {
            for old in other_names(view, &mut reader, node, Direction::Upstream)? {
                for follower in view.datasets_near(old, direction, view.window)? {
                    peers.extend(reader.is_view(follower, view.last_instant())?.then_some(follower));
                }
            }
        } else if reader.is_view(node, view.last_instant())? {
            for old in view.datasets_near(node, direction, view.window)? {
                peers.extend(other_names(view, &mut reader, old, Direction::Downstream)?);
            }
        }
        for peer in peers.into_iter().filter(|&it| it != node) {
            let (table, follower) = direction.orient(node, peer);
            let [table, follower] =
                [view.snapshot.node(table)?, view.snapshot.node(follower)?].map(|it| words::name(&it));
            let text =
                format!("The view {follower} may read {table}, which a script renames. Define it again.");
            doubts.push(Doubt::new(node, peer, Reason::Renamed, Note::new(NoteCode::SqlUnknown, text)));
        }
    }
    Ok(doubts)
}

/// The names from which scripts rename a table, which are upstream, or to which they do.
fn other_names(
    view: View<'_>,
    reader: &mut FacetReader<'_>,
    name: NodeId,
    direction: Direction,
) -> Result<BTreeSet<NodeId>> {
    let (series, _) = direction.orient(Observation::MAY_BE_TO, Observation::MAY_BE_FROM);
    let (mut names, mut pending) = (BTreeSet::new(), vec![name]);
    while let Some(next) = pending.pop() {
        for seen in reader.observed(next, series.clone(), Interval { start: Time::MIN, ..view.window })? {
            let other = reader.pinned.resolve(seen.author())?;
            pending.extend((other != name && names.insert(other)).then_some(other));
        }
    }
    Ok(names)
}
