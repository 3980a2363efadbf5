//! Which runs are siblings, and when they settle together.

use std::collections::{BTreeMap, BTreeSet};

use super::accounts::{Account, Company, Side};
use super::facts::{Name, Tick};
use super::runs::Run;

pub struct Siblings<'a> {
    pub job: Name,
    pub parent: u32,
    pub members: Vec<&'a Run>,
    /// The members that completed and name a dataset.
    completed: Vec<&'a Run>,
}

impl<'a> Siblings<'a> {
    pub fn among(runs: &'a [Run]) -> Vec<Self> {
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for run in runs.iter().filter(|run| !run.streaming) {
            run.parents.iter().for_each(|&parent| families.entry((run.job, parent)).or_default().push(run));
        }
        let datasets = |run: &Run| (run.whole.read(), run.whole.written());
        let siblings = |((job, parent), members): (_, Vec<&'a Run>)| {
            let mut completed = members.clone();
            completed.retain(|run| run.completed.is_some() && datasets(run) != Default::default());
            let kinds = BTreeSet::from_iter(completed.iter().map(|run| datasets(run)));
            (kinds.len() > 1).then_some(Self { job, parent, members, completed })
        };
        families.into_iter().filter_map(siblings).collect()
    }

    pub fn company(&self) -> Company {
        let only_writes = |run: &&Run| run.whole.inputs.is_empty() && !run.whole.outputs.is_empty();
        if self.completed.iter().any(only_writes) { Company::BesideWriter } else { Company::Siblings }
    }

    pub fn parent_ended(&self, runs: &[Run]) -> Option<Tick> {
        runs.iter().filter(|run| run.id == Some(self.parent)).filter_map(|run| run.ended).min()
    }

    pub fn settle_at(&self, runs: &[Run]) -> Option<Tick> {
        let last_began = self.completed.iter().map(|run| run.first).max()?;
        let later =
            runs.iter().filter(|run| run.job == self.job && run.id.is_some() && run.first > last_began);
        later
            .filter_map(|run| run.completed)
            .chain(self.parent_ended(runs).map(|at| at.max(last_began)))
            .min()
    }

    /// The one run as which they settle, if they have.
    pub fn together(&self, runs: &[Run]) -> Option<Account> {
        let (first, at) = (self.completed.iter().map(|run| run.first).min()?, self.settle_at(runs)?);
        let mut together = Account::blank(self.job, first);
        for run in &self.completed {
            let Account { named, written, .. } = Account::of_run(run, self.company());
            together.named.extend(named);
            together.written.extend(written);
            together.settles.extend(Side::named_by(&run.whole, self.job).into_iter().map(|side| (side, at)));
        }
        Some(together)
    }
}

pub fn company_of(run: &Run, all: &[Siblings<'_>]) -> Company {
    let own = all.iter().filter(|it| !run.streaming && it.job == run.job && run.parents.contains(&it.parent));
    own.map(Siblings::company).max().unwrap_or(Company::Alone)
}
