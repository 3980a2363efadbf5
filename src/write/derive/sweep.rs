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
use std::time::Duration;

use crate::Result;
use crate::model::{Interval, Kind, NodeId, Time, map_of};
use crate::storage::Blobs;
use crate::storage::schema::{Action, Checkpoint, EdgeSet, Link, Mark, Scope};

/// How long a job that loops may be away from an output. It holds two turns of a monthly job.
pub(super) const RECENT: Duration = Duration::from_hours(62 * 24);

/// The guard of an edge that a removal has ended, and that a restoration would bring back. Any other mark that would
/// end it forgets it.
const REMOVED: Time = Time::MIN;

struct Held {
    since: Time,
    guard: Time,
}

pub(crate) struct Sweep {
    held: BTreeMap<Link, Held>,
    ended: Vec<(Link, Interval)>,
    /// The work done since the last checkpoint.
    steps: usize,
    /// The edge that last showed that a job still loops, which mostly shows it again.
    other_work: Option<Link>,
}

impl Sweep {
    pub fn new(start: Time, checkpoint: &Checkpoint) -> Self {
        let held = checkpoint.0.iter().map(|&(link, guard)| (link, Held { since: start, guard }));
        Self { held: held.collect(), ended: Vec::new(), steps: 0, other_work: None }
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
            Action::Move => self.lead_elsewhere(mark.time, &*blobs.get(mark.blob)?),
            Action::Restore => {
                self.steps += 1 + self.held.len();
                for held in self.held.values_mut().filter(|it| it.guard == REMOVED) {
                    *held = Held { since: mark.time, guard: mark.time };
                }
            }
            Action::Settle if mark.run == 0 && is_removal(&*blobs.get(mark.blob)?) => {
                self.remove(mark.time, mark.bound)
            }
            Action::Settle => self.settle(mark.time, mark.bound, &*blobs.get(mark.blob)?),
        }
        Ok(())
    }

    fn claim(&mut self, time: Time, bound: Time, edge_set: &EdgeSet) {
        self.steps += 1 + edge_set.links.len();
        for &link in &edge_set.links {
            let held = self.held.entry(link).or_insert(Held { since: time, guard: REMOVED });
            if held.guard == REMOVED {
                held.since = time;
            }
            held.guard = held.guard.max(bound).max(REMOVED.next());
        }
    }

    fn lead_elsewhere(&mut self, time: Time, edge_set: &EdgeSet) {
        self.steps += 1 + self.held.len();
        // The table may have been spelled in several ways.
        let key = |node: NodeId| (node.kind() != Kind::Dataset).then_some(node);
        let targets = map_of(edge_set.links.iter().map(|link| (key(link.source), link.target)));
        let moved =
            Vec::from_iter(self.held.extract_if(.., |link, _| targets.contains_key(&key(link.target))));
        for (link, Held { since, guard }) in moved {
            self.ended.push((link, Interval { start: since, end: time }));
            let held = self
                .held
                .entry(Link { target: targets[&key(link.target)], ..link })
                .or_insert(Held { since: time, guard });
            held.guard = held.guard.max(guard);
        }
    }

    fn remove(&mut self, time: Time, bound: Time) {
        self.steps += 1 + self.held.len();
        for (&link, held) in self.held.iter_mut().filter(|it| REMOVED < it.1.guard && it.1.guard <= bound) {
            self.ended.push((link, Interval { start: held.since, end: time }));
            held.guard = REMOVED;
        }
    }

    fn settle(&mut self, time: Time, bound: Time, edge_set: &EdgeSet) {
        self.steps += 1;
        let is_named = |link: &Link| edge_set.names(link);
        for &scope in &edge_set.settles {
            self.end(scope.links(), time, bound, is_named);
        }
        if edge_set.settles.iter().any(|scope| matches!(scope, Scope::FlowOutputs(_))) {
            // What the job claimed as a whole ends too.
            self.end(..*Scope::Declared.links().start(), time, bound, is_named);
        }
        // With the other outputs go their flows and their column lineage.
        let others = *Scope::Columns(NodeId(0)).links().start()..;
        if edge_set.settles(Scope::Outputs) {
            self.end(others, time, bound, |link| is_own(link, edge_set));
        } else if edge_set.settles(Scope::Loop) && !self.has_other_work(time, edge_set) {
            self.end(others, time, bound.min(time - RECENT), |link| is_own(link, edge_set));
        }
        if edge_set.settles(Scope::Declared) {
            let is_unchanged = |link: &Link| match link.scope {
                Scope::Compiled(model, checksum) => edge_set.settles(Scope::Unchanged(model, checksum)),
                _ => false,
            };
            self.end(*Scope::Compiled(NodeId(0), 0).links().start().., time, bound, is_unchanged);
        }
    }

    /// Whether a flow that `edge_set` lacks has been claimed recently.
    fn has_other_work(&mut self, time: Time, edge_set: &EdgeSet) -> bool {
        let is_other = |(link, held): &(&Link, &Held)| {
            matches!(link.scope, Scope::FlowOutputs(_))
                && time.since(held.guard) <= RECENT
                && !is_own(link, edge_set)
        };
        if self.other_work.and_then(|link| self.held.get_key_value(&link)).is_none_or(|it| !is_other(&it)) {
            self.other_work = self.held.iter().filter(is_other).max_by_key(|it| it.1.guard).map(|it| *it.0);
        }
        self.other_work.is_some()
    }

    /// Ends the edges into and out of the tables that `edge_set` writes, and the lineage of their columns. If it settles
    /// any scopes, the others stay.
    fn vacate(&mut self, time: Time, bound: Time, edge_set: &EdgeSet) {
        for &table in &edge_set.written {
            self.end(.., time, bound, |link| {
                link.source != table && link.target != table && link.scope != Scope::Columns(table)
                    || !edge_set.settles.is_empty() && !edge_set.settles(link.scope)
            });
        }
    }

    fn end(&mut self, links: impl RangeBounds<Link>, time: Time, bound: Time, stays: impl Fn(&Link) -> bool) {
        let ended = self.held.extract_if(links, |link, held| {
            self.steps += 1;
            held.guard <= bound && !stays(link)
        });
        self.ended.extend(
            ended
                .filter(|it| it.1.guard != REMOVED)
                .map(|(link, held)| (link, Interval { start: held.since, end: time })),
        );
    }

    pub fn is_at(&self, checkpoint: &Checkpoint) -> bool {
        self.held.iter().map(|(&link, held)| (link, held.guard)).eq(checkpoint.0.iter().copied())
    }

    pub fn checkpoint(&mut self) -> Checkpoint {
        self.steps = 0;
        Checkpoint(self.held.iter().map(|(&link, held)| (link, held.guard)).collect())
    }

    /// When each edge held, from the start of the sweep until `end`, in order.
    pub fn finish(mut self, end: Time) -> Vec<(Link, Interval)> {
        self.ended.extend(
            self.held
                .into_iter()
                .filter(|it| it.1.guard != REMOVED)
                .map(|(link, held)| (link, Interval { start: held.since, end })),
        );
        self.ended.sort();
        self.ended
    }
}

/// Whether an edge is of a flow or of the columns of an output that `edge_set` has.
fn is_own(link: &Link, edge_set: &EdgeSet) -> bool {
    edge_set.names(link)
        || match link.scope {
            Scope::Columns(output) => edge_set.written.binary_search(&output).is_ok(),
            Scope::FlowInputs(actor) | Scope::FlowOutputs(actor) => {
                edge_set.settles(Scope::FlowOutputs(actor))
            }
            _ => false,
        }
}

/// Whether a declaration says that its claimant has no edge of any kind.
fn is_removal(edge_set: &EdgeSet) -> bool {
    edge_set.links.is_empty()
        && [Scope::Inputs, Scope::Outputs, Scope::Declared].into_iter().all(|it| edge_set.settles(it))
}
