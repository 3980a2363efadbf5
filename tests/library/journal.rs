//! Events that are recorded one by one. `overlay.rs` holds their answers to the model, and `src/store/faults/journal.rs`
//! has the faults.

use std::path::Path;
use std::time::Duration;

use lineagedb::api::NoteCode;
use lineagedb::api::{Action, Context, Question, StatsRequest, UnloadRequest, WaitRequest};
use lineagedb::catalog::Facet;
use lineagedb::{Dataset, ErrorKind, Event, EventType, Job, Options, Result, Retention, Store, Time};
use twox_hash::XxHash3_64;

use crate::fixture::{add, second};

fn event(run: i64) -> Event {
    let run = Event::run(Job::new("etl", "job"), run.to_string(), EventType::Complete, second(run));
    run.input(Dataset::new("db", "a\tb\n")).output(Dataset::new("db", "c"))
}

fn runs(store: &Store) -> Result<u64> {
    Ok(store.snapshot()?.stats()?.runs)
}

fn reader(path: &Path) -> Result<Store> {
    Store::open_with(path, &Options::new().read_only(true))
}

#[test]
fn every_handle_sees_an_event_beside_a_batch_and_the_last_leaves_one_file() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lineage.db");
    let other = Store::open(&path)?;
    let load = other.write()?;
    let store = Store::open(&path)?;
    store.record([event(1), event(2)])?;
    let reader = reader(&path)?;
    let early = reader.snapshot()?;
    assert_eq!([runs(&reader)?, runs(&store)?, runs(&other)?], [2; 3]);
    assert_eq!((early.commit().id, early.uncommitted(), early.log(9)?.len()), (0.into(), 2, 0));
    assert_eq!(early.known_at(0.into())?.stats()?.jobs, 0);
    assert_eq!(early.known_at(1.into()).unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(reader.record([event(3)]).unwrap_err().kind(), ErrorKind::ReadOnly);

    store.record([event(3)])?;
    assert_eq!([runs(&reader)?, early.stats()?.runs], [3, 2]);
    drop((store, load, other));
    assert_eq!((runs(&reader)?, folder.path().read_dir().unwrap().count()), (3, 1));
    Ok(())
}

#[test]
fn a_fold_comes_by_itself_and_keeps_the_ids() -> Result<()> {
    let store = Store::in_memory()?;
    store.record([event(1)])?;
    let id = store.snapshot()?.find("c")?;
    let mut request = WaitRequest::default();
    (request.after, request.timeout) = (Some(0), Some(60.0));
    let waits = std::thread::scope(|scope| {
        let wait = || request.perform(&store, &Context::new(Time::now())).unwrap().changes.len();
        [(); 20].map(|()| scope.spawn(wait)).map(|it| it.join().unwrap())
    });
    assert_eq!((waits, store.snapshot()?.find("c")?, store.fold()?.id), ([2; 20], id, 1.into()));
    Ok(())
}

#[test]
fn a_backup_a_dry_run_and_a_compaction_have_what_waits() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [path, copy] = ["lineage.db", "copy.db"].map(|name| folder.path().join(name));
    let store = Store::open_with(&path, &Options::new().busy_timeout(Duration::ZERO))?;
    let load = store.write()?;
    store.record((1..=3).map(event))?;
    reader(&path)?.backup(&copy)?;
    assert_eq!(runs(&Store::open(&copy)?)?, 3);
    let policy = Retention::new().before(second(10));
    assert_eq!(reader(&path)?.compact(&policy.clone().dry_run(true))?.runs_removed, 2);
    drop(load);

    let store = Store::open(&path)?;
    assert_eq!(store.compact(&policy)?.runs_removed, 2);
    assert_eq!(store.record([event(4), event(11)])?.expired, 1);
    Ok(())
}

#[test]
fn an_event_that_was_taken_back_can_come_again() -> Result<()> {
    let store = Store::in_memory()?;
    let mut request = UnloadRequest::new("");
    request.run = Some("1".into());
    for _ in 0..2 {
        store.record([event(1)])?;
        assert_eq!(runs(&store)?, 1);
        request.perform(&store, &Context::new(Time::now()))?;
        assert_eq!(runs(&store)?, 0);
    }
    Ok(())
}

