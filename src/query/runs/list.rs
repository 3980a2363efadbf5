//! Listing runs, and finding one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::provenance::Provenance;
use super::reader::RunReader;
use super::readers::WayToRead;
use super::span::RunSpan;
use crate::model::{Interval, Kind, NodeId, Order, Partition, Run, RunState, RunSummary, Time};
use crate::query::cancel::Cancel;
use crate::query::catalog::identities;
use crate::query::view::{Page, Paging, Snapshot, View};
use crate::storage::schema::{RUNS, RunRow, run_id_bits};
use crate::storage::{Record, Relations};
use crate::{Error, Result};

/// A question about runs. Set its options, then [`run`](Self::run) it.
///
/// ```
/// use lineagedb::runs::RunState;
/// use lineagedb::{Dataset, Event, EventType, Job, Store, Time};
///
/// let store = Store::in_memory()?;
/// let mut batch = store.write()?;
/// for (id, outcome) in [("monday", EventType::Complete), ("tuesday", EventType::Fail)] {
///     let event = Event::run(Job::new("airflow", "load"), id, outcome, Time::now());
///     batch.record(&event.output(Dataset::new("db", "orders")))?;
/// }
///
/// let snapshot = batch.snapshot()?;
/// let page = snapshot.runs().of(snapshot.find("orders")?).state(RunState::Failed).run()?;
/// assert_eq!(page.runs[0].id, "tuesday");
/// # Ok::<(), lineagedb::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct RunQuery<'a> {
    snapshot: &'a Snapshot,
    /// Each node, with whether to list the runs that wrote it or those that read it.
    nodes: Vec<(NodeId, bool)>,
    window: Interval,
    states: Vec<RunState>,
    facets: Vec<(String, String)>,
    /// A dataset, and the part of it that a run must have used.
    part: Option<(NodeId, Partition)>,
    /// The time by which a run must have ended.
    ended_by: Option<Time>,
    paging: Paging,
    cancel: Option<&'a Cancel>,
}

/// Some runs, the latest to start first.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct RunPage {
    /// The runs.
    pub runs: Vec<Run>,
    /// If there are more, what to give [`RunQuery::after`].
    pub next: Option<String>,
    /// What is left of the runs that compaction removed from the window, by job and month. No other
    /// option narrows these, so any of them may stand for runs that would have been listed.
    pub summaries: Vec<RunSummary>,
    /// The one dataset whose runs were asked for by name.
    #[serde(skip)]
    pub(crate) dataset: Option<crate::Node>,
}

#[derive(Default)]
struct Subjects {
    /// The jobs, and the datasets whose writers are wanted.
    own: BTreeSet<NodeId>,
    /// Jobs with identities, each with an output whose runs are wanted.
    flows: BTreeSet<(NodeId, NodeId)>,
    ways: Vec<WayToRead>,
}

/// A run's place in a listing: its start, its id, and the rank of its job's name.
type Place = (Time, u128, usize);

/// When the earliest run that the store still holds began.
pub(crate) fn first_run(snapshot: &Snapshot) -> Result<Option<Time>> {
    let mut rows = RUNS.open(&snapshot.graph.txn);
    let mut firsts = Vec::new();
    for job in snapshot.graph.ids(Kind::Job) {
        firsts.extend(rows.first(RunRow { job, ..RunRow::MIN }, |row| row.job == job)?.map(|row| row.first));
    }
    Ok(firsts.into_iter().min())
}

/// Of a job, or of each job that has written a dataset, the last run to begin by `time`.
pub(crate) fn latest_runs(snapshot: &Snapshot, node: NodeId, time: Time) -> Result<Vec<Run>> {
    let mut reader = RunReader::new(snapshot)?;
    let mut rows = Vec::new();
    let jobs = match node.kind() {
        Kind::Job => (&snapshot.graph.pin()).names(node)?.into_iter().collect(),
        _ => reader.jobs(node, true)?,
    };
    for job in jobs {
        rows.extend(reader.latest(job, time)?);
    }
    in_order(rows, &mut reader)
}

pub(crate) fn runs(snapshot: &Snapshot) -> RunQuery<'_> {
    RunQuery {
        snapshot,
        nodes: Vec::new(),
        window: Interval::ALWAYS,
        states: Vec::new(),
        facets: Vec::new(),
        part: None,
        ended_by: None,
        paging: Paging::default(),
        cancel: None,
    }
}

