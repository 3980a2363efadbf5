//! Reads stored runs back as events, so that a writer can record them again under other rules.

use crate::Result;
use crate::model::Event;
use crate::query::RunReader;
use crate::storage::schema::RunRow;

/// How many runs are in memory at a time.
const RUNS_AT_ONCE: usize = 10_000;

pub(super) struct Page {
    pub runs: Vec<(RunRow, Vec<Event>)>,
    /// The first run of the next page, if there is one.
    pub next: Option<RunRow>,
}

impl Page {
    /// The runs that are `wanted`, of a page that starts at `first`.
    pub fn read(reader: &mut RunReader<'_>, first: RunRow, wanted: impl Fn(&RunRow) -> bool) -> Result<Self> {
        let (rows, next) = reader.rows.page(first, RUNS_AT_ONCE)?;
        let mut runs = Vec::new();
        for row in rows.into_iter().filter(wanted) {
            runs.push((row, reader.events(&row)?));
        }
        Ok(Self { runs, next })
    }
}
