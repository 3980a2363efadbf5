//! The runs that write one dataset, as series that each have a past of their own.

use std::rc::Rc;
use std::time::Duration;

use foldhash::HashMap;

use super::super::provenance::Provenance;
use super::super::schedule::Schedule;
use super::super::span::RunSpan;
use crate::Result;
use crate::model::{Interval, Kind, NodeId, RunState, Time};
use crate::storage::Record;
use crate::storage::schema::RunRow;

/// So many runs of a job are read, however old they are.
const LEAST_RUNS: usize = 30;

/// A run as it stood at the time of the question.
#[derive(Clone, Copy)]
pub(super) struct Attempt {
    pub span: RunSpan,
    pub state: RunState,
    pub start: Time,
    /// For one that had not ended, the time of the question.
    pub end: Time,
    pub is_stream: bool,
}

impl Attempt {
    pub fn job(&self) -> NodeId {
        self.span.row.job
    }

    pub fn took(&self) -> Duration {
        self.end.since(self.start)
    }

    pub fn at_work(&self) -> Interval {
        Interval::closed(self.start, self.end)
    }

    pub fn is_completed(&self) -> bool {
        self.state == RunState::Completed
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state, RunState::Failed | RunState::Aborted)
    }
}

/// Runs that do one piece of work again and again: those of a job, and of any job that took over from it.
pub(super) struct Series {
    /// By start. There is at least one.
    pub all: Vec<Attempt>,
    pub starts: Vec<Time>,
    /// The same of those that completed.
    pub done: Vec<Attempt>,
    pub done_starts: Vec<Time>,
}

impl Series {
    fn new(all: Vec<Attempt>) -> Self {
        let done = Vec::from_iter(all.iter().copied().filter(Attempt::is_completed));
        let starts_of = |runs: &[Attempt]| runs.iter().map(|it| it.start).collect();
        Self { starts: starts_of(&all), done_starts: starts_of(&done), all, done }
    }

    pub fn last(&self) -> &Attempt {
        &self.all[self.all.len() - 1]
    }

    /// The place in `done` of the last run to complete by `time`.
    pub fn done_by(&self, time: Time) -> Option<usize> {
        self.done.iter().rposition(|it| it.end <= time)
    }

    /// How many of `done` there are up to that one.
    pub fn count_done_by(&self, time: Time) -> usize {
        self.done_by(time).map_or(0, |at| at + 1)
    }

    /// The runs that had completed when `run` began.
    pub fn done_before(&self, run: &Attempt) -> &[Attempt] {
        &self.done[..self.done_starts.partition_point(|&start| start < run.start)]
    }

    /// Whether its next output is being waited for at `time`.
    pub fn is_held_up(&self, time: Time) -> bool {
        match self.last() {
            last if last.is_stream => last.has_failed(),
            last => !last.is_completed() || Schedule::of(&self.starts).is_some_and(|it| it.due < time),
        }
    }
}

/// The recent runs of one job.
#[derive(Default)]
struct JobRuns {
    all: Vec<Attempt>,
    by_output: HashMap<NodeId, Vec<Attempt>>,
    /// Those that name no output, as a run that fails early does not.
    silent: Vec<Attempt>,
}

/// Reads each job's runs once, and only as far back as they are needed.
pub(super) struct SeriesReader {
    window: Interval,
    jobs: HashMap<NodeId, Rc<JobRuns>>,
    /// The jobs of which compaction has removed runs from that window.
    pub compacted: Vec<NodeId>,
}

impl SeriesReader {
    pub fn new(window: Interval) -> Self {
        Self { window, jobs: HashMap::default(), compacted: Vec::new() }
    }