#[test]
fn no_read_is_stale_among_many_that_record_fold_and_write() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lineage.db");
    let stores = [Store::open(&path)?, Store::open(&path)?, reader(&path)?];
    let padding = Facet::new("padding", &format!("{{\n\t\"text\": \"{}\"}}", "x".repeat(5_000)))?;
    let send = |thread: usize| {
        for at in 0..40 {
            let run = 100 * thread + at;
            stores[thread % 2].record([event(run as i64).run_facet(padding.clone())])?;
            assert_eq!(stores[at % 3].snapshot()?.runs_with_id(&run.to_string())?.len(), 1);
            (at % 7 == 0).then(|| stores[thread / 3].fold()).transpose()?;
            (at % 13 == 0).then(|| add(&stores[thread / 3], &[("x", "y")])).transpose()?;
        }
        Ok::<_, lineagedb::Error>(())
    };
    std::thread::scope(|scope| {
        [0, 1, 2, 3, 4, 5]
            .map(|thread| scope.spawn(move || send(thread)))
            .into_iter()
            .try_for_each(|it| it.join().unwrap())
    })?;
    assert_eq!(runs(&stores[2])?, 240);
    Ok(())
}

#[test]
fn a_bad_event_refuses_its_call_and_a_store_of_format_1_is_upgraded_first() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lineage.db");
    std::fs::copy("tests/formats/1.lineagedb", &path).unwrap();
    let store = Store::open(&path)?;
    let before = store.snapshot()?;
    let refusal = store.record([event(1), event(2).input(Dataset::new("db", ""))]).unwrap_err();
    assert_eq!((refusal.kind(), runs(&store)?), (ErrorKind::InvalidInput, before.stats()?.runs));
    store.record([event(1)])?;
    assert!(store.snapshot()?.commit().id > before.commit().id);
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
    assert_eq!(runs(&Store::open(folder.path().join("copy.db"))?)?, 2);
    let notes =
        || StatsRequest::default().ask(&store.snapshot()?, &Context::new(Time::now())).map(|it| it.notes);
    assert_eq!((runs(&store)?, notes()?[0].code), (2, NoteCode::SetAside));

    store.fold()?;
    let aside = folder.path().join("lineage.db-journal-aside.jsonl");
    assert_eq!(std::fs::read_to_string(&aside).unwrap().trim(), bad);
    assert_eq!(Vec::from_iter(notes()?.iter().map(|it| it.code)), [NoteCode::SetAside]);
    std::fs::remove_file(aside).unwrap();
    assert!(notes()?.is_empty());
    Ok(())
}

#[test]
fn an_event_under_which_two_folds_died_is_set_aside_but_one_kill_proves_nothing() -> Result<()> {
    let middle = serde_json::to_string(&event(2)).unwrap();
    for (deaths, expected) in [(1, 3), (2, 2)] {
        let (folder, store) = with_one_between(&middle)?;
        let mark = folder.path().join("lineage.db-journal-mark");
        std::fs::write(&mark, format!("{} {deaths}", XxHash3_64::oneshot(middle.as_bytes()))).unwrap();
        store.fold()?;
        assert_eq!(runs(&store)?, expected);
        assert_eq!(folder.path().join("lineage.db-journal-aside.jsonl").exists(), expected < 3);
        assert!(!mark.exists());
    }
    Ok(())
}

#[test]
fn an_event_of_an_earlier_journal_is_set_aside_without_its_secrets() -> Result<()> {
    let (folder, store) =
        with_one_between(r#"{"eventTime":"never","job":{"namespace":"mysql://etl:hunter2@db"}}"#)?;
    store.fold()?;
    let aside = std::fs::read_to_string(folder.path().join("lineage.db-journal-aside.jsonl")).unwrap();
    assert!(aside.contains("never") && !aside.contains("hunter2"), "{aside}");
    Ok(())
}

fn loading(table: &str) -> Event {
    Event::job(lineagedb::Job::new("airflow", table), lineagedb::Time::now())
        .output(lineagedb::Dataset::new("db", table))
}

#[test]
fn an_id_outlives_its_snapshot_though_another_handle_commits_next() -> lineagedb::Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = [(); 2].map(|()| Store::open(folder.path().join("store")).unwrap());
    first.record([loading("orders")])?;
    let snapshot = first.snapshot()?;
    assert_eq!(snapshot.uncommitted(), 0);
    let orders = snapshot.find("db/orders")?;
    second.record([loading("refunds")])?;
    second.fold()?;
    assert_eq!(second.snapshot()?.find("db/orders")?, orders);
    Ok(())
}

