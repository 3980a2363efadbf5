//! Listing and finding runs.

use lineagedb::EventType::{Complete, Fail, Start};
use lineagedb::catalog::Facet;
use lineagedb::runs::{Run, RunState};
use lineagedb::{Dataset, Event, EventType, Interval, Job, Result, Store};

use crate::fixture::second;

pub fn event(job: &str, id: &str, event_type: EventType, at: i64) -> Event {
    Event::run(Job::new("etl", job), id, event_type, second(at))
}

pub fn record(store: &Store, events: impl IntoIterator<Item = Event>) -> Result<()> {
    let mut batch = store.write()?;
    events.into_iter().try_for_each(|event| batch.record(&event))?;
    batch.commit().map(drop)
}

pub fn ids(runs: &[Run]) -> Vec<&str> {
    runs.iter().map(|run| run.id.as_str()).collect()
}

#[test]
fn pages_list_each_run_once_despite_ties() -> Result<()> {
    let store = Store::in_memory()?;
    record(
        &store,
        (0..24).map(|n| event(&format!("job{}", n % 3), &format!("r{}", n / 3), Complete, n / 6 - 2)),
    )?;
    let snapshot = store.snapshot()?;
    let all = snapshot.runs().run()?.runs;
    assert!(all.len() == 24 && all.is_sorted_by(|a, b| a.started >= b.started));
    for limit in [1, 5, 12, 24] {
        let mut page = snapshot.runs().limit(limit).run()?;
        let mut listed = page.runs;
        while let Some(next) = page.next {
            page = snapshot.runs().limit(limit).after(next).run()?;
            assert!((1..=limit).contains(&page.runs.len()));
            listed.append(&mut page.runs);
        }
        assert_eq!(listed, all);
    }
    assert!(snapshot.runs().after("nonsense").run().is_err());
    Ok(())
}

#[test]
fn runs_are_found_by_facet_state_time_and_dataset() -> Result<()> {
    let (store, orders) = (Store::in_memory()?, || Dataset::new("db", "orders"));
    let engine = |version| Facet::new("processing_engine", &format!(r#"{{"version":"{version}"}}"#));
    let old = event("job", "old", Complete, 1).run_facet(engine("3.4")?).output(orders());
    let new = event("job", "new", Start, 5).run_facet(engine("3.5")?).input(orders());
    record(&store, [old, new, event("job", "new", Fail, 9)])?;
    let snapshot = store.snapshot()?;
    let with = |version| snapshot.runs().facet("processing_engine.version", version);
    assert_eq!(ids(&with("3.5").run()?.runs), ["new"]);
    assert!(with("3.5").state(RunState::Completed).run()?.runs.is_empty());
    assert!(with("3").run()?.runs.is_empty());
    assert_eq!(ids(&snapshot.runs().during(Interval::since(second(9))).run()?.runs), ["new"]);
    assert_eq!(ids(&snapshot.runs().of(snapshot.find("orders")?).run()?.runs), ["old"]);
    assert_eq!(ids(&snapshot.runs().reading(snapshot.find("orders")?).run()?.runs), ["new"]);
    Ok(())
}

#[test]
fn children_may_arrive_before_their_parent() -> Result<()> {
    let store = Store::in_memory()?;
    let parent = Facet::new("parent", r#"{"run":{"runId":"dag"},"job":{"namespace":"etl","name":"job"}}"#)?;
    record(
        &store,
        [("b", 3), ("a", 2)].map(|(id, at)| event("task", id, Complete, at).run_facet(parent.clone())),
    )?;
    record(&store, [event("job", "dag", Start, 1), event("other", "a", Start, 4)])?;
    let snapshot = store.snapshot()?;
    let children = snapshot.child_runs("dag")?;
    assert_eq!((ids(&children), children[0].parent.as_deref()), (vec!["a", "b"], Some("dag")));
    assert_eq!(snapshot.runs_with_id("a")?.len(), 2);
    assert!(snapshot.child_runs("a")?.is_empty());
    Ok(())
}
