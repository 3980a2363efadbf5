//! Keeps each claimant's claims equal to what its marks imply, by sweeping only where marks changed.
//!
//! A job may have a million marks, and a late event may add one anywhere among them. So a sweep leaves a
//! checkpoint now and then: the edges that held at that point. After a change it starts from the checkpoint
//! before, and stops at the first that comes out as it is stored, since nothing later can differ.
//!
//! ```text
//! marks     C1 · · · · C2 · · x · · C3 · · · · C4 · ·      x is new
//! swept                C2 ──────────► C3                   C3 is as it was: done
//! ```
//!
//! Compaction replaces all the marks before some time with one checkpoint, the *base*.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use twox_hash::XxHash3_64;

use super::claims::Claims;
use super::sweep::Sweep;
use crate::Result;
use crate::model::{Interval, Kind, NodeId, Time};
use crate::storage::schema::{Action, BlobId, Checkpoint, Claim, EdgeSet, Link, MARKS, Mark, Scope};
use crate::storage::{Blobs, Record, Table, Txn};

/// The marks of all claimants.
pub(crate) struct Timelines {
    marks: Table<Mark>,
    /// No claimant has a base that is later.
    compacted: Time,
    /// Where marks came or went since the last flush, and the edge set of each that went.
    changes: Vec<(NodeId, Time, Option<BlobId>)>,
    /// The claims that were put at the end of a timeline since then.
    appended: Vec<Mark>,
    /// The claimants that have lost a move since then, or were swept over one. No mark names the edges that it makes.
    moving: HashSet<NodeId>,
    /// The jobs in whose sweep an edge to an output has come back.
    pub returned: BTreeSet<NodeId>,
}

/// What marks a job's timeline without being one of its runs.
#[derive(Clone, Copy)]
pub(crate) enum Maker {
    Retirement,
    /// That of a one-off job, on the timeline that has its flows.
    RetirementOf(NodeId),
    Project(NodeId),
    /// The rename of one name to another by this run.
    Rename(NodeId, NodeId, u64),
    /// The order of the logged queries of one instant.
    Order,
}

impl Maker {
    /// The number in its marks, which no run has.
    pub fn number(self) -> u64 {
        match self {
            Self::Retirement => 1 << 62,
            Self::Order => 1 << 61,
            Self::Project(id) => 1 << 63 | u64::from(id.0),
            Self::RetirementOf(job) => 1 << 62 | 1 << 32 | u64::from(job.0),
            Self::Rename(from, to, run) => {
                1 << 60
                    | XxHash3_64::oneshot_with_seed(run, &[from.0, to.0].map(u32::to_be_bytes).concat()) >> 4
            }
        }
    }
}

/// How many marks a sweep reads at a time.
const STRIDE: usize = 64;

impl Timelines {
    pub fn new(txn: &Txn, compacted: Time) -> Self {
        Self {
            marks: MARKS.open(txn),
            compacted,
            changes: Vec::new(),
            appended: Vec::new(),
            moving: HashSet::default(),
            returned: BTreeSet::new(),
        }
    }

    /// The time of the claimant's base, if that is after `time`: nothing can then change what held at `time`.
    pub fn base_after(&mut self, claimant: NodeId, time: Time) -> Result<Option<Time>> {
        if time >= self.compacted {
            return Ok(None);
        }
        let first = self.marks.first(Mark { claimant, ..Mark::MIN }, |mark| mark.claimant == claimant)?;
        Ok(first.filter(|mark| mark.is_base() && mark.time > time).map(|mark| mark.time))
    }

    /// The first claimant with marks, from `claimant` on.
    pub fn claimant_from(&mut self, claimant: NodeId) -> Result<Option<NodeId>> {
        Ok(self.marks.first(Mark { claimant, ..Mark::MIN }, |_| true)?.map(|mark| mark.claimant))
    }

    /// Replaces the claimant's marks before `time` with a base that has the same effect on later ones,
    /// unless they are fewer than `worthwhile`. Gives how many went. No change may be waiting.
    pub fn rebase(
        &mut self,
        claimant: NodeId,
        time: Time,
        worthwhile: usize,
        blobs: &mut Blobs,
    ) -> Result<usize> {
        let end = after_checkpoint(claimant, time);
        let marks = self
            .marks
            .scan(Mark { claimant, ..Mark::MIN }, |mark| *mark < end)
            .collect::<Result<Vec<_>>>()?;
        if marks.iter().filter(|mark| !mark.is_base()).count() < worthwhile.max(1) {
            return Ok(0);
        }
        let (start, checkpoint) = self.checkpoint_before(claimant, time, blobs)?;
        let mut sweep = Sweep::new(start, &checkpoint);
        for mark in &marks {
            if mark.time >= start {
                sweep.take(mark, blobs)?;
            }
            self.marks.remove(mark)?;
            blobs.drop_ref(mark.blob);
        }
        let blob = blobs.intern(&sweep.checkpoint())?;
        blobs.add_ref(blob);
        self.marks.insert(Mark { claimant, time, blob, run: Mark::BASE, ..Mark::MIN })?;
        Ok(marks.len())
    }

