//! Jobs that had not run for unusually long when their output was read.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

use serde::Serialize;

use super::provenance::Provenance;
use super::schedule::{LEAST_MARGIN, Schedule};
use super::span::RunSpan;
use crate::Result;
use crate::model::{Node, NodeId, Time, seconds, sorted};

/// A job that was overdue.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Silence {
    /// The job.
    pub job: Node,
    /// When its last run completed.
    pub since: Time,
    /// When its output was read.
    pub until: Time,
    /// The wait that is usual after such a run.
    #[serde(rename = "usual_seconds", serialize_with = "seconds")]
    #[schemars(with = "f64")]
    pub usual: Duration,
}

#[derive(Default)]
pub(super) struct Silences {
    /// When each job's runs completed.
    ends: BTreeMap<NodeId, Vec<Time>>,
    /// The longest silence of each: how long, since when, and the usual wait.
    longest: BTreeMap<NodeId, (Duration, Time, Duration)>,
}

impl Silences {
    /// Notes it if the job that made `write` was overdue at `until`, when that was read.
    pub fn note(&mut self, write: &RunSpan, until: Time, provenance: &mut Provenance<'_>) -> Result<()> {
        if until.since(write.end) <= LEAST_MARGIN {
            return Ok(());
        }
        let job = write.row.job;
        let ends = match self.ends.entry(job) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let log = provenance.log_of(job)?;
                let completed = log.until(Time::MAX).iter().filter(|it| it.is_completed());
                place.insert(completed.map(|it| it.end).collect())
            }
        };
        let ends = &ends[..ends.partition_point(|&end| end <= until)];
        if let Some(schedule) = Schedule::of(ends).filter(|it| it.is_overdue(until)) {
            let since = ends[ends.len() - 1];
            let silence = (until.since(since), since, schedule.due.since(since));
            let longest = self.longest.entry(job).or_insert(silence);
            *longest = silence.max(*longest);
        }
        Ok(())
    }

    pub fn list(&self, provenance: &Provenance<'_>) -> Result<Vec<Silence>> {
        sorted(self.longest.iter().map(|(&job, &(silence, since, usual))| {
            Ok(Silence { job: provenance.name(job)?, since, until: since + silence, usual })
        }))
    }
}
