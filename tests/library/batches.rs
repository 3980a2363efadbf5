//! Batches are atomic, numbered and written one at a time.

use std::thread;
use std::time::Duration;

use lineagedb::graph::Label;
use lineagedb::{Dataset, ErrorKind, Event, EventType, Interval, Job, Options, Result, Store};

use crate::fixture::{add, downstream, edge, node, second, store_with};

fn completed(run: &str) -> Event {
    Event::run(Job::new("etl", "job"), run, EventType::Complete, second(1))
}

#[test]
fn a_dropped_batch_leaves_nothing() -> Result<()> {
    let store = store_with(&[("a", "b")])?;
    let before = store.snapshot()?;
    let mut batch = store.write()?;
    batch.record(&completed("1").input(Dataset::new("db", "b")))?;
    batch.claim("edges", &edge("b", "c"), Interval::ALWAYS)?;
    assert_eq!(downstream(batch.snapshot()?, "a")?, ["b", "job", "c"]);
    drop(batch);

    let after = store.snapshot()?;
    assert_eq!((after.commit(), after.stats()?), (before.commit(), before.stats()?));
    assert_eq!(after.id(&node("c"))?, None);
    add(&store, &[("b", "d")])?;
    assert_eq!(downstream(&store.snapshot()?, "a")?, ["b", "d"]);
    Ok(())
}

#[test]
fn a_refused_fact_leaves_the_batch_as_it_was() -> Result<()> {
    let store = Store::in_memory()?;
    let mut batch = store.write()?;
    batch.claim("edges", &edge("a", "b"), Interval::ALWAYS)?;
    let refusals = [
        batch.record(&completed("").input(Dataset::new("db", "a"))),
        batch.record(&completed("1").input(Dataset::new("db", "a")).output(Dataset::new("db", ""))),
        batch.record(&Event::dataset(Dataset::new("db", "stray"), second(1)).input(Dataset::new("db", "a"))),
        batch.declare("views", second(1), [edge("a", "stray"), edge("a", "")]),
        batch.declare("", second(1), [edge("a", "stray")]),
        batch.claim("edges", &edge("stray", ""), Interval::ALWAYS),
        batch.claim("edges", &edge("stray", &"x".repeat(1 << 20)), Interval::ALWAYS),
        batch.claim("", &edge("a", "stray"), Interval::ALWAYS),
    ];
    assert_eq!(refusals.map(|it| it.map_err(|error| error.kind())), [Err(ErrorKind::InvalidInput); 8]);
    batch.claim("edges", &edge("b", "c"), Interval::ALWAYS)?;
    batch.commit()?;

    let snapshot = store.snapshot()?;
    assert_eq!(downstream(&snapshot, "a")?, ["b", "c"]);
    assert_eq!(snapshot.stats()?, store_with(&[("a", "b"), ("b", "c")])?.snapshot()?.stats()?);
    Ok(())
}

#[test]
fn a_reversed_interval_is_refused_and_an_empty_one_is_not() -> Result<()> {
    let error = Interval::new(second(2), second(1)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(error.to_string().contains("put the earlier time first"), "{error}");
    assert!(Interval::new(second(1), second(1))?.is_empty());
    Ok(())
}

#[test]
fn a_snapshot_neither_waits_for_an_open_batch_nor_sees_it() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lineage.db");
    let (store, other) = (Store::open(&path)?, Store::open(&path)?);
    add(&store, &[("a", "b")])?;
    let mut batch = store.write()?;
    batch.claim("edges", &edge("b", "c"), Interval::ALWAYS)?;
    assert_eq!(downstream(batch.snapshot()?, "a")?, ["b", "c"]);

    // This thread holds the batch, so a reader that waited for it would never return.
    let reader = Store::open_with(&path, &Options::new().read_only(true))?;
    let during = [store.snapshot()?, other.snapshot()?, reader.snapshot()?];
    assert_eq!(downstream(&during[0], "a")?, ["b"]);
    batch.commit()?;
    for snapshot in &during {
        assert_eq!(downstream(snapshot, "a")?, ["b"]);
    }
    assert_eq!(downstream(&store.snapshot()?, "a")?, ["b", "c"]);
    Ok(())
}

#[test]
fn a_second_writer_is_busy_until_the_first_is_done() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let options = Options::new().busy_timeout(Duration::from_millis(20));
    let open = || Store::open_with(folder.path().join("lineage.db"), &options);
    let (store, other) = (open()?, open()?);
    let batch = store.write()?;
    assert_eq!(store.write().unwrap_err().kind(), ErrorKind::Busy);
    assert_eq!(other.write().unwrap_err().kind(), ErrorKind::Busy);
    drop(batch);

    add(&other, &[("a", "b")])?;
    add(&store, &[("b", "c")])?;
    assert_eq!(downstream(&other.snapshot()?, "a")?, ["b", "c"]);
    Ok(())
}

