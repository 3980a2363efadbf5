//! A partitioned table of PostgreSQL's, and its partitions, any of which may get what is written to it.
//!
//! A sure edge down from it would let the partitions feed one another.

use super::{Doubt, Reason};
use crate::model::{Direction, Kind, NodeId, Note, NoteCode};
use crate::query::catalog::FacetReader;
use crate::query::view::View;
use crate::sql::Fate;
use crate::{Result, words};

pub(super) fn doubts(view: View<'_>, nodes: &[NodeId], direction: Direction) -> Result<Vec<Doubt>> {
    let mut reader = FacetReader::new(view.snapshot);
    let mut doubts = Vec::new();
    if !reader.knows(Fate::Parent)? {
        return Ok(doubts);
    }
    let (_, back) = direction.orient(Direction::Downstream, Direction::Upstream);
    for &node in nodes.iter().filter(|it| it.kind() == Kind::Dataset) {
        for relative in reader.relatives(view, node, back)?.into_keys() {
            let parent = words::name(&view.snapshot.node(direction.orient(node, relative).0)?);
            let text = format!("What is written to {parent} may be in any of its partitions.");
            doubts.push(Doubt::new(node, relative, Reason::Partition, Note::new(NoteCode::SqlUnknown, text)));
        }
    }
    Ok(doubts)
}
