//! DataHub's files, in and out.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

pub fn table(name: &str) -> String {
    format!("urn:li:dataset:(urn:li:dataPlatform:hive,{name},PROD)")
}

pub fn field(name: &str, column: &str) -> String {
    format!("urn:li:schemaField:({},{column})", table(name))
}

/// An aspect as it was seen on a day of January 2025. An array is a patch.
pub fn proposal(day: i64, urn: &str, aspect: &str, body: Value) -> Value {
    json!({
        "entityUrn": urn, "aspectName": aspect, "changeType": if body.is_array() { "PATCH" } else { "UPSERT" },
        "aspect": {"json": body}, "systemMetadata": {"lastObserved": 1_735_603_200_000 + day * 86_400_000},
    })
}

pub fn built(day: i64, name: &str, from: &[&str]) -> Value {
    let upstreams = Vec::from_iter(from.iter().map(|it| json!({"dataset": table(it)})));
    proposal(day, &table(name), "upstreamLineage", json!({"upstreams": upstreams}))
}

pub fn loaded(files: &[&[Value]]) -> Sandbox {
    let sandbox = Sandbox::new();
    for records in files {
        sandbox.write("dump.json", json!(records).to_string());
        sandbox.ok("ingest --as datahub dump.json");
    }
    sandbox
}

#[test]
fn dumps_make_one_history_in_any_order() {
    let patch = json!([
        {"op": "remove", "path": format!("/upstreams/{}", table("b"))},
        {"op": "add", "path": "/upstreams/urn%3Ali%3Adataset%3A%28urn%3Ali%3AdataPlatform%3Ahive%2Cd%2CPROD%29", "value": {}},
    ]);
    let dumps: [&[Value]; 4] = [
        &[built(1, "t", &["wrong"]), built(1, "t", &["a"])],
        &[built(3, "t", &["b", "c"])],
        &[proposal(5, &table("t"), "upstreamLineage", patch)],
        &[proposal(7, &table("t"), "status", json!({"removed": true}))],
    ];
    for order in [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1]] {
        let sandbox = loaded(&order.map(|at| dumps[at]));
        let upstream =
            [2, 4, 6, 8].map(|day| sandbox.names(&format!("upstream {} --at 2025-01-0{day}", table("t"))));
        assert_eq!(upstream, ["a", "b c", "c d", ""], "{order:?}");
    }
}

#[test]
fn lineage_goes_through_jobs_and_columns_to_dashboards() {
    let job = "urn:li:dataJob:(urn:li:dataFlow:(airflow,daily,prod),load)";
    let (chart, run) = ("urn:li:chart:(looker,sales)", "urn:li:dataProcessInstance:r1");
    let columns = json!([{"upstreams": [field("a", "[version=2.0].[type=string].id")], "downstreams": [field("b", "key")]}]);
    let snapshot = json!({"urn": "urn:li:dashboard:(looker,board)", "aspects": [{"com.linkedin.DashboardInfo": {"charts": [chart]}}]});
    let sandbox = loaded(&[&[
        proposal(
            1,
            job,
            "dataJobInputOutput",
            json!({"inputDatasets": [table("a")], "outputDatasetEdges": [{"destinationUrn": table("b")}], "fineGrainedLineages": columns}),
        ),
        proposal(1, chart, "chartInfo", json!({"inputs": [{"string": table("b")}]})),
        json!({"proposedSnapshot": {"com.linkedin.DashboardSnapshot": snapshot}}),
        proposal(
            2,
            run,
            "dataProcessInstanceRunEvent",
            json!({"timestampMillis": 1_735_776_000_000_i64, "status": "COMPLETE", "result": {"type": "FAILURE"}}),
        ),
        proposal(2, run, "dataProcessInstanceRelationships", json!({"parentTemplate": job})),
    ]]);
    assert_eq!(sandbox.names("downstream a --kind dataset"), "b sales board");
    assert_eq!(sandbox.names("downstream a --column id"), "b.key");
    assert_eq!(sandbox.json("runs daily.load")["runs"][0]["state"], "failed");
}

