//! Naming rules, aliases, and jobs that are not what they seem.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

fn codes(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap()).collect()
}

fn overwriting(mut event: Value) -> Value {
    event["outputs"][0]["facets"] = json!({"lifecycleStateChange": {"lifecycleStateChange": "OVERWRITE"}});
    event
}

fn mend(sandbox: &Sandbox) {
    sandbox.write("naming.toml", sandbox.ok("doctor --naming"));
    sandbox.ok("naming naming.toml");
    assert_eq!(sandbox.ok("doctor --naming"), sandbox.ok("naming"));
    let findings = sandbox.json("doctor")["findings"].clone();
    assert!(findings.as_array().unwrap().iter().all(|it| it["mended_by_rules"] == false), "{findings}");
    sandbox.ok("verify");
}

fn looping() -> Sandbox {
    let copy = |day| if day % 2 == 0 { event("copy", day, "a", "x") } else { event("copy", day, "b", "y") };
    Sandbox::with(&Vec::from_iter((1..=5).map(copy)))
}

#[test]
fn a_look_alike_has_a_note_until_it_is_joined() {
    let sandbox = Sandbox::new();
    let events = json!([event("land", 1, "till", "RAW.SALES"), event("sum", 2, "raw.sales", "takings")]);
    assert!(
        sandbox
            .pipe("ingest -", &events.to_string())
            .err
            .contains("db/RAW.SALES and db/raw.sales look like one table")
    );
    for question in [
        "downstream till",
        "upstream takings",
        "path till takings",
        "trace takings",
        "taint till --between 2025-01-01..",
    ] {
        assert_eq!(codes(&sandbox.json(question)["notes"]), ["look_alike"], "{question}");
    }
    assert_eq!(codes(&sandbox.json("upstream RAW.SALES")["notes"]), [""; 0]);
    mend(&sandbox);
    assert_eq!(sandbox.names("downstream till --kind dataset"), "raw.sales takings");
    assert_eq!(codes(&sandbox.json("downstream till")["notes"]), [""; 0]);
    assert_eq!(sandbox.names("downstream till --kind dataset --known-at 1"), "RAW.SALES");
}

#[test]
fn a_dry_run_says_what_would_be_joined_and_a_bad_file_its_line() {
    let sandbox = Sandbox::with(&[event("land", 1, "src", "t/day=1"), event("sum", 2, "t", "total")]);
    sandbox.write("off.toml", "standard = false");
    assert_eq!(sandbox.json("naming off.toml")["parted"][0]["names"][0]["name"], "t/day=1");
    let change = sandbox.json("naming --standard --dry-run");
    assert_eq!(
        (&change["joined"][0]["node"]["name"], &change["joined"][0]["names"][0]["name"]),
        (&json!("t"), &json!("t/day=1"))
    );
    sandbox.write("typo.toml", "standard = true\n\n[[case]]\nignor = true\n");
    sandbox.fails("naming typo.toml", &["typo.toml", "line 4", "ignor"]);
    sandbox.write("endless.toml", "[[rename]]\nname = '*'\nto_name = 'x${1}'\n");
    sandbox.fails("naming endless.toml", &["without end"]);
    assert_eq!(sandbox.json("naming")["commit"], 2);
    sandbox.write("idle.toml", "\u{feff}standard = true\r\n[[jobs]]\r\nname = 'lnad'\r\nare = 'one_off'\r\n");
    assert!(sandbox.ok("naming idle.toml").contains("at these lines: 2."));
}

#[test]
fn the_doctor_joins_no_different_tables() {
    let mut events =
        vec![event("a", 1, "eu.orders", "us.orders"), event("b", 1, "lake/table=x", "lake/table=y")];
    events.extend((1..5).map(|day| event("backup", day, "orders", &format!("orders_2025010{day}"))));
    let mut topics = event("c", 1, "Clicks", "clicks");
    for side in ["inputs", "outputs"] {
        topics[side][0]["namespace"] = json!("kafka://broker:9092");
    }
    let sandbox = Sandbox::with(&[events, vec![topics]].concat());
    assert_eq!(sandbox.ok("doctor --naming"), "");
    assert!(codes(&sandbox.json("doctor")["findings"]).iter().all(|it| *it == "never_read"));
}

