//! The rule for when an edge holds, as a machine that reads a claimant's marks in time order.
//!
//! A run claims an edge until a *later* run settles without it. That compares every pair of runs,
//! but it comes down to two kinds of mark, each with one number:
//!
//! - *Claim*, when a run first names some edges. They now hold, and are guarded up to the `bound`:
//!   the run's last event.
//! - *Settle*, when a run settles. Each edge that it leaves out ends, unless it is guarded past the
//!   `bound`: the run's first event, or just before that if it settles in the same instant.
//!
//! ```text
//! r1 reads A from 10 to 20   claim  at 10, bound 20   A holds, guarded to 20
//! r2 reads B from 12 to 22   claim  at 12, bound 22   B holds, guarded to 22
//!                            settle at 22, bound 12   A stays: the runs overlap
//! r3 reads B from 30 to 35   settle at 35, bound 30   A ends at 35
//! ```
//!
//! The whole state is the edges that hold, with their guards. So a sweep can start from a
//! checkpoint, and can stop at a later one that it finds unchanged.

use std::collections::BTreeMap;
use std::ops::RangeBounds;

use crate::Result;
use crate::model::{Interval, NodeId, Time};
use crate::storage::Blobs;
use crate::storage::schema::{Action, Checkpoint, EdgeSet, Link, Mark, Scope};

struct Held {
    since: Time,
    guard: Time,
}

pub(crate) struct Sweep {
    held: BTreeMap<Link, Held>,
    ended: Vec<(Link, Interval)>,
    /// The work done since the last checkpoint.
    steps: usize,
}

impl Sweep {
    pub fn new(start: Time, checkpoint: &Checkpoint) -> Self {
        let held = checkpoint.0.iter().map(|&(link, guard)| (link, Held { since: start, guard }));
        Self { held: held.collect(), ended: Vec::new(), steps: 0 }
    }

    /// Whether enough work has been done for each edge held. That bounds both the length of a sweep
    /// and the share of space that checkpoints take.
    pub fn is_checkpoint_due(&self) -> bool {
        self.steps > 256 + 8 * self.held.len()
    }

    pub fn take(&mut self, mark: &Mark, blobs: &mut Blobs) -> Result<()> {
        match mark.action {
            Action::Checkpoint => {}
            Action::Claim => self.claim(mark.time, mark.bound, &*blobs.get(mark.blob)?),
            Action::Vacate => self.vacate(mark.time, mark.bound, &*blobs.get(mark.blob)?),
            Action::Withdraw => {
                for &link in &blobs.get::<EdgeSet>(mark.blob)?.links {
                    self.end(link..=link, mark.time, mark.bound, |_| false);
                }
            }
            Action::Settle => self.settle(mark.time, mark.bound, &*blobs.get(mark.blob)?),
        }
        Ok(())
    }

    fn claim(&mut self, time: Time, bound: Time, edge_set: &EdgeSet) {
        self.steps += 1 + edge_set.links.len();
        for &link in &edge_set.links {
            let held = self.held.entry(link).or_insert(Held { since: time, guard: bound });
            held.guard = held.guard.max(bound);
        }
    }

    fn settle(&mut self, time: Time, bound: Time, edge_set: &EdgeSet) {
        self.steps += 1;
        for &scope in &edge_set.settles {
            self.end(scope.links(), time, bound, |link| edge_set.names(link));
            if scope == Scope::Outputs {
                // With them go the lanes, and the column lineage of other outputs.
                let is_written = |link: &Link| matches!(link.scope, Scope::Columns(output) if edge_set.written.binary_search(&output).is_ok());
                self.end(*Scope::Columns(NodeId(0)).links().start().., time, bound, is_written);
            } else if scope == Scope::Declared {
                let is_unchanged = |link: &Link| matches!(link.scope, Scope::Compiled(model, checksum) if edge_set.settles.binary_search(&Scope::Unchanged(model, checksum)).is_ok());
                self.end(*Scope::Compiled(NodeId(0), 0).links().start().., time, bound, is_unchanged);
            } else if matches!(scope, Scope::LaneOutputs(_)) {
                // What the job claimed as a whole ends too.
                self.end(..*Scope::Declared.links().start(), time, bound, |_| false);
            }
        }
    }

    /// Ends the edges into and out of the tables that `edge_set` writes, and the lineage of their columns.
    fn vacate(&mut self, time: Time, bound: Time, edge_set: &EdgeSet) {
        for &table in &edge_set.written {
            self.end(.., time, bound, |link| {
                link.source != table && link.target != table && link.scope != Scope::Columns(table)
            });
        }
    }

    fn end(&mut self, links: impl RangeBounds<Link>, time: Time, bound: Time, stays: impl Fn(&Link) -> bool) {
        let ended = self.held.extract_if(links, |link, held| {
            self.steps += 1;
            held.guard <= bound && !stays(link)
        });
        self.ended.extend(ended.map(|(link, held)| (link, Interval { start: held.since, end: time })));
    }

    pub fn checkpoint(&mut self) -> Checkpoint {
        self.steps = 0;
        Checkpoint(self.held.iter().map(|(&link, held)| (link, held.guard)).collect())
    }

    /// When each edge held, from the start of the sweep until `end`, in order.
    pub fn finish(mut self, end: Time) -> Vec<(Link, Interval)> {
        self.ended
            .extend(self.held.into_iter().map(|(link, held)| (link, Interval { start: held.since, end })));
        self.ended.sort();
        self.ended
    }
}
