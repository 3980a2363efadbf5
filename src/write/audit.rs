//! Works everything out again from the stored facts, and compares it with what is stored.

use crate::model::{Interval, NodeId, Time, TimeSet, make_set};
use crate::storage::schema::{
    Action, Basis, CLAIMS, Checkpoint, Claim, EventEdges, Head, Link, MARKS, Mark, RunRow, USES, Use,
};
use crate::storage::{Blobs, Fingerprint, Record, Table, Txn, ensure};
use crate::write::derive::{Runs, Sweep};
use crate::{Error, Result};

pub(crate) fn audit_derived(txn: &Txn, head: &Head) -> Result<()> {
    let (mut blobs, mut marks, mut claims) =
        (Blobs::new(txn, head.last_blob), MARKS.open(txn), CLAIMS.open(txn));
    runs(txn, head, &mut marks, &mut blobs)?;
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
        let claim = |(Link { source, target, label, .. }, Interval { start, end })| {
            Ok(Claim { claimant, source, target, label, basis: Basis::Derived, start, end })
        };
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
    let (mut base, mut sweep) = (Time::MIN, Sweep::new(Time::MIN, &Checkpoint::default()));
    for mark in marks.scan(Mark { claimant, ..Mark::MIN }, |mark| mark.claimant == claimant) {
        let mark = mark?;
        if mark.is_base() {
            (base, sweep) = (mark.time, Sweep::new(mark.time, &*blobs.get(mark.blob)?));
        } else if mark.action == Action::Checkpoint {
            ensure(*blobs.get::<Checkpoint>(mark.blob)? == sweep.checkpoint(), "a checkpoint is wrong")?;
        }
        sweep.take(&mark, blobs)?;
    }
    Ok((base, sweep.finish(Time::MAX)))
}

fn runs(txn: &Txn, head: &Head, marks: &mut Table<Mark>, blobs: &mut Blobs) -> Result<()> {
    let (Runs { mut rows, mut ids, mut events, .. }, mut uses) = (Runs::new(txn), USES.open(txn));
    let (mut runs, mut has_all_marks) = (Runs::new(txn), head.compacted == Time::MIN);
    let (mut keys, mut all_events, mut all_marks, mut count) =
        <(Fingerprint, Fingerprint, Fingerprint, u64)>::default();
    for run in rows.all() {
        let run = run?;
        let mut again = RunRow {
            first: Time::MAX,
            last: Time::MIN,
            ended: Time::MIN,
            outcome: RunRow::MIN.outcome,
            ..run
        };
        let of_run = events.of_run(run.number)?;
        for &event in &of_run {
            again.first = again.first.min(event.time);
            again.take(&event);
            all_events.add(&event);
        }
        if head.format >= 2 {
            again.keep_failure(&of_run);
        }
        ensure(again == run, "a run is not what its events add up to")?;
        keys.add(&run.key());
        count += 1;
        let event_edges = events.event_edges(run.number)?;
        for &(_, edges) in &event_edges {
            let edges = blobs.get::<EventEdges>(edges)?;
            for (dataset, writes) in edges.datasets() {
                let row = Use { dataset, writes, job: run.job };
                ensure(
                    uses.first(row, |it| *it == row)?.is_some(),
                    "a dataset does not list a job that read or wrote it",
                )?;
            }
        }
        // The marks of a sealed run may have gone into a base, and format 1 read a `lineage` facet otherwise.
        let is_of_old_rule = head.format < 2 && runs.whole(run.number, blobs)?.explicit;
        has_all_marks &= !is_of_old_rule;
        if !run.sealed && !is_of_old_rule {
            let id_of = |blobs: &mut Blobs, edge_set: &_| {
                blobs.id_of(edge_set)?.ok_or_else(|| Error::damaged("an edge set is missing"))
            };
            let mut made = runs.marks(&run, blobs, id_of)?;
            make_set(&mut made);
            for mark in made {
                // Forgetting puts a base on the timeline of one-off queries, whether or not their runs are sealed.
                let is_forgotten = mark.claimant != run.job && mark.time < head.forgotten;
                has_all_marks &= !is_forgotten;
                ensure(
                    is_forgotten || marks.first(mark, |it| *it == mark)?.is_some(),
                    "a run has left no mark on its job",
                )?;
                all_marks.add(&mark);
            }
        }
    }
    ensure(count == head.commit.runs && keys == Fingerprint::of(&mut ids)?, "the index of runs is wrong")?;
    ensure(all_events == Fingerprint::of(&mut events)?, "an event belongs to no run")?;
    let of_runs =
        Fingerprint::of_some(marks, |mark| (1..=head.last_run).contains(&mark.run).then_some(mark))?;
    ensure(!has_all_marks || all_marks == of_runs, "a mark belongs to no run")
}
