//! What makes an incident quick: runs as the cause, comparing runs, readers, and failed tests.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

fn column(list: &Value, pointer: &str) -> String {
    let cells = list.as_array().unwrap().iter().map(|it| it.pointer(pointer).unwrap().as_str().unwrap());
    Vec::from_iter(cells).join(" ")
}

fn under(parent: &str, mut run: Value) -> Value {
    run["run"]["facets"] =
        json!({"parent": {"run": {"runId": parent}, "job": {"namespace": "jobs", "name": "app"}}});
    run
}

fn test(day: u32, table: &str, success: bool) -> Value {
    let mut run = event("check", day, table, "");
    let assertions = json!([{"assertion": "unique", "column": "id", "success": success}]);
    run["inputs"][0]["inputFacets"] = json!({"dataQualityAssertions": {"assertions": assertions}});
    run["outputs"] = json!([]);
    run
}

#[test]
fn taint_takes_several_datasets() {
    let sandbox =
        Sandbox::with(&[event("j", 2, "a1", "a2"), event("k", 9, "a2", "c"), event("l", 2, "b", "d")]);
    let answer = sandbox.json("taint a* b --between 2025-01-01..2025-01-03");
    assert_eq!(column(&answer["starts"], "/name"), "a1 a2 b");
    assert_eq!(column(&answer["nodes"], "/name"), "a2 c d");
}

#[test]
fn an_edge_has_no_runs_at_the_times_when_no_job_joins_its_ends() {
    for link in ["a b", "a old", "a other", "reader b"] {
        let old = [event("old", 2, "a", "b"), event("old", 4, "x", "b")];
        let others = [event("other", 1, "z", "b"), event("reader", 1, "a", "c")];
        let sandbox = Sandbox::with(&[&old[..], &others].concat());
        sandbox.ok(&format!("link {link} --from 2025-01-04"));
        let answer = sandbox.json("taint a --between 2025-01-05");
        let b = answer["nodes"].as_array().unwrap().iter().find(|it| it["name"] == "b");
        assert_eq!(b.map(|it| it["evidence"]["code"].clone()), Some("no_runs".into()), "{link}");
    }
    let sandbox = Sandbox::with(&[event("old", 2, "a", "b"), event("old", 4, "x", "y")]);
    sandbox.ok("link a b --from 2025-01-02");
    assert_eq!(sandbox.names("taint a --between 2025-01-03"), "");
}

#[test]
fn a_reader_that_was_first_heard_of_after_the_bad_time_is_a_doubt() {
    let sandbox =
        Sandbox::with(&[event("new", 5, "a", "b"), event("old", 1, "a", "c"), event("old", 5, "a", "c")]);
    let answer = sandbox.json("taint a --between 2025-01-03");
    assert_eq!(
        (column(&answer["nodes"], "/name"), column(&answer["notes"], "/code")),
        ("".into(), "no_runs".into())
    );
    assert!(column(&answer["notes"], "/text").contains("no lineage of new, b before 2025-01-04"), "{answer}");
    assert_eq!(sandbox.json("taint a --between 2025-01-06")["notes"], json!([]));
}

#[test]
fn taint_takes_a_run_and_those_that_it_started() {
    let runs = [under("night", event("j", 2, "src", "a")), under("night", event("k", 2, "src", "b"))];
    let sandbox =
        Sandbox::with(&[&runs[..], &[event("early", 1, "a", "x"), event("late", 3, "a", "y")]].concat());
    let answer = sandbox.json("taint j-2");
    assert_eq!(column(&answer["nodes"], "/evidence/code"), "bad_run read");
    assert_eq!(
        (column(&answer["rerun"], "/0/name"), column(&answer["readers"], "/id")),
        ("j late".into(), "late-3".into())
    );
    assert_eq!(
        (sandbox.names("taint night"), sandbox.names("taint b --run night")),
        ("a b y".into(), "b".into())
    );
    sandbox.fails("taint x --run night", &["none of those"]);
    sandbox.fails("taint nothing", &["no run nothing"]);
    assert_eq!(sandbox.run("taint a").status, 2);
}