    /// Says whether the mark is new, and not from before its claimant's base.
    fn insert(&mut self, mark: Mark, blobs: &mut Blobs) -> Result<bool> {
        let is_new = self.base_after(mark.claimant, mark.time)?.is_none() && self.marks.insert(mark)?;
        if is_new {
            blobs.add_ref(mark.blob);
        }
        Ok(is_new)
    }

    pub fn add(&mut self, mark: Mark, blobs: &mut Blobs) -> Result<()> {
        if self.insert(mark, blobs)? {
            self.changes.push((mark.claimant, mark.time, None));
        }
        Ok(())
    }

    /// As `add`, for a claim that no mark follows. It needs no sweep, as it ends nothing and nothing ends it.
    pub fn append(&mut self, mark: Mark, blobs: &mut Blobs) -> Result<()> {
        if self.insert(mark, blobs)? {
            self.appended.push(mark);
        }
        Ok(())
    }

    pub fn remove(&mut self, mark: Mark, blobs: &mut Blobs) -> Result<()> {
        if self.marks.remove(&mark)? {
            blobs.drop_ref(mark.blob);
            self.changes.push((mark.claimant, mark.time, Some(mark.blob)));
            self.moving.extend((mark.action == Action::Move).then_some(mark.claimant));
        }
        Ok(())
    }

    /// Makes `edge_set` what `maker` settles for `claimant` at `time`, in place of what it settled before.
    pub fn settle(
        &mut self,
        claimant: NodeId,
        time: Time,
        maker: Maker,
        edge_set: Option<&EdgeSet>,
        blobs: &mut Blobs,
    ) -> Result<()> {
        let blob = edge_set.map(|edge_set| blobs.intern(edge_set)).transpose()?;
        let mark =
            blob.map(|blob| Mark { time, action: Action::Settle, bound: time.previous(), blob, ..Mark::MIN });
        self.replace(claimant, maker, time, mark, blobs)
    }

    /// Ends all of a job's edges at `time`, or takes that back.
    pub fn retire(&mut self, job: NodeId, time: Time, on: bool, blobs: &mut Blobs) -> Result<()> {
        let empty =
            EdgeSet::new(Vec::new(), vec![Scope::Inputs, Scope::Outputs, Scope::Declared], Vec::new());
        self.settle(job, time, Maker::Retirement, on.then_some(&empty), blobs)
    }

    /// Makes `new` the marks of `maker` on a timeline, in place of those that it had at the time `old`.
    pub fn replace(
        &mut self,
        claimant: NodeId,
        maker: Maker,
        old: Time,
        new: impl IntoIterator<Item = Mark>,
        blobs: &mut Blobs,
    ) -> Result<()> {
        let run = maker.number();
        let new = Vec::from_iter(new.into_iter().map(|mark| Mark { claimant, run, ..mark }));
        for mark in self.marks_in(claimant, old, old)? {
            if mark.run == run && !new.contains(&mark) {
                self.remove(mark, blobs)?;
            }
        }
        new.into_iter().try_for_each(|mark| self.add(mark, blobs))
    }

    /// A claimant's marks from one instant to another, without its checkpoints.
    pub fn marks_in(&mut self, claimant: NodeId, first: Time, last: Time) -> Result<Vec<Mark>> {
        let marks = self
            .marks
            .scan(after_checkpoint(claimant, first), |mark| mark.claimant == claimant && mark.time <= last);
        marks.filter(|mark| mark.as_ref().map_or(true, |mark| mark.action != Action::Checkpoint)).collect()
    }

    /// Removes the marks that manifests have left for a job.
    pub fn remove_projects(&mut self, job: NodeId, blobs: &mut Blobs) -> Result<()> {
        let marks = self.marks_in(job, Time::MIN, Time::MAX)?.into_iter();
        marks.filter(|mark| mark.run >> 63 == 1).try_for_each(|mark| self.remove(mark, blobs))
    }

    /// Removes all of a claimant's marks, and leaves its claims as they are.
    pub fn clear(&mut self, claimant: NodeId, blobs: &mut Blobs) -> Result<()> {
        let marks = self.marks.scan(Mark { claimant, ..Mark::MIN }, |mark| mark.claimant == claimant);
        let marks = marks.collect::<Result<Vec<_>>>()?;
        marks.iter().for_each(|mark| blobs.drop_ref(mark.blob));
        self.marks.remove_all(marks)
    }

    /// The time of a claimant's last mark, if it has one besides its base.
    pub fn last_mark(&mut self, claimant: NodeId) -> Result<Option<Time>> {
        let limit = Mark { claimant, time: Time::MAX, ..Mark::MIN };
        Ok(self.marks.last(limit, |mark| mark.claimant == claimant && !mark.is_base())?.map(|mark| mark.time))
    }

