//! From the records of runs to [`Run`]s, and back to the events that made them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::mentions::{Latest, Mentions};
use super::skipped::SkippedTasks;
use crate::facets::{Profile, SqlContext, Step};
use crate::model::{
    Access, Event, Facet, Interval, Kind, Meaning, Node, NodeId, Partition, Run, RunState, RunSummary, Time,
    map_of,
};
use crate::query::catalog::FacetReader;
use crate::query::view::Snapshot;
use crate::storage::schema::{
    BlobId, CHILDREN, Child, Detail, EVENTS, EventEdges, EventRow, RUN_IDS, RUNS, RunDetail, RunKey, RunRow,
    SUMMARIES, SummaryRow, USES, Use, run_id_bits,
};
use crate::storage::{Record, Relations, Table, read_event, read_step};
use crate::{Error, Naming, Result};

pub(crate) struct RunReader<'a> {
    pub(crate) facets: FacetReader<'a>,
    pub rows: Table<RunRow>,
    ids: Table<RunKey>,
    pub events: Table<EventRow>,
    uses: Table<Use>,
    pub children: Table<Child>,
    summaries: Table<SummaryRow>,
    pub naming: &'a Naming,
    /// By run number. Only what took much reading is kept.
    named: HashMap<u64, Arc<Named>>,
    /// The last that was worked out, with the edges that it is of. Most runs repeat the one before.
    last_named: Option<(Vec<BlobId>, Arc<Named>)>,
    pub(super) skipped: SkippedTasks,
    /// The answers of [`Self::jobs`], for datasets with many names.
    jobs: HashMap<(NodeId, bool), BTreeSet<NodeId>>,
}

/// How many names or events count as much reading.
const MANY: usize = 8;
const KEPT_RUNS: usize = 1 << 14;

/// What all of a run's events say about datasets, as those are listed.
#[derive(Default)]
pub(crate) struct Named {
    pub streaming: bool,
    /// Whether any has a `lineage` facet.
    pub explicit: bool,
    pub read: BTreeSet<NodeId>,
    pub written: BTreeSet<NodeId>,
}

impl Named {
    pub fn side(&self, written: bool) -> &BTreeSet<NodeId> {
        if written { &self.written } else { &self.read }
    }
}

/// The distinct blobs of some kind in `events`, each with the last time that it was sent.
fn last_sent(events: &[EventRow], blob: fn(&EventRow) -> BlobId) -> BTreeMap<BlobId, Time> {
    let mut sent = BTreeMap::new();
    for event in events.iter().filter(|event| blob(event) != BlobId::NONE) {
        sent.entry(blob(event)).and_modify(|time| *time = event.time.max(*time)).or_insert(event.time);
    }
    sent
}

