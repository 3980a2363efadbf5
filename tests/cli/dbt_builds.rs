//! What dbt's results, hooks and implied tables add to a manifest.
#![cfg(feature = "sql")]

use serde_json::{Value, json};

use crate::evidence::each;
use crate::sandbox::Sandbox;

/// A source feeds the table `stg`, and that the incremental model `fct`, as a build on some day has left them.
fn manifest(day: u32) -> Value {
    let model = |name: &str, kind: &str, parent: &str, table: &str| {
        json!({
            "resource_type": "model", "name": name, "alias": name, "schema": "s", "fqn": ["p", name], "build_path": "x",
            "config": {"materialized": kind}, "meta": {"owner": name}, "depends_on": {"nodes": [parent]},
            "compiled_code": format!("select id, email from {table}"),
        })
    };
    json!({
        "metadata": {"project_name": "p", "generated_at": format!("2025-01-0{day}T00:00:00Z"), "invocation_id": day.to_string()},
        "sources": {"source.p.raw.src": {"resource_type": "source", "name": "src", "schema": "raw"}},
        "nodes": {
            "model.p.stg": model("stg", "table", "source.p.raw.src", "raw.src"),
            "model.p.fct": model("fct", "incremental", "model.p.stg", "s.stg"),
            "test.p.unique": {"resource_type": "test", "name": "unique", "depends_on": {"nodes": ["model.p.stg"]}},
        },
    })
}

/// The statuses are those of `stg`, its test and `fct`.
fn results(day: u32, statuses: [&str; 3], arguments: &Value) -> Value {
    let result = |(hour, (id, status)): (usize, (&str, &str))| {
        let [start, end] = [10, 20].map(|minute| format!("2025-01-0{day}T0{hour}:{minute}:00Z"));
        let timing = json!([{"name": "execute", "started_at": start, "completed_at": end}]);
        json!({"unique_id": id, "status": status, "timing": timing, "message": "no room", "adapter_response": {"rows_affected": 7}})
    };
    let all = ["model.p.stg", "test.p.unique", "model.p.fct"].into_iter().zip(statuses).enumerate();
    json!({"metadata": {"invocation_id": day.to_string()}, "args": arguments, "results": Vec::from_iter(all.map(result))})
}

const FINE: [&str; 3] = ["success", "pass", "success"];

fn load(sandbox: &Sandbox, manifest: &Value, results: Option<Value>) {
    let folder = manifest["metadata"]["invocation_id"].as_str().unwrap();
    sandbox.write(&format!("{folder}/manifest.json"), manifest.to_string());
    results.inspect(|it| sandbox.write(&format!("{folder}/run_results.json"), it.to_string()));
    sandbox.ok(&format!("ingest --dbt {folder} --namespace db"));
}

fn build(sandbox: &Sandbox, day: u32, statuses: [&str; 3]) {
    load(sandbox, &manifest(day), Some(results(day, statuses, &json!({"which": "build"}))));
}

const INCIDENT: &str = "taint src --between 2025-01-02..2025-01-03";

#[test]
fn results_are_runs_and_say_what_to_build_again() {
    let sandbox = Sandbox::new();
    build(&sandbox, 2, FINE);
    let commands = "dbt build --indirect-selection empty --select p.stg\n\
        dbt build --indirect-selection empty --full-refresh --select p.fct\n";
    assert_eq!(sandbox.ok(&format!("{INCIDENT} --format dbt")), commands);
    assert_eq!(
        sandbox.json(&format!("{INCIDENT} --owners"))["owners"][0]["nodes"].as_array().unwrap().len(),
        2
    );
    build(&sandbox, 3, FINE);
    assert_eq!(each(&sandbox.json(INCIDENT), "nodes", "status"), "s.fct bad");
    load(&sandbox, &manifest(4), Some(results(4, FINE, &json!({"which": "run", "full_refresh": true}))));
    assert_eq!(sandbox.names(INCIDENT), "");
    sandbox.ok("unload p --at 2025-01-04T00:00:00Z");
    assert_eq!(sandbox.names(INCIDENT), "s.fct");
    sandbox.ok("verify");
}

