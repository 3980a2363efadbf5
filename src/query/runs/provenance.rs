//! Which runs wrote a dataset and what they read. `trace` and `taint` both build on this.

use std::cell::OnceCell;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::HashMap;

use super::log::{Index, Log};
use super::parents::{Deeds, UnseenDeeds};
use super::reader::RunReader;
use super::remembered::{Claimed, TableFacts};
use super::span::RunSpan;
use super::steps::Steps;
use crate::facets::Profile;
use crate::model::{
    Access, Direction, Extent, Interval, Kind, Node, NodeId, Partition, Run, Time, TimeSet, set_of,
};
use crate::query::catalog::{identities, is_test_job};
use crate::query::doubts::bound_by_renames;
use crate::query::view::{Mode, View};
use crate::sql::{Fill, Script, Surroundings};
use crate::storage::Relations;
use crate::storage::schema::{OVERRIDES, OverrideRow, Verb};
use crate::{Error, Result};

/// What a run read of a dataset.
#[derive(Clone)]
pub(crate) struct Read {
    pub dataset: NodeId,
    pub partition: Partition,
    /// The version of the table, if the run says which.
    pub version: Option<String>,
}

impl Read {
    pub fn whole(dataset: NodeId) -> Self {
        Self { dataset, partition: Partition::default(), version: None }
    }
}

/// A run, whose inputs and outputs can be found without a search.
pub(crate) struct IndexedRun {
    run: Run,
    /// Positions, by dataset and by whether it is an output.
    places: HashMap<(NodeId, bool), usize>,
    pub script: OnceCell<Rc<Script>>,
    pub is_on_parent: OnceCell<bool>,
    pub written_views: OnceCell<Rc<[NodeId]>>,
    pub(super) steps: OnceCell<Option<Rc<Steps>>>,
}

impl IndexedRun {
    fn new(run: Run) -> Self {
        let sides = [(&run.inputs, false), (&run.outputs, true)].into_iter();
        let places = sides
            .flat_map(|(side, writes)| side.iter().enumerate().map(move |(at, it)| ((it.id, writes), at)));
        Self {
            places: places.collect(),
            run,
            script: OnceCell::new(),
            is_on_parent: OnceCell::new(),
            written_views: OnceCell::new(),
            steps: OnceCell::new(),
        }
    }

    pub fn input(&self, dataset: NodeId) -> Option<&Access> {
        self.places.get(&(dataset, false)).map(|&at| &self.run.inputs[at])
    }

    pub fn output(&self, dataset: NodeId) -> Option<&Access> {
        self.places.get(&(dataset, true)).map(|&at| &self.run.outputs[at])
    }

    /// Its inputs, or those `among` some datasets, in order.
    fn inputs_among(&self, among: Option<&[NodeId]>) -> Vec<&Access> {
        let Some(among) = among else { return self.run.inputs.iter().collect() };
        let places = set_of(among.iter().filter_map(|&id| self.places.get(&(id, false))));
        places.into_iter().map(|&at| &self.run.inputs[at]).collect()
    }
}

impl std::ops::Deref for IndexedRun {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.run
    }
}

/// The digest of some SQL, the inputs and the outputs of its run, and what lies around it.
type ScriptKey = (u128, [Vec<NodeId>; 2], Surroundings);

/// The runs behind one question, with all that has been read of them so far.
pub(crate) struct Provenance<'a> {
    pub view: View<'a>,
    pub reader: RunReader<'a>,
    /// The edges that someone has unlinked.
    hidden: HashMap<(NodeId, NodeId), TimeSet>,
    /// When someone has retired each job.
    retired: HashMap<NodeId, Vec<Time>>,
    /// When someone has called each dataset clean, and which part of it.
    pub cleanings: HashMap<NodeId, Vec<(Time, Partition)>>,
    /// When the question calls all of some datasets bad, whatever a run has put into them.
    pub(super) assumed: HashMap<NodeId, TimeSet>,
    pub(super) tables: HashMap<NodeId, Rc<TableFacts>>,
    pub(super) claimed: HashMap<NodeId, Rc<Claimed>>,
    /// The datasets whose unreported sources were asked for, and whether they never have any, if that is known.
    pub(super) all_reported: HashMap<NodeId, Option<bool>>,
    pub(super) scripts: HashMap<ScriptKey, Rc<Script>>,
    pub(super) deeds: HashMap<NodeId, Rc<Deeds>>,
    pub(super) unseen_deeds: Option<UnseenDeeds<'a>>,
    bound: HashMap<(NodeId, Direction), Rc<BTreeMap<NodeId, TimeSet>>>,
    job_logs: HashMap<NodeId, Rc<Log>>,
    /// By job, and by whether they are of writes.
    indexes: HashMap<(NodeId, bool), Rc<Index>>,
    /// By dataset, and by whether they are of its writers.
    logs: HashMap<(NodeId, bool), Rc<Log>>,
    runs: HashMap<u64, Rc<IndexedRun>>,
    /// For a dataset, the completed writes of each version, the earliest first.
    versions: HashMap<NodeId, HashMap<String, Vec<RunSpan>>>,
}

