//! Reading again, reading from two threads, and reading beside a writer.

use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use criterion::Criterion;
use lineagedb::{Snapshot, Store};

use crate::harness::{commit, is_wanted, medians, scaled, seconds};
use crate::reach::{LOADED, ask, load};
use crate::table::Table;
use crate::warehouse::{CLASSES, Class, Query, WAREHOUSE};

pub fn run(_: &mut Criterion) -> Table {
    let mut table = Table::of_targets("readers: medians of five rounds.");
    let span = Duration::from_millis(scaled(1000) as u64);
    let [_, three_hops, impact, _, hub] = &CLASSES;
    if is_wanted("readers/again") {
        let (snapshot, queries) = (LOADED.store.snapshot().unwrap(), WAREHOUSE.queries(hub));
        queries.iter().for_each(|query| count(&snapshot, hub, query));
        let pass = |later: u64| {
            for query in &queries {
                let view = snapshot.at(query.time() + Duration::from_micros(later));
                let set = view.downstream(snapshot.find(&query.start).unwrap()).set().unwrap();
                assert_eq!(black_box(set).len(), query.count);
            }
        };
        let times = [0, 1].map(|later| seconds(|| pass(later)).0 * 1e6 / queries.len() as f64);
        table.at_least("a hub's set, µs: the first time, again (one round)", times, 100.0);

        let others = WAREHOUSE.queries(impact);
        let mut times = [0.0; 2];
        for (query, other) in queries.iter().zip(&others) {
            let starts = [query, other].map(|it| snapshot.find(&it.start).unwrap());
            let both = snapshot.at(query.time()).downstream(starts);
            let (anew, kept) =
                (seconds(|| both.clone().run().unwrap().set()), seconds(|| both.set().unwrap()));
            assert_eq!(anew.1, kept.1);
            times = [times[0] + anew.0, times[1] + kept.0];
        }
        let times = times.map(|seconds| seconds * 1e6 / queries.len() as f64);
        table.at_least("the set of a hub and another table, µs: anew, with the hub's kept", times, 5.0);
    }
    for class in [three_hops, impact].into_iter().filter(|_| is_wanted("readers/threads")) {
        let (snapshot, queries) = (LOADED.store.snapshot().unwrap(), WAREHOUSE.queries(class));
        let read = || {
            let start = Instant::now();
            let passes = (0..).take_while(|_| start.elapsed() < span);
            passes.map(|_| queries.iter().map(|query| count(&snapshot, class, query)).count()).sum::<usize>()
                as f64
                / span.as_secs_f64()
        };
        let rates = medians(|| {
            [
                std::thread::scope(|scope| {
                    let other = scope.spawn(read);
                    read() + other.join().unwrap()
                }),
                read(),
            ]
        });
        table.at_least(&format!("{} a second: two threads, one", class.name), rates, 1.7);
    }
    if is_wanted("readers/beside") {
        let (scratch, queries, mut days) = (load(), WAREHOUSE.queries(impact), 365..);
        let latencies = medians(|| {
            let (idle, stop) = (p99(&scratch.store, impact, &queries, span), AtomicBool::new(false));
            let events: Vec<_> = days.next().into_iter().flat_map(|day| WAREHOUSE.events(day)).collect();
            std::thread::scope(|scope| {
                let batches = events.chunks(1000).cycle().take_while(|_| !stop.load(Relaxed));
                scope.spawn(|| batches.for_each(|events| commit(&scratch.store, events)));
                let busy = p99(&scratch.store, impact, &queries, span);
                stop.store(true, Relaxed);
                [busy, idle]
            })
        });
        table.at_most("p99 of impact, µs: beside commits of 1,000 events, idle", latencies, 3.0);
    }
    table
}

fn count(snapshot: &Snapshot, class: &Class, query: &Query) {
    assert_eq!(ask(snapshot, snapshot.at(query.time()), class, query).unwrap(), query.count);
}

/// Each question takes a snapshot of its own, as a request to a service would.
fn p99(store: &Store, class: &Class, queries: &[Query], span: Duration) -> f64 {
    let (start, queries) = (Instant::now(), queries.iter().cycle());
    let timed = |query| seconds(|| count(&store.snapshot().unwrap(), class, query)).0 * 1e6;
    let mut times: Vec<_> = queries.take_while(|_| start.elapsed() < span).map(timed).collect();
    times.sort_by(f64::total_cmp);
    times[times.len() * 99 / 100]
}