#[test]
fn each_status_has_its_evidence() {
    let mut failed = event("f", 2, "src", "half");
    (failed["eventType"], failed["run"]["facets"]) =
        (json!("FAIL"), json!({"errorMessage": {"message": "boom\n at x"}}));
    let view = json!({"namespace": "db", "name": "view", "facets": {"datasetType": {"datasetType": "VIEW"}}});
    let sandbox = Sandbox::with(&[failed, json!({"eventTime": "2025-01-01T00:00:00Z", "dataset": view})]);
    sandbox.pipe("ingest - --as csv --namespace db", "source,target\nsrc,sheet\nsrc,view\n");
    let answer = sandbox.json("taint src --between 2025-01-01..");
    assert_eq!(column(&answer["nodes"], "/evidence/code"), "possible_write no_runs view");
    assert_eq!(answer["nodes"][0]["evidence"]["text"], "f read src and failed: boom …");
    for line in ["show half", "show f", "trace half", "runs f-2"] {
        assert!(sandbox.ok(line).contains("boom"), "{line}");
    }
    sandbox.fails("clean view", &["its sources"]);
}

#[test]
fn a_failed_test_stands_until_it_passes_and_is_no_reader() {
    let sandbox = Sandbox::with(&[
        event("j", 1, "src", "a"),
        test(2, "a", false),
        event("k", 3, "a", "b"),
        test(5, "a", true),
    ]);
    for line in ["show a", "trace b", "taint src --between 2025-01-01.."] {
        let failed = |at| column(&sandbox.json(&format!("{line} --at {at}"))["failed_tests"], "/test");
        assert_eq!([failed("2025-01-04"), failed("2025-01-06")], ["unique", ""], "{line}");
    }
    assert_eq!(column(&sandbox.json("runs a --readers")["runs"], "/id"), "k-3");
    assert_eq!(column(&sandbox.json("taint a --between 2025-01-01..")["readers"], "/id"), "k-3");
    sandbox.ok("retire check --at 2025-01-03");
    assert_eq!(sandbox.json("show a --at 2025-01-04")["failed_tests"], json!([]));
}

#[test]
fn readers_are_found_through_views_while_those_hold_the_table() {
    let define = |day, source| {
        let mut run = event("define", day, source, "v");
        run["outputs"][0]["facets"] = json!({"datasetType": {"datasetType": "VIEW"}});
        run
    };
    let sandbox = Sandbox::with(&[
        define(1, "a"),
        event("use", 2, "v", "x"),
        define(3, "b"),
        event("use", 4, "v", "x"),
        event("far", 2, "x", "y"),
    ]);
    assert_eq!(column(&sandbox.json("runs a --readers")["runs"], "/id"), "use-2 define-1");
    let none = sandbox.json("runs y --readers");
    assert!(column(&none["notes"], "/text").contains("from 2025-01-01T00:00:00Z on"), "{none}");
}

#[test]
fn diff_tells_how_runs_and_their_code_differ() {
    let run = |day, input, query, rows| {
        let mut run = event("j", day, input, "out");
        run["job"]["facets"] = json!({"sql": {"query": query}, "sourceCodeLocation": {"version": "abc"}});
        run["outputs"][0]["outputFacets"] = json!({"outputStatistics": {"rowCount": rows}});
        run
    };
    let sandbox = Sandbox::with(&[
        run(1, "a", "select x\nfrom t", 9),
        run(2, "a", "select y\nfrom t", 9),
        run(3, "b", "select y\nfrom t", 1),
    ]);
    assert_eq!(column(&sandbox.json("diff j-1 j-3")["changes"], "/what"), "sql input input output_rows");
    assert!(sandbox.ok("diff j-1 j-2").contains("-select x\n+select y\n from t"));
    let changes = &sandbox.json("diff out --upstream --from 2025-01-01")["job_changes"];
    assert_eq!(
        (column(changes, "/what"), column(changes, "/time")),
        ("sql".into(), "2025-01-02T00:00:00Z".into())
    );
    sandbox.fails("diff j-1 j-9", &["no run j-9"]);
}

#[test]
fn a_stream_that_is_split_over_two_jobs_is_noted_until_they_are_linked() {
    let (mut reads, mut writes) =
        (under("app", event("read", 1, "taps", "")), under("app", event("write", 2, "", "trips")));
    (reads["outputs"], writes["inputs"], reads["eventType"]) = (json!([]), json!([]), json!("START"));
    reads["job"]["facets"] = json!({"jobType": {"processingType": "STREAMING"}});
    let sandbox = Sandbox::with(&[reads, writes]);
    let lines = [
        "downstream taps --kind dataset",
        "upstream trips",
        "path taps trips",
        "trace trips",
        "taint taps --between 2025-01-01..",
    ];
    let is_noted =
        |line: &&str| column(&sandbox.json(line)["notes"], "/text").contains("taps may feed trips");
    assert_eq!(lines.iter().find(|line| !is_noted(line)), None);
    sandbox.ok("link job:read job:write --always");
    assert_eq!(lines.into_iter().find(is_noted), None);
}