#[test]
fn only_what_ran_can_fail() {
    for (statuses, runs, tests) in [
        (["success", "fail", "skipped"], "failed completed", 1),
        (["error", "skipped", "skipped"], "failed", 0),
        (["success", "warn", "partial success"], "failed completed completed", 1),
    ] {
        let sandbox = Sandbox::new();
        build(&sandbox, 2, statuses);
        let listed = sandbox.json("runs");
        assert_eq!(
            Vec::from_iter(listed["runs"].as_array().unwrap().iter().map(|it| it["state"].as_str().unwrap()))
                .join(" "),
            runs
        );
        assert_eq!(sandbox.json(INCIDENT)["failed_tests"].as_array().unwrap().len(), tests);
    }
    let sandbox = Sandbox::new();
    load(&sandbox, &manifest(2), Some(results(2, FINE, &json!({"which": "compile"}))));
    assert_eq!(sandbox.json("runs")["runs"], json!([]));
}

#[test]
fn a_build_that_events_report_too_is_one_run() {
    let event = |event_type: &str, minute: u32, outputs: Value| {
        json!({
            "eventType": event_type, "eventTime": format!("2025-01-02T00:{minute}:00Z"),
            "job": {"namespace": "ours", "name": "model.p.stg", "facets": {"dbt_node": {"unique_id": "model.p.stg"}}},
            "run": {"runId": "theirs", "facets": {"dbt_run": {"invocation_id": "2"}}}, "outputs": outputs,
        })
    };
    let events =
        [event("START", 10, json!([{"namespace": "db", "name": "s.stg"}])), event("FAIL", 20, json!([]))];
    for events_first in [true, false] {
        let sandbox = Sandbox::new();
        events_first.then(|| sandbox.load(&events));
        build(&sandbox, 2, ["error", "skipped", "skipped"]);
        events.chunks(1).for_each(|it| sandbox.load(it));
        let runs = sandbox.json("runs")["runs"].clone();
        assert_eq!(
            (&runs[0]["id"], &runs[0]["error"], &runs[1]),
            (&json!("theirs"), &json!("no room"), &Value::Null)
        );
        assert_eq!(sandbox.names("downstream src --kind job"), "model.p.stg");
        sandbox.ok("verify");
    }
}

#[test]
fn a_build_with_no_results_may_have_read_anything_then() {
    let sandbox = Sandbox::new();
    build(&sandbox, 1, FINE);
    build(&sandbox, 3, FINE);
    assert_eq!(sandbox.names(INCIDENT), "");
    load(&sandbox, &manifest(2), None);
    assert_eq!(each(&sandbox.json(INCIDENT), "nodes", "status"), "s.fct maybe");
}

#[test]
fn freshness_is_a_test_of_its_source() {
    let sandbox = Sandbox::new();
    let stale =
        json!({"unique_id": "source.p.raw.src", "status": "error", "max_loaded_at": "2024-12-01T00:00:00Z"});
    sandbox.write(
        "2/sources.json",
        json!({"metadata": {"generated_at": "2025-01-02T00:00:00Z"}, "results": [stale]}).to_string(),
    );
    load(&sandbox, &manifest(2), None);
    assert_eq!(sandbox.json(INCIDENT)["failed_tests"][0]["test"], "freshness");
}

#[test]
fn a_hook_has_edges_or_is_a_blind_spot_for_as_long_as_it_is_there() {
    for (hook, fed, unknown) in [
        (
            "insert into audit.log (email) select email from {{ this }} where '{{ invocation_id }}' > ''",
            "audit.log",
            0,
        ),
        ("grant select on {{ this }} to {{ var('role') }}", "", 0),
        ("insert into {{ var('log') }} select * from {{ this }}", "", 1),
    ] {
        let (sandbox, mut project) = (Sandbox::new(), manifest(2));
        project["nodes"]["model.p.fct"]["config"]["post-hook"] = json!([{"sql": hook}]);
        load(&sandbox, &project, Some(results(2, FINE, &json!({"which": "build"}))));
        build(&sandbox, 3, FINE);
        for (day, fed, unknown) in [(2, fed, unknown), (3, "", 0)] {
            let question = format!("downstream s.fct --at 2025-01-0{day}T12:00");
            assert_eq!(sandbox.names(&format!("{question} --kind dataset")), fed, "{hook}");
            assert_eq!(sandbox.json(&question)["notes"].as_array().map_or(0, Vec::len), unknown, "{hook}");
        }
    }
}

