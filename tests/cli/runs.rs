//! Runs, incidents and compaction.

use serde_json::Value;

use crate::sandbox::{Sandbox, event};

/// `first` makes b from a, and `second` c from b, on alternate days.
fn chain() -> Sandbox {
    let days = [1, 3, 5].map(|day| [event("first", day, "a", "b"), event("second", day + 1, "b", "c")]);
    Sandbox::with(days.as_flattened())
}

/// The text at `pointer` in each item of a list.
fn each(list: &Value, pointer: &str) -> String {
    let texts = list.as_array().unwrap().iter().map(|it| it.pointer(pointer).unwrap().as_str().unwrap());
    texts.collect::<Vec<_>>().join(" ")
}

fn ids(sandbox: &Sandbox, line: &str) -> String {
    each(&sandbox.json(line)["runs"], "/id")
}

#[test]
fn runs_are_filtered_and_paged() {
    let (sandbox, mut failure) = (chain(), event("first", 7, "a", "b"));
    failure["eventType"] = "FAIL".into();
    sandbox.load(&[failure]);
    assert_eq!(ids(&sandbox, "runs b --state failed"), "first-7");
    assert_eq!(ids(&sandbox, "runs b --readers --during 2025-01-02..2025-01-06"), "second-4 second-2");
    assert_eq!(ids(&sandbox, "runs second-4"), "second-4");

    let page = sandbox.json("runs --limit 4");
    assert_eq!(each(&page["runs"], "/id"), "first-7 second-6 first-5 second-4");
    let next = page["next"].as_str().unwrap();
    assert_eq!(ids(&sandbox, &format!("runs --after {next}")), "first-3 second-2 first-1");
    sandbox.fails("runs --after 12", &["not where a page"]);
}

#[test]
fn a_trace_follows_what_each_run_read() {
    let sandbox = chain();
    let writes = |line| each(&sandbox.json(line)["writes"], "/run/id");
    assert_eq!(writes("trace c --at 2025-01-05"), "second-4 first-3");
    assert_eq!(writes("trace c --at 2025-01-05 --all"), "second-4 second-2 first-3 first-1");
    sandbox.fails("trace first", &["name a dataset"]);
}

#[test]
fn taint_lingers_where_no_write_replaces() {
    let sandbox = chain();
    for (day, statuses) in [(4, "bad bad"), (6, "maybe maybe")] {
        let taint = sandbox.json(&format!("taint a --between 2025-01-03 --at 2025-01-0{day}"));
        assert_eq!(each(&taint["nodes"], "/status"), statuses);
        assert_eq!(each(&taint["readers"], "/id"), "first-3");
        assert_eq!(each(&taint["rerun"], "/0/name"), "first second");
    }
}

#[test]
fn compaction_archives_what_it_removes() {
    let sandbox = chain();
    assert_eq!(sandbox.json("compact --before 2025-01-05 --archive old --dry-run")["runs_removed"], 4);
    assert!(!sandbox.path("old").exists());
    assert_eq!(sandbox.json("compact --before 2025-01-05 --archive old --hold c")["runs_removed"], 2);
    assert_eq!(ids(&sandbox, "runs"), "second-6 first-5 second-4 second-2");
    assert_eq!(sandbox.json("runs first")["summaries"][0]["completed"], 2);
    assert_eq!(sandbox.names("downstream a --at 2025-01-02 --kind dataset"), "b c");

    sandbox.ok("ingest old");
    assert_eq!(ids(&sandbox, "runs first"), "first-5");
    sandbox.ok("ingest old --db old.db");
    assert_eq!(ids(&sandbox, "runs --db old.db"), "first-3 first-1");
}

#[test]
fn a_faulty_policy_removes_nothing() {
    let sandbox = chain();
    sandbox.write("file", "");
    sandbox.fails("compact --before 2999-01-01", &["in the future"]);
    sandbox.fails("compact --keep 1d --namespace job=90d", &["jobs are in [jobs]"]);
    sandbox.fails("compact --keep 1d --hold missing", &["missing"]);
    sandbox.fails("compact --keep 1d --archive file/old", &["cannot write the archive"]);
    sandbox.fails("compact --before 2025-01-02 --forget-before 2025-01-04", &["forget less"]);
    assert_eq!(ids(&sandbox, "runs first"), "first-5 first-3 first-1");
}

#[test]
fn taint_names_owners_and_warns_of_a_window_that_ends_too_soon() {
    let mut report = event("report", 3, "rates", "totals");
    report["outputs"][0]["facets"] = serde_json::json!({"ownership": {"owners": [{"name": "finance"}]}});
    report["job"]["facets"] = serde_json::json!({"ownership": {"owners": [{"name": "ops"}]}});
    let sandbox =
        Sandbox::with(&[event("load", 1, "feed", "rates"), report, event("load", 5, "feed", "rates")]);
    let mut start = event("load", 1, "feed", "rates");
    (start["eventType"], start["eventTime"]) = ("START".into(), "2024-12-31T23:00:00Z".into());
    sandbox.load(&[start]);
    assert!(sandbox.run("taint rates --between 2024-12-31T23:00..2025-01-01").err.contains("No run wrote"));
    let warning = sandbox.run("taint rates --between 2025-01-01").err;
    assert!(warning.contains("No run wrote it in 2025-01-02T00:00:00Z..2025-01-05T00:00:00Z"), "{warning}");
    let whole = "taint rates --between 2025-01-01..2025-01-05 --owners";
    assert_eq!(sandbox.run(whole).err, "");
    assert_eq!(each(&sandbox.json(whole)["owners"], "/owner"), "finance ops");
    assert!(sandbox.ok(&format!("{whole} --format csv")).contains(",finance\n"));
}
