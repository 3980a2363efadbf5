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

use std::collections::{BTreeMap, BTreeSet};

use super::claims::Claims;
use super::runs::Runs;
use super::timeline::{Maker, Timelines};
use crate::Result;
use crate::model::{Kind, Label, NodeId, Time};
use crate::storage::schema::{
    Action, EdgeSet, EventEdges, Link, Mark, RENAME_WATCHES, RENAMES, Rename, RenameWatch, RunRow, Scope,
};
use crate::storage::{Blobs, Record, Table, Txn};

pub(crate) struct Renames<'a> {
    runs: &'a mut Runs,
    blobs: &'a mut Blobs,
    timelines: &'a mut Timelines,
    claims: &'a mut Claims,
    rows: Table<Rename>,
    watches: Table<RenameWatch>,
    /// A move before this time is for good, and claims that had ended by the other are gone.
    compacted: Time,
    forgotten: Time,
}

impl<'a> Renames<'a> {
    pub fn new(
        txn: &Txn,
        [compacted, forgotten]: [Time; 2],
        runs: &'a mut Runs,
        blobs: &'a mut Blobs,
        timelines: &'a mut Timelines,
        claims: &'a mut Claims,
    ) -> Self {
        let (rows, watches) = (RENAMES.open(txn), RENAME_WATCHES.open(txn));
        Self { runs, blobs, timelines, claims, rows, watches, compacted, forgotten }
    }

    /// Brings the claims up to date with all marks, and with the moves that follow from the runs that have `changed`.
    pub fn update(mut self, changed: &[RunRow]) -> Result<()> {
        let mut due = self.take_renames()?;
        if self.watches.all().next().is_none() {
            return self.timelines.flush(self.blobs, self.claims);
        }
        let mut jobs = Vec::from_iter(changed.iter().map(|run| (run.job, run.first)));
        loop {
            jobs.extend(self.timelines.changes());
            jobs.sort_unstable();
            jobs.dedup_by_key(|(job, _)| *job);
            for (job, since) in jobs.drain(..) {
                for watch in self.watches.scan(RenameWatch { job, ..RenameWatch::MIN }, |it| it.job == job) {
                    bring_forward(&mut due, watch?.from, since);
                }
            }
            self.timelines.flush(self.blobs, self.claims)?;
            let Some((from, since)) = due.pop_first() else { break };
            self.affected(from, since)?.into_iter().try_for_each(|rename| self.work_out(rename, since))?;
        }
        self.rows.flush()?;
        self.watches.flush()
    }

    /// Stores the renames that runs have gained and lost. Gives their names, each with the earliest.
    fn take_renames(&mut self) -> Result<BTreeMap<NodeId, Time>> {
        let mut due = BTreeMap::new();
        for (rename, is_new) in std::mem::take(&mut self.runs.renames) {
            let Rename { from, time, .. } = rename;
            let is_it = |it: &Rename| Rename { reused: rename.reused, ..*it } == rename;
            if is_new {
                self.rows.insert(rename)?;
                let jobs = self.jobs(&rename)?;
                self.watches
                    .extend(jobs.into_iter().map(|job| RenameWatch { job, from }).collect(), |_| ())?;
            } else if let Some(old) = self.rows.first(Rename { reused: Time::MIN, ..rename }, is_it)? {
                self.rows.remove(&old)?;
                self.mark(&old, None)?;
            }
            bring_forward(&mut due, from, time);
        }
        for written in std::mem::take(&mut self.runs.first_writes) {
            let from = written.dataset;
            if self.rows.first(Rename { from, ..Rename::MIN }, |it| it.from == from)?.is_some() {
                self.watches.insert(RenameWatch { job: written.job, from })?;
            }
        }
        Ok(due)
    }

    /// The job of a rename, and all that have written the name.
    fn jobs(&mut self, rename: &Rename) -> Result<BTreeSet<NodeId>> {
        Ok(self.runs.writers(rename.from)?.into_iter().chain([rename.job]).collect())
    }

