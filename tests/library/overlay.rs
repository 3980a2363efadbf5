//! A snapshot through an overlay answers as the model does, and so as one after the fold.

use fastrand::Rng;
use lineagedb::{ErrorKind, Options, Result, Store};
use proptest::prelude::*;

use crate::fixture::{add, downstream};
use crate::histories::config;
use crate::model::check::Expected;
use crate::model::facts::{Fact, Name};
use crate::model::generate::{history, questions};
use crate::model::search::Question;
use crate::model::seeded::busy_jobs;

/// An event is recorded, and any other fact has a batch.
fn send(store: &Store, fact: &Fact) -> Result<()> {
    match fact.event() {
        Some(event) => store.record([event]).map(drop),
        None => {
            let mut batch = store.write()?;
            fact.write(&mut batch)?;
            batch.commit().map(drop)
        }
    }
}

/// The model of these histories knows no naming rules.
fn without_rules(store: Store) -> Result<Store> {
    let mut batch = store.write()?;
    batch.set_naming(&"standard = false".parse()?)?;
    batch.commit().map(|_| store)
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn it_equals_the_store_after_the_fold(
        facts in history(),
        questions in questions().prop_shuffle(),
        seed: u64,
    ) {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("lineage.db");
        let stores = [
            without_rules(Store::open(&path)?)?,
            Store::open(&path)?,
            Store::open_with(&path, &Options::new().read_only(true))?,
        ];
        let mut rng = Rng::with_seed(seed);
        let mut kept = Vec::new();
        for (at, fact) in facts.iter().enumerate() {
            send(&stores[rng.usize(..2)], fact)?;
            if rng.bool() {
                let snapshot = stores[rng.usize(..3)].snapshot()?;
                let expected = Expected::new(&facts[..=at], &questions[..4]);
                expected.check(&snapshot, &format!("after fact {at}"));
                kept.extend(rng.bool().then_some((snapshot, expected)));
            }
            (rng.u8(..8) == 0).then(|| stores[rng.usize(..2)].fold()).transpose()?;
        }
        let expected = Expected::new(&facts, &questions[..4]);
        let before = stores[2].snapshot()?;
        stores[0].fold()?;
        let after = stores[2].snapshot()?;
        prop_assert_eq!((before.stats()?, before.runs().run()?), (after.stats()?, after.runs().run()?));
        for store in &stores {
            expected.check(&store.snapshot()?, "after the fold");
        }
        kept.iter().for_each(|(snapshot, expected)| expected.check(snapshot, "an old snapshot"));
        Store::verify(&path)?;
    }

    #[test]
    fn a_draft_has_its_facts_and_leaves_the_store_as_it_was(
        facts in history(),
        questions in questions().prop_shuffle(),
    ) {
        let store = without_rules(Store::in_memory()?)?;
        let (stored, tried) = facts.split_at(facts.len() / 2);
        stored.iter().try_for_each(|fact| send(&store, fact))?;
        let mut draft = store.snapshot()?.draft()?;
        tried.iter().try_for_each(|fact| fact.write(&mut draft))?;
        Expected::new(&facts, &questions[..4]).check(draft.snapshot()?, "in the draft");
        prop_assert_eq!(draft.commit().unwrap_err().kind(), ErrorKind::ReadOnly);
        Expected::new(stored, &questions[..4]).check(&store.snapshot()?, "in the store");
    }
}

#[test]
fn events_from_many_threads_beside_a_batch_agree_with_the_model() -> Result<()> {
    let facts = busy_jobs(&mut Rng::with_seed(7), 150);
    let store = &without_rules(Store::in_memory()?)?;
    let batch = store.write()?;
    std::thread::scope(|scope| {
        for share in facts.chunks(facts.len() / 16) {
            scope.spawn(move || {
                share.iter().try_for_each(|fact| send(store, fact).and(store.snapshot().map(drop))).unwrap()
            });
        }
    });
    let questions = Vec::from_iter((0..4).map(Name::dataset).flat_map(Question::around));
    let expected = Expected::new(&facts, &questions);
    expected.check(&store.snapshot()?, "beside the batch");
    batch.commit()?;
    expected.check(&store.snapshot()?, "after the batch");
    store.fold()?;
    expected.check(&store.snapshot()?, "after the fold");
    Ok(())
}

#[test]
fn a_draft_needs_a_snapshot_that_stays_as_it_is() -> Result<()> {
    let store = Store::in_memory()?;
    add(&store, &[("a", "b")])?;
    let mut draft = store.snapshot()?.draft()?;
    assert_eq!(downstream(draft.snapshot()?.draft()?.snapshot()?, "a")?, ["b"]);
    let refusals = [store.snapshot()?.known_at(0.into())?.draft(), store.write()?.snapshot()?.draft()];
    assert_eq!(refusals.map(|it| it.unwrap_err().kind()), [ErrorKind::InvalidInput; 2]);
    Ok(())
}
