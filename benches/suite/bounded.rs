//! Traversals that stay within a set, stop at one or ask a predicate, and a search written over `View::edges`.

use std::hint::black_box;

use criterion::Criterion;
use foldhash::HashSet;
use lineagedb::{Direction, NodeId, NodeSet, Query, View};

use crate::harness::{by_turns, is_wanted};
use crate::reach::LOADED;
use crate::table::Table;
use crate::warehouse::{CLASSES, WAREHOUSE};

/// Three hops from dataset to dataset, as a newcomer would write it.
fn own_search(view: View<'_>, start: NodeId) -> usize {
    let mut seen = HashSet::from_iter([start]);
    let mut level = vec![start];
    for _ in 0..6 {
        for node in std::mem::take(&mut level) {
            let edges = view.edges(node, Direction::Downstream).unwrap();
            level.extend(edges.iter().map(|edge| edge.peer).filter(|&peer| seen.insert(peer)));
        }
    }
    seen.len() - 1
}

pub fn run(_: &mut Criterion) -> Table {
    let mut table = Table::of_targets("bounded: mean µs for ids, by turns. The bounds leave out nothing.");
    if !is_wanted("bounded") {
        return table;
    }
    let snapshot = LOADED.store.snapshot().unwrap();
    let all = snapshot.nodes().set().unwrap();
    let part = snapshot.within(&all).unwrap();
    let of_class = |name| {
        let queries = WAREHOUSE.queries(CLASSES.iter().find(|it| it.name == name).unwrap());
        Vec::from_iter(queries.iter().map(|it| (snapshot.find(&it.start).unwrap(), it.time(), it.count)))
    };
    let impact = of_class("impact");
    let is_last = |&id: &NodeId| {
        snapshot.during(lineagedb::Interval::ALWAYS).edges(id, Direction::Downstream).unwrap().is_empty()
    };
    let stops = NodeSet::from_iter(all.iter().filter(is_last));
    let check = |query: Query<'_>, count| assert_eq!(black_box(query.run().unwrap()).len(), count);
    let [plain, within, stopped, chosen] = by_turns([
        &mut || impact.iter().for_each(|&(start, at, count)| check(snapshot.at(at).downstream(start), count)),
        &mut || impact.iter().for_each(|&(start, at, count)| check(part.at(at).downstream(start), count)),
        &mut || {
            impact.iter().for_each(|&(start, at, count)| {
                check(snapshot.at(at).downstream(start).stop_at(&stops), count)
            })
        },
        &mut || {
            for &(start, at, count) in &impact {
                check(snapshot.at(at).downstream(start).follow(&|edge| !edge.label.is_masked()), count);
            }
        },
    ])
    .map(|micros| micros / impact.len() as f64);
    table.at_most("impact: within a set, plain", [within, plain], 2.0);
    table.at_most("impact: with stops, plain", [stopped, plain], 2.0);
    table.at_most("impact: with a predicate, plain", [chosen, plain], 2.0);

    let near = of_class("three_hops");
    let [ours, own] = by_turns([
        &mut || {
            near.iter()
                .for_each(|&(start, at, count)| check(snapshot.at(at).downstream(start).depth(3), count))
        },
        &mut || {
            near.iter().for_each(|&(start, at, count)| assert_eq!(own_search(snapshot.at(at), start), count))
        },
    ])
    .map(|micros| micros / near.len() as f64);
    table.at_most("three_hops: over `edges`, built in", [own, ours], 5.0);
    table
}
