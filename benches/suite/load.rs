//! Writing: an edge list, a file of events, and single durable events from many threads.

use std::cell::LazyCell;
use std::fs::File;
use std::io::{Cursor, Write};
use std::sync::{Arc, mpsc};

use criterion::Criterion;
use lineagedb::Event;
use lineagedb::formats::{Format, Ingest, Input};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::harness::{self, Scratch, is_wanted, medians, scaled, seconds};
use crate::sqlite::Sqlite;
use crate::table::Table;
use crate::warehouse::{WAREHOUSE, Warehouse};

const THREADS: usize = 32;

pub fn run(_: &mut Criterion) -> Table {
    let mut table = Table::of_targets("load: medians of five rounds.");
    if is_wanted("load/edges") {
        let csv = Arc::<[u8]>::from(WAREHOUSE.csv());
        let [ours, peer, our_bytes, peer_bytes] = medians(|| {
            let (ours, peer) = (
                seconds(|| ingest(&csv, Format::Csv).closed_bytes()),
                seconds(|| Sqlite::load_csv(&csv).unwrap()),
            );
            [ours.0, peer.0, ours.1 / 1e6, peer.1.file_bytes() / 1e6]
        });
        table.at_most("edge list, s: ours, SQLite", [ours, peer], 1.0);
        table.at_most("its file on disk, MB: ours, SQLite", [our_bytes, peer_bytes], 1.0);
    }
    let warehouse = LazyCell::new(|| Warehouse::new(scaled(8000)));
    let month = LazyCell::new(|| {
        let mut json = Vec::new();
        for event in (335..365).flat_map(|day| warehouse.events(day)) {
            serde_json::to_writer(&mut json, &event).unwrap();
            writeln!(json).unwrap();
        }
        Arc::<[u8]>::from(json)
    });
    if is_wanted("load/events") {
        let json = &*month;
        let times = medians(|| [seconds(|| ingest(json, Format::OpenLineage)).0, seconds(|| parse(json)).0]);
        table.at_most("events, s: ingest, only parsing", times, 2.0);
    }
    if is_wanted("load/single") {
        let json = &*month;
        let (took, scratch) = seconds(|| ingest(json, Format::OpenLineage));
        let in_load = took * 1e6 / memchr::memchr_iter(b'\n', json).count() as f64;
        let (mut days, store) = (365.., &scratch.store);
        let [alone, append, asked, shared, sqlite, batched] = medians(|| {
            let [first, second, third] =
                [(); 3].map(|()| Vec::from_iter(warehouse.events(days.next().unwrap())));
            let (unasked, asked) = first.split_at(first.len() / 2);
            let record = |event: &Event| _ = store.record([event.clone()]).unwrap();
            let record_and_ask = |event: &Event| {
                record(event);
                let snapshot = store.snapshot().unwrap();
                let job = snapshot.id(event.node()).unwrap().unwrap();
                assert!(!snapshot.at(event.time()).downstream(job).depth(1).run().unwrap().is_empty());
            };
            // The last fold is paid for too.
            let folding = |events: &[Event]| seconds(|| store.fold().unwrap()).0 * 1e6 / events.len() as f64;
            [
                micros(unasked, 1, record) + folding(unasked),
                append_micros(unasked),
                micros(asked, 1, record_and_ask) + folding(asked),
                micros(&second, THREADS, record) + folding(&second),
                sqlite_micros(&second),
                seconds(|| harness::commit(store, &third)).0 * 1e6 / third.len() as f64,
            ]
        });
        table.at_most("a durable event, µs: one thread, a synced append", [alone, append], 1.6);
        table.at_most("the same with a question about it, µs: a synced append", [asked, append], 2.5);
        table.at_most("a durable event, µs: 32 threads, in a load", [shared, in_load], 2.5);
        table.at_most("32 threads, µs: as many in one batch on that store", [shared, batched], 2.5);
        table.at_most("32 threads, µs: ours, SQLite in groups", [shared, sqlite], 1.0);
    }
    table
}

fn ingest(bytes: &Arc<[u8]>, format: Format) -> Scratch {
    let scratch = Scratch::new();
    Ingest::new(&scratch.store).run([Input::stream("bench", Cursor::new(bytes.clone()), format)]).unwrap();
    scratch
}

/// Only what lineage needs, borrowed, with facets left as text.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parsed<'a> {
    event_time: &'a str,
    event_type: &'a str,
    run: Run<'a>,
    job: Named<'a>,
    #[serde(default)]
    inputs: Vec<Named<'a>>,
    outputs: Vec<Named<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    run_id: &'a str,
}

#[derive(Deserialize)]
struct Named<'a> {
    namespace: &'a str,
    name: &'a str,
    facets: Option<&'a RawValue>,
}

fn parse(json: &[u8]) {
    for event in serde_json::Deserializer::from_slice(json).into_iter() {
        let Parsed { event_time, event_type, run, job, inputs, outputs } = event.unwrap();
        std::hint::black_box((
            event_time,
            event_type,
            run.run_id,
            job.namespace,
            job.name,
            job.facets,
            inputs,
            outputs,
        ));
    }
}

/// The time for each event, with each thread sending its next when the last is durable.
fn micros(events: &[Event], threads: usize, record: impl Fn(&Event) + Sync) -> f64 {
    let share = |first| events.iter().skip(first).step_by(threads).for_each(&record);
    let run =
        || std::thread::scope(|scope| (0..threads).for_each(|first| _ = scope.spawn(move || share(first))));
    seconds(run).0 * 1e6 / events.len() as f64
}

fn append_micros(events: &[Event]) -> f64 {
    let folder = harness::folder();
    let file = File::create(folder.path().join("events")).unwrap();
    micros(events, 1, |event| {
        (&file).write_all(&serde_json::to_vec(event).unwrap()).and_then(|()| file.sync_data()).unwrap()
    })
}

/// SQLite has the least work that there could be: it appends the event's text, and derives and indexes nothing.
/// One thread has the connection, and commits all that is waiting together.
fn sqlite_micros(events: &[Event]) -> f64 {
    let folder = harness::folder();
    let mut connection = rusqlite::Connection::open(folder.path().join("events.db")).unwrap();
    connection
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE event (json TEXT)")
        .unwrap();
    let (queue, waiting) = mpsc::channel::<(String, mpsc::Sender<()>)>();
    std::thread::spawn(move || {
        for first in &waiting {
            let group = Vec::from_iter([first].into_iter().chain(waiting.try_iter()));
            let txn = connection.transaction().unwrap();
            for (json, _) in &group {
                txn.prepare_cached("INSERT INTO event VALUES (?)").unwrap().execute([json]).unwrap();
            }
            txn.commit().unwrap();
            group.iter().for_each(|(_, receipt)| receipt.send(()).unwrap());
        }
    });
    micros(events, THREADS, |event| {
        let (sender, receipt) = mpsc::channel();
        queue.send((serde_json::to_string(event).unwrap(), sender)).unwrap();
        receipt.recv().unwrap();
    })
}
