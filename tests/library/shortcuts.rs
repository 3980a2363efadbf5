//! A stream's tail and a fan of columns give the answers that the long way does.

use fastrand::Rng;
use lineagedb::admin::Override;
use lineagedb::formats::parse_event;
use lineagedb::{Event, Node, Result, Retention, Snapshot, Store};
use serde_json::{Value, json};

use crate::fixture::second;

fn table(name: &str) -> Value {
    json!({ "namespace": "db", "name": name })
}

fn event(kind: &str, job: &str, run: usize, at: i64, inputs: Vec<Value>, outputs: Vec<Value>) -> Value {
    json!({
        "eventType": kind, "eventTime": second(at), "run": { "runId": format!("{job}-{run}") },
        "job": { "namespace": "etl", "name": job }, "inputs": inputs, "outputs": outputs,
    })
}

fn parsed(event: &Value) -> Event {
    parse_event(event.to_string()).unwrap()
}

/// The history of each node, and what a traversal finds now.
fn answers(snapshot: &Snapshot, nodes: &[Node]) -> Result<Vec<String>> {
    let mut lines = vec![format!("{:?}", snapshot.stats()?)];
    for id in nodes.iter().filter_map(|node| snapshot.id(node).transpose()) {
        let (id, now) = (id?, snapshot.now());
        lines.extend(snapshot.history(id)?.iter().map(|change| format!("{change:?}")));
        for answer in [now.downstream(id).run()?, now.upstream(id).run()?] {
            lines.extend(answer.sorted()?.iter().map(|it| format!("{} {}", it.node, it.depth)));
        }
    }
    Ok(lines)
}

