//! When a table was due by its schedule, or was built by dbt's word, and no run is reported.

use std::time::Duration;

use super::log::Log;
use super::provenance::Provenance;
use crate::Result;
use crate::facets::Profile;
use crate::model::{Facet, Interval, NodeId, Time, TimeSet};

/// Shorter waits are those within one turn, or leave so short a gap that the runs beside it have read the same.
const SHORTEST: Duration = Duration::from_mins(30);

/// How many earlier waits are looked at, and how many of them must be near the longest to make a schedule.
const LOOKED_AT: usize = 60;
const REGULAR: usize = 3;

/// The times in `window` at which a run may have gone unreported.
pub(super) fn missed_turns(writers: &Log, window: Interval) -> TimeSet {
    let runs = writers.until(window.end);
    let mut missed = TimeSet::default();
    for last in writers.until(window.start).len().saturating_sub(1)..runs.len() {
        let next = runs.get(last + 1).map(|it| it.row.first);
        let gap = next.unwrap_or(window.end).since(runs[last].end);
        if gap < SHORTEST {
            continue;
        }
        let waits =
            runs[last.saturating_sub(LOOKED_AT)..=last].windows(2).map(|pair| pair[1].end.since(pair[0].end));
        let usual = waits.clone().max().unwrap_or_default();
        if usual >= SHORTEST
            && gap > usual + usual / 2
            && waits.filter(|&it| it >= usual / 4).count() >= REGULAR
        {
            let margin = usual / 4 * 3;
            missed.add(Interval {
                start: runs[last].row.first + margin,
                end: next.map_or(window.end, |it| it - margin),
            });
        }
    }
    missed
}

/// How long a dbt command is taken to go on after it has read its project, unless a later run shows that it has not.
const LONGEST_BUILD: Duration = Duration::from_hours(2);
/// How long it may take to reach a model whose run is reported.
const LATEST_START: Duration = Duration::from_hours(24);

impl Provenance<'_> {
    /// The times in `window` at which dbt may have built a table, by a manifest whose command has reported no run of it.
    pub fn unreported_builds(&mut self, dataset: NodeId, writers: &Log, window: Interval) -> Result<TimeSet> {
        let name = Facet::name_hash(Profile::DBT_BUILD);
        let mut times = TimeSet::default();
        for seen in self.reader.facets.observed(dataset, name..name + 1, Interval::ALWAYS)? {
            let build = self.reader.facets.facet(seen.facet)?;
            let build = Profile::new([&build]).facet(Profile::DBT_BUILD).clone();
            let start = build["time"].as_str().and_then(|it| it.parse::<Time>().ok()).unwrap_or(seen.time);
            let mut unreported = Interval { start, end: start + LONGEST_BUILD }.meet(window);
            if unreported.is_empty() {
                continue;
            }
            let later = writers
                .during(Interval { start, end: start + LATEST_START })
                .filter(|it| it.row.first >= start);
            for span in later {
                // Early versions of dbt's events do not name their command.
                let command = Profile::new(&self.run(&span)?.facets).dbt_invocation();
                let is_own =
                    command.map_or(span.row.first < unreported.end, |it| build["invocation_id"] == it);
                unreported.end = if is_own { unreported.start } else { unreported.end.min(span.row.first) };
            }
            times.extend(Some(unreported).filter(|it| !it.is_empty()));
        }
        Ok(times)
    }
}
