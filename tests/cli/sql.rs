//! SQL in the store: scripts, the `sql` facet of events, and query logs.
#![cfg(feature = "sql")]

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

const LOAD: &str = "ingest --sql scripts --namespace db --at 2025-01-05";

fn with_schema(mut event: Value, columns: &str) -> Value {
    let fields = Vec::from_iter(columns.split(' ').map(|name| json!({"name": name})));
    event["outputs"][0]["facets"]["schema"] = json!({"fields": fields});
    event
}

fn with_sql(mut event: Value, query: &str) -> Value {
    event["job"]["facets"] = json!({"sql": {"query": query}});
    event
}

fn unknown(sandbox: &Sandbox, line: &str) -> String {
    let answer = sandbox.json(line);
    Vec::from_iter(answer["unknown"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()))
        .join(" ")
}

#[test]
fn a_script_is_read_again_when_a_schema_comes_late() {
    let schema = [with_schema(event("land", 1, "file", "orders"), "id status")];
    let later = [with_schema(event("land", 9, "file", "orders"), "id status note")];
    for schema_is_first in [true, false] {
        let sandbox = Sandbox::new();
        sandbox.write("scripts/1_top.sql", "create view top as select * from marts.paid");
        sandbox.write(
            "scripts/marts/2_paid.sql",
            "create view marts.paid as select * from orders where status = 'paid'",
        );
        if schema_is_first {
            sandbox.load(&schema);
            assert_eq!(sandbox.json(LOAD)["notes"], json!([]));
        } else {
            assert_eq!(sandbox.json(LOAD)["notes"][0]["code"], "sql_unknown");
            assert_eq!(unknown(&sandbox, "downstream orders#id"), "1_top.sql marts.paid top");
            sandbox.load(&schema);
        }
        sandbox.load(&later);
        assert_eq!(sandbox.names("downstream orders#id"), "marts.paid.id top.id");
        assert_eq!(unknown(&sandbox, "downstream orders#id"), "");
        assert_eq!(sandbox.names("upstream top#id"), "marts.paid.id orders.id orders.status");
        assert_eq!(sandbox.names("downstream orders#note"), "");
        assert_eq!(sandbox.names("downstream orders --at 2025-01-04"), "");
        sandbox.ok("verify");
    }
}

#[test]
fn a_table_that_another_script_alters_may_have_more_columns() {
    let sandbox = Sandbox::new();
    sandbox.write("scripts/1.sql", "create table x (a int)");
    sandbox.write("scripts/2.sql", "alter table x add column added int");
    sandbox.write("scripts/3.sql", "create view v as select * from x");
    sandbox.ok(LOAD);
    assert_eq!(sandbox.names("downstream x#a"), "v.a");
    assert_eq!(unknown(&sandbox, "downstream x#added"), "v");
}

#[test]
fn an_alias_brings_a_script_its_schema() {
    let sandbox = Sandbox::with(&[with_schema(event("land", 1, "file", "RAW_ORDERS"), "id")]);
    sandbox.write("scripts/copy.sql", "create table copy as select * from orders");
    sandbox.ok(LOAD);
    sandbox.ok("alias RAW_ORDERS orders");
    assert_eq!(sandbox.names("downstream orders#id"), "copy.id");
}

#[test]
fn each_statement_of_a_script_has_its_own_sources_until_the_next_version() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "scripts/night.sql",
        "insert into x (n) select n from a; insert into y (n) select 2 * n from b",
    );
    sandbox.write("scripts/old.sql", "create view z as select n from x");
    sandbox.ok(LOAD);
    assert_eq!(sandbox.names("downstream a --kind dataset"), "x z");
    let lineage = &sandbox.json("show y#n")["lineage"][0];
    assert_eq!(
        [&lineage["by"]["name"], &lineage["origin"], &lineage["expression"]],
        ["night.sql", "script", "2 * n"]
    );

    sandbox.write("next/night.sql", "insert into x (n) select m from b");
    let load = sandbox.json("ingest --sql next --namespace db --at 2025-01-07");
    assert!(load["notes"][0]["text"].as_str().unwrap().contains("old.sql"));
    assert_eq!([sandbox.names("upstream x#n"), sandbox.names("upstream z#n")], ["b.m", ""]);
    assert_eq!(sandbox.names("upstream z#n --at 2025-01-06"), "x.n a.n");
    sandbox.fails("ingest next", &["this is SQL", "--sql"]);
}

