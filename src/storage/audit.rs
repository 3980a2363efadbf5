//! Checks that the tables agree with one another.

use std::collections::BTreeMap;

use crate::Result;
use crate::model::{CommitId, Direction, Kind, NodeId};
use crate::storage::access::{Blobs, look_alike_keys, node_hash, read_names};
use crate::storage::file::Txn;
use crate::storage::schema::{
    self, Basis, CLAIMS, COMMITS, Claim, CommitRow, Counts, EVENTS, Entry, FACTS, Head, LOOK_ALIKES,
    MANIFESTS, MARKS, NAME_INDEX, NameKey, OBSERVATIONS, OVERRIDES, OverrideRow, PAST_OBSERVATIONS,
    PROPERTIES, RELATIONS, RENAMES, Relation, Role, SETTINGS, Verb, WAITING_RUNS,
};
use crate::storage::tables::{Fingerprint, Record, ensure};

/// Gives how many records and blobs there are.
pub(crate) fn audit_tables(txn: &Txn, head: &Head) -> Result<u64> {
    let records = schema::read_all(txn)?;
    let counts = Counts::after(&head.commit);
    commits(txn, head)?;
    names(txn, counts)?;
    claims(txn, head, counts)?;
    relations(txn, counts)?;
    let mut uses = BTreeMap::new();
    let mut hold = |blob| *uses.entry(blob).or_default() += 1;
    MARKS.open(txn).all().try_for_each(|row| row.map(|row| hold(row.blob)))?;
    OBSERVATIONS.open(txn).all().try_for_each(|row| row.map(|row| hold(row.facet)))?;
    PAST_OBSERVATIONS.open(txn).all().try_for_each(|row| row.map(|row| hold(row.facet)))?;
    CLAIMS.open(txn).all().try_for_each(|row| row.map(|row| hold(row.arrivals.blob())))?;
    for row in FACTS.open(txn).all() {
        let row = row?;
        hold(row.body);
        hold(row.arrivals.blob());
    }
    RENAMES.open(txn).all().try_for_each(|row| row.map(|row| hold(row.inherited)))?;
    MANIFESTS.open(txn).all().try_for_each(|row| row.map(|row| hold(row.plan)))?;
    OVERRIDES.open(txn).all().try_for_each(|row| row.map(|row| hold(row.note)))?;
    SETTINGS.open(txn).all().try_for_each(|row| row.map(|row| hold(row.value)))?;
    WAITING_RUNS.open(txn).all().try_for_each(|row| row.map(|row| hold(row.parts)))?;
    for row in EVENTS.open(txn).all() {
        row?.blobs().into_iter().for_each(&mut hold);
    }
    for row in PROPERTIES.open(txn).all() {
        let row = row?;
        ensure(
            [row.node, row.peer, row.source].iter().all(|&id| counts.contains(id)),
            "a property is of an unknown node",
        )?;
        row.blobs().into_iter().for_each(&mut hold);
    }
    Ok(records + Blobs::new(txn, head.last_blob).audit(uses)?)
}

fn commits(txn: &Txn, head: &Head) -> Result<()> {
    let mut last = None::<CommitRow>;
    for row in COMMITS.open(txn).all() {
        let row = row?;
        let follows = last
            .map_or(row.id <= head.first_commit, |last| last.id.0 + 1 == row.id.0 && last.time < row.time);
        ensure(follows, "a commit is missing")?;
        last = Some(row);
    }
    ensure(last == Some(head.commit), "the head is not the last commit")
}

