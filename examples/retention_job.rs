//! A nightly job: archives and folds the runs that are past their time, beside a live service.
//!
//! `cargo run --example retention_job -- service.db archive "90 days ago"`

use std::error::Error;
use std::path::Path;

use lineagedb::{Compaction, Options, Retention, Store, Time};

fn tidy(path: &Path, archive: &Path, horizon: Time) -> lineagedb::Result<Compaction> {
    // A mistyped path must fail, and not make an empty store.
    let store = Store::open_with(path, &Options::new().create(false))?;
    let policy = Retention::new().before(horizon).archive(archive);
    let done = store.compact_with(&policy, |so_far| eprintln!("{} runs examined", so_far.runs_examined))?;
    if !store.shrink()? {
        eprintln!("The file could not be shrunk, so the freed space stays in the file, to be used again.");
    }
    Ok(done)
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, path, archive, horizon] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: retention_job STORE ARCHIVE HORIZON".into());
    };
    let done = tidy(path.as_ref(), archive.as_ref(), Time::parse_cutoff(horizon, Time::now())?)?;
    println!("Folded {} runs, and archived {} events.", done.runs_removed, done.events_archived);
    Ok(())
}

#[test]
fn old_runs_move_to_the_archive_and_the_graph_stays() -> Result<(), Box<dyn Error>> {
    use lineagedb::formats::{Ingest, Input};

    let folder = tempfile::tempdir()?;
    let (path, archive) = (folder.path().join("lineage.db"), folder.path().join("archive"));
    let (service, restored) = (Store::open(&path)?, Store::in_memory()?);
    Ingest::new(&service).run(Input::find("examples/incident")?)?;

    assert_eq!(tidy(&path, &archive, "2026-04-04".parse()?)?.runs_removed, 12);
    let snapshot = service.snapshot()?;
    assert_eq!(snapshot.stats()?.runs, 8);
    assert_eq!(snapshot.at("2026-04-02".parse()?).downstream(snapshot.find("vendor.rates")?).run()?.len(), 8);
    Ingest::new(&restored).run(Input::find(&archive)?)?;
    assert_eq!(restored.snapshot()?.stats()?.runs, 12);
    Ok(())
}
