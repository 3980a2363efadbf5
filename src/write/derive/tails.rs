//! Takes in a stream's heartbeat without reading those before it.
//!
//! Each event of a run moves the guard in all of the run's marks, and may add to what its settlements spare. Neither
//! matters while no mark follows the run's own, and its events name only what the one before did or what is new to the
//! store. Such an event just leaves a claim, and the run gets a [`Tail`]. Before anything else on the job's timeline is
//! swept or compacted, the run is reopened, and so *catches up*.

use std::rc::Rc;

use foldhash::HashSet;

use super::edge_sets::edge_set;
use super::marks::{Known, Step};
use super::runs::{RunEvent, Runs};
use crate::Result;
use crate::model::{NodeId, Time, set_of};
use crate::storage::Record;
use crate::storage::schema::{
    Action, BlobId, Child, Counts, EdgeSet, EventEdges, EventRow, Mark, RunKey, RunRow, Scope, Tail,
};
use crate::write::Writer;

/// Whether each edge that it gives is the same whatever else its run names.
fn is_plain(edges: &EventEdges) -> bool {
    !edges.explicit
        && edges.more.queries.is_empty()
        && edges.more.ties.is_empty()
        && edges.more.renames.is_empty()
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

    pub(super) fn tail(&mut self, run: &RunRow) -> Result<Option<Tail>> {
        Ok(self.tails_of(run.job)?.into_iter().find(|it| it.number == run.number))
    }
}

impl Writer {
    /// The tail that a run would begin with, if it can have one.
    fn new_tail(&mut self, run: &RunRow) -> Result<Option<Tail>> {
        let RunRow { job, first, number, last: marked, .. } = *run;
        let whole = self.runs.whole(number, &mut self.blobs)?;
        if !whole.streaming || !is_plain(&whole) {
            return Ok(None);
        }
        let latest = self.runs.events.event_edges(number)?.into_iter().max();
        Ok(latest.map(|(_, edges)| Tail { job, first, number, marked, edges }))
    }

    /// Adds `events` to the tail of a run. Says whether all of them fit. If not, nothing changes.
    pub(super) fn lengthen(&mut self, old: RunRow, events: &[RunEvent]) -> Result<bool> {
        let mut rows = Vec::from_iter(events.iter().map(|it| EventRow { run: old.number, ..it.row }));
        if !self.runs.just_goes_on(&old, &rows)?
            || rows.iter().any(|row| row.time <= old.last)
            || self.timelines.last_mark(old.job)? > Some(old.last)
        {
            return Ok(false);
        }
        let stored = self.runs.tail(&old)?;
        let Some(mut tail) = stored.map_or_else(|| self.new_tail(&old), |it| Ok(Some(it)))? else {
            return Ok(false);
        };
        rows.sort_unstable_by_key(|row| row.time);
        let known = Counts::after(&self.head.commit);
        let has_flows = self.runs.habit(old.job)?.is_some() || self.habit(old.job)?.is_split(true);
        let mut before = self.blobs.get::<EventEdges>(tail.edges)?;
        let mut sent = HashSet::default();
        let mut claims = Vec::new();
        for &EventRow { run, edges: id, time, .. } in &rows {
            let first = EventRow { run, edges: id, ..EventRow::MIN };
            if !sent.insert(id)
                || self.runs.events.first(first, |it| (it.run, it.edges) == (run, id))?.is_some()
            {
                continue;
            }
            let edges = self.blobs.get::<EventEdges>(id)?;
            let set = edge_set(old.job, &edges, &edges);
            if is_plain(&edges) && set.settles.is_empty() {
                continue;
            }
            // A run whose events each name one dataset may yet be found to know its pairs.
            let may_have_flows = has_flows || before.is_single();
            if may_have_flows
                || !is_plain(&edges)
                || !only_adds_new(&set, &edge_set(old.job, &before, &before), known)
            {
                return Ok(false);
            }
            claims.push(claim(&old, time, self.blobs.intern(&set)?));
            before = edges;
            tail.edges = id;
        }

        let mut run = old;
        for row in rows {
            run.take(&row);
            self.runs.add_event(row, &mut self.blobs)?;
        }
        claims.into_iter().try_for_each(|mark| self.timelines.append(mark, &mut self.blobs))?;
        self.runs.rows.remove(&old)?;
        self.runs.rows.insert(run)?;
        self.runs.changes.touched.push(run);
        let parents = events.iter().filter_map(|event| event.parent);
        self.runs.children.extend(parents.map(|parent| Child::of(parent, &run)).collect(), |_| ())?;
        if let Some(stored) = stored {
            self.runs.tails.remove(&stored)?;
        }
        self.runs.tails.insert(tail).map(|_| true)
    }

    /// The marks that a run has now, with or without a tail.
    pub(in crate::write) fn steps_so_far(&mut self, run: &RunRow, known: &mut Known) -> Result<Vec<Step>> {
        let marked = self.runs.tail(run)?.map_or(run.last, |tail| tail.marked);
        let said = self.runs.said(run, &mut self.blobs)?;
        let (early, late) = said.split_at(said.partition_point(|it| it.0 <= marked));
        let mut steps = self.steps_from(&RunRow { last: marked, ..*run }, early, known)?;
        for (time, edges) in late {
            let set = edge_set(run.job, edges, edges);
            if !set.settles.is_empty() {
                steps.push((claim(run, *time, BlobId::NONE), Rc::new(set)));
            }
        }
        Ok(steps)
    }

    /// Gives the runs of some jobs their full marks. Says whether any had a tail.
    pub(in crate::write) fn catch_up(&mut self, jobs: impl IntoIterator<Item = NodeId>) -> Result<bool> {
        let mut has_tails = false;
        for job in jobs {
            for Tail { first, number, .. } in self.runs.tails_of(job)? {
                let run = self.runs.rows.run(RunKey { job, first, number, ..RunKey::MIN })?;
                self.runs.reopen(&run, &mut self.blobs)?;
                has_tails = true;
            }
        }
        if has_tails {
            self.mark_runs()?;
        }
        Ok(has_tails)
    }

    /// Turns the marks that have changed, whoever made them, into claims.
    pub(super) fn sweep(&mut self) -> Result<()> {
        if self.runs.tails.all().next().is_some() {
            self.catch_up(set_of(self.timelines.changes().map(|(job, _)| job)))?;
        }
        self.timelines.flush(&mut self.blobs, &mut self.claims)
    }
}
