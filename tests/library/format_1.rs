//! The store that `tests/formats/make` wrote in format 1 gives the same answers in every release.

use std::path::Path;

use lineagedb::admin::Keep;
use lineagedb::formats::{Ingest, Input};
use lineagedb::history::CommitId;
use lineagedb::runs::{RunState, Writes};
use lineagedb::{
    Dataset, ErrorKind, Event, EventType, Job, Kind, Node, Options, Result, Retention, Snapshot, Store,
};
use redb::{ReadableDatabase, ReadableTable, TableDefinition};
use tempfile::NamedTempFile;

use crate::fixture::{day, names};

const FORMAT_1: &[u8] = include_bytes!("../formats/1.lineagedb");

fn format_1() -> (NamedTempFile, Store) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, FORMAT_1).unwrap();
    let store = Store::open(&file).unwrap();
    (file, store)
}

/// The datasets one hop downstream.
fn fed_by(snapshot: &Snapshot, name: &str, on: &str) -> Result<String> {
    let query = snapshot.at(day(on)).downstream(snapshot.find(name)?);
    Ok(names(&query.depth(1).kind(Kind::Dataset).run()?)?.join(" "))
}

#[test]
fn it_is_whole() -> Result<()> {
    let (file, store) = format_1();
    let stats = store.snapshot()?.stats()?;
    assert_eq!(
        (stats.datasets, stats.jobs, stats.columns, stats.edge_versions, stats.runs),
        (34, 20, 13, 65, 27)
    );
    assert_eq!(Store::verify(&file)?.commit, store.snapshot()?.commit());
    Ok(())
}

#[test]
fn it_has_its_edges_on_both_clocks() -> Result<()> {
    let snapshot = format_1().1.snapshot()?;
    assert_eq!(fed_by(&snapshot, "staging.orders", "03-04")?, "marts.customer_orders marts.daily_revenue");
    assert_eq!(fed_by(&snapshot, "staging.orders", "03-10")?, "marts.customer_orders");
    let report = snapshot.at(day("03-04")).upstream(snapshot.find("board_pack")?).depth(1).run()?;
    assert_eq!(names(&report)?, ["marts.daily_revenue"]);

    // Commit 4 hid this edge, and commit 5 took that back.
    let known = |commit| fed_by(&snapshot.known_at(CommitId::from(commit))?, "revenue_forecast", "03-13");
    assert_eq!([known(3)?, known(4)?, known(5)?], ["revenue_overview", "", "revenue_overview"]);
    assert_eq!(fed_by(&snapshot, "staging.orders", "02-09").unwrap_err().kind(), ErrorKind::Compacted);
    Ok(())
}

#[test]
fn it_has_its_overrides_and_aliases() -> Result<()> {
    let snapshot = format_1().1.snapshot()?;
    let overrides = snapshot.overrides()?;
    assert_eq!(overrides.len(), 5);
    assert_eq!((overrides[0].note.as_str(), overrides[1].revoked), ("pasted in monthly", Some(5.into())));
    assert_eq!(fed_by(&snapshot, "customer_orders", "03-13")?, "marts.churn_scores");
    assert_eq!(fed_by(&snapshot, "people", "04-05")?, "städte");
    assert_eq!(fed_by(&snapshot, "people", "04-11")?, "");
    let people = snapshot.describe(snapshot.find("people")?, day("04-05"))?;
    assert_eq!(people.aliases, [Node::dataset("file", "/lake/people")]);
    assert!(snapshot.describe(snapshot.find("letters")?, day("04-07"))?.dropped);
    Ok(())
}

#[test]
fn it_has_its_columns_and_facets() -> Result<()> {
    let snapshot = format_1().1.snapshot()?;
    let columns = |name, column| -> Result<Vec<String>> {
        let answer = snapshot.at(day("04-05")).downstream(snapshot.find(name)?).columns([column])?.run()?;
        Ok(answer.sorted()?.iter().filter_map(|it| it.node.column().map(String::from)).collect())
    };
    assert_eq!(columns("staging.customers", "email")?, ["email", "email_hash"]);
    assert_eq!(columns("people", "address")?, ["home", "town"]);
    let customers = snapshot.describe(snapshot.find("staging.customers")?, day("04-05"))?;
    assert_eq!(customers.owners, ["team:platform"]);
    assert_eq!((customers.schema.len(), customers.tags[0].column.as_deref()), (3, Some("email")));
    Ok(())
}

#[test]
fn it_has_its_runs_and_what_compaction_left() -> Result<()> {
    let snapshot = format_1().1.snapshot()?;
    let page = snapshot.runs().of(snapshot.find("load_rates")?).run()?;
    assert_eq!((page.runs.len(), page.summaries[0].completed, page.summaries[0].rows), (2, 3, 352));
    assert_eq!(snapshot.child_runs("parent-1")?[0].id, "copy-1");
    assert_eq!(snapshot.holds()?[0].name(), "finance.balances");
    let trace = snapshot.at(day("04-06")).trace(snapshot.find("finance.balances")?, Writes::Latest)?;
    let rows = Vec::from_iter(trace.writes.iter().map(|write| write.run.rows()));
    assert_eq!(rows, [40, 5200, 5200, 170].map(Some));
    assert_eq!(trace.possible[0].run.state, RunState::Failed);
    Ok(())
}

