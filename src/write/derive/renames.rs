//! A name that is used again after its table was renamed.
//!
//! A rename reads the old name and writes the new, which keeps the chain whole. But once another table takes the
//! old name, that chain would join the two. So at that instant the old table's edges move:
//!
//! ```text
//! after the rename    old_feed ─► fill ─► stock ─► archive ─► stock_2025
//! after the reuse     old_feed ─► stock_2025          new_feed ─► refill ─► stock
//! ```
//!
//! Each job that had written the name gets a mark that *vacates* it, and the job that renamed it claims an edge from
//! each of the old table's sources. Nothing moves if the name is next renamed to the same name again: that is a table
//! which is built under a temporary name and swapped in.
//!
//! The sources come from claims, which earlier moves may have changed. A move acts only on later times than it
//! depends on, so working renames out again until no mark changes comes to an end.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::timeline::Maker;
use crate::Result;
use crate::model::{Kind, NodeId, Time, set_of};
use crate::storage::schema::{
    Action, BlobId, Claim, EdgeSet, EventEdges, EventRow, Link, Mark, RENAME_WATCHES, RENAMES, Rename,
    RenameWatch, RunRow, Scope,
};
use crate::storage::{Blobs, Record, Table, read_step};
use crate::write::Writer;

pub(crate) struct Renames<'a> {
    writer: &'a mut Writer,
    rows: Table<Rename>,
    watches: Table<RenameWatch>,
}

impl<'a> Renames<'a> {
    pub fn new(writer: &'a mut Writer) -> Self {
        Self { rows: RENAMES.open(writer.txn()), watches: RENAME_WATCHES.open(writer.txn()), writer }
    }

    /// Brings the claims up to date with all marks, and with the moves that follow from the runs that have `changed`.
    pub fn update(mut self, changed: &[RunRow]) -> Result<()> {
        let mut due = self.take_renames()?;
        if self.watches.all().next().is_none() {
            return self.writer.sweep();
        }
        let mut jobs = Vec::from_iter(changed.iter().map(|run| (run.job, run.first)));
        loop {
            jobs.extend(self.writer.timelines.changes());
            jobs.sort_unstable();
            jobs.dedup_by_key(|(job, _)| *job);
            for (job, since) in jobs.drain(..) {
                for watch in self.watches.scan(RenameWatch { job, ..RenameWatch::MIN }, |it| it.job == job) {
                    bring_forward(&mut due, watch?.from, since);
                }
            }
            self.writer.sweep()?;
            let Some((from, since)) = due.pop_first() else { break };
            self.affected(from, since)?.into_iter().try_for_each(|rename| self.work_out(rename, since))?;
        }
        self.rows.flush()?;
        self.watches.flush()
    }

    /// Stores the renames that runs have gained and lost. Gives the names to work out again, each from some time.
    fn take_renames(&mut self) -> Result<BTreeMap<NodeId, Time>> {
        let mut due = BTreeMap::new();
        let renames = std::mem::take(&mut self.writer.runs.changes.renames);
        let standing = set_of(renames.iter().map(Rename::key));
        let old = std::mem::take(&mut self.writer.runs.changes.old_renames);
        for lost in old.into_iter().filter(|it| !standing.contains(&it.key())) {
            if let Some(old) = self.stored(&lost)?.filter(|old| old.reused >= self.writer.head.compacted) {
                self.remove(&old)?;
                self.mark(&old, None)?;
            }
            bring_forward(&mut due, lost.from, lost.time);
        }
        for rename in renames {
            let from = rename.from;
            let old = self.stored(&rename)?.unwrap_or(rename);
            self.replace(&old, Rename { last: rename.last, ..old })?;
            let watches = self.jobs(&rename)?.into_iter().map(|job| RenameWatch { job, from });
            self.watches.extend(watches.collect(), |_| ())?;
            bring_forward(&mut due, from, rename.time);
        }
        for written in std::mem::take(&mut self.writer.runs.changes.first_writes) {
            let from = written.dataset;
            if self.rows.first(Rename { from, ..Rename::MIN }, |it| it.from == from)?.is_some() {
                self.watches.insert(RenameWatch { job: written.job, from })?;
                // The job may have read an earlier table of this name.
                if let Some(since) = self.writer.claims.of(written.job)?.iter().map(|it| it.start).min() {
                    bring_forward(&mut due, from, since);
                }
            }
        }
        Ok(due)
    }

    fn stored(&mut self, rename: &Rename) -> Result<Option<Rename>> {
        self.rows.first(rename.key(), |it| it.key() == rename.key())
    }

