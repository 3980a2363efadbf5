//! Lookups in the table of properties, for the writer and for queries alike.

use crate::Result;
use crate::model::{CommitId, Interval};
use crate::storage::schema::PropertyRow;
use crate::storage::tables::Table;

impl Table<PropertyRow> {
    /// For when a row was given, as `commit` knew it.
    pub fn interval_of(&mut self, row: &PropertyRow, commit: CommitId) -> Result<Interval> {
        let given = Interval { start: row.start, end: row.end };
        if row.is_declared {
            let first = PropertyRow::snapshot_of(row.source, row.start.next());
            for next in self
                .scan(first, |it| it.has_element_of(&first) && it.source == row.source && it.is_snapshot())
            {
                let next = next?;
                if next.stood_after(commit) {
                    return Ok(Interval { end: next.start, ..given });
                }
            }
        }
        Ok(given)
    }
}