#[cfg(unix)]
#[test]
fn an_event_is_seen_through_a_second_hard_link() -> lineagedb::Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [path, link] = ["store", "link"].map(|name| folder.path().join(name));
    let store = Store::open(&path)?;
    std::fs::hard_link(&path, &link).unwrap();
    store.record([loading("orders")])?;
    assert!(Store::open(&link)?.snapshot()?.find("db/orders").is_ok());
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_reader_that_cannot_see_the_journal_lacks_no_event() -> lineagedb::Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [path, link] = ["store", "link"].map(|name| folder.path().join(name));
    // Opened beside a batch, the store's file is opened again for its first fold.
    let batch = Store::open(&path)?.write()?;
    let store = Store::open(&path)?;
    store.record([loading("orders")])?;
    std::fs::hard_link(&path, &link).unwrap();
    let options = lineagedb::Options::new().read_only(true);
    let hasty = Store::open_with(&link, &options.clone().busy_timeout(std::time::Duration::ZERO));
    assert_eq!(hasty.unwrap_err().kind(), lineagedb::ErrorKind::Busy);
    drop(batch);

    let reader = Store::open_with(&link, &options)?;
    assert!(reader.snapshot()?.find("db/orders").is_ok());
    // As with a mount, the writer's own path now shows nothing of the reader.
    std::fs::remove_file(&link).unwrap();
    store.record([loading("refunds")])?;
    assert!(!folder.path().join("store-journal").exists());
    assert!(reader.snapshot()?.find("db/refunds").is_ok());
    Ok(())
}

#[cfg(unix)]
#[test]
fn the_file_alone_is_refused_while_the_journal_of_a_writer_that_is_gone_has_events() -> Result<()> {
    for shrinks in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let [path, link] = ["store", "link"].map(|name| folder.path().join(name));
        let bystander = Store::open(&path)?;
        let batch = bystander.write()?;
        // A handle that closes beside a batch leaves its journal, as one that is killed does.
        Store::open(&path)?.record([loading("orders")])?;
        batch.commit()?;
        assert!(!shrinks || bystander.shrink()?);
        std::fs::hard_link(&path, &link).unwrap();

        let hasty = Options::new().busy_timeout(Duration::ZERO);
        for options in [hasty.clone(), hasty.clone().read_only(true)] {
            let refusal = Store::open_with(&link, &options).unwrap_err();
            assert!(refusal.to_string().contains("lineagedb fold"), "{refusal}");
        }
        assert!(reader(&path)?.snapshot()?.find("db/orders").is_ok());
        bystander.fold()?;
        assert!(Store::open_with(&link, &hasty)?.snapshot()?.find("db/orders").is_ok());
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_mark_with_no_journal_stops_no_handle_in_the_folder_and_the_next_writer_drops_it() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [path, link, journal] = ["store", "link", "store-journal"].map(|name| folder.path().join(name));
    let bystander = Store::open(&path)?;
    assert!(bystander.shrink()?);
    let batch = bystander.write()?;
    Store::open(&path)?.record([loading("orders")])?;
    drop(batch);
    std::fs::remove_file(journal).unwrap();
    std::fs::hard_link(&path, &link).unwrap();

    let hasty = Options::new().busy_timeout(Duration::ZERO);
    assert_eq!(Store::open_with(&link, &hasty).unwrap_err().kind(), ErrorKind::Busy);
    Store::open_with(&path, &hasty)?;
    Store::open_with(&link, &hasty).map(drop)
}

#[test]
fn a_single_question_has_what_any_handle_has_written_before_it_or_is_asked_again() -> lineagedb::Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [asker, writer] = [(); 2].map(|()| Store::open(folder.path().join("store")).unwrap());
    let datasets = |snapshot: &lineagedb::Snapshot| Ok(snapshot.stats()?.datasets);
    for count in 1..=3 {
        writer.record([loading(&format!("table_{count}"))])?;
        assert_eq!(asker.ask(datasets)?, count);
        writer.fold()?;
        assert_eq!([asker.ask(datasets)?, asker.ask(datasets)?], [count; 2]);
    }
    let write = std::sync::Once::new();
    let overtaken = asker.ask(|snapshot| {
        write.call_once(|| _ = writer.record([loading("late")]).and_then(|_| writer.fold()).unwrap());
        datasets(snapshot)
    });
    assert_eq!(overtaken?, 4);
    Ok(())
}
