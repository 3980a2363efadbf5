//! Setting a store's naming rules.

use super::run_pages::Page;
use crate::query::RunReader;
use crate::storage::Record;
use crate::storage::schema::RunRow;
use crate::{Batch, Naming, Result};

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
            let page = self
                .snapshot()
                .and_then(|snapshot| Page::read(&mut RunReader::new(snapshot)?, first, |row| !row.sealed));
            next = self.with_writer(|writer| {
                // A failure to read must break the batch too, as only some runs follow the new rules by now.
                let page = page?;
                writer.respell_runs(&mut change, &page.runs)?;
                Ok(page.next)
            })?;
        }
        self.with_writer(|writer| writer.finish_respelling(change))?;
        self.with_writer(|writer| writer.make_scripts_stale()).map(|()| true)
    }
}
