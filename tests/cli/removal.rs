//! `events`, `unload` and `erase`.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

fn bytes_have(sandbox: &Sandbox, text: &str) -> bool {
    let files = std::fs::read_dir(sandbox.path("")).unwrap().map(|it| it.unwrap().path());
    let mut stored = files.filter(|it| it.file_name().unwrap().to_string_lossy().contains("lineage.db"));
    stored.any(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).to_lowercase().contains(text))
}

#[test]
fn events_are_listed_as_they_were_sent_a_page_at_a_time() {
    let mut run = event("build", 1, "z", "lake/dt=1");
    run["inputs"]
        .as_array_mut()
        .unwrap()
        .insert(0, json!({"namespace": "db", "name": "A", "facets": {"x": {"y": 1}}}));
    let mut test = event("check", 2, "z", "results");
    test["job"]["facets"] = json!({"jobType": {"jobType": "TEST"}});
    let job = json!({"eventTime": "2025-01-03T00:00:00Z", "job": {"namespace": "jobs", "name": "plan"}, "inputs": [{"namespace": "db", "name": "z"}]});
    let dataset = json!({"eventTime": "2025-01-04T00:00:00Z", "dataset": {"namespace": "db", "name": "z", "facets": {"x": {}}}});
    let sent = [run, test, job, dataset];
    let sandbox = Sandbox::with(&sent);
    sandbox.load(&sent[..1]);

    let first = sandbox.json("events --limit 3");
    let rest = sandbox.json(&format!("events --after {}", first["next"].as_str().unwrap()));
    let held =
        Vec::from_iter([&first, &rest].into_iter().flat_map(|page| page["events"].as_array().unwrap()));
    let bare = |held: &&Value| {
        let mut event = held["event"].clone();
        event.as_object_mut().unwrap().retain(|key, _| !["producer", "schemaURL"].contains(&key.as_str()));
        event
    };
    assert_eq!(Vec::from_iter(held.iter().map(bare)), sent);
    assert_eq!([&held[0]["commits"], &rest["next"]], [&json!([1, 2]), &Value::Null]);
    assert_eq!(
        ["events A", "events z", "events --commit 2"].map(|line| sandbox.ok(line).lines().count()),
        [1, 4, 1]
    );
}

#[test]
fn any_source_can_be_taken_back() {
    let sandbox = Sandbox::with(&[event("build", 1, "a", "b")]);
    sandbox.write("edges.csv", "source,target\nb,sheet\n");
    sandbox.write("sql/view.sql", "create view v as select x from b");
    sandbox.write("test.json", event("build", 2, "scratch", "b").to_string());
    sandbox.ok("ingest edges.csv --namespace db");
    sandbox.ok("ingest --sql sql --namespace db --at 2025-01-01");
    sandbox.ok("ingest test.json --source laptop");
    sandbox.ok("unload laptop --dry-run");
    assert_eq!(sandbox.names("downstream scratch --kind dataset"), "b sheet v");
    for (source, left) in [("laptop", "b sheet v"), ("edges", "b v"), ("sql", "b")] {
        sandbox.ok(&format!("unload {source}"));
        assert_eq!(sandbox.names("downstream a --kind dataset"), left);
    }
    assert_eq!(sandbox.names("downstream scratch --kind dataset --known-at 4"), "b sheet v");
    assert_eq!([&sandbox.json("stats")["datasets"], &sandbox.json("stats")["jobs"]], [2, 1]);
    sandbox.fails("unload laptop", &["nothing was loaded"]);
    sandbox.ok("compact --before 2025-02-01");
    sandbox.fails("unload --run build-1", &["compaction"]);
    sandbox.ok("verify");
}

