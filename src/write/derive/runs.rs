//! Folds events into runs, and moves each run's marks to match.

use foldhash::HashSet;

use super::marks::marks_of_run;
use super::timeline::Timelines;
use crate::Result;
use crate::model::{EventType, NodeId, Time, make_set};
use crate::storage::schema::{
    BlobId, CHILDREN, Child, Counts, EVENTS, EventEdges, EventRow, Flow, Head, MEMBERSHIPS, Mark, Membership,
    RUN_IDS, RUNS, Rename, RunDetail, RunKey, RunRow, TAILS, Tail, USES, Use,
};
use crate::storage::{Blobs, Record, Table, Txn};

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
    pub memberships: Table<Membership>,
    pub uses: Table<Use>,
    pub(super) tails: Table<Tail>,
    /// The runs, by number, whose stored events give way to those that are applied.
    pub retaken: HashSet<u64>,
    /// The renames of the runs that have changed, and those that they no longer have.
    pub renames: Vec<Rename>,
    pub lost_renames: Vec<Rename>,
    /// The datasets that a job has written for the first time.
    pub first_writes: Vec<Use>,
}

impl Runs {
    pub fn new(txn: &Txn) -> Self {
        Self {
            rows: RUNS.open(txn),
            ids: RUN_IDS.open(txn),
            events: EVENTS.open(txn),
            children: CHILDREN.open(txn),
            memberships: MEMBERSHIPS.open(txn),
            uses: USES.open(txn),
            tails: TAILS.open(txn),
            retaken: HashSet::default(),
            renames: Vec::new(),
            lost_renames: Vec::new(),
            first_writes: Vec::new(),
        }
    }

    /// Gives the runs that have changed, and the parents that their events name.
    pub fn apply(
        &mut self,
        mut events: Vec<RunEvent>,
        head: &mut Head,
        blobs: &mut Blobs,
        timelines: &mut Timelines,
    ) -> Result<(Vec<RunRow>, Vec<Child>)> {
        // Each table is visited in its own order: first the ids, then the jobs, then the ids again.
        events.sort_unstable();
        let mut runs = Vec::new();
        for events in events.chunk_by(|a, b| (a.id, a.job) == (b.id, b.job)) {
            let RunEvent { id, job, .. } = events[0];
            let stored = self.ids.first(RunKey { id, job, ..RunKey::MIN }, |key| {
                (key.id, key.job, key.sealed) == (id, job, false)
            })?;
            let first = events.iter().map(|event| event.row.time).chain(stored.map(|key| key.first)).min();
            runs.push((RunKey { id, job, first: first.unwrap_or(Time::MAX), ..RunKey::MIN }, stored, events));
        }
        runs.sort_unstable_by_key(|(key, ..)| (key.job, key.first, key.id));
        let (mut new_keys, mut children, mut changed) = (Vec::new(), Vec::new(), Vec::new());
        for (mut key, stored, events) in runs {
            key.number = stored.map_or_else(|| head.next_run(), |stored| stored.number);
            if stored != Some(key) {
                stored.map(|stored| self.ids.remove(&stored)).transpose()?;
                new_keys.push(key);
            }
            let RunKey { id, job, number, .. } = key;
            children.extend(events.iter().filter_map(|it| it.parent).map(|parent| Child {
                parent,
                job,
                number,
                id,
            }));
            changed.extend(self.update(
                key,
                stored,
                events,
                Counts::after(&head.commit),
                blobs,
                timelines,
            )?);
        }
        self.ids.extend(new_keys, |_| ())?;
        let mut new_children = Vec::new();
        self.children.extend(children, |child| new_children.push(*child))?;
        self.note_uses(&events, blobs)?;
        Ok((changed, new_children))
    }

    fn note_uses(&mut self, events: &[RunEvent], blobs: &mut Blobs) -> Result<()> {
        let uses = uses_of(events, blobs)?;
        self.uses.extend(uses, |it| self.first_writes.extend(it.writes.then_some(*it)))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.ids.flush()?;
        self.rows.flush()?;
        self.events.flush()?;
        self.children.flush()?;
        self.memberships.flush()?;
        self.tails.flush()?;
        self.uses.flush()
    }

