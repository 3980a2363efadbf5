//! When a table that is written on a schedule was due, and no run is reported.

use std::time::Duration;

use super::log::Log;
use crate::model::{Interval, TimeSet};

/// Shorter waits are those within one turn, or leave so short a gap that the runs beside it have read the same.
const SHORTEST: Duration = Duration::from_mins(30);

/// How many earlier waits are looked at, and how many of them must be near the longest to make a schedule.
const LOOKED_AT: usize = 60;
const REGULAR: usize = 3;

/// The times in `window` at which a run may have gone unreported.
pub(super) fn missed_turns(writers: &Log, window: Interval) -> TimeSet {
    let (runs, mut missed) = (writers.until(window.end), TimeSet::default());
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
