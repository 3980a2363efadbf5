//! The store that `tests/formats/make` wrote in format 3 opens whole, with the journal that a killed server left.
//! `tests/answers/questions-3.txt` has its answers.

use std::path::PathBuf;

use lineagedb::formats::{Ingest, Input};
use lineagedb::{Kind, Options, Result, Store};
use tempfile::TempDir;

use crate::fixture::{day, names};

fn format_3() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    for name in ["3.lineagedb", "3.lineagedb-journal"] {
        std::fs::copy(format!("tests/formats/{name}"), folder.path().join(name)).unwrap();
    }
    let path = folder.path().join("3.lineagedb");
    (folder, path)
}

#[test]
fn it_is_whole_before_and_after_the_fold() -> Result<()> {
    let (folder, path) = format_3();
    for is_read_only in [true, false] {
        let snapshot = Store::open_with(&path, &Options::new().read_only(is_read_only))?.snapshot()?;
        let stats = snapshot.stats()?;
        assert_eq!((stats.datasets, stats.jobs, stats.columns, stats.runs), (69, 43, 94, 125));
        let waiting = snapshot.at(day("06-02")).upstream(snapshot.find("late")?);
        assert_eq!(names(&waiting.depth(1).kind(Kind::Dataset).run()?)?, ["final"]);
    }
    assert!(!folder.path().join("3.lineagedb-journal").exists());
    Store::verify(path).map(drop)
}

#[test]
fn it_knows_the_facts_that_it_has() -> Result<()> {
    let (_folder, path) = format_3();
    let store = Store::open(path)?;
    let before = store.snapshot()?.stats()?;
    for file in ["tests/formats/events-2.jsonl", "tests/formats/waiting.json", "examples/morning"] {
        Ingest::new(&store).run(Input::find(file)?)?;
    }
    assert_eq!(store.snapshot()?.stats()?, before);
    Ok(())
}