/// A question about all the runs of a view's snapshot, which stops when the view is cancelled.
pub(super) fn runs_watching(view: View<'_>) -> RunQuery<'_> {
    RunQuery { cancel: view.cancel, ..runs(view.snapshot) }
}

pub(crate) fn runs_with_id(snapshot: &Snapshot, id: &str) -> Result<Vec<Run>> {
    let mut reader = RunReader::new(snapshot)?;
    let rows = reader.with_id(run_id_bits(id).0)?;
    in_order(rows, &mut reader)
}

pub(crate) fn child_runs(snapshot: &Snapshot, id: &str) -> Result<Vec<Run>> {
    let mut reader = RunReader::new(snapshot)?;
    let rows = reader.children_of(run_id_bits(id).0)?;
    in_order(rows, &mut reader)
}

pub(crate) fn in_order(rows: Vec<RunRow>, reader: &mut RunReader<'_>) -> Result<Vec<Run>> {
    let mut runs = rows.iter().map(|row| reader.run(row)).collect::<Result<Vec<_>>>()?;
    runs.order_by(|a, b| (a.started, &a.job, &a.id).cmp(&(b.started, &b.job, &b.id)));
    Ok(runs)
}

impl<'a> RunQuery<'a> {
    /// Lists the runs of a job, or those that wrote a dataset. Further calls add to the list.
    pub fn of(mut self, node: NodeId) -> Self {
        self.nodes.push((node, true));
        self
    }

    /// Lists the runs that read a dataset or a view of it, or built a dbt model whose parent it is. Tests do not
    /// count. Further calls, and [`of`](Self::of), add to the list.
    pub fn reading(mut self, dataset: NodeId) -> Self {
        self.nodes.push((dataset, false));
        self
    }

    /// Lists only runs that overlap `window`, from their first event to their last. A stream with no end
    /// goes on until its job's next run.
    pub fn during(self, window: Interval) -> Self {
        Self { window, ..self }
    }

    /// Lists only runs in this state, or in any of them if called again.
    pub fn state(mut self, state: RunState) -> Self {
        self.states.push(state);
        self
    }

    /// Lists only runs in which a facet of the run, its job or one of its datasets has `value` at a dotted
    /// `path`, such as `processing_engine.version`. If called again, all must hold. No index serves this.
    pub fn facet(mut self, path: impl Into<String>, value: impl Into<String>) -> Self {
        self.facets.push((path.into(), value.into()));
        self
    }

    pub(crate) fn using(self, dataset: NodeId, partition: Partition) -> Self {
        Self { part: Some((dataset, partition)), ..self }
    }

    /// Lists only runs that had ended by `time`, or had sent their last event.
    pub fn ended_by(self, time: Time) -> Self {
        Self { ended_by: Some(time), ..self }
    }

    /// Lists at most this many, and at least one.
    pub fn limit(mut self, runs: impl Into<Option<usize>>) -> Self {
        self.paging.limit = runs.into().unwrap_or(usize::MAX).max(1);
        self
    }

    /// Goes on from the page whose [`next`](RunPage::next) this is.
    pub fn after(self, next: impl Into<String>) -> Self {
        Self { paging: self.paging.after(next.into()), ..self }
    }

    /// Lets `cancel` stop the question, which then fails.
    pub fn cancel_on(self, cancel: &'a Cancel) -> Self {
        Self { cancel: Some(cancel), ..self }
    }

    /// Finds the runs.
    ///
    /// # Errors
    /// If a node is a column, the snapshot is one [`known_at`](Snapshot::known_at) an earlier commit, or
    /// [`after`](Self::after) was not given the `next` of a page.
    pub fn run(self) -> Result<RunPage> {
        let (Page { items, next, .. }, summaries) = self.find(false)?;
        Ok(RunPage { runs: items, next, summaries, dataset: None })
    }

    /// Finds a page of them, and counts them all, which takes longer than [`run`](Self::run).
    pub fn page(self, paging: &Paging) -> Result<Page<Run>> {
        Ok(Self { paging: paging.clone(), ..self }.find(true)?.0)
    }

    /// Unless it `counts`, it reads no more than the page needs, and the total means nothing.
    fn find(self, counts: bool) -> Result<(Page<Run>, Vec<RunSummary>)> {
        let mut provenance =
            Provenance::new(View { cancel: self.cancel, ..self.snapshot.at(Time::MAX.previous()) })?;
        let (subjects, jobs) = self.subjects(&mut provenance)?;
        let end = self.end(&jobs)?;
        let wanted = self.paging.skip.saturating_add(self.paging.limit);
        let until = if counts { self.window.end } else { Interval::instant(end.0).end.min(self.window.end) };
        let until = self.ended_by.map_or(until, |time| until.min(Interval::instant(time).end));
        let mut best = BTreeMap::<Place, RunRow>::new();
        let mut total = 0;
        let mut summaries = Vec::new();
        let mut rows = RUNS.open(&self.snapshot.graph.txn);
        for (rank, &job) in jobs.iter().enumerate() {
            let of_job = provenance.reader.summaries(job)?.into_iter();
            summaries.extend(of_job.filter(|it| self.overlaps(it.first_seen, it.last_seen)));
            for row in rows.scan_back(RunRow { job, first: until, ..RunRow::MIN }, |row| row.job == job) {
                let row = row?;
                self.cancel.map_or(Ok(()), Cancel::check)?;
                // One more is kept, to learn whether there is a next page.
                let is_past_page =
                    best.len() > wanted && best.keys().next().is_some_and(|worst| row.first < worst.0);
                if is_past_page && !counts {
                    break;
                } else if !self.matches(&row, &subjects, &mut provenance)? {
                    continue;
                }
                total += 1;
                let place = (row.first, row.id, rank);
                if place < end && !is_past_page {
                    best.insert(place, row);
                    if best.len() - 1 > wanted {
                        best.pop_first();
                    }
                }
            }
        }
        let has_more = best.len() > wanted && best.pop_first().is_some();
        let last = if has_more { best.keys().next() } else { None };
        let next =
            last.map(|&(start, id, rank)| format!("{:x}.{id:x}.{:x}", start.as_micros(), jobs[rank].0));
        summaries.order_by_key(|summary| Reverse(summary.month));
        let runs = best.values().rev().skip(self.paging.skip).map(|row| provenance.reader.run(row));
        Ok((Page { items: runs.collect::<Result<_>>()?, total, next }, summaries))
    }

    /// What a run must do to be listed, and the jobs whose runs may, by name.
    fn subjects(&self, provenance: &mut Provenance<'_>) -> Result<(Subjects, Vec<NodeId>)> {
        let mut subjects = Subjects::default();
        let mut jobs = BTreeSet::new();
        for &(node, written) in &self.nodes {
            let node = provenance.reader.facets.pinned.resolve(node)?;
            match node.kind() {
                Kind::Dataset if !written => {
                    subjects.ways.extend(provenance.ways_to_read(node, Interval::ALWAYS)?)
                }
                Kind::Dataset => jobs.extend(provenance.reader.jobs(node, true)?),
                Kind::Job => {
                    let (job, output) = identities::flow_of(self.snapshot, node)?.unzip();
                    // A job has several ids if an upgrade has made their names one.
                    let twins = (&provenance.reader.facets.pinned).names(job.unwrap_or(node))?;
                    match output {
                        Some(output) => subjects.flows.extend(twins.iter().map(|&job| (job, output))),
                        None => subjects.own.extend(twins.iter().copied()),
                    }
                    jobs.extend(twins);
                }
                kind => return Err(Error::invalid(format!("a {kind} has no runs; name a job or a dataset"))),
            }
            subjects.own.extend((written || node.kind() == Kind::Job).then_some(node));
        }
        for way in &subjects.ways {
            jobs.extend(provenance.reader.jobs(way.dataset, way.is_implied)?);
        }
        if self.nodes.is_empty() {
            jobs.extend(self.snapshot.graph.ids(Kind::Job));
        }
        let named = jobs.into_iter().map(|job| Ok((provenance.name(job)?, job)));
        let named = named.collect::<Result<BTreeSet<_>>>()?;
        Ok((subjects, named.into_iter().map(|(_, job)| job).collect()))
    }

    /// The place before which this page lies.
    fn end(&self, jobs: &[NodeId]) -> Result<Place> {
        let place = self.paging.cursor(|text| {
            let numbers = text
                .split('.')
                .map(|part| u128::from_str_radix(part, 16).ok())
                .collect::<Option<Vec<_>>>()?;
            let [start, id, job] = numbers[..] else { return None };
            Some((Time::from_micros(start as i64), id, jobs.iter().position(|it| u128::from(it.0) == job)?))
        })?;
        Ok(place.unwrap_or((Time::MAX, 0, 0)))
    }

    fn overlaps(&self, first: Time, last: Time) -> bool {
        !self.window.meet(Interval::closed(first, last)).is_empty()
    }

    fn matches(&self, row: &RunRow, subjects: &Subjects, provenance: &mut Provenance<'_>) -> Result<bool> {
        let in_state = self.states.is_empty() || self.states.contains(&RunState::after(row.outcome));
        let span = RunSpan { row: *row, end: provenance.reader.end_of(row)? };
        let is_in_time = self.ended_by.is_none_or(|time| span.end <= time);
        if !(in_state && is_in_time && self.overlaps(row.first, row.last.max(span.end))) {
            return Ok(false);
        }
        let mut named = self.nodes.is_empty()
            || subjects.own.contains(&row.job)
            || provenance
                .reader
                .named(row)?
                .written
                .iter()
                .any(|&it| subjects.own.contains(&it) || subjects.flows.contains(&(row.job, it)));
        for way in &subjects.ways {
            named = named || !provenance.read_by(&span, way)?.is_empty();
        }
        let has = |run: &Run, (path, value): &(String, String)| {
            let of_datasets = run.inputs.iter().chain(&run.outputs).flat_map(|it| &it.facets);
            run.facets.iter().chain(&run.job_facets).chain(of_datasets).any(|facet| facet.has(path, value))
        };
        if !named || self.facets.is_empty() && self.part.is_none() {
            return Ok(named);
        }
        let run = provenance.reader.run(row)?;
        let has_part = |run: &Run| {
            self.part.as_ref().is_none_or(|(dataset, wanted)| {
                let side = if subjects.ways.is_empty() { &run.outputs } else { &run.inputs };
                side.iter()
                    .find(|it| it.id == *dataset)
                    .is_none_or(|it| it.parts.iter().any(|part| part.partition.overlaps(wanted)))
            })
        };
        Ok(has_part(&run) && self.facets.iter().all(|wanted| has(&run, wanted)))
    }
}
