//! The questions and writes that every engine gets, with answers from a naive search. Given `--folder DIR`, it writes
//! `edges.csv` and `workload.json` there. Otherwise it does nothing.

#[path = "../suite"]
#[allow(dead_code, unused_imports, reason = "only the generator is needed here")]
mod suite {
    pub mod harness;
    pub mod run_ids;
    pub mod warehouse;
}

use std::collections::HashMap;
use std::path::PathBuf;
use std::{env, fs, io};

use fastrand::Rng;
use lineagedb::Direction;
use serde::Serialize;

use suite::warehouse::{CLASSES, Class, Version, WAREHOUSE, Warehouse};
use suite::{harness, run_ids};

/// 2027-01-01: later than every question, so that writes change no answer.
const FUTURE: i64 = 1_798_761_600;
const BATCHES: i64 = 200;
const BATCH_EDGES: usize = 100;

#[derive(Serialize)]
struct Workload<'a> {
    nodes: usize,
    edges: usize,
    cases: Vec<Case<'a>>,
    batches: Vec<Batch<'a>>,
    /// Seconds from the start of one commit to that of the next, for a writer that keeps up.
    pace: f64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Task {
    Reach,
    Path,
    /// Reach, beside a writer.
    Busy,
}

#[derive(Serialize)]
struct Case<'a> {
    name: &'static str,
    task: Task,
    down: bool,
    /// The limit in edges, of which a hop has two.
    steps: Option<u32>,
    questions: Vec<Question<'a>>,
}

#[derive(Serialize)]
struct Question<'a> {
    start: &'a str,
    /// Empty unless the question is for a path.
    goal: &'a str,
    at: i64,
    /// The nodes reached without the start, or those on the path with both ends.
    count: usize,
    digest: u64,
}

/// Reads that begin at one time and commit together, as pairs of a dataset and a job.
#[derive(Serialize)]
struct Batch<'a> {
    since: i64,
    reads: Vec<(&'a str, &'a str)>,
}

fn main() -> io::Result<()> {
    let Some(folder) = env::args().skip_while(|it| it != "--folder").nth(1).map(PathBuf::from) else {
        return Ok(());
    };
    fs::write(folder.join("edges.csv"), WAREHOUSE.csv())?;
    fs::File::open(folder.join("edges.csv"))?.sync_all()?;
    fs::write(folder.join("workload.json"), serde_json::to_vec(&Workload::new(&WAREHOUSE))?)
}

/// The sum of the names' CRC-32s, which does not depend on their order.
fn digest<'a>(names: impl Iterator<Item = &'a str>) -> u64 {
    let crc = |name: &str| {
        let mut crc = flate2::Crc::new();
        crc.update(name.as_bytes());
        u64::from(crc.sum())
    };
    names.map(crc).sum()
}

impl<'a> Workload<'a> {
    fn new(warehouse: &'a Warehouse) -> Self {
        let oracle = Oracle::new(warehouse);
        let [near, three_hops, impact, root_cause, hub] = &CLASSES;
        let reach = |class: &Class| oracle.case(class.name, Task::Reach, class, class.depth.map(|it| 2 * it));
        // All depths share their starts and times, so that only the depth differs.
        let within = |name, steps| oracle.case(name, Task::Reach, three_hops, Some(steps));
        let cases = vec![
            within("neighbours", 1),
            reach(near),
            within("two_hops", 4),
            reach(three_hops),
            within("four_hops", 8),
            within("five_hops", 10),
            within("six_hops", 12),
            reach(impact),
            reach(root_cause),
            reach(hub),
            oracle.case("shortest_path", Task::Path, impact, None),
            oracle.case("during_writes", Task::Busy, three_hops, Some(6)),
        ];
        let (nodes, edges) = (warehouse.names.len(), warehouse.versions.len());
        Self { nodes, edges, cases, batches: batches(warehouse), pace: 0.05 }
    }
}

fn batches(warehouse: &Warehouse) -> Vec<Batch<'_>> {
    let (names, mut rng) = (&warehouse.names, Rng::with_seed(2));
    // Datasets are numbered before jobs, so a read goes from a lower number to a higher.
    let reads: Vec<_> = warehouse.versions.iter().filter(|it| it.source < it.target).collect();
    let mut draw = || reads[rng.usize(..reads.len())];
    let batch = |number| {
        let mut reads: Vec<_> =
            (0..BATCH_EDGES).map(|_| (&*names[draw().source], &*names[draw().target])).collect();
        reads.sort_unstable();
        reads.dedup();
        Batch { since: FUTURE + number, reads }
    };
    (0..BATCHES).map(batch).collect()
}

struct Oracle<'a> {
    warehouse: &'a Warehouse,
    /// By node and whether the edges leave it.
    edges: HashMap<(&'a str, bool), Vec<&'a Version>>,
}

impl<'a> Oracle<'a> {
    fn new(warehouse: &'a Warehouse) -> Self {
        let mut edges = HashMap::<_, Vec<_>>::new();
        for version in &warehouse.versions {
            for (node, down) in [(version.source, true), (version.target, false)] {
                edges.entry((&*warehouse.names[node], down)).or_default().push(version);
            }
        }
        Self { warehouse, edges }
    }

    /// Takes its starts, times and direction from `class`.
    fn case(&self, name: &'static str, task: Task, class: &Class, steps: Option<u32>) -> Case<'a> {
        let (down, mut rng) = (class.direction == Direction::Downstream, Rng::with_seed(3));
        let questions = self.warehouse.queries(class).into_iter().map(|query| {
            let start = self.warehouse.names.iter().find(|name| **name == query.start).unwrap();
            let (at, found) = (query.at, self.distances(start, down, steps, query.at));
            if task != Task::Path {
                return Question {
                    start,
                    goal: "",
                    at,
                    count: found.len(),
                    digest: digest(found.into_keys()),
                };
            }
            let mut goals: Vec<_> = found.into_iter().collect();
            goals.sort_unstable();
            let (goal, distance) = goals[rng.usize(..goals.len())];
            Question { start, goal, at, count: distance as usize + 1, digest: 0 }
        });
        Case { name, task, down, steps, questions: questions.collect() }
    }

    /// How many edges away each node is, leaving out the start.
    fn distances(&self, start: &'a str, down: bool, steps: Option<u32>, at: i64) -> HashMap<&'a str, u32> {
        let (mut found, mut level, mut distance) = (HashMap::new(), vec![start], 0);
        while !level.is_empty() && Some(distance) != steps {
            distance += 1;
            for node in std::mem::take(&mut level) {
                for edge in self.edges.get(&(node, down)).into_iter().flatten() {
                    let next = &*self.warehouse.names[if down { edge.target } else { edge.source }];
                    if (edge.from..edge.to).contains(&at) && next != start && !found.contains_key(next) {
                        found.insert(next, distance);
                        level.push(next);
                    }
                }
            }
        }
        found
    }
}
