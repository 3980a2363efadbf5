//! Where a traversal stops although the data may go on.

mod missing_siblings;
mod split_streams;

use crate::Result;
use crate::model::{Direction, NodeId, Note};
use crate::query::view::{NodeSet, View};

impl View<'_> {
    /// The doubts about a traversal in `direction` that started from, or found, these `nodes`.
    pub(crate) fn note_gaps(self, nodes: &NodeSet, direction: Direction) -> Result<Vec<Note>> {
        Ok([self.note_split_streams(nodes, direction)?, self.note_missing_siblings(nodes, direction)?]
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
