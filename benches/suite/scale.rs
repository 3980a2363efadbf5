//! A million datasets against fewer, each in processes of its own.

use std::path::Path;
use std::process::Command;

use criterion::Criterion;
use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{self, is_wanted, medians, scaled, seconds};
use crate::table::Table;
use crate::warehouse::{CLASSES, Query, Warehouse};

/// A warehouse on disk, with its questions.
struct Loaded {
    folder: TempDir,
    edges: f64,
    near: Query,
    /// The mean size of an answer, by class.
    nodes: Vec<f64>,
}

pub fn run(_: &mut Criterion) -> Table {
    let mut table = Table::of_targets(
        "scale: the command line, with the default 512 MiB budget unless another is given.",
    );
    if !is_wanted("scale") {
        return table;
    }
    let [small, usual, large] = [8000, 100_000, 1_000_000].map(|datasets| Loaded::new(scaled(datasets)));
    let [_, (usual_load, _), (large_load, load_peak)] = [&small, &usual, &large].map(|it| {
        let (took, (_, peak)) = seconds(|| it.watch(&["ingest", "edges.csv", "--memory", "256"]));
        (took * 1e6 / it.edges, peak)
    });
    table.at_most(
        "load with 256 MiB, µs an edge: a million datasets, 100,000",
        [large_load, usual_load],
        1.3,
    );

    // `bench` fails if any count is wrong.
    let (tight_run, query_peak) = large.watch(&["bench", "queries.csv", "--repeat", "1", "--memory", "256"]);
    let [(large_run, _), (usual_run, _)] =
        [&large, &usual].map(|it| it.watch(&["bench", "queries.csv", "--repeat", "5"]));
    for (at, class) in CLASSES.iter().enumerate() {
        let each = |run: &Value, loaded: &Loaded| {
            run["classes"][at]["mean_us"].as_f64().unwrap() * 1000.0 / loaded.nodes[at]
        };
        table.at_most(
            &format!("{}, ns a node: the same", class.name),
            [each(&large_run, &large), each(&usual_run, &usual)],
            2.0,
        );
        if class.name == "hub" {
            table.at_most(
                "the same, with 256 MiB for a million",
                [each(&tight_run, &large), each(&usual_run, &usual)],
                4.0,
            );
        }
    }
    table.at_most("peak MiB loading a million, its budget", [load_peak, 256.0], 1.5);
    table.at_most("peak MiB asking, its budget", [query_peak, 256.0], 1.5);
    let first = medians(|| {
        [&large, &small].map(|it| seconds(|| (0..20).for_each(|_| it.ask_near())).0 * 1000.0 / 20.0)
    });
    table.at_most("a new process answers near, ms: a million, 8,000", first, 2.0);
    table
}

impl Loaded {
    fn new(datasets: usize) -> Self {
        let (warehouse, folder) = (Warehouse::new(datasets), harness::folder());
        let (mut csv, mut nodes) = (String::from("class,node,direction,depth,at,count\n"), Vec::new());
        for class in &CLASSES {
            let (queries, depth) =
                (warehouse.queries(class), class.depth.map(|hops| hops.to_string()).unwrap_or_default());
            for query in &queries {
                csv += &format!(
                    "{},{},{},{depth},{},{}\n",
                    class.name,
                    query.start,
                    class.direction,
                    query.time(),
                    query.count
                );
            }
            nodes.push(queries.iter().map(|query| query.count).sum::<usize>() as f64 / queries.len() as f64);
        }
        let write = |name, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
        write("edges.csv", &warehouse.csv());
        write("queries.csv", csv.as_bytes());
        Self {
            edges: warehouse.versions.len() as f64,
            near: warehouse.queries(&CLASSES[0]).remove(0),
            nodes,
            folder,
        }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lineagedb"));
        command.current_dir(&self.folder).args(["--db", "lineage.db", "--format", "json"]).args(arguments);
        command
    }

    /// Gives the output, and the peak of resident memory in MiB, which only Linux tells.
    fn watch(&self, arguments: &[&str]) -> (Value, f64) {
        let output = self.folder.path().join("output.json");
        let mut child =
            self.command(arguments).stdout(std::fs::File::create(&output).unwrap()).spawn().unwrap();
        let (status, mut peak) = (format!("/proc/{}/status", child.id()), f64::NAN);
        while child.try_wait().unwrap().is_none() {
            peak = peak_mib(status.as_ref()).unwrap_or(peak);
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        assert!(child.wait().unwrap().success());
        (serde_json::from_slice(&std::fs::read(output).unwrap()).unwrap(), peak)
    }

    fn ask_near(&self) {
        let at = self.near.time().to_string();
        let output =
            self.command(&["downstream", &self.near.start, "--depth", "1", "--at", &at]).output().unwrap();
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(answer["nodes"].as_array().unwrap().len(), self.near.count);
    }
}

fn peak_mib(status: &Path) -> Option<f64> {
    let text = std::fs::read_to_string(status).ok()?;
    Some(text.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}
