//! Figures from real files, which the project does not hold.
//!
//! `LINEAGEDB_BENCH_DBT` names a dbt manifest with compiled SQL, or its folder. `LINEAGEDB_BENCH_EVENTS` names files of
//! events, as `PATH` names folders.

use std::hint::black_box;
use std::io::Cursor;

use criterion::Criterion;
use lineagedb::formats::{Format, Ingest, Input};
use lineagedb::{Direction, Edge, Interval, Kind, Node, Time};
use regex_lite::{Captures, Regex};

use crate::csr::Csr;
use crate::harness::{Scratch, by_turns, is_wanted};
use crate::reach::{fastest, time_sql};
use crate::sqlite::{self, Sqlite};
use crate::table::{Table, figure};
use crate::warehouse::Query;

const QUERIES: usize = 200;

pub fn graph(_: &mut Criterion) -> Table {
    let mut table = Table::new(
        "real: a dbt project with its column lineage, repeated. Mean µs a query, by turns.",
        &["from", "mean nodes", "lineagedb", "SQLite / ours", "ours / CSR"],
    );
    let Some((nodes, versions)) = is_wanted("real/graph").then(crate::project::graph).flatten() else {
        return table;
    };
    let (scratch, names) = (Scratch::new(), Vec::from_iter(nodes.iter().map(Node::to_string)));
    let mut batch = scratch.store.write().unwrap();
    for it in &versions {
        let edge = Edge::new(nodes[it.source].clone(), nodes[it.target].clone());
        batch.claim("project", &edge, Interval::since(Time::from_seconds(it.from))).unwrap();
    }
    batch.commit().unwrap();
    let (snapshot, sqlite) = (scratch.store.snapshot().unwrap(), Sqlite::load(&names, &versions).unwrap());
    let (mut csr, mut rng) = (Csr::new(&names, &versions), fastrand::Rng::with_seed(1));
    for (kind, direction) in [Kind::Dataset, Kind::Column]
        .into_iter()
        .flat_map(|it| [(it, Direction::Downstream), (it, Direction::Upstream)])
    {
        let drawn =
            std::iter::repeat_with(|| rng.usize(..nodes.len())).filter(|&at| nodes[at].kind() == kind);
        let asked = drawn.map(|at| {
            let count = csr.names(&names[at], direction, None, 1).len();
            (&nodes[at], Query { start: names[at].clone(), at: 1, count })
        });
        let (starts, queries): (Vec<_>, Vec<_>) = asked.take(QUERIES).filter(|it| it.1.count > 0).unzip();
        let mut statement = fastest(&sqlite, &sqlite::forms(direction, None), &queries);
        let ask = |(start, query): (&&Node, &Query)| {
            let answer =
                snapshot.at(query.time()).traverse(direction, snapshot.id(*start).unwrap()).run().unwrap();
            assert_eq!(
                black_box(Vec::from_iter(answer.nodes().map(|it| it.unwrap().node))).len(),
                query.count
            );
        };
        let [ours, floor, sql] = by_turns([
            &mut || starts.iter().zip(&queries).for_each(ask),
            &mut || queries.iter().for_each(|it| _ = black_box(csr.names(&it.start, direction, None, it.at))),
            &mut || _ = time_sql(&mut statement, &queries, 1),
        ]);
        let mean = |total: f64| figure(total / queries.len() as f64);
        let found = queries.iter().map(|it| it.count).sum::<usize>() as f64;
        table.row([
            format!("a {kind}, {direction}"),
            mean(found),
            mean(ours),
            figure(sql / ours),
            figure(ours / floor),
        ]);
    }
    table
}

pub fn runs(_: &mut Criterion) -> Table {
    const DAYS: u32 = 100;
    let mut table = Table::new(
        "real: what a run adds to the shrunk file, when its events come again each day with new ids and times.",
        &["events", "runs a day", "bytes of JSON", "bytes stored"],
    );
    let paths = std::env::var_os("LINEAGEDB_BENCH_EVENTS").filter(|_| is_wanted("real/runs"));
    for path in paths.iter().flat_map(std::env::split_paths) {
        let (text, scratch) = (std::fs::read_to_string(&path).unwrap(), Scratch::new());
        let [early, late] = [0..DAYS, DAYS..2 * DAYS].map(|days| {
            let inputs =
                days.map(|day| Input::stream("day", Cursor::new(moved(&text, day)), Format::OpenLineage));
            Ingest::new(&scratch.store).run(inputs).unwrap();
            let runs = scratch.store.snapshot().unwrap().stats().unwrap().runs;
            (runs as f64, scratch.shrunk_bytes())
        });
        let (runs, daily) = (late.0 - early.0, (late.0 - early.0) / f64::from(DAYS));
        let sizes = [daily, text.len() as f64 / daily, (late.1 - early.1) / runs];
        table.row([vec![path.display().to_string()], sizes.map(figure).into()].concat());
    }
    table
}

/// The text with other UUIDs, and its dates some days later.
fn moved(text: &str, days: u32) -> String {
    let pattern = Regex::new(r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|\d{4}-\d\d-\d\d").unwrap();
    let moved =
        pattern.replace_all(text, |found: &Captures<'_>| match found[0].parse::<jiff::civil::Date>() {
            Ok(date) if found.get(1).is_none() => (date + jiff::Span::new().days(days)).to_string(),
            _ => {
                let bits = twox_hash::XxHash3_128::oneshot_with_seed(days.into(), found[0].as_bytes());
                uuid::Uuid::from_u128(bits).to_string()
            }
        });
    moved.into()
}
