//! Where a traversal stops although the data may go on.

mod flipping;
mod look_alikes;
mod missing_siblings;
mod split_streams;

pub(crate) use look_alikes::Family;

use crate::model::{Direction, Kind, NodeId, Note};
use crate::query::view::{NodeSet, Snapshot, View};
use crate::storage::schema::Counts;
use crate::{Result, words};

impl View<'_> {
    /// The doubts about a traversal in `direction` that started from, or found, these `nodes`.
    pub(crate) fn note_gaps(self, nodes: &NodeSet, direction: Direction) -> Result<Vec<Note>> {
        Ok([
            self.note_split_streams(nodes, direction)?,
            self.note_missing_siblings(nodes, direction)?,
            self.note_look_alikes(nodes, direction)?,
            self.note_flipping_jobs(nodes, direction)?,
        ]
        .concat())
    }

    /// The same for all that `starts` reach.
    pub(crate) fn note_gaps_beyond(
        self,
        starts: impl IntoIterator<Item = NodeId>,
        direction: Direction,
    ) -> Result<Vec<Note>> {
        let starts = NodeSet::from_iter(starts);
        self.note_gaps(&(self.traverse(direction, &starts).set()? | starts), direction)
    }
}

impl Snapshot {
    /// What naming rules would settle among the datasets that `before` lacks, and these jobs.
    pub(crate) fn note_load(&self, before: Counts, jobs: impl Iterator<Item = NodeId>) -> Result<Vec<Note>> {
        let new = self.graph.counts.ids(Kind::Dataset).skip(before.of(Kind::Dataset) as usize);
        Ok([self.note_families(new)?, self.note_flips(jobs)?].into_iter().flat_map(first_few).collect())
    }
}

/// Some notes of one kind, with a count in place of the rest.
fn first_few(mut notes: Vec<Note>) -> Vec<Note> {
    const SHOWN: usize = 5;
    notes.sort_unstable();
    if notes.len() > SHOWN + 1 {
        let rest = notes.split_off(SHOWN);
        notes.push(Note::new(
            rest[0].code,
            format!("There are {} more like that. `doctor` lists them.", words::number(rest.len())),
        ));
    }
    notes
}
