//! What compaction fixes for good about siblings and renames.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::accounts::{Account, Company};
use super::facts::{Fact, Name, Tick};
use super::jobs;
use super::renames::{Move, Rename};
use super::runs::{Run, runs};
use super::siblings::{Siblings, company_of};

/// A compacted store need not follow a fact that changes this.
#[derive(Default, PartialEq, Eq)]
pub struct Fixed {
    /// The siblings that began before the horizon, by job and run id.
    companies: BTreeMap<(Name, Option<u32>), Company>,
    /// The siblings that had settled by then, or whose parent had ended, with how many they are.
    settled: Vec<(Option<Account>, usize)>,
    /// The names that were reused by then, and what moved.
    reuses: Vec<(Name, Tick, Tick)>,
    moves: Vec<(Account, BTreeSet<Name>, Tick)>,
    /// What fed the tables whose rename is forgotten.
    sources: Vec<BTreeSet<Name>>,
}

impl Fixed {
    pub fn new(facts: &[Fact], horizon: Tick, forgotten: Tick) -> Self {
        let mut facets = facts.iter().filter_map(Fact::report).map(|report| &report.facets);
        if facets.all(|it| it.parent.is_none() && it.datasets.is_empty()) {
            return Self::default();
        }
        let (runs, claims) = (runs(facts), LazyCell::new(|| jobs::claims(facts)));
        let (siblings, renames) = (Siblings::among(&runs), Rename::among(&runs));
        let is_old = |at: Option<Tick>| at.is_some_and(|at| at < horizon);
        let company = |run: &Run| ((run.job, run.id), company_of(run, &siblings));
        let companies = runs.iter().filter(|run| run.first < horizon).map(company);
        let settled =
            siblings.iter().filter(|it| is_old(it.settle_at(&runs)) || is_old(it.parent_ended(&runs)));
        let reuses = renames.iter().filter_map(|it| Some((it.old, it.completed, it.reused()?)));
        let moves = Move::after(&renames).into_iter().filter(|it| it.at < horizon);
        Self {
            companies: companies.filter(|it| it.1 != Company::Alone).collect(),
            settled: settled.map(|it| (it.together(&runs), it.members.len())).collect(),
            reuses: reuses.filter(|it| it.2 < horizon).collect(),
            moves: moves.map(|it| (it.account(&claims), it.jobs, it.spared_after)).collect(),
            sources: renames
                .iter()
                .filter(|it| it.completed <= forgotten)
                .map(|it| it.sources(&claims))
                .collect(),
        }
    }
}
