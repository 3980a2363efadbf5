//! The events that a store holds, in order of time.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::reader::RunReader;
use crate::facets::SqlContext;
use crate::model::{Event, EventType, Interval, Kind, NodeId, Time};
use crate::query::view::{Page, Pager, Paging, Snapshot};
use crate::storage::schema::{
    Arrival, Arrivals, Detail, EVENTS, EventEdges, EventRow, FACTS, FactRow, RUNS, RunRow, run_id_bits,
};
use crate::storage::{Relations, read_fact};
use crate::{Cancel, Error, Result};

/// A question about the events that the store holds. With no option set, it has them all, the earliest first. No index
/// serves it.
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct EventQuery<'a> {
    snapshot: &'a Snapshot,
    nodes: Vec<NodeId>,
    run: Option<u128>,
    commit: Option<u64>,
    window: Interval,
    is_reversed: bool,
    cancel: Option<&'a Cancel>,
}

#[derive(Clone, Copy)]
enum Stored {
    OfRun(EventRow),
    Other(FactRow),
}

/// An event's place in a listing: its time, and then numbers that tell it from all others.
type Place = (i64, [u64; 4]);

impl Stored {
    fn time(&self) -> Time {
        match self {
            Self::OfRun(row) => row.time,
            Self::Other(row) => row.time,
        }
    }

    fn place(&self, is_reversed: bool) -> Place {
        let time = self.time().as_micros();
        let numbers = match self {
            Self::OfRun(row) => [row.run, row.event_type as u64, row.detail.0, row.run_detail.0],
            Self::Other(row) => [0, row.claimant.0.into(), row.body.0, 0],
        };
        if is_reversed { (!time, numbers.map(|it| !it)) } else { (time, numbers) }
    }

    fn arrivals(&self) -> Arrivals {
        match self {
            Self::OfRun(row) => row.arrivals,
            Self::Other(row) => row.arrivals,
        }
    }
}

impl<'a> EventQuery<'a> {
    pub(crate) fn new(snapshot: &'a Snapshot) -> Self {
        let window = Interval::ALWAYS;
        Self {
            snapshot,
            nodes: Vec::new(),
            run: None,
            commit: None,
            window,
            is_reversed: false,
            cancel: None,
        }
    }

    /// Only the events of these jobs, and those that name these datasets. Further calls add to them.
    pub fn of(mut self, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        self.nodes.extend(nodes);
        self
    }

    /// Only those in `window`.
    pub fn during(self, window: Interval) -> Self {
        Self { window, ..self }
    }

    /// Turns the order round.
    pub fn latest_first(self) -> Self {
        Self { is_reversed: true, ..self }
    }

    /// Lets `cancel` stop the question, which then fails.
    pub fn cancel_on(self, cancel: &'a Cancel) -> Self {
        Self { cancel: Some(cancel), ..self }
    }

    pub(crate) fn of_run(self, id: Option<&str>) -> Self {
        Self { run: id.map(|id| run_id_bits(id).0), ..self }
    }

    pub(crate) fn brought_by(self, commit: Option<u64>) -> Self {
        Self { commit, ..self }
    }

    /// Finds a page of them.
    ///
    /// # Errors
    /// If the snapshot is one [`known_at`](Snapshot::known_at) an earlier commit, or the cursor is not the `next` of such
    /// a page.
    pub fn page(self, paging: &Paging) -> Result<Page<Event>> {
        self.page_with_arrivals(paging)?.try_map(|(event, _)| Ok(event))
    }

    /// Shows `visit` the time of each, and its type if it is of a run, in any order. That is far quicker than reading them.
    pub fn tally(self, mut visit: impl FnMut(Time, Option<EventType>)) -> Result<()> {
        self.each(&mut RunReader::new(self.snapshot)?, |stored| match stored {
            Stored::OfRun(row) => visit(row.time, Some(row.event_type)),
            Stored::Other(row) => visit(row.time, None),
        })
    }

    pub(crate) fn page_with_arrivals(self, paging: &Paging) -> Result<Page<(Event, Vec<Arrival>)>> {
        let mut reader = RunReader::new(self.snapshot)?;
        let mut pager = Pager::new(paging, paging.cursor(place_of)?);
        self.each(&mut reader, |stored| pager.offer(stored.place(self.is_reversed), stored))?;
        let page = pager.finish(|(time, numbers)| {
            numbers.iter().fold(format!("{time:x}"), |text, number| format!("{text}.{number:x}"))
        });
        let runs = runs_of(&page.items, &mut reader)?;
        page.try_map(|stored| {
            let event = match &stored {
                Stored::OfRun(row) => reader
                    .event(runs.get(&row.run).ok_or_else(|| Error::damaged("an event has no run"))?, row)?,
                Stored::Other(row) => {
                    let whole = reader.facets.pinned.whole();
                    let event =
                        read_fact(row, &mut reader.facets.blobs, &mut |id| Ok(whole.name(id)?.to_node()))?;
                    self.snapshot.shown_event(SqlContext::taken_from(&event))?
                }
            };
            Ok((event, reader.facets.blobs.list_arrivals(stored.arrivals())?))
        })
    }

