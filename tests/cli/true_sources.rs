//! Lineage that leads past what a producer or a statement names: CTEs, subqueries, partial schemas and pipes.

use serde_json::{Value, json};

use crate::evidence::{each, rows};
use crate::sandbox::{Sandbox, event};

/// A run that builds `d.s.m` from `inputs`. Each of the `reported` edges is a table, its column, and one of `d.s.m`.
fn built(integration: &str, query: &str, inputs: &[&str], reported: &[[&str; 3]]) -> Sandbox {
    let mut fields = json!({});
    for [.., target] in reported {
        let own = reported.iter().filter(|it| it[2] == *target);
        let own = own.map(|[table, column, _]| json!({"namespace": "db", "name": table, "field": column}));
        fields[target] = json!({"inputFields": Vec::from_iter(own)});
    }
    let mut run = event("build", 1, "", "d.s.m");
    run["job"]["facets"] = json!({"jobType": {"integration": integration}, "sql": {"query": query}});
    run["inputs"] = inputs.iter().map(|name| json!({"namespace": "db", "name": name})).collect::<Value>();
    run["outputs"][0]["facets"] = json!({"columnLineage": {"fields": fields}});
    Sandbox::with(&[run])
}

#[test]
fn column_lineage_is_followed_through_an_ephemeral_model() {
    let query = "with __dbt__cte__e as (select * from d.s.src) select e.a, e.a + o.b as c from __dbt__cte__e e, d.s.o o";
    let reported = [["__dbt__cte__e", "a", "a"], ["__dbt__cte__e", "a", "c"], ["d.s.o", "b", "c"]];
    let sandbox = built("DBT", query, &["d.s.e", "d.s.o"], &reported);
    assert_eq!(sandbox.names("upstream d.s.m#a"), "d.s.src.a");
    assert_eq!(sandbox.names("upstream d.s.m#c"), "d.s.o.b d.s.src.a");
    assert_eq!(sandbox.names("upstream d.s.m --kind dataset"), "d.s.e d.s.o");
    assert_eq!(sandbox.run("show __dbt__cte__e").status, 1);
    assert!(sandbox.ok("events --format json").contains(r#""name":"__dbt__cte__e""#));
    sandbox.ok("verify");
}

#[test]
fn no_other_cte_is_a_dataset_either() {
    let query = "insert into d.s.m (a) with final as (select * from d.s.src) select a from final";
    for name in ["final", "d.s.final"] {
        let sandbox = built("AIRFLOW", query, &["d.s.src"], &[[name, "a", "a"]]);
        assert_eq!(sandbox.names("upstream d.s.m#a"), "d.s.src.a");
        assert_eq!(sandbox.names("upstream d.s.m --kind dataset"), "d.s.src");
    }
}

#[test]
fn a_table_with_the_name_of_a_cte_keeps_its_reported_edges() {
    let query = "with src as (select * from d.s.src) select a from src";
    let sandbox = built("DBT", query, &[], &[["d.s.src", "b", "a"]]);
    assert_eq!(sandbox.names("upstream d.s.m#a"), "d.s.src.b");
}

#[test]
fn an_insert_into_some_columns_removes_none() {
    let write = |day: u32, query: &str, columns: &[&str]| {
        let mut run = event(&format!("query_{day}"), day, "src", "t");
        let fields = Vec::from_iter(columns.iter().map(|name| json!({"name": name, "type": "bigint"})));
        run["producer"] = "https://github.com/trinodb/trino/plugin/trino-openlineage".into();
        run["job"]["facets"] = json!({"sql": {"query": query}});
        run["outputs"][0]["facets"] = json!({"schema": {"fields": fields}});
        run
    };
    let sandbox = Sandbox::with(&[
        write(1, "create table t as select a, b, c from src", &["a", "b", "c"]),
        write(3, "insert into t (a) select a from src", &["a"]),
        write(5, "insert into t select a, b from src", &["a", "b"]),
    ]);
    let width =
        |day| sandbox.json(&format!("show t --at 2025-01-0{day}"))["schema"].as_array().unwrap().len();
    assert_eq!([2, 4, 6].map(width), [3, 3, 2]);
}

#[test]
fn a_pipe_still_fills_a_table_that_was_emptied() {
    let sandbox = Sandbox::new();
    let log = "time,text\n2025-01-01,create pipe p as copy into t from 's3://lake/in/'\n2025-01-02,truncate table t\n";
    sandbox.write("log.csv", log);
    sandbox.ok("ingest log.csv --as queries --namespace snowflake://a");
    assert_eq!(sandbox.names("upstream t --kind dataset"), "in");
}

#[test]
fn a_subquery_is_no_dataset_and_nor_is_a_cte_with_a_name_from_another_schema() {
    for (query, reported) in [
        ("insert into d.s.m (a) select q.a from (select * from d.raw.src) q", "q"),
        ("insert into d.s.m (a) with src as (select * from d.raw.src) select a from src", "d.s.src"),
    ] {
        let sandbox = built("AIRFLOW", query, &["d.raw.src"], &[[reported, "a", "a"]]);
        assert_eq!(sandbox.names("upstream d.s.m#a"), "d.raw.src.a", "{query}");
    }
}

fn in_postgres(statements: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("log.jsonl", rows(&[(1, statements)]).join("\n"));
    sandbox.ok("ingest --as queries log.jsonl --namespace postgres://h");
    sandbox
}

#[test]
fn a_table_that_is_rebuilt_from_its_copy_may_keep_its_sources() {
    let copy =
        "create table t as select a from src | create table copy as select distinct a from t | drop table t";
    for rebuild in [
        "alter table copy rename to t",
        "create table t as select a from copy | drop table copy",
        "create table second as select a from copy | drop table copy | alter table second rename to t",
    ] {
        let sandbox = in_postgres(&format!("{copy} | {rebuild}"));
        assert_eq!(each(&sandbox.json("downstream src"), "unknown", "reason"), "t own_copy", "{rebuild}");
        assert_eq!(each(&sandbox.json("upstream t"), "unknown", "reason"), "src own_copy", "{rebuild}");
    }
    for kind in ["", "temp"] {
        let refill =
            format!("create {kind} table c as select a from t | truncate t | insert into t select a from c");
        let sandbox = in_postgres(&format!("create table t as select a from src | {refill}"));
        assert!(each(&sandbox.json("downstream src"), "unknown", "reason").contains("t own_copy"), "{kind}");
    }
    let made = |steps: &str| {
        let step = |it: &str| format!("create or replace table {}", it.replace('<', " as select a from "));
        let sandbox = in_postgres(&Vec::from_iter(steps.split(' ').map(step)).join(" | "));
        each(&sandbox.json("downstream src"), "unknown", "reason").contains("t own_copy")
    };
    assert!(made("t<src c<t t<c d<t t<d"));
    assert!(!made("d<c d<other t<src c<t t<d") && !made("t<src c<t c<other d<c t<d"));
    let anew = in_postgres(&format!("{copy} | create table t as select a from other"));
    assert_eq!(anew.json("downstream src")["unknown"], json!([]));
}

#[test]
fn a_select_of_an_unknown_function_of_a_schema_is_a_call() {
    for (call, count) in [("etl.refresh()", 1), ("pg_catalog.version()", 0), ("nextval('s')", 0)] {
        let sandbox = in_postgres(&format!("create table t as select a from src | select {call}"));
        assert_eq!(
            sandbox.json("downstream src --at 2025-01-02")["unknown"].as_array().unwrap().len(),
            count,
            "{call}"
        );
    }
}

#[test]
fn a_search_path_holds_until_it_is_reset_or_its_transaction_undoes_it() {
    for (statements, source) in [
        ("set search_path to s | reset search_path", "src"),
        ("set search_path to s | reset all", "src"),
        ("set search_path to s | set search_path to default", "src"),
        ("begin | set local search_path to s", "s.src"),
        ("begin | set local search_path to s | commit", "src"),
        ("set search_path to r | begin | set local search_path to s | commit", "r.src"),
        ("begin | set search_path to s | commit", "s.src"),
        ("create function f() returns void language plpgsql as $$ begin set search_path = s; end $$", "src"),
        ("begin | set local search_path to s | begin", "s.src"),
        ("begin | commit and chain | set local search_path to s", "s.src"),
        ("begin | savepoint a | set search_path to s | rollback to a", "src"),
        (
            "begin | set search_path to r | savepoint a | set search_path to s | rollback to a | commit",
            "r.src",
        ),
        ("begin | set search_path to s | set local search_path to r | commit", "s.src"),
        ("set search_path to r | begin | set search_path to s | rollback", "r.src"),
        ("set search_path to r | begin | reset search_path | rollback", "r.src"),
    ] {
        let all = format!("{statements} | create table t as select a from src");
        let cuts = all.matches(" | ").count();
        let last_two = all.replacen(" | ", "\n", cuts - 1).replace(" | ", "; ").replace('\n', " | ");
        for rows in [all.replace(" | ", "; "), last_two, all] {
            let inputs = in_postgres(&rows).json("runs")["runs"][0]["inputs"].take();
            assert_eq!(inputs[0]["name"], source, "{rows}");
        }
    }
}

#[test]
fn a_task_that_skipped_itself_cleans_nothing() {
    for (state, expected) in [("skipped", "m bad"), ("success", "")] {
        let task = |day| {
            let mut run = event("dag.task", day, "src", "m");
            let sql = json!({"query": "create or replace table m as select a from src"});
            run["job"]["facets"] = json!({"jobType": {"integration": "AIRFLOW"}, "sql": sql});
            run
        };
        let mut dag = event("dag", 4, "", "");
        (dag["inputs"], dag["outputs"]) = (json!([]), json!([]));
        dag["run"]["facets"] = json!({"airflowState": {"tasksState": {"task": state}}});
        let mut last = task(3);
        last["run"]["facets"] = json!({"parent": {"run": {"runId": dag["run"]["runId"]}, "job": dag["job"]}});
        let sandbox = Sandbox::with(&[task(1), last, dag]);
        let taint = || each(&sandbox.json("taint src --between 2025-01-01..2025-01-02"), "nodes", "status");
        assert_eq!(taint(), expected);
        sandbox.ok("compact --before 2025-01-10");
        assert_eq!(taint(), expected);
    }
}

#[test]
fn a_table_that_moves_to_another_schema_keeps_its_sources() {
    let sandbox = in_postgres("create table a.t as select x from a.src | alter table a.t set schema b");
    assert_eq!(sandbox.names("upstream b.t --kind dataset"), "a.t a.src");
}
