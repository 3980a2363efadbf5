//! Where a traversal stops although the data may go on.

pub(super) mod flipping;
pub(super) mod look_alikes;
pub(super) mod split_streams;

pub(crate) use look_alikes::Family;

use crate::model::{Direction, Kind, NodeId, Note, Order};
use crate::query::view::{NodeSet, Snapshot, View};
use crate::storage::schema::Counts;
use crate::{Result, words};

/// The doubts about a traversal in `direction` that started from, or found, these `nodes`.
pub(crate) fn note_gaps(view: View<'_>, nodes: &NodeSet, direction: Direction) -> Result<Vec<Note>> {
    Ok([
        split_streams::note_split_streams(view, nodes, direction)?,
        look_alikes::note_look_alikes(view, nodes, direction)?,
        flipping::note_flipping_jobs(view, nodes, direction)?,
    ]
    .concat())
}

/// The same for all that `starts` reach.
pub(crate) fn note_gaps_beyond(
    view: View<'_>,
    starts: impl IntoIterator<Item = NodeId>,
    direction: Direction,
) -> Result<Vec<Note>> {
    let starts = NodeSet::from_iter(starts);
    note_gaps(view, &(view.traverse(direction, &starts).set()? | starts), direction)
}

/// What naming rules would settle among the datasets that `before` lacks, and these jobs.
pub(crate) fn note_load(
    snapshot: &Snapshot,
    before: Counts,
    jobs: impl Iterator<Item = NodeId>,
) -> Result<Vec<Note>> {
    let new = snapshot.graph.counts.ids(Kind::Dataset).skip(before.of(Kind::Dataset) as usize);
    Ok([look_alikes::note_families(snapshot, new)?, flipping::note_flips(snapshot, jobs)?]
        .into_iter()
        .flat_map(first_few)
        .collect())
}

/// Some notes of one kind, with a count in place of the rest.
fn first_few(mut notes: Vec<Note>) -> Vec<Note> {
    const SHOWN: usize = 5;
    notes.order();
    if notes.len() > SHOWN + 1 {
        let rest = notes.split_off(SHOWN);
        notes.push(Note::new(
            rest[0].code,
            format!("There are {} more like that. `doctor` lists them.", words::number(rest.len())),
        ));
    }
    notes
}