#[test]
fn heartbeats_one_by_one_come_to_the_same_as_all_at_once() -> Result<()> {
    for seed in 0..40 {
        let (mut rng, mut events, mut run) = (Rng::with_seed(seed), Vec::new(), 0);
        for at in 0..40 {
            run += usize::from(rng.u8(..15) == 0);
            let name = format!("p{}", if rng.u8(..8) == 0 { rng.i64(..=at).max(at - 20) } else { at });
            let mut output = table(&name);
            if rng.bool() {
                let source = json!({ "namespace": "db", "name": "a", "field": if rng.u8(..9) == 0 { "y" } else { "x" } });
                output["facets"] =
                    json!({ "columnLineage": { "fields": { "x": { "inputFields": [source] } } } });
            }
            let inputs = vec![table(if rng.u8(..12) == 0 { "b" } else { "a" })];
            events.push(match rng.u8(..14) {
                0 => event(
                    "COMPLETE",
                    "job",
                    100 + at as usize,
                    10 * at - rng.i64(0..150),
                    inputs,
                    vec![output],
                ),
                1 => event("RUNNING", "job", run, 10 * at, Vec::new(), Vec::new()),
                _ => {
                    let mut beat = event("RUNNING", "job", run, 10 * at, inputs, vec![output]);
                    beat["job"]["facets"] = json!({ "jobType": { "processingType": "STREAMING" } });
                    beat
                }
            });
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lineage.db");
        let (whole, stepwise, mut rest) = (Store::in_memory()?, Store::open(&path)?, &events[..]);
        whole.record(events.iter().map(parsed))?;
        while let Some(some) = rest.split_off(..rng.usize(1..3).min(rest.len())).filter(|it| !it.is_empty()) {
            stepwise.record(some.iter().map(parsed))?;
        }
        Store::verify(&path)?;
        let tables = (-20..40).map(|at| Node::dataset("db", format!("p{at}")));
        let nodes = Vec::from_iter(
            tables.flat_map(|it| [it.clone().with_column("x"), it]).chain([Node::job("etl", "job")]),
        );
        assert_eq!(
            answers(&stepwise.snapshot()?, &nodes)?,
            answers(&whole.snapshot()?, &nodes)?,
            "seed {seed}"
        );

        for store in [&whole, &stepwise] {
            store.compact(&Retention::new().before(second(300)))?;
            store.record([parsed(&event(
                "COMPLETE",
                "job",
                999,
                385,
                vec![table("b")],
                vec![table("p0")],
            ))])?;
        }
        Store::verify(&path)?;
        assert_eq!(
            answers(&stepwise.snapshot()?, &nodes)?,
            answers(&whole.snapshot()?, &nodes)?,
            "seed {seed}"
        );
    }
    Ok(())
}

/// An output whose filters are given once, and the same with the filters given for each column.
fn filtered(rng: &mut Rng) -> [Value; 2] {
    let indirect = json!([{ "type": "INDIRECT" }]);
    let source = |at| json!({ "namespace": "db", "name": "a", "field": format!("f{at}"), "transformations": indirect });
    let filters = Value::from_iter((rng.usize(..3)..rng.usize(34..38)).map(source));
    let columns = Vec::from_iter((rng.usize(..3)..rng.usize(30..40)).map(|at| format!("s{}.c{at}", at % 9)));
    [(&filters, &json!([])), (&json!([]), &filters)].map(|(whole, each)| {
        let fields = Value::from_iter(columns.iter().map(|name| (name, json!({ "inputFields": each }))));
        json!({ "namespace": "db", "name": "b", "facets": { "columnLineage": { "fields": fields, "dataset": whole } } })
    })
}

#[test]
fn many_filters_come_to_the_same_as_an_edge_to_each_column() -> Result<()> {
    let (a, b) = (Node::dataset("db", "a"), Node::dataset("db", "b"));
    let columns = ["s0.c0", "s2.c2", "s2", "s8.c35"].map(|it| b.clone().with_column(it));
    let nodes =
        Vec::from_iter(["f0", "f2", "f35"].map(|it| a.clone().with_column(it)).into_iter().chain(columns));
    let unlink =
        Override::unlink(a, Node::job("etl", "job"), lineagedb::Interval::new(second(20), second(33))?);
    let mut added = [0, 0];
    for seed in 0..3 {
        let (mut rng, stores) = (Rng::with_seed(seed), [Store::in_memory()?, Store::in_memory()?]);
        for run in 0..7 {
            let (start, length) = (rng.i64(0..60), rng.i64(0..20));
            for ((store, output), added) in stores.iter().zip(filtered(&mut rng)).zip(&mut added) {
                let mut batch = store.write()?;
                for (kind, at) in [("START", start), ("COMPLETE", start + length)] {
                    batch.record(&parsed(&event(
                        kind,
                        "job",
                        run,
                        at,
                        vec![table("a")],
                        vec![output.clone()],
                    )))?;
                }
                (run == 5).then(|| batch.apply(&unlink, "")).transpose()?;
                *added += batch.commit()?.added;
            }
            let [once, each] = [stores[0].snapshot()?, stores[1].snapshot()?];
            assert_eq!(answers(&once, &nodes)?, answers(&each, &nodes)?, "seed {seed}, run {run}");
            let earlier = once.log(100)?[run / 2].id;
            assert_eq!(
                answers(&once.known_at(earlier)?, &nodes)?,
                answers(&each.known_at(earlier)?, &nodes)?
            );
        }
    }
    assert!(added[0] < added[1], "{added:?}");
    Ok(())
}

#[test]
fn a_stream_keeps_the_filtered_columns_that_it_names_only_later() -> Result<()> {
    let (store, source) =
        (Store::in_memory()?, |at| json!({ "namespace": "db", "name": "a", "field": format!("f{at}") }));
    for (run, at, columns) in [(1, 0, 33), (2, 10, 2), (2, 20, 34)] {
        let (mut output, fields) =
            (table("b"), Value::from_iter((0..columns).map(|at| (format!("c{at}"), json!({})))));
        output["facets"] = json!({ "columnLineage": { "fields": fields, "dataset": Value::from_iter((0..33).map(source)) } });
        let mut beat = event("RUNNING", "job", run, at, vec![table("a")], vec![output]);
        beat["job"]["facets"] = json!({ "jobType": { "processingType": "STREAMING" } });
        store.record([parsed(&beat)])?;
    }
    let snapshot = store.snapshot()?;
    assert_eq!(snapshot.at(second(15)).upstream(snapshot.find("b#c9")?).run()?.len(), 33);
    Ok(())
}