#[test]
fn dates_at_the_ends_of_names_become_partitions() {
    let days = (1..4).flat_map(|day| {
        [
            event("land", day, "src", &format!("log*/2025/01/0{day}")),
            event("shard", day, &format!("log*/2025/01/0{day}"), &format!("ga_2025010{day}")),
        ]
    });
    let sandbox = Sandbox::with(&Vec::from_iter(days));
    mend(&sandbox);
    assert_eq!(sandbox.names("downstream src --kind dataset"), "log* ga");
    assert_eq!(
        sandbox.json("taint log*/2025/01/02 --between 2025-01-01..")["nodes"][0]["partitions"],
        json!(["year=2025/month=01/day=02"])
    );
}

#[test]
fn an_alias_joins_two_names_until_it_is_revoked() {
    let sandbox = Sandbox::with(&[event("land", 1, "src", "a"), event("sum", 2, "b", "total")]);
    sandbox.ok("alias a b");
    assert_eq!(sandbox.names("downstream src --kind dataset"), "b total");
    sandbox.fails("alias b a", &["one dataset already"]);
    sandbox.fails("alias land b", &["dataset"]);
    sandbox.ok("revoke 1");
    assert_eq!(sandbox.names("downstream src --kind dataset"), "a");
}

#[test]
fn a_job_that_loops_has_an_identity_for_each_output() {
    let sandbox = looping();
    assert_eq!([sandbox.names("downstream a"), sandbox.names("downstream copy")], ["copy[db/x] x", "x y"]);
    assert_eq!(sandbox.json("runs copy[db/x]")["runs"].as_array().unwrap().len(), 2);
    let taint = sandbox.json("taint a --between 2025-01-01..");
    assert_eq!(
        (&taint["rerun"][0][0]["name"], taint["nodes"].as_array().unwrap().len()),
        (&json!("copy[db/x]"), 1)
    );
    sandbox.fails("retire copy[db/x]", &["retire that job"]);
    sandbox.ok("retire --unseen-for 30d");
    assert_eq!(sandbox.names("downstream a"), "");
}

#[test]
fn a_rule_can_call_a_job_ordinary() {
    let sandbox = looping();
    sandbox.write("naming.toml", "[[jobs]]\nname = 'copy'\nare = 'ordinary'");
    sandbox.ok("naming naming.toml");
    assert_eq!([sandbox.names("downstream a"), sandbox.names("downstream b")], ["", "copy y"]);
    assert_eq!(sandbox.json("stats")["jobs"], 1);
}

#[test]
fn a_job_whose_inputs_keep_coming_back_has_a_note_until_a_rule_says_what_it_is() {
    let add = |day| event("add", day, if day % 2 == 0 { "a" } else { "b" }, "t");
    let sandbox = Sandbox::with(&Vec::from_iter((1..=5).map(add)));
    assert_eq!(codes(&sandbox.json("downstream a")["notes"]), ["flipping_job"]);
    mend(&sandbox);
    assert_eq!(sandbox.names("upstream t --kind dataset"), "a b");
}

fn across(job: &str, [from, input]: [&str; 2], [to, output]: [&str; 2]) -> Value {
    let mut event = event(job, 1, input, output);
    event["inputs"][0]["namespace"] = from.into();
    event["outputs"][0]["namespace"] = to.into();
    event
}

#[test]
fn a_name_keeps_its_spelling_until_the_store_has_another() {
    let sandbox =
        Sandbox::with(&[across("land", ["db", "src"], ["sqlserver://DB", "[Shop].[dbo].[Orders]"])]);
    assert_eq!(sandbox.names("downstream src --kind dataset"), "[Shop].[dbo].[Orders]");
    for name in ["orders", "DBO.ORDERS", "mssql://db:1433/shop.dbo.orders"] {
        assert_eq!(sandbox.names(&format!("upstream {name} --kind dataset")), "src");
    }
    sandbox.load(&[across("sum", ["mssql://db:1433", "SHOP.dbo.orders"], ["db", "total"])]);
    assert_eq!(sandbox.names("downstream src --kind dataset"), "shop.dbo.orders total");
    sandbox.ok("unload --commit 2");
    assert_eq!(sandbox.names("downstream src --kind dataset"), "[Shop].[dbo].[Orders]");
}

