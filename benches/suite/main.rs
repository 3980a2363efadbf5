//! The benchmarks. `cargo bench -- reach/hub` runs those whose names match.
//!
//! To add a group, write a module with a `run` and list it in `GROUPS`. Keep its set-up in a
//! `LazyCell` that only the measured closures touch, so that a filter skips the set-up too.

mod awkward;
mod bounded;
mod cold;
mod csr;
mod growth;
mod harness;
mod history;
mod layouts;
mod load;
mod marquez;
mod naming;
mod paths;
mod project;
mod reach;
mod readers;
mod real;
mod retention;
mod run_ids;
mod scale;
mod shapes;
mod sqlite;
mod table;
mod warehouse;
mod why;
mod windows;

use std::time::Duration;

use criterion::Criterion;

use table::Table;

const GROUPS: &[fn(&mut Criterion) -> Table] = &[
    reach::run,
    paths::run,
    bounded::run,
    cold::run,
    layouts::run,
    real::graph,
    real::runs,
    shapes::run,
    windows::run,
    windows::top,
    history::run,
    growth::run,
    growth::events,
    growth::checking,
    retention::run,
    naming::run,
    load::run,
    readers::run,
    marquez::run,
    why::run,
    scale::run,
];

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .nresamples(10_000)
        .configure_from_args();
    for run in GROUPS {
        run(&mut criterion).print();
    }
    criterion.final_summary();
    harness::clean_up();
}
