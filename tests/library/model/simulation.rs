//! Runs played out tick by tick, as a statement of what `trace` and `taint` mean.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use lineagedb::EventType;
use lineagedb::runs::{Lifecycle, Status, Writes};

use super::facts::Tick;

pub const DATASETS: usize = 6;
/// No run, edge or question goes beyond this.
pub const END: Tick = 24;

/// A run with two events, which name the same datasets. Its id and the version it writes are its index.
#[derive(Clone, Debug)]
pub struct Play {
    pub job: u8,
    pub first: Tick,
    pub last: Tick,
    pub outcome: EventType,
    pub streaming: bool,
    /// Each with the run whose version it says it read.
    pub inputs: Vec<(usize, Option<usize>)>,
    /// Each with what the run says that it did. No stream says anything.
    pub outputs: Vec<(usize, Option<Lifecycle>)>,
    pub is_spark: bool,
}

impl Play {
    pub fn is_batch_write(&self) -> bool {
        self.outcome == EventType::Complete && !self.streaming
    }

    pub fn writes(&self, dataset: usize) -> bool {
        self.outputs.iter().any(|it| it.0 == dataset && it.1 != Some(Lifecycle::Drop))
    }

    pub fn reads(&self, dataset: usize) -> bool {
        self.inputs.iter().any(|it| it.0 == dataset)
    }

    fn says(&self, dataset: usize, change: Lifecycle) -> bool {
        self.outputs.contains(&(dataset, Some(change)))
    }
}

#[derive(Clone, Debug, Default)]
pub struct World {
    pub runs: Vec<Play>,
    /// No run writes these.
    pub views: BTreeSet<usize>,
    /// Edges that have no runs.
    pub edges: Vec<(usize, usize, Range<Tick>)>,
    /// When someone called a dataset clean.
    pub cleanings: Vec<(usize, Tick)>,
}

/// The status of each dataset at each tick.
pub type Statuses = Vec<[Status; DATASETS]>;

impl World {
    fn end(&self, run: &Play) -> Tick {
        if !run.streaming || run.outcome != EventType::Running {
            return run.last;
        }
        let later = self.runs.iter().filter(|it| it.job == run.job && it.first > run.last);
        later.map(|it| it.first - 1).min().unwrap_or(END)
    }

    fn replaces(&self, run: &Play, dataset: usize) -> bool {
        let says_so = run.says(dataset, Lifecycle::Overwrite)
            || run.says(dataset, Lifecycle::Create) && !run.inputs.is_empty();
        let is_silent = run.inputs.is_empty() && (0..DATASETS).any(|it| self.is_usual(run, it, Play::reads));
        (says_so && !run.is_spark || self.follows_drop(run, dataset)) && !is_silent
    }

    /// Whether a run had dropped a dataset before `at`, or only `just` before, and none may have written it since.
    pub fn is_absent(&self, dataset: usize, at: Tick, just: bool) -> bool {
        let drops = self.runs.iter().filter(|it| it.is_batch_write() && it.says(dataset, Lifecycle::Drop));
        drops.filter(|it| it.last < at && (!just || it.last + 1 == at)).any(|drop| {
            !self.runs.iter().any(|it| it.writes(dataset) && (drop.first..=at).contains(&self.end(it)))
        })
    }

    /// The worst that a run has had in hand by `at` to write a dataset.
    fn in_hand(&self, table: &Statuses, start: usize, run: &Play, dataset: usize, at: Tick) -> Status {
        let usual = (0..DATASETS)
            .filter(|&it| it != dataset && run.inputs.is_empty() && self.is_usual(run, it, Play::reads));
        let guessed = worst(usual.map(|input| self.read(table, start, run, (input, None), at)));
        worst(run.inputs.iter().map(|&input| self.read(table, start, run, input, at)))
            .max(guessed.min(Status::Maybe))
    }

    fn follows_drop(&self, run: &Play, dataset: usize) -> bool {
        let mut drops = self
            .runs
            .iter()
            .filter(|it| it.is_batch_write() && it.says(dataset, Lifecycle::Drop) && it.last <= run.last);
        drops.any(|drop| {
            let mut others = self.runs.iter().filter(|it| !std::ptr::eq(*it, run) && it.writes(dataset));
            !others.any(|it| it.first <= run.last && self.end(it) >= drop.first)
                && (drop.first..=run.last).all(|tick| self.sources(dataset, tick).next().is_none())
        })
    }

    /// Whether the job of a run has an edge with a dataset all through the run, on the side that `names` tells of.
    fn is_usual(&self, run: &Play, dataset: usize, names: fn(&Play, usize) -> bool) -> bool {
        let runs = || self.runs.iter().filter(|it| it.job == run.job);
        let ends = |claim: &Play, later: &Play, at| {
            let settles = if later.streaming {
                Some(later.first)
            } else {
                later.is_batch_write().then_some(later.last)
            };
            let is_later = later.first >= claim.last && settles.is_some_and(|it| claim.last < it && it <= at);
            is_later && !names(later, dataset) && (0..DATASETS).any(|it| names(later, it))
        };
        (run.first..=self.end(run)).all(|at| {
            runs().any(|claim| {
                names(claim, dataset) && claim.first <= at && !runs().any(|it| ends(claim, it, at))
            })
        })
    }

    fn sources(&self, dataset: usize, at: Tick) -> impl Iterator<Item = usize> {
        self.edges.iter().filter(move |it| it.1 == dataset && it.2.contains(&at)).map(|it| it.0)
    }