#[test]
fn a_name_without_its_database_means_the_only_table_that_fits() {
    let sandbox =
        Sandbox::with(&[event("land", 1, "src", "wh.raw.orders"), event("sum", 2, "raw.orders", "total")]);
    assert_eq!(sandbox.names("downstream src --kind dataset"), "wh.raw.orders total");
    sandbox.load(&[event("try", 3, "sample", "dev.raw.orders")]);
    assert_eq!(sandbox.names("downstream src --kind dataset"), "wh.raw.orders");
    sandbox.ok("unload --run try-3");
    assert_eq!(sandbox.names("downstream src --kind dataset"), "wh.raw.orders total");
    sandbox.ok("verify");
}

#[test]
fn the_doctor_joins_the_namespace_of_a_tool_to_a_server_and_no_two_servers() {
    let with_columns = |mut event: Value, side: &str, columns: &[&str]| {
        let fields = Value::from_iter(columns.iter().map(|name| json!({ "name": name })));
        event[side][0]["facets"] = json!({"schema": {"fields": fields}});
        event
    };
    let sandbox = Sandbox::with(&[
        with_columns(
            across("load", ["api", "src"], ["loader://x", "raw.orders"]),
            "outputs",
            &["id", "total", "_load"],
        ),
        with_columns(
            across("sum", ["postgres://db:5432", "wh.raw.orders"], ["db", "sums"]),
            "inputs",
            &["ID", "TOTAL"],
        ),
        with_columns(
            across("other", ["api", "feed"], ["tool", "wh.raw.orders"]),
            "outputs",
            &["name", "age"],
        ),
        across("live", ["postgres://prod:5432", "wh.crm.people"], ["db", "x"]),
        across("trial", ["postgres://test:5432", "wh.crm.people"], ["db", "y"]),
    ]);
    mend(&sandbox);
    assert_eq!(sandbox.names("upstream sums --kind dataset"), "wh.raw.orders src");
    assert_eq!(sandbox.names("downstream postgres://prod:5432/wh.crm.people --kind dataset"), "x");
}

#[test]
fn only_a_query_that_replaces_a_table_ends_the_edges_of_earlier_ones() {
    let query = |day, input| event(&format!("query_2025010{day}0000"), day, input, "t");
    let sandbox = Sandbox::with(&[query(1, "a"), query(2, "b"), overwriting(query(3, "c")), query(4, "d")]);
    assert_eq!(codes(&sandbox.json("doctor")["findings"]), ["never_read"]);
    let sources = ["2025-01-02", "2025-01-04"]
        .map(|day| sandbox.names(&format!("upstream t --kind dataset --at {day}")));
    assert_eq!(sources, ["a b", "c d"]);
}

#[test]
fn the_doctor_finds_what_rules_cannot_mend() {
    let mut events = Vec::from_iter((1..=20).map(|day| event("daily", day, "b", "c")));
    events.extend((1..=5).map(|day| event("stopped", day, "a", "b")));
    events[3]["eventType"] = json!("START");
    for (side, table) in [("inputs", "sales.orders"), ("outputs", "sales.refunds")] {
        let table = json!({"namespace": "hive", "name": table, "type": "TABLE"});
        let mirror = json!({"namespace": "glue", "name": "sales", "type": "TABLE"});
        events[0][side][0]["facets"] = json!({"symlinks": {"identifiers": [table, mirror]}});
    }
    let sandbox = Sandbox::with(&events);
    for project in ["old", "new"] {
        sandbox.ok(&format!(
            "ingest --dbt {}/examples/shop/manifest.json --namespace wh --source {project}",
            env!("CARGO_MANIFEST_DIR")
        ));
    }
    let expected = ["suspect_symlink", "projects_overlap", "silent_job", "unfinished_runs", "never_read"];
    assert_eq!(codes(&sandbox.json("doctor")["findings"]), expected);
}

#[test]
fn partitions_are_cleaned_one_by_one_and_are_in_doubt_once_compacted() {
    let day = |day| overwriting(event("sum", day, "src", &format!("t/day={day}")));
    let sandbox = Sandbox::with(&[1, 2, 3, 4].map(day));
    sandbox.ok("naming --standard");
    let taint = || sandbox.json("taint src --between 2025-01-02..2025-01-04 --at 2025-02-01");
    assert_eq!(taint()["backfill"][0]["partitions"], json!(["day=2", "day=3"]));
    sandbox.ok("clean t/day=2 --at 2025-01-10");
    assert_eq!(taint()["nodes"][0]["partitions"], json!(["day=3"]));
    sandbox.ok("compact --before 2025-01-20");
    assert_eq!(
        (&taint()["nodes"][0]["status"], codes(&taint()["notes"])),
        (&json!("maybe"), vec!["runs_compacted"])
    );
    assert_eq!(
        codes(&sandbox.json("trace t --partition day=3")["notes"]),
        ["unknown_partition", "runs_compacted"]
    );
    sandbox.write("none.toml", "standard = false");
    assert_eq!(codes(&sandbox.json("naming none.toml")["notes"]), ["runs_compacted"]);
}