impl<'a> Provenance<'a> {
    pub fn new(view: View<'a>) -> Result<Self> {
        view.check_horizon()?;
        if view.mode != Mode::At {
            return Err(Error::invalid("runs are followed as of an instant, not over a window"));
        }
        let reader = RunReader::new(view.snapshot)?;
        let pinned = &reader.facets.pinned;
        let mut hidden = HashMap::<_, TimeSet>::default();
        let mut retired = HashMap::<_, Vec<_>>::default();
        let mut cleanings = HashMap::<_, Vec<_>>::default();
        for row in OVERRIDES.open(&view.graph().txn).all() {
            let row @ OverrideRow { source, target, start, end, .. } = row?;
            match row.verb {
                _ if !(view.graph().shows(source) && view.graph().shows(target)) => {}
                Verb::Unlink if row.stands() => {
                    let edge = (pinned.resolve(source)?, pinned.resolve(target)?);
                    hidden.entry(edge).or_default().add(Interval { start, end });
                }
                Verb::Retire if row.stands() => {
                    retired.entry(pinned.resolve(source)?).or_default().push(start);
                }
                Verb::Clean if row.stands() => {
                    let partition = match target.kind() {
                        Kind::Source => pinned.name(target)?.name.into(),
                        _ => reader.naming.partition(pinned.name(source)?).unwrap_or_default(),
                    };
                    cleanings
                        .entry(pinned.resolve(source)?)
                        .or_default()
                        .push((start, Partition::parse(&partition)));
                }
                _ => {}
            }
        }
        Ok(Self {
            view,
            reader,
            hidden,
            retired,
            cleanings,
            assumed: HashMap::default(),
            tables: HashMap::default(),
            claimed: HashMap::default(),
            all_reported: HashMap::default(),
            scripts: HashMap::default(),
            deeds: HashMap::default(),
            unseen_deeds: None,
            bound: HashMap::default(),
            job_logs: HashMap::default(),
            indexes: HashMap::default(),
            logs: HashMap::default(),
            runs: HashMap::default(),
            versions: HashMap::default(),
        })
    }

