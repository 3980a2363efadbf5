//! Lookups in the tables of runs, for the writer and for queries alike.

use crate::model::Time;
use crate::storage::schema::{BlobId, Child, EventRow, RunKey, RunRow};
use crate::storage::tables::{Record, Table};
use crate::{Error, Result};

impl Table<RunRow> {
    pub fn run(&mut self, RunKey { job, first, number, .. }: RunKey) -> Result<RunRow> {
        self.child(Child { parent: 0, job, first, number })
    }

    pub fn child(&mut self, Child { job, first, number, .. }: Child) -> Result<RunRow> {
        let row = self.first(RunRow { job, first, number, ..RunRow::MIN }, |row| row.number == number)?;
        row.ok_or_else(|| Error::damaged("a run is missing"))
    }
}

impl Table<EventRow> {
    pub fn of_run(&mut self, run: u64) -> Result<Vec<EventRow>> {
        self.scan(EventRow { run, ..EventRow::MIN }, |event| event.run == run).collect()
    }

    /// The distinct edges of a run's events, each with the time of its first event.
    pub fn event_edges(&mut self, run: u64) -> Result<Vec<(Time, BlobId)>> {
        let mut event_edges = Vec::new();
        let mut from = EventRow { run, ..EventRow::MIN };
        while let Some(event) = self.first(from, |event| event.run == run)? {
            event_edges.push((event.time, event.edges));
            from.edges = BlobId(event.edges.0 + 1);
        }
        Ok(event_edges)
    }
}
