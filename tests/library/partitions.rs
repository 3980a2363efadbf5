//! `taint` and `trace` by partition, against a warehouse in which the rows really move.

use std::collections::BTreeSet;

use lineagedb::api::{Context, Question, TaintRequest, TraceRequest};
use lineagedb::formats::parse_event;
use lineagedb::{Naming, Snapshot, Store, Time};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::histories::config;

const TABLES: usize = 4;
/// Runs name all days but the last, which stands for the rest of a table.
const DAYS: usize = 4;

/// A table, or one day of it.
type Part = (usize, Option<usize>);

#[derive(Clone, Debug)]
struct Run {
    reads: Vec<Part>,
    writes: Part,
    overwrites: bool,
    by_path: bool,
}

fn runs() -> impl Strategy<Value = Vec<Run>> {
    let part = |first| (first..TABLES, prop::option::weighted(0.8, 0..DAYS - 1));
    let run = (prop::collection::vec(part(0), 1..3), part(1), prop::bool::weighted(0.8), any::<bool>());
    prop::collection::vec(
        run.prop_map(|(reads, writes, overwrites, by_path)| Run { reads, writes, overwrites, by_path }),
        1..16,
    )
}

fn days((_, day): Part) -> std::ops::Range<usize> {
    day.map_or(0..DAYS, |day| day..day + 1)
}

fn dataset((table, day): Part, by_path: bool, [facets, condition]: [&str; 2]) -> Value {
    let mut dataset = json!({"namespace": "s3://lake", "name": format!("t{table}")});
    match day {
        Some(day) if by_path => dataset["name"] = json!(format!("t{table}/day={day}")),
        Some(day) => {
            let partitions = json!([{"dimensions": {"day": format!("0{day}")}}]);
            dataset[facets] = json!({"subset": {condition: {"type": "partition", "partitions": partitions}}});
        }
        None => {}
    }
    dataset
}

/// The run with each number ends at that second.
fn load(runs: &[Run]) -> Snapshot {
    let store = Store::in_memory().unwrap();
    let mut batch = store.write().unwrap();
    batch.set_naming(&Naming::default().with_standard().unwrap()).unwrap();
    for (run, number) in runs.iter().zip(1..) {
        let mut output = dataset(run.writes, run.by_path, ["outputFacets", "outputCondition"]);
        if run.overwrites {
            output["facets"] = json!({"lifecycleStateChange": {"lifecycleStateChange": "OVERWRITE"}});
        }
        let inputs =
            run.reads.iter().map(|&read| dataset(read, run.by_path, ["inputFacets", "inputCondition"]));
        let event = json!({
            "eventType": "COMPLETE", "eventTime": Time::from_seconds(number), "run": {"runId": number.to_string()},
            "job": {"namespace": "jobs", "name": format!("make_t{}", run.writes.0)}, "inputs": Vec::from_iter(inputs), "outputs": [output],
        });
        batch.record(&parse_event(event.to_string().as_bytes()).unwrap()).unwrap();
    }
    batch.commit().unwrap();
    store.snapshot().unwrap()
}

/// For each day of each table, the numbers of the runs that its rows came through. 0 is the bad day of the first table.
fn origins(runs: &[Run]) -> [[BTreeSet<usize>; DAYS]; TABLES] {
    let mut tables: [[BTreeSet<usize>; DAYS]; TABLES] = Default::default();
    tables[0][1].insert(0);
    for (run, number) in runs.iter().zip(1..) {
        let read = run.reads.iter().flat_map(|&read| tables[read.0][days(read)].iter().flatten());
        let rows = BTreeSet::from_iter(read.copied().chain([number]));
        for day in &mut tables[run.writes.0][days(run.writes)] {
            day.retain(|_| !run.overwrites);
            day.extend(&rows);
        }
    }
    tables
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn taint_lists_just_the_partitions_with_bad_rows(runs in runs()) {
        prop_assume!(runs.iter().any(|run| run.reads.iter().any(|read| read.0 == 0)));
        let mut request = TaintRequest::default();
        (request.name, request.between) = (vec!["t0/day=1".into()], Some("1970-01-01..".into()));
        let (reply, origins) = (request.ask(&load(&runs), &Context::new(Time::from_seconds(99)))?, origins(&runs));
        for (table, origins) in origins.iter().enumerate().skip(1) {
            let listed = reply.taint.nodes.iter().find(|it| it.node.name() == format!("t{table}")).map(|it| &it.partitions);
            for (day, origins) in origins.iter().enumerate() {
                let is_named = runs.iter().any(|run| run.writes == (table, Some(day)));
                let stands_for_it = |it: &String| if is_named { it.ends_with(&day.to_string()) } else { it == "*" };
                let is_listed = listed.is_some_and(|all| all.iter().any(stands_for_it) || all.is_empty() && !is_named);
                prop_assert_eq!(is_listed, origins.contains(&0), "t{} day {}: {:?}", table, day, listed);
            }
        }
    }

    #[test]
    fn trace_lists_just_the_runs_that_the_rows_came_through(runs in runs(), day in prop::option::of(0..DAYS - 1)) {
        let part = (runs[runs.len() - 1].writes.0, day);
        let mut request = TraceRequest::new(format!("t{}", part.0));
        (request.partition, request.all) = (day.map(|day| format!("day={day}")), true);
        let reply = request.ask(&load(&runs), &Context::new(Time::from_seconds(99)))?;
        let found = BTreeSet::from_iter(reply.trace.writes.iter().map(|it| it.run.id.parse::<usize>().unwrap()));
        let origins = origins(&runs);
        prop_assert_eq!(found, origins[part.0][days(part)].iter().flatten().copied().filter(|&it| it > 0).collect());
    }
}
