//! Folds events into runs, and moves each run's marks to match.

use super::marks::marks_of_run;
use super::timeline::Timelines;
use crate::Result;
use crate::model::{NodeId, Time, make_set};
use crate::storage::schema::{
    CHILDREN, Child, EVENTS, EventEdges, EventRow, Head, RUN_IDS, RUNS, RunKey, RunRow, USES, Use,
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
    uses: Table<Use>,
}

impl Runs {
    pub fn new(txn: &Txn) -> Self {
        Self {
            rows: RUNS.open(txn),
            ids: RUN_IDS.open(txn),
            events: EVENTS.open(txn),
            children: CHILDREN.open(txn),
            uses: USES.open(txn),
        }
    }

    pub fn apply(
        &mut self,
        mut events: Vec<RunEvent>,
        head: &mut Head,
        blobs: &mut Blobs,
        timelines: &mut Timelines,
    ) -> Result<()> {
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
        let (mut new_keys, mut children) = (Vec::new(), Vec::new());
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
            self.update(key, stored, events, blobs, timelines)?;
        }
        self.ids.extend(new_keys, |_| ())?;
        self.children.extend(children, |_| ())?;
        self.note_uses(&events, blobs)?;
        self.flush()
    }

    fn note_uses(&mut self, events: &[RunEvent], blobs: &mut Blobs) -> Result<()> {
        let (mut event_edges, mut uses): (Vec<_>, _) =
            (events.iter().map(|it| (it.job, it.row.edges)).collect(), Vec::new());
        make_set(&mut event_edges);
        for (job, edges) in event_edges {
            let edges = blobs.get::<EventEdges>(edges)?;
            uses.extend(edges.read().map(|dataset| Use { dataset, writes: false, job }));
            uses.extend(edges.written().map(|dataset| Use { dataset, writes: true, job }));
        }
        self.uses.extend(uses, |_| ())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.ids.flush()?;
        self.rows.flush()?;
        self.events.flush()?;
        self.children.flush()?;
        self.uses.flush()
    }

    fn update(
        &mut self,
        RunKey { id, job, first, number, .. }: RunKey,
        stored: Option<RunKey>,
        events: &[RunEvent],
        blobs: &mut Blobs,
        timelines: &mut Timelines,
    ) -> Result<()> {
        let old = stored.map(|key| self.rows.run(key)).transpose()?;
        let old_edges = if old.is_some() { self.events.event_edges(number)? } else { Vec::new() };
        let mut run = RunRow { job, first, number, id, ..old.unwrap_or(RunRow::MIN) };
        let mut changed = false;
        for event in events {
            let row = EventRow { run: number, ..event.row };
            if self.events.insert(row)? {
                changed = true;
                [row.edges, row.detail, row.run_detail].into_iter().for_each(|blob| blobs.add_ref(blob));
                run.take(&row);
            }
        }
        if !changed {
            return Ok(());
        }
        let marks = marks_of_run(&run, &self.events.event_edges(number)?, blobs, Blobs::intern)?;
        if let Some(old) = old {
            self.rows.remove(&old)?;
            let old_marks = marks_of_run(&old, &old_edges, blobs, Blobs::intern)?;
            old_marks
                .into_iter()
                .filter(|it| !marks.contains(it))
                .try_for_each(|it| timelines.remove(it, blobs))?;
        }
        self.rows.insert(run)?;
        marks.into_iter().try_for_each(|mark| timelines.add(mark, blobs))
    }
}
