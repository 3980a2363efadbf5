//! What moves when a name is used again after its table was renamed.

use std::collections::BTreeSet;

use lineagedb::Kind;

use super::accounts::{Account, Side};
use super::facts::{Link, Name, Tick};
use super::rules::{Claim, Owner};
use super::runs::Run;

/// By a completed run that does not also write the old name.
pub struct Rename<'a> {
    run: &'a Run,
    pub old: Name,
    pub new: Name,
    pub completed: Tick,
    /// The runs that write the old name, at any time.
    writers: Vec<&'a Run>,
}

impl<'a> Rename<'a> {
    pub fn among(runs: &'a [Run]) -> Vec<Self> {
        let (runs, mut renames) = (|| runs.iter().filter(|run| run.id.is_some()), Vec::new());
        for run in runs() {
            for &(old, new) in run.whole.renames.iter().filter(|(old, _)| !run.whole.written().contains(old))
            {
                let writers = runs().filter(|run| run.whole.written().contains(&old)).collect();
                renames.extend(run.completed.map(|completed| Self { run, old, new, completed, writers }));
            }
        }
        renames
    }

    fn jobs(&self) -> BTreeSet<Name> {
        self.writers.iter().chain([&self.run]).map(|run| run.job).collect()
    }

    /// When another table takes the old name.
    pub fn reused(&self) -> Option<Tick> {
        let since = self.writers.iter().filter(|run| run.first > self.completed).flat_map(|run| &run.so_far);
        since.filter(|(_, said)| said.written().contains(&self.old)).map(|&(at, _)| at).min()
    }

    /// Whether the name is next renamed to the same new name.
    fn is_swap(&self, all: &[Self]) -> bool {
        let later = || all.iter().filter(|it| it.old == self.old && it.completed > self.completed);
        let next = later().map(|it| it.completed).min();
        later().any(|it| Some(it.completed) == next && it.new == self.new)
    }

    /// The datasets that fed the old table just before, by these `claims`.
    pub fn sources(&self, claims: &[Claim]) -> BTreeSet<Name> {
        let mut sources = BTreeSet::new();
        for job in self.jobs() {
            let own = claims.iter().filter(|it| it.owner == Owner::Job(job));
            let held = Vec::from_iter(own.filter(|it| it.from < self.completed && self.completed <= it.to));
            let feeding =
                |node| held.iter().filter(move |it| it.link.target == node).map(|it| it.link.source);
            sources.extend(feeding(self.old));
            // A `lineage` facet may put another job on the way.
            sources.extend(feeding(self.old).filter(|it| it.kind == Kind::Job).flat_map(feeding));
        }
        sources.retain(|&source| source.kind == Kind::Dataset && source != self.old && source != self.new);
        sources
    }
}

/// The old table's edges go over to the new name.
pub struct Move<'a> {
    pub rename: &'a Rename<'a>,
    pub at: Tick,
    /// The jobs that lose edges, unless a run with an event after `spared_after` claims them.
    pub jobs: BTreeSet<Name>,
    pub spared_after: Tick,
}

impl<'a> Move<'a> {
    /// In order of time.
    pub fn after(renames: &'a [Rename<'a>]) -> Vec<Self> {
        let of = |rename: &'a Rename<'a>| {
            let at = rename.reused().filter(|_| !rename.is_swap(renames))?;
            Some(Self { rename, at, jobs: rename.jobs(), spared_after: rename.run.last.min(at - 1) })
        };
        let mut moves = Vec::from_iter(renames.iter().filter_map(of));
        moves.sort_by_key(|it| it.at);
        moves
    }

    /// When this ends the claim of `run` to `link`, if it does.
    pub fn ends(&self, run: &Account, link: Link) -> Option<Tick> {
        let touches = link.source == self.rename.old || link.target.table() == self.rename.old;
        (touches && self.jobs.contains(&run.job) && run.last <= self.spared_after).then_some(self.at)
    }

    /// The edges to the new name, given the `claims` of jobs up to the rename.
    pub fn account(&self, claims: &[Claim]) -> Account {
        let links = self.rename.sources(claims).into_iter().map(|it| Link::direct(it, self.rename.new));
        Account {
            named: links.map(|link| ((Side::Outputs, link), self.at)).collect(),
            ..Account::blank(self.rename.run.job, self.at)
        }
    }
}
