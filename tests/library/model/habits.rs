//! Which jobs have siblings or loop, and when the runs of a round settle together.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{Name, Tick};
use super::runs::Run;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Habit {
    pub siblings: bool,
    pub loops: bool,
}

pub fn habits(runs: &[Run]) -> BTreeMap<Name, Habit> {
    let habit = |job| {
        let siblings = Round::of(job, runs).iter().any(Round::has_siblings) || overlaps(job, runs);
        let declares = runs.iter().any(|run| run.job == job && (run.id.is_none() || run.is_of_dbt));
        (job, Habit { siblings, loops: !declares && returns(&turns(job, siblings, runs)).len() > 1 })
    };
    BTreeSet::from_iter(runs.iter().map(|run| run.job)).into_iter().map(habit).collect()
}

/// Whether two runs with no other start between theirs were at work together, on different datasets.
fn overlaps(job: Name, runs: &[Run]) -> bool {
    let own = || runs.iter().filter(|run| run.job == job && run.id.is_some());
    let writers = || {
        own().filter(|run| {
            run.completed.is_some()
                && !run.streaming
                && !run.whole.written().is_empty()
                && !run.whole.read().is_empty()
        })
    };
    writers().any(|a| {
        writers().any(|b| {
            (a.first..a.last.min(b.last)).contains(&b.first)
                && !own().any(|run| a.first < run.first && run.first < b.first)
                && a.whole.written().is_disjoint(&b.whole.written())
                && a.whole.read().is_disjoint(&b.whole.read())
        })
    })
}

/// The batch runs of one job under one parent.
pub struct Round<'a> {
    pub members: Vec<&'a Run>,
    /// When the first run under the parent began, even if that is a stream.
    pub start: Tick,
    parents: Vec<&'a Run>,
    has_gone_on: bool,
}

impl<'a> Round<'a> {
    pub fn of(job: Name, runs: &'a [Run]) -> Vec<Self> {
        let own = || runs.iter().filter(|run| run.job == job && run.id.is_some());
        let round = |&parent: &u32| {
            let children = || own().filter(move |run| run.parents.contains(&parent));
            let members = Vec::from_iter(children().filter(|run| !run.streaming));
            let latest = members.iter().map(|run| run.first).max()?;
            Some(Self {
                members,
                start: children().map(|run| run.first).min()?,
                parents: runs.iter().filter(|run| run.id == Some(parent)).collect(),
                has_gone_on: own().any(|run| run.first > latest),
            })
        };
        BTreeSet::from_iter(own().flat_map(|run| &run.parents)).into_iter().filter_map(round).collect()
    }

    pub fn completed(&self) -> impl Iterator<Item = &'a Run> {
        self.members.iter().copied().filter(|run| run.completed.is_some())
    }

    fn has_siblings(&self) -> bool {
        let kinds = self.completed().map(|run| (run.whole.read(), run.whole.written()));
        BTreeSet::from_iter(kinds.filter(|kind| *kind != Default::default())).len() > 1
    }

    pub fn is_over(&self) -> bool {
        let latest = self.members.iter().map(|run| run.first).max();
        let last = self.members.iter().filter(|run| Some(run.first) == latest);
        self.parents.iter().any(|run| run.completed.is_some())
            || self.has_gone_on && !last.chain(&self.parents).any(|run| run.has_failed())
    }

    pub fn settles_at(&self) -> Option<Tick> {
        let closer = self.completed().max_by_key(|run| (run.first, run.completed))?;
        closer.completed.filter(|_| self.is_over() || self.parents.is_empty())
    }
}

/// A run, or a round.
struct Turn<'a> {
    first: Tick,
    runs: Vec<&'a Run>,
    /// When it ends other outputs, and the latest last event of a run that it can end.
    settles: Option<(Tick, Tick)>,
}

impl Turn<'_> {
    fn writes(&self, output: Name) -> bool {
        self.runs.iter().any(|run| run.whole.written().contains(&output))
    }

    /// Whether it writes that in a way that tells nothing of a loop.
    fn lists(&self, output: Name) -> bool {
        let lists = |run: &Run| run.streaming || run.whole.explicit && run.whole.targets.contains(&output);
        self.runs.iter().any(|run| run.whole.written().contains(&output) && lists(run))
    }
}

fn turns(job: Name, has_siblings: bool, runs: &[Run]) -> Vec<Turn<'_>> {
    let mut turns = Vec::new();
    for run in
        runs.iter().filter(|run| run.job == job && (!has_siblings || run.streaming || run.parents.is_empty()))
    {
        let at = run.completed.filter(|_| !run.streaming && !run.whole.written().is_empty());
        turns.push(Turn {
            first: run.first,
            runs: vec![run],
            settles: at.map(|at| (at, run.first.min(at - 1))),
        });
    }
    for round in Round::of(job, runs).into_iter().filter(|_| has_siblings) {
        let writes = round.completed().any(|run| !run.whole.written().is_empty());
        let settles =
            round.settles_at().filter(|_| round.is_over() && writes).map(|at| (at, round.start - 1));
        turns.push(Turn {
            first: round.members.iter().map(|run| run.first).min().unwrap(),
            runs: round.members,
            settles,
        });
    }
    turns
}

/// When a turn began that writes an output which an earlier one had left.
fn returns(turns: &[Turn<'_>]) -> BTreeSet<Tick> {
    let mut returns = BTreeSet::new();
    for output in
        BTreeSet::from_iter(turns.iter().flat_map(|it| &it.runs).flat_map(|run| run.whole.written()))
    {
        let mut writers = BTreeMap::<_, Vec<_>>::new();
        turns
            .iter()
            .filter(|it| it.writes(output))
            .for_each(|it| writers.entry(it.first).or_default().push(it));
        // When it was last written, and the last event of all that had.
        let mut held = None::<(Tick, Tick)>;
        for (now, writers) in writers {
            let last = writers.iter().flat_map(|it| &it.runs).map(|run| run.last).max().unwrap();
            if writers.iter().any(|it| it.lists(output)) {
                held = None;
                continue;
            }
            if let Some((began, guard)) = held {
                let between =
                    turns.iter().filter(|it| (began..now).contains(&it.first) && !it.writes(output));
                let leaving =
                    between.filter_map(|it| Some((it.first, it.settles?))).filter(|it| guard <= it.1.1);
                returns.extend(leaving.min().filter(|it| it.1.0 < now).map(|_| now));
            }
            held = Some((now, held.map_or(last, |it| it.1.max(last))));
        }
    }
    returns
}
