//! Events that are durable before any commit has them. `src/store/faults/journal.rs` has the faults.

use lineagedb::api::{Context, Question, StatsRequest};
use lineagedb::{
    Dataset, ErrorKind, Event, EventType, Facet, Job, NoteCode, Options, Result, Retention, Store, Time,
};
use twox_hash::XxHash3_64;

use crate::fixture::{add, second};

fn event(run: i64) -> Event {
    let run = Event::run(Job::new("etl", "job"), run.to_string(), EventType::Complete, second(run));
    run.input(Dataset::new("db", "a\tb\n")).output(Dataset::new("db", "c"))
}

/// How many runs an answer has, and whether it says that more wait.
fn seen(store: &Store) -> Result<(u64, bool)> {
    let snapshot = store.snapshot()?;
    let notes = StatsRequest::default().ask(&snapshot, &Context::new(Time::now()))?.notes;
    Ok((snapshot.stats()?.runs, notes.iter().any(|it| it.code == NoteCode::Journaled)))
}

#[test]
fn it_takes_events_beside_a_batch_and_answers_say_that_they_wait() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lineage.db");
    let (store, other) = (Store::open(&path)?, Store::open(&path)?);
    let (journal, load) = (store.journal()?, other.write()?);
    journal.append([event(1), event(2)])?;
    let reader = Store::open_with(&path, &Options::new().read_only(true))?;
    assert_eq!(seen(&reader)?, (0, true));
    drop((load, journal, store));
    add(&other, &[("x", "y")])?;
    assert_eq!(seen(&reader)?, (2, false));
    assert_eq!(folder.path().join("lineage.db-journal").metadata().unwrap().len(), 0);
    assert_eq!(reader.journal().unwrap_err().kind(), ErrorKind::ReadOnly);
    Ok(())
}

#[test]
fn a_backup_and_a_compaction_take_in_what_waits() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [path, copy] = ["lineage.db", "copy.db"].map(|name| folder.path().join(name));
    let store = Store::open(&path)?;
    let journal = store.journal()?;
    journal.append((1..=3).map(event))?;
    Store::open_with(&path, &Options::new().read_only(true))?.backup(&copy)?;
    assert_eq!((seen(&Store::open(&copy)?)?, seen(&store)?), ((3, false), (0, true)));
    assert_eq!(store.compact(&Retention::new().before(second(10)))?.runs_removed, 2);
    journal.append([event(4), event(11)])?;
    let drained = store.drain_journal()?;
    assert_eq!((drained.events, drained.expired), (2, 1));
    Ok(())
}

#[test]
fn many_appenders_and_drains_lose_nothing() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lineage.db");
    let stores = [Store::open(&path)?, Store::open(&path)?];
    let journals = [stores[0].journal()?, stores[1].journal()?];
    let padding = Facet::new("padding", &format!("{{\n\t\"text\": \"{}\"}}", "x".repeat(5_000)))?;
    std::thread::scope(|scope| {
        for thread in 0..6 {
            let (journal, store, padding) = (&journals[thread % 2], &stores[thread / 3], &padding);
            scope.spawn(move || {
                for at in 0..40 {
                    journal.append([event(100 * thread as i64 + at).run_facet(padding.clone())]).unwrap();
                    (at % 7 == 0).then(|| store.drain_journal().unwrap());
                }
            });
        }
    });
    stores[0].drain_journal()?;
    assert_eq!(seen(&stores[1])?, (240, false));
    Ok(())
}

#[test]
fn a_bad_event_is_refused_and_a_store_of_format_1_is_upgraded_first() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lineage.db");
    std::fs::copy("tests/formats/1.lineagedb", &path).unwrap();
    let store = Store::open(&path)?;
    let before = store.snapshot()?.commit().id;
    let journal = store.journal()?;
    assert!(store.snapshot()?.commit().id > before);
    let refusal = journal.append([event(1), event(2).input(Dataset::new("db", ""))]).unwrap_err();
    assert_eq!((refusal.kind(), store.drain_journal()?.events), (ErrorKind::InvalidInput, 0));
    Ok(())
}

/// A store whose journal has run 1, `middle` and run 3.
fn with_one_between(middle: &str) -> Result<(tempfile::TempDir, Store)> {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path().join("lineage.db"))?;
    let [first, last] = [1, 3].map(|run| serde_json::to_string(&event(run)).unwrap());
    let body = format!("{first}\t{middle}\t{last}\t");
    let line = format!("{body}{:016x}\n", XxHash3_64::oneshot(body.as_bytes()));
    std::fs::write(folder.path().join("lineage.db-journal"), line).unwrap();
    Ok((folder, store))
}

#[test]
fn an_event_that_fails_is_set_aside_and_stops_neither_the_rest_nor_a_backup() -> Result<()> {
    let bad = r#"{"eventTime":"never"}"#;
    let (folder, store) = with_one_between(bad)?;
    store.backup(folder.path().join("copy.db"))?;
    assert_eq!(seen(&Store::open(folder.path().join("copy.db"))?)?, (2, false));

    let drained = store.drain_journal()?;
    assert_eq!((drained.events, drained.set_aside), (2, 1));
    let aside = folder.path().join("lineage.db-journal-aside.jsonl");
    assert_eq!(std::fs::read_to_string(&aside).unwrap().trim(), bad);
    let notes =
        || StatsRequest::default().ask(&store.snapshot()?, &Context::new(Time::now())).map(|it| it.notes);
    assert_eq!(Vec::from_iter(notes()?.iter().map(|it| it.code)), [NoteCode::SetAside]);
    std::fs::remove_file(aside).unwrap();
    assert!(notes()?.is_empty());
    Ok(())
}

#[test]
fn an_event_under_which_two_drains_died_is_set_aside_but_one_kill_proves_nothing() -> Result<()> {
    let middle = serde_json::to_string(&event(2)).unwrap();
    for (deaths, expected) in [(1, (3, 0)), (2, (2, 1))] {
        let (folder, store) = with_one_between(&middle)?;
        let mark = folder.path().join("lineage.db-journal-mark");
        std::fs::write(&mark, format!("{} {deaths}", XxHash3_64::oneshot(middle.as_bytes()))).unwrap();
        let drained = store.drain_journal()?;
        assert_eq!((drained.events, drained.set_aside), expected);
        assert!(!mark.exists());
    }
    Ok(())
}

#[test]
fn an_event_of_an_earlier_journal_is_set_aside_without_its_secrets() -> Result<()> {
    let (folder, store) =
        with_one_between(r#"{"eventTime":"never","job":{"namespace":"mysql://etl:hunter2@db"}}"#)?;
    assert_eq!(store.drain_journal()?.set_aside, 1);
    let aside = std::fs::read_to_string(folder.path().join("lineage.db-journal-aside.jsonl")).unwrap();
    assert!(aside.contains("never") && !aside.contains("hunter2"), "{aside}");
    Ok(())
}
