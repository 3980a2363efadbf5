//! Nodes, versions, runs and events, a page at a time.

use std::time::SystemTime;

use lineagedb::graph::{Page, Paging};
use lineagedb::runs::RunState;
use lineagedb::{Dataset, Event, EventType, Job, Kind, Node, Result, Store, Time};

use crate::fixture::{add, day, node, store_with};

/// All the pages of a list, which must be the same by cursor, by position and as one page.
fn all<T: PartialEq + std::fmt::Debug>(page: impl Fn(&Paging) -> Result<Page<T>>) -> Result<Vec<T>> {
    let whole = page(&Paging::default())?;
    assert_eq!((whole.total, &whole.next), (whole.items.len(), &None));
    for size in [1, 2, 7] {
        let mut next = None;
        for (at, expected) in whole.items.chunks(size).enumerate() {
            let found = page(&Paging::of(size).after(next))?;
            assert_eq!((&found.items[..], found.total), (expected, whole.total));
            assert_eq!(page(&Paging::of(size).skip(at * size))?, found);
            next = found.next;
        }
        assert_eq!(next, None);
    }
    assert!(page(&Paging::of(1).after("nonsense".to_owned())).is_err());
    Ok(whole.items)
}

/// A run on each of the first days of March, of which that of the third fails.
fn with_runs(days: u8) -> Result<Store> {
    let store = Store::in_memory()?;
    for number in 1..=days {
        let outcome = if number == 3 { EventType::Fail } else { EventType::Complete };
        for (event_type, hour) in [(EventType::Start, 1), (outcome, 2)] {
            let time = day(&format!("03-{number:02}T0{hour}:00:00Z"));
            let event = Event::run(Job::new("etl", "job"), number.to_string(), event_type, time);
            store.record([event.output(Dataset::new("db", "orders"))])?;
        }
    }
    Ok(store)
}

#[test]
fn a_cursor_goes_on_by_name_in_a_later_snapshot() -> Result<()> {
    let store = store_with(&[("f", "job"), ("job", "b"), ("d", "h")])?;
    let snapshot = store.snapshot()?;
    assert_eq!(all(|paging| snapshot.nodes().page(paging))?, ["b", "d", "f", "h", "job"].map(node));
    let first = snapshot.nodes().page(&Paging::of(2))?;
    add(&store, &[("a", "e")])?;
    let rest = store.snapshot()?.nodes().kind(Kind::Dataset).page(&Paging::default().after(first.next))?;
    assert_eq!(rest.items, ["e", "f", "h"].map(node));
    Ok(())
}

#[test]
fn versions_are_the_writes_that_had_completed() -> Result<()> {
    let snapshot = with_runs(9)?.snapshot()?;
    let orders = snapshot.find("orders")?;
    let view = snapshot.at(day("03-06T01:30:00Z"));
    let versions = all(|paging| view.versions(orders, paging))?;
    assert_eq!(Vec::from_iter(versions.iter().map(|it| &it.run.id)), ["5", "4", "2", "1"]);
    assert_eq!(versions[0].time, day("03-05T02:00:00Z"));
    assert_eq!(all(|paging| snapshot.runs().page(paging))?.len(), 9);
    let state_on = |time| snapshot.at(day(time)).last_runs(snapshot.find("job")?).map(|it| it[0].state);
    assert_eq!([state_on("03-03T01:30:00Z")?, state_on("03-04")?], [RunState::Unfinished, RunState::Failed]);
    assert!(snapshot.nodes().known_by(day("02-28")).set()?.is_empty());
    Ok(())
}

#[test]
fn events_come_in_either_order() -> Result<()> {
    let snapshot = with_runs(9)?.snapshot()?;
    let mut events = all(|paging| snapshot.events().latest_first().page(paging))?;
    events.reverse();
    assert!(events.len() == 18 && events.is_sorted_by_key(Event::time));
    assert_eq!(all(|paging| snapshot.events().of(snapshot.find("orders")?).page(paging))?, events);
    Ok(())
}

#[test]
fn nodes_and_times_come_back_from_their_usual_forms() -> Result<()> {
    for node in [node("job"), node("orders"), node("orders").with_column("id"), Node::source("edges")] {
        assert_eq!(serde_json::from_value::<Node>(serde_json::json!(node)).unwrap(), node);
    }
    assert!(serde_json::from_str::<Node>(r#"{"kind": "column", "namespace": "db", "name": "a"}"#).is_err());
    for time in [day("03-01T01:02:03.000004Z"), Time::from_micros(-1)] {
        assert_eq!([SystemTime::from(time).into(), Time::from(jiff::Timestamp::from(time))], [time; 2]);
    }
    Ok(())
}
