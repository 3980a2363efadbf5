//! Works everything out again from the stored facts, and compares it with what is stored.

use std::sync::Arc;

use crate::model::{Interval, NodeId, Time, TimeSet, make_set};
use crate::storage::schema::{
    Action, Basis, CLAIMS, Checkpoint, Child, Claim, EdgeSet, Head, Link, MARKS, Mark, RUNS, Use,
};
use crate::storage::{Blobs, Fingerprint, Record, Table, Txn, ensure};
use crate::write::Writer;
use crate::write::derive::Sweep;
use crate::{Naming, Result};

pub(crate) fn audit_derived(txn: &Txn, head: &Head, naming: &Naming) -> Result<()> {
    let mut blobs = Blobs::new(txn, head.last_blob);
    let mut marks = MARKS.open(txn);
    let mut claims = CLAIMS.open(txn);
    runs(&mut Writer::on(txn, *head, naming.clone(), Arc::default())?, &mut marks)?;
    let mut from = NodeId(0);
    loop {
        let with_marks =
            marks.first(Mark { claimant: from, ..Mark::MIN }, |_| true)?.map(|mark| mark.claimant);
        let with_claims =
            claims.first(Claim { claimant: from, ..Claim::MIN }, |_| true)?.map(|claim| claim.claimant);
        let Some(claimant) = with_marks.into_iter().chain(with_claims).min() else { return Ok(()) };
        let (base, implied) = sweep(claimant, &mut marks, &mut blobs)?;
        let stored = claims.scan(Claim { claimant, ..Claim::MIN }, |claim| claim.claimant == claimant);
        let stored =
            stored.filter(|claim| claim.as_ref().map_or(true, |claim| claim.basis == Basis::Derived));
        let claim = |(link, interval)| Ok(Claim::new(claimant, link, Basis::Derived, interval));
        let known = Interval::since(base.max(head.forgotten));
        let same = within(known, stored)? == within(known, implied.into_iter().map(claim))?;
        ensure(same, "an edge is not what the stored facts imply")?;
        from = NodeId(claimant.0 + 1);
    }
}

/// Each edge, with the times in `known` for which it is claimed.
fn within(known: Interval, claims: impl Iterator<Item = Result<Claim>>) -> Result<Vec<(Claim, TimeSet)>> {
    let mut claims = claims.collect::<Result<Vec<_>>>()?;
    claims.sort_unstable();
    let edges = claims.chunk_by(Claim::same_edge).map(|claims| {
        let times: TimeSet = claims.iter().map(|claim| claim.interval().meet(known)).collect();
        (Claim { start: Time::MIN, end: Time::MIN, ..claims[0] }, times)
    });
    Ok(edges.filter(|(_, times)| !times.is_empty()).collect())
}

/// The time from which a claimant's marks are all there, and the intervals that they imply.
fn sweep(
    claimant: NodeId,
    marks: &mut Table<Mark>,
    blobs: &mut Blobs,
) -> Result<(Time, Vec<(Link, Interval)>)> {
    let mut base = Time::MIN;
    let mut sweep = Sweep::new(Time::MIN, &Checkpoint::default());
    for mark in marks.scan(Mark { claimant, ..Mark::MIN }, |mark| mark.claimant == claimant) {
        let mark = mark?;
        if mark.is_base() {
            base = mark.time;
            sweep = Sweep::new(base, &*blobs.get(mark.blob)?);
        } else if mark.action == Action::Checkpoint {
            ensure(sweep.is_at(&*blobs.get(mark.blob)?), "a checkpoint is wrong")?;
        }
        sweep.take(&mark, blobs)?;
    }
    Ok((base, sweep.finish(Time::MAX)))
}

fn runs(writer: &mut Writer, marks: &mut Table<Mark>) -> Result<()> {
    let head = writer.head;
    let [mut keys, mut all_events, mut children, mut all_marks] = [Fingerprint::default(); 4];
    let mut count = 0;
    let mut known = Default::default();
    for run in RUNS.open(writer.txn()).all() {
        let run = run?;
        let events = writer.runs.events.of_run(run.number)?;
        events.iter().for_each(|event| all_events.add(event));
        ensure(run.with(&events) == run, "a run is not what its events add up to")?;
        keys.add(&run.key());
        count += 1;
        for parent in writer.runs.parents(run.number, &mut writer.blobs)? {
            children.add(&Child::of(parent, &run));
        }
        for (dataset, writes) in writer.runs.whole(run.number, &mut writer.blobs)?.datasets() {
            let row = Use { dataset, writes, job: run.job };
            let is_listed = writer.runs.uses.first(row, |it| *it == row)?.is_some();
            ensure(is_listed, "a dataset does not list a job that read or wrote it")?;
        }
        if run.sealed {
            continue;
        }
        // Compaction may have removed other runs that the marks of a job with flows rest on.
        let is_exact = head.compacted == Time::MIN || writer.runs.habit(run.job)?.is_none();
        let mut made = Vec::new();
        for (mark, set) in writer.steps_so_far(&run, &mut known)? {
            let found = find_mark(mark, &set, marks, &mut writer.blobs)?;
            let is_folded = writer.timelines.base_after(mark.claimant, mark.time)?.is_some();
            ensure(found.is_some() || is_folded || !is_exact, "a run has left no mark on its job")?;
            made.extend(found);
        }
        make_set(&mut made);
        made.iter().for_each(|mark| all_marks.add(mark));
    }
    let runs = &mut writer.runs;
    ensure(
        count == head.commit.runs
            && keys == Fingerprint::of_some(&mut runs.ids, |key| key.has_run().then_some(key))?,
        "the index of runs is wrong",
    )?;
    ensure(children == Fingerprint::of(&mut runs.children)?, "the index of parent runs is wrong")?;
    ensure(all_events == Fingerprint::of(&mut runs.events)?, "an event belongs to no run")?;
    let of_runs =
        Fingerprint::of_some(marks, |mark| (1..=head.last_run).contains(&mark.run).then_some(mark))?;
    ensure(head.compacted > Time::MIN || all_marks == of_runs, "a mark belongs to no run")
}

/// The stored mark that is `wanted` with this edge set.
fn find_mark(
    wanted: Mark,
    set: &EdgeSet,
    marks: &mut Table<Mark>,
    blobs: &mut Blobs,
) -> Result<Option<Mark>> {
    for blob in blobs.ids_of(set)? {
        let mark = Mark { blob, ..wanted };
        if marks.first(mark, |it| *it == mark)?.is_some() {
            return Ok(Some(mark));
        }
    }
    Ok(None)
}
