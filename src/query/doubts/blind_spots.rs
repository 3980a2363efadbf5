//! Jobs whose reads or writes could not all be seen.
//!
//! What such a job reads may be any table of its namespace. That is stored once for the job, and not as edges.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use super::{Doubt, Reason};
use crate::facets::{BlindSpots, Named, SqlText};
use crate::model::{Direction, Facet, Interval, Kind, Node, NodeId, Note, NoteCode, Time, set_of};
use crate::naming::ends_with_parts;
use crate::query::catalog::{FacetReader, identities};
use crate::query::view::View;
use crate::storage::Relations;
use crate::storage::schema::Observation;
use crate::{Result, words};

/// A job with no edges has nothing that could end. It counts for this long after it last ran.
const RECENT: Duration = Duration::from_hours(62 * 24);

/// The tables that a blind job may read.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Range {
    /// In its standard form. Empty for all.
    namespace: String,
    /// The word that their names end in, unless it may be any.
    word: Option<String>,
}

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
    all: Vec<Rc<BlindJob>>,
    jobs: BTreeMap<Range, Vec<Rc<BlindJob>>>,
    /// The datasets by the last word of their names, once a job with no namespace has asked.
    by_word: Option<BTreeMap<String, Vec<NodeId>>>,
}

impl<'a> BlindJobs<'a> {
    pub fn new(view: View<'a>) -> Result<Self> {
        let reader = FacetReader::new(view.snapshot);
        let holder = reader.pinned.id(Observation::BLIND_SPOTS_HOLDER)?;
        let mut this = Self {
            view,
            reader,
            holder,
            has_exports: false,
            all: Vec::new(),
            jobs: BTreeMap::new(),
            by_word: None,
        };
        let Some(holder) = holder else { return Ok(this) };
        for (_, series) in this.reader.series(holder, Observation::BLIND_SPOTS)? {
            view.check_cancelled()?;
            let job = NodeId(series as u32);
            let said = this.at(job, view.window.start)?;
            let mut later = this.reader.observed(holder, series..series + 1, view.window)?;
            let last = later.last().map(|it| it.time).or(said.first().map(|it| it.0));
            let mut facets = Vec::from_iter(said.into_iter().map(|it| it.1));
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
    fn at(&mut self, job: NodeId, time: Time) -> Result<Vec<(Time, Facet)>> {
        let Some(holder) = self.holder else { return Ok(Vec::new()) };
        let series = Observation::series(Observation::BLIND_SPOTS, job);
        let said = self.reader.latest_of_each(holder, series..series + 1, time)?;
        let sql = self.reader.last_sent(job, Facet::name_hash(SqlText::NAME), time)?.map(|it| it.0);
        Ok(said.into_iter().filter(|it| Some(it.0.time) >= sql).map(|it| (it.0.time, it.1)).collect())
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
        // A manifest ends the edge into a hook that it lacks.
        let is_hook = !self.reader.pinned.hops(Direction::Upstream, job, Time::MIN)?.is_empty()
            && self.reader.is_of_a_project(job, last)?;
        let is_recent = !is_hook && (is_script || self.view.window.start.since(last) <= RECENT);
        Ok(has_edge
            || last >= self.view.window.start
            || !had_edge && (is_recent || self.reader.has_edge(job, self.view.window)?))
    }

    fn add(&mut self, job: NodeId, spots: BlindSpots) -> Result<()> {
        let is_unplaced = spots.namespace.is_empty();
        // Another event of the run has named its datasets.
        if is_unplaced && spots.words.is_some() && self.reader.has_edge(job, self.view.window)? {
            return Ok(());
        }
        let mut outputs = Vec::new();
        for (named, reason) in
            [(&spots.from_anything, Reason::UnseenReads), (&spots.from_files, Reason::Files)]
        {
            for node in named.iter().map(Named::node) {
                outputs.extend(self.datasets_named(&node)?.into_iter().map(|id| (id, reason)));
            }
        }
        self.has_exports |= spots.exports;
        let name = words::name(&self.view.snapshot.node(job)?);
        let namespace = if is_unplaced {
            String::new()
        } else {
            self.view.snapshot.naming()?.namespace(&spots.namespace)
        };
        let words = spots.words.clone().map_or(vec![None], |words| words.into_iter().map(Some).collect());
        let blind = Rc::new(BlindJob { job, spots, outputs, name });
        for word in words {
            self.jobs.entry(Range { namespace: namespace.clone(), word }).or_default().push(blind.clone());
        }
        self.all.push(blind);
        Ok(())
    }

    /// A name with no namespace may be any that ends like it.
    fn datasets_named(&mut self, name: &Node) -> Result<Vec<NodeId>> {
        let pinned = &self.reader.pinned;
        if !name.namespace().is_empty() {
            return Ok(Vec::from_iter(pinned.listed_id(self.view.snapshot.naming()?.table(name.as_ref()))?));
        }
        if self.by_word.is_none() {
            let mut by_word = BTreeMap::<_, Vec<_>>::new();
            for id in self.view.graph().ids(Kind::Dataset) {
                by_word.entry(last_word(pinned.name(id)?.name)).or_default().push(id);
            }
            self.by_word = Some(by_word);
        }
        let wanted = name.name().to_lowercase();
        let mut found = Vec::new();
        for &id in self.by_word.iter().filter_map(|it| it.get(&last_word(&wanted))).flatten() {
            let own = pinned.name(id)?.name.to_lowercase();
            if own == wanted || ends_with_parts(&own, &wanted) || ends_with_parts(&wanted, &own) {
                found.push(pinned.resolve(id)?);
            }
        }
        Ok(found)
    }

    /// For each range that has blind jobs, those of `nodes` that are datasets in it.
    fn by_range(&self, nodes: impl Iterator<Item = NodeId>) -> Result<BTreeMap<Range, Vec<NodeId>>> {
        let mut pinned = self.view.graph().pin();
        let mut standard = foldhash::HashMap::<String, String>::default();
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for dataset in nodes.filter(|id| id.kind() == Kind::Dataset) {
            pinned.renew();
            for name in (&pinned).names(dataset)? {
                let name = pinned.name(name)?;
                if !standard.contains_key(name.namespace) {
                    standard.insert(
                        name.namespace.into(),
                        self.view.snapshot.naming()?.namespace(name.namespace),
                    );
                }
                let is_table = !name.name.contains('/');
                for namespace in
                    [Some(&*standard[name.namespace]), is_table.then_some("")].into_iter().flatten()
                {
                    for word in [None, Some(last_word(name.name))] {
                        let range = Range { namespace: namespace.into(), word };
                        if self.jobs.contains_key(&range) {
                            found.entry(range).or_default().push(dataset);
                        }
                    }
                }
            }
        }
        Ok(found)
    }

    /// Those in which blind jobs may read a dataset.
    pub fn ranges_of(&self, dataset: NodeId) -> Result<Vec<Range>> {
        if self.jobs.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.by_range([dataset].into_iter())?.into_keys().collect())
    }

    /// Those from a dataset that it has in common with all of a range.
    pub fn within(&self, range: &Range, from: NodeId) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        for blind in self.jobs.get(range).into_iter().flatten() {
            doubts.extend(blind.spots.writes.then(|| blind.doubt(from, blind.job, Reason::UnseenWrites)));
            let outputs = blind.outputs.iter().filter(|it| it.1 == Reason::UnseenReads).map(|it| it.0);
            // A text that names its own output has not thereby read it.
            let mut ends = Vec::from_iter(outputs.filter(|&it| range.word.is_none() || it != from));
            if !ends.is_empty() || range.namespace.is_empty() && range.word.is_some() {
                ends.insert(0, blind.job);
            }
            doubts.extend(ends.into_iter().map(|to| blind.doubt(from, to, Reason::UnseenReads)));
        }
        doubts
    }