    fn each(&self, reader: &mut RunReader<'_>, mut visit: impl FnMut(Stored)) -> Result<()> {
        let graph = &self.snapshot.graph;
        let mut offer = |stored: Stored, reader: &mut RunReader<'_>| -> Result<()> {
            if !self.window.contains(stored.time()) {
                return Ok(());
            } else if let Some(commit) = self.commit
                && reader.facets.blobs.list_arrivals(stored.arrivals())?.iter().all(|it| it.commit != commit)
            {
                return Ok(());
            }
            visit(stored);
            Ok(())
        };
        let nodes =
            self.nodes.iter().map(|&id| reader.facets.pinned.resolve(id)).collect::<Result<BTreeSet<_>>>()?;
        let mut names = BTreeSet::new();
        for &node in &nodes {
            names.extend((&reader.facets.pinned).names(node)?);
        }
        if nodes.is_empty() && self.run.is_none() && graph.is_whole() {
            for (at, row) in EVENTS.open(&graph.txn).all().enumerate() {
                if at % 1024 == 0 {
                    self.cancel.map_or(Ok(()), Cancel::check)?;
                }
                offer(Stored::OfRun(row?), reader)?;
            }
        } else {
            for number in self.runs(&nodes, &names, reader)? {
                for row in reader.events.of_run(number)? {
                    offer(Stored::OfRun(row), reader)?;
                }
            }
        }
        if self.run.is_some() {
            return Ok(());
        }
        for row in FACTS.open(&graph.txn).all() {
            let row = row?;
            if row.is_event()
                && graph.shows(row.claimant)
                && (names.is_empty() || names.contains(&row.claimant) || mentions_any(reader, &row, &names)?)
            {
                offer(Stored::Other(row), reader)?;
            }
        }
        Ok(())
    }

    /// The numbers of the runs whose events are wanted. `names` are all those of the `nodes`.
    fn runs(
        &self,
        nodes: &BTreeSet<NodeId>,
        names: &BTreeSet<NodeId>,
        reader: &mut RunReader<'_>,
    ) -> Result<Vec<u64>> {
        let mut jobs = BTreeSet::new();
        for &dataset in nodes.iter().filter(|it| it.kind() == Kind::Dataset) {
            jobs.extend(reader.jobs(dataset, false)?.into_iter().chain(reader.jobs(dataset, true)?));
        }
        let mut numbers = Vec::new();
        for run in RUNS.open(&self.snapshot.graph.txn).all() {
            let run = run?;
            self.cancel.map_or(Ok(()), Cancel::check)?;
            if self.run.is_some_and(|id| id != run.id) || !self.snapshot.graph.shows(run.job) {
                continue;
            }
            if nodes.is_empty()
                || names.contains(&run.job)
                || jobs.contains(&run.job) && names_any(reader, &run, nodes)?
            {
                numbers.push(run.number);
            }
        }
        numbers.sort_unstable();
        Ok(numbers)
    }
}

/// The runs of some events, by number.
fn runs_of(events: &[Stored], reader: &mut RunReader<'_>) -> Result<HashMap<u64, RunRow>> {
    let mut runs = HashMap::default();
    let mut missing = HashSet::default();
    for stored in events {
        if let Stored::OfRun(row) = stored
            && !runs.contains_key(&row.run)
        {
            match run_by_its_outputs(row, reader)? {
                Some(run) => _ = runs.insert(run.number, run),
                None => _ = missing.insert(row.run),
            }
        }
    }
    let mut all = reader.rows.all();
    while !missing.is_empty()
        && let Some(run) = all.next().transpose()?
    {
        if missing.remove(&run.number) {
            runs.insert(run.number, run);
        }
    }
    Ok(runs)
}

/// No index leads from an event to its run. But that is mostly the last run by then of a job that writes what it does.
fn run_by_its_outputs(event: &EventRow, reader: &mut RunReader<'_>) -> Result<Option<RunRow>> {
    const JOBS_TRIED: usize = 16;
    for (_, blob) in reader.events.event_edges(event.run)? {
        let edges = reader.facets.blobs.get::<EventEdges>(blob)?;
        let Some(output) = edges.written().next() else { continue };
        for job in reader.jobs(output, true)?.into_iter().take(JOBS_TRIED) {
            if let Some(run) = reader.latest(job, event.time)?.filter(|it| it.number == event.run) {
                return Ok(Some(run));
            }
        }
    }
    Ok(None)
}

fn names_any(reader: &mut RunReader<'_>, run: &RunRow, datasets: &BTreeSet<NodeId>) -> Result<bool> {
    let named = reader.named(run)?;
    Ok(named.read.iter().chain(&named.written).any(|id| datasets.contains(id)))
}

fn mentions_any(reader: &mut RunReader<'_>, row: &FactRow, names: &BTreeSet<NodeId>) -> Result<bool> {
    let detail = reader.facets.blobs.get::<Detail>(row.body)?;
    Ok(detail.inputs.iter().chain(&detail.outputs).any(|it| names.contains(&it.node)))
}

fn place_of(text: &str) -> Option<Place> {
    let numbers =
        text.split('.').map(|part| u64::from_str_radix(part, 16).ok()).collect::<Option<Vec<_>>>()?;
    let (&time, rest) = numbers.split_first()?;
    Some((time as i64, rest.try_into().ok()?))
}
