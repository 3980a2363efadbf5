//! Runs that settle together.
//!
//! Spark names all the actions of one kind alike, and Airflow all the copies of a mapped task. The runs of such a job
//! under one parent are a *round*. None of them settles alone: the last to begin, of those that completed, does so for all.
//!
//! ```text
//! parent   |────────────────────|
//! run a      apples ► cider
//! run b               pears ► perry     settles with both flows, as a run that began with a
//! ```

use crate::Result;
use crate::model::{EventType, NodeId, Time};
use crate::storage::Record;
use crate::storage::schema::{Child, RunRow};
use crate::write::Writer;

/// A parent's run id, and a job.
pub(super) type Round = (u128, NodeId);

/// A round that is not over may be endless, so only this many of its latest runs settle for now.
const SO_FAR: usize = 256;

/// How a round settles.
pub(super) struct Closing {
    /// The runs that it settles with.
    pub runs: Vec<RunRow>,
    /// It ends no edge that is guarded past this.
    pub bound: Time,
    /// If not, it ends only what its own flows supersede.
    pub is_over: bool,
}

impl Writer {
    pub(super) fn round_start(&mut self, (parent, job): Round) -> Result<Option<Time>> {
        let first = self
            .runs
            .children
            .first(Child { parent, job, ..Child::MIN }, |it| (it.parent, it.job) == (parent, job));
        Ok(first?.map(|child| child.first))
    }

    /// Shows `visit` the batch runs of a round, the latest first, for as long as it says so.
    pub(super) fn visit_round(
        &mut self,
        (parent, job): Round,
        visit: &mut dyn FnMut(RunRow) -> bool,
    ) -> Result<()> {
        let mut limit = Child { parent, job, first: Time::MAX, ..Child::MIN };
        while let Some(child) = self.runs.children.last(limit, |it| (it.parent, it.job) == (parent, job))? {
            if !self.runs.is_streaming(child.number, &mut self.blobs)? && !visit(self.runs.rows.child(child)?)
            {
                break;
            }
            limit = child;
        }
        Ok(())
    }

    /// The run that settles for a round, of those that `count`.
    pub(super) fn closer(
        &mut self,
        round: Round,
        counts: &dyn Fn(&RunRow) -> bool,
    ) -> Result<Option<RunRow>> {
        let mut best = None::<RunRow>;
        self.visit_round(round, &mut |run| {
            let goes_on = best.is_none_or(|best| best.first == run.first);
            let is_better = best.is_none_or(|best| (best.ended, best.id) < (run.ended, run.id));
            if goes_on && is_better && run.outcome == EventType::Complete && counts(&run) {
                best = Some(run);
            }
            goes_on
        })?;
        Ok(best)
    }

    /// A round is over when its parent has completed, or the job has gone on after it and nothing says that it broke
    /// off. One that is not over does not settle at all if its parent is reported, as that will say when.
    pub(super) fn closing(&mut self, round @ (parent, job): Round) -> Result<Option<Closing>> {
        let mut last = Vec::<RunRow>::new();
        self.visit_round(round, &mut |run| {
            let is_last = last.first().is_none_or(|it| it.first == run.first);
            last.extend(is_last.then_some(run));
            is_last
        })?;
        let (Some(start), Some(latest)) = (self.round_start(round)?, last.first()) else { return Ok(None) };
        let parents = self.runs.with_id(parent)?;
        let after = RunRow { job, first: latest.first.next(), ..RunRow::MIN };
        let is_over = parents.iter().any(|it| it.outcome == EventType::Complete)
            || self.runs.rows.first(after, |it| it.job == job)?.is_some()
                && parents.iter().chain(&last).all(|it| it.outcome <= EventType::Complete);
        if !is_over && !parents.is_empty() {
            return Ok(None);
        }
        let mut runs = Vec::new();
        self.visit_round(round, &mut |run| {
            runs.extend((run.outcome == EventType::Complete).then_some(run));
            is_over || runs.len() < SO_FAR
        })?;
        Ok(Some(Closing { runs, bound: start.previous(), is_over }))
    }
}