    /// The least damage up to `until` that fits the rules, if `start` is bad in `window` only.
    pub fn taint(&self, start: usize, window: &Range<Tick>, until: Tick) -> Statuses {
        let mut table = vec![[Status::Clean; DATASETS]; until as usize + 1];
        loop {
            let before = table.clone();
            for (at, dataset) in (0..=until).flat_map(|at| (0..DATASETS).map(move |it| (at, it))) {
                table[at as usize][dataset] = match (dataset == start, window.contains(&at)) {
                    (true, true) => Status::Bad,
                    (true, false) => Status::Clean,
                    _ => self.status(&table, start, dataset, at),
                };
            }
            if table == before {
                return table;
            }
        }
    }

    fn status(&self, table: &Statuses, start: usize, dataset: usize, at: Tick) -> Status {
        let fed = worst(self.sources(dataset, at).map(|source| look(table, source, at)));
        if self.views.contains(&dataset) {
            return fed;
        }
        let old = look(table, dataset, at - 1);
        let mut written = (self.cleanings.contains(&(dataset, at)) || self.is_absent(dataset, at, true))
            .then_some(Status::Clean);
        let mut floor = fed.min(Status::Maybe);
        for run in &self.runs {
            let read = || self.in_hand(table, start, run, dataset, at);
            let is_at_work = (run.first..=self.end(run)).contains(&at);
            if !run.writes(dataset) {
                let is_silent =
                    run.outputs.is_empty() && (run.outcome != EventType::Complete || run.inputs.is_empty());
                if is_at_work && is_silent && self.is_usual(run, dataset, Play::writes) {
                    floor = floor.max(read().min(Status::Maybe));
                }
            } else if run.is_batch_write() {
                let left = if self.replaces(run, dataset) { Status::Clean } else { old.min(Status::Maybe) };
                let beside = self.runs.iter().filter(|it| {
                    it.is_batch_write() && it.writes(dataset) && (run.first + 1..at).contains(&it.last)
                });
                let beside = worst(beside.map(|it| self.in_hand(table, start, it, dataset, it.last)))
                    .min(Status::Maybe);
                written = written.max((run.last == at).then(|| read().max(left).max(beside)));
            } else if is_at_work {
                floor = floor.max(if run.streaming { read() } else { read().min(Status::Maybe) });
            }
        }
        written.unwrap_or(old).max(floor)
    }

    /// The worst that a run has read from an input by `at`.
    pub fn read(
        &self,
        table: &Statuses,
        start: usize,
        run: &Play,
        (input, pin): (usize, Option<usize>),
        at: Tick,
    ) -> Status {
        if let Some(write) = pin {
            return look(table, input, self.runs[write].last);
        }
        let is_own = input != start && run.outcome == EventType::Complete && run.writes(input);
        let last = self.end(run) - Tick::from(is_own);
        worst((run.first.min(last)..=last.min(at)).map(|tick| look(table, input, tick)))
    }

    /// The writes that went into `start` as it stood at `at`, by dataset and run, and the datasets passed.
    pub fn trace(
        &self,
        start: usize,
        at: Tick,
        which: Writes,
    ) -> (BTreeSet<(usize, usize)>, BTreeSet<usize>) {
        let (mut writes, mut seen) = (BTreeSet::new(), BTreeSet::new());
        let mut pending = vec![(start, at, None, None)];
        while let Some(visit @ (dataset, at, reader, pin)) = pending.pop() {
            if !seen.insert(visit) {
                continue;
            }
            pending.extend(self.sources(dataset, at).map(|source| (source, at, reader, None)));
            let found = match pin {
                Some(write) if which == Writes::Latest => vec![(write, at)],
                _ => self.writes(dataset, at, reader, which),
            };
            for (number, written) in found {
                writes.insert((dataset, number));
                let run = &self.runs[number];
                let first = if run.streaming && which == Writes::Latest { written } else { run.first };
                for &(input, pin) in &run.inputs {
                    let ticks: RangeInclusive<_> =
                        pin.map_or(first..=written, |it| self.runs[it].last..=self.runs[it].last);
                    pending.extend(ticks.map(|tick| (input, tick, Some(number), pin)));
                }
            }
        }
        (writes, seen.into_iter().map(|it| it.0).filter(|&it| it != start).collect())
    }

    /// The runs whose writes a dataset held at `at`, each with when it wrote.
    fn writes(&self, dataset: usize, at: Tick, reader: Option<usize>, which: Writes) -> Vec<(usize, Tick)> {
        let mut found = Vec::new();
        for tick in (0..=at).rev() {
            let mut is_enough = false;
            for (number, run) in self.runs.iter().enumerate() {
                let streams = run.streaming && (run.first..=self.end(run)).contains(&tick);
                let completes = run.is_batch_write() && run.last == tick;
                if (streams || completes) && run.writes(dataset) && reader != Some(number) {
                    found.push((number, tick));
                    is_enough |= which == Writes::Latest || completes && self.replaces(run, dataset);
                }
            }
            if is_enough {
                break;
            }
        }
        found
    }
}

fn look(table: &Statuses, dataset: usize, at: Tick) -> Status {
    usize::try_from(at).ok().and_then(|at| table.get(at)).map_or(Status::Clean, |row| row[dataset])
}

fn worst(statuses: impl Iterator<Item = Status>) -> Status {
    statuses.max().unwrap_or(Status::Clean)
}
