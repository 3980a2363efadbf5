//! How the code of a job changed.

use serde::Serialize;

use crate::Result;
use crate::facets::Profile;
use crate::model::{Interval, Node, NodeId, Time};
use crate::query::catalog::FacetReader;

/// A part of a job's code that differs between the two ends of a [`Diff`](crate::query::Diff).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct JobChange {
    /// The job, or the table of a dbt model.
    pub job: Node,
    /// `sql`, `source_version` or `source_code`.
    pub what: String,
    /// When it was first reported as it is at the end.
    pub time: Time,
    /// What it was.
    pub before: String,
    /// What it is.
    pub after: String,
}

impl FacetReader<'_> {
    /// A part that is reported at only one end is not known to have changed.
    pub fn job_changes(&mut self, job: NodeId, window: Interval) -> Result<Vec<JobChange>> {
        let code = |this: &mut Self, time| {
            this.named(job, &Profile::CODE, time).map(|facets| Profile::new(&facets).code())
        };
        let first = code(self, window.start)?;
        let last = code(self, window.end.previous())?;
        let mut changes = Vec::new();
        for (at, ((what, before), (_, after))) in first.into_iter().zip(last).enumerate() {
            let Some((before, after)) = before.zip(after).filter(|(before, after)| before != after) else {
                continue;
            };
            let mut time = window.start;
            for turn in self.turns(job, &Profile::CODE, window)?.into_iter().rev() {
                if code(self, turn)?[at].1.as_ref() != Some(&after) {
                    break;
                }
                time = turn;
            }
            changes.push(JobChange {
                job: self.pinned.name(job)?.to_node(),
                what: what.into(),
                time,
                before,
                after,
            });
        }
        Ok(changes)
    }
}
