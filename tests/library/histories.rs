//! Short random histories agree with the model, however they arrive.
//!
//! Each run tries the same histories, unless `PROPTEST_CASES` asks for a number of new ones.

use lineagedb::Store;
use proptest::prelude::*;

use crate::model::aliases::{NameType, Symlink};
use crate::model::check::Expected;
use crate::model::facts::{Fact, Link, Name};
use crate::model::generate::{history, options, questions, steps};
use crate::model::replay::replay;

/// A failure prints its shrunk case. Saved seeds would lose their meaning when a strategy changed.
pub fn config(usual_cases: u32) -> ProptestConfig {
    let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    match std::env::var_os("PROPTEST_CASES") {
        Some(_) => config,
        None => ProptestConfig {
            cases: usual_cases,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..config
        },
    }
}

proptest! {
    #![proptest_config(config(160))]

    #[test]
    fn one_batch_in_memory_agrees_with_the_model(facts in history(), questions in questions()) {
        let store = Store::in_memory()?;
        let mut batch = store.write()?;
        facts.iter().try_for_each(|fact| fact.write(&mut batch))?;
        batch.commit()?;
        Expected::new(&facts, &questions).check(&store.snapshot()?, "after one batch");
    }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn batches_handles_and_caches_change_no_answer(
        steps in steps(),
        options in options(),
        questions in questions().prop_shuffle(),
    ) {
        // Each is asked at every instant of several snapshots, perhaps with no cache.
        replay(&steps, &options, &questions[..6]);
    }
}

#[test]
fn a_split_leaves_no_column_behind() {
    let [file, table, report] = [0, 1, 2].map(Name::dataset);
    let symlink = Symlink { dataset: file, other: table, other_type: NameType::Table };
    let links = vec![Link::direct(file.column('a'), report.column('a'))];
    let joined = vec![Fact::Declaration { source: 0, at: 0, links }, Fact::Symlink { symlink, at: 0 }];
    let split = vec![Fact::Override(symlink.split())];
    let columns = |batches: [&Vec<Fact>; 2]| {
        let store = Store::in_memory().unwrap();
        for facts in batches {
            let mut batch = store.write().unwrap();
            facts.iter().for_each(|fact| fact.write(&mut batch).unwrap());
            batch.commit().unwrap();
        }
        store.snapshot().unwrap().stats().unwrap().columns
    };
    assert_eq!([columns([&split, &joined]), columns([&joined, &split])], [2, 2]);
}
