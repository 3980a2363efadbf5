//! A table that is both dropped and made in one instant of a log.

use super::FacetReader;
use crate::Result;
use crate::facets::Step;
use crate::model::{Facet, Interval, Lifecycle, Meaning, NodeId, Time};
use crate::query::runs::RunReader;
use crate::storage::Record;
use crate::storage::schema::{Observation, RunRow};

impl FacetReader<'_> {
    /// Whether a table that was dropped at `time` was made then too, and that is not known to have come first.
    pub(super) fn outlasts_drop(&mut self, table: NodeId, time: Time) -> Result<bool> {
        if !self.was_made_at(table, time)? {
            return Ok(false);
        } else if self.snapshot.graph.known_at.is_some() {
            // Runs are known only as they are now.
            return Ok(true);
        } else if let Some(&known) = self.outlasting.get(&(table, time)) {
            return Ok(known);
        }
        let droppers = self.observed(table, Observation::DROPS, Interval::instant(time))?;
        let mut reader = RunReader::new(self.snapshot)?;
        let drops = steps(&mut reader, droppers.iter().map(Observation::author), time)?;
        let writers = reader.jobs(table, true)?;
        let writes = steps(&mut reader, writers.into_iter(), time)?;
        let is_last = |drop: &Step| writes.iter().all(|it| it.as_ref().is_some_and(|it| it.precedes(drop)));
        let outlasts = writes.is_empty() || !drops.iter().flatten().any(is_last);
        Ok(*self.outlasting.entry((table, time)).or_insert(outlasts))
    }

    fn was_made_at(&mut self, table: NodeId, time: Time) -> Result<bool> {
        let changes = self.observations.latest(table, Facet::name_hash("lifecycleStateChange"), time)?;
        for change in changes.into_iter().filter(|it| it.time == time) {
            let facet = self.facet(change.facet)?;
            let is_renamed = matches!(facet.meaning(), Meaning::RenamedFrom(_));
            if is_renamed
                || matches!(facet.meaning().lifecycle(), Some(Lifecycle::Create | Lifecycle::Overwrite))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Those of the runs of some jobs that ended at `time`.
fn steps(
    reader: &mut RunReader<'_>,
    jobs: impl Iterator<Item = NodeId>,
    time: Time,
) -> Result<Vec<Option<Step>>> {
    let mut rows = Vec::new();
    for job in jobs {
        let limit = RunRow { job, first: Interval::instant(time).end, ..RunRow::MIN };
        for row in reader.rows.scan_back(limit, |it| it.job == job && it.last >= time) {
            rows.extend(Some(row?).filter(|it| it.last == time));
        }
    }
    rows.iter().map(|row| reader.step(row)).collect()
}
