//! What is taken back leaves the answers of a store that never had it.

use std::collections::BTreeSet;

use lineagedb::api::{Action, Context, UnloadRequest};
use lineagedb::history::CommitId;
use lineagedb::{Batch, ErrorKind, Event, Kind, Retention, Snapshot, Store, Time};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::histories::config;
use crate::model::facts::{Fact, Name, Report, time};
use crate::model::generate::history;
use crate::naming::{answers, assert_same, events, graph, rules};

fn commit(store: &Store, write: impl FnOnce(&mut Batch)) -> CommitId {
    let mut batch = store.write().unwrap();
    write(&mut batch);
    batch.commit().unwrap().id
}

fn load(store: &Store, events: &[Event]) -> CommitId {
    commit(store, |batch| events.iter().for_each(|event| batch.record(event).unwrap()))
}

fn write(store: &Store, facts: &[Fact]) -> CommitId {
    commit(store, |batch| facts.iter().for_each(|fact| fact.write_as_it_is(batch).unwrap()))
}

fn unload(store: &Store, choose: impl FnOnce(&mut UnloadRequest)) {
    let mut request = UnloadRequest::default();
    choose(&mut request);
    match request.perform(store, &Context::new(Time::now())) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        outcome => _ = outcome.unwrap(),
    }
    store.backup(tempfile::tempdir().unwrap().path().join("verified")).unwrap();
}

/// Each node with every change of its edges and of those of its columns.
fn everything(snapshot: &Snapshot) -> BTreeSet<String> {
    let mut lines = BTreeSet::from([format!("{} runs", snapshot.stats().unwrap().runs)]);
    for node in snapshot.search("", usize::MAX).unwrap() {
        let id = snapshot.id(&node).unwrap().unwrap();
        lines.insert(format!("{} {node}", node.kind()));
        let columns = if id.kind() == Kind::Dataset { snapshot.columns(id).unwrap() } else { Vec::new() };
        for id in columns.iter().map(|column| snapshot.id(column).unwrap().unwrap()).chain([id]) {
            let changes = snapshot.history(id).unwrap().into_iter();
            lines.extend(changes.map(|it| {
                format!(
                    "{} {} {:?} {:?} {}",
                    it.source, it.target, it.label, it.change.time, it.change.gained
                )
            }));
        }
    }
    lines
}

#[track_caller]
fn assert_alike(found: &Store, expected: &Store) {
    let [found, expected] = [found, expected].map(|store| everything(&store.snapshot().unwrap()));
    assert!(found == expected, "too many: {:#?}\ntoo few: {:#?}", &found - &expected, &expected - &found);
}

/// Overrides are revoked, and manifests have tests of their own.
fn loadable() -> impl Strategy<Value = Vec<Fact>> {
    let is_loaded = |fact: &Fact| {
        !matches!(fact, Fact::Override(_) | Fact::Revocation(_) | Fact::Unload(_) | Fact::Manifest(_))
    };
    history().prop_map(move |facts| facts.into_iter().filter(is_loaded).collect())
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn a_commit_of_events(good in events(), bad in events(), cut: Index, rules in rules()) {
        let [store, fresh] = [(); 2].map(|()| Store::in_memory().unwrap());
        for store in [&store, &fresh] {
            commit(store, |batch| _ = batch.set_naming(&rules).unwrap());
        }
        let (early, late) = good.split_at(cut.index(good.len()));
        load(&store, early);
        // It also repeats what other commits bring.
        let wrong = load(&store, &[&bad, &good[..good.len() / 2]].concat());
        let last = load(&store, late);
        let before = graph(&store.snapshot()?);
        unload(&store, |request| request.commit = Some(wrong.into()));
        load(&fresh, &good);
        assert_same(&answers(&store), &answers(&fresh), "taken back");
        assert_same(&graph(&store.snapshot()?.known_at(last)?), &before, "known before");
    }

    #[test]
    fn a_run(events in events(), which: Index) {
        let Some(id) = which.get(&events).run_id() else { return Ok(()) };
        let [store, fresh] = [(); 2].map(|()| Store::in_memory().unwrap());
        load(&store, &events);
        unload(&store, |request| request.run = Some(id.into()));
        load(&fresh, &Vec::from_iter(events.iter().filter(|it| it.run_id() != Some(id)).cloned()));
        assert_same(&answers(&store), &answers(&fresh), "taken back");
    }
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn a_commit_of_any_facts(facts in loadable(), first: Index, second: Index) {
        let mut cuts = [first, second].map(|it| it.index(facts.len() + 1));
        cuts.sort_unstable();
        let (early, wrong, late) = (&facts[..cuts[0]], &facts[cuts[0]..cuts[1]], &facts[cuts[1]..]);
        let [store, fresh] = [(); 2].map(|()| Store::in_memory().unwrap());
        let [_, wrong, _] = [early, wrong, late].map(|facts| write(&store, facts));
        unload(&store, |request| request.commit = Some(wrong.into()));
        write(&fresh, &[early, late].concat());
        assert_alike(&store, &fresh);
    }

    #[test]
    fn a_commit_from_before_a_compaction(good in loadable(), wrong in loadable()) {
        let old = Vec::from_iter((-90..-30).map(|at| Fact::RunEvent {
            run: (1000 + at) as u32,
            event_type: lineagedb::EventType::Complete,
            report: Report::plain(Name::job(3), at, &[Name::dataset(u16::from(at % 2 == 0))], &[Name::dataset(8)]),
        }));
        let [store, fresh] = [(); 2].map(|()| Store::in_memory().unwrap());
        let [_, wrong, _] = [&old, &wrong, &good].map(|facts| write(&store, facts));
        store.compact(&Retention::new().before(time(-20)))?;
        unload(&store, |request| request.commit = Some(wrong.into()));
        write(&fresh, &[old, good].concat());
        fresh.compact(&Retention::new().before(time(-20)))?;
        assert_alike(&store, &fresh);
    }
}