#[test]
fn commits_count_up_and_their_times_rise() -> Result<()> {
    let store = Store::in_memory()?;
    let mut previous = store.snapshot()?.commit();
    assert_eq!(u64::from(previous.id), 0);
    for number in 1..=20 {
        let commit = add(&store, &[("a", &format!("b{number}"))])?;
        assert_eq!(u64::from(commit.id), number);
        assert!(commit.time > previous.time, "{commit:?} follows {previous:?}");
        assert_eq!(store.snapshot()?.commit(), commit);
        previous = commit;
    }
    Ok(())
}

#[test]
fn a_commit_counts_the_intervals_that_it_changed() -> Result<()> {
    let store = Store::in_memory()?;
    let state = |interval| {
        let mut batch = store.write()?;
        batch.claim("edges", &edge("a", "b"), interval)?;
        batch.commit().map(|commit| (commit.added, commit.removed))
    };
    assert_eq!(state(Interval::since(second(1)))?, (1, 0));
    assert_eq!(state(Interval::since(second(1)))?, (0, 0));
    assert_eq!(state(Interval::new(second(1), second(2))?)?, (1, 1));
    Ok(())
}

#[test]
fn an_empty_interval_can_replace_another_and_neither_is_an_edge() -> Result<()> {
    let store = Store::in_memory()?;
    for label in [Label::INDIRECT, Label::DIRECT] {
        let mut batch = store.write()?;
        batch.claim("edges", &edge("a", "b").with_label(label), Interval::new(second(1), second(1))?)?;
        let commit = batch.commit()?;
        assert_eq!((commit.added, commit.removed), (0, 0));
    }
    assert_eq!(store.snapshot()?.stats()?.edge_versions, 0);
    Ok(())
}

#[test]
fn threads_share_a_store_and_see_only_whole_batches() -> Result<()> {
    fn shareable<T: Send + Sync + Clone + 'static>(value: T) -> T {
        value
    }
    let store = shareable(store_with(&[("root", "first")])?);
    let write = |thread: u32| {
        let store = store.clone();
        thread::spawn(move || -> Result<()> {
            for round in 0..10 {
                let (middle, leaf) = (format!("middle {thread} {round}"), format!("leaf {thread} {round}"));
                add(&store, &[("root", &middle), (&middle, &leaf)])?;
                let snapshot = store.snapshot()?;
                let reached = downstream(&snapshot, "root")?;
                assert!(reached.contains(&leaf));
                assert_eq!(reached.len() as u64, 2 * u64::from(snapshot.commit().id) - 1);
            }
            Ok(())
        })
    };
    [0, 1, 2, 3].map(write).into_iter().try_for_each(|thread| thread.join().unwrap())?;
    assert_eq!(downstream(&store.snapshot()?, "root")?.len(), 81);
    Ok(())
}

#[test]
fn an_edge_list_that_outgrows_memory_gives_the_store_that_its_parts_do() -> lineagedb::Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let rows = Vec::from_iter((0..70_000).map(|_| {
        let [source, target] = [(); 2].map(|()| random.u32(..300));
        let start = 2000 + random.u32(..2);
        let end = ["", "2002-01-01", "2003-01-01"][random.usize(..3)];
        format!("t{source},t{target},{start}-01-01,{end}\n")
    }));
    let edges = |parts: &[&[String]]| -> lineagedb::Result<_> {
        let folder = tempfile::tempdir().unwrap();
        let store =
            Store::open_with(folder.path().join("store"), &lineagedb::Options::new().memory_budget(1 << 20))?;
        for rows in parts {
            let csv = format!("source,target,valid_from,valid_to\n{}", rows.concat());
            let path = folder.path().join("edges.csv");
            std::fs::write(&path, csv).unwrap();
            lineagedb::formats::Ingest::new(&store).run(lineagedb::formats::Input::find(&path)?)?;
        }
        Store::verify(folder.path().join("store"))?;
        let mut edges = crate::column_corrections::exported(&store.snapshot()?, "edge_list.csv")?;
        edges.sort();
        Ok(edges)
    };
    // The second load beats and repeats rows of the first.
    assert_eq!(edges(&[&rows[..9000], &rows[3000..]])?, edges(&Vec::from_iter(rows.chunks(24_000)))?);
    Ok(())
}
