//! Wrong records with right checksums, as a bug in a writer would leave them, which `verify` must find.

use super::work::{day, ingested};
use crate::model::{CommitId, NodeId};
use crate::storage::schema::*;
use crate::storage::{Record, Table, Txn};
use crate::store::safety;
use crate::{Direction, ErrorKind};

/// Breaks a sound store, and expects `verify` to say `fault`.
#[track_caller]
fn finds(fault: &str, wrong: impl FnOnce(&Txn)) {
    let (disk, store) = ingested();
    safety::verify(store.snapshot().unwrap()).unwrap();
    let writing = store.engine.write().unwrap();
    wrong(writing.txn());
    writing.commit().unwrap();
    drop(store);
    let error = disk.verify().expect_err(fault);
    assert!(error.kind() == ErrorKind::Damaged && error.to_string().contains(fault), "{error}");
}

/// Puts what `change` gives in place of the first record that is `wanted`, and gives that record.
fn swap<R: Record, const N: usize>(
    mut table: Table<R>,
    wanted: impl Fn(&R) -> bool,
    change: impl FnOnce(R) -> [R; N],
) -> R {
    let old = table.all().map(Result::unwrap).find(wanted).unwrap();
    table.remove(&old).unwrap();
    change(old).into_iter().for_each(|new| assert!(table.insert(new).unwrap()));
    table.flush().unwrap();
    old
}

fn alter<R: Record, const N: usize>(table: Table<R>, change: impl FnOnce(R) -> [R; N]) {
    swap(table, |_| true, change);
}

fn lose<R: Record>(table: Table<R>) {
    alter(table, |_| []);
}

fn add<R: Record>(mut table: Table<R>, record: R) {
    assert!(table.insert(record).unwrap());
    table.flush().unwrap();
}

#[test]
fn lists_that_do_not_mirror() {
    finds("lists do not match", |txn| lose(UPSTREAM.open(txn)));
    finds("lists do not match", |txn| alter(DOWNSTREAM.open(txn), |it| [Entry { start: day(-9), ..it }]));
    finds("mirror", |txn| alter(UPSTREAM.open(txn), |it| [Entry { added: CommitId(9), ..it }]));
    finds("mirror", |txn| lose(PAST_DOWNSTREAM.open(txn)));
}

#[test]
fn wrong_claims() {
    finds("lists do not match", |txn| lose(CLAIMS.open(txn)));
    finds("unknown end", |txn| alter(CLAIMS.open(txn), |it| [Claim { target: NodeId(9999), ..it }]));
    finds("out of order", |txn| alter(CLAIMS.open(txn), |it| [Claim { start: day(2), end: day(1), ..it }]));
    finds("links and unlinks", |txn| _ = swap(OVERRIDES.open(txn), OverrideRow::stands, |_| []));
}

#[test]
fn an_edge_that_no_fact_implies_though_the_lists_agree() {
    finds("stored facts imply", |txn| {
        let old =
            swap(CLAIMS.open(txn), |it| it.basis == Basis::Derived, |it| [Claim { start: day(-9), ..it }]);
        for way in Direction::BOTH {
            let is_old = |it: &Entry| *it == old.entry(way, it.added);
            swap(adjacency(way).0.open(txn), is_old, |it| [Entry { start: day(-9), ..it }]);
        }
    });
}

#[test]
fn wrong_counts_of_uses() {
    finds("miscounted", |txn| alter(BLOB_USES.open(txn), |it| [BlobUses { count: it.count + 1, ..it }]));
    finds("miscounted", |txn| lose(BLOB_USES.open(txn)));
    finds("index of facets", |txn| lose(BLOB_IDS.open(txn)));
    finds("miscounted", |txn| _ = swap(OBSERVATIONS.open(txn), |it| it.facet != BlobId(0), |_| []));
    finds("missing", |txn| {
        alter(OBSERVATIONS.open(txn), |it| [it, Observation { facet: BlobId(9999), ..it }])
    });
}

#[test]
fn wrong_runs() {
    finds("events add up", |txn| alter(RUNS.open(txn), |it| [RunRow { last: day(99), ..it }]));
    finds("index of runs", |txn| lose(RUN_IDS.open(txn)));
    finds("does not list", |txn| _ = swap(USES.open(txn), |it| it.writes, |_| []));
    finds("no mark", |txn| _ = swap(MARKS.open(txn), |it| it.run > 0, |it| [Mark { time: day(99), ..it }]));
}

#[test]
fn a_reader_that_its_dataset_does_not_list() {
    finds("does not list", |txn| _ = swap(USES.open(txn), |it| !it.writes, |_| []));
}

#[test]
fn wrong_names_and_commits() {
    finds("index of names", |txn| lose(NAME_INDEX.open(txn)));
    finds("commit is missing", |txn| _ = swap(COMMITS.open(txn), |it| it.id.0 == 2, |_| []));
    finds("not the last commit", |txn| _ = swap(COMMITS.open(txn), |it| it.id.0 == 4, |_| []));
    let alias =
        Relation { role: Role::Alias, other: NodeId(1), removed: CommitId(u64::MAX), ..Relation::MIN };
    finds("name each other", |txn| add(RELATIONS.open(txn), alias));
}