#[test]
fn it_takes_new_facts_and_knows_old_ones() -> Result<()> {
    let (file, store) = format_1();
    let run = |job, id, on| Event::run(job, id, EventType::Complete, day(on));

    // Repeats must be found by the stored hashes of their names, run ids and blobs.
    let before = store.snapshot()?.stats()?;
    Ingest::new(&store).run(Input::find("tests/formats/events.jsonl")?)?;
    assert_eq!(store.snapshot()?.stats()?, before);

    // Each namespace has its own horizon.
    let late =
        [Job::new("spark", "late"), Job::new("airflow", "late")].map(|job| run(job, "late-1", "03-20"));
    assert_eq!(store.record(late)?.expired, 1);

    // A run ends what the job's compacted runs had claimed.
    let rewired = run(Job::new("airflow", "build_customer_orders"), "new-1", "05-01");
    store.record([rewired
        .input(Dataset::new("db", "people"))
        .output(Dataset::new("snowflake://retail", "marts.customer_orders"))])?;
    store.compact(&Retention::new().before(day("06-01")))?;
    let snapshot = store.snapshot()?;
    assert_eq!(fed_by(&snapshot, "staging.orders", "04-30")?, "marts.customer_orders");
    assert_eq!(fed_by(&snapshot, "staging.orders", "05-02")?, "");
    Store::verify(&file).map(drop)
}

#[test]
fn it_has_its_dbt_project() -> Result<()> {
    let snapshot = format_1().1.snapshot()?;
    let report = snapshot.id(&Node::dataset("duckdb://shop", "shop.main.old_report"))?.unwrap();
    let is_fed = |on| snapshot.at(day(on)).upstream(report).run().map(|answer| !answer.is_empty());
    assert_eq!((is_fed("03-05")?, is_fed("03-11")?), (true, false));
    Ok(())
}

/// The number that the head of a closed store starts with.
fn format_of(path: impl AsRef<Path>) -> u32 {
    let copy = NamedTempFile::new().unwrap();
    std::fs::copy(path, &copy).unwrap();
    let database = redb::Database::open(&copy).unwrap();
    let table = database.begin_read().unwrap().open_table(TableDefinition::<&[u8], &[u8]>::new("lineagedb"));
    u32::from_be_bytes(*table.unwrap().get(&[0][..]).unwrap().unwrap().value().first_chunk().unwrap())
}

/// The sample was compacted with an earlier horizon for `spark`.
fn keeps_spark(snapshot: &Snapshot) -> Result<bool> {
    let policy = snapshot.retention_policy()?;
    Ok(policy.keep.is_none() && policy.namespaces == [("spark".into(), Keep::Since(day("03-01")))].into())
}

#[test]
fn reading_verifying_and_copying_it_change_no_byte() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (path, copy) = (folder.path().join("lineage.db"), folder.path().join("copy.db"));
    std::fs::write(&path, FORMAT_1).unwrap();
    let store = Store::open_with(&path, &Options::new().read_only(true))?;
    assert!(keeps_spark(&store.snapshot()?)?);
    assert_eq!(fed_by(&store.snapshot()?, "staging.orders", "03-10")?, "marts.customer_orders");
    assert_eq!(store.backup(&copy)?, Store::verify(&path)?);
    drop(store);
    assert!(std::fs::read(&path).unwrap() == FORMAT_1);
    assert_eq!(format_of(&copy), 1);
    Ok(())
}

#[test]
fn only_a_commit_upgrades_it() -> Result<()> {
    let (file, store) = format_1();
    let mut batch = store.write()?;
    assert!(keeps_spark(batch.snapshot()?)? && batch.clear_retention(None)?);
    drop(batch);
    store.compact(&Retention::new().keep("1d".parse()?).dry_run(true))?;
    drop(store);
    assert_eq!(format_of(&file), 1);

    let (store, reader) = (Store::open(&file)?, Store::open_with(&file, &Options::new().read_only(true))?);
    let old = reader.snapshot()?;
    store.write()?.commit()?;
    let new = reader.snapshot()?;
    assert_eq!(new.stats()?, old.stats()?);
    for snapshot in [&old, &new] {
        assert!(keeps_spark(snapshot)? && keeps_spark(&snapshot.known_at(old.commit().id)?)?);
        assert!(snapshot.known_at(3.into())?.retention_policy()?.namespaces.is_empty());
    }
    drop((old, new, store, reader));
    assert_eq!(format_of(&file), 3);
    Store::verify(&file).map(drop)
}

#[test]
fn the_namespace_that_it_kept_longer_stays_so_until_the_rule_is_cleared() -> Result<()> {
    let (file, store) = format_1();
    let month = Retention::new().keep("30d".parse()?).as_of(day("09-01"));
    let late = |id| store.record([Event::run(Job::new("spark", "late"), id, EventType::Fail, day("03-20"))]);
    store.compact(&month)?;
    assert_eq!((late("late-1")?.expired, store.compact(&month)?.runs_removed), (0, 0));
    assert_eq!(store.snapshot()?.runs_with_id("late-1")?.len(), 1);

    let mut batch = store.write()?;
    assert!(batch.clear_retention(Some("spark"))?);
    batch.commit()?;
    store.compact(&month)?;
    assert_eq!((late("late-2")?.expired, store.snapshot()?.runs_with_id("late-1")?.len()), (1, 0));
    Store::verify(&file).map(drop)
}
