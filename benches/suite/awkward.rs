//! Histories that are ordinary, and that tempt a store to do quadratic work. `tests/library/growth.rs` uses them too.

use lineagedb::Time;
use serde_json::{Value, json};

pub struct Shape {
    pub name: &'static str,
    /// A size at which a command takes well over the start of a process.
    pub size: usize,
    pub events: fn(usize) -> Vec<Value>,
}

/// In each, data goes from `source` to `sink`, from the start of 2025 on.
pub const SHAPES: [Shape; 11] = [
    Shape { name: "appends", size: 2_000, events: appends },
    Shape { name: "incremental", size: 2_000, events: incremental },
    Shape { name: "partitions", size: 2_000, events: partitions },
    Shape { name: "aliases", size: 2_000, events: aliases },
    Shape { name: "copier", size: 200, events: copier },
    Shape { name: "stream", size: 2_000, events: stream },
    Shape { name: "wide", size: 100, events: wide },
    Shape { name: "loop", size: 500, events: looping },
    Shape { name: "mapped", size: 500, events: mapped },
    Shape { name: "queries", size: 2_000, events: queries },
    Shape { name: "connector", size: 1_000, events: connector },
];

pub const RULES: &str = "
    forbid = [{ name = 'pii', tag = 'pii', leaves = ['vault'], unless_masked = true, allow_unused_tags = true }]
    coverage = [{ name = 'covered', min_percent_datasets = 50 }]";

fn table(name: impl Into<String>) -> Value {
    json!({ "namespace": "db", "name": name.into() })
}

fn folder(name: String) -> Value {
    json!({ "namespace": "s3://lake", "name": name })
}

fn with(mut dataset: Value, facets: Value) -> Value {
    dataset["facets"] = facets;
    dataset
}

/// `first`, and then numbered tables, up to `count` in all.
fn tables(first: &'static str, count: usize) -> impl Iterator<Item = String> {
    (0..count).map(move |at| if at == 0 { first.into() } else { format!("{first}_{at}") })
}

fn run(job: &str, minute: usize, inputs: Vec<Value>, outputs: Vec<Value>) -> Value {
    json!({
        "eventType": "COMPLETE",
        "eventTime": Time::from_seconds(1_735_689_600 + 60 * minute as i64),
        "run": { "runId": format!("{job}-{minute}") },
        "job": { "namespace": "jobs", "name": job },
        "inputs": inputs,
        "outputs": outputs,
    })
}

fn in_two_steps(count: usize, middle: impl Fn(usize) -> Value) -> Vec<Value> {
    let first = |at| run("first", 5 * at, vec![table("source")], vec![middle(at)]);
    (0..count)
        .flat_map(|at| [first(at), run("second", 5 * at + 2, vec![middle(at)], vec![table("sink")])])
        .collect()
}

fn appends(count: usize) -> Vec<Value> {
    in_two_steps(count, |_| table("middle"))
}

/// A new folder on each run.
fn partitions(count: usize) -> Vec<Value> {
    in_two_steps(count, |at| folder(format!("raw/dt={at}")))
}

/// A job reads its own output.
fn incremental(count: usize) -> Vec<Value> {
    (0..count)
        .map(|at| run("job", 5 * at, vec![table("source"), table("sink")], vec![table("sink")]))
        .collect()
}

/// Each run writes a new path of one table.
fn aliases(count: usize) -> Vec<Value> {
    let link =
        json!({ "symlinks": { "identifiers": [{ "namespace": "db", "name": "sink", "type": "TABLE" }] } });
    let path = |at| with(folder(format!("versions/{at}")), link.clone());
    (0..count).map(|at| run("job", 5 * at, vec![table("source")], vec![path(at)])).collect()
}

/// One job copies many tables, each day of a month.
fn copier(count: usize) -> Vec<Value> {
    let side = |first| tables(first, count).map(table).collect();
    (0..30).map(|day| run("job", 1440 * day, side("source"), side("sink"))).collect()
}

/// One job copies a table in each run, and goes round them all five times.
fn looping(count: usize) -> Vec<Value> {
    let pairs = Vec::from_iter(tables("source", count).zip(tables("sink", count)));
    let copy =
        |(at, (from, to)): (usize, &(String, String))| run("job", at, vec![table(from)], vec![table(to)]);
    pairs.iter().cycle().take(5 * count).enumerate().map(copy).collect()
}

/// The same, with each time round under one parent.
fn mapped(count: usize) -> Vec<Value> {
    let mut events = looping(count);
    for (at, event) in events.iter_mut().enumerate() {
        event["run"]["facets"] = json!({ "parent": { "run": { "runId": format!("dag-{}", at / count) } } });
    }
    events
}

/// Each query is a job, and adds to one table.
fn queries(count: usize) -> Vec<Value> {
    let query = |at| run(&format!("query_{at:08}"), at, vec![table("source")], vec![table("sink")]);
    (0..count).map(query).collect()
}

/// One stream names each table and each topic in an event of its own.
fn connector(count: usize) -> Vec<Value> {
    let topics = tables("source", count).skip(1).map(|name| (Vec::new(), vec![table(format!("cdc.{name}"))]));
    let sides = tables("source", count).map(|name| (vec![table(name)], Vec::new())).chain(topics);
    let events =
        sides.chain([(Vec::new(), vec![table("sink")])]).enumerate().map(|(at, (inputs, outputs))| {
            let mut event = heartbeat(at);
            (event["inputs"], event["outputs"]) = (inputs.into(), outputs.into());
            event
        });
    events.collect()
}

/// One run, whose heartbeats each name a new folder.
pub fn stream(count: usize) -> Vec<Value> {
    (0..count).map(heartbeat).collect()
}

pub fn heartbeat(at: usize) -> Value {
    let output = if at == 0 { table("sink") } else { folder(format!("stream/dt={at}")) };
    let mut event = run("job", at, vec![table("source")], vec![output]);
    (event["eventType"], event["run"]["runId"]) = ("RUNNING".into(), "stream".into());
    event["job"]["facets"] = json!({ "jobType": { "processingType": "STREAMING" } });
    event
}

fn column(table: &str, at: usize) -> Value {
    json!({ "namespace": "db", "name": table, "field": format!("c{at}") })
}

/// Many columns, each from 50 tables, of which one is tagged.
fn wide(count: usize) -> Vec<Value> {
    let feeds =
        |at| json!({ "inputFields": Value::from_iter(tables("source", 50).map(|it| column(&it, at))) });
    let fields = Value::from_iter((0..count).map(|at| (format!("c{at}"), feeds(at))));
    let schema = Value::from_iter((0..count).map(|at| json!({ "name": format!("c{at}") })));
    let mut inputs = Vec::from_iter(tables("source", 50).map(table));
    inputs[0]["facets"] =
        json!({ "tags": { "tags": [{ "key": "pii", "value": "true" }] }, "schema": { "fields": schema } });
    vec![run("job", 0, inputs, vec![with(table("sink"), json!({ "columnLineage": { "fields": fields } }))])]
}

/// One event, in which each column of each output depends on as many filters.
pub fn filters(outputs: usize, columns: usize) -> Value {
    let fields = Value::from_iter((0..columns).map(|at| (format!("c{at}"), json!({ "inputFields": [] }))));
    let lineage =
        json!({ "fields": fields, "dataset": Value::from_iter((0..columns).map(|at| column("source", at))) });
    let outputs = tables("sink", outputs).map(|name| with(table(name), json!({ "columnLineage": lineage })));
    run("job", 0, vec![table("source")], outputs.collect())
}