#[test]
fn an_events_sql_adds_what_its_producer_left_out() {
    let query = r#"select amount, md5(email) as who from "wh"."orders" where status = 'paid'"#;
    let mut partly = with_sql(event("build", 1, "wh.orders", "paid"), query);
    let inputs = json!([{"namespace": "db", "name": "wh.orders", "field": "NET"}]);
    partly["outputs"][0]["facets"] =
        json!({"columnLineage": {"fields": {"AMOUNT": {"inputFields": inputs}}}});
    let sandbox = Sandbox::with(&[partly]);
    assert_eq!(sandbox.names("upstream paid#AMOUNT"), "wh.orders.NET wh.orders.status");
    assert_eq!(sandbox.names("upstream paid#who --direct"), "wh.orders.email");
    assert_eq!(sandbox.names("upstream paid#who --direct --stop-at-masking"), "");
    assert_eq!(sandbox.json("show paid#AMOUNT")["lineage"][0]["origin"], "reported and sql");
}

#[test]
fn what_an_events_sql_leaves_in_doubt_stays_unknown() {
    let mut join =
        with_sql(event("join", 1, "a", "both"), "insert into both (id, n) select a.id, n from a, b");
    join["inputs"].as_array_mut().unwrap().push(json!({"namespace": "db", "name": "b"}));
    let sandbox =
        Sandbox::with(&[join, with_sql(event("view", 1, "a", "seen"), "select n from temporary_view")]);
    assert_eq!(sandbox.names("downstream a#id"), "both.id");
    assert_eq!(unknown(&sandbox, "downstream a#n"), "view both seen");
}

#[test]
fn queries_that_differ_only_in_literals_are_one_job() {
    let rows = [
        ("2025-01-01 10:00:00.000 -0800", "s", "insert into x (n) select n from a where k in (1, 2)"),
        ("2025-01-02 10:00:00 UTC", "s", "INSERT INTO x (n) /* again */ SELECT n FROM a WHERE k IN (-3);"),
        ("2025-01-02", "other", "insert into x (n) select n from a where k in (1, 2)"),
        ("2025-01-03", "s", "commit"),
        ("2025-01-03", "s", "call mystery()"),
    ];
    let csv = rows.map(|(time, schema, text)| format!("{time},ana,{schema},\"{text}\"\n")).concat();
    let lines = rows.map(|(time, schema, text)| {
        format!("{}\n", json!({"time": time, "user": "ana", "schema": schema, "text": text}))
    });
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", format!("START_TIME,USER_NAME,SCHEMA_NAME,QUERY_TEXT\n{csv}"));
    sandbox.write("log.jsonl", lines.concat());
    sandbox.ok("ingest --as queries log.csv --namespace db");
    let notes = sandbox.json("downstream s.a --at 2025-01-04")["notes"].to_string();
    assert!(notes.contains("what mystery reads"), "{notes}");
    sandbox.ok("ingest --as queries log.jsonl --namespace db");
    let stats = sandbox.json("stats");
    assert_eq!([&stats["jobs"], &stats["runs"]], [3, 4]);
    assert_eq!(sandbox.names("upstream s.x#n"), "s.a.k s.a.n");

    sandbox.write("bad.csv", "time,text\nyesterday noon,select 1\n");
    sandbox.fails("ingest --as queries bad.csv --namespace db", &["line 2", "time"]);
    sandbox.write("bad.csv", "when;text\n");
    sandbox.fails("ingest --as queries bad.csv --namespace db", &["needs a time and a text"]);
}

#[test]
fn a_logged_query_has_the_state_of_its_status() {
    let sandbox = Sandbox::new();
    let cases = [
        ("SUCCESS QueryFinish done", "completed"),
        ("RUNNING BLOCKED planning incomplete", "unfinished"),
        ("FAILED_WITH_ERROR KILLED ExceptionWhileProcessing", "failed"),
    ];
    let cases = cases.iter().flat_map(|(statuses, state)| statuses.split(' ').map(move |it| (it, state)));
    let rows = cases
        .clone()
        .map(|(status, _)| format!("2025-01-01,{status},{status},insert into x select 1 from a\n"));
    sandbox.write("log.csv", format!("time,id,status,text\n{}", String::from_iter(rows)));
    sandbox.ok("ingest --as queries log.csv --namespace db");
    for (status, state) in cases {
        assert_eq!(sandbox.json(&format!("runs {status}"))["runs"][0]["state"], *state, "{status}");
    }
}

#[test]
fn a_change_in_a_cte_keeps_its_sources_to_itself() {
    let sandbox = Sandbox::new();
    let text = "with i as (insert into a(x) select x from s1) insert into b(y) select y from s2";
    sandbox.write("both.sql", text);
    sandbox.ok("ingest --sql both.sql --namespace postgres://db");
    assert_eq!(["a", "b"].map(|it| sandbox.names(&format!("upstream {it} --kind dataset"))), ["s1", "s2"]);
}
