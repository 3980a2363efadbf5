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
//! Each job that had written the name gets a mark that *vacates* it, and the claimant of the rename's edges claims one from
//! each of the old table's sources. Nothing moves if the name is next renamed to the same name again: that is a table
//! which is built under a temporary name and swapped in.
//!
//! The sources come from claims, which earlier moves may have changed. A move acts only on later times than it
//! depends on, so working renames out again until no mark changes comes to an end.

mod marks;
mod sources;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::Result;
use crate::model::{Kind, NodeId, Order, Time, set_of};
use crate::storage::schema::{
    BlobId, Claim, EdgeSet, EventEdges, RENAME_WATCHES, RENAMES, Rename, RenameWatch, RunRow,
};
use crate::storage::{Record, Table, read_step};
use crate::write::Writer;

pub(crate) struct Renames<'a> {
    writer: &'a mut Writer,
    rows: Table<Rename>,
    watches: Table<RenameWatch>,
    /// By claimant, as they have been since the last sweep.
    claims: BTreeMap<NodeId, Rc<[Claim]>>,
    /// The answers of [`Self::bound_views`], as a table may have very many other readers.
    views: BTreeMap<NodeId, Vec<NodeId>>,
}

impl<'a> Renames<'a> {
    pub fn new(writer: &'a mut Writer) -> Self {
        let (rows, watches) = (RENAMES.open(writer.txn()), RENAME_WATCHES.open(writer.txn()));
        Self { writer, rows, watches, claims: BTreeMap::new(), views: BTreeMap::new() }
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
            self.claims.clear();
            if due.is_empty() {
                break;
            }
            self.work_out_all(std::mem::take(&mut due))?;
        }
        self.rows.flush()?;
        self.watches.flush()
    }

    /// In order of time, as a table's sources pass from each of its renames to the next.
    fn work_out_all(&mut self, mut due: BTreeMap<NodeId, Time>) -> Result<()> {
        let mut pending = BTreeSet::new();
        for (&from, &since) in &due {
            pending.extend(self.affected(from, since)?.into_iter().map(|it| (it.time, it)));
        }
        while let Some((_, old)) = pending.pop_first() {
            let since = due[&old.from];
            if self.work_out(old, since)? && due.get(&old.to).is_none_or(|&it| it > old.time) {
                due.insert(old.to, old.time);
                let later = self.affected(old.to, old.time)?.into_iter().filter(|it| it.time > old.time);
                pending.extend(later.map(|it| (it.time, it)));
            }
        }
        Ok(())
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
            [lost.from, lost.to].into_iter().for_each(|name| bring_forward(&mut due, name, lost.time));
        }
        for rename in renames {
            let from = rename.from;
            let old = self.stored(&rename)?.unwrap_or(rename);
            self.replace(&old, Rename { last: rename.last, ..old })?;
            let watches = self.claimants(&rename)?.into_iter().map(|job| RenameWatch { job, from });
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

    /// All whose timelines a move may mark.
    fn claimants(&mut self, rename: &Rename) -> Result<BTreeSet<NodeId>> {
        let others =
            self.bound_views(rename.from)?.into_iter().chain(self.writer.known_queries_into(rename.to)?);
        Ok(self.jobs(rename)?.into_iter().chain(others).collect())
    }

    /// The sources that claim the edges of the views which have been bound to `table`.
    fn bound_views(&mut self, table: NodeId) -> Result<Vec<NodeId>> {
        if let Some(known) = self.views.get(&table) {
            return Ok(known.clone());
        }
        let readers = self.writer.runs.users(table, false)?.into_iter();
        Ok(self
            .views
            .entry(table)
            .or_insert(readers.filter(|it| it.kind() == Kind::Source).collect())
            .clone())
    }

    fn claims_of(&mut self, claimant: NodeId) -> Result<Rc<[Claim]>> {
        if let Some(known) = self.claims.get(&claimant) {
            return Ok(known.clone());
        }
        let claims = self.writer.claims.of(claimant)?;
        Ok(self.claims.entry(claimant).or_insert(claims.into()).clone())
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

    /// Says whether the edges that the table takes along may have changed.
    fn work_out(&mut self, old: Rename, since: Time) -> Result<bool> {
        // A run that began after the reuse cannot undo it, and one that began before the change did not make it.
        let start = if since <= old.reused && old.reused < Time::MAX { Time::MIN } else { since };
        let mut reused = if since <= old.reused { Time::MAX } else { old.reused };
        for job in self.jobs(&old)? {
            reused = self.first_write(job, &old, start, reused)?;
        }
        // What comes from before the horizon leaves no mark at its own time.
        let head = self.writer.head;
        let is_known = old.time <= head.forgotten || (head.compacted..since).contains(&old.time);
        let inherited =
            if is_known && old.inherited != BlobId::NONE { old.inherited } else { self.inherited(&old)? };
        let new = Rename { reused, inherited, ..old };
        self.replace(&old, new)?;
        let moved = self.moves(&new)?.then_some(&new);
        self.mark(&old, moved).map(|()| since <= old.time || inherited != old.inherited)
    }

    /// Whether the old name is reused, and is not next renamed to the same new name.
    fn moves(&mut self, rename: &Rename) -> Result<bool> {
        let from = rename.from;
        let later = Rename { from, time: rename.time.next(), ..Rename::MIN };
        let Some(next) = self.rows.first(later, |it| it.from == from)? else {
            return Ok(rename.reused < Time::MAX);
        };
        let same = Rename { from, time: next.time, to: rename.to, ..Rename::MIN };
        let swap = self.rows.first(same, |it| (it.from, it.time, it.to) == (from, next.time, rename.to))?;
        Ok(rename.reused < Time::MAX && swap.is_none())
    }

    /// When a run of `job` first wrote another table under the old name, if that is before `best`. None did that began after
    /// the rename and before `start`.
    fn first_write(&mut self, job: NodeId, rename: &Rename, start: Time, mut best: Time) -> Result<Time> {
        let Writer { runs, blobs, .. } = self.writer;
        let after = RunRow { job, first: rename.time.next(), ..RunRow::MIN };
        // A rename waits for the queries on its table. So one that began before it and ends later is on another.
        let spanning = runs.rows.scan_back(after, |run| run.job == job && run.last > rename.time);
        let spanning = spanning.collect::<Result<Vec<_>>>()?.into_iter().map(Ok);
        let later = runs.rows.scan(RunRow { first: start.max(after.first), ..after }, |run| run.job == job);
        for run in spanning.chain(later) {
            let run = run?;
            if run.first >= best {
                break;
            } else if run.first <= rename.time
                && read_step(&runs.events.of_run(run.number)?, blobs)?.is_none()
            {
                continue;
            }
            for (time, edges) in runs.events.event_edges(run.number)? {
                if run.believed(time) > rename.time
                    && blobs.get::<EventEdges>(edges)?.written().any(|it| it == rename.from)
                {
                    best = best.min(run.believed(time));
                }
            }
        }
        Ok(best)
    }

    /// Notes what the renames up to `time` may yet move, before the claims that say so are forgotten.
    pub fn prepare_to_forget(mut self, time: Time) -> Result<()> {
        let mut all = self.rows.all().collect::<Result<Vec<_>>>()?;
        let head = self.writer.head;
        all.retain(|it| it.time <= time && it.reused >= head.compacted);
        all.retain(|it| it.time > head.forgotten || it.inherited == BlobId::NONE);
        all.order_by_key(|it| it.time);
        for old in all {
            let inherited = self.inherited(&old)?;
            self.replace(&old, Rename { inherited, ..old })?;
        }
        self.rows.flush()
    }

    /// Removes the renames whose move is for good, and whose run is sealed, by `horizon`. The last of a name stays, and so
    /// does one whose table may yet take its sources on through a rename of the new name.
    pub fn seal(mut self, horizon: Time) -> Result<()> {
        let all = self.rows.all().collect::<Result<Vec<_>>>()?;
        let is_closed = |it: &Rename| it.reused.max(it.last) < horizon;
        let mut first_open = BTreeMap::new();
        all.iter()
            .filter(|it| !is_closed(it))
            .for_each(|it| bring_forward(&mut first_open, it.from, it.time));
        let mut gone = BTreeSet::new();
        for pair in all.windows(2).filter(|it| it[0].from == it[1].from && is_closed(&it[0])) {
            let limit = first_open.get(&pair[0].to).map_or(horizon, |&it| it.min(horizon));
            if pair[0].time < pair[1].time && pair[1].time < limit {
                gone.insert(pair[0]);
            }
        }
        // Those that stay can no longer refer to the others.
        let names = set_of(gone.iter().map(|it| it.to));
        for old in all.iter().filter(|it| is_closed(it) && names.contains(&it.from) && !gone.contains(it)) {
            if old.inherited != BlobId::NONE {
                let whole = EdgeSet::new(self.all_inherited(old)?, Vec::new(), Vec::new());
                let inherited = self.writer.blobs.intern(&whole)?;
                self.replace(old, Rename { inherited, ..*old })?;
            }
        }
        gone.iter().try_for_each(|it| self.remove(it))?;
        self.rows.flush()
    }
}

fn bring_forward(due: &mut BTreeMap<NodeId, Time>, name: NodeId, since: Time) {
    due.entry(name).and_modify(|time| *time = since.min(*time)).or_insert(since);
}