impl<'a> RunReader<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Result<Self> {
        if snapshot.graph.known_at.is_some() {
            return Err(Error::invalid("runs are kept only as they are known now; ask the latest snapshot"));
        }
        Self::as_known_now(snapshot)
    }

    /// With an earlier commit's snapshot, the runs may have ids that it lacks.
    pub fn as_known_now(snapshot: &'a Snapshot) -> Result<Self> {
        let txn = &snapshot.graph.txn;
        Ok(Self {
            facets: FacetReader::new(snapshot),
            rows: RUNS.open(txn),
            ids: RUN_IDS.open(txn),
            events: EVENTS.open(txn),
            uses: USES.open(txn),
            children: CHILDREN.open(txn),
            summaries: SUMMARIES.open(txn),
            naming: snapshot.naming()?,
            named: HashMap::default(),
            last_named: None,
            skipped: SkippedTasks::new(),
            jobs: HashMap::default(),
        })
    }

    /// The jobs that have had a run that wrote a dataset, or that read it.
    pub fn jobs(&mut self, dataset: NodeId, writes: bool) -> Result<BTreeSet<NodeId>> {
        if let Some(jobs) = self.jobs.get(&(dataset, writes)) {
            return Ok(jobs.clone());
        }
        let names = (&self.facets.pinned).names(dataset)?;
        let mut jobs = BTreeSet::new();
        for &dataset in &names {
            let first = Use { dataset, writes, ..Use::MIN };
            for row in self.uses.scan(first, |row| (row.dataset, row.writes) == (dataset, writes)) {
                jobs.extend(
                    Some(row?.job)
                        .filter(|&job| job.kind() == Kind::Job && self.facets.snapshot.graph.shows(job)),
                );
            }
        }
        self.jobs.extend((names.len() > MANY).then(|| ((dataset, writes), jobs.clone())));
        Ok(jobs)
    }

    /// A job's runs, in the order in which they began.
    pub fn of_job(&mut self, job: NodeId) -> Result<Vec<RunRow>> {
        self.rows.scan(RunRow { job, ..RunRow::MIN }, |row| row.job == job).collect()
    }

    /// The last run of a job to begin by `time`.
    pub fn latest(&mut self, job: NodeId, time: Time) -> Result<Option<RunRow>> {
        self.rows
            .last(RunRow { job, first: Interval::instant(time).end, ..RunRow::MIN }, |row| row.job == job)
    }

    /// The same of a job that has several ids, as an upgrade has made their names one.
    pub fn latest_of_any_name(&mut self, job: NodeId, time: Time) -> Result<Option<RunRow>> {
        let mut last = None;
        for name in (&self.facets.pinned).names(job)? {
            last = last.into_iter().chain(self.latest(name, time)?).max_by_key(|it| it.first);
        }
        Ok(last)
    }

    /// The runs that name the run with this id as their parent.
    pub fn children_of(&mut self, parent: u128) -> Result<Vec<RunRow>> {
        let children = self.children.scan(Child { parent, ..Child::MIN }, |it| it.parent == parent);
        let shown =
            children.filter(|it| it.as_ref().map_or(true, |it| self.facets.snapshot.graph.shows(it.job)));
        shown.map(|child| self.rows.child(child?)).collect()
    }

    pub fn with_id(&mut self, id: u128) -> Result<Vec<RunRow>> {
        let keys = self.ids.scan(RunKey { id, ..RunKey::MIN }, |key| key.id == id);
        let shown = keys.filter(|it| {
            it.as_ref().map_or(true, |it| it.has_run() && self.facets.snapshot.graph.shows(it.job))
        });
        shown.map(|key| self.rows.run(key?)).collect()
    }

    pub fn summaries(&mut self, job: NodeId) -> Result<Vec<RunSummary>> {
        let rows = self.summaries.scan(SummaryRow { job, ..SummaryRow::MIN }, |row| row.job == job);
        rows.map(|row| {
            let row @ SummaryRow { month, completed, failed, aborted, unfinished, rows, .. } = row?;
            Ok(RunSummary {
                job: self.facets.pinned.name(job)?.to_node(),
                month,
                first_seen: row.first,
                last_seen: row.last,
                completed,
                failed,
                aborted,
                unfinished,
                total_duration: Duration::from_micros(row.total_duration),
                longest_duration: Duration::from_micros(row.longest_duration),
                rows,
                pinned: row.pinned,
            })
        })
        .collect()
    }

    /// What a run's events say about edges. This is much cheaper than the whole run.
    pub fn event_edges(&mut self, row: &RunRow) -> Result<Vec<Arc<EventEdges>>> {
        self.events.event_edges(row.number)?.into_iter().map(|(_, id)| self.facets.blobs.get(id)).collect()
    }

    pub fn is_streaming(&mut self, row: &RunRow) -> Result<bool> {
        Ok(self.named(row)?.streaming)
    }

    /// When a run ended, or else its last event. A stream with no end goes on until its job's next run.
    pub fn end_of(&mut self, row: &RunRow) -> Result<Time> {
        if row.has_ended() {
            return Ok(row.ended);
        } else if !self.is_streaming(row)? {
            return Ok(row.last);
        }
        let after =
            RunRow { job: row.job, first: row.last.max(Interval::instant(row.first).end), ..RunRow::MIN };
        Ok(self
            .rows
            .first(after, |next| next.job == row.job)?
            .map_or(Time::MAX, |next| next.first)
            .previous()
            .max(row.last))
    }

    pub fn named(&mut self, row: &RunRow) -> Result<Arc<Named>> {
        if let Some(named) = self.named.get(&row.number) {
            return Ok(named.clone());
        }
        let ids = Vec::from_iter(self.events.event_edges(row.number)?.into_iter().map(|it| it.1));
        if let Some((_, named)) = self.last_named.as_ref().filter(|it| it.0 == ids && ids.len() <= MANY) {
            return Ok(named.clone());
        }
        let events =
            ids.iter().map(|&id| self.facets.blobs.get::<EventEdges>(id)).collect::<Result<Vec<_>>>()?;
        let mut named = Named::default();
        self.facets.pinned.renew();
        let is_shown = |&id: &NodeId| self.facets.snapshot.graph.shows(id);
        for edges in &events {
            named.streaming |= edges.streaming;
            named.explicit |= edges.explicit;
            for id in edges.read().filter(is_shown) {
                named.read.insert(self.facets.pinned.resolve(id)?);
            }
            for id in edges.written().filter(is_shown) {
                named.written.insert(self.facets.pinned.resolve(id)?);
            }
        }
        let named = Arc::new(named);
        if events.len().max(named.read.len()).max(named.written.len()) > MANY {
            if self.named.len() == KEPT_RUNS {
                self.named.clear();
            }
            self.named.insert(row.number, named.clone());
        }
        self.last_named = Some((ids, named.clone()));
        Ok(named)
    }

    /// The datasets that a run wrote, or that it read, as they are listed.
    pub fn datasets(&mut self, row: &RunRow, written: bool) -> Result<BTreeSet<NodeId>> {
        Ok(self.named(row)?.side(written).clone())
    }

    pub(super) fn load(&mut self, ids: &[BlobId]) -> Result<Vec<Facet>> {
        let facets = ids.iter().map(|&id| self.facets.facet(id)).collect::<Result<_>>()?;
        self.facets.snapshot.shown_facets(facets)
    }

    /// The place of a logged query. Two logs share no session.
    pub fn step(&mut self, row: &RunRow) -> Result<Option<Step>> {
        let step = read_step(&self.events.of_run(row.number)?, &mut self.facets.blobs)?;
        let log = self.facets.pinned.name(row.job)?.namespace;
        Ok(step.map(|it| Step { session: format!("{log} {}", it.session), ..it }))
    }

    /// A run's id, unless that is a UUID, and its own facets.
    pub(super) fn own_facets(&mut self, events: &[EventRow]) -> Result<(Option<String>, Vec<Facet>)> {
        let mut id = None;
        let mut facets = Latest::default();
        for (blob, time) in last_sent(events, |event| event.run_detail) {
            let detail = self.facets.blobs.get::<RunDetail>(blob)?;
            id.clone_from(&detail.id);
            facets.offer(time, self.load(&detail.facets)?);
        }
        Ok((id, facets.finish()))
    }

    /// The id of the run that started one.
    pub fn parent_of(&mut self, run: &RunRow) -> Result<Option<u128>> {
        for event in self.events.of_run(run.number)?.iter().filter(|it| it.run_detail != BlobId::NONE) {
            if let parent @ Some(_) = self.facets.blobs.get::<RunDetail>(event.run_detail)?.parent {
                return Ok(parent);
            }
        }
        Ok(None)
    }

    pub fn parent_job(&mut self, row: &RunRow) -> Result<Option<Node>> {
        let events = self.events.of_run(row.number)?;
        Ok(parent_in(&self.own_facets(&events)?.1).and_then(|it| it.1))
    }

    pub fn run(&mut self, row: &RunRow) -> Result<Run> {
        let events = self.events.of_run(row.number)?;
        let (id, facets) = self.own_facets(&events)?;
        let mut job_facets = Latest::default();
        let named = self.named(row)?;
        let mut producer = (Time::MIN, String::new());
        let details = self.details(&events)?;
        for (detail, time) in &details {
            producer = producer.max((*time, detail.producer.clone()));
            job_facets.offer(*time, self.load(&detail.job_facets)?);
        }
        let (parent, parent_job) = parent_in(&facets).unzip();
        Ok(Run {
            id: id.unwrap_or_else(|| uuid_text(row)),
            job: self.facets.pinned.name(row.job)?.to_node(),
            state: RunState::after(row.outcome),
            started: row.first,
            ended: row.has_ended().then_some(row.ended),
            last_seen: row.last,
            streaming: named.streaming,
            parent,
            parent_job: parent_job.flatten(),
            error: Profile::new(facets.iter().filter(|facet| facet.name() == "errorMessage")).error(),
            inputs: self.accesses(&named, &details, false)?,
            outputs: self.accesses(&named, &details, true)?,
            facets,
            job_facets: job_facets.finish(),
            producer: producer.1,
        })
    }

    /// Those of [`Self::run`], for far less.
    pub fn outputs(&mut self, row: &RunRow) -> Result<Vec<Access>> {
        let (named, events) = (self.named(row)?, self.events.of_run(row.number)?);
        let details = self.details(&events)?;
        self.accesses(&named, &details, true)
    }

    /// What some events were sent with, each with when it last was.
    pub(super) fn details(&mut self, events: &[EventRow]) -> Result<Vec<(Arc<Detail>, Time)>> {
        let sent = last_sent(events, |event| event.detail).into_iter();
        sent.map(|(blob, time)| Ok((self.facets.blobs.get(blob)?, time))).collect()
    }

    /// The partition in a name, as the rules have it now. A run that was sealed under other rules has at least its suffix.
    fn partition(&self, table: NodeId, suffix: &str) -> Result<Partition> {
        if suffix.is_empty() && !self.naming.rewrites() && !self.facets.pinned.name(table)?.name.contains('=')
        {
            return Ok(Partition::parse(suffix));
        }
        let name = self.as_sent(table, suffix)?;
        Ok(Partition::parse(self.naming.partition(name.as_ref()).as_deref().unwrap_or(suffix)))
    }

    fn as_sent(&self, table: NodeId, suffix: &str) -> Result<Node> {
        let table = self.facets.pinned.name(table)?;
        Ok(Node::dataset(table.namespace, [table.name, suffix].concat()))
    }

    fn accesses(
        &mut self,
        named: &Named,
        details: &[(Arc<Detail>, Time)],
        written: bool,
    ) -> Result<Vec<Access>> {
        let graph = &self.facets.snapshot.graph;
        let mut side = map_of(named.side(written).iter().map(|&id| (id, Mentions::default())));
        for (detail, time) in details {
            let [inputs, outputs] = detail.sides();
            for (mention, suffix) in
                if written { outputs } else { inputs }.filter(|it| graph.shows(it.0.node))
            {
                let facets = [self.load(&mention.facets)?, self.load(&mention.run_facets)?].concat();
                let table = side.entry(self.facets.pinned.resolve(mention.node)?).or_default();
                table.offer(self.partition(mention.node, suffix)?, *time, facets);
            }
        }
        let access = |(id, mentions): (NodeId, Mentions)| {
            Ok(mentions.access(id, self.facets.pinned.name(id)?.to_node()))
        };
        let mut accesses = side.into_iter().map(access).collect::<Result<Vec<_>>>()?;
        accesses.sort_unstable_by(|a, b| a.dataset.cmp(&b.dataset));
        Ok(accesses)
    }

    /// A run's events, in order of time. Recording them makes the same run.
    pub fn events(&mut self, row: &RunRow) -> Result<Vec<Event>> {
        let mut rows = self.events.of_run(row.number)?;
        rows.sort_unstable_by_key(|event| (event.time, event.event_type));
        rows.into_iter().map(|event| self.event(row, &event)).collect()
    }

    /// Those of a run, if they do not all have the same facets of the run itself.
    pub fn disputed_events(&mut self, run: &Run) -> Result<Vec<Event>> {
        for row in self.with_id(run_id_bits(&run.id).0)? {
            let events = self.events.of_run(row.number)?;
            if events.iter().any(|it| it.run_detail != events[0].run_detail)
                && self.facets.pinned.name(row.job)? == run.job.as_ref()
            {
                return self.events(&row);
            }
        }
        Ok(Vec::new())
    }

    pub fn event(&mut self, run: &RunRow, row: &EventRow) -> Result<Event> {
        let whole = self.facets.pinned.whole();
        let event = read_event(run, row, &mut self.facets.blobs, &mut |id| Ok(whole.name(id)?.to_node()))?;
        self.facets.snapshot.shown_event(SqlContext::taken_from(&event))
    }
}

/// The id and the job of the run that started one with these facets.
fn parent_in(facets: &[Facet]) -> Option<(String, Option<Node>)> {
    facets.iter().find_map(|facet| match facet.meaning() {
        Meaning::Parent(id, job) => Some((id.clone(), job.clone())),
        _ => None,
    })
}

fn uuid_text(row: &RunRow) -> String {
    uuid::Uuid::from_u128(row.id).to_string()
}
