//! `trace` and `taint` agree with a tick-by-tick simulation.

use std::collections::BTreeSet;

use lineagedb::EventType::{Abort, Complete, Fail, Running, Start};
use lineagedb::admin::Override;
use lineagedb::catalog::Facet;
use lineagedb::runs::{Lifecycle, Status, Writes};
use lineagedb::{Dataset, Event, Interval, Job, Node, Snapshot, Store};
use proptest::bool::weighted;
use proptest::collection::{btree_map, btree_set, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use crate::fixture::edge;
use crate::histories::config;
use crate::model::facts::{Tick, time};
use crate::model::simulation::{DATASETS, END, Play, World};

fn play() -> impl Strategy<Value = Play> {
    let outcome = prop_oneof![2 => Just(Complete), 1 => select(vec![Fail, Abort, Running])];
    let inputs = btree_map(0..DATASETS, option::weighted(0.25, 0..16_usize), 0..3);
    let change = select(vec![Lifecycle::Overwrite, Lifecycle::Overwrite, Lifecycle::Create, Lifecycle::Drop]);
    let outputs = btree_map(0..DATASETS, option::weighted(0.6, change), 1..3);
    (0..4_u8, 0..16_i64, 0..4_i64, outcome, weighted(0.12), any::<bool>(), inputs, outputs).prop_map(
        |(job, first, length, outcome, streaming, is_spark, inputs, outputs)| Play {
            job,
            first,
            last: first + length,
            outcome,
            streaming,
            inputs: inputs.into_iter().collect(),
            outputs: outputs.into_iter().map(|(it, change)| (it, change.filter(|_| !streaming))).collect(),
            is_spark,
        },
    )
}

fn world() -> impl Strategy<Value = World> {
    let edges = vec((0..DATASETS, 0..DATASETS, 0..12_i64, 1..12_i64), 0..5);
    let cleanings = vec((0..DATASETS, 0..END), 0..3);
    (vec(play(), 0..16), btree_set(0..DATASETS, 0..3), edges, cleanings).prop_map(
        |(mut runs, views, edges, cleanings)| {
            runs.iter_mut().for_each(|run| run.outputs.retain(|it| !views.contains(&it.0)));
            let all = runs.clone();
            for (number, run) in runs.iter_mut().enumerate() {
                // The rules do not say whether a run that starts at a stream's last event is the next one.
                let is_met = (0..all.len())
                    .any(|at| at != number && (all[at].job, all[at].first) == (run.job, run.last));
                if run.streaming && run.outcome == Running && is_met {
                    run.outcome = Abort;
                }
                // The rules do not say when a run that is no batch write read a version made while it ran.
                let known = if run.is_batch_write() { run.last } else { run.first };
                for (input, pin) in &mut run.inputs {
                    let could_be_read = |&at: &usize| {
                        at != number
                            && all[at].is_batch_write()
                            && all[at].writes(*input)
                            && all[at].last <= known
                    };
                    let writes = Vec::from_iter((0..all.len()).filter(could_be_read));
                    *pin = pin.and_then(|pin| Some(writes[pin.checked_rem(writes.len())?]));
                }
            }
            let has_runs = |source, target| {
                all.iter().any(|a| a.reads(source) && all.iter().any(|b| a.job == b.job && b.writes(target)))
            };
            let edges = edges.into_iter().filter(|it| it.0 != it.1 && !has_runs(it.0, it.1));
            let edges =
                edges.map(|(source, target, from, length)| (source, target, from..from + length)).collect();
            World { runs, views, edges, cleanings }
        },
    )
}

fn dataset(number: usize, version: Option<usize>) -> Dataset {
    let facet = version.map(|it| Facet::new("version", &format!(r#"{{"datasetVersion":"{it}"}}"#)).unwrap());
    facet.into_iter().fold(Dataset::new("db", format!("d{number}")), Dataset::facet)
}

fn number(node: &Node) -> Option<usize> {
    node.name().strip_prefix('d')?.parse().ok()
}

fn stored(world: &World) -> lineagedb::Result<Snapshot> {
    let store = Store::in_memory()?;
    let mut batch = store.write()?;
    for number in 0..DATASETS {
        let kind = if world.views.contains(&number) { "VIEW" } else { "TABLE" };
        let facet = Facet::new("datasetType", &format!(r#"{{"datasetType":"{kind}"}}"#))?;
        batch.record(&Event::dataset(dataset(number, None).facet(facet), time(-1)))?;
    }
    for (number, (source, target, held)) in world.edges.iter().enumerate() {
        let held = Interval::new(time(held.start), time(held.end))?;
        batch.claim(&format!("list{number}"), &edge(&format!("d{source}"), &format!("d{target}")), held)?;
    }
    for (number, run) in world.runs.iter().enumerate() {
        for (event_type, at) in [(Start, run.first), (run.outcome, run.last)] {
            let job = Job::new("etl", format!("job{}", run.job));
            let job = if run.streaming { job.streaming() } else { job };
            let event = Event::run(job, number.to_string(), event_type, time(at));
            let event = run.inputs.iter().map(|&(it, pin)| dataset(it, pin)).fold(event, Event::input);
            let spark = run.is_spark.then(|| Facet::new("spark_version", "{}")).transpose()?;
            let event = spark.into_iter().fold(event, Event::run_facet);
            let outputs = run
                .outputs
                .iter()
                .map(|&(it, change)| change.into_iter().fold(dataset(it, Some(number)), Dataset::lifecycle));
            batch.record(&outputs.fold(event, Event::output))?;
        }
    }
    for &(number, at) in &world.cleanings {
        batch.apply(&Override::clean(Node::dataset("db", format!("d{number}")), time(at)), "")?;
    }
    batch.commit()?;
    store.snapshot()
}

fn check_trace(world: &World, at: Tick) {
    let snapshot = stored(world).unwrap();
    for (start, which) in (0..DATASETS).flat_map(|it| [(it, Writes::Latest), (it, Writes::All)]) {
        let trace = snapshot.at(time(at)).trace(snapshot.find(&format!("d{start}")).unwrap(), which).unwrap();
        let writes = trace.writes.iter().map(|it| (number(&it.dataset).unwrap(), it.run.id.parse().unwrap()));
        let found = (writes.collect(), trace.nodes.iter().filter_map(|it| number(&it.node)).collect());
        assert_eq!(found, world.trace(start, at, which), "{which:?} of d{start}");
    }
}

fn check_taint(world: &World, from: Tick, length: Tick, at: Tick) {
    let (snapshot, bad) = (stored(world).unwrap(), Interval::new(time(from), time(from + length)).unwrap());
    for start in 0..DATASETS {
        let taint = snapshot.at(time(at)).taint(snapshot.find(&format!("d{start}")).unwrap(), bad).unwrap();
        let table = world.taint(start, &(from..from + length), at);
        let (mut nodes, mut cleaned, mut readers) = (Vec::new(), Vec::new(), BTreeSet::new());
        for dataset in (0..DATASETS).filter(|&it| it != start) {
            let spell = table.iter().rev().take_while(|row| row[dataset] != Status::Clean).count() as Tick;
            if spell > 0 {
                nodes.push((dataset, table[at as usize][dataset], time(at + 1 - spell)));
            } else if table.iter().any(|row| row[dataset] != Status::Clean)
                && !world.is_absent(dataset, at, false)
            {
                cleaned.push(dataset);
            }
        }
        for (id, run) in world.runs.iter().enumerate().filter(|(_, run)| run.first <= at) {
            let mut reads = run.inputs.iter().filter(|it| it.0 == start);
            if reads.any(|&input| world.read(&table, start, run, input, at) == Status::Bad) {
                readers.insert(id.to_string());
            }
        }
        let found = taint.nodes.iter().map(|it| (number(&it.node).unwrap(), it.status, it.since));
        assert_eq!(Vec::from_iter(found), nodes, "from d{start}");
        assert_eq!(
            Vec::from_iter(taint.cleaned.iter().filter_map(number)),
            cleaned,
            "cleaned, from d{start}"
        );
        let found = BTreeSet::from_iter(taint.readers.into_iter().map(|it| it.id));
        let reads_a_view = |id: &String| {
            world.runs[id.parse::<usize>().unwrap()].inputs.iter().any(|it| world.views.contains(&it.0))
        };
        assert!(
            found.is_superset(&readers) && found.difference(&readers).all(reads_a_view),
            "readers of d{start}: {found:?}"
        );
    }
}

proptest! {
    #![proptest_config(config(128))]

    #[test]
    fn trace_agrees_with_the_simulation(mut world in world(), at in 0..END) {
        // The rules do not say when an edge without runs feeds a dataset that has them.
        world.edges.retain(|edge| !world.runs.iter().any(|run| run.writes(edge.1)));
        check_trace(&world, at);
    }

    #[test]
    fn taint_agrees_with_the_simulation(world in world(), from in 0..10_i64, length in 1..8_i64, wait in 0..14_i64) {
        check_taint(&world, from, length, from + wait);
    }
}

fn completed(first: Tick, last: Tick, inputs: &[(usize, Option<usize>)], output: usize) -> Play {
    let (inputs, outputs) = (inputs.to_vec(), vec![(output, Some(Lifecycle::Overwrite))]);
    Play {
        job: output as u8,
        first,
        last,
        outcome: Complete,
        streaming: false,
        inputs,
        outputs,
        is_spark: false,
    }
}

#[test]
fn a_view_passes_on_no_write_from_after_its_edge_ended() {
    let runs = vec![completed(5, 5, &[], 0), completed(1, 6, &[(1, None)], 2)];
    check_trace(&World { runs, views: [1].into(), edges: vec![(0, 1, 0..3)], ..World::default() }, 9);
}

#[test]
fn a_pinned_read_does_not_hide_a_read_through_a_view() {
    let runs = vec![
        completed(1, 1, &[], 0),
        completed(2, 2, &[], 0),
        completed(3, 3, &[(0, Some(0)), (1, None)], 2),
    ];
    check_trace(&World { runs, views: [1].into(), edges: vec![(0, 1, 0..END)], ..World::default() }, 9);
}

#[test]
fn a_failed_run_that_began_early_and_read_a_bad_version_taints() {
    let failed = Play { outcome: Fail, ..completed(0, 3, &[(0, Some(0))], 1) };
    let runs = vec![completed(2, 2, &[], 0), failed];
    let snapshot = stored(&World { runs, ..World::default() }).unwrap();
    let taint = snapshot.at(time(9)).taint(snapshot.find("d0").unwrap(), Interval::since(time(1))).unwrap();
    assert_eq!(Vec::from_iter(taint.nodes.iter().map(|it| it.status)), [Status::Maybe]);
}

#[test]
fn a_stream_taints_nothing_before_it_starts() {
    let outputs = vec![(1, None), (2, None)];
    let stream = Play { streaming: true, outputs, ..completed(6, 6, &[(1, None)], 2) };
    let runs = vec![completed(2, 2, &[(0, None)], 1), stream];
    check_taint(&World { runs, ..World::default() }, 1, 3, 9);
}