    /// Where marks have come or gone since the last flush.
    pub fn changes(&self) -> impl Iterator<Item = (NodeId, Time)> {
        self.changes.iter().map(|&(claimant, time, _)| (claimant, time))
    }

    pub fn flush(&mut self, blobs: &mut Blobs, claims: &mut Claims) -> Result<()> {
        let mut changes = std::mem::take(&mut self.changes);
        let mut swept = HashSet::default();
        if !self.appended.is_empty() {
            swept.extend(changes.iter().map(|it| it.0));
        }
        for Mark { claimant, time, blob, .. } in self.appended.drain(..) {
            if swept.contains(&claimant) {
                changes.push((claimant, time, None));
            } else {
                let window = Interval::since(time);
                let set = blobs.get::<EdgeSet>(blob)?;
                claims.replace(
                    claimant,
                    window,
                    &Vec::from_iter(set.links.iter().map(|&it| (it, window))),
                    Vec::new(),
                )?;
            }
        }
        changes.sort_unstable();
        let mut rest = &changes[..];
        while let Some(&(claimant, time, _)) = rest.first() {
            let mut stale = Vec::new();
            let (window, held) = self.sweep(claimant, time, blobs, &mut stale)?;
            let swept;
            (swept, rest) =
                rest.split_at(rest.partition_point(|change| (change.0, change.1) < (claimant, window.end)));
            for edge_set in swept.iter().filter_map(|change| change.2) {
                stale.extend(&blobs.get::<EdgeSet>(edge_set)?.links);
            }
            if self.moving.contains(&claimant) {
                let edge = |it: Claim| Link {
                    label: it.label,
                    ..Link::direct(Scope::Declared, it.source, it.target)
                };
                stale.extend(claims.of(claimant)?.into_iter().map(edge));
            }
            claims.replace(claimant, window, &held, stale)?;
            let is_output = |link: &Link| matches!(link.scope, Scope::Outputs | Scope::FlowOutputs(_));
            for (link, interval) in held.iter().filter(|it| it.1.start >= time && is_output(&it.0)) {
                if claimant.kind() == Kind::Job && claims.has_ended_before(claimant, *link, interval.start)? {
                    self.returned.insert(claimant);
                    break;
                }
            }
        }
        self.moving.clear();
        self.marks.flush()
    }

    /// Sweeps from the last checkpoint up to `changed` until one that is still right. Gives that
    /// window and the intervals in it, and adds to `stale` the edges of checkpoints that were wrong.
    fn sweep(
        &mut self,
        claimant: NodeId,
        changed: Time,
        blobs: &mut Blobs,
        stale: &mut Vec<Link>,
    ) -> Result<(Interval, Vec<(Link, Interval)>)> {
        let (start, checkpoint) = self.checkpoint_before(claimant, changed, blobs)?;
        let mut sweep = Sweep::new(start, &checkpoint);
        let mut from = after_checkpoint(claimant, start);
        let mut previous = start;
        let end = 'sweep: loop {
            let marks = self
                .marks
                .scan(from, |mark| mark.claimant == claimant)
                .take(STRIDE)
                .collect::<Result<Vec<_>>>()?;
            for &mark in &marks {
                if mark.action == Action::Checkpoint {
                    let stored = blobs.get::<Checkpoint>(mark.blob)?;
                    if sweep.is_at(&stored) {
                        break 'sweep mark.time;
                    }
                    stale.extend(stored.0.iter().map(|(link, _)| link));
                    self.marks.remove(&mark)?;
                    blobs.drop_ref(mark.blob);
                }
                if mark.time > previous && sweep.is_checkpoint_due() {
                    let blob = blobs.intern(&sweep.checkpoint())?;
                    self.marks.insert(Mark { claimant, time: mark.time, blob, ..Mark::MIN })?;
                    blobs.add_ref(blob);
                }
                previous = mark.time;
                self.moving.extend((mark.action == Action::Move).then_some(claimant));
                sweep.take(&mark, blobs)?;
            }
            match marks.get(STRIDE - 1) {
                Some(last) if last.action == Action::Checkpoint => {
                    from = after_checkpoint(claimant, last.time)
                }
                Some(last) => from = Mark { run: last.run + 1, ..*last },
                None => break Time::MAX,
            }
        };
        Ok((Interval { start, end }, sweep.finish(end)))
    }

    fn checkpoint_before(
        &mut self,
        claimant: NodeId,
        time: Time,
        blobs: &mut Blobs,
    ) -> Result<(Time, Arc<Checkpoint>)> {
        for mark in self.marks.scan_back(after_checkpoint(claimant, time), |mark| mark.claimant == claimant) {
            let mark = mark?;
            if mark.action == Action::Checkpoint {
                return Ok((mark.time, blobs.get(mark.blob)?));
            }
        }
        Ok((Time::MIN, Arc::default()))
    }
}

/// Sorts after a checkpoint at `time`, and before any other mark at that time.
fn after_checkpoint(claimant: NodeId, time: Time) -> Mark {
    Mark { claimant, time, action: Action::Claim, ..Mark::MIN }
}