#[test]
fn an_erased_text_is_in_no_answer_and_no_file() {
    let mut run = event("build", 1, "users", "export_Jane@example.com");
    run["run"] = json!({"runId": "for jane@example.com", "facets": {"link": {"url": "/u/jane%40example.com", "other": 1}}});
    let sandbox = Sandbox::with(&[run, event("build", 2, "users", "export_john@example.com")]);
    sandbox.ok("clean users --note jane@example.com");
    sandbox.write("lineage.db-journal-aside.jsonl", r#"{"eventTime":"jane@example.com"}"#);
    let asked = sandbox.json("erase --text jane@example.com --dry-run");
    assert!(
        asked["names"] == 1 && asked["notes"][0]["text"].as_str().unwrap().contains("Backups"),
        "{asked}"
    );
    assert!(bytes_have(&sandbox, "jane"));

    sandbox.ok("erase --text jane@example.com");
    sandbox.ok("erase --text john@example.com");
    assert!(!bytes_have(&sandbox, "jane"));
    let told = ["events", "overrides", "downstream users --during 2025-01 --known-at 1"]
        .map(|line| sandbox.ok(line));
    assert!(!told.concat().to_lowercase().contains("jane"), "{told:?}");
    assert_eq!(
        sandbox.names("downstream users --during 2025-01 --kind dataset"),
        "export_erased_3 export_erased_4"
    );
    sandbox.ok("verify");
}

#[test]
fn an_erased_node_leaves_no_trace_and_brings_no_edge_back() {
    let mut reads = event("build", 2, "patients", "report");
    let feeds = json!({"inputFields": [{"namespace": "db", "name": "patients", "field": "illness"}]});
    reads["outputs"][0]["facets"] = json!({"columnLineage": {"fields": {"total": feeds}}});
    reads["job"]["facets"] =
        json!({"sql": {"query": "insert into report select count(*) as total from patients"}});
    let sandbox =
        Sandbox::with(&[event("build", 1, "old", "report"), reads, event("load", 1, "feed", "patients")]);
    sandbox.ok("link patients sheet --namespace db --always");
    sandbox.ok("compact --before 2025-01-01T12:00");
    sandbox.ok("erase patients");
    assert!(!bytes_have(&sandbox, "patients") && !bytes_have(&sandbox, "illness"));
    assert!(!sandbox.ok("events").contains("patients"));
    for known in ["", " --known-at 1"] {
        sandbox.fails(&format!("show patients{known}"), &["no dataset or job"]);
        assert_eq!(sandbox.names(&format!("upstream report --kind dataset{known}")), "");
        assert_eq!(sandbox.names(&format!("downstream feed --kind dataset{known}")), "");
    }
    sandbox.ok("erase load");
    assert_eq!([&sandbox.json("stats")["jobs"], &sandbox.json("stats")["runs"]], [1, 1]);
    sandbox.ok("verify");
}

#[test]
fn an_erased_text_goes_in_any_alphabet_and_spares_the_keys_of_facets() {
    let mut run = event("build", 1, "a", "b");
    let fields = json!([{"name": "id", "description": "Ask Иван Fields"}]);
    run["outputs"][0]["facets"] = json!({"schema": {"fields": fields}});
    let sandbox = Sandbox::with(&[run]);
    sandbox.ok("erase --text иВАН");
    sandbox.ok("erase --text Fields");
    assert_eq!(sandbox.json("show b")["schema"][0]["description"], "Ask erased_2 erased_3");
}

#[test]
fn a_run_whose_id_had_the_text_is_found_by_the_id_that_is_left() {
    let with_id = |job, id: &str| {
        let mut run = event(job, 1, "a", job);
        run["run"]["runId"] = id.into();
        run
    };
    let mut child = with_id("child", "child-1");
    child["run"]["facets"] =
        json!({"parent": {"run": {"runId": "for-alice"}, "job": {"namespace": "jobs", "name": "top"}}});
    let twins = [with_id("twin", "also-alice"), with_id("twin", "also-Alice")];
    let sandbox = Sandbox::with(&[&[with_id("top", "for-alice"), child], &twins[..]].concat());
    sandbox.ok("erase --text alice");
    assert!(sandbox.ok("runs for-erased_2").contains("child-1"));
    assert!(sandbox.ok("runs also-erased_2").contains("twin"));
    assert_eq!(sandbox.run("runs for-alice").status, 1);
    sandbox.ok("verify");
}

#[test]
fn an_erased_node_takes_no_other_lineage_with_it() {
    let sandbox = Sandbox::with(&[event("load", 1, "feed", "auth.date"), event("load[1]", 1, "c", "d")]);
    sandbox.write("sql/days.sql", "create table days as select date(x) as day from w.visits group by 1");
    sandbox.write("sql/copy.sql", "create table copy as select id from auth.date");
    sandbox.ok("ingest --sql sql --namespace db --at 2025-01-01");
    sandbox.ok("erase auth.date");
    sandbox.ok("erase jobs/load");
    assert!(sandbox.ok("show days.sql --facet sql").contains("date(x)"));
    let feeding = |name| sandbox.names(&format!("upstream {name} --kind dataset"));
    assert_eq!(["db/days", "db/copy", "db/d"].map(feeding), ["w.visits", "", "c"]);
}

#[test]
fn the_jobs_that_a_log_named_after_an_erased_table_lose_its_name() {
    let sandbox = Sandbox::new();
    let rows = "2025-01-01,create table ops.dossier as select a from src\n2025-01-02,select a from ops.dossier\n\
        2025-01-03,drop table ops.dossier";
    sandbox.write("log.csv", format!("time,text\n{rows}\n"));
    sandbox.ok("ingest log.csv --as queries --namespace postgres://h");
    sandbox.ok("erase ops.dossier");
    assert!(!bytes_have(&sandbox, "dossier"));
    assert!(!sandbox.ok("events").contains("dossier"));
    sandbox.ok("verify");
}
