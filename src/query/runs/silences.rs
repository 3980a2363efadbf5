//! Jobs that had not run for unusually long when their output was read.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Serialize;

use super::provenance::Provenance;
use super::span::RunSpan;
use crate::Result;
use crate::model::{Node, NodeId, Order, Time, seconds, sorted};

/// How many waits between runs it takes to know what is usual, and how many are looked at.
const WAITS: RangeInclusive<usize> = 3..=20;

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
    /// The wait that nine in ten of its latest runs kept within.
    #[serde(rename = "usual_seconds", serialize_with = "seconds")]
    #[schemars(with = "f64")]
    pub usual: Duration,
}

/// The longest silence of each job: how long, since when, and the usual wait.
#[derive(Default)]
pub(super) struct Silences(BTreeMap<NodeId, (Duration, Time, Duration)>);

impl Silences {
    /// Notes it if the job that made `write` was overdue at `until`, when that was read.
    pub fn note(&mut self, write: &RunSpan, until: Time, provenance: &mut Provenance<'_>) -> Result<()> {
        let log = provenance.log_of(write.row.job)?;
        let completed = log.until(until).iter().rev().filter(|it| it.is_completed());
        let ends: Vec<_> = completed.map(|it| it.end).take(WAITS.end() + 1).collect();
        let mut waits: Vec<_> = ends.windows(2).map(|pair| pair[0].since(pair[1])).collect();
        waits.order();
        if WAITS.contains(&waits.len()) && write.end <= until {
            let silence = until.since(ends[0]);
            let usual = waits[(waits.len() * 9).div_ceil(10) - 1];
            if silence > usual + usual / 50 {
                let longest = self.0.entry(write.row.job).or_insert((silence, ends[0], usual));
                *longest = (silence, ends[0], usual).max(*longest);
            }
        }
        Ok(())
    }

    pub fn list(&self, provenance: &Provenance<'_>) -> Result<Vec<Silence>> {
        sorted(self.0.iter().map(|(&job, &(silence, since, usual))| {
            Ok(Silence { job: provenance.name(job)?, since, until: since + silence, usual })
        }))
    }
}
