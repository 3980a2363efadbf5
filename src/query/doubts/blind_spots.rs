//! Jobs whose reads or writes could not all be seen.
//!
//! What such a job reads may be any table of its namespace. That is stored once for the job, and not as edges.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Doubt, Reason};
use crate::facets::{BlindSpots, Named, SqlText};
use crate::model::{Direction, Facet, Interval, Kind, NodeId, Note, NoteCode, Time};
use crate::query::catalog::{FacetReader, identities};
use crate::query::view::View;
use crate::storage::Relations;
use crate::storage::schema::Observation;
use crate::{Result, words};

/// A job with no edges has nothing that could end. It counts for this long after it last ran.
const RECENT: Duration = Duration::from_hours(62 * 24);

struct BlindJob {
    job: NodeId,
    spots: BlindSpots,
    /// Its outputs that come from what was not seen.
    outputs: Vec<(NodeId, Reason)>,
    name: String,
}

/// Those of one view.
pub(crate) struct BlindJobs<'a> {
    view: View<'a>,
    reader: FacetReader<'a>,
    holder: Option<NodeId>,
    has_exports: bool,
    /// By the standard form of their namespace.
    jobs: BTreeMap<String, Vec<BlindJob>>,
}

impl<'a> BlindJobs<'a> {
    pub(super) fn new(view: View<'a>) -> Result<Self> {
        let reader = FacetReader::new(view.snapshot);
        let holder = reader.pinned.id(Observation::BLIND_SPOTS_HOLDER)?;
        let mut this = Self { view, reader, holder, has_exports: false, jobs: BTreeMap::new() };
        let Some(holder) = holder else { return Ok(this) };
        for (_, series) in this.reader.series(holder, Observation::BLIND_SPOTS)? {
            view.check_cancelled()?;
            let job = NodeId(series as u32);
            let mut facets = this.at(job, view.window.start)?;
            let mut later = this.reader.observed(holder, series..series + 1, view.window)?;
            let last = later
                .last()
                .or(this
                    .reader
                    .latest_of_each(holder, series..series + 1, view.window.start)?
                    .first()
                    .map(|it| &it.0))
                .map(|it| it.time);
            later.dedup_by_key(|it| it.facet);
            for observation in later {
                facets.push(this.reader.facet(observation.facet)?);
            }
            facets.dedup();
            if !facets.is_empty() && this.is_alive(job, last.unwrap_or(Time::MIN))? {
                facets.iter().filter_map(BlindSpots::of).try_for_each(|spots| this.add(job, spots))?;
            }
        }
        Ok(this)
    }

    /// What a job had last said by `time`, unless it has sent SQL with no blind spot since.
    fn at(&mut self, job: NodeId, time: Time) -> Result<Vec<Facet>> {
        let Some(holder) = self.holder else { return Ok(Vec::new()) };
        let series = Observation::series(Observation::BLIND_SPOTS, job);
        let said = self.reader.latest_of_each(holder, series..series + 1, time)?;
        let sql = self.reader.last_sent(job, Facet::name_hash(SqlText::NAME), time)?.map(|it| it.0);
        Ok(said.into_iter().filter(|it| Some(it.0.time) >= sql).map(|it| it.1).collect())
    }

    pub fn is_blind(&mut self, job: NodeId, time: Time) -> Result<bool> {
        Ok(!self.at(job, time)?.is_empty())
    }

    /// False once its writes have been replaced, or it has been retired.
    fn is_alive(&mut self, job: NodeId, last: Time) -> Result<bool> {
        let (mut has_edge, mut had_edge) = (false, false);
        for actor in identities::with_identities(self.view.snapshot, job)? {
            let hops = self.reader.pinned.hops(Direction::Downstream, actor, Time::MIN)?;
            had_edge |= !hops.is_empty();
            has_edge |= self.view.open(hops).next().is_some();
        }
        let is_script = self.reader.has(job, Observation::series(Observation::SCRIPTS, job))?;
        let is_recent = is_script || self.view.window.start.since(last) <= RECENT;
        Ok(has_edge
            || last >= self.view.window.start
            || !had_edge && (is_recent || self.reader.has_edge(job, self.view.window)?))
    }

    fn add(&mut self, job: NodeId, spots: BlindSpots) -> Result<()> {
        let mut outputs = Vec::new();
        for (named, reason) in
            [(&spots.from_anything, Reason::UnseenReads), (&spots.from_files, Reason::Files)]
        {
            for node in named.iter().map(Named::node) {
                let table = self.view.snapshot.naming()?.table(node.as_ref());
                outputs.extend(self.reader.pinned.listed_id(table)?.map(|id| (id, reason)));
            }
        }
        self.has_exports |= spots.exports;
        let name = words::name(&self.view.snapshot.node(job)?);
        let namespace = self.view.snapshot.naming()?.namespace(&spots.namespace);
        self.jobs.entry(namespace).or_default().push(BlindJob { job, spots, outputs, name });
        Ok(())
    }

