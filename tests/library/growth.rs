//! Ten times the history takes about ten times the work, counted as allocations and as bytes allocated.

#[path = "../../benches/suite/awkward.rs"]
mod awkward;

use awkward::{RULES, SHAPES, filters, heartbeat, stream};
use lineagedb::api::{CheckRequest, Context, Question, TaintRequest, TraceRequest};
use lineagedb::formats::{Ingest, Input, parse_event};
use lineagedb::{ErrorKind, Event, Retention, Store, Time};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

type Work = [u64; 2];

fn work(action: impl FnOnce()) -> Work {
    let counted = allocation_counter::measure(action);
    [counted.count_total, counted.bytes_total]
}

#[track_caller]
fn assert_within(times: u64, small: Work, large: Work, what: &str) {
    assert!(
        large[0] <= times * small[0] && large[1] <= times * small[1],
        "{what}: {small:?}, and then {large:?}"
    );
}

fn parsed(events: &[Value]) -> Vec<Event> {
    events.iter().map(|event| parse_event(event.to_string()).unwrap()).collect()
}

fn load(store: &Store, events: &[Value]) -> Work {
    let events = parsed(events);
    work(|| _ = store.record(events).and_then(|_| store.fold()).unwrap())
}

fn set_naming(store: &Store, rules: &str) {
    let mut batch = store.write().unwrap();
    batch.set_naming(&rules.parse().unwrap()).unwrap();
    batch.commit().unwrap();
}

fn ask<Q: Question + DeserializeOwned>(store: &Store, request: Value) -> Work {
    let request: Q = serde_json::from_value(request).unwrap();
    work(|| _ = request.ask(&store.snapshot().unwrap(), &Context::new(Time::now())).unwrap())
}

#[test]
fn each_command_grows_with_the_history_and_no_faster() {
    for shape in SHAPES {
        let [small, large] = [1, 10].map(|times| {
            let store = Store::in_memory().unwrap();
            let taint =
                |between| ask::<TaintRequest>(&store, json!({ "name": ["source"], "between": between }));
            let retention = Retention::new().before("2026-01-01".parse().unwrap());
            [
                ("ingest", load(&store, &(shape.events)(times * shape.size / 16))),
                ("trace", ask::<TraceRequest>(&store, json!({ "name": "sink", "all": true }))),
                ("taint of an hour", taint("2025-01-01T00:00Z..2025-01-01T01:00Z")),
                ("taint", taint("2025-01-01..")),
                ("check", ask::<CheckRequest>(&store, json!({ "rules": RULES }))),
                ("compact", work(|| _ = store.compact(&retention).unwrap())),
            ]
        });
        for ((command, small), (_, large)) in small.into_iter().zip(large) {
            assert_within(15, small, large, &format!("{command} on {}", shape.name));
        }
    }
}

#[test]
fn a_rule_for_a_job_that_loops_costs_no_more_after_the_load() {
    let [small, large] = [60, 600].map(|tables| {
        let store = Store::in_memory().unwrap();
        set_naming(&store, "[[jobs]]\nare = 'ordinary'");
        load(&store, &(SHAPES.iter().find(|it| it.name == "loop").unwrap().events)(tables));
        work(|| set_naming(&store, "[[jobs]]\nare = 'per_output'"))
    });
    assert_within(15, small, large, "the rule");
}

#[test]
fn a_heartbeat_does_not_read_those_before_it() {
    let [small, large] = [300, 3_000].map(|count| {
        let store = Store::in_memory().unwrap();
        load(&store, &stream(count));
        // The first looks once at all that its run has named.
        load(&store, &[heartbeat(count)]);
        load(&store, &[heartbeat(count + 1)])
    });
    assert_within(3, small, large, "a heartbeat");
}

#[test]
fn a_filter_on_a_whole_table_is_stored_once() {
    let [small, large] = [199, 1_990].map(|columns| {
        let store = Store::in_memory().unwrap();
        let loading = load(&store, &[filters(10, columns)]);
        let snapshot = store.snapshot().unwrap();
        assert_eq!(snapshot.commit().added, 10 * columns as u64 + 11);
        let (filter, column) = (snapshot.find("source#c7").unwrap(), snapshot.find("sink_3#c9").unwrap());
        assert_eq!(snapshot.now().downstream(filter).depth(1).run().unwrap().len(), 10 * columns);
        let answer = snapshot.now().upstream(column).run().unwrap();
        assert_eq!(answer.len(), columns);
        [loading, work(|| assert!(answer.unknown().unwrap().is_empty()))]
    });
    assert_within(15, small[0], large[0], "loading");
    assert_within(15, small[1], large[1], "asking");
}

#[test]
fn an_event_that_stands_for_too_much_is_refused_as_a_whole() {
    let mut long_names = filters(5, 1_990);
    for (at, output) in long_names["outputs"].as_array_mut().unwrap().iter_mut().enumerate() {
        output["name"] = format!("{at}{}", "x".repeat(60_000)).into();
    }
    for event in [filters(30, 1_990), long_names] {
        let stored = parse_event(event.to_string()).and_then(|event| Store::in_memory()?.record([event]));
        let error = stored.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.to_string().contains("2,000,000"),
            "{error}"
        );
    }
}

#[test]
fn a_node_that_is_reached_at_many_times_has_them_all() {
    let (store, count) = (Store::in_memory().unwrap(), 300);
    set_naming(&store, "standard = false");
    load(&store, &(SHAPES.iter().find(|it| it.name == "partitions").unwrap().events)(count));
    let snapshot = store.snapshot().unwrap();
    let [source, sink] = ["source", "sink"].map(|name| snapshot.find(name).unwrap());
    let path = snapshot.during(lineagedb::Interval::ALWAYS).path(source, sink).unwrap().unwrap();
    let expected = (0..count as i64).map(|at| Some(Time::from_seconds(1_735_689_600 + 300 * at + 120)));
    assert!(path.intervals.iter().map(|it| it.start()).eq(expected), "{:?}", path.intervals);
}

#[test]
fn a_stream_may_have_as_many_filter_edges_as_one_facet_can_stand_for() {
    let mut event = filters(1, 1_990);
    event["job"]["facets"] = json!({ "jobType": { "processingType": "STREAMING" } });
    assert_eq!(
        parse_event(event.to_string()).map(|it| it.time().to_string()).ok().as_deref(),
        event["eventTime"].as_str()
    );
}

#[test]
fn rows_in_no_order_are_written_together_though_they_are_read_in_parts() {
    let [small, large] = [1_500, 15_000].map(|count| {
        let (folder, store) = (tempfile::tempdir().unwrap(), Store::in_memory().unwrap());
        let rows = (0..count).map(|at| format!("t{},t{}\n", at * 7919 % 1000, at * 104_729 % 997));
        let path = folder.path().join("edges.csv");
        std::fs::write(&path, String::from_iter(["source,target\n".into()].into_iter().chain(rows))).unwrap();
        work(|| assert_eq!(Ingest::new(&store).run(Input::find(&path).unwrap()).unwrap().edges, count))
    });
    assert_within(10, small, large, "an edge list");
}
