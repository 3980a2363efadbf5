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

    fn moves(&self, all: &[Self]) -> Option<Tick> {
        self.reused().filter(|_| !self.is_swap(all))
    }

    /// The rename by which `job` gave the old table its name, if that was from `name` and its edges had not yet moved.
    fn arrival<'r>(&self, all: &'r [Self], name: Name, job: Name) -> Option<&'r Self> {
        let earlier = || all.iter().filter(|it| it.old == name && it.completed < self.completed);
        let last = earlier().map(|it| it.completed).max();
        earlier()
            .find(|it| Some(it.completed) == last && (it.new, it.run.job) == (self.old, job))
            .filter(|it| it.moves(all).is_none_or(|at| at >= self.completed))
    }

    /// The edges into the old table and its columns just before, by these `claims`.
    fn old_edges(&self, all: &[Self], claims: &[Claim]) -> Vec<Link> {
        let (mut links, mut earlier) = (Vec::new(), Vec::new());
        for job in self.jobs() {
            let own = claims.iter().filter(|it| it.owner == Owner::Job(job));
            let held = own.filter(|it| it.from < self.completed && self.completed <= it.to);
            let mut held = Vec::from_iter(held.map(|it| it.link));
            let feeding = |node| held.iter().filter(move |it| it.target == node).map(|it| it.source);
            // A `lineage` facet may put another job on the way.
            let jobs = feeding(self.old).filter(|it| it.kind == Kind::Job);
            let direct = feeding(self.old).map(|it| (it, job));
            let ways =
                Vec::from_iter(direct.chain(jobs.flat_map(|way| feeding(way).map(move |it| (it, way)))));
            for (source, way) in ways.into_iter().filter(|it| it.0.kind == Kind::Dataset) {
                let arrivals =
                    Vec::from_iter([job, way].into_iter().filter_map(|it| self.arrival(all, source, it)));
                held.retain(|it| arrivals.is_empty() || it.source.table() != source);
                links.extend(arrivals.is_empty().then_some(Link::direct(source, self.old)));
                earlier.extend(arrivals.into_iter().flat_map(|it| it.old_edges(all, claims)));
            }
            links.extend(
                held.into_iter().filter(|it| it.source.field.is_some() && it.target.table() == self.old),
            );
        }
        links.retain(|it| self.is_of_another(it));
        [links, earlier].concat()
    }

    fn is_of_another(&self, link: &Link) -> bool {
        ![self.old, self.new].contains(&link.source.table())
    }

    /// The same as the new name would get them.
    pub fn edges(&self, all: &[Self], claims: &[Claim]) -> BTreeSet<Link> {
        let renamed = |it: Link| Link {
            target: it.target.field.map_or(self.new, |field| self.new.column(field)),
            ..it
        };
        self.old_edges(all, claims).into_iter().filter(|it| self.is_of_another(it)).map(renamed).collect()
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
            let at = rename.moves(renames)?;
            Some(Self { rename, at, jobs: rename.jobs(), spared_after: rename.run.last.min(at - 1) })
        };
        let mut moves = Vec::from_iter(renames.iter().filter_map(of));
        moves.sort_by_key(|it| it.at);
        moves
    }

    /// When this ends the claim of `run` to `link`, if it does.
    pub fn ends(&self, run: &Account, link: Link) -> Option<Tick> {
        let touches = link.source.table() == self.rename.old || link.target.table() == self.rename.old;
        (touches && self.jobs.contains(&run.job) && run.last <= self.spared_after).then_some(self.at)
    }

    /// The edges to the new name, given the `claims` of jobs up to the reuse. There are none if the rename's own has ended.
    pub fn account(&self, all: &[Rename<'a>], claims: &[Claim]) -> Account {
        let &Rename { run, old, new, completed, .. } = self.rename;
        let own = claims.iter().filter(|it| it.owner == Owner::Job(run.job) && it.link.target == new);
        let leads_there = own
            .filter(|it| it.from <= completed)
            .any(|it| it.to > self.at || it.to == self.at && it.link.source == old);
        let links = self.rename.edges(all, claims).into_iter().filter(|_| leads_there);
        Account {
            named: links.map(|it| ((Side::of(it, run.job), it), self.at)).collect(),
            ..Account::blank(run.job, self.spared_after)
        }
    }
}
