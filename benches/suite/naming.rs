//! What naming rules cost, and what they save where each run has a new partition.

use std::hint::black_box;
use std::io::Cursor;

use criterion::Criterion;
use lineagedb::formats::{Format, Ingest, Input};
use lineagedb::{Naming, Retention, Time};
use serde_json::json;

use crate::harness::{Scratch, by_turns, commit, is_wanted, medians, scaled, seconds};
use crate::table::Table;
use crate::warehouse::Warehouse;

/// Every five minutes, one job lands a folder and another loads it into a table.
fn events(folder: impl Fn(usize) -> String) -> String {
    let run = |job: &str, minute: usize, input, output| {
        let id = uuid::Uuid::from_u128(
            (minute as u128 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835),
        );
        let time = Time::from_seconds(60 * minute as i64);
        json!({"eventType": "COMPLETE", "eventTime": time, "run": {"runId": id.to_string()}, "job": {"namespace": "jobs", "name": job}, "inputs": [input], "outputs": [output]})
    };
    let pair = |at| {
        let ([source, table], folder) = (
            ["src", "out"].map(|name| json!({"namespace": "db", "name": name})),
            json!({"namespace": "s3://lake", "name": folder(at)}),
        );
        format!(
            "{}\n{}\n",
            run("land", 5 * at, source, folder.clone()),
            run("load", 5 * at + 2, folder, table)
        )
    };
    (0..scaled(100_000)).map(pair).collect()
}

fn with_standard_rules() -> Scratch {
    let scratch = Scratch::new();
    let mut batch = scratch.store.write().unwrap();
    batch.set_naming(&Naming::default().with_standard().unwrap()).unwrap();
    batch.commit().unwrap();
    scratch
}

fn load(events: &str) -> (f64, Scratch) {
    let (scratch, input) =
        (with_standard_rules(), Input::stream("events", Cursor::new(events.to_owned()), Format::OpenLineage));
    (seconds(|| Ingest::new(&scratch.store).run([input]).unwrap()).0, scratch)
}

pub fn run(_: &mut Criterion) -> Table {
    let mut table = Table::of_targets("naming: under the standard rules.");
    if !is_wanted("naming") {
        return table;
    }
    let inputs = [events(|at| format!("raw/dt={at}")), events(|_| "raw".into())];
    table.at_most(
        "load, s: 100,000 partitions, none",
        medians(|| inputs.each_ref().map(|events| load(events).0)),
        2.0,
    );
    let scratch = load(&inputs[0]).1;
    let datasets = scratch.store.snapshot().unwrap().stats().unwrap().datasets;
    table.at_most("datasets, tables", [datasets as f64, 3.0], 1.0);
    let whole = scratch.shrunk_bytes();
    // All but the last week, of a year.
    scratch.store.compact(&Retention::new().before(Time::from_seconds(300 * scaled(98_000) as i64))).unwrap();
    table.at_least("bytes: before compaction, after", [whole, scratch.shrunk_bytes()], 10.0);

    let (warehouse, stores) = (Warehouse::new(8000), [with_standard_rules(), Scratch::new()]);
    stores.iter().for_each(|it| (360..365).for_each(|day| commit(&it.store, warehouse.events(day))));
    let [mut with, mut without] = stores.each_ref().map(|it| {
        let snapshot = it.store.snapshot().unwrap();
        let starts = snapshot.now().top(100).unwrap();
        move || {
            for start in &starts {
                let answer = snapshot.now().downstream(snapshot.id(&start.node).unwrap()).run().unwrap();
                black_box(Vec::from_iter(answer.nodes().map(|it| it.unwrap().node.name())));
            }
        }
    });
    table.at_most("100 traversals, µs: with rules, without", by_turns([&mut with, &mut without]), 1.05);
    table
}
