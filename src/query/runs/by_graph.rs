//! What the graph says where runs say nothing: views, edges that no run reports, and what a job usually does.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::provenance::Provenance;
use super::remembered::Claimed;
use super::span::RunSpan;
use crate::Result;
use crate::facets::{Profile, READ_AS_FOLDER};
use crate::model::{Direction, Facet, Interval, Kind, NodeId, Time, TimeSet, set_of};
use crate::naming::{PARTS, QUERIES_INTO};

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

    /// The parts of `window` in which a dataset was a view, an ephemeral model or a mere folder.
    pub fn as_view(&mut self, dataset: NodeId, window: Interval) -> Result<TimeSet> {
        if self.is_only_its_parts(dataset)? {
            return Ok(window.into());
        }
        // A name that comes back after a drop may be of another type.
        let mut turns =
            set_of(self.absences(dataset)?.iter().map(|it| it.end).filter(|&it| window.contains(it)));
        let facets = &mut self.reader.facets;
        turns.extend(facets.turns(dataset, &Profile::TYPE, window)?);
        let mut times = TimeSet::default();
        for start in [window.start].into_iter().chain(turns) {
            let rest = Interval { start, ..window };
            if facets.is_view(dataset, start)? {
                times.add(rest);
            } else {
                times.remove(rest);
            }
        }
        Ok(times)
    }

    /// Whether it is a folder or a pattern that is read, and that nothing feeds but the paths which it covers.
    fn is_only_its_parts(&mut self, dataset: NodeId) -> Result<bool> {
        let facets = &mut self.reader.facets;
        let Some(by_names) = facets.pinned.id(PARTS)? else { return Ok(false) };
        if !facets.has(dataset, Facet::name_hash(READ_AS_FOLDER))? {
            return Ok(false);
        }
        let mut claims = Vec::new();
        facets.pinned.claims(Direction::Upstream).read(dataset, &mut claims, |_| true)?;
        Ok(!claims.is_empty() && claims.iter().all(|it| it.claimant == by_names))
    }

    /// The datasets that feed `dataset` in `window` by the graph, each with the times at which no job's runs
    /// account for that.
    pub fn unreported(&mut self, dataset: NodeId, window: Interval) -> Result<BTreeMap<NodeId, TimeSet>> {
        // A dataset may have a job for each of its writes. So if it comes up again, all its history is looked at once.
        let is_all_reported = match self.all_reported.get(&dataset) {
            None => None,
            Some(None) => Some(self.unreported_in(dataset, Interval::ALWAYS)?.is_empty()),
            Some(&known) => known,
        };
        self.all_reported.insert(dataset, is_all_reported);
        if is_all_reported == Some(true) { Ok(BTreeMap::new()) } else { self.unreported_in(dataset, window) }
    }

    fn unreported_in(&mut self, dataset: NodeId, window: Interval) -> Result<BTreeMap<NodeId, TimeSet>> {
        self.unreported_among(dataset, self.view.near(dataset, Direction::Upstream, window)?)
    }

    /// The [`unreported`](Self::unreported) sources among some of a dataset's `neighbours`.
    pub fn unreported_among(
        &mut self,
        dataset: NodeId,
        neighbours: BTreeMap<NodeId, TimeSet>,
    ) -> Result<BTreeMap<NodeId, TimeSet>> {
        let writers = self.reader.jobs(dataset, true)?;
        let mut sources = neighbours;
        sources.retain(|source, _| source.kind() == Kind::Dataset);
        if writers.is_empty() || sources.is_empty() {
            return Ok(sources);
        }
        let claimed = self.claimed(dataset)?;
        for (&source, times) in &mut sources {
            let jobs = &self.reader.jobs(source, false)? & &writers;
            let is_all_reported =
                if jobs.is_empty() { claimed.moved.contains(&source) } else { !claimed.may_state(source) };
            if is_all_reported {
                *times = TimeSet::default();
            } else if !jobs.is_empty() {
                let span = times.span();
                self.reported(source, dataset, span)?.intervals().iter().for_each(|&it| times.remove(it));
                for job in jobs {
                    let job = self.actor(job, dataset)?;
                    let through = self.reported(source, job, span)?.meet(&self.reported(job, dataset, span)?);
                    through.intervals().iter().for_each(|&it| times.remove(it));
                }
            }
        }
        sources.retain(|_, times| !times.is_empty());
        Ok(sources)
    }

    /// Whether `source` has an edge to `dataset` only as it fed a table that SQL has renamed to that.
    pub(super) fn is_inherited(&mut self, source: NodeId, dataset: NodeId) -> Result<bool> {
        Ok(!self.reader.facets.renames(dataset, Direction::Upstream, Interval::ALWAYS)?.is_empty()
            && self.claimed(dataset)?.moved.contains(&source)
            && self.reader.jobs(source, false)?.is_disjoint(&self.reader.jobs(dataset, true)?))
    }

    fn claimed(&mut self, node: NodeId) -> Result<Rc<Claimed>> {
        if let Some(claimed) = self.claimed.get(&node) {
            return Ok(claimed.clone());
        }
        let writers = self.reader.jobs(node, true)?;
        let mut claims = Vec::new();
        self.reader.facets.pinned.claims(Direction::Upstream).read(node, &mut claims, |_| true)?;
        for claim in claims.iter_mut().filter(|it| it.claimant.kind() == Kind::Source) {
            // The edge of a one-off job is reported by that job's run, also where it leads from one dataset to another.
            if self.reader.facets.pinned.name(claim.claimant)?.name.starts_with(QUERIES_INTO) {
                let job = [node, claim.peer].into_iter().find(|it| it.kind() == Kind::Job);
                claim.claimant = job.or(writers.first().copied()).unwrap_or(claim.claimant);
            }
        }
        let mut claimed = Claimed { moved: claims.iter().map(|it| it.peer).collect(), ..Claimed::default() };
        for &job in claimed.moved.iter().filter(|it| it.kind() == Kind::Job && node.kind() == Kind::Dataset) {
            claimed.of_jobs.extend(Some(self.claimed(job)?).filter(|it| !it.stated.is_empty()));
        }
        for claim in claims.iter().filter(|it| !writers.contains(&it.claimant)) {
            claimed.moved.remove(&claim.peer);
            if claim.claimant.kind() != Kind::Job {
                claimed.stated.insert(claim.peer, TimeSet::default());
                claimed.has_stated_job |= claim.peer.kind() == Kind::Job && node.kind() == Kind::Dataset;
            }
        }
        for claim in claims.iter().filter(|it| it.claimant.kind() == Kind::Job) {
            claimed.stated.entry(claim.peer).and_modify(|times| times.add(claim.interval()));
        }
        Ok(self.claimed.entry(node).or_insert(claimed.into()).clone())
    }

    /// When in `window` a job claimed an edge from one node to another.
    fn reported(&mut self, source: NodeId, target: NodeId, window: Interval) -> Result<TimeSet> {
        if let Some(by_jobs) = self.claimed(target)?.stated.get(&source) {
            return Ok(by_jobs.within(window).collect());
        }
        let hops = self.reader.facets.pinned.hops(Direction::Upstream, target, window.start)?;
        Ok(self.view.open_within(hops, window).filter(|it| it.0 == source).map(|it| it.1).collect())
    }

    /// Those of the [`unreported`](Self::unreported) sources of a dbt model that its runs are taken to read: a
    /// manifest lists its parents, and dbt's events leave some out.
    pub fn implied(&mut self, dataset: NodeId, window: Interval) -> Result<BTreeMap<NodeId, TimeSet>> {
        if self.reader.facets.named(dataset, &Profile::OF_DBT, Time::MAX.previous())?.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut has_runs = false;
        for job in self.reader.jobs(dataset, true)? {
            has_runs |= !self.log_of(job)?.until(window.end).is_empty();
        }
        if has_runs { self.unreported(dataset, window) } else { Ok(BTreeMap::new()) }
    }
}
