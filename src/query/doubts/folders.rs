//! A folder that is both written and read, and the paths beneath it that are read.
//!
//! A sure edge down from it would let the files that feed it feed one another.

use super::{Doubt, Reason};
use crate::facets::READ_AS_FOLDER;
use crate::model::{Direction, Facet, Kind, NodeId, Note, NoteCode};
use crate::naming::PARTS;
use crate::query::catalog::FacetReader;
use crate::query::view::View;
use crate::{Result, words};

pub(super) fn doubts(view: View<'_>, nodes: &[NodeId], direction: Direction) -> Result<Vec<Doubt>> {
    let pinned = view.graph().pin();
    let mut doubts = Vec::new();
    let Some(by_names) = pinned.id(PARTS)? else { return Ok(doubts) };
    let mut reader = FacetReader::new(view.snapshot);
    let mut is_read = |node| reader.has(node, Facet::name_hash(READ_AS_FOLDER));
    let claims = |node, way| -> Result<Vec<_>> {
        let mut claims = Vec::new();
        pinned.claims(way).read(node, &mut claims, |claim| claim.end.0 > view.window.start)?;
        Ok(claims)
    };
    for &node in nodes.iter().filter(|it| it.kind() == Kind::Dataset) {
        if !is_read(node)? {
            continue;
        }
        for claim in claims(node, direction.orient(Direction::Upstream, Direction::Downstream).0)?
            .iter()
            .filter(|it| it.claimant == by_names)
        {
            let (folder, path) = direction.orient(node, claim.peer);
            let is_written = claims(folder, Direction::Upstream)?.iter().any(|it| it.claimant != by_names);
            if is_written && is_read(claim.peer)? {
                let [folder, path] =
                    [view.snapshot.node(folder)?, view.snapshot.node(path)?].map(|it| words::name(&it));
                let note =
                    Note::new(NoteCode::SqlUnknown, format!("What is written to {folder} may be in {path}."));
                doubts.push(Doubt::new(node, claim.peer, Reason::Files, note));
            }
        }
    }
    Ok(doubts)
}
