//! Marquez's list routes over loopback, on the warehouse with a week of runs of every job.

use std::io::{BufRead, BufReader, Cursor};
use std::process::{Command, Stdio};

use criterion::Criterion;
use lineagedb::catalog::Facet;
use lineagedb::formats::{Format, Ingest, Input};
use lineagedb::{Dataset, Event, Time};
use serde_json::Value;

use crate::harness::{self, Scratch, is_wanted, medians, seconds};
use crate::table::{Table, figure, verdict};
use crate::warehouse::{BEGIN, DATASET_NAMESPACE, DAY, JOB_NAMESPACE, WAREHOUSE};

const TARGET_MS: f64 = 100.0;

pub fn run(_: &mut Criterion) -> Table {
    let mut table = Table::new(
        "marquez: ms for a request, the first of its route and then the median of five, each after a new event.",
        &["route", "items", "first", "then", ""],
    );
    if !is_wanted("marquez") {
        return table;
    }
    let scratch = Scratch::new();
    Ingest::new(&scratch.store)
        .run([Input::stream("bench", Cursor::new(WAREHOUSE.csv()), Format::Csv)])
        .unwrap();
    let source = Facet::new("dataSource", r#"{"name": "warehouse", "uri": "postgres://warehouse"}"#).unwrap();
    let describe = |name| {
        let dataset = Dataset::new(DATASET_NAMESPACE, name).facet(source.clone());
        Event::dataset(dataset, Time::from_seconds(BEGIN))
    };
    harness::commit(&scratch.store, WAREHOUSE.names[..WAREHOUSE.datasets].iter().map(describe));
    (358..365).for_each(|day| harness::commit(&scratch.store, WAREHOUSE.events(day)));
    let mut later = WAREHOUSE.events(365);

    let mut server = Command::new(env!("CARGO_BIN_EXE_lineagedb"));
    server.arg("--db").arg(scratch.path()).args(["serve", "--listen", "127.0.0.1:0"]);
    let mut server = server.stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(server.stderr.take().unwrap()).lines().map(Result::unwrap);
    let port = log.find_map(|line| Some(line.split_once("127.0.0.1:")?.1.to_owned())).unwrap();
    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());

    let encoded = |text| percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC);
    let datasets = format!("namespaces/{}/datasets", encoded(DATASET_NAMESPACE));
    let written = &WAREHOUSE.names[WAREHOUSE.datasets - 1];
    let job = &WAREHOUSE.names[WAREHOUSE.names.len() - 1];
    let end = Time::from_seconds(BEGIN + 365 * DAY - 1);
    let routes = [
        "namespaces".into(),
        "tags".into(),
        "sources".into(),
        datasets.clone(),
        format!("{datasets}?offset=50000"),
        format!("{datasets}?at={end}"),
        format!("{datasets}/{written}/versions"),
        "jobs".into(),
        "jobs?lastRunStates=FAILED".into(),
        format!("namespaces/{JOB_NAMESPACE}/jobs"),
        format!("namespaces/{JOB_NAMESPACE}/jobs/{job}/runs"),
        "search?q=1&limit=100".into(),
        "search?q=1&limit=100&sort=UPDATE_AT".into(),
        "events/lineage".into(),
        format!("stats/lineage-events?period=WEEK&at={end}"),
        format!("stats/jobs?period=WEEK&at={end}"),
        format!("stats/datasets?period=DAY&at={end}"),
        format!("stats/sources?period=DAY&at={end}"),
    ];
    for route in routes {
        let get = || {
            let mut response = agent.get(format!("http://127.0.0.1:{port}/api/v1/{route}")).call().unwrap();
            response.body_mut().read_to_string().unwrap()
        };
        let (first, text) = seconds(get);
        let [then] = medians(|| {
            harness::commit(&scratch.store, later.next());
            [seconds(get).0 * 1e3]
        });
        let answer: Value = serde_json::from_str(&text).unwrap();
        let list = answer.as_array().or_else(|| answer.as_object()?.values().find_map(Value::as_array));
        let items = list.unwrap().len().to_string();
        table.row([
            route.replace(&end.to_string(), "…"),
            items,
            figure(first * 1e3),
            figure(then),
            verdict(then <= TARGET_MS),
        ]);
    }
    server.kill().and_then(|()| server.wait()).unwrap();
    table
}
