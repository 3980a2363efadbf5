//! The graph of a real dbt project, with its column lineage. `LINEAGEDB_BENCH_DBT` names its manifest, which must have
//! compiled SQL, or the folder of that.

use std::path::Path;

use foldhash::HashMap;
use lineagedb::{Kind, Node};

use crate::harness::{Scratch, scaled};
use crate::warehouse::{OPEN, Version};

/// The project is repeated until it has this many edges.
const EDGES: usize = 800_000;

/// Nothing unless a project is named.
pub fn graph() -> Option<(Vec<Node>, Vec<Version>)> {
    std::env::var_os("LINEAGEDB_BENCH_DBT").map(|path| repeated(&project_edges(path.as_ref())))
}

/// The edges of a project's tables and columns, by way of an export.
fn project_edges(path: &Path) -> Vec<[Node; 2]> {
    let scratch = Scratch::new();
    let run = |arguments: &[&str], path: &Path| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_lineagedb"));
        let output = command.arg("--db").arg(scratch.path()).args(arguments).arg(path).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    let folder = scratch.path().with_file_name("export");
    run(&["ingest", "--namespace", "db", "--dbt"], path);
    run(&["export", "--format", "csv"], &folder);
    let rows =
        csv::Reader::from_path(folder.join("edge_list.csv")).unwrap().into_records().map(Result::unwrap);
    let node = |row: &csv::StringRecord, at: usize| match &row[at + 2] {
        "job" => Node::job(&row[at + 1], &row[at]),
        "column" => Node::dataset(&row[at + 1], &row[at]).with_column(&row[at + 3]),
        _ => Node::dataset(&row[at + 1], &row[at]),
    };
    rows.map(|row| [node(&row, 0), node(&row, 4)]).collect()
}

fn repeated(edges: &[[Node; 2]]) -> (Vec<Node>, Vec<Version>) {
    let (mut nodes, mut ids, mut versions) = (Vec::new(), HashMap::default(), Vec::new());
    let copies = scaled(EDGES).div_ceil(edges.len());
    for (copy, ends) in (0..copies).flat_map(|copy| edges.iter().map(move |ends| (copy, ends))) {
        let [source, target] = ends.each_ref().map(|node| {
            *ids.entry((copy, node)).or_insert_with(|| {
                let name = format!("copy_{copy}.{}", node.name());
                let table =
                    if node.kind() == Kind::Job { Node::job("dbt", name) } else { Node::dataset("db", name) };
                nodes.push(node.column().into_iter().fold(table, Node::with_column));
                nodes.len() - 1
            })
        });
        versions.push(Version { source, target, from: 0, to: OPEN });
    }
    eprintln!("\nproject: {copies} copies, {} nodes, {} edges", nodes.len(), versions.len());
    (nodes, versions)
}