#[test]
fn an_incremental_table_keeps_a_column_that_its_model_no_longer_selects() {
    let (sandbox, mut project) = (Sandbox::new(), manifest(2));
    project["nodes"]["model.p.fct"]["compiled_code"] = "select id from s.stg".into();
    let columns = json!({"id": {"name": "id", "index": 1}, "email": {"name": "email", "index": 2}});
    sandbox.write("2/catalog.json", json!({"nodes": {"model.p.fct": {"columns": columns}}}).to_string());
    load(&sandbox, &project, None);
    assert_eq!(sandbox.names("downstream src#email"), "s.stg.email s.fct.email");
}

#[test]
fn results_that_a_later_manifest_lies_beside_keep_what_they_read() {
    let mut earlier = results(2, FINE, &json!({"which": "build"}));
    earlier["results"][2]["compiled_code"] = "select id from s.stg".into();
    let mut later = manifest(3);
    later["nodes"]["model.p.fct"]["depends_on"]["nodes"] = json!(["source.p.raw.src"]);
    for is_known in [true, false] {
        let sandbox = Sandbox::new();
        is_known.then(|| build(&sandbox, 2, FINE));
        load(&sandbox, &later, Some(earlier.clone()));
        let inputs = sandbox.json("runs s.fct")["runs"][0]["inputs"].to_string();
        assert!(inputs.contains("s.stg") && !inputs.contains("raw.src"), "{inputs}");
    }
}

#[test]
fn a_model_that_reads_without_ref_is_built_in_a_later_command() {
    let (sandbox, mut project) = (Sandbox::new(), manifest(2));
    project["nodes"]["model.p.fct"]["depends_on"] = json!({});
    project["nodes"]["model.p.fct"]["config"] = json!({"materialized": "table"});
    load(&sandbox, &project, Some(results(2, FINE, &json!({"which": "build"}))));
    let commands = sandbox.ok(&format!("{INCIDENT} --format dbt"));
    assert_eq!(Vec::from_iter(commands.lines().filter_map(|it| it.rsplit(' ').next())), ["p.stg", "p.fct"]);
}

#[test]
fn no_secret_of_a_hook_is_kept() {
    let hook = "copy {{ this }} from {{ var('at') }} secret_access_key 'hunter1'";
    let (sandbox, mut project) = (Sandbox::new(), manifest(2));
    project["nodes"]["model.p.fct"]["config"]["post-hook"] = json!([{"sql": hook}]);
    project["nodes"]["model.p.fct"]["raw_code"] =
        format!("{{{{ config(post_hook=\"{hook}\") }}}} select id from {{{{ ref('stg') }}}}").into();
    load(&sandbox, &project, None);
    let shown = ["show s.fct", "show hook.model.p.fct"].map(|it| sandbox.json(it).to_string()).concat();
    assert!(
        shown.contains("select id from {{ ref('stg') }}")
            && shown.contains("secret_access_key")
            && !shown.contains("hunter1"),
        "{shown}"
    );
}

#[test]
fn a_table_that_a_hook_fills_anew_needs_no_hand() {
    for (hook, by_hand) in [
        ("create or replace table audit.log as select email from {{ this }}", false),
        ("insert into audit.log select email from {{ this }}", true),
    ] {
        let (sandbox, mut project) = (Sandbox::new(), manifest(2));
        project["nodes"]["model.p.fct"]["config"]["post-hook"] = json!([{"sql": hook}]);
        load(&sandbox, &project, Some(results(2, FINE, &json!({"which": "build"}))));
        let commands = sandbox.run(&format!("{INCIDENT} --format dbt"));
        assert_eq!((commands.out + &commands.err).contains("audit.log"), by_hand, "{hook}");
    }
}
