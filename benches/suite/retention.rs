//! How much room runs take, with and without compaction, and whether many of them slow a question.

use std::cell::LazyCell;
use std::hint::black_box;
use std::time::Duration;

use criterion::Criterion;
use lineagedb::Retention;

use crate::harness::{Group, Scratch, commit, scaled, time};
use crate::history::Recorder;
use crate::run_ids::RunIds;
use crate::table::Table;
use crate::warehouse::Warehouse;

const KEPT: Duration = Duration::from_hours(30 * 24);

pub fn run(criterion: &mut Criterion) -> Table {
    let mut table = Table::of_targets("retention: sizes are of the whole file, shrunk.");
    let jobs =
        [1, scaled(500_000)].map(|runs| (runs, LazyCell::new(move || Recorder::new(RunIds::Random, runs))));
    let mut group = Group::new(criterion, "retention/identical_runs");
    let [Some(one), Some(many)] = jobs.each_ref().map(|(runs, job)| {
        group.measure(&runs.to_string(), 1, |rounds| {
            let snapshot = job.scratch.store.snapshot().unwrap();
            let ask = || snapshot.now().downstream(snapshot.find("orders").unwrap()).run().unwrap().len();
            time(rounds, || assert_eq!(black_box(ask()), 2))
        })
    }) else {
        return table;
    };
    let versions =
        jobs.map(|(_, job)| job.scratch.store.snapshot().unwrap().stats().unwrap().edge_versions as f64);
    table.at_most("edge versions: 500,000 identical runs, one", [versions[1], versions[0]], 1.0);
    table.at_most("query, µs: the same", [many, one], 1.2);

    let (warehouse, month) = (Warehouse::new(8000), Scratch::new());
    (335..365).for_each(|day| commit(&month.store, warehouse.events(day)));
    let runs = month.store.snapshot().unwrap().stats().unwrap().runs;
    table.at_most("bytes, runs: 8,000 datasets for 30 days", [month.shrunk_bytes(), runs as f64], 300.0);

    let (warehouse, [whole, kept]) = (Warehouse::new(800), [(); 2].map(|()| Scratch::new()));
    let (mut policy, mut at_day_60) = (Retention::new(), [0.0; 2]);
    for day in 0..365 {
        let events: Vec<_> = warehouse.events(day).collect();
        [&whole, &kept].into_iter().for_each(|it| commit(&it.store, &events));
        policy = policy.before(events[events.len() - 1].time() - KEPT);
        kept.store.compact(&policy).unwrap();
        // A file grows by doubling, so only shrunk sizes show the rate.
        if day == 60 {
            at_day_60 = [whole.shrunk_bytes(), kept.shrunk_bytes()];
        }
    }
    let (year, steady) = (whole.shrunk_bytes(), kept.shrunk_bytes());
    table.at_most(
        "growth from day 60, bytes: compacted daily, never",
        [steady - at_day_60[1], year - at_day_60[0]],
        0.1,
    );
    whole.store.compact(&policy).unwrap();
    table.at_least("bytes: a year of 800 datasets, its last 30 days", [year, whole.shrunk_bytes()], 5.0);
    table
}
