//! An exported edge list loads to the same answers.

use lineagedb::formats::{Ingest, Input, Layout, export};
use lineagedb::graph::Label;
use lineagedb::{Direction, ErrorKind, Interval, Node, Snapshot, Store};
use proptest::prelude::*;

use crate::fixture::store_with;
use crate::histories::config;
use crate::model::facts::Name;
use crate::model::generate::history;

fn answer(snapshot: &Snapshot, node: &Node, direction: Direction, avoid: Label) -> String {
    let view = snapshot.during(Interval::ALWAYS).avoid(avoid);
    let answer = view.traverse(direction, snapshot.id(node).unwrap()).run().unwrap();
    format!(
        "{:?}",
        Vec::from_iter(answer.sorted().unwrap().iter().map(|it| (it.node, it.depth, it.intervals)))
    )
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn an_edge_list_loads_to_the_same_answers(facts in history()) {
        let ([store, copy], folder) = ([Store::in_memory()?, Store::in_memory()?], tempfile::tempdir()?);
        for facts in facts.chunks(8) {
            let mut batch = store.write()?;
            facts.iter().try_for_each(|fact| fact.write(&mut batch))?;
            batch.commit()?;
        }
        let snapshot = store.snapshot()?;
        assert_eq!(export(&snapshot, &folder, Layout::Csv)?.inexact_rows, 0);
        let mut batch = copy.write()?;
        batch.set_naming(snapshot.naming()?)?;
        batch.commit()?;
        Ingest::new(&copy).run(Input::find(folder.path().join("edge_list.csv"))?)?;
        let copy = copy.snapshot()?;
        for name in (0..5).map(Name::dataset).flat_map(|it| [it, it.column('a')]).chain((0..3).map(Name::job)) {
            let Some(id) = snapshot.id(&name.node())? else { continue };
            let node = snapshot.node(id)?;
            for avoid in [Label::DIRECT, Label::INDIRECT, Label::MASKED] {
                for way in [Direction::Downstream, Direction::Upstream] {
                    assert_eq!(answer(&copy, &node, way, avoid), answer(&snapshot, &node, way, avoid), "{way} of {node}");
                }
            }
        }
    }
}

#[test]
fn an_export_replaces_nothing_and_counts_the_names_that_would_change() {
    let (store, folder) = (store_with(&[("a", "b "), ("a", "c")]).unwrap(), tempfile::tempdir().unwrap());
    let write = || export(&store.snapshot().unwrap(), &folder, Layout::Csv);
    assert_eq!(write().unwrap().inexact_rows, 1);
    assert_eq!(write().unwrap_err().kind(), ErrorKind::InvalidInput);
}