    fn remove(&mut self, rename: &Rename) -> Result<()> {
        if self.rows.remove(rename)? {
            self.writer.blobs.drop_ref(rename.inherited);
        }
        Ok(())
    }

    fn replace(&mut self, old: &Rename, new: Rename) -> Result<()> {
        self.remove(old)?;
        self.writer.blobs.add_ref(new.inherited);
        self.rows.insert(new).map(drop)
    }

    /// The job of a rename, and all that have written the name.
    fn jobs(&mut self, rename: &Rename) -> Result<BTreeSet<NodeId>> {
        Ok(self.writer.runs.users(rename.from, true)?.into_iter().chain([rename.job]).collect())
    }

    /// The renames of a name that a change from `since` on can bear on.
    fn affected(&mut self, from: NodeId, since: Time) -> Result<Vec<Rename>> {
        let mut affected = Vec::new();
        let mut latest_before = None;
        for rename in
            self.rows.scan_back(Rename { from, time: Time::MAX, ..Rename::MIN }, |it| it.from == from)
        {
            let rename = rename?;
            if rename.time < since
                && *latest_before.get_or_insert(rename.time) > rename.time
                && rename.reused < since
            {
                break;
            }
            affected.extend((rename.reused >= self.writer.head.compacted).then_some(rename));
        }
        Ok(affected)
    }

    fn work_out(&mut self, old: Rename, since: Time) -> Result<()> {
        let from = old.from;
        let jobs = self.jobs(&old)?;
        // A run that began after the reuse cannot undo it, and one that began before the change did not make it.
        let start =
            if since <= old.reused && old.reused < Time::MAX { Time::MIN } else { since }.max(old.time);
        let mut reused = if since <= old.reused { Time::MAX } else { old.reused };
        for &job in &jobs {
            reused = self.first_write(job, &old, start, reused)?;
        }
        self.replace(&old, Rename { reused, ..old })?;

        let later =
            self.rows.scan(Rename { from, time: old.time.next(), ..Rename::MIN }, |it| it.from == from);
        let mut next_time = None;
        let mut is_swap = false;
        for next in later {
            let next = next?;
            if *next_time.get_or_insert(next.time) < next.time {
                break;
            }
            is_swap |= next.to == old.to;
        }
        self.mark(&old, Some(reused).filter(|&time| time < Time::MAX && !is_swap))
    }

    /// When a run of `job` that began at `start` or later, and after a rename, first named the old name as written, if that
    /// is before `best`.
    fn first_write(&mut self, job: NodeId, rename: &Rename, start: Time, mut best: Time) -> Result<Time> {
        let Writer { runs, blobs, .. } = self.writer;
        for run in runs.rows.scan(RunRow { job, first: start, ..RunRow::MIN }, |run| run.job == job) {
            let run = run?;
            if run.first >= best {
                break;
            } else if run.first == rename.time && !precedes(rename.run, run.number, &mut runs.events, blobs)?
            {
                continue;
            }
            for (time, edges) in runs.events.event_edges(run.number)? {
                if blobs.get::<EventEdges>(edges)?.written().any(|it| it == rename.from) {
                    best = best.min(run.believed(time));
                }
            }
        }
        Ok(best)
    }

    /// Moves the old table's edges at `time`, or not at all, in place of what was done for `old` before.
    fn mark(&mut self, old: &Rename, time: Option<Time>) -> Result<()> {
        let jobs = self.jobs(old)?;
        // A logged query may reuse the name in the rename's own instant. The move comes just after that.
        let moved_at = |reused: Time| reused.max(old.time.next());
        let (mut own, mut others) = (Vec::new(), Vec::new());
        if let Some(reused) = time {
            let vacated = EdgeSet::new(Vec::new(), Vec::new(), self.old_name(old)?);
            let vacated = self.writer.blobs.intern(&vacated)?;
            let moved = self.inherited(old, &mut BTreeMap::new())?;
            let time = moved_at(reused);
            // The renaming run may have events after the reuse, and the new table's edges must outlast those.
            let vacate = |before: Time| Mark {
                time,
                action: Action::Vacate,
                bound: old.last.min(before.previous()),
                blob: vacated,
                ..Mark::MIN
            };
            own = vec![
                vacate(time),
                Mark { time, action: Action::Claim, bound: time, blob: moved, ..Mark::MIN },
            ];
            others = vec![vacate(reused)];
        }
        for job in jobs {
            self.writer.timelines.replace(
                job,
                Maker::Rename(old.from, old.to, old.run),
                moved_at(old.reused),
                if job == old.job { &own } else { &others }.iter().copied(),
                &mut self.writer.blobs,
            )?;
        }
        Ok(())
    }