    /// Those from exports to loads.
    pub(super) fn through_files(&self, nodes: &[NodeId], direction: Direction) -> Result<Vec<Doubt>> {
        let mut doubts = Vec::new();
        if !self.has_exports {
            return Ok(doubts);
        }
        let reached = set_of(nodes.iter().copied());
        let in_reach = self.by_range(nodes.iter().copied())?;
        let exporters = Vec::from_iter(self.all.iter().filter(|it| it.spots.exports));
        let loads = self.all.iter().flat_map(|it| {
            it.outputs.iter().filter(|it| it.1 == Reason::Files).map(move |output| (it, output.0))
        });
        if direction == Direction::Downstream {
            let is_blind = |range: &Range| self.jobs[range].iter().any(|it| it.spots.exports_anything);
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

    /// Those between whole ranges and their blind jobs.
    pub(super) fn unseen(&self, nodes: &[NodeId], direction: Direction) -> Result<Vec<Doubt>> {
        let mut doubts = Vec::new();
        if self.jobs.is_empty() {
            return Ok(doubts);
        }
        for (range, datasets) in self.by_range(nodes.iter().copied())? {
            let within = self.within(&range, datasets[0]).into_iter();
            doubts.extend(
                within.filter(|it| direction == Direction::Downstream || it.reason == Reason::UnseenWrites),
            );
        }
        if direction == Direction::Upstream {
            doubts.extend(self.unseen_sources(&set_of(nodes.iter().copied()))?);
        }
        Ok(doubts)
    }

    /// Those from the outputs of blind jobs among some nodes, up to all that the jobs may read.
    fn unseen_sources(&self, nodes: &BTreeSet<NodeId>) -> Result<Vec<Doubt>> {
        let mut doubts = Vec::new();
        let mut members = None;
        for (range, jobs) in &self.jobs {
            let outputs = jobs.iter().flat_map(|job| job.outputs.iter().map(move |output| (job, output)));
            let mut reached = outputs.filter(|(_, it)| it.1 == Reason::UnseenReads && nodes.contains(&it.0));
            let Some((job, &(output, reason))) = reached.next() else { continue };
            let members = match &members {
                Some(members) => members,
                None => members.insert(self.by_range(self.view.all()?.iter())?),
            };
            let sources = self.heard_of(members.get(range).map_or(&[], Vec::as_slice))?;
            doubts.extend(sources.into_iter().map(|to| job.doubt(output, to, reason)));
        }
        Ok(doubts)
    }

    /// Those of some datasets that had been heard of by the end of the view.
    fn heard_of(&self, datasets: &[NodeId]) -> Result<Vec<NodeId>> {
        let mut reader = FacetReader::new(self.view.snapshot);
        let so_far = Interval { start: Time::MIN, ..self.view.window };
        let mut found = Vec::new();
        for &dataset in datasets {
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
        let place = if namespace.is_empty() { String::new() } else { format!(" in {namespace}") };
        let text = match reason {
            Reason::UnseenReads if self.spots.words.is_some() => {
                format!("{name} may read any table that its SQL names: {cause}.")
            }
            Reason::Files => {
                format!("{name} reads files, which another job may have written. If so, `link` the tables.")
            }
            Reason::UnseenWrites => format!("{name} may read and write any table{place}: {cause}."),
            _ => format!("{name} may read any table{place}: {cause}."),
        };
        Doubt { by: Some(self.job), ..Doubt::new(from, to, reason, Note::new(NoteCode::SqlUnknown, text)) }
    }
}

fn last_word(name: &str) -> String {
    BlindSpots::words_of(name).next_back().unwrap_or_default()
}
