//! What to run again, so that no bad data is left.

use std::collections::{BTreeMap, BTreeSet};

use super::provenance::Provenance;
use super::spread::{Carrier, Damage};
use crate::Result;
use crate::facets::Profile;
use crate::model::{Direction, Node, NodeId, Partition, Time};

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
    pub fn add(&mut self, Damage { outcome, carriers }: &Damage, ground: &mut Provenance<'_>) -> Result<()> {
        let (view, pinned) = (ground.view, ground.view.graph().pin());
        let is_alive = |job| -> Result<bool> {
            let [fed, read] = Direction::BOTH.map(|way| pinned.hops(way, job, view.last_instant()));
            Ok(view.open(fed?).chain(view.open(read?)).next().is_some())
        };
        for Carrier { job, last, run, read, written, .. } in carriers {
            let cell = outcome.cells.index.number(written);
            let since = outcome.cells.timelines[cell].since(view.last_instant());
            let Some(job): Option<NodeId> = job.filter(|_| since.is_some_and(|since| *last >= since)) else {
                continue;
            };
            if !is_alive(job)? {
                continue;
            }
            let (partitions, nominal_times) = self.0.entry(ground.name(job)?).or_default();
            if let Some(span) = run.filter(|_| *last >= outcome.renewed[cell]) {
                let is_added_to = *last > outcome.renewed[cell];
                partitions.extend(
                    [written]
                        .into_iter()
                        .chain(is_added_to.then_some(read))
                        .find(|it| !it.is_whole())
                        .cloned(),
                );
                let run = ground.run(&span)?;
                nominal_times.extend(
                    Profile::new(run.facets.iter().filter(|it| it.name() == "nominalTime")).nominal_time(),
                );
            }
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
