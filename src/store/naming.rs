//! Setting a store's naming rules.

use crate::query::RunReader;
use crate::storage::Record;
use crate::storage::schema::RunRow;
use crate::{Batch, Naming, Result};

/// How many runs are held in memory at a time.
const RUNS_AT_ONCE: usize = 10_000;

impl Batch {
    /// Makes these the store's naming rules, in place of those that it had, for all of its history. Earlier commits
    /// keep their answers. This reads every run that is not compacted; those that are keep the tables and the jobs
    /// that they had. Says whether the rules are other ones than before.
    ///
    /// # Errors
    ///
    /// If the rules would rename one of the store's datasets without end.
    pub fn set_naming(&mut self, rules: &Naming) -> Result<bool> {
        if self.snapshot()?.naming()? == rules {
            return Ok(false);
        }
        let (mut change, mut next) =
            (self.with_writer(|writer| writer.begin_respelling(rules))??, Some(RunRow::MIN));
        while let Some(first) = next {
            let runs = self.snapshot().and_then(|snapshot| {
                let mut reader = RunReader::new(snapshot)?;
                let rows;
                (rows, next) = reader.rows.page(first, RUNS_AT_ONCE)?;
                rows.into_iter()
                    .filter(|row| !row.sealed)
                    .map(|row| Ok((row, reader.events(&row)?)))
                    .collect::<Result<Vec<_>>>()
            });
            self.with_writer(|writer| writer.respell_runs(&mut change, &runs?))?;
        }
        self.with_writer(|writer| writer.finish_respelling(change))?;
        self.with_writer(|writer| writer.doubt_scripts()).map(|()| true)
    }
}
