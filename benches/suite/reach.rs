//! As-of traversals against SQLite and plain arrays: warm, on one thread, from a name to the name of every result.

use std::cell::{LazyCell, OnceCell};
use std::hint::black_box;
use std::io::Cursor;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use criterion::Criterion;
use lineagedb::formats::{Format, Ingest, Input};
use lineagedb::{Result, Snapshot, View};

use crate::csr::Csr;
use crate::harness::{Group, Scratch, by_turns, time};
use crate::sqlite::{self, Prepared, Sqlite};
use crate::table::{Table, figure, verdict};
use crate::warehouse::{CLASSES, Class, Query, WAREHOUSE};

/// How long the ways to write a query race each other.
const TRIAL: Duration = Duration::from_millis(300);

/// The warehouse in a store on disk.
pub static LOADED: LazyLock<Scratch> = LazyLock::new(load);

pub fn run(criterion: &mut Criterion) -> Table {
    let mut table = Table::new(
        format!("reach: mean µs a query, by turns, with the best query for SQLite {}.", rusqlite::version()),
        &["class", "mean nodes", "lineagedb", "SQLite", "SQLite / ours", "", "CSR", "ours / CSR", ""],
    );
    let mut csr = LazyCell::new(|| Csr::new(&WAREHOUSE.names, &WAREHOUSE.versions));

    let snapshot = LazyCell::new(|| LOADED.store.snapshot().unwrap());
    let sqlite = LazyCell::new(|| Sqlite::load(&WAREHOUSE.names, &WAREHOUSE.versions).unwrap());
    for class in &CLASSES {
        let mut group = Group::new(criterion, &format!("reach/{}", class.name));
        let queries = LazyCell::new(|| WAREHOUSE.queries(class));

        let checked = OnceCell::new();
        let ours = group.measure("lineagedb", class.queries, |passes| {
            let (snapshot, queries) = (&*snapshot, &*queries);
            let count = |query: &Query| ask(snapshot, snapshot.at(query.time()), class, query).unwrap();
            checked.get_or_init(|| check(queries, "lineagedb", count));
            time(passes, || queries.iter().for_each(|query| _ = count(query)))
        });

        let checked = OnceCell::new();
        let floor = group.measure("csr", class.queries, |passes| {
            let (csr, queries, steps) = (&mut *csr, &*queries, class.depth.map(|hops| 2 * hops));
            let mut count =
                |query: &Query| black_box(csr.names(&query.start, class.direction, steps, query.at)).len();
            checked.get_or_init(|| check(queries, "csr", &mut count));
            time(passes, || queries.iter().for_each(|query| _ = count(query)))
        });

        let (forms, mut best) = (sqlite::forms(class.direction, class.depth.map(|hops| 2 * hops)), None);
        let sql = group.measure("sqlite", class.queries, |passes| {
            time_sql(best.get_or_insert_with(|| fastest(&sqlite, &forms, &queries)), &queries, passes)
        });

        if let (Some(_), Some(_), Some(_), Some(statement)) = (ours, floor, sql, &mut best) {
            let steps = class.depth.map(|hops| 2 * hops);
            let [ours, floor, sql] = by_turns([
                &mut || queries.iter().for_each(|it| _ = ask(&snapshot, snapshot.at(it.time()), class, it)),
                &mut || {
                    queries
                        .iter()
                        .for_each(|it| _ = black_box(csr.names(&it.start, class.direction, steps, it.at)))
                },
                &mut || _ = time_sql(statement, &queries, 1),
            ])
            .map(|micros| micros / queries.len() as f64);
            let nodes: usize = queries.iter().map(|query| query.count).sum();
            let faster = if class.name == "hub" { 10.0 } else { 20.0 };
            table.row([
                class.name.into(),
                figure(nodes as f64 / queries.len() as f64),
                figure(ours),
                figure(sql),
                figure(sql / ours),
                verdict(sql / ours >= faster),
                figure(floor),
                figure(ours / floor),
                match class.name {
                    "near" => String::new(),
                    "three_hops" => verdict(ours / floor <= 2.0),
                    _ => verdict(ours / floor <= 1.1),
                },
            ]);
        }
    }
    table
}

pub fn load() -> Scratch {
    let scratch = Scratch::new();
    let input = Input::stream("warehouse", Cursor::new(WAREHOUSE.csv()), Format::Csv);
    Ingest::new(&scratch.store).run([input]).unwrap();
    scratch
}

pub fn ask(snapshot: &Snapshot, view: View<'_>, class: &Class, query: &Query) -> Result<usize> {
    let start = snapshot.find(&query.start)?;
    let reach = view.traverse(class.direction, start).depth(class.depth).run()?;
    let mut names = Vec::with_capacity(reach.len());
    for reached in reach.nodes() {
        names.push(reached?.node.name());
    }
    Ok(black_box(names).len())
}

fn check(queries: &[Query], engine: &str, mut count: impl FnMut(&Query) -> usize) {
    for query in queries {
        assert_eq!(count(query), query.count, "{engine}: from {} at {}", query.start, query.at);
    }
}

pub fn time_sql(statement: &mut Prepared<'_>, queries: &[Query], passes: u64) -> Duration {
    time(passes, || queries.iter().for_each(|query| _ = black_box(statement.names(query).unwrap())))
}

/// No one form is best for every class and every version of SQLite, so they race.
pub fn fastest<'a>(sqlite: &'a Sqlite, forms: &[String], queries: &[Query]) -> Prepared<'a> {
    let mut entrants = Vec::new();
    for sql in forms {
        let mut statement = sqlite.prepare(sql);
        check(queries, sql, |query| statement.names(query).unwrap().len());
        entrants.push((Duration::MAX, statement));
    }
    let start = Instant::now();
    while start.elapsed() < TRIAL {
        for (best, statement) in &mut entrants {
            *best = time_sql(statement, queries, 1).min(*best);
        }
    }
    entrants.into_iter().min_by_key(|(best, _)| *best).unwrap().1
}
