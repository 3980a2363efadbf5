//! What to run again, so that no bad data is left.

use std::collections::{BTreeMap, BTreeSet};

use super::provenance::Provenance;
use super::spread::{Carrier, Damage};
use crate::Result;
use crate::facets::Profile;
use crate::model::{Direction, Node, Partition, Time};

/// What one job has to do again.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Backfill {
    /// The job.
    pub job: Node,
    /// The partitions that it wrote badly, in order. Where it names none, the bad ones that it read.
    pub partitions: Vec<String>,
    /// The times for which those runs were scheduled, in order.
    pub nominal_times: Vec<Time>,
}

/// The jobs that carried bad data which is still there.
#[derive(Default)]
pub(super) struct Repairs(BTreeMap<Node, (BTreeSet<Partition>, BTreeSet<Time>)>);

impl Repairs {
    pub fn add(
        &mut self,
        Damage { outcome, carriers, .. }: &Damage,
        provenance: &mut Provenance<'_>,
    ) -> Result<()> {
        let view = provenance.view;
        let pinned = view.graph().pin();
        let is_alive = |job| -> Result<bool> {
            let [fed, read] = Direction::BOTH.map(|way| pinned.hops(way, job, view.last_instant()));
            Ok(view.open(fed?).chain(view.open(read?)).next().is_some())
        };
        for Carrier { job, last, run, read, written, .. } in carriers {
            let cells = written.iter().map(|part| (part, outcome.cells.index.number(part)));
            let is_left = |&(_, cell): &(_, usize)| {
                outcome.cells.timelines[cell].since(view.last_instant()).is_some_and(|since| *last >= since)
            };
            let mut left = Vec::from_iter(cells.filter(is_left));
            let Some(job) = *job else { continue };
            if left.is_empty() || !is_alive(job)? {
                continue;
            }
            let (partitions, nominal_times) = self.0.entry(provenance.name(job)?).or_default();
            left.retain(|&(_, cell)| *last >= outcome.renewed[cell]);
            if left.is_empty() {
                continue;
            }
            let Some(span) = run else { continue };
            let is_added_to =
                left.iter().any(|&(part, cell)| part.is_whole() && *last > outcome.renewed[cell]);
            partitions.extend(left.iter().map(|it| it.0).filter(|it| !it.is_whole()).cloned());
            if is_added_to {
                partitions.extend(read.iter().filter(|it| !it.is_whole()).cloned());
            }
            let run = provenance.run(span)?;
            nominal_times.extend(
                Profile::new(run.facets.iter().filter(|it| it.name() == "nominalTime")).nominal_time(),
            );
        }
        Ok(())
    }

    /// Adds the jobs that made a table which has since been renamed.
    pub fn add_steps(&mut self, step: &Damage, provenance: &Provenance<'_>) -> Result<()> {
        for job in step.carriers.iter().filter_map(|it| it.job) {
            self.0.entry(provenance.name(job)?).or_default();
        }
        Ok(())
    }

    pub fn has(&self, job: &Node) -> bool {
        self.0.contains_key(job)
    }

    /// `None` if the job has only to run once more.
    pub fn backfill(&self, job: &Node) -> Option<Backfill> {
        let (partitions, times) =
            self.0.get(job).filter(|(partitions, times)| !(partitions.is_empty() && times.is_empty()))?;
        let partitions = Partition::texts(partitions);
        Some(Backfill { job: job.clone(), partitions, nominal_times: times.iter().copied().collect() })
    }
}
