//! What answers look like.

use std::io::Read;

use serde_json::json;

use crate::sandbox::{Sandbox, event};

fn loaded(csv: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("edges.csv", csv);
    sandbox.ok("ingest edges.csv");
    sandbox
}

#[test]
fn each_format_shows_the_same_answer() {
    let sandbox = Sandbox::new();
    sandbox.pipe("ingest -", &format!("{}{}", event("j", 1, "a", "b"), event("k", 1, "b", "c")));
    let ask = |format| sandbox.ok(&format!("downstream a --depth 1 --at 2025-02-01 --format {format}"));
    assert!(ask("text").contains("1      dataset  b     db\n\nCut short by --depth"));
    assert_eq!(ask("csv"), "kind,namespace,name,column,depth\njob,jobs,j,,1\ndataset,db,b,,1\n");
    assert!(ask("dot").ends_with("n2 [label=\"j\", style=rounded];\n  n0 -> n2;\n  n2 -> n1;\n}\n"));
    assert!(ask("mermaid").ends_with("n2([\"j\"])\n  n0 --> n2\n  n2 --> n1\n"));
    let nodes = &sandbox.json("downstream a --depth 1")["nodes"];
    assert_eq!(nodes[1], json!({"kind": "dataset", "namespace": "db", "name": "b", "depth": 1}));
    assert_eq!(sandbox.run("stats --format dot").status, 2);
}

#[test]
fn names_stay_text() {
    let sandbox = Sandbox::new();
    sandbox.pipe("ingest -", &event("=cmd()", 1, "a", "\"]<b>\\\u{1b}[2J\u{9b}\u{202e}").to_string());
    for format in ["text", "text --tree", "json", "csv", "dot", "mermaid"] {
        let out = sandbox.ok(&format!("downstream a --format {format}"));
        assert!(!out.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{format}: {out}");
    }
    assert!(sandbox.ok("downstream a --format csv").contains(",'=cmd(),"));
    assert!(sandbox.ok("downstream a --format dot").contains(r#"label="\"]<b>\\"#));
    assert!(sandbox.ok("downstream a --format mermaid").contains("[\"#34;#93;#60;b#62;"));
    assert_eq!(sandbox.names("downstream a --kind dataset"), "\"]<b>\\\u{1b}[2J\u{9b}\u{202e}");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox =
        loaded(&(0..20_000).fold("source,target\n".to_owned(), |csv, n| csv + &format!("hub,leaf_{n}\n")));
    for format in ["text", "json", "csv", "dot"] {
        let mut child = sandbox.command(&format!("downstream hub --format {format}")).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let done = child.wait_with_output().unwrap();
        assert_eq!((done.status.code(), done.stderr), (Some(0), Vec::new()), "{format}");
    }
}

#[test]
fn a_doubtful_name_lists_what_it_could_be() {
    let sandbox = loaded("source,target\nraw.orders,mart.orders\n");
    sandbox.fails("downstream orders", &["default/raw.orders", "default/mart.orders"]);
    sandbox.fails("downstream raw.ordrs", &["did you mean\n  default/raw.orders"]);
    assert_eq!(sandbox.names("downstream mart.orders"), "");
    assert_eq!(sandbox.names("search ORD raw"), "raw.orders");
}

#[test]
fn bench_counts_wrong_answers() {
    let sandbox = loaded("source,target\na,b\nb,c\n");
    let queries =
        "class,node,direction,depth,at,count\nnear,a,downstream,1,2025-01-01,1\nfar,c,upstream,,2025-01-01,";
    sandbox.write("queries.csv", format!("{queries}2"));
    let far = &sandbox.json("bench queries.csv --repeat 2")["classes"][1];
    assert_eq!((&far["class"], &far["queries"], &far["wrong"]), (&json!("far"), &json!(1), &json!(0)));
    sandbox.write("queries.csv", format!("{queries}3"));
    sandbox.fails("bench queries.csv", &["1 answer had the wrong count"]);
}

#[test]
fn a_namespace_narrows_the_answer_and_picks_the_start() {
    let sandbox =
        loaded("source,source_namespace,target,target_namespace\na,dev,b,dev\na,prod,c,bi\nc,bi,d,prod\n");
    assert_eq!(sandbox.names("downstream a --namespace prod"), "d");
}

#[test]
fn completions_know_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = Sandbox::new().ok(&format!("completions {shell}"));
        assert!(script.contains("downstream") && script.contains("known-at"), "{shell}");
    }
}

#[test]
fn an_empty_path_is_not_the_working_folder() {
    let sandbox = Sandbox::with(&[event("j", 1, "a", "b")]);
    sandbox.write("nodes.csv", "mine");
    let export = sandbox.command("export --format csv").arg("").output().unwrap();
    assert_eq!(export.status.code(), Some(2));
    assert_eq!(std::fs::read_to_string(sandbox.path("nodes.csv")).unwrap(), "mine");
    let snapshot = lineagedb::Store::open(sandbox.path("lineage.db")).unwrap().snapshot().unwrap();
    assert!(lineagedb::formats::export(&snapshot, "", lineagedb::formats::Layout::Csv).is_err());
}