#[test]
fn symlinks_that_share_a_tie_outlast_a_rule() {
    let linked = |day, name, kind| {
        let mut event = event("job", day, "src", name);
        event["outputs"][0]["facets"] =
            json!({"symlinks": {"identifiers": [{"namespace": "db", "name": "a", "type": kind}]}});
        event
    };
    let sandbox = Sandbox::with(&[linked(1, "b", "LOCATION"), linked(2, "b/dt=2", "TABLE")]);
    sandbox.write("none.toml", "standard = false");
    for line in ["naming --standard", "naming none.toml", "verify"] {
        sandbox.ok(line);
    }
    assert_eq!(sandbox.names("downstream src --kind dataset --during 2025-01-01..").split(' ').count(), 1);
}

#[test]
fn a_partition_is_the_same_however_it_is_reached() {
    let land = |day| overwriting(event("land", day, "src", &format!("old/2025-01-0{day}")));
    let sandbox =
        Sandbox::with(&[land(1), land(2), event("sum", 3, "t/dt=20250101/part-0.parquet", "total")]);
    sandbox.write("naming.toml", "standard = true\n[[rename]]\nname = 'old/*'\nto_name = 't/dt=${1}'");
    sandbox.ok("naming naming.toml");
    assert_eq!(sandbox.names("taint src --between 2025-01-01..2025-01-02"), "t total");
    assert_eq!(sandbox.json("runs t/dt=2025-1-2")["runs"].as_array().unwrap().len(), 1);
    assert_eq!(
        codes(&sandbox.json("taint t --partition day=1 --between 2025-01-01..")["notes"]),
        ["unknown_partition"]
    );
}

#[test]
fn the_doctor_heeds_rules_and_sees_loops_behind_partitions() {
    let copy = |day, table| event("copy", day, table, &format!("x/{table}/dt={day}"));
    let mut events = Vec::from_iter((1..=6).map(|day| copy(day, if day % 2 == 0 { "a" } else { "b" })));
    events.extend((1..4).map(|day| event("backup", day, "ORDERS", &format!("orders_2025010{day}"))));
    events.push(event("keep", 1, "kept/k=1", "kept/k=2"));
    let sandbox = Sandbox::with(&events);
    sandbox.write("naming.toml", "[[partition]]\nname = 'kept/*'\nsuffix = ''");
    sandbox.ok("naming naming.toml");
    mend(&sandbox);
    assert_eq!(sandbox.ok("naming").matches("[[").count(), 1);
    assert_eq!(sandbox.names("downstream a --kind dataset"), "x/a");
}

#[test]
fn two_partitions_in_one_event_both_give_their_column_lineage() {
    let output = |day, source| {
        let inputs = json!([{"namespace": "db", "name": source, "field": "id"}]);
        let facets = json!({"columnLineage": {"fields": {"id": {"inputFields": inputs}}}});
        json!({"namespace": "db", "name": format!("t/day={day}"), "facets": facets})
    };
    let mut both = event("job", 1, "a b", "t");
    both["outputs"] = json!([output(1, "a"), output(2, "b")]);
    let sandbox = Sandbox::with(&[both]);
    sandbox.ok("naming --standard");
    assert_eq!(sandbox.names("upstream t#id"), "a.id b.id");
}

#[test]
fn two_nodes_with_one_text_are_told_apart_as_pairs() {
    let mut run = event("copy", 1, "a/b", "b");
    run["outputs"][0]["namespace"] = "db/a".into();
    let sandbox = Sandbox::with(&[run]);
    let refusal = sandbox.run("show db/a/b").err;
    assert!(refusal.contains(r#"["db","a/b"]"#) && refusal.contains(r#"["db/a","b"]"#), "{refusal}");
    assert_eq!(sandbox.names(r#"downstream ["db","a/b"] --kind dataset"#), "b");
    assert_eq!(sandbox.names(r#"upstream dataset:["db/a","b"] --kind dataset"#), "a/b");
}
