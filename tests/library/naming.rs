//! Naming rules give the same answers whenever they are set, and taking them back gives the old ones.

use lineagedb::api::{Context, Question, ReachRequest, RunsRequest, ShowRequest, TaintRequest, TraceRequest};
use lineagedb::formats::parse_event;
use lineagedb::{Direction, ErrorKind, Event, Naming, Snapshot, Store, Time};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::histories::config;

const NAMES: [(&str, &str); 17] = [
    ("snowflake://a", "WH.DB.ORDERS"),
    ("snowflake://a", "dev.db.orders"),
    ("new", "\"sales\""),
    ("snowflake://a", "DB.ORDERS"),
    ("snowflake://a", "db.orders"),
    ("snowflake://A/", "Db.Orders"),
    ("s3://lake", "events"),
    ("s3://lake", "events/day=1"),
    ("s3a://lake", "/events/day=2/"),
    ("s3://lake", "events/day=2/hour=3"),
    ("s3://lake", "out/day=1"),
    ("s3://lake", "out/day=2"),
    ("old", "sales"),
    ("new", "sales"),
    ("new", "SALES"),
    ("new", "log_20260101"),
    ("new", "log_20260102"),
];

const JOBS: [&str; 6] =
    ["load_20260101", "build", "copy", "other", "20260101_000000_00001_abcde", "20260102_000000_00002_abcde"];

const RULES: [&str; 6] = [
    "[[rename]]\nnamespace = 'old'\nto_namespace = 'new'",
    "[[case]]\nnamespace = 'new'\nignore = true",
    "[[partition]]\nname = 'log_*'\nsuffix = '_(?<day>\\d{8})'",
    "[[overwrites]]\nname = 'sales'\nare = 'partial'",
    "[[jobs]]\nname = 'copy'\nare = 'per_output'",
    "[[jobs]]\nname = 'other'\nare = 'one_off'",
];

pub fn rules() -> impl Strategy<Value = Naming> {
    let standard = select(&["", "", "standard = true", "standard = false"][..]);
    (standard, subsequence(&RULES[..], 0..=RULES.len()))
        .prop_map(|(standard, rules)| format!("{standard}\n{}", rules.join("\n")).parse().unwrap())
}

fn dataset() -> impl Strategy<Value = Value> {
    let facet = (0..16u8, select(&NAMES[..]), select(&["id", "ID"][..])).prop_map(|(kind, (namespace, name), field)| match kind {
        0..5 => json!({"lifecycleStateChange": {"lifecycleStateChange": "OVERWRITE"}}),
        5 => json!({"lifecycleStateChange": {"lifecycleStateChange": "DROP"}}),
        6 | 10 => json!({"symlinks": {"identifiers": [{"namespace": namespace, "name": name, "type": if kind == 6 { "TABLE" } else { "LOCATION" }}]}}),
        7 | 8 => json!({"columnLineage": {"fields": {field: {"inputFields": [{"namespace": namespace, "name": name, "field": field}]}}}}),
        9 => json!({"schema": {"fields": [{"name": field}]}}),
        _ => json!({}),
    });
    (select(&NAMES[..]), facet).prop_map(
        |((namespace, name), facets)| json!({"namespace": namespace, "name": name, "facets": facets}),
    )
}

/// Each at a second of its own, in any order.
pub fn events() -> impl Strategy<Value = Vec<Event>> {
    let sides = || prop::collection::vec(dataset(), 0..3);
    let kinds = select(&["COMPLETE", "COMPLETE", "COMPLETE", "START", "FAIL", ""][..]);
    let event = (select(&JOBS[..]), kinds, 0..6, prop::option::weighted(0.2, 0..2), sides(), sides());
    let events = prop::collection::vec(event, 1..12).prop_map(|events| {
        Vec::from_iter(events.into_iter().zip(1..).map(|((job, kind, run, parent, inputs, outputs), second)| {
            let mut event = json!({"eventTime": Time::from_seconds(second), "job": {"namespace": "jobs", "name": job}, "inputs": inputs, "outputs": outputs});
            if !kind.is_empty() {
                let parent = parent.map(|it| json!({"parent": {"run": {"runId": format!("parent-{it}")}}}));
                event["run"] = json!({"runId": format!("{job}-{run}"), "facets": parent.unwrap_or(json!({}))});
                event["eventType"] = json!(kind);
            }
            parse_event(event.to_string().as_bytes()).unwrap()
        }))
    });
    events.prop_shuffle()
}