    fn update(
        &mut self,
        RunKey { id, job, first, number, .. }: RunKey,
        stored: Option<RunKey>,
        events: &[RunEvent],
        known: Counts,
        blobs: &mut Blobs,
        timelines: &mut Timelines,
    ) -> Result<Option<RunRow>> {
        let old = stored.map(|key| self.rows.run(key)).transpose()?;
        if let Some(old) = old.filter(|_| !self.retaken.contains(&number)) {
            let is_stored = |event: &RunEvent| {
                let row = EventRow { run: number, ..event.row };
                self.events.first(row, |it| *it == row).map(|it| it.is_some())
            };
            if events.iter().map(is_stored).try_fold(true, |all, it| it.map(|it| all && it))? {
                return Ok(None);
            } else if let Some(run) = self.lengthen(old, events, known, blobs, timelines)? {
                return Ok(Some(run));
            }
        }
        self.catch_up(job, blobs, timelines)?;
        let old_edges = if old.is_some() { self.events.event_edges(number)? } else { Vec::new() };
        let mut run = RunRow { job, first, number, id, ..old.unwrap_or(RunRow::MIN) };
        if self.retaken.contains(&number) {
            self.remove_events(&run, blobs)?;
        }
        for event in events {
            self.add_event(&mut run, EventRow { run: number, ..event.row }, blobs)?;
        }
        let is_failure = |outcome| outcome > EventType::Complete;
        if events.iter().map(|it| it.row.event_type).chain(old.map(|old| old.outcome)).any(is_failure) {
            run.keep_failure(&self.events.of_run(number)?);
        }
        let (edges, flow) = (
            self.events.event_edges(number)?,
            if old.is_some() { self.flow(number)? } else { Flow::ThroughJob },
        );
        let (mut old_marks, renames) = (Vec::new(), renames_of(&run, &edges, blobs)?);
        if let Some(old) = old {
            self.rows.remove(&old)?;
            old_marks = marks_of_run(&old, &old_edges, flow, blobs, Blobs::intern)?;
            let is_lost = |old: &Rename| renames.iter().all(|it| it.key() != old.key());
            self.lost_renames.extend(renames_of(&old, &old_edges, blobs)?.into_iter().filter(is_lost));
        }
        self.rows.insert(run)?;
        self.renames.extend(renames);
        move_marks(old_marks, marks_of_run(&run, &edges, flow, blobs, Blobs::intern)?, blobs, timelines)
            .map(|()| Some(run))
    }

    pub(super) fn add_event(&mut self, run: &mut RunRow, row: EventRow, blobs: &mut Blobs) -> Result<()> {
        if self.events.insert(row)? {
            [row.edges, row.detail, row.run_detail].into_iter().for_each(|blob| blobs.add_ref(blob));
            run.take(&row);
        }
        Ok(())
    }

    pub fn with_id(&mut self, id: u128) -> Result<Vec<RunRow>> {
        self.ids
            .scan(RunKey { id, ..RunKey::MIN }, |key| key.id == id)
            .map(|key| self.rows.run(key?))
            .collect()
    }

    /// The claimants of the runs that have written `dataset`, under that name.
    pub fn writers(&mut self, dataset: NodeId) -> Result<Vec<NodeId>> {
        let rows = self.uses.scan(Use { dataset, writes: true, ..Use::MIN }, |it| it.dataset == dataset);
        rows.map(|row| Ok(row?.job)).collect()
    }

    /// All that a run's events say of edges.
    pub fn whole(&mut self, number: u64, blobs: &mut Blobs) -> Result<EventEdges> {
        let edges = self.events.event_edges(number)?.into_iter().map(|(_, id)| blobs.get::<EventEdges>(id));
        Ok(EventEdges::merged(edges.collect::<Result<Vec<_>>>()?.iter().map(|it| &**it)))
    }

    /// A run has one parent, unless its events disagree.
    pub fn memberships(&mut self, number: u64) -> Result<Vec<Membership>> {
        self.memberships.scan(Membership { number, ..Membership::MIN }, |it| it.number == number).collect()
    }

    pub fn flow(&mut self, number: u64) -> Result<Flow> {
        Ok(self.memberships(number)?.iter().map(|it| it.flow).fold(Flow::ThroughJob, Flow::max))
    }