    /// For each namespace that has blind jobs, those of `nodes` that are datasets in it.
    fn by_namespace(&self, nodes: impl Iterator<Item = NodeId>) -> Result<BTreeMap<String, Vec<NodeId>>> {
        let (mut pinned, mut as_sent) = (self.view.graph().pin(), BTreeMap::<String, Vec<_>>::new());
        for (place, dataset) in nodes.filter(|id| id.kind() == Kind::Dataset).enumerate() {
            pinned.renew();
            for name in (&pinned).names(dataset)? {
                as_sent.entry(pinned.name(name)?.namespace.into()).or_default().push((place, dataset));
            }
        }
        let mut found = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (namespace, datasets) in as_sent {
            found.entry(self.view.snapshot.naming()?.namespace(&namespace)).or_default().extend(datasets);
        }
        found.retain(|namespace, _| self.jobs.contains_key(namespace));
        Ok(found
            .into_iter()
            .map(|(namespace, datasets)| (namespace, datasets.into_values().collect()))
            .collect())
    }

    /// The namespaces in which blind jobs may read a dataset.
    pub fn namespaces_of(&self, dataset: NodeId) -> Result<Vec<String>> {
        if self.jobs.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.by_namespace([dataset].into_iter())?.into_keys().collect())
    }

    /// Those from a dataset that it has in common with all of its namespace.
    pub fn within(&self, namespace: &str, from: NodeId) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        for blind in self.jobs.get(namespace).into_iter().flatten() {
            doubts.extend(blind.spots.writes.then(|| blind.doubt(from, blind.job, Reason::UnseenWrites)));
            for &(output, _) in blind.outputs.iter().filter(|it| it.1 == Reason::UnseenReads) {
                doubts.extend([blind.job, output].map(|to| blind.doubt(from, to, Reason::UnseenReads)));
            }
        }
        doubts
    }

    /// Those from exports to loads.
    pub(super) fn through_files(&self, nodes: &[NodeId], direction: Direction) -> Result<Vec<Doubt>> {
        let mut doubts = Vec::new();
        if !self.has_exports {
            return Ok(doubts);
        }
        let reached = crate::model::set_of(nodes.iter().copied());
        let in_reach = self.by_namespace(nodes.iter().copied())?;
        let all = || self.jobs.values().flatten();
        let exporters = Vec::from_iter(all().filter(|it| it.spots.exports));
        let loads = all().flat_map(|it| {
            it.outputs.iter().filter(|it| it.1 == Reason::Files).map(move |output| (it, output.0))
        });
        if direction == Direction::Downstream {
            let is_blind =
                |namespace: &String| self.jobs[namespace].iter().any(|it| it.spots.exports_anything);
            let unseen = in_reach.iter().find(|it| is_blind(it.0)).map(|it| it.1[0]);
            if let Some(from) = exporters.iter().map(|it| it.job).find(|job| reached.contains(job)).or(unseen)
            {
                for (loader, output) in loads {
                    doubts.extend([loader.job, output].map(|to| loader.doubt(from, to, Reason::Files)));
                }
            }
        } else if let Some((loader, output)) = loads.into_iter().find(|it| reached.contains(&it.1)) {
            doubts.extend(exporters.iter().map(|exporter| loader.doubt(output, exporter.job, Reason::Files)));
        }
        Ok(doubts)
    }

    /// Those between whole namespaces and their blind jobs.
    pub(super) fn unseen(&self, nodes: &[NodeId], direction: Direction) -> Result<Vec<Doubt>> {
        let mut doubts = Vec::new();
        for (namespace, datasets) in
            self.by_namespace(nodes.iter().copied().filter(|_| !self.jobs.is_empty()))?
        {
            let (within, reached) = (self.within(&namespace, datasets[0]), crate::model::set_of(datasets));
            if direction == Direction::Downstream {
                doubts.extend(within);
                continue;
            }
            let (writers, readers): (Vec<_>, Vec<_>) =
                within.into_iter().partition(|it| it.reason == Reason::UnseenWrites);
            doubts.extend(writers);
            if let Some(read) = readers.iter().find(|it| reached.contains(&it.to)) {
                doubts.extend(self.all_in(&namespace)?.into_iter().map(|to| Doubt {
                    from: read.to,
                    to,
                    ..read.clone()
                }));
            }
        }
        Ok(doubts)
    }

    /// The datasets of a namespace that had been heard of by the end of the view.
    fn all_in(&self, namespace: &str) -> Result<Vec<NodeId>> {
        let mut reader = FacetReader::new(self.view.snapshot);
        let so_far = Interval { start: Time::MIN, ..self.view.window };
        let mut found = Vec::new();
        for dataset in self.by_namespace(self.view.all()?.iter())?.remove(namespace).unwrap_or_default() {
            let is_known = reader.has_edge(dataset, so_far)?
                || reader.seen(dataset, self.view.last_instant())?.is_some();
            found.extend(is_known.then_some(dataset));
        }
        Ok(found)
    }
}

impl BlindJob {
    fn doubt(&self, from: NodeId, to: NodeId, reason: Reason) -> Doubt {
        let Self { name, spots: BlindSpots { cause, namespace, .. }, .. } = self;
        let text = match reason {
            Reason::Files => {
                format!("{name} reads files, which another job may have written. If so, `link` the tables.")
            }
            Reason::UnseenWrites => format!("{name} may read and write any table in {namespace}: {cause}."),
            _ => format!("{name} may read any table in {namespace}: {cause}."),
        };
        Doubt { by: Some(self.job), ..Doubt::new(from, to, reason, Note::new(NoteCode::SqlUnknown, text)) }
    }
}