#[test]
fn a_patch_keeps_the_tags_and_owners_that_it_does_not_name() {
    let add = |path: &str| json!([{"op": "add", "path": path, "value": {}}]);
    let sandbox = loaded(&[
        &[
            proposal(1, &table("t"), "globalTags", json!({"tags": [{"tag": "urn:li:tag:pii"}]})),
            proposal(1, &table("t"), "ownership", json!({"owners": [{"owner": "urn:li:corpGroup:finance"}]})),
        ],
        &[
            proposal(2, &table("t"), "globalTags", add("/tags/urn:li:tag:gold")),
            proposal(2, &table("t"), "ownership", add("/owners/urn:li:corpGroup:growth/DATAOWNER")),
        ],
    ]);
    assert_eq!(
        ["tag:pii", "tag:gold", "owner:finance", "owner:growth"]
            .map(|it| sandbox.names(&format!("select {it}"))),
        ["t"; 4]
    );
}

#[test]
fn siblings_are_one_table_and_a_rule_joins_it_to_events() {
    let model = "urn:li:dataset:(urn:li:dataPlatform:dbt,orders,PROD)";
    let sandbox = loaded(&[&[
        proposal(1, model, "upstreamLineage", json!({"upstreams": [{"dataset": table("raw")}]})),
        proposal(1, &table("orders"), "upstreamLineage", json!({"upstreams": [{"dataset": model}]})),
    ]]);
    sandbox.load(&[event("report", 2, "orders", "revenue")]);
    sandbox.write("rules.toml", "[[rename]]\nnamespace = 'datahub://hive/PROD'\nto_namespace = 'db'\n");
    sandbox.ok("naming rules.toml");
    assert_eq!(sandbox.names(&format!("downstream {} --kind dataset", table("raw"))), "orders revenue");
}

#[test]
fn a_bad_aspect_ends_no_edge() {
    let sandbox = loaded(&[&[built(1, "t", &["a"])]]);
    for body in [
        json!({"upstreams": [{"dataset": "a"}]}),
        json!({"upstreams": "a"}),
        json!({"value": "a"}),
        json!([{"op": "test", "path": "/upstreams"}]),
        Value::Null,
    ] {
        sandbox.write("bad.json", json!([proposal(2, &table("t"), "upstreamLineage", body)]).to_string());
        sandbox.fails(
            "ingest --as datahub bad.json",
            &["bad.json, line 1", "upstreamLineage of urn:li:dataset"],
        );
        sandbox.ok("ingest --as datahub bad.json --skip-invalid --allow-empty");
        assert_eq!(sandbox.names("upstream t"), "a");
    }
}

#[test]
fn an_export_loads_to_the_same_lineage() {
    let sandbox = Sandbox::with(&[event("daily.build", 1, "a,(1)", "b"), event("report", 2, "b", "c")]);
    sandbox.ok("export out --format datahub");
    sandbox.ok("ingest --as datahub out/datahub.json --db copy.db");
    assert_eq!(sandbox.names("upstream c --kind dataset --db copy.db"), "b a,(1)");
}

#[test]
fn a_time_is_read_as_a_float_and_as_text() {
    for millis in [json!(1_735_776_000_000.0), json!("1735776000000")] {
        let mut record = built(0, "t", &["a"]);
        record["systemMetadata"]["lastObserved"] = millis;
        let sandbox = loaded(&[&[record]]);
        assert_eq!([1, 2].map(|day| sandbox.names(&format!("upstream t --at 2025-01-0{day}"))), ["", "a"]);
    }
}

#[test]
fn dumps_in_one_file_give_the_history_of_dumps_apart() {
    let removed = proposal(5, &table("t"), "status", json!({"removed": true}));
    let tagged = proposal(9, &table("t"), "globalTags", json!({"tags": []}));
    let sandbox =
        loaded(&[&[tagged, built(3, "t", &["b"]), built(1, "t", &["a"]), removed, built(7, "t", &["c"])]]);
    let upstream = [2, 4, 6, 8].map(|day| sandbox.names(&format!("upstream t --at 2025-01-0{day}")));
    assert_eq!(upstream, ["a", "b", "", "c"]);
}

