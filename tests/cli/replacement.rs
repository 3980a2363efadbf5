//! Which writes replace a table, by what each producer sends.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

const TAINT: &str = "taint src --between 2025-01-01..2025-01-02 --at 2025-02-01";

/// A facet's holder in an event, its name and its body.
type Sent = (&'static str, &'static str, Value);

/// A run of `job` that writes `out` from `src`.
fn write(job: &str, day: u32, lifecycle: &str, facets: &[Sent]) -> Value {
    let mut run = event(job, day, "src", "out");
    run["outputs"][0]["facets"] = json!({"lifecycleStateChange": {"lifecycleStateChange": lifecycle}});
    for (holder, name, body) in facets {
        run.pointer_mut(holder).unwrap()["facets"][name] = body.clone();
    }
    run
}

fn by(integration: &str) -> Sent {
    ("/job", "jobType", json!({"processingType": "BATCH", "integration": integration}))
}

fn model(config: Value) -> Sent {
    ("/outputs/0", "dbt_model", json!({"config": config}))
}

fn sql(query: &str) -> Sent {
    ("/job", "sql", json!({"query": query}))
}

/// The evidence for `out` when a run has written it from bad data, and these events follow.
fn after_bad_write(later: &[Value]) -> String {
    let answer = Sandbox::with(&[&[event("first", 1, "src", "out")], later].concat()).json(TAINT);
    let code = answer["nodes"][0]["evidence"]["code"].as_str().or(answer["cleaned_by"][0]["code"].as_str());
    code.unwrap().into()
}

#[test]
fn a_lifecycle_means_what_its_producer_means() {
    let (spark, refresh) = (|| by("SPARK"), || ("/run", "dbt_run", json!({"full_refresh": true})));
    let dynamic = json!({"properties": {"spark.sql.sources.partitionOverwriteMode": "DYNAMIC"}});
    let subset = ("/outputs/0", "subset", json!({"outputCondition": {"type": "partition"}}));
    let [table, incremental, snapshot] =
        ["table", "incremental", "snapshot"].map(|it| model(json!({"materialized": it})));
    let protected = model(json!({"materialized": "incremental", "incremental": {"full_refresh": false}}));
    let window = sql("insert overwrite out select rank() over (partition by a) from src");
    for (job, lifecycle, facets, expected) in [
        ("j", "OVERWRITE", vec![], "replaced"),
        ("j", "CREATE", vec![], "replaced"),
        ("j", "ALTER", vec![], "old_rows"),
        ("j", "OVERWRITE", vec![subset], "old_rows"),
        ("app.save", "CREATE", vec![spark()], "old_rows"),
        ("app.save", "CREATE", vec![("/run", "spark_version", json!({}))], "old_rows"),
        ("app.insert_into_hive_table", "OVERWRITE", vec![spark()], "old_rows"),
        ("merge_into.insert_into_hive_table", "OVERWRITE", vec![spark(), window], "replaced"),
        (
            "app.insert",
            "OVERWRITE",
            vec![spark(), sql("INSERT OVERWRITE out PARTITION(d=1) SELECT 1")],
            "old_rows",
        ),
        ("app.insert", "OVERWRITE", vec![spark(), ("/run", "spark_properties", dynamic)], "old_rows"),
        ("app.OverwritePartitionsDynamic", "OVERWRITE", vec![spark()], "old_rows"),
        ("app.replace_data.out", "OVERWRITE", vec![spark()], "old_rows"),
        ("app.atomic_replace_table_as_select", "OVERWRITE", vec![spark()], "replaced"),
        ("app.insert.replace_table_log", "OVERWRITE", vec![spark()], "old_rows"),
        ("j", "OVERWRITE", vec![sql("insert overwrite out partition (d=1) select 1")], "old_rows"),
        (
            "j",
            "OVERWRITE",
            vec![sql("merge into out using src on true when matched then delete")],
            "old_rows",
        ),
        ("j", "OVERWRITE", vec![sql("delete from out where d = 1; insert into out select 1")], "old_rows"),
        ("j", "OVERWRITE", vec![sql("/* by */ begin;update out set x = 1")], "old_rows"),
        ("j", "OVERWRITE", vec![sql("# don't\nmerge `out` using src on true")], "old_rows"),
        ("j", "OVERWRITE", vec![sql("execute immediate 'delete from out where d = 1'")], "old_rows"),
        ("j", "OVERWRITE", vec![sql("with s as (select 1) delete out where d = 1")], "old_rows"),
        (
            "j",
            "OVERWRITE",
            vec![sql("insert overwrite out select 'delete', t.merge from t\n-- merge into")],
            "replaced",
        ),
        ("j", "CREATE", vec![sql("create table if not exists out as select 1")], "old_rows"),
        ("m", "", vec![by("DBT"), table.clone()], "replaced"),
        ("m", "", vec![by("AIRFLOW"), table.clone()], "old_rows"),
        ("m", "", vec![spark(), table], "old_rows"),
        ("m", "", vec![incremental.clone()], "old_rows"),
        ("m", "", vec![incremental, refresh()], "replaced"),
        ("m", "", vec![protected, refresh()], "old_rows"),
        ("m", "", vec![snapshot, refresh()], "old_rows"),
    ] {
        assert_eq!(
            after_bad_write(&[write(job, 3, lifecycle, &facets)]),
            expected,
            "{job} {lifecycle} {facets:?}"
        );
    }
}

