//! Questions about the warehouse, with answers from a naive search.

use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};

use fastrand::Rng;
use lineagedb::Direction::{self, Downstream, Upstream};
use lineagedb::Time;

use super::{BEGIN, END, Version, Warehouse};

pub struct Class {
    pub name: &'static str,
    pub direction: Direction,
    /// In hops from dataset to dataset, each of which is two edges.
    pub depth: Option<u32>,
    pub queries: usize,
    /// Start only from this many of the most connected datasets.
    busiest: Option<usize>,
}

pub const CLASSES: [Class; 5] = [
    Class { name: "near", direction: Downstream, depth: Some(1), queries: 200, busiest: None },
    Class { name: "three_hops", direction: Downstream, depth: Some(3), queries: 200, busiest: None },
    Class { name: "impact", direction: Downstream, depth: None, queries: 100, busiest: None },
    Class { name: "root_cause", direction: Upstream, depth: None, queries: 100, busiest: None },
    Class { name: "hub", direction: Downstream, depth: None, queries: 10, busiest: Some(20) },
];

pub struct Query {
    pub start: String,
    pub at: i64,
    /// The datasets and jobs reached, without the start. Never zero.
    pub count: usize,
}

impl Query {
    pub fn time(&self) -> Time {
        Time::from_seconds(self.at)
    }
}

impl Warehouse {
    pub fn queries(&self, class: &Class) -> Vec<Query> {
        let mut starts: Vec<_> = (0..self.datasets).collect();
        if let Some(busiest) = class.busiest {
            starts.sort_by_key(|&node| Reverse(self.edges(node, class.direction).len()));
            starts.truncate(busiest);
        }
        let mut rng = Rng::with_seed(class.name.bytes().map(u64::from).sum());
        let drawn = std::iter::repeat_with(|| {
            let (start, at) = (starts[rng.usize(..starts.len())], rng.i64(BEGIN..END));
            Query { start: self.names[start].clone(), at, count: self.count(class, start, at) }
        });
        drawn.filter(|query| query.count > 0).take(class.queries).collect()
    }

    fn edges(&self, node: usize, direction: Direction) -> &[Version] {
        if direction == Downstream { &self.leaving[node] } else { &self.entering[node] }
    }

    fn count(&self, class: &Class, start: usize, at: i64) -> usize {
        let (mut seen, mut queue) = (HashSet::from([start]), VecDeque::from([(start, 0)]));
        while let Some((node, steps)) = queue.pop_front() {
            if class.depth.is_some_and(|hops| steps == self.edges_in_a_hop * hops) {
                break;
            }
            for edge in self.edges(node, class.direction).iter().filter(|edge| edge.holds(at)) {
                let next = if class.direction == Downstream { edge.target } else { edge.source };
                if seen.insert(next) {
                    queue.push_back((next, steps + 1));
                }
            }
        }
        seen.len() - 1
    }
}
