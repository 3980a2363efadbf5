//! The path that decided when the start was ready: from each run to the last of its inputs to be ready.

use std::time::Duration;

use super::scope::Scope;
use super::series::{Attempt, Series};
use crate::model::{Interval, Time};

/// The run that waited for a stage.
#[derive(Clone, Copy)]
struct Waiter {
    at_work: Interval,
    /// When its run before began.
    before: Option<Time>,
}

pub(super) struct CriticalPath {
    /// For each stage, when its data was there.
    ready: Vec<Option<Time>>,
    waiters: Vec<Option<Waiter>>,
    runs: Vec<Attempt>,
}

impl CriticalPath {
    pub fn new(scope: &Scope) -> Self {
        let stages = &scope.stages;
        let mut ready = vec![None; stages.len()];
        for (place, stage) in stages.iter().enumerate().rev() {
            let own = stage.latest().map(|(_, run)| run.end);
            let of_inputs = stage.inputs.iter().filter_map(|&input| ready[input]).max();
            ready[place] = if stage.is_view { own.max(of_inputs) } else { own.or(of_inputs) };
        }
        let mut waiters = vec![None; stages.len()];
        waiters[0] = Some(Waiter { at_work: Interval::instant(scope.at), before: None });
        let mut runs = Vec::new();
        for (place, stage) in stages.iter().enumerate() {
            let Some(mut waiter) = waiters[place] else { continue };
            if let Some((series, run)) = stage.latest().filter(|(_, run)| Some(run.end) == ready[place]) {
                waiter = Waiter {
                    at_work: run.at_work(),
                    before: series.done_before(run).last().map(|it| it.start),
                };
                runs.push(*run);
            }
            // One that ended while the run was at work counts too, as clocks differ.
            let times = stage.inputs.iter().filter_map(|&input| ready[input]);
            let last = times.filter(|&time| time <= waiter.at_work.start).max().unwrap_or(Time::MIN);
            for &input in &stage.inputs {
                if ready[input].is_some_and(|time| (last..waiter.at_work.end).contains(&time)) {
                    waiters[input].get_or_insert(waiter);
                }
            }
        }
        Self { ready, waiters, runs }
    }

    pub fn ready(&self) -> Option<Time> {
        self.ready[0]
    }

    /// The run that made the start ready.
    pub fn last_run(&self) -> Option<&Attempt> {
        self.runs.first()
    }

    /// Whether the start was later because a run of the stage at `place` ended `delay` later than usual.
    pub fn was_held_by(&self, place: usize, series: &Series, run: &Attempt, delay: Duration) -> bool {
        if self.ready[place] != Some(run.end) {
            return false;
        }
        let Some(waiter) = self.waiters[place] else { return false };
        let wait = waiter.at_work.start.since(run.end);
        let usual_wait =
            waiter.before.and_then(|start| Some(start.since(series.done[series.done_by(start)?].end)));
        // A job that starts by the clock only waits less.
        let had_slack = wait > delay / 4 && usual_wait.is_some_and(|usual| usual > wait + delay / 2);
        !had_slack
    }

    /// Whether no run of the path was at work at `time`.
    pub fn was_idle(&self, time: Time) -> bool {
        self.runs.iter().all(|run| !(run.start < time && time < run.end))
    }

    /// Whether a run of the path began soon after `run` ended.
    pub fn resumed_after(&self, run: &Attempt) -> bool {
        self.runs.iter().any(|next| next.start >= run.end && next.start.since(run.end) < run.took())
    }

    /// A shorter delay is lost in the time that the path takes.
    pub fn least_delay(&self) -> Duration {
        let busy: Duration = self.runs.iter().map(Attempt::took).sum();
        (busy / 20).clamp(Duration::from_secs(1), Duration::from_mins(5))
    }
}