#[test]
fn a_table_with_known_partitions_is_not_overwritten_whole_by_spark() {
    let mut reader = event("report", 9, "out", "x");
    reader["inputs"][0]["inputFacets"] = json!({"subset": {"inputCondition": {"type": "partition"}}});
    reader["outputs"] = json!([]);
    assert_eq!(after_bad_write(&[write("app.insert", 3, "OVERWRITE", &[by("SPARK")]), reader]), "old_rows");
}

#[test]
fn a_run_that_names_no_input_is_weak_evidence() {
    let silent = |job, lifecycle| {
        let mut run = write(job, 3, lifecycle, &[]);
        run["inputs"] = json!([]);
        after_bad_write(&[run])
    };
    assert_eq!([silent("ddl", "CREATE"), silent("ddl", "TRUNCATE")], ["old_rows", "replaced"]);
    assert_eq!(silent("first", "OVERWRITE"), "old_rows");
}

#[test]
fn the_first_write_after_a_completed_drop_replaces() {
    let (create, drop) =
        (|day| write("app.save", day, "CREATE", &[by("SPARK")]), |day| write("ddl", day, "DROP", &[]));
    let mut failed = drop(2);
    failed["eventType"] = json!("FAIL");
    assert_eq!(after_bad_write(&[drop(2), create(3)]), "replaced");
    assert_eq!(after_bad_write(&[failed, create(3)]), "old_rows");
    assert_eq!(after_bad_write(&[drop(1), create(3)]), "old_rows");
    let sandbox = Sandbox::with(&[create(1), drop(2)]);
    assert_eq!(
        (sandbox.names(TAINT), &sandbox.json(TAINT)["gone"][0]["name"]),
        (String::new(), &json!("out"))
    );

    let sandbox = Sandbox::with(&[create(1), drop(2), create(3), create(4)]);
    assert_eq!(sandbox.json("trace out --all")["writes"].as_array().unwrap().len(), 2);
}

#[test]
fn a_doubt_reaches_all_that_is_built_on_it_until_someone_settles_it() {
    let mut copy = event("copy", 2, "out", "copy");
    copy["outputs"][0]["facets"] = json!({"lifecycleStateChange": {"lifecycleStateChange": "OVERWRITE"}});
    let mut again = copy.clone();
    (again["run"]["runId"], again["eventTime"]) = (json!("again"), json!("2025-01-05T00:00:00Z"));
    let spark = |day| write("app.insert", day, "OVERWRITE", &[by("SPARK")]);
    let sandbox = Sandbox::with(&[spark(1), copy, spark(3), again]);
    let doubted = || sandbox.json(TAINT)["nodes"].as_array().unwrap().len();
    assert_eq!(doubted(), 2);
    sandbox.ok("clean out --at 2025-01-04");
    assert_eq!((doubted(), &sandbox.json(TAINT)["notes"]), (0, &json!([])));
    sandbox.ok("revoke 1");
    assert_eq!(doubted(), 2);
}

#[test]
fn clean_ends_a_taint_from_its_time_on() {
    let sandbox = Sandbox::with(&[
        event("j", 1, "src", "out"),
        event("k", 2, "out", "early"),
        event("l", 9, "out", "late"),
    ]);
    assert_eq!(sandbox.names(TAINT), "early late out");
    sandbox.ok("clean out --at 2025-01-05 --note deleted");
    assert_eq!(
        (sandbox.names(TAINT), &sandbox.json(TAINT)["cleaned_by"][0]["code"]),
        ("early".into(), &json!("by_hand"))
    );
    assert!(sandbox.ok("overrides").contains("clean   out"));
    sandbox.fails("clean j", &["only a dataset"]);
}

#[test]
fn a_run_that_leaves_a_side_out_may_have_done_what_its_job_does() {
    let status = |side: &str, outcome: &str| {
        let mut silent = event("j", 3, "src", "out");
        (silent[side], silent["eventType"]) = (json!([]), json!(outcome));
        let sandbox = Sandbox::with(&[event("j", 1, "src", "out"), silent]);
        sandbox.json("taint src --between 2025-01-02..2025-01-05")["nodes"][0]["evidence"]["code"].clone()
    };
    assert_eq!([status("inputs", "COMPLETE"), status("outputs", "FAIL")], ["silent_run", "possible_write"]);
    assert_eq!(status("outputs", "COMPLETE"), Value::Null);
}
