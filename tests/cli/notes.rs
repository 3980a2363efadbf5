//! Notes, and the names that requests take.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

fn codes(answer: &Value) -> Vec<&str> {
    answer["notes"].as_array().unwrap().iter().map(|note| note["code"].as_str().unwrap()).collect()
}

/// A table `a` with the column `Email`, which is tagged. Lineage spells it `email`, and does not name `age`.
fn people() -> [Value; 2] {
    let mut run = event("copy", 1, "a", "b");
    run["inputs"][0]["facets"] = json!({
        "schema": {"fields": [{"name": "Email"}, {"name": "age", "type": "int"}]},
        "tags": {"tags": [{"key": "pii", "field": "Email"}]},
    });
    let source = json!({"namespace": "db", "name": "a", "field": "email"});
    run["outputs"][0]["facets"] = json!({
        "columnLineage": {"fields": {"contact": {"inputFields": [source]}}},
        "tags": {"tags": [{"key": "public", "field": "CONTACT"}]},
    });
    let table = json!({"eventTime": run["eventTime"], "dataset": run["inputs"][0]});
    [table, run]
}

#[test]
fn every_answer_has_notes_and_a_commit() {
    let sandbox = Sandbox::with(&[event("j", 1, "a", "b")]);
    sandbox.write("edges.csv", "source,target\nx,y\n");
    let lines = "downstream a;upstream b;path a b;between a b;select a+;diff a --from 2025-01-01;history a;top;log;\
                 show a;search a;stats;runs;runs j-1;runs --outputs;trace b;taint a --between 2025-01-01..;overrides;\
                 retention;verify;backup copy.db;export tables;link b a;revoke 1;retire j;compact --keep 30d;\
                 ingest edges.csv";
    for line in lines.split(';') {
        let answer = sandbox.json(line);
        assert!(answer["commit"].as_u64() > Some(0) && codes(&answer).is_empty(), "{line}: {answer}");
    }
}

#[test]
fn a_warning_is_in_the_json_and_names_a_flag_only_on_the_command_line() {
    let sandbox = Sandbox::with(&[event("load", 1, "raw", "a"), event("build", 3, "a", "b")]);
    let line = "taint a --between 2025-01-01";
    let answer = sandbox.json(line);
    assert_eq!(codes(&answer), ["window_may_be_short", "no_runs"]);
    assert!(answer["notes"][0]["text"].as_str().unwrap().ends_with("widen `between`."));
    assert!(sandbox.run(line).err.contains("widen --between"));

    assert_eq!(codes(&sandbox.json("downstream a --tag none")), ["all_filtered"]);
    assert_eq!(codes(&sandbox.json("diff b --from 2025-01-02")), ["upstream_changed"]);
    assert_eq!(codes(&sandbox.json("link b c --namespace db --dry-run")), ["dry_run"]);
}

#[test]
fn the_library_names_no_flag() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(root).into_iter().filter_entry(|it| {
        !["cli", "print", "text", "text.rs", "faults", "secrets"].contains(&it.file_name().to_str().unwrap())
    });
    let mut read = 0;
    for file in files.map(Result::unwrap).filter(|it| it.path().extension().is_some_and(|it| it == "rs")) {
        let text = std::fs::read_to_string(file.path()).unwrap();
        let is_flag =
            |word: &str| word.strip_prefix("--").is_some_and(|it| it.starts_with(char::is_alphabetic));
        let mut code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        assert_eq!(
            code.find(|line| line.split([' ', '"', '`']).any(is_flag)),
            None,
            "{}",
            file.path().display()
        );
        read += 1;
    }
    assert!(read > 100);
}

#[test]
fn a_pattern_works_wherever_a_name_does() {
    let sandbox = Sandbox::with(&[event("j", 1, "raw.a", "mart.x"), event("k", 1, "raw.b", "mart.y")]);
    assert_eq!(sandbox.names("downstream raw.* --kind dataset"), "mart.x mart.y");
    assert_eq!(sandbox.names("upstream db/mart.* --kind dataset"), "raw.a raw.b");
    assert_eq!(sandbox.json("runs mart.*")["runs"].as_array().unwrap().len(), 2);
    assert_eq!(sandbox.json("show *.x")["name"], "mart.x");
    sandbox.fails("show raw.*", &["matches 2 nodes", "db/raw.a"]);
    sandbox.fails("downstream zz*", &["nothing fits"]);

    sandbox.load(&[event("l", 1, "raw.*", "starred")]);
    assert_eq!(sandbox.names("downstream raw.* --kind dataset"), "starred");
}

#[test]
fn a_column_that_is_only_in_a_schema_can_be_shown() {
    let sandbox = Sandbox::with(&people());
    let shown = sandbox.json("show a#age");
    assert_eq!((&shown["column"], &shown["tags"]), (&json!("age"), &json!([])));
    assert_eq!(shown["schema"], json!([{"name": "age", "type": "int", "description": null}]));
    let history = sandbox.json("history a#age");
    assert_eq!((&history["changes"], codes(&history)), (&json!([]), vec!["column_lineage_missing"]));
    sandbox.fails("show a#height", &["has no column"]);
}

#[test]
fn a_tag_finds_its_column_in_any_case() {
    let sandbox = Sandbox::with(&people());
    assert_eq!(sandbox.names("downstream a#email --tag public"), "b.contact");
    assert_eq!(sandbox.names("upstream b#contact --tag pii"), "a.email");
    assert_eq!(sandbox.names("downstream db/*#email"), "b.contact");
    sandbox.write("rules.toml", "[[forbid]]\nname = 'r'\ntag = 'pii'\nreaches = 'public'");
    let done = sandbox.run("check rules.toml");
    assert!(done.status == 3 && done.out.contains("a#email reaches b#contact"), "{done:?}");
}

#[test]
fn a_link_between_new_columns_makes_columns() {
    let sandbox = Sandbox::with(&people());
    sandbox.ok("link c#x d#y --namespace db --always");
    assert_eq!(sandbox.names("downstream db/c --column x"), "d.y");
    sandbox.ok("link a#age d#years --always");
    assert_eq!(sandbox.names("upstream d#years"), "a.age");
    sandbox.fails("link a#height d#y --namespace db", &["has no column"]);

    sandbox.ok("link b sheet#gid=0 --namespace sheets --always");
    assert_eq!(sandbox.names("downstream b"), "sheet#gid=0");
}

#[test]
fn a_sibling_that_has_failed_keeps_its_edges() {
    let under = |parent: &str, day, input: &str, output: &str, outcome: &str| {
        let mut run = crate::sandbox::event("press", day, input, output);
        run["run"]["facets"] = serde_json::json!({"parent": {"run": {"runId": parent}}});
        run["eventType"] = outcome.into();
        run
    };
    let sandbox = Sandbox::with(&[
        under("monday", 1, "apples", "cider", "COMPLETE"),
        under("monday", 2, "pears", "perry", "COMPLETE"),
        under("tuesday", 3, "pears", "perry", "FAIL"),
        under("tuesday", 4, "apples", "cider", "COMPLETE"),
    ]);
    assert_eq!(sandbox.names("downstream pears --kind dataset"), "perry");
}

#[test]
fn a_bad_part_costs_no_edge() {
    let mut run = crate::sandbox::event("j", 1, "src", "out");
    (run["run"]["facets"], run["inputs"][0]["facets"]) = (serde_json::json!([]), "none".into());
    run["outputs"][0]["facets"] = serde_json::json!({"lineage": {"inputs": [{"name": "src"}]}});
    assert_eq!(Sandbox::with(&[run]).names("downstream src"), "j out");
}
