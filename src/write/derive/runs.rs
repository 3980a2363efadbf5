//! Folds events into runs, and notes which runs have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::rounds::Round;
use crate::Result;
use crate::model::{EventType, Kind, NodeId, Time, make_set};
use crate::storage::schema::{
    BlobId, CHILDREN, Child, EVENTS, EventEdges, EventRow, Fill, HABITS, HabitRow, RUN_IDS, RUNS, Rename,
    RunDetail, RunKey, RunRow, SUMMARIES, SummaryRow, TAILS, Tail, USES, Use,
};
use crate::storage::{Blobs, Record, Table, Txn};
use crate::write::Writer;

/// An event whose run has no number yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RunEvent {
    pub id: u128,
    pub job: NodeId,
    pub row: EventRow,
    pub parent: Option<u128>,
}

pub(crate) struct Runs {
    pub rows: Table<RunRow>,
    pub ids: Table<RunKey>,
    pub events: Table<EventRow>,
    pub children: Table<Child>,
    pub uses: Table<Use>,
    pub summaries: Table<SummaryRow>,
    pub habits: Table<HabitRow>,
    pub tails: Table<Tail>,
    pub changes: Changes,
    /// Rows with random keys, which are added together.
    new_keys: Vec<RunKey>,
    new_children: Vec<Child>,
}

/// What has happened to runs since the last flush.
#[derive(Default)]
pub(crate) struct Changes {
    /// The runs that have changed, as they were and as they are.
    pub touched: Vec<RunRow>,
    /// Their numbers, in each round that they were or are in.
    pub members: BTreeMap<Round, BTreeSet<u64>>,
    /// The runs to mark, by number.
    pub due: BTreeMap<u64, RunRow>,
    /// Where their marks lie now: a claimant, a time and a run's number. A table stands for the sources that claim
    /// the queries into it.
    pub stale: Vec<(NodeId, Time, u64)>,
    /// The jobs whose habits must be looked for anew.
    pub unsure: BTreeSet<NodeId>,
    /// The renames of the runs that have changed, and those that they had.
    pub renames: Vec<Rename>,
    pub old_renames: Vec<Rename>,
    /// The datasets that a job has written for the first time, or to which a view is first bound.
    pub first_writes: Vec<Use>,
}

impl Writer {
    /// Adds the queued events to their runs.
    pub(in crate::write) fn fold_events(&mut self) -> Result<()> {
        // Each table is visited in its own order: first the ids, then the jobs, then the ids again.
        let mut events = std::mem::take(&mut self.queued.run_events);
        events.sort_unstable();
        let mut runs = Vec::new();
        for events in events.chunk_by(|a, b| (a.id, a.job) == (b.id, b.job)) {
            let RunEvent { id, job, .. } = events[0];
            let is_open = |key: &RunKey| (key.id, key.job, key.sealed) == (id, job, false);
            let stored = self.runs.ids.first(RunKey { id, job, ..RunKey::MIN }, is_open)?;
            let first = events.iter().map(|event| event.row.time).chain(stored.map(|key| key.first)).min();
            runs.push(((job, first, id), stored, events));
        }
        runs.sort_unstable_by_key(|run| run.0);
        for ((job, _, id), stored, events) in runs {
            let Some(key) = stored else {
                let blank = RunRow { job, id, number: self.head.next_run(), ..RunRow::MIN };
                self.runs.insert(blank, events, &mut self.blobs)?;
                continue;
            };
            let old = self.runs.rows.run(key)?;
            let mut new = Vec::new();
            for event in events {
                let row = EventRow { run: old.number, ..event.row };
                new.extend((!self.runs.note_repeat(row, &mut self.blobs)?).then_some(*event));
            }
            if !new.is_empty() && !self.lengthen(old, &new)? {
                self.runs.extend(old, &new, &mut self.blobs)?;
            }
        }
        self.runs.index(&events, &mut self.blobs)
    }
}