    /// Those that write a dataset, or that of a job's own runs.
    pub fn read(&mut self, node: NodeId, provenance: &mut Provenance<'_>) -> Result<Vec<Series>> {
        if node.kind() == Kind::Job {
            let all = self.runs_of(node, provenance)?.all.clone();
            return Ok(chained(vec![all], self.window.end));
        }
        // dbt names a model's job for the command, so `run` and `build` are two.
        let mut of_dbt = Vec::new();
        let mut of_each_job = Vec::new();
        let writers = provenance.reader.jobs(node, true)?;
        for &job in &writers {
            let runs = self.runs_of(job, provenance)?;
            let mut writes = Vec::new();
            for run in runs.by_output.get(&node).into_iter().flatten() {
                if !provenance.has_unlinks() || provenance.wrote(&run.span, node)? {
                    writes.push(*run);
                }
            }
            for run in &runs.silent {
                if provenance.may_have_written(&run.span, node)? {
                    writes.push(*run);
                }
            }
            if writers.len() > 1 && provenance.reader.facets.is_dbt_job(job, self.window.end)? {
                of_dbt.append(&mut writes);
            }
            of_each_job.push(writes);
        }
        of_each_job.push(of_dbt);
        Ok(chained(of_each_job, self.window.end))
    }

    fn runs_of(&mut self, job: NodeId, provenance: &mut Provenance<'_>) -> Result<Rc<JobRuns>> {
        if let Some(runs) = self.jobs.get(&job) {
            return Ok(runs.clone());
        }
        provenance.view.check_cancelled()?;
        let at = self.window.end.previous();
        let mut runs = JobRuns::default();
        for row in self.rows_of(job, provenance)? {
            let named = provenance.reader.named(&row)?;
            let has_ended = row.has_ended() && row.ended <= at;
            let run = Attempt {
                span: RunSpan { row, end: provenance.reader.end_of(&row)? },
                state: if has_ended { RunState::after(row.outcome) } else { RunState::Unfinished },
                start: row.first,
                end: if has_ended { row.ended } else { at },
                is_stream: named.streaming,
            };
            runs.all.push(run);
            if named.written.is_empty() {
                runs.silent.push(run);
            }
            for &output in &named.written {
                runs.by_output.entry(output).or_default().push(run);
            }
        }
        Ok(self.jobs.entry(job).or_insert(runs.into()).clone())
    }

    fn rows_of(&mut self, job: NodeId, provenance: &mut Provenance<'_>) -> Result<Vec<RunRow>> {
        let Interval { start, end } = self.window;
        let reader = &mut provenance.reader;
        let first = RunRow { job, first: start, ..RunRow::MIN };
        let mut rows: Vec<_> =
            reader.rows.scan(first, |it| it.job == job && it.first < end).collect::<Result<_>>()?;
        let mut before = first;
        while rows.len() < LEAST_RUNS
            && let Some(row) = reader.rows.last(before, |it| it.job == job)?
        {
            before = RunRow { job, first: row.first, number: row.number, ..RunRow::MIN };
            rows.insert(0, row);
        }
        // What compaction has left among the runs that it removed is no sample of them.
        let removed = reader.summaries(job)?.into_iter().filter(|it| it.first_seen < end);
        if let Some(until) = removed.map(|it| it.last_seen).max() {
            rows.retain(|it| it.first > until);
            self.compacted.extend((until >= start).then_some(job));
        }
        Ok(rows)
    }
}

/// A job that begins when another has stopped is taken to go on with its work. So a renamed job keeps its past, and
/// so do queries that each have a job of their own.
fn chained(mut jobs: Vec<Vec<Attempt>>, now: Time) -> Vec<Series> {
    jobs.retain(|runs| !runs.is_empty());
    jobs.iter_mut().for_each(|runs| runs.sort_by_key(|it| it.start));
    jobs.sort_by_key(|runs| (runs[0].start, runs[0].span.row.id));
    let mut chains = Vec::<Vec<Attempt>>::new();
    for mut runs in jobs {
        let stopped = chains.iter_mut().filter(|chain| had_stopped(chain, runs[0].start, now));
        match stopped.max_by_key(|chain| chain.len()) {
            Some(chain) => chain.append(&mut runs),
            None => chains.push(runs),
        }
    }
    chains.into_iter().map(Series::new).collect()
}

/// Whether some runs had ended for good at `time`: none came later, and they were not just between two turns.
fn had_stopped(runs: &[Attempt], time: Time, now: Time) -> bool {
    let is_between_turns = || {
        let starts = Vec::from_iter(runs[runs.len().saturating_sub(LEAST_RUNS)..].iter().map(|it| it.start));
        Schedule::of(&starts).is_some_and(|it| time + it.margin() < it.due && now < it.due)
    };
    runs[runs.len() - 1].start < time && !is_between_turns()
}