#[test]
fn a_sibling_erases_no_tag_and_a_removed_model_drops_no_table() {
    let model = "urn:li:dataset:(urn:li:dataPlatform:dbt,t,PROD)";
    let sandbox = loaded(&[&[
        proposal(1, model, "siblings", json!({"siblings": [table("t")]})),
        proposal(1, model, "globalTags", json!({"tags": [{"tag": "urn:li:tag:pii"}]})),
        proposal(2, &table("t"), "globalTags", json!({"tags": [{"tag": "urn:li:tag:gold"}]})),
        proposal(3, model, "status", json!({"removed": true})),
    ]]);
    assert_eq!(["pii", "gold"].map(|tag| sandbox.names(&format!("select tag:{tag}"))), ["t"; 2]);
    sandbox.ok("export out --format datahub");
    let exported = std::fs::read_to_string(sandbox.path("out/datahub.json")).unwrap();
    assert!(exported.contains(r#""removed":false"#) && !exported.contains(r#""removed":true"#), "{exported}");
}

#[test]
fn the_jobs_that_a_job_follows_outlast_its_runs_and_a_patch_of_its_tables() {
    let [before, job] =
        ["before", "load"].map(|it| format!("urn:li:dataJob:(urn:li:dataFlow:(airflow,d,prod),{it})"));
    let run = |aspect, body| proposal(2, "urn:li:dataProcessInstance:r", aspect, body);
    let set = json!([{"op": "add", "path": "/inputDatasetEdges", "value": [{"destinationUrn": table("c")}]}]);
    let sandbox = loaded(&[&[
        proposal(
            1,
            &job,
            "dataJobInputOutput",
            json!({"inputDatasets": [table("a")], "inputDatajobs": [before]}),
        ),
        run("dataProcessInstanceRelationships", json!({"parentTemplate": job})),
        run("dataProcessInstanceInput", json!({"inputs": [table("b")]})),
        run(
            "dataProcessInstanceRunEvent",
            json!({"timestampMillis": 1_735_776_000_000_i64, "status": "COMPLETE"}),
        ),
        proposal(4, &job, "dataJobInputOutput", set),
    ]]);
    sandbox.ok("retire d.load --at 2025-01-06");
    let of = |kind| {
        [3, 5, 7].map(|day| sandbox.names(&format!("upstream d.load --kind {kind} --at 2025-01-0{day}")))
    };
    assert_eq!([of("job"), of("dataset")], [["d.before", "d.before", ""], ["b", "c", ""]]);
}

#[test]
fn an_export_has_the_columns_of_charts_and_dashboards_in_dashboards() {
    let (chart, [inner, outer]) =
        ("urn:li:chart:(looker,c)", ["inner", "outer"].map(|it| format!("urn:li:dashboard:(looker,{it})")));
    let sandbox = loaded(&[&[
        proposal(
            1,
            chart,
            "inputFields",
            json!({"fields": [{"schemaFieldUrn": field("t", "id"), "schemaField": {"fieldPath": "key"}}]}),
        ),
        proposal(1, &outer, "dashboardInfo", json!({"dashboards": [{"destinationUrn": inner}]})),
    ]]);
    sandbox.ok("export out --format datahub");
    sandbox.ok("ingest --as datahub out/datahub.json --db copy.db");
    assert_eq!(
        ["t --column id", "inner"].map(|it| sandbox.names(&format!("downstream {it} --db copy.db"))),
        ["c.key", "outer"]
    );
}

#[test]
fn the_parts_of_a_run_may_come_in_different_loads() {
    let job = "urn:li:dataJob:(urn:li:dataFlow:(airflow,daily,prod),load)";
    let part = |aspect: &str, body| {
        [proposal(1, "urn:li:dataProcessInstance:r1", &format!("dataProcessInstance{aspect}"), body)]
    };
    let parts = [
        part("Relationships", json!({"parentTemplate": job})),
        part("Input", json!({"inputs": [table("a")]})),
        part("RunEvent", json!({"timestampMillis": 1_735_700_000_000_i64, "status": "COMPLETE"})),
        part("Output", json!({"outputs": [table("b")]})),
    ];
    for order in [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1]] {
        let sandbox = loaded(&order.map(|at| &parts[at][..]));
        assert_eq!(sandbox.names(&format!("downstream {} --kind dataset", table("a"))), "b", "{order:?}");
        assert_eq!(sandbox.json("runs")["runs"][0]["state"], "completed");
        sandbox.ok("verify");
    }
}
