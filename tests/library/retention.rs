//! What compaction removes, keeps and reports.

use std::time::Duration;

use lineagedb::EventType::{Complete, Fail, Start};
use lineagedb::catalog::Facet;
use lineagedb::formats::{Ingest, Input};
use lineagedb::runs::{Run, RunState};
use lineagedb::{Cancel, Dataset, Event, Interval, Result, Retention, Store};

use crate::fixture::{downstream, edge, node, second};
use crate::runs::{event, ids, record};

const DAY: i64 = 86_400;

/// A run a day from 1970-01-01. Run `n` takes `n` seconds and writes 10 rows, unless it is a fifth and fails.
fn daily(days: i64) -> Result<Store> {
    let store = Store::in_memory()?;
    let rows = Facet::new("outputStatistics", r#"{"rowCount":10}"#)?;
    let run = |day: i64| {
        let (id, output) = (format!("r{day}"), Dataset::new("db", "revenue").run_facet(rows.clone()));
        let end = |outcome| event("job", &id, outcome, day * DAY + day);
        let start = event("job", &id, Start, day * DAY).input(Dataset::new("db", "orders"));
        [start, if day % 5 == 4 { end(Fail) } else { end(Complete).output(output) }]
    };
    record(&store, (0..days).flat_map(run))?;
    Ok(store)
}

fn before(day: i64) -> Retention {
    Retention::new().before(second(day * DAY))
}

fn runs(store: &Store) -> Result<Vec<Run>> {
    Ok(store.snapshot()?.runs().run()?.runs)
}

#[test]
fn summaries_add_up_by_month_across_compactions() -> Result<()> {
    let store = daily(40)?;
    for (day, removed) in [(10, 10), (35, 25), (35, 0)] {
        assert_eq!(store.compact(&before(day))?.runs_removed, removed);
    }
    let page = store.snapshot()?.runs().run()?;
    let sums = page.summaries.iter().map(|it| {
        (it.month, it.completed, it.failed, it.rows, it.total_duration.as_secs(), it.longest_duration)
    });
    // Durations are those of completed runs.
    let february = (second(31 * DAY), 3, 1, 30, 96, Duration::from_secs(33));
    assert_eq!(Vec::from_iter(sums), [february, (second(0), 25, 6, 250, 366, Duration::from_secs(30))]);
    assert_eq!(page.runs.len(), 5);
    Ok(())
}

#[test]
fn any_number_of_holds_is_stored() -> Result<()> {
    for count in 254..=258 {
        let (store, jobs) = (Store::in_memory()?, Vec::from_iter((0..count).map(|it| format!("job{it}"))));
        record(&store, jobs.iter().map(|job| event(job, job, Complete, 0)))?;
        let snapshot = store.snapshot()?;
        let nodes = jobs.iter().map(|job| snapshot.node(snapshot.find(job)?)).collect::<Result<Vec<_>>>()?;
        store.compact(&nodes.into_iter().fold(Retention::new(), Retention::hold))?;
        assert_eq!(store.snapshot()?.holds()?.len(), count);
    }
    Ok(())
}

#[test]
fn held_runs_and_the_latest_write_are_kept() -> Result<()> {
    let store = daily(5)?;
    let all = runs(&store)?;
    for held in ["job", "orders"] {
        assert_eq!(store.compact(&before(9).hold(node(held)))?.runs_kept, 5);
        assert_eq!(runs(&store)?, all);
    }
    assert!(store.compact(&before(9).hold(node("missing"))).is_err());
    store.compact(&before(9).release(node("job")))?;
    assert_eq!(runs(&store)?, all, "the other hold is stored");
    store.compact(&before(9).release(node("orders")))?;
    assert_eq!(runs(&store)?, all[1..2]);
    Ok(())
}

#[test]
fn an_unfinished_run_goes_after_thirty_silent_days() -> Result<()> {
    let store = Store::in_memory()?;
    record(&store, [event("job", "dead", Start, DAY), event("job", "slow", Start, 20 * DAY)])?;
    store.compact(&before(40))?;
    let page = store.snapshot()?.runs().run()?;
    assert_eq!((ids(&page.runs), page.summaries[0].unfinished), (vec!["slow"], 1));
    Ok(())
}

#[test]
fn a_dry_run_counts_and_changes_nothing() -> Result<()> {
    let (store, folder) = (daily(20)?, tempfile::tempdir().unwrap());
    let (commit, policy) = (store.snapshot()?.commit(), before(18).archive(folder.path().join("archive")));
    let dry = store.compact(&policy.clone().dry_run(true))?;
    assert_eq!((store.snapshot()?.commit(), runs(&store)?.len(), dry.commits_made), (commit, 20, 0));
    assert!(!folder.path().join("archive").exists());
    assert_eq!([dry.runs_removed, store.compact(&policy)?.runs_removed], [18, 18]);
    Ok(())
}

#[test]
fn an_archive_restores_the_runs_elsewhere_and_is_expired_here() -> Result<()> {
    let (store, other, folder) = (daily(20)?, Store::in_memory()?, tempfile::tempdir().unwrap());
    let all = runs(&store)?;
    let done = store.compact(&before(15).archive(folder.path()))?;
    Ingest::new(&other).run(Input::find(folder.path())?).unwrap();
    let json = |runs: &[Run]| serde_json::to_value(runs).unwrap();
    assert_eq!(json(&runs(&other)?), json(&all[5..]));
    let again = Ingest::new(&store).run(Input::find(folder.path())?).unwrap();
    assert_eq!([again.expired, done.events_archived], [30, 30]);
    assert_eq!(runs(&store)?, all[..5]);
    Ok(())
}

#[test]
fn a_cancelled_compaction_can_be_resumed() -> Result<()> {
    let (store, whole) = (daily(20)?, daily(20)?);
    for commits in [1, 1] {
        let cancel = Cancel::new();
        let stop = |done: &lineagedb::Compaction| _ = (done.commits_made == commits).then(|| cancel.cancel());
        assert!(store.compact_with(&before(15).cancel_on(&cancel), stop).is_err());
        assert_eq!(downstream(&store.snapshot()?, "orders")?, ["job", "revenue"]);
    }
    store.compact(&before(15))?;
    whole.compact(&before(15))?;
    assert_eq!(store.snapshot()?.runs().run()?, whole.snapshot()?.runs().run()?);
    Ok(())
}

#[test]
fn a_newer_event_with_a_sealed_id_begins_a_new_run() -> Result<()> {
    let store = daily(4)?;
    store.compact(&before(9))?;
    record(&store, ["r0", "r3"].map(|id| event("job", id, Start, 9 * DAY)))?;
    let states =
        |id| store.snapshot()?.runs_with_id(id).map(|it| Vec::from_iter(it.iter().map(|it| it.state)));
    assert_eq!(states("r0")?, [RunState::Unfinished]);
    assert_eq!(states("r3")?, [RunState::Completed, RunState::Unfinished]);
    Ok(())
}

#[test]
fn replaying_an_edge_list_revives_nothing_forgotten() -> Result<()> {
    let store = Store::in_memory()?;
    let claim = |end: Option<i64>| {
        let mut batch = store.write()?;
        batch.claim("edges", &edge("a", "b"), Interval::new(second(1), end.map(second))?)?;
        batch.commit()
    };
    claim(None)?;
    claim(Some(5))?;
    store.compact(&Retention::new().forget_before(second(9)))?;
    claim(None)?;
    assert!(downstream(&store.snapshot()?, "a")?.is_empty());
    Ok(())
}

#[test]
fn shrinking_gives_back_the_room_of_facets_that_only_removed_runs_had() -> Result<()> {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let path = folder.path().join("lineage.db");
    let (store, size) = (Store::open(&path)?, || path.metadata().unwrap().len());
    let mut run = |at: i64| -> Result<Event> {
        let text = String::from_iter((0..20_000).map(|_| rng.alphanumeric()));
        let plan = Facet::new("plan", &format!(r#"{{"text":"{text}"}}"#))?;
        Ok(event("job", &at.to_string(), Complete, at).run_facet(plan))
    };
    record(&store, (0..100).map(&mut run).collect::<Result<Vec<_>>>()?)?;
    assert!(store.shrink()?);
    let (full, newest) = (size(), runs(&store)?.remove(0));
    store.compact(&Retention::new().before(second(99)))?;
    let snapshot = store.snapshot()?;
    assert!(store.shrink()?);
    assert_eq!(snapshot.runs().run()?.runs.len(), 1);
    assert!(size() < full / 2, "{} of {full} bytes are left", size());
    assert_eq!(runs(&store)?, [newest]);
    Ok(())
}