impl Runs {
    pub fn new(txn: &Txn) -> Self {
        Self {
            rows: RUNS.open(txn),
            ids: RUN_IDS.open(txn),
            events: EVENTS.open(txn),
            children: CHILDREN.open(txn),
            uses: USES.open(txn),
            summaries: SUMMARIES.open(txn),
            habits: HABITS.open(txn),
            tails: TAILS.open(txn),
            changes: Changes::default(),
            new_keys: Vec::new(),
            new_children: Vec::new(),
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.ids.flush()?;
        self.rows.flush()?;
        self.events.flush()?;
        self.children.flush()?;
        self.summaries.flush()?;
        self.habits.flush()?;
        self.tails.flush()?;
        self.uses.flush()
    }

    /// Makes the runs that have been stored known by their ids and their parents, and by the datasets of `events`.
    pub fn index(&mut self, events: &[RunEvent], blobs: &mut Blobs) -> Result<()> {
        self.ids.extend(std::mem::take(&mut self.new_keys), |_| ())?;
        self.children.extend(std::mem::take(&mut self.new_children), |_| ())?;
        let bears_on_renames = |it: &Use| it.writes || it.job.kind() == Kind::Source;
        self.uses.extend(uses_of(events, blobs)?, |it| {
            self.changes.first_writes.extend(Some(*it).filter(bears_on_renames))
        })
    }

    /// Stores a run that has no events yet.
    pub fn insert(&mut self, blank: RunRow, events: &[RunEvent], blobs: &mut Blobs) -> Result<()> {
        let rows = Vec::from_iter(events.iter().map(|event| EventRow { run: blank.number, ..event.row }));
        rows.iter().try_for_each(|&row| self.add_event(row, blobs))?;
        let run = blank.with(&rows);
        self.new_keys.push(run.key());
        self.store(run, Vec::from_iter(events.iter().filter_map(|event| event.parent)), blobs)
    }

    /// Adds new events to a run.
    fn extend(&mut self, old: RunRow, events: &[RunEvent], blobs: &mut Blobs) -> Result<()> {
        let rows = Vec::from_iter(events.iter().map(|event| EventRow { run: old.number, ..event.row }));
        let mut run = old;
        rows.iter().for_each(|row| run.take(row));
        // A stream has too many events to read them all for each.
        let just_goes_on = run.first == old.first && self.just_goes_on(&old, &rows)?;
        let is_stream = just_goes_on && self.is_streaming(old.number, blobs)?;
        let mut parents = if is_stream { Vec::new() } else { self.parents(old.number, blobs)? };
        self.take_out(&old, &parents, blobs)?;
        rows.iter().try_for_each(|&row| self.add_event(row, blobs))?;
        if !just_goes_on {
            run = old.with(&self.events.of_run(old.number)?);
        }
        if run.key() != old.key() {
            self.ids.remove(&old.key())?;
            self.new_keys.push(run.key());
        }
        parents.extend(events.iter().filter_map(|event| event.parent));
        self.store(run, parents, blobs)
    }

    /// Whether new events leave a run with no end, and no time in doubt.
    pub(super) fn just_goes_on(&mut self, run: &RunRow, new: &[EventRow]) -> Result<bool> {
        let known = self.events.first(EventRow { run: run.number, ..EventRow::MIN }, |_| true)?;
        Ok(!run.has_ended()
            && new.iter().chain(&known).all(|it| it.is_possible() && !it.event_type.is_terminal()))
    }

    fn store(&mut self, run: RunRow, parents: Vec<u128>, blobs: &mut Blobs) -> Result<()> {
        self.rows.insert(run)?;
        self.changes.touched.push(run);
        for parent in parents {
            self.new_children.push(Child::of(parent, &run));
            self.changes.members.entry((parent, run.job)).or_default().insert(run.number);
        }
        if !run.sealed {
            self.changes.due.insert(run.number, run);
            self.changes.renames.extend(renames_of(&run, &self.events.event_edges(run.number)?, blobs)?);
        }
        Ok(())
    }

    /// Undoes [`store`](Self::store).
    fn take_out(&mut self, run: &RunRow, parents: &[u128], blobs: &mut Blobs) -> Result<()> {
        self.reopen(run, blobs)?;
        self.changes.due.remove(&run.number);
        self.changes.touched.push(*run);
        for &parent in parents {
            self.children.remove(&Child::of(parent, run))?;
            self.changes.members.entry((parent, run.job)).or_default();
        }
        if !run.sealed {
            self.changes.old_renames.extend(renames_of(run, &self.events.event_edges(run.number)?, blobs)?);
        }
        self.rows.remove(run).map(drop)
    }

    /// Takes a run back, with its marks unless it is sealed.
    pub fn remove(&mut self, run: &RunRow, blobs: &mut Blobs) -> Result<()> {
        let parents = self.parents(run.number, blobs)?;
        self.take_out(run, &parents, blobs)?;
        self.ids.remove(&run.key())?;
        self.remove_events(run, blobs)
    }

    pub fn remove_events(&mut self, run: &RunRow, blobs: &mut Blobs) -> Result<()> {
        for event in self.events.of_run(run.number)? {
            self.events.remove(&event)?;
            event.blobs().into_iter().for_each(|blob| blobs.drop_ref(blob));
        }
        Ok(())
    }

    /// Has the next flush mark a run again, unless it is sealed.
    pub fn reopen(&mut self, run: &RunRow, blobs: &mut Blobs) -> Result<()> {
        if run.sealed || self.changes.due.insert(run.number, *run).is_some() {
            return Ok(());
        }
        let said = self.said(run, blobs)?;
        let queries = said.iter().flat_map(|it| &it.1.more.queries);
        let mut claimants = Vec::from_iter(queries.flat_map(|it| [it.claimant, it.output]));
        claimants.extend(said.iter().flat_map(|it| &it.1.more.ties).map(|it| it.claimant).chain([run.job]));
        make_set(&mut claimants);
        for time in said.iter().map(|it| it.0).chain([run.first, run.believed(run.ended)]) {
            self.changes.stale.extend(claimants.iter().map(|&claimant| (claimant, time, run.number)));
        }
        if let Some(tail) = self.tail(run)? {
            self.tails.remove(&tail)?;
        }
        Ok(())
    }

    /// Says whether the store has this event. If so, it has now come once more.
    fn note_repeat(&mut self, row: EventRow, blobs: &mut Blobs) -> Result<bool> {
        let Some(old) = self.events.first(row.key(), |it| it.key() == row.key())? else { return Ok(false) };
        let arrivals = blobs.unite_arrivals(old.arrivals, row.arrivals)?;
        if arrivals != old.arrivals {
            self.events.remove(&old)?;
            self.events.insert(EventRow { arrivals, ..old })?;
            blobs.drop_ref(old.arrivals.blob());
            blobs.add_ref(arrivals.blob());
        }
        Ok(true)
    }

    pub(super) fn add_event(&mut self, row: EventRow, blobs: &mut Blobs) -> Result<()> {
        if !self.note_repeat(row, blobs)? {
            self.events.insert(row)?;
            row.blobs().into_iter().for_each(|blob| blobs.add_ref(blob));
        }
        Ok(())
    }

    pub fn with_id(&mut self, id: u128) -> Result<Vec<RunRow>> {
        self.ids
            .scan(RunKey { id, ..RunKey::MIN }, |key| key.id == id)
            .filter(|key| key.as_ref().map_or(true, RunKey::has_run))
            .map(|key| self.rows.run(key?))
            .collect()
    }

    /// The first run of `next`'s job from there on. It moves `next` past that.
    pub fn next_of_job(&mut self, next: &mut RunRow) -> Result<Option<RunRow>> {
        let job = next.job;
        let found = self.rows.first(*next, |run| run.job == job)?;
        if let Some(RunRow { first, number, .. }) = found {
            *next = RunRow { job, first, number: number + 1, ..RunRow::MIN };
        }
        Ok(found)
    }

    /// In the order in which they began.
    pub fn of_job(&mut self, job: NodeId) -> impl Iterator<Item = Result<RunRow>> {
        self.rows.scan(RunRow { job, ..RunRow::MIN }, move |run| run.job == job)
    }

    pub fn first_two(&mut self, job: NodeId) -> Result<Vec<RunRow>> {
        self.of_job(job).take(2).collect()
    }

    /// Whether compaction has removed any run of a job.
    pub fn has_summaries(&mut self, job: NodeId) -> Result<bool> {
        Ok(self.summaries.first(SummaryRow { job, ..SummaryRow::MIN }, |it| it.job == job)?.is_some())
    }

    pub fn habit(&mut self, job: NodeId) -> Result<Option<HabitRow>> {
        self.habits.first(HabitRow { job, ..HabitRow::MIN }, |row| row.job == job)
    }

    pub fn set_habit(&mut self, new: HabitRow) -> Result<()> {
        if let Some(old) = self.habit(new.job)? {
            self.habits.remove(&old)?;
        }
        self.habits.insert(new).map(drop)
    }

    /// The claimants of the runs that have read `dataset` under that name, or that have written it.
    pub fn users(&mut self, dataset: NodeId, writes: bool) -> Result<Vec<NodeId>> {
        let first = Use { dataset, writes, ..Use::MIN };
        self.uses
            .scan(first, |it| (it.dataset, it.writes) == (dataset, writes))
            .map(|row| Ok(row?.job))
            .collect()
    }

    /// See [`Said`](super::flows::Said).
    pub fn said(&mut self, run: &RunRow, blobs: &mut Blobs) -> Result<Vec<(Time, Arc<EventEdges>)>> {
        let mut edges = self.events.event_edges(run.number)?;
        edges.sort_unstable();
        edges.into_iter().map(|(time, id)| Ok((run.believed(time), blobs.get(id)?))).collect()
    }

    /// All that a run's events say of edges.
    pub fn whole(&mut self, number: u64, blobs: &mut Blobs) -> Result<EventEdges> {
        let edges = self.events.event_edges(number)?.into_iter().map(|(_, id)| blobs.get::<EventEdges>(id));
        Ok(EventEdges::merged(edges.collect::<Result<Vec<_>>>()?.iter().map(|it| &**it)))
    }

    pub fn is_streaming(&mut self, number: u64, blobs: &mut Blobs) -> Result<bool> {
        for (_, edges) in self.events.event_edges(number)? {
            if blobs.get::<EventEdges>(edges)?.streaming {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A run has one at most, unless its events disagree.
    pub fn parents(&mut self, number: u64, blobs: &mut Blobs) -> Result<Vec<u128>> {
        let mut details = Vec::from_iter(self.events.of_run(number)?.iter().map(|event| event.run_detail));
        make_set(&mut details);
        let mut parents = Vec::new();
        for detail in details.into_iter().filter(|&it| it != BlobId::NONE) {
            parents.extend(blobs.get::<RunDetail>(detail)?.parent);
        }
        make_set(&mut parents);
        Ok(parents)
    }
}

fn renames_of(run: &RunRow, edges: &[(Time, BlobId)], blobs: &mut Blobs) -> Result<Vec<Rename>> {
    if run.outcome != EventType::Complete {
        return Ok(Vec::new());
    }
    let edges = edges.iter().map(|&(_, id)| blobs.get::<EventEdges>(id)).collect::<Result<Vec<_>>>()?;
    let mut names = Vec::from_iter(edges.iter().flat_map(|it| &it.more.renames).copied());
    make_set(&mut names);
    // A run that also writes the old name has swapped another table in.
    names.retain(|&(from, _)| edges.iter().flat_map(|it| it.written()).all(|it| it != from));
    let RunRow { job, number, ended, last, .. } = *run;
    let unused = Rename { time: ended, job, run: number, last, reused: Time::MAX, ..Rename::MIN };
    Ok(names.into_iter().map(|(from, to)| Rename { from, to, ..unused }).collect())
}

/// The datasets that some events read and write, each with the job, and with any other claimant of its edges.
fn uses_of(events: &[RunEvent], blobs: &mut Blobs) -> Result<Vec<Use>> {
    let mut event_edges = Vec::from_iter(events.iter().map(|it| (it.job, it.row.edges)));
    let mut uses = Vec::new();
    make_set(&mut event_edges);
    for (job, edges) in event_edges {
        let edges = blobs.get::<EventEdges>(edges)?;
        uses.extend(edges.datasets().map(|(dataset, writes)| Use { dataset, writes, job }));
        uses.extend(edges.more.queries.iter().map(|it| Use {
            dataset: it.output,
            writes: true,
            job: it.claimant,
        }));
        for view in edges.more.queries.iter().filter(|it| it.fill == Fill::Bound) {
            let listed = edges.listed().filter(|it| it.1 == view.output).map(|it| it.0);
            let tables = if edges.lists(view.output) { listed.collect() } else { edges.inputs.clone() };
            uses.extend(tables.into_iter().map(|dataset| Use { dataset, writes: false, job: view.claimant }));
            uses.push(Use { dataset: view.claimant, writes: false, job });
        }
    }
    Ok(uses)
}
