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

    /// The datasets that feed `dataset` in `window` by the graph, although no job's runs have both read
    /// the one and written the other.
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
        for (source, times) in neighbours {
            if source.kind() == Kind::Dataset && self.reader.jobs(source, false)?.is_disjoint(&writers) {
                sources.insert(source, times);
            }
        }
        // The edges that a rename has moved here stand for runs that wrote the old name.
        let mut claims = Vec::new();
        if !(sources.is_empty() || writers.is_empty()) {
            self.reader.facets.pinned.claims(Direction::Upstream).read(dataset, &mut claims, |_| true)?;
        }
        let (moved, others): (Vec<&Entry>, _) = claims.iter().partition(|it| writers.contains(&it.claimant));
        let [moved, others] =
            [moved, others].map(|claims| BTreeSet::from_iter(claims.iter().map(|it| it.peer)));
        moved.difference(&others).for_each(|source| _ = sources.remove(source));
        Ok(sources)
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