    /// The graph during as much of `window` as the store remembers.
    pub fn during(&self, window: Interval) -> View<'a> {
        let start = window.start.max(self.view.snapshot.head.forgotten);
        View { mode: Mode::During, window: Interval { start, ..window }, ..self.view }
    }

    /// The views of a table, or the tables of a view, that a rename has parted from their edge. Each comes with when.
    pub(super) fn bound(
        &mut self,
        node: NodeId,
        direction: Direction,
    ) -> Result<Rc<BTreeMap<NodeId, TimeSet>>> {
        let ever = self.during(Interval { start: Time::MIN, ..self.view.window });
        Ok(match self.bound.entry((node, direction)) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(unknown) => unknown
                .insert(bound_by_renames(ever, &mut self.reader.facets, node, direction)?.into())
                .clone(),
        })
    }

    /// Lets go of the runs that have been read, for a pass over all of them.
    pub fn forget_runs(&mut self) {
        self.job_logs.clear();
        self.runs.clear();
    }

    /// The listed id of a node that must be a dataset.
    pub fn dataset(&self, node: NodeId) -> Result<NodeId> {
        let pinned = &self.reader.facets.pinned;
        match node.kind() {
            Kind::Dataset => pinned.resolve(node),
            kind => Err(Error::invalid(format!("{} is a {kind}; name a dataset", pinned.name(node)?))),
        }
    }

    pub fn name(&self, node: NodeId) -> Result<Node> {
        Ok(self.reader.facets.pinned.name(node)?.to_node())
    }

    /// The runs that wrote a dataset, or that read it.
    pub fn log(&mut self, dataset: NodeId, writers: bool) -> Result<Rc<Log>> {
        self.view.check_cancelled()?;
        if let Some(log) = self.logs.get(&(dataset, writers)) {
            return Ok(log.clone());
        }
        let mut indexes = Vec::new();
        for job in self.reader.jobs(dataset, writers)? {
            if !self.indexes.contains_key(&(job, writers)) {
                let index = Index::new(&*self.log_of(job)?, writers, &mut self.reader)?;
                self.indexes.insert((job, writers), Rc::new(index));
            }
            indexes.extend(self.indexes.get(&(job, writers)).cloned());
        }
        let log = Rc::new(Log::of_dataset(dataset, &indexes));
        Ok(self.logs.entry((dataset, writers)).or_insert(log).clone())
    }

    /// All the runs of a job.
    pub fn log_of(&mut self, job: NodeId) -> Result<Rc<Log>> {
        self.view.check_cancelled()?;
        if let Some(log) = self.job_logs.get(&job) {
            return Ok(log.clone());
        }
        let log = Rc::new(Log::of_job(job, &mut self.reader)?);
        Ok(self.job_logs.entry(job).or_insert(log).clone())
    }

    pub fn has_runs(&mut self, job: Option<NodeId>) -> Result<bool> {
        job.map_or(Ok(false), |job| Ok(!self.log_of(job)?.until(Time::MAX).is_empty()))
    }

    pub fn run(&mut self, span: &RunSpan) -> Result<Rc<IndexedRun>> {
        if let Some(run) = self.runs.get(&span.row.number) {
            return Ok(run.clone());
        }
        let run = Rc::new(IndexedRun::new(self.reader.run(&span.row)?));
        Ok(self.runs.entry(span.row.number).or_insert(run).clone())
    }

    /// Whether someone has retired a job at some time in `window`.
    pub fn was_retired(&self, job: NodeId, window: Interval) -> bool {
        self.retired.get(&job).is_some_and(|times| times.iter().any(|&it| window.contains(it)))
    }

    /// Whether someone has unlinked any edge.
    pub fn has_unlinks(&self) -> bool {
        !self.hidden.is_empty()
    }

    fn is_hidden(&self, edge: (NodeId, NodeId), span: &RunSpan) -> bool {
        self.hidden.get(&edge).is_some_and(|times| times.covers(span.reading()))
    }

    pub fn wrote(&mut self, span: &RunSpan, dataset: NodeId) -> Result<bool> {
        let named = self.reader.named(&span.row)?.written.contains(&dataset);
        Ok(named
            && (!self.has_unlinks()
                || !self.is_hidden((span.row.job, dataset), span)
                    && !self.is_hidden((self.actor(span.row.job, dataset)?, dataset), span)))
    }

    /// The node that stands in the graph for those runs of a job that write `output`.
    pub fn actor(&self, job: NodeId, output: NodeId) -> Result<NodeId> {
        identities::identity(self.view.snapshot, job, output)
    }

    /// The partitions of a dataset that a run wrote, or the whole if it names none.
    pub fn written_parts(&mut self, span: &RunSpan, dataset: NodeId) -> Result<Vec<Partition>> {
        let run = self.run(span)?;
        let parts = run.output(dataset).map(|output| &output.parts);
        Ok(parts.map_or_else(
            || vec![Partition::default()],
            |parts| parts.iter().map(|it| it.partition.clone()).collect(),
        ))
    }

    /// Whether a run only tested what it names as its inputs.
    pub fn is_test(&mut self, span: &RunSpan) -> Result<bool> {
        if !self.reader.named(&span.row)?.written.is_empty() {
            return Ok(false);
        }
        let run = self.reader.run(&span.row)?;
        let asserts = run.inputs.iter().flat_map(|it| &it.facets).any(|it| it.name() == Profile::ASSERTIONS);
        Ok(asserts || is_test_job(&run.job_facets))
    }

    /// All that a run read, unless someone has unlinked it.
    pub fn inputs(&mut self, span: &RunSpan) -> Result<Vec<Read>> {
        self.inputs_among(span, None)
    }

    fn inputs_among(&mut self, span: &RunSpan, among: Option<&[NodeId]>) -> Result<Vec<Read>> {
        let run = self.run(span)?;
        let shown = run
            .inputs_among(among)
            .into_iter()
            .filter(|input| !self.is_hidden((input.id, span.row.job), span));
        let parts = shown.flat_map(|input| input.parts.iter().map(move |part| (input, part)));
        Ok(parts
            .map(|(input, part)| Read {
                dataset: input.id,
                partition: part.partition.clone(),
                // The version of a folder is not its table's.
                version: if part.extent == Extent::Folder { None } else { input.version.clone() },
            })
            .collect())
    }

    /// Whether a run's `lineage` facet says what feeds `output`.
    pub fn lists(&mut self, span: &RunSpan, output: NodeId) -> Result<bool> {
        if !self.reader.named(&span.row)?.explicit {
            return Ok(false);
        }
        let events = self.reader.event_edges(&span.row)?;
        let names = (&self.reader.facets.pinned).names(output)?;
        Ok(events.iter().any(|edges| names.iter().any(|&name| edges.lists(name))))
    }

    /// What a run read to write `output`: all of its inputs, unless a `lineage` facet says which.
    /// If only some datasets are of interest, it looks `among` those.
    pub fn inputs_of(
        &mut self,
        span: &RunSpan,
        output: NodeId,
        among: Option<&[NodeId]>,
    ) -> Result<Vec<Read>> {
        let mut inputs = self.inputs_among(span, among)?;
        let actor = self.actor(span.row.job, output)?;
        if let Some(mut inputs) = self.inputs_by_steps(span, output, &inputs)? {
            inputs
                .retain(|input| [actor, output].iter().all(|&to| !self.is_hidden((input.dataset, to), span)));
            return Ok(inputs);
        }
        if self.lists(span, output)? {
            let events = self.reader.event_edges(&span.row)?;
            let pinned = &self.reader.facets.pinned;
            let mut feeding = HashMap::<_, Vec<_>>::default();
            for (source, target) in events.iter().flat_map(|edges| edges.listed()) {
                let edge = (pinned.resolve(source)?, pinned.resolve(target)?);
                feeding.entry(edge.1).or_default().extend((!self.is_hidden(edge, span)).then_some(edge.0));
            }
            // A source that the run has written too brings its own sources along.
            let mut sources = BTreeSet::new();
            let mut pending = vec![output];
            while let Some(target) = pending.pop() {
                let direct = feeding.remove(&target).unwrap_or_default();
                pending.extend(
                    direct.into_iter().filter(|&it| sources.insert(it) && it.kind() == Kind::Dataset),
                );
            }
            inputs.retain(|input| sources.contains(&input.dataset));
        }
        if let Some(sql) = self.script(span)?.of(output) {
            inputs.retain(|input| !sql.unread.contains(&input.dataset));
            if sql.fill == Fill::Refresh {
                inputs.extend(self.sources_of(output, span)?.into_iter().map(Read::whole));
            }
        }
        inputs.retain(|input| !self.is_hidden((input.dataset, actor), span));
        if actor != span.row.job && !self.lists(span, output)? {
            let feeding = |node| -> Result<BTreeSet<NodeId>> {
                let hops = self.reader.facets.pinned.hops(Direction::Upstream, node, span.row.last)?;
                Ok(hops
                    .iter()
                    .filter(|hop| hop.interval().contains(span.row.last))
                    .map(|hop| hop.peer)
                    .collect())
            };
            // The flow says which of the run's inputs fed it.
            let writers = feeding(output)?;
            if writers.contains(&actor) && !writers.contains(&span.row.job) {
                let sources = feeding(actor)?;
                inputs.retain(|input| sources.contains(&input.dataset));
            }
        }
        Ok(inputs)
    }

    /// Whether a run names no output, and may have written `dataset` as its job does. One that completes and names
    /// its inputs has said all.
    pub fn may_have_written(&mut self, span: &RunSpan, dataset: NodeId) -> Result<bool> {
        let named = self.reader.named(&span.row)?;
        Ok(named.written.is_empty()
            && self.run(span)?.outputs.is_empty()
            && (!span.is_completed() || named.read.is_empty())
            && self.usual(span, dataset, Direction::Downstream)?.contains(&dataset))
    }

    /// The last write of a version by the end of `reader`, other than its own.
    pub fn write_of(
        &mut self,
        Read { dataset, version, .. }: &Read,
        reader: &RunSpan,
    ) -> Result<Option<RunSpan>> {
        let Some(version) = version else {
            return Ok(self.writes_of_namesake(*dataset, reader)?.first().copied());
        };
        if !self.versions.contains_key(dataset) {
            let mut writes = HashMap::<_, Vec<_>>::default();
            for span in self.log(*dataset, true)?.until(Time::MAX).iter().filter(|it| it.is_completed()) {
                let outputs = self.reader.outputs(&span.row)?;
                let version = outputs.into_iter().find(|it| it.id == *dataset).and_then(|it| it.version);
                version.into_iter().for_each(|version| writes.entry(version).or_default().push(*span));
            }
            self.versions.insert(*dataset, writes);
        }
        let writes = self.versions.get(dataset).and_then(|writes| writes.get(version));
        let mut others = writes.into_iter().flatten().filter(|write| write.row.number != reader.row.number);
        // Clocks differ, so a version may seem to be read before it is written.
        Ok(others.clone().rfind(|write| reader.reading().end > write.end).or(others.next()).copied())
    }
}