    /// The renames of a name that a change from `since` on can bear on.
    fn affected(&mut self, from: NodeId, since: Time) -> Result<Vec<Rename>> {
        let (mut affected, mut latest_before) = (Vec::new(), None);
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
            affected.extend((rename.reused >= self.compacted).then_some(rename));
        }
        Ok(affected)
    }

    fn work_out(&mut self, old: Rename, since: Time) -> Result<()> {
        let (from, jobs) = (old.from, self.jobs(&old)?);
        // Runs only ever name more, and sooner. So one that began after the rename cannot undo a reuse.
        let mut reused = if since <= old.time { Time::MAX } else { old.reused };
        for &job in &jobs {
            reused = self.first_write(job, from, since.max(old.time.next()), reused)?;
        }
        self.rows.remove(&old)?;
        self.rows.insert(Rename { reused, ..old })?;

        let later =
            self.rows.scan(Rename { from, time: old.time.next(), ..Rename::MIN }, |it| it.from == from);
        let (mut next_time, mut is_swap) = (None, false);
        for next in later {
            let next = next?;
            if *next_time.get_or_insert(next.time) < next.time {
                break;
            }
            is_swap |= next.to == old.to;
        }
        self.mark(&old, Some(reused).filter(|&time| time < Time::MAX && !is_swap))
    }

    /// When a run of `job` that began at `start` or later first named `dataset` as written, if that is before `best`.
    fn first_write(&mut self, job: NodeId, dataset: NodeId, start: Time, mut best: Time) -> Result<Time> {
        for run in self.runs.rows.scan(RunRow { job, first: start, ..RunRow::MIN }, |run| run.job == job) {
            let run = run?;
            if run.first >= best {
                break;
            }
            for (time, edges) in self.runs.events.event_edges(run.number)? {
                if self.blobs.get::<EventEdges>(edges)?.written().any(|it| it == dataset) {
                    best = best.min(time);
                }
            }
        }
        Ok(best)
    }

    /// Moves the old table's edges at `time`, or not at all, in place of what was done for `old` before.
    fn mark(&mut self, old: &Rename, time: Option<Time>) -> Result<()> {
        let (jobs, mut marks) = (self.jobs(old)?, Vec::new());
        if let Some(time) = time {
            let vacated = self.blobs.intern(&EdgeSet::new(Vec::new(), Vec::new(), vec![old.from]))?;
            let link = |source| Link { scope: Scope::Outputs, source, target: old.to, label: Label::DIRECT };
            let links = self.sources(old, &jobs)?.into_iter().map(link).collect();
            let moved = self.blobs.intern(&EdgeSet::new(links, Vec::new(), Vec::new()))?;
            marks.push(Mark { time, action: Action::Vacate, bound: old.last, blob: vacated, ..Mark::MIN });
            marks.push(Mark { time, action: Action::Claim, bound: time, blob: moved, ..Mark::MIN });
        }
        for job in jobs {
            let own = marks.iter().copied().filter(|mark| job == old.job || mark.action == Action::Vacate);
            self.timelines.replace(
                job,
                Maker::Rename(old.from, old.to, old.run),
                Some(old.reused),
                own,
                self.blobs,
            )?;
        }
        Ok(())
    }

    /// The datasets from which these jobs fed the old table, just before it was renamed.
    fn sources(&mut self, rename: &Rename, jobs: &BTreeSet<NodeId>) -> Result<Vec<NodeId>> {
        let mut sources = Vec::new();
        for &job in jobs {
            let edges = self.claims.held(job, rename.time.previous().max(self.forgotten))?;
            let writes = edges.contains(&(job, rename.from));
            sources.extend(
                edges.iter().filter(|it| it.1 == rename.from || writes && it.1 == job).map(|it| it.0),
            );
        }
        sources.retain(|source| source.kind() == Kind::Dataset && ![rename.from, rename.to].contains(source));
        Ok(sources)
    }
}

fn bring_forward(due: &mut BTreeMap<NodeId, Time>, name: NodeId, since: Time) {
    due.entry(name).and_modify(|time| *time = since.min(*time)).or_insert(since);
}
