//! The questions and writes that every engine gets, with answers from a naive search. Given `--folder DIR`, it writes
//! `edges.csv` and `workload.json` there, for the warehouse or for a real [`project`]. Otherwise it does nothing.

#[path = "../suite"]
#[allow(dead_code, unused_imports, reason = "only the generator is needed here")]
mod suite {
    pub mod harness;
    pub mod project;
    pub mod run_ids;
    pub mod warehouse;
}

use std::collections::HashMap;
use std::path::PathBuf;
use std::{env, fs, io};

use fastrand::Rng;
use lineagedb::{Direction, Node};
use serde::Serialize;

use suite::warehouse::{CLASSES, Class, Version, WAREHOUSE, Warehouse};
use suite::{harness, project, run_ids, warehouse};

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
    /// Reach, with no snapshot that was taken before.
    Fresh,
    /// Reach, from opening the file to closing it.
    Cold,
    /// The datasets that are reached, each with its depth and its parent, in order.
    Tree,
    /// Reach, beside a writer.
    Busy,
}

#[derive(Serialize)]
struct Case<'a> {
    name: &'static str,
    task: Task,
    down: bool,
    /// The limit in edges, and how many of those a hop has.
    steps: Option<u32>,
    edges_in_a_hop: u32,
    /// Of a tree, the first row that is wanted and the first that is not.
    page: Option<[usize; 2]>,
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
    // Every engine takes a column for a node like any other.
    let project = project::graph().map(|(nodes, versions)| {
        let name =
            |node: &Node| node.column().map_or(node.name().into(), |it| format!("{}.{it}", node.name()));
        Warehouse::of(nodes.iter().map(name).collect(), versions, nodes.len())
    });
    let graph = project.as_ref().unwrap_or_else(|| &WAREHOUSE);
    fs::write(folder.join("edges.csv"), graph.csv())?;
    fs::File::open(folder.join("edges.csv"))?.sync_all()?;
    fs::write(folder.join("workload.json"), serde_json::to_vec(&Workload::new(graph))?)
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
        let hop = warehouse.edges_in_a_hop;
        let case = |name, task, class: &Class| oracle.case(name, task, class, class.depth.map(|it| hop * it));
        let reach = |class: &Class| case(class.name, Task::Reach, class);
        // All depths share their starts and times, so that only the depth differs.
        let within = |name, steps| oracle.case(name, Task::Reach, three_hops, Some(steps));
        let mut cases = vec![
            within("neighbours", 1),
            reach(near),
            case("near_fresh", Task::Fresh, near),
            within("two_hops", 2 * hop),
            reach(three_hops),
            within("four_hops", 4 * hop),
            within("five_hops", 5 * hop),
            within("six_hops", 6 * hop),
            reach(impact),
            reach(root_cause),
            reach(hub),
            case("shortest_path", Task::Path, impact),
            oracle.tree("spanning_tree", three_hops, 3, None),
            oracle.tree("levels_paged", root_cause, 5, Some([10, 20])),
            case("first_three_hops", Task::Cold, three_hops),
            case("first_root_cause", Task::Cold, root_cause),
            case("first_hub", Task::Cold, hub),
        ];
        // The writer adds reads by jobs.
        cases.extend((hop == 2).then(|| case("during_writes", Task::Busy, three_hops)));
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
        let edges_in_a_hop = self.warehouse.edges_in_a_hop;
        Case { name, task, down, steps, edges_in_a_hop, page: None, questions: questions.collect() }
    }

    /// A row is a name, its depth and the first by name of its parents. Only questions that have some rows are kept.
    fn tree(&self, name: &'static str, class: &Class, hops: u32, page: Option<[usize; 2]>) -> Case<'a> {
        let hop = self.warehouse.edges_in_a_hop;
        let mut case = Case { page, ..self.case(name, Task::Tree, class, Some(hop * hops)) };
        for question in &mut case.questions {
            let mut found = self.distances(question.start, case.down, case.steps, question.at);
            found.insert(question.start, 0);
            let mut rows = Vec::new();
            for (&node, &distance) in found.iter().filter(|it| *it.1 > 0 && it.1 % hop == 0) {
                let parents = self.distances(node, !case.down, Some(hop), question.at).into_keys();
                let parent = parents.filter(|it| found.get(it) == Some(&(distance - hop))).min().unwrap();
                rows.push((distance / hop, node, parent));
            }
            rows.sort_unstable();
            let [first, end] = page.unwrap_or([0, usize::MAX]);
            let rows = rows.iter().take(end).skip(first).enumerate();
            let rows = Vec::from_iter(
                rows.map(|(at, (depth, node, parent))| format!("{at} {node} {depth} {parent}")),
            );
            question.count = rows.len();
            question.digest = digest(rows.iter().map(String::as_str));
        }
        case.questions.retain(|it| it.count > 0);
        case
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