enum Step<'a> {
    Load(&'a [Event]),
    Set(&'a Naming),
}
use Step::{Load, Set};

fn play(steps: &[Step<'_>]) -> Store {
    let store = Store::in_memory().unwrap();
    for step in steps {
        let mut batch = store.write().unwrap();
        match step {
            Load(events) => events.iter().for_each(|event| batch.record(event).unwrap()),
            Set(rules) => _ = batch.set_naming(rules).unwrap(),
        }
        batch.commit().unwrap();
    }
    store
}

fn ask<Q: Question<Answer: serde::Serialize>>(request: &Q, snapshot: &Snapshot) -> Value {
    let mut reply = match request.ask(snapshot, &Context::new(Time::from_seconds(20))) {
        Err(error) if error.kind() == ErrorKind::NotFound => json!({}),
        Err(error) if error.kind() == ErrorKind::Ambiguous => json!({ "ambiguous": error.to_string() }),
        reply => json!(reply.unwrap()),
    };
    reply.as_object_mut().unwrap().retain(|key, _| !["commit", "known_at", "stable"].contains(&key.as_str()));
    reply
}

/// What is said of the graph, each answer with its question.
pub fn graph(snapshot: &Snapshot) -> Vec<(String, Value)> {
    let mut answers = vec![("stats".into(), json!(snapshot.stats().unwrap()))];
    for (namespace, name) in NAMES {
        for (direction, column) in
            [(Direction::Downstream, ""), (Direction::Upstream, ""), (Direction::Upstream, "#id")]
        {
            let mut request = ReachRequest::new(direction, [format!("{namespace}/{name}{column}")]);
            (request.time.during, request.list.edges) = (Some("1970-01-01..".into()), true);
            let mut answer = ask(&request, snapshot);
            answer.as_object_mut().unwrap().remove("notes");
            answers.push((format!("{direction} {namespace}/{name}{column}"), answer));
        }
    }
    answers
}

pub fn answers(store: &Store) -> Vec<(String, Value)> {
    let snapshot = &store.snapshot().unwrap();
    let mut answers = graph(snapshot);
    answers.push(("runs".into(), ask(&RunsRequest::default(), snapshot)));
    for name in NAMES.map(|(namespace, name)| format!("{namespace}/{name}")) {
        let (mut taint, mut trace) = (TaintRequest::default(), TraceRequest::new(&name));
        (taint.name, taint.between, trace.all) = (vec![name.clone()], Some("1970-01-01..".into()), true);
        let mut show = ask(&ShowRequest::new(&name), snapshot);
        // The names of partitions that were once nodes stay among the aliases.
        show.as_object_mut().unwrap().remove("aliases");
        answers.extend(
            [("taint", ask(&taint, snapshot)), ("trace", ask(&trace, snapshot)), ("show", show)]
                .map(|(question, answer)| (format!("{question} {name}"), answer)),
        );
    }
    answers
}

#[track_caller]
pub fn assert_same(found: &[(String, Value)], expected: &[(String, Value)], place: &str) {
    for ((question, found), (_, expected)) in found.iter().zip(expected) {
        assert!(found == expected, "{place}, {question}:\n{found}\n{expected}");
    }
}

#[test]
fn taking_rules_back_unties_the_table_of_a_partition_that_a_job_event_links_to() {
    let event = |run: Value, namespace: &str, partition: &str| {
        let link = json!({"identifiers": [{"namespace": namespace, "name": partition, "type": "LOCATION"}]});
        let linked = json!({"namespace": "snowflake://a", "name": "DB.ORDERS", "facets": {"symlinks": link}});
        let mut event = json!({
            "eventTime": Time::from_seconds(1), "job": {"namespace": "jobs", "name": "build"},
            "inputs": [linked], "outputs": [{"namespace": "s3://lake", "name": "events"}],
        });
        event.as_object_mut().unwrap().extend(run.as_object().unwrap().clone());
        parse_event(event.to_string().as_bytes()).unwrap()
    };
    let events = [
        event(json!({}), "s3://lake", "events/day=2/hour=3"),
        event(json!({"eventType": "COMPLETE", "run": {"runId": "1"}}), "s3a://lake", "/events/day=2/"),
    ];
    let store = play(&[Load(&events), Set(&"standard = true".parse().unwrap()), Set(&Naming::default())]);
    assert_same(&answers(&store), &answers(&play(&[Load(&events)])), "taken back");
}

#[test]
fn a_job_that_loops_over_two_names_of_one_table_is_traced_alike_in_any_order() {
    let write = |second: i64, name: &str, other: &str| {
        let link = json!({"identifiers": [{"namespace": "s3://lake", "name": other, "type": "LOCATION"}]});
        let event = json!({
            "eventType": "COMPLETE", "eventTime": Time::from_seconds(second), "run": {"runId": name},
            "job": {"namespace": "jobs", "name": "copy"},
            "outputs": [{"namespace": "s3://lake", "name": name, "facets": {"symlinks": link}}],
        });
        [parse_event(event.to_string().as_bytes()).unwrap()]
    };
    let (rules, first, second) =
        (RULES[4].parse().unwrap(), write(1, "events", "out"), write(2, "out", "events"));
    let [one_way, the_other] =
        [[&first, &second], [&second, &first]].map(|[a, b]| answers(&play(&[Set(&rules), Load(a), Load(b)])));
    assert_same(&one_way, &the_other, "reversed");
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn rules_before_between_or_after_the_events_give_the_same_answers(
        events in events(),
        cut in any::<prop::sample::Index>(),
        (rules, others) in (rules(), rules()),
    ) {
        let (early, late) = events.split_at(cut.index(events.len()));
        let before = answers(&play(&[Set(&rules), Load(&events)]));
        assert_same(&answers(&play(&[Load(&events), Set(&rules)])), &before, "after");
        assert_same(&answers(&play(&[Load(early), Set(&rules), Load(late)])), &before, "between");
        let changed = play(&[Set(&others), Load(early), Set(&rules), Load(late), Load(early)]);
        assert_same(&answers(&changed), &before, "in place of others");
    }

    #[test]
    fn taking_rules_back_gives_the_old_answers(events in events(), cut in any::<prop::sample::Index>(), rules in rules()) {
        let (early, late) = events.split_at(cut.index(events.len()));
        let store = play(&[Load(early), Set(&rules), Load(late), Set(&Naming::default())]);
        assert_same(&answers(&store), &answers(&play(&[Load(&events)])), "taken back");
        let folder = tempfile::tempdir()?;
        store.backup(folder.path().join("verified"))?;
    }

    #[test]
    fn an_earlier_commit_keeps_its_answers(events in events(), (rules, others) in (rules(), rules())) {
        let store = play(&[Set(&rules), Load(&events)]);
        let (then, mut batch) = (store.snapshot()?, store.write()?);
        batch.set_naming(&others)?;
        batch.commit()?;
        assert_same(&graph(&store.snapshot()?.known_at(then.commit().id)?), &graph(&then), "known before");
    }
}
