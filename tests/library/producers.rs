//! Corners of the rules for renames, siblings, the `lineage` facet and dbt's aliases.

use lineagedb::EventType::{Complete, Fail, Other};
use lineagedb::catalog::Facet;
use lineagedb::formats::parse_manifest;
use lineagedb::{Batch, Dataset, Edge, Event, Interval, Job, Node, Result, Retention, Store};
use serde_json::{Value, json};

use crate::fixture::{downstream, names, second};
use crate::runs::{event, record};

fn facet(name: &str, body: &Value) -> Facet {
    Facet::new(name, &body.to_string()).unwrap()
}

fn table(name: &str) -> Dataset {
    Dataset::new("db", name)
}

/// A whole run, in one event.
fn copy(job: &str, at: i64, input: &str, output: &str) -> Event {
    event(job, &at.to_string(), Complete, at).input(table(input)).output(table(output))
}

/// A run of `archive`.
fn rename(at: i64, old: &str, new: &str) -> Event {
    let previous = json!({ "namespace": "db", "name": old });
    let change = json!({ "lifecycleStateChange": "RENAME", "previousIdentifier": previous });
    event("archive", &at.to_string(), Complete, at)
        .output(table(new).facet(facet("lifecycleStateChange", &change)))
}

fn feeds(store: &Store, source: &str, target: &str) -> Result<bool> {
    Ok(downstream(&store.snapshot()?, source)?.iter().any(|name| name == target))
}

#[test]
fn a_late_event_of_a_rename_takes_no_edge_from_the_new_table() -> Result<()> {
    let store = Store::in_memory()?;
    let late = event("archive", "1", Other, 9);
    record(&store, [rename(1, "stock", "old_stock"), copy("refill", 2, "feed", "stock"), late])?;
    assert!(feeds(&store, "feed", "stock")?);
    Ok(())
}

#[test]
fn a_reader_that_later_writes_the_name_loses_the_same_edge_in_any_batches() -> Result<()> {
    let events = [
        copy("check", 1, "stock", "report"),
        rename(2, "stock", "first"),
        copy("fill", 3, "feed", "stock"),
        rename(4, "stock", "second"),
        event("check", "5", Other, 5).output(table("stock")),
    ];
    for size in [1, events.len()] {
        let store = Store::in_memory()?;
        events.chunks(size).try_for_each(|events| record(&store, events.to_vec()))?;
        let snapshot = store.snapshot()?;
        let reach = snapshot.at(second(3)).downstream(snapshot.find("stock")?).run()?;
        assert!(names(&reach)?.is_empty(), "in batches of {size}");
    }
    Ok(())
}

#[test]
fn a_renamed_table_gets_sources_that_were_forgotten() -> Result<()> {
    let store = Store::in_memory()?;
    let fill = |at, input| copy("fill", at, input, "stock");
    record(
        &store,
        [fill(1, "old_feed"), rename(2, "stock", "old_stock"), copy("fill", 3, "other", "elsewhere")],
    )?;
    store.compact(&Retention::new().forget_before(second(5)))?;
    record(&store, [fill(6, "new_feed")])?;
    assert!(feeds(&store, "old_feed", "old_stock")?);
    Ok(())
}

#[test]
fn a_late_event_of_a_rename_does_not_repeat_a_compacted_move() -> Result<()> {
    let store = Store::in_memory()?;
    let fills = [copy("fill", 2, "feed", "stock"), copy("top_up", 3, "extra", "stock")];
    record(
        &store,
        [rename(1, "stock", "old_stock"), event("archive", "1", Other, 8)].into_iter().chain(fills),
    )?;
    store.compact(&Retention::new().before(second(5)))?;
    record(&store, [event("archive", "1", Other, 9)])?;
    assert!(feeds(&store, "feed", "stock")?);
    Ok(())
}

#[test]
fn sealed_siblings_still_settle_when_open_ones_like_them_fail() -> Result<()> {
    let store = Store::in_memory()?;
    let child = |event: Event| event.run_facet(facet("parent", &json!({ "run": { "runId": "app" } })));
    let runs = [(1, "apples"), (2, "apples"), (3, "apples"), (4, "pears")];
    record(&store, runs.map(|(at, input)| child(copy("press", at, input, "juice"))))?;
    record(&store, ["1", "3"].map(|id| event("press", id, Other, 6)))?;
    record(&store, [copy("press", 0, "quinces", "juice")])?;
    store.compact(&Retention::new().before(second(5)))?;
    record(&store, ["1", "3"].map(|id| event("press", id, Fail, 7)))?;
    record(&store, [event("app", "app", Complete, 8)])?;
    assert!(!feeds(&store, "quinces", "juice")?);
    Ok(())
}

#[test]
fn inputs_reach_a_job_that_their_job_feeds() -> Result<()> {
    let store = Store::in_memory()?;
    let entry = json!({ "type": "JOB", "namespace": "etl", "name": "next", "inputs": [{ "type": "JOB" }] });
    let job = Job::new("etl", "first").facet(facet("lineage", &json!({ "entries": [entry] })));
    record(&store, [Event::job(job, second(1)).input(table("feed"))])?;
    assert!(feeds(&store, "feed", "next")?);
    Ok(())
}

/// Loads a project whose one source is called `orders`.
fn load(batch: &mut Batch, project: &str, namespace: &str, identifier: &str) -> Result<()> {
    let source = json!({ "resource_type": "source", "name": "orders", "identifier": identifier });
    let manifest = json!({ "nodes": {}, "sources": { "source.shop.raw.orders": source } });
    batch.record_manifest(
        &parse_manifest(manifest.to_string(), namespace)?.with_project(project).at(second(1)),
    )
}

#[test]
fn an_alias_that_turns_out_ambiguous_leaves_no_column_behind() -> Result<()> {
    let mut batch = Store::in_memory()?.write()?;
    let column = |table| Node::dataset("db", table).with_column("id");
    batch.claim("edges", &Edge::new(column("orders"), column("report")), Interval::ALWAYS)?;
    for (project, identifier) in [("shop", "shop_orders"), ("web", "web_orders")] {
        load(&mut batch, project, "db", identifier)?;
        assert_eq!(batch.snapshot()?.stats()?.columns, 2);
    }
    Ok(())
}

#[test]
fn a_load_can_be_taken_back_twice_in_one_batch() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lineage.db");
    let mut batch = Store::open(&path)?.write()?;
    for _ in 0..2 {
        load(&mut batch, "shop", "db", "orders")?;
        batch.unload("shop", None, None)?;
    }
    batch.commit()?;
    Store::verify(&path).map(drop)
}

#[test]
fn taking_a_load_back_keeps_the_aliases_of_one_under_two_namespaces() -> Result<()> {
    let mut batch = Store::in_memory()?.write()?;
    for (project, namespace) in [("shop", "db"), ("shop", "replica"), ("mistake", "other")] {
        load(&mut batch, project, namespace, "raw_orders")?;
    }
    batch.unload("mistake", None, None)?;
    let [alias, table] = ["orders", "raw_orders"].map(|name| Node::dataset("db", name));
    let snapshot = batch.snapshot()?;
    assert_eq!(snapshot.id(&alias)?, snapshot.id(&table)?);
    Ok(())
}
