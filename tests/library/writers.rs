//! Writers take turns, and none writes where nobody will look.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use lineagedb::formats::{Ingest, Input};
use lineagedb::{ErrorKind, Result, Store};

use crate::fixture::add;

/// Says whether `other` commits before a load of `store` has ended. The load is slow until it does.
fn gets_in_during_a_load(store: &Store, other: impl FnOnce() -> Result<Store> + Send) -> Result<bool> {
    let folder = tempfile::tempdir().unwrap();
    for file in 0..400 {
        let event =
            format!(r#"{{"eventTime":"2026-01-01T00:00:00Z","job":{{"namespace":"n","name":"j{file}"}}}}"#);
        std::fs::write(folder.path().join(format!("{file}.json")), event).unwrap();
    }
    let has_committed = &AtomicBool::new(false);
    let (loading, has_begun) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        let writer = scope.spawn(move || {
            has_begun.recv().unwrap();
            let store = other()?;
            let commit = store.write()?.commit();
            has_committed.store(true, SeqCst);
            commit
        });
        let slowly = Ingest::new(store).on_progress(|progress| {
            if progress.events > 0 && !has_committed.load(SeqCst) {
                loading.send(()).ok();
                std::thread::sleep(Duration::from_millis(50));
            }
        });
        let loaded = slowly.run(Input::find(folder.path())?)?;
        assert_eq!(loaded.events, 400);
        Ok(writer.join().unwrap()?.id < loaded.commit.unwrap().id)
    })
}

#[test]
fn a_load_lets_in_another_thread_and_another_handle() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lineage.db");
    let store = Store::open(&path)?;
    assert!(gets_in_during_a_load(&store, || Ok(store.clone()))?);
    assert!(gets_in_during_a_load(&store, || Store::open(&path))?);
    Ok(())
}

#[test]
#[cfg(unix)]
fn a_file_that_was_replaced_takes_no_commit() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [path, backup] = ["lineage.db", "backup.db"].map(|name| folder.path().join(name));
    let store = Store::open(&path)?;
    store.backup(&backup)?;
    let open = store.write()?;
    std::fs::rename(&backup, &path).unwrap();
    for refusal in [open.commit().unwrap_err(), store.write().unwrap_err()] {
        assert_eq!(refusal.kind(), ErrorKind::Io);
        assert!(refusal.to_string().contains("replaced"), "{refusal}");
    }
    Ok(())
}

#[test]
#[cfg(unix)]
fn a_handle_that_missed_a_shrinking_does_not_follow_it_to_a_backup() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [path, backup] = ["lineage.db", "backup.db"].map(|name| folder.path().join(name));
    let idle = Store::open(&path)?;
    idle.backup(&backup)?;
    add(&idle, &[("x", "y")])?;
    assert!(Store::open(&path)?.shrink()?);
    std::fs::rename(&backup, &path).unwrap();
    assert!(idle.snapshot().unwrap_err().to_string().contains("replaced"));
    Ok(())
}