fn names(txn: &Txn, counts: Counts) -> Result<()> {
    let mut alike = Fingerprint::default();
    look_alike_keys(txn, counts)?.iter().for_each(|key| alike.add(key));
    ensure(alike == Fingerprint::of(&mut LOOK_ALIKES.open(txn))?, "the index of look-alikes is wrong")?;
    let mut keys = Fingerprint::default();
    for block in counts.name_blocks() {
        let names = read_names(txn, block)?;
        let ids = || NodeId::in_block(block).filter(|&id| counts.contains(id));
        ensure(names.len() == ids().count(), "a node has no name")?;
        names.iter().zip(ids()).for_each(|(name, node)| keys.add(&NameKey { hash: node_hash(name), node }));
    }
    ensure(keys == Fingerprint::of(&mut NAME_INDEX.open(txn))?, "the index of names is wrong")
}

fn claims(txn: &Txn, head: &Head, counts: Counts) -> Result<()> {
    let mut lists = [Fingerprint::default(); 2];
    let mut last = None::<Claim>;
    let mut by_hand = Fingerprint::default();
    for claim in CLAIMS.open(txn).all() {
        let claim = claim?;
        ensure(
            [claim.claimant, claim.source, claim.target].iter().all(|&id| counts.contains(id)),
            "an edge has an unknown end",
        )?;
        let apart = last.is_none_or(|last| {
            claim.basis != Basis::Derived || !last.same_edge(&claim) || last.end < claim.start
        });
        ensure(claim.start <= claim.end && apart, "the intervals of an edge are out of order")?;
        if claim.is_listed() {
            Direction::BOTH
                .into_iter()
                .for_each(|way| lists[way as usize].add(&claim.entry(way, CommitId(0))));
        }
        if matches!(claim.basis, Basis::Linked | Basis::Hidden) && claim.claimant.kind() == Kind::Source {
            by_hand.add(&Claim { claimant: NodeId(0), ..claim });
        }
        last = Some(claim);
    }
    let overrides = Fingerprint::of_some(&mut OVERRIDES.open(txn), |row| {
        let basis = match row.verb {
            Verb::Link => Basis::Linked,
            Verb::Unlink => Basis::Hidden,
            Verb::Retire | Verb::Split | Verb::Clean | Verb::Alias => return None,
        };
        let OverrideRow { source, target, start, end, .. } = row;
        row.stands().then_some(Claim { source, target, basis, start, end, ..Claim::MIN })
    })?;
    ensure(by_hand == overrides, "the links and unlinks are not those that were made")?;

    let mut mirrors = Vec::new();
    for way in Direction::BOTH {
        let (entries, past) = schema::adjacency(way);
        let listed =
            Fingerprint::of_some(&mut entries.open(txn), |it| Some(Entry { added: CommitId(0), ..it }))?;
        ensure(listed == lists[way as usize], &format!("the {way} lists do not match the claims"))?;
        let turned = |entry: Entry| {
            let (node, peer) = way.orient(entry.node, entry.peer);
            Entry { node, peer, ..entry }
        };
        // A compaction that was cut short has forgotten more of one direction than of the other.
        let was = Fingerprint::of_some(&mut past.open(txn), |it| {
            (!head.has_forgotten(&it)).then(|| turned(it.entry()).removed_in(it.removed.0))
        })?;
        mirrors.push((Fingerprint::of_some(&mut entries.open(txn), |it| Some(turned(it)))?, was));
    }
    ensure(mirrors[0] == mirrors[1], "the two directions do not mirror each other")
}

fn relations(txn: &Txn, counts: Counts) -> Result<()> {
    let (mut rows, mut turned) = (Fingerprint::default(), Fingerprint::default());
    for row in RELATIONS.open(txn).all() {
        let row = row?;
        ensure(counts.contains(row.node), "an alias is of an unknown node")?;
        let role = match row.role {
            Role::ListedAs => Role::Alias,
            Role::Alias => Role::ListedAs,
            Role::Nested | Role::Guessed | Role::MayBe | Role::Doubted | Role::Fan => row.role,
        };
        if row.stands() {
            rows.add(&Relation { added: CommitId(0), ..row });
            turned.add(&Relation { node: row.other, role, other: row.node, added: CommitId(0), ..row });
        }
    }
    ensure(rows == turned, "an alias and its node do not name each other")
}
