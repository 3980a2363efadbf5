//! Takes in a stream's heartbeat without reading those before it.
//!
//! Each event of a run moves the guard in all of the run's marks, and may add to what its settlements spare. Neither
//! matters while no mark follows the run's own, and its events name only what the one before did or what is new to the
//! store. Such an event just leaves a claim, and the run gets a [`Tail`]. Before anything else changes on the job's
//! timeline, the marks *catch up*:
//!
//! - before a run's marks are worked out anew, for an event that fits no tail or for a change of its flow;
//! - before a sweep, if anything else has marked the timeline, such as a manifest or a retirement;
//! - before compaction seals the job's runs, or gives it a base.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::edge_sets::edge_set;
use super::marks::marks_of_run;
use super::runs::{RunEvent, Runs, move_marks};
use super::timeline::Timelines;
use crate::Result;
use crate::model::{NodeId, Time};
use crate::storage::schema::{
    Action, BlobId, Counts, EdgeSet, EventEdges, EventRow, Flow, Mark, RunKey, RunRow, Scope, Tail,
};
use crate::storage::{Blobs, Record};

type IdOf = fn(&mut Blobs, &EdgeSet) -> Result<BlobId>;

/// Whether each edge that it gives is the same whatever else its run names.
fn is_plain(edges: &EventEdges) -> bool {
    !edges.explicit && edges.more.lanes.is_empty() && edges.more.renames.is_empty()
}

fn set_of(job: NodeId, edges: &EventEdges) -> EdgeSet {
    edge_set(job, edges, edges, Flow::ThroughJob)
}

/// Whether `set` adds to `before` only nodes that are not among the `known`.
fn only_adds_new(set: &EdgeSet, before: &EdgeSet, known: Counts) -> bool {
    let is_new = |node| !known.contains(node);
    let is_of_new = |scope: &Scope| matches!(*scope, Scope::Columns(table) if is_new(table));
    set.links.iter().all(|link| before.names(link) || is_new(link.source) || is_new(link.target))
        && set.written.iter().all(|table| before.written.binary_search(table).is_ok() || is_new(*table))
        && set.settles.iter().all(|scope| before.settles.binary_search(scope).is_ok() || is_of_new(scope))
}

fn claim(run: &RunRow, time: Time, blob: BlobId) -> Mark {
    Mark { claimant: run.job, time, action: Action::Claim, bound: time, blob, run: run.number }
}

impl Runs {
    fn tails_of(&mut self, job: NodeId) -> Result<Vec<Tail>> {
        self.tails.scan(Tail { job, ..Tail::MIN }, |it| it.job == job).collect()
    }

    fn tail(&mut self, run: &RunRow) -> Result<Option<Tail>> {
        Ok(self.tails_of(run.job)?.into_iter().find(|it| it.number == run.number))
    }

    /// The tail that a run would begin with, if it can have one.
    fn new_tail(&mut self, run: &RunRow, blobs: &mut Blobs) -> Result<Option<Tail>> {
        let (whole, RunRow { job, first, number, last: marked, .. }) = (self.whole(run.number, blobs)?, *run);
        let latest = self.events.event_edges(number)?.into_iter().max();
        let latest = latest.filter(|_| whole.streaming && is_plain(&whole));
        Ok(latest.map(|(_, edges)| Tail { job, first, number, marked, edges }))
    }

    /// Adds `events` to the tail of a run, and gives the run. Nothing, and no change, unless all of them fit.
    pub(super) fn lengthen(
        &mut self,
        old: RunRow,
        events: &[RunEvent],
        known: Counts,
        blobs: &mut Blobs,
        timelines: &mut Timelines,
    ) -> Result<Option<RunRow>> {
        if old.has_ended()
            || events.iter().any(|it| it.row.time <= old.last || it.row.event_type.is_terminal())
            || timelines.last_mark(old.job)? > Some(old.last)
        {
            return Ok(None);
        }
        let stored = self.tail(&old)?;
        let Some(mut tail) = stored.map_or_else(|| self.new_tail(&old, blobs), |it| Ok(Some(it)))? else {
            return Ok(None);
        };
        let mut rows = Vec::from_iter(events.iter().map(|it| EventRow { run: old.number, ..it.row }));
        rows.sort_unstable_by_key(|row| row.time);
        let (mut before, mut sent, mut claims) =
            (set_of(old.job, &*blobs.get(tail.edges)?), HashSet::default(), Vec::new());
        for &EventRow { run, edges: id, time, .. } in &rows {
            let first = EventRow { run, edges: id, ..EventRow::MIN };
            if !sent.insert(id) || self.events.first(first, |it| (it.run, it.edges) == (run, id))?.is_some() {
                continue;
            }
            let edges = blobs.get::<EventEdges>(id)?;
            let set = set_of(old.job, &edges);
            if !(is_plain(&edges) && only_adds_new(&set, &before, known)) {
                return Ok(None);
            } else if !set.settles.is_empty() {
                claims.push(claim(&old, time, blobs.intern(&set)?));
                (before, tail.edges) = (set, id);
            }
        }

        let mut run = old;
        rows.into_iter().try_for_each(|row| self.add_event(&mut run, row, blobs))?;
        claims.into_iter().try_for_each(|mark| timelines.append(mark, blobs))?;
        self.rows.remove(&old)?;
        self.rows.insert(run)?;
        stored.map(|stored| self.tails.remove(&stored)).transpose()?;
        self.tails.insert(tail).map(|_| Some(run))
    }

    /// The marks that a run has now, with or without a tail.
    pub fn marks(&mut self, run: &RunRow, blobs: &mut Blobs, id_of: IdOf) -> Result<Vec<Mark>> {
        let (marked, flow) = (self.tail(run)?.map_or(run.last, |tail| tail.marked), self.flow(run.number)?);
        let (early, late): (Vec<_>, _) =
            self.events.event_edges(run.number)?.into_iter().partition(|it| it.0 <= marked);
        let mut marks = marks_of_run(&RunRow { last: marked, ..*run }, &early, flow, blobs, id_of)?;
        for (time, edges) in late {
            let set = set_of(run.job, &*blobs.get(edges)?);
            if !set.settles.is_empty() {
                marks.push(claim(run, time, id_of(blobs, &set)?));
            }
        }
        Ok(marks)
    }

    /// Gives the runs of a job their full marks. Says whether any had a tail.
    pub fn catch_up(&mut self, job: NodeId, blobs: &mut Blobs, timelines: &mut Timelines) -> Result<bool> {
        let tails = self.tails_of(job)?;
        for tail @ &Tail { first, number, .. } in &tails {
            let run = self.rows.run(RunKey { job, first, number, ..RunKey::MIN })?;
            let old = self.marks(&run, blobs, Blobs::intern)?;
            self.tails.remove(tail)?;
            move_marks(old, self.marks(&run, blobs, Blobs::intern)?, blobs, timelines)?;
        }
        Ok(!tails.is_empty())
    }

    /// Does that for each claimant whose marks have changed since the timelines were flushed.
    pub(super) fn catch_up_changed(&mut self, blobs: &mut Blobs, timelines: &mut Timelines) -> Result<()> {
        if self.tails.all().next().is_some() {
            for job in BTreeSet::from_iter(timelines.changes().map(|(job, _)| job)) {
                self.catch_up(job, blobs, timelines)?;
            }
        }
        Ok(())
    }
}
