//! What ten times the history costs, for each command on each awkward shape.

use std::path::Path;
use std::process::{Command, Stdio};

use criterion::Criterion;
use lineagedb::formats::parse_event;
use serde_json::Value;

use crate::awkward::{RULES, SHAPES, filters, heartbeat, stream};
use crate::harness::{Scratch, commit, folder, is_wanted, medians, scaled, seconds};
use crate::table::{Table, figure};

const YEAR: &str = "2025-01-01..2026-01-01";

/// Each runs on a fresh copy of the store. Those that are left out read no history: `sql`, `completions`, `log`,
/// `overrides`, `retention`, and `serve` and `bench`, which run the others. `revoke`, `split` and `unload` have nothing to undo.
const COMMANDS: &[&str] = &[
    "ingest events.jsonl --db new.db",
    "ingest events.jsonl",
    "downstream source",
    "downstream source --during YEAR",
    "downstream source --flow YEAR",
    "upstream sink --during YEAR",
    "path source sink --during YEAR",
    "between source sink --during YEAR",
    "select source+ --during YEAR",
    "diff source --from 2025-01-01 --to 2026-01-01",
    "history source",
    "top",
    "wait --after 0",
    "show sink",
    "search sink",
    "stats",
    "runs sink",
    "trace sink",
    "trace sink --all",
    "taint source --between 2025-01-01..2025-01-02",
    "taint source --between 2025-01-01..",
    "doctor",
    "check rules.toml",
    "naming --standard",
    "link source sink",
    "unlink source JOB",
    "retire JOB",
    "alias source sink",
    "clean sink",
    "compact --before 2026-01-01",
    "compact --forget-before 2026-01-01",
    "verify",
    "backup new.db",
    "export exported",
];

/// Seconds, the least of three, with the start of the process.
fn cost(command: &str, folder: &Path) -> f64 {
    let once = || {
        std::fs::remove_file(folder.join("new.db")).ok();
        std::fs::remove_dir_all(folder.join("exported")).ok();
        std::fs::copy(folder.join("loaded.db"), folder.join("lineage.db")).ok();
        // Or the command's first sync would pay for the copy.
        std::fs::File::open(folder.join("lineage.db")).and_then(|it| it.sync_all()).ok();
        let mut process = Command::new(env!("CARGO_BIN_EXE_lineagedb"));
        process.args(command.split(' ')).current_dir(folder).env_clear().stdout(Stdio::null());
        let (seconds, done) = seconds(|| process.output().unwrap());
        let said = String::from_utf8_lossy(&done.stderr);
        assert!(!said.contains("error:"), "{command}: {said}");
        seconds
    };
    (0..scaled(3).max(1)).map(|_| once()).fold(f64::MAX, f64::min)
}

pub fn run(_: &mut Criterion) -> Table {
    let header = Vec::from_iter(["command"].into_iter().chain(SHAPES.map(|it| it.name)));
    let mut table =
        Table::new("growth: the time for 10 N, against that for N. The target is at most 15.", &header);
    if !is_wanted("growth") {
        return table;
    }
    let stores = SHAPES.map(|shape| {
        [1, 10].map(|times| {
            let (folder, events) = (folder(), (shape.events)(times * scaled(shape.size)));
            let lines = String::from_iter(events.iter().map(|event| format!("{event}\n")));
            std::fs::write(folder.path().join("events.jsonl"), lines).unwrap();
            std::fs::write(folder.path().join("rules.toml"), RULES).unwrap();
            cost("ingest events.jsonl --db new.db", folder.path());
            std::fs::rename(folder.path().join("new.db"), folder.path().join("loaded.db")).unwrap();
            (folder, events[0]["job"]["name"].as_str().unwrap().to_owned())
        })
    });
    for command in COMMANDS {
        let ratios = stores.iter().map(|pair| {
            let [small, large] = pair
                .each_ref()
                .map(|(folder, job)| cost(&command.replace("YEAR", YEAR).replace("JOB", job), folder.path()));
            figure(large / small)
        });
        table.row(Vec::from_iter([command.to_string()].into_iter().chain(ratios)));
    }
    table
}

/// Milliseconds to commit each of some events alone, after others.
fn one_by_one(history: &[Value], more: &[Value]) -> f64 {
    let (scratch, parse) = (Scratch::new(), |event: &Value| parse_event(event.to_string()).unwrap());
    commit(&scratch.store, history.iter().map(parse));
    let events = Vec::from_iter(more.iter().map(parse));
    1e3 * seconds(|| events.iter().for_each(|event| commit(&scratch.store, [event]))).0 / events.len() as f64
}

pub fn events(_: &mut Criterion) -> Table {
    let mut table = Table::of_targets("growth: ms for one event.");
    if is_wanted("growth") {
        let after = |count| one_by_one(&stream(count), &Vec::from_iter((count..count + 200).map(heartbeat)));
        table.at_most(
            "a heartbeat after 10,000, and after 100",
            medians(|| [10_000, 100].map(scaled).map(after)),
            15.0,
        );
        let wide = |columns| one_by_one(&[], &[filters(10, columns)]);
        table.at_most(
            "2,000 filters on as many columns, and 200",
            medians(|| [2_000, 200].map(scaled).map(wide)),
            15.0,
        );
    }
    table
}

pub fn checking(_: &mut Criterion) -> Table {
    let header = ["file, MB", "open and ask", "with the check of pages", "ms a GB"];
    let mut table =
        Table::new("check_pages: ms to open a store and find one name, with a warm page cache.", &header);
    for runs in [1_000, 30_000].map(scaled).into_iter().filter(|_| is_wanted("check_pages")) {
        let (folder, mut rng) = (folder(), fastrand::Rng::with_seed(1));
        let path = folder.path().join("lineage.db");
        let events = (0..runs).map(|at| {
            let mut event = heartbeat(0);
            let noise = String::from_iter((0..10_000).map(|_| rng.alphanumeric()));
            event["run"] =
                serde_json::json!({ "runId": at.to_string(), "facets": { "plan": { "text": noise } } });
            parse_event(event.to_string()).unwrap()
        });
        commit(&lineagedb::Store::open(&path).unwrap(), events);
        let ask = |checks| {
            let options = lineagedb::Options::new().read_only(true).check_pages(checks);
            1e3 * seconds(|| lineagedb::Store::open_with(&path, &options)?.snapshot()?.find("sink")).0
        };
        let ([plain, checked], megabytes) =
            (medians(|| [false, true].map(ask)), path.metadata().unwrap().len() as f64 / 1e6);
        table.row([megabytes, plain, checked, (checked - plain) * 1e3 / megabytes].map(figure));
    }
    table
}