    /// Gives an open run the flow of its group under `parent`.
    pub fn set_flow(
        &mut self,
        job: NodeId,
        number: u64,
        parent: u128,
        flow: Flow,
        blobs: &mut Blobs,
        timelines: &mut Timelines,
    ) -> Result<()> {
        let Some(old) =
            self.memberships(number)?.into_iter().find(|it| it.parent == parent && it.flow != flow)
        else {
            return Ok(());
        };
        self.catch_up(job, blobs, timelines)?;
        let run = self.rows.run(RunKey { job, first: old.first, number, ..RunKey::MIN })?;
        let old_marks = self.marks(&run, blobs, Blobs::intern)?;
        self.memberships.remove(&old)?;
        self.memberships.insert(Membership { flow, ..old })?;
        move_marks(old_marks, self.marks(&run, blobs, Blobs::intern)?, blobs, timelines)
    }

    /// Removes a run and its events. Its marks stay.
    pub fn remove(&mut self, run: &RunRow, blobs: &mut Blobs) -> Result<()> {
        let children = self.remove_events(run, blobs)?;
        self.children.remove_all(children)?;
        self.ids.remove(&run.key())?;
        self.rows.remove(run).map(drop)
    }

    /// Removes a run's events, and gives the rows that name it as a child.
    pub fn remove_events(&mut self, run: &RunRow, blobs: &mut Blobs) -> Result<Vec<Child>> {
        let mut children = Vec::new();
        for event in self.events.of_run(run.number)? {
            if event.run_detail != BlobId::NONE {
                let parent = blobs.get::<RunDetail>(event.run_detail)?.parent;
                children.extend(parent.map(|parent| Child {
                    parent,
                    job: run.job,
                    number: run.number,
                    id: run.id,
                }));
            }
            self.events.remove(&event)?;
            [event.edges, event.detail, event.run_detail].into_iter().for_each(|blob| blobs.drop_ref(blob));
        }
        Ok(children)
    }

    /// Gives a run of format 1 the outcome that its events have now.
    pub fn correct_outcome(&mut self, old: &RunRow) -> Result<()> {
        let mut run = *old;
        run.keep_failure(&self.events.of_run(run.number)?);
        self.rows.remove(old)?;
        self.rows.insert(run).map(drop)
    }
}

fn renames_of(run: &RunRow, edges: &[(Time, BlobId)], blobs: &mut Blobs) -> Result<Vec<Rename>> {
    let edges = edges.iter().filter(|_| run.outcome == EventType::Complete);
    let edges = edges.map(|&(_, id)| blobs.get::<EventEdges>(id)).collect::<Result<Vec<_>>>()?;
    let mut names = Vec::from_iter(edges.iter().flat_map(|it| &it.more.renames).copied());
    make_set(&mut names);
    // A run that also writes the old name has swapped another table in.
    names.retain(|&(from, _)| edges.iter().flat_map(|it| it.written()).all(|it| it != from));
    let RunRow { job, number, ended, last, .. } = *run;
    let unused = Rename { time: ended, job, run: number, last, reused: Time::MAX, ..Rename::MIN };
    Ok(names.into_iter().map(|(from, to)| Rename { from, to, ..unused }).collect())
}

pub(super) fn move_marks(
    old: Vec<Mark>,
    mut new: Vec<Mark>,
    blobs: &mut Blobs,
    timelines: &mut Timelines,
) -> Result<()> {
    new.sort_unstable();
    old.into_iter()
        .filter(|it| new.binary_search(it).is_err())
        .try_for_each(|it| timelines.remove(it, blobs))?;
    new.into_iter().try_for_each(|mark| timelines.add(mark, blobs))
}

/// The datasets that some events read and write, each with the job, and with any other claimant of its edges.
pub(crate) fn uses_of(events: &[RunEvent], blobs: &mut Blobs) -> Result<Vec<Use>> {
    let (mut event_edges, mut uses) =
        (Vec::from_iter(events.iter().map(|it| (it.job, it.row.edges))), Vec::new());
    make_set(&mut event_edges);
    for (job, edges) in event_edges {
        let edges = blobs.get::<EventEdges>(edges)?;
        let one_offs = edges.more.lanes.iter().filter(|lane| lane.is_one_off());
        uses.extend(edges.datasets().map(|(dataset, writes)| Use { dataset, writes, job }));
        uses.extend(one_offs.map(|lane| Use { dataset: lane.output, writes: true, job: lane.node }));
    }
    Ok(uses)
}