    /// The old name, and those of its columns that the renaming run has given edges.
    fn old_name(&mut self, rename: &Rename) -> Result<Vec<NodeId>> {
        let Writer { runs, blobs, names, .. } = self.writer;
        let table = names.name(rename.from)?;
        let mut nodes = vec![rename.from];
        for link in
            runs.whole(rename.run, blobs)?.links.iter().filter(|it| it.scope == Scope::Columns(rename.to))
        {
            nodes.extend(
                (names.name(link.source)?.as_ref().dataset() == table.as_ref()).then_some(link.source),
            );
        }
        Ok(nodes)
    }

    /// The edges to the new name from the datasets that fed the old table just before it was renamed. `claims` keeps
    /// those of each job for the next call.
    fn inherited(&mut self, rename: &Rename, claims: &mut BTreeMap<NodeId, Vec<Claim>>) -> Result<BlobId> {
        if rename.inherited != BlobId::NONE {
            return Ok(rename.inherited);
        }
        let time = rename.time.previous().max(self.writer.head.forgotten);
        let mut sources = Vec::new();
        for job in self.jobs(rename)? {
            sources.extend(self.sources_in_its_instant(job, rename)?);
            let claims = match claims.entry(job) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(self.writer.claims.of(job)?),
            };
            let held = || claims.iter().filter(|it| it.interval().contains(time));
            let feeding = |node| held().filter(move |it| it.target == node).map(|it| it.source);
            sources.extend(feeding(rename.from));
            sources
                .extend(feeding(rename.from).filter(|source| source.kind() == Kind::Job).flat_map(feeding));
        }
        sources.retain(|source| source.kind() == Kind::Dataset && ![rename.from, rename.to].contains(source));
        let link = |source| Link::direct(Scope::Outputs, source, rename.to);
        self.writer.blobs.intern(&EdgeSet::new(
            sources.into_iter().map(link).collect(),
            Vec::new(),
            Vec::new(),
        ))
    }

    /// What the queries of `job` read that wrote the old table before the rename, and in its instant.
    fn sources_in_its_instant(&mut self, job: NodeId, rename: &Rename) -> Result<Vec<NodeId>> {
        let Writer { runs, blobs, .. } = self.writer;
        let mut sources = Vec::new();
        let first = RunRow { job, first: rename.time, ..RunRow::MIN };
        for run in runs.rows.scan(first, |it| (it.job, it.first) == (job, rename.time)) {
            let run = run?.number;
            if precedes(run, rename.run, &mut runs.events, blobs)? {
                for (_, edges) in runs.events.event_edges(run)? {
                    let edges = blobs.get::<EventEdges>(edges)?;
                    sources.extend(edges.read().filter(|_| edges.written().any(|it| it == rename.from)));
                }
            }
        }
        Ok(sources)
    }

    /// Notes what the renames up to `time` may yet move, before the claims that say so are forgotten.
    pub fn prepare_to_forget(mut self, time: Time) -> Result<()> {
        let mut claims = BTreeMap::new();
        for old in self.rows.all().collect::<Result<Vec<_>>>()? {
            if old.time <= time && old.reused >= self.writer.head.compacted {
                let inherited = self.inherited(&old, &mut claims)?;
                self.replace(&old, Rename { inherited, ..old })?;
            }
        }
        self.rows.flush()
    }

    /// Removes the renames whose move is for good, and whose run is sealed, by `horizon`.
    pub fn seal(mut self, horizon: Time) -> Result<()> {
        let all = self.rows.all().collect::<Result<Vec<_>>>()?;
        all.iter().filter(|it| it.reused.max(it.last) < horizon).try_for_each(|it| self.remove(it))?;
        self.rows.flush()
    }
}

/// Whether two runs of one instant are queries of a session, in this order.
fn precedes(first: u64, second: u64, events: &mut Table<EventRow>, blobs: &mut Blobs) -> Result<bool> {
    let first = read_step(&events.of_run(first)?, blobs)?;
    Ok(first
        .zip(read_step(&events.of_run(second)?, blobs)?)
        .is_some_and(|(first, second)| first.precedes(&second)))
}

fn bring_forward(due: &mut BTreeMap<NodeId, Time>, name: NodeId, since: Time) {
    due.entry(name).and_modify(|time| *time = since.min(*time)).or_insert(since);
}
