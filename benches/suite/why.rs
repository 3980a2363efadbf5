//! `why` on a year of 2,000 daily jobs, which all feed one report.

use criterion::Criterion;
use fastrand::Rng;
use lineagedb::catalog::Facet;
use lineagedb::runs::SuspectCode;
use lineagedb::{Dataset, Event, EventType, Job, Store, Time};

use crate::harness::{self, Scratch, is_wanted, medians, seconds};
use crate::run_ids::RunIds;
use crate::table::{Table, figure, verdict};
use crate::warehouse::{BEGIN, DAY};

const LAYERS: usize = 10;
const DAYS: i64 = 365;
const TARGET_MS: f64 = 1000.0;

/// Each job reads the table above it and two others of that layer. On the last day, the first load is thin.
fn events(width: usize, day: i64) -> Vec<Event> {
    let mut rng = Rng::with_seed(day as u64);
    let mut events = Vec::new();
    let table = |at: usize| Dataset::new("db", format!("table_{at}"));
    for at in 0..=width * LAYERS {
        let layer = at / width;
        let inputs = match layer {
            0 => Vec::new(),
            LAYERS => Vec::from_iter(at - width..at),
            _ => [1, 7, 31].map(|step| (layer - 1) * width + at * step % width).to_vec(),
        };
        let usual = if day % 7 < 5 { 100_000.0 } else { 30_000.0 };
        let rows = if at == 0 && day == DAYS - 1 { 900.0 } else { usual * (0.8 + 0.4 * rng.f64()) };
        let count = Facet::new("outputStatistics", &format!(r#"{{"rowCount": {rows:.0}}}"#)).unwrap();
        let sql = Facet::new("sql", &format!(r#"{{"query": "select {at} as id, {day} as day"}}"#)).unwrap();
        let start = BEGIN + day * DAY + layer as i64 * 3600 + rng.i64(0..600);
        let id = RunIds::Random.draw(start, &mut rng);
        let event = |event_type, second| {
            let job = Job::new("nightly", format!("job_{at}")).facet(sql.clone());
            let event = Event::run(job, &id, event_type, Time::from_seconds(second));
            inputs.iter().map(|&input| table(input)).fold(event, Event::input)
        };
        events.push(event(EventType::Start, start).output(table(at)));
        events.push(event(EventType::Complete, start + rng.i64(200..400)).output(table(at).run_facet(count)));
    }
    events
}

pub fn run(_: &mut Criterion) -> Table {
    let mut table = Table::new(
        "why: ms for the report that all jobs feed, after a year of daily runs. The median of five, each on a store just opened.",
        &["day", "jobs", "suspects", "ms", ""],
    );
    if !is_wanted("why") {
        return table;
    }
    let width = harness::scaled(200);
    let scratch = Scratch::new();
    (0..DAYS).for_each(|day| harness::commit(&scratch.store, events(width, day)));
    for (name, day) in [("a thin load", DAYS), ("quiet", DAYS - 1), ("quiet, half a year ago", DAYS / 2)] {
        let ask = || {
            let snapshot = Store::open(scratch.path()).unwrap().snapshot().unwrap();
            let report = snapshot.find(&format!("table_{}", width * LAYERS)).unwrap();
            snapshot.at(Time::from_seconds(BEGIN + day * DAY - 1)).why(report).run().unwrap()
        };
        let why = ask();
        let first = why.suspects.first().map(|it| (it.code, it.node.name()));
        assert_eq!(first, (day == DAYS).then_some((SuspectCode::Rows, "table_0")));
        let [ms] = medians(|| [seconds(ask).0 * 1e3]);
        table.row([
            name.into(),
            why.compared.to_string(),
            why.total.to_string(),
            figure(ms),
            verdict(ms <= TARGET_MS),
        ]);
    }
    table
}
