//! Events from before their horizon.
//!
//! Such an event may repeat one that compaction has removed, so it is not kept as a run, and it ends no edge. If its
//! job had an edge to each of its datasets at the time, it is taken for a repeat. Otherwise the edges that are new hold
//! from then on, until the job is next known to have run.

use std::sync::Arc;

use foldhash::HashMap;

use crate::Result;
use crate::model::{Event, Interval, Job, Kind, Node, NodeId, Time, TimeSet};
use crate::storage::schema::{Arrivals, Basis, Claim, EdgeSet, FactKind, RunRow, SummaryRow};
use crate::storage::{Record, Relations};
use crate::write::Writer;

/// For some jobs, when each had an edge from a dataset, or to it. A load may repeat all of a job's history.
pub(in crate::write) type HeldEdges = HashMap<NodeId, HashMap<(NodeId, bool), TimeSet>>;

impl Writer {
    pub(super) fn take_late(&mut self, event: &Event) -> Result<()> {
        let time = event.time;
        if let Some(job) = self.names.id(event.node().as_ref())?
            && (time < self.head.forgotten || self.is_repeat(job, event)?)
        {
            return Ok(());
        }
        let marks = self.queued.traces.marks.len();
        let expired = self.expired;
        let parts = self.take_apart(event)?;
        self.queued.traces.marks.truncate(marks);
        self.expired = expired;

        let job = parts.claimant;
        let run = RunRow { job, first: time, last: time, ..RunRow::MIN };
        let (works, ends_others) = self.late_work(&run, &[(time, Arc::new(parts.edges))])?;
        let next = if ends_others { self.next_run(job, time)? } else { Time::MAX };
        for (claimant, named) in works {
            let base = self.timelines.base_after(claimant, time)?.unwrap_or(time);
            let before_base = Interval { start: time, end: base.min(next) };
            let mut links = Vec::new();
            for link in named {
                links.extend((!self.claims.holds(claimant, link, time)?).then_some(link));
            }
            if !before_base.is_empty() {
                let arrivals = Arrivals::once(self.head.commit.id);
                let claim =
                    |&link| Claim { arrivals, ..Claim::new(claimant, link, Basis::Stated, before_base) };
                self.claims.state(links.iter().map(claim).collect(), &mut self.blobs)?;
            }
            if base <= next && !links.is_empty() {
                self.declare_set(
                    claimant,
                    base,
                    FactKind::Declaration,
                    &EdgeSet::new(links, Vec::new(), Vec::new()),
                )?;
            }
        }
        Ok(())
    }

    fn is_repeat(&mut self, job: NodeId, event: &Event) -> Result<bool> {
        if !self.queued.held.contains_key(&job) {
            let held = self.held_edges(job)?;
            self.queued.held.insert(job, held);
        }
        let is_test = event.about_job().is_some_and(Job::is_test);
        let outputs = event.outputs.iter().filter(|it| !is_test && !it.is_dropped());
        for (dataset, writes) in event.inputs.iter().map(|it| (it, false)).chain(outputs.map(|it| (it, true)))
        {
            if !self.was_held(job, &dataset.node, writes, event.time)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The naming rules may have changed since.
    fn was_held(&mut self, job: NodeId, dataset: &Node, writes: bool, time: Time) -> Result<bool> {
        for name in [dataset.as_ref(), self.naming.table(dataset.as_ref())] {
            let Some(id) = self.names.id(name)? else { continue };
            let times = self.queued.held[&job].get(&(self.identities.listed_as(id)?, writes));
            if times.is_some_and(|times| times.covers(Interval::instant(time))) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn held_edges(&mut self, job: NodeId) -> Result<HashMap<(NodeId, bool), TimeSet>> {
        let mut claims = self.claims.of(job)?;
        for claimant in self.query_claimants(job)? {
            claims.extend(
                self.claims.of(claimant)?.into_iter().filter(|it| it.source == job || it.target == job),
            );
        }
        let mut held = HashMap::<_, TimeSet>::default();
        for claim in claims {
            for (end, writes) in [(claim.source, false), (claim.target, true)] {
                if end.kind() == Kind::Dataset {
                    held.entry((self.identities.listed_as(end)?, writes)).or_default().add(claim.interval());
                }
            }
        }
        Ok(held)
    }

    /// The first instant after `time` at which a run of the job is known to have been under way.
    fn next_run(&mut self, job: NodeId, time: Time) -> Result<Time> {
        let kept =
            self.runs.rows.first(RunRow { job, first: time.next(), ..RunRow::MIN }, |run| run.job == job)?;
        let mut next = kept.map_or(Time::MAX, |run| run.first);
        for month in self.runs.summaries.scan(SummaryRow { job, ..SummaryRow::MIN }, |it| it.job == job) {
            let month = month?;
            next = [month.first, month.last].into_iter().filter(|&it| it > time).fold(next, Time::min);
        }
        Ok(next)
    }
}
