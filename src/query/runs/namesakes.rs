//! Tables that have one name at one time, as the temporary tables of Snowflake's sessions may.

use super::provenance::Provenance;
use super::span::RunSpan;
use crate::Result;
use crate::facets::Profile;
use crate::model::{Access, Lifecycle, NodeId};

impl Provenance<'_> {
    /// The writes of the table that a run read, the last first, if another table has had that name between them and the
    /// run.
    pub fn writes_of_namesake(&mut self, dataset: NodeId, reader: &RunSpan) -> Result<Vec<RunSpan>> {
        /// How many writes back they are sought.
        const MOST: usize = 256;
        let object =
            |access: Option<&Access>| access?.facets.iter().find(|it| it.name() == Profile::OBJECT).cloned();
        let Some(read) = object(self.run(reader)?.input(dataset)) else { return Ok(Vec::new()) };
        let log = self.log(dataset, true)?;
        let earlier =
            log.until(reader.row.first).iter().rev().filter(|it| it.row.number != reader.row.number);
        let mut own = Vec::new();
        let (mut has_met_other, mut is_mixed) = (false, false);
        for write in earlier.take(MOST) {
            let run = self.run(write)?;
            match object(run.output(dataset)) {
                Some(written) if written.json() == read.json() => own.push(*write),
                Some(_) => {
                    has_met_other = true;
                    continue;
                }
                None => break,
            }
            is_mixed |= has_met_other;
            if run.output(dataset).is_some_and(|it| it.lifecycle == Some(Lifecycle::Overwrite)) {
                break;
            }
        }
        Ok(if is_mixed { own } else { Vec::new() })
    }
}
