//! Gives a store of an earlier format the tables of this one. No answer changes by that.

use crate::Result;
use crate::model::{EventType, Keep, Kind, Label, NodeId, RetentionPolicy, Time};
use crate::storage::access::{Blobs, Horizons, Settings, look_alike_keys, read_names};
use crate::storage::file::Txn;
use crate::storage::schema::{
    Action, Arrivals, Basis, BlobId, CHILDREN, CLAIMS, Child, Claim, Counts, EVENTS, EventRow, FACTS, FORMAT,
    FactKind, FactRow, Head, LOOK_ALIKES, MARKS, OBSERVATIONS, Observation, RUN_IDS, RunKey, Setting,
    StoredPolicy, create_tables,
};
use crate::storage::tables::{Definition, Record, record};

record! {
    /// A [`Claim`] before format 3, in table 5.
    OldClaim {
        claimant: NodeId,
        source: NodeId,
        target: NodeId,
        label: Label,
        basis: Basis,
        start: Time,
        end: Time,
    }
}

record! {
    /// An [`EventRow`] before format 3, in table 13.
    OldEvent {
        run: u64,
        edges: BlobId,
        time: Time,
        event_type: EventType,
        detail: BlobId,
        run_detail: BlobId,
    }
}

record! {
    /// A [`Child`] before format 3, in table 26.
    OldChild {
        parent: u128,
        job: NodeId,
        number: u64,
        id: u128,
    }
}

record! {
    /// In format 2, one of several runs of a job under one parent.
    Member {
        parent: u128,
        job: NodeId,
        edges: BlobId,
        first: Time,
        number: u64,
    }
}

const MEMBERS: u8 = 33;
/// The other tables of siblings in format 2, which refer to no blob.
const OF_SIBLINGS: [u8; 3] = [34, 35, 36];

/// Gives the head of the last commit, in this format.
pub(crate) fn upgrade_tables(txn: &Txn, old: Head) -> Result<Head> {
    create_tables(txn, old.format)?;
    let mut blobs = Blobs::new(txn, old.last_blob);
    move_claims(txn)?;
    move_events(txn)?;
    move_children(txn)?;
    keep_declarations(txn, &mut blobs)?;
    if old.format == 1 {
        store_implied_policy(txn, &old, &mut blobs)?;
    } else {
        drain::<Member>(txn, MEMBERS, &mut |members| {
            members.iter().for_each(|member| blobs.drop_ref(member.edges));
            Ok(())
        })?;
        OF_SIBLINGS.into_iter().try_for_each(|tag| Definition::<Member>::new(tag).destroy(txn))?;
    }
    LOOK_ALIKES.destroy(txn)?;
    LOOK_ALIKES.create(txn)?;
    let mut look_alikes = LOOK_ALIKES.open(txn);
    look_alikes.extend(look_alike_keys(txn, Counts::after(&old.commit))?, |_| ())?;
    look_alikes.flush()?;
    blobs.flush()?;
    // Free pages may have secrets even if no record has, as of runs that are compacted.
    let head = Head { format: FORMAT, last_blob: blobs.last(), has_residue: true, ..old };
    head.write(txn).map(|()| head)
}

/// Shows `take` all the records of an old table, and removes the table.
fn drain<R: Record>(txn: &Txn, tag: u8, take: &mut dyn FnMut(Vec<R>) -> Result<()>) -> Result<()> {
    const AT_ONCE: usize = 1 << 16;
    let old = Definition::<R>::new(tag);
    let mut next = Some(R::MIN);
    while let Some(first) = next {
        let records;
        (records, next) = old.open(txn).page(first, AT_ONCE)?;
        take(records)?;
    }
    old.destroy(txn)
}

fn move_claims(txn: &Txn) -> Result<()> {
    let mut claims = CLAIMS.open(txn);
    let moved = |OldClaim { claimant, source, target, label, basis, start, end }| Claim {
        claimant,
        source,
        target,
        label,
        basis,
        start,
        end,
        arrivals: Arrivals::NONE,
    };
    drain(txn, 5, &mut |old| claims.extend(old.into_iter().map(moved).collect(), |_| ()))?;
    claims.flush()
}

fn move_events(txn: &Txn) -> Result<()> {
    let mut events = EVENTS.open(txn);
    let moved = |OldEvent { run, edges, time, event_type, detail, run_detail }| EventRow {
        run,
        edges,
        time,
        event_type,
        detail,
        run_detail,
        ..EventRow::MIN
    };
    drain(txn, 13, &mut |old| events.extend(old.into_iter().map(moved).collect(), |_| ()))?;
    events.flush()
}

fn move_children(txn: &Txn) -> Result<()> {
    let mut children = CHILDREN.open(txn);
    let mut ids = RUN_IDS.open(txn);
    drain(txn, 26, &mut |old| {
        let mut moved = Vec::new();
        for OldChild { parent, job, number, id } in old {
            for key in ids.scan(RunKey { id, job, ..RunKey::MIN }, |key| (key.id, key.job) == (id, job)) {
                let key = key?;
                if key.number == number {
                    moved.push(Child { parent, job, first: key.first, number });
                }
            }
        }
        children.extend(moved, |_| ())
    })?;
    children.flush()
}

/// Earlier formats kept only the marks and observations of a fact that has no run.
fn keep_declarations(txn: &Txn, blobs: &mut Blobs) -> Result<()> {
    let mut rows = Vec::new();
    for mark in MARKS.open(txn).all() {
        let mark = mark?;
        let kind = match mark.action {
            Action::Claim if mark.run == 0 => FactKind::Declaration,
            Action::Withdraw => FactKind::Withdrawal,
            _ => continue,
        };
        rows.push(FactRow {
            claimant: mark.claimant,
            time: mark.time,
            kind,
            body: mark.blob,
            ..FactRow::MIN
        });
    }
    for row in OBSERVATIONS.open(txn).all() {
        let Observation { node: claimant, name, time, facet: body, .. } = row?;
        if Observation::SCRIPTS.contains(&name) && body != BlobId::NONE {
            rows.push(FactRow { claimant, time, kind: FactKind::Script, body, ..FactRow::MIN });
        }
    }
    let mut facts = FACTS.open(txn);
    facts.extend(rows, |row| blobs.add_ref(row.body))?;
    facts.flush()
}

/// Format 1 has no policy, but a namespace whose horizon is not the general one was given a rule of its own. A horizon
/// has only the hash of its namespace, so the names come from the jobs.
fn store_implied_policy(txn: &Txn, head: &Head, blobs: &mut Blobs) -> Result<()> {
    let horizons = Horizons::read(txn, head)?;
    let mut policy = RetentionPolicy::default();
    for block in Counts::after(&head.commit).blocks_of(Kind::Job) {
        for job in read_names(txn, block)?.iter() {
            let horizon = horizons.of(job.namespace);
            if horizon != horizons.general() {
                policy.namespaces.insert(job.namespace.into(), Keep::Since(horizon));
            }
        }
    }
    if policy.namespaces.is_empty() {
        return Ok(());
    }
    Settings::new(txn, blobs).set(Setting::Retention, head.commit.id, &StoredPolicy::from(&policy))
}
