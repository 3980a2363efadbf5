//! The store that `tests/formats/make` wrote in format 2 opens whole, and goes on from where it was, in every release.
//! `tests/answers/questions-2.txt` has its answers.

use lineagedb::formats::{Ingest, Input};
use lineagedb::{Dataset, Event, EventType, Job, Kind, Result, Retention, Snapshot, Store};
use tempfile::TempDir;

use crate::fixture::{day, names};

fn format_2() -> (TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy("tests/formats/2.lineagedb", folder.path().join("lineage.db")).unwrap();
    let store = Store::open(folder.path().join("lineage.db")).unwrap();
    (folder, store)
}

/// The datasets one hop upstream.
fn feeding(store: &Store, name: &str, on: &str) -> Result<String> {
    let snapshot = store.snapshot()?;
    let query = snapshot.at(day(on)).upstream(snapshot.find(name)?);
    Ok(names(&query.depth(1).kind(Kind::Dataset).run()?)?.join(" "))
}

#[test]
fn it_is_whole() -> Result<()> {
    let (folder, store) = format_2();
    let stats = store.snapshot()?.stats()?;
    assert_eq!((stats.datasets, stats.jobs, stats.columns, stats.runs), (60, 36, 91, 50));
    assert_eq!(Store::verify(folder.path().join("lineage.db"))?.commit, store.snapshot()?.commit());
    Ok(())
}

#[test]
fn it_knows_the_facts_that_it_has() -> Result<()> {
    let (_folder, store) = format_2();
    store.write()?.commit()?;
    let before = store.snapshot()?.stats()?;
    Ingest::new(&store).run(Input::find("tests/formats/events-2.jsonl")?)?;
    assert_eq!(store.snapshot()?.stats()?, before);
    Ok(())
}

#[test]
fn new_runs_meet_its_siblings_renames_streams_and_naming_rules() -> Result<()> {
    let (folder, store) = format_2();
    let run = |job, id, kind, input, output| {
        let event = Event::run(Job::new("spark", job), id, kind, day("06-01"));
        event.input(Dataset::new("db", input)).output(Dataset::new("db", output))
    };
    store.record([
        run("app.insert", "insert-3", EventType::Complete, "east", "north_clean"),
        run("loop", "loop-3", EventType::Complete, "east", "final_copy"),
        run("publish", "publish-2", EventType::Complete, "east", "final"),
        run("tail", "tail-1", EventType::Running, "tocks", "prices"),
    ])?;
    let tables = ["north_clean", "south_clean", "final_copy", "prices_copy", "final", "prices"];
    let inputs = |on| tables.map(|name| feeding(&store, name, on).unwrap());
    let expected = [
        ["north", "south", "final", "prices", "north_clean", "ticks"],
        ["east", "", "east", "prices", "east", "ticks tocks"],
    ];
    assert_eq!([inputs("05-30"), inputs("06-02")], expected);
    let mut batch = store.write()?;
    batch.clear_retention(Some("spark"))?;
    batch.commit()?;
    assert!(store.compact(&Retention::new().before(day("07-01")))?.runs_removed > 0);
    assert_eq!([inputs("05-30"), inputs("06-02")], expected);
    Store::verify(folder.path().join("lineage.db")).map(drop)
}

#[test]
fn todays_rules_apply_in_a_commit_of_their_own() -> Result<()> {
    let (_folder, store) = format_2();
    let old = store.snapshot()?;
    let commit = store.write()?.commit()?;
    assert_eq!(u64::from(commit.id), u64::from(old.commit().id) + 2);
    let new = store.snapshot()?;
    assert_eq!(new.known_at(old.commit().id)?.stats()?, old.stats()?);
    let writers = |snapshot: &Snapshot| {
        names(&snapshot.at(day("05-30")).upstream(snapshot.find("north_clean")?).kind(Kind::Job).run()?)
    };
    assert_eq!([writers(&old)?, writers(&new)?], [vec![], vec!["app.insert[db/north_clean]"]]);
    Ok(())
}

#[test]
fn it_takes_in_a_journal_of_that_format() -> Result<()> {
    let (folder, store) = format_2();
    let event = r#"{"eventTime":"2026-06-01T00:00:00Z","job":{"namespace":"spark","name":"waiting"},"outputs":[{"namespace":"db","name":"late"}]}"#;
    std::fs::write(folder.path().join("lineage.db-journal"), format!("{event}\t7da213f516c8185d\n")).unwrap();
    let reader =
        Store::open_with(folder.path().join("lineage.db"), &lineagedb::Options::new().read_only(true))?;
    reader.snapshot()?.find("late")?;
    store.fold()?;
    assert!(!folder.path().join("lineage.db-journal").exists());
    reader.snapshot()?.find("late").map(drop)
}
