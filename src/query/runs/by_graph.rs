//! What the graph says where runs say nothing: views, edges that no run reports, and what a job usually does.

use std::collections::{BTreeMap, BTreeSet};

use super::provenance::{Provenance, RunSpan};
use crate::Result;
use crate::facets::Profile;
use crate::model::{Direction, Interval, Kind, NodeId, Time, TimeSet};
use crate::query::view::{Mode, View};
use crate::storage::schema::Entry;

impl Provenance<'_> {
    /// The datasets that the graph has a run's job read, or write, for all of the run. One that names none may have
    /// used these. `output` picks the identity of a job that loops.
    pub fn usual(&self, span: &RunSpan, output: NodeId, direction: Direction) -> Result<Vec<NodeId>> {
        let at_work = Interval::closed(span.row.first, span.end);
        let hops =
            self.reader.facets.pinned.hops(direction, self.actor(span.row.job, output)?, at_work.start)?;
        let peers = self.view.open_within(hops, at_work).filter(|it| it.1 == at_work).map(|it| it.0);
        Ok(peers.filter(|peer| peer.kind() == Kind::Dataset).collect())
    }

    /// The parts of `window` in which a dataset was a view or an ephemeral model.
    pub fn as_view(&mut self, dataset: NodeId, window: Interval) -> Result<TimeSet> {
        let (facets, mut times) = (&mut self.reader.facets, TimeSet::default());
        for start in [window.start].into_iter().chain(facets.turns(dataset, &Profile::TYPE, window)?) {
            let rest = Interval { start, ..window };
            if facets.is_view(dataset, start)? {
                times.add(rest);
            } else {
                times.remove(rest);
            }
        }
        Ok(times)
    }

    /// The other datasets and the jobs within a hop of `dataset` by the graph, each with when in `window`.
    pub fn neighbours(
        &self,
        dataset: NodeId,
        direction: Direction,
        mut window: Interval,
    ) -> Result<BTreeMap<NodeId, TimeSet>> {
        window.start = window.start.max(self.view.snapshot.head.forgotten);
        let answer =
            View { mode: Mode::During, window, ..self.view }.traverse(direction, dataset).depth(1).run()?;
        self.view.check_cancelled()?;
        Ok(answer.times().map(|(id, times)| (id, times.clone())).collect())
    }

    /// The datasets that feed `dataset` in `window` by the graph, each with the times at which no job's runs
    /// account for that.
    pub fn unreported(&mut self, dataset: NodeId, window: Interval) -> Result<BTreeMap<NodeId, TimeSet>> {
        self.unreported_among(dataset, self.neighbours(dataset, Direction::Upstream, window)?)
    }

    /// The same among some of its `neighbours`.
    pub fn unreported_among(
        &mut self,
        dataset: NodeId,
        neighbours: BTreeMap<NodeId, TimeSet>,
    ) -> Result<BTreeMap<NodeId, TimeSet>> {
        let (writers, mut sources) = (self.reader.jobs(dataset, true)?, BTreeMap::new());
        let mut shared = BTreeMap::new();
        for (source, times) in neighbours.into_iter().filter(|it| it.0.kind() == Kind::Dataset) {
            match &self.reader.jobs(source, false)? & &writers {
                jobs if jobs.is_empty() => _ = sources.insert(source, times),
                jobs => _ = shared.insert(source, (times, jobs)),
            }
        }
        let mut claims = Vec::new();
        if !(sources.is_empty() && shared.is_empty() || writers.is_empty()) {
            self.reader.facets.pinned.claims(Direction::Upstream).read(dataset, &mut claims, |_| true)?;
        }
        // The edges that a rename has moved here stand for runs that wrote the old name.
        let (moved, others): (Vec<&Entry>, _) = claims.iter().partition(|it| writers.contains(&it.claimant));
        let [moved, others] =
            [moved, others].map(|claims| BTreeSet::from_iter(claims.iter().map(|it| it.peer)));
        moved.difference(&others).for_each(|source| _ = sources.remove(source));

        // A link, an edge list or a manifest may join the two at times when no job does.
        let stated =
            BTreeSet::from_iter(claims.iter().filter(|it| it.claimant.kind() != Kind::Job).map(|it| it.peer));
        for (source, (mut times, jobs)) in shared.into_iter().filter(|it| stated.contains(&it.0)) {
            for job in jobs {
                let job = self.actor(job, dataset)?;
                let through =
                    self.joined(source, job, times.span())?.meet(&self.joined(job, dataset, times.span())?);
                through.intervals().iter().for_each(|&it| times.remove(it));
            }
            let past_jobs = claims.iter().filter(|it| it.peer == source && it.claimant.kind() == Kind::Job);
            past_jobs.for_each(|it| times.remove(it.interval()));
            sources.extend((!times.is_empty()).then_some((source, times)));
        }
        Ok(sources)
    }

    /// When in `window` an edge led from one node to another.
    fn joined(&self, source: NodeId, target: NodeId, window: Interval) -> Result<TimeSet> {
        let hops = self.reader.facets.pinned.hops(Direction::Upstream, target, window.start)?;
        Ok(self.view.open_within(hops, window).filter(|it| it.0 == source).map(|it| it.1).collect())
    }

    /// Those of the [`unreported`](Self::unreported) sources of a dbt model that its runs are taken to read: a
    /// manifest lists its parents, and dbt's events leave some out.
    pub fn implied(&mut self, dataset: NodeId, window: Interval) -> Result<BTreeMap<NodeId, TimeSet>> {
        let is_model = !self.reader.facets.named(dataset, &Profile::OF_DBT, Time::MAX.previous())?.is_empty();
        let mut has_runs = false;
        for job in if is_model { self.reader.jobs(dataset, true)? } else { BTreeSet::new() } {
            has_runs |= !self.log_of(job)?.until(window.end).is_empty();
        }
        if has_runs { self.unreported(dataset, window) } else { Ok(BTreeMap::new()) }
    }
}
