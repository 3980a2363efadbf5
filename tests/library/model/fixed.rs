//! What compaction fixes for good about flows and renames.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::accounts::Account;
use super::facts::{Fact, Link, Name, Tick};
use super::habits::{Habit, Round, habits};
use super::jobs;
use super::renames::{Move, Rename};
use super::runs::{Run, runs};

/// A compacted store need not follow a fact that changes this.
#[derive(Default, PartialEq, Eq)]
pub struct Fixed {
    /// Those of the jobs that had run by the horizon.
    habits: BTreeMap<Name, Habit>,
    /// The rounds that had begun by then: how each settles, and how many runs it has.
    rounds: Vec<(Option<Account>, usize)>,
    /// The children of the runs that had begun by then, and those that had begun themselves.
    families: BTreeSet<(u32, Vec<String>)>,
    /// The names that were reused by then, and what moved.
    reuses: Vec<(Name, Tick, Tick)>,
    moves: Vec<(Account, BTreeSet<Name>, Tick)>,
    /// What fed the tables whose rename is forgotten, or whose old name was reused by then.
    sources: Vec<BTreeSet<Link>>,
}

impl Fixed {
    pub fn new(facts: &[Fact], horizon: Tick, forgotten: Tick) -> Self {
        let (runs, claims) = (runs(facts), LazyCell::new(|| jobs::claims(facts)));
        let (mut habits, renames) = (habits(&runs), Rename::among(&runs));
        let is_old = |run: &Run| run.first < horizon;
        habits.retain(|&job, habit| {
            *habit != Habit::default() && runs.iter().any(|run| run.job == job && is_old(run))
        });
        let mut rounds = Vec::new();
        for job in BTreeSet::from_iter(runs.iter().map(|run| run.job)) {
            let habit = habits.get(&job).filter(|habit| habit.siblings);
            for round in Round::of(job, &runs).iter().filter(|round| round.start < horizon) {
                rounds.extend(
                    habit.map(|&habit| (Account::of_round(round, habit, &runs), round.members.len())),
                );
            }
        }
        let family = |parent: &Run| {
            let id = parent.id.filter(|_| parent.whole.outputs.len() > 1)?;
            let members = || runs.iter().filter(|run| run.parents.contains(&id)).chain([parent]);
            (members().count() > 1 && members().any(is_old))
                .then(|| (id, members().map(|run| format!("{:?}", run.whole)).collect()))
        };
        let reuses = renames.iter().filter_map(|it| Some((it.old, it.completed, it.reused()?)));
        let moves = Move::after(&renames).into_iter().filter(|it| it.at < horizon);
        Self {
            habits,
            rounds,
            families: runs.iter().filter_map(family).collect(),
            reuses: reuses.filter(|it| it.2 < horizon).collect(),
            moves: moves.map(|it| (it.account(&renames, &claims), it.jobs, it.spared_after)).collect(),
            sources: renames
                .iter()
                .filter(|it| it.completed <= forgotten || it.reused().is_some_and(|at| at < horizon))
                .map(|it| it.edges(&renames, &claims))
                .collect(),
        }
    }
}
