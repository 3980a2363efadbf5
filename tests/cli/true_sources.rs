//! Lineage that leads past what a producer or a statement names: CTEs, partitions and inherited tables.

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

/// A log with these statements on each day, loaded row by row from its end.
fn in_postgres(days: &[(u32, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for row in rows(days).iter().rev() {
        sandbox.write("log.jsonl", row);
        sandbox.ok("ingest --as queries log.jsonl --namespace postgres://h");
    }
    sandbox.ok("verify");
    sandbox
}

fn reached(sandbox: &Sandbox, start: &str) -> String {
    let kind = if start.contains('#') { "" } else { " --kind dataset" };
    let found = sandbox.names(&format!("downstream {start}{kind}"));
    let mut found = Vec::from_iter(found.split_whitespace());
    found.sort_unstable();
    found.join(" ")
}

const PARENT: &str = "create table p (a int)";
const PARTITION: &str = "create table c partition of p for values from (1) to (2)";
const INTO_CHILD: &str = "insert into c (a) select a from src | create table r as select a from p";
const INTO_PARENT: &str = "insert into p (a) select a from src | create table r as select a from c";

#[test]
fn rows_pass_between_a_table_and_its_children() {
    let attached = "create table c (a int) | alter table only p attach partition c default";
    let heir = "create table c (b int) inherits (p)";
    for (tie, work, expected) in [
        (PARTITION, INTO_CHILD, "c.a p.a r.a"),
        (PARTITION, INTO_PARENT, "c.a p.a r.a"),
        (attached, INTO_CHILD, "c.a p.a r.a"),
        (attached, INTO_PARENT, "c.a p.a r.a"),
        (heir, INTO_CHILD, "c.a p.a r.a"),
        (heir, "update p set a = src.a from src | create table r as select a from c", "c.a p.a r.a"),
        ("create table c (a int) | alter table c inherit p", INTO_CHILD, "c.a p.a r.a"),
    ] {
        let statements = [PARENT, tie, work].join(" | ");
        let scripts = Sandbox::new();
        for (number, text) in statements.split(" | ").enumerate() {
            scripts.write(&format!("code/{number}.sql"), text);
        }
        scripts.ok("ingest --sql code --namespace postgres://h --at 2025-01-01");
        assert_eq!(reached(&scripts, "src#a"), expected, "as scripts: {statements}");
        assert_eq!(reached(&in_postgres(&[(1, &statements)]), "src#a"), expected, "as a log: {statements}");
    }
}

#[test]
fn a_partition_stays_one_when_either_table_is_emptied() {
    for work in [INTO_CHILD, INTO_PARENT] {
        let sandbox = in_postgres(&[(1, PARENT), (2, PARTITION), (3, "truncate c | truncate p"), (4, work)]);
        assert_eq!(reached(&sandbox, "src"), "c p r", "{work}");
    }
}

#[test]
fn bad_rows_of_a_partition_are_in_its_parent() {
    let status = |days: &[(u32, &str)]| {
        let answer = in_postgres(days).json("taint src --between 2025-01-01.. --at 2025-01-05");
        let statuses = each(&answer, "nodes", "status");
        let mut statuses = Vec::from_iter(statuses.split(", "));
        statuses.sort_unstable();
        statuses.join(", ")
    };
    assert_eq!(status(&[(1, PARENT), (2, PARTITION), (3, INTO_CHILD)]), "c bad, p bad, r bad");
    let fill = "insert into p (a) select a from src";
    assert_eq!(status(&[(1, PARENT), (2, fill), (3, PARTITION)]), "c maybe, p bad");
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

/// Each statement has a day of its own, and `src` is bad throughout.
fn not_clean(statements: &str) -> String {
    let sandbox = in_postgres(&Vec::from_iter((1..).zip(statements.split(" | "))));
    sandbox.names("taint src --between 2025-01-01.. --at 2025-02-01")
}

#[test]
fn bad_rows_follow_a_relative_that_is_renamed_or_emptied_alone() {
    for (work, bad) in [
        ("insert into c select a from src | truncate only p | create table r as select a from p", "c p r"),
        (
            "alter table c rename to e | insert into e select a from src | create table r as select a from p",
            "e p r",
        ),
        (
            "alter table p rename to q | insert into q select a from src | create table r as select a from c",
            "c q r",
        ),
        (
            "alter table p rename to q | insert into c select a from src | create table r as select a from q",
            "c q r",
        ),
    ] {
        let found = not_clean(&[PARENT, PARTITION, work].join(" | "));
        assert!(bad.split(' ').all(|table| found.split(' ').any(|it| it == table)), "{work}: {found}");
    }
}

#[test]
fn a_partition_has_what_runs_brought_to_its_parent_and_no_more() {
    let sandbox = in_postgres(&[(1, PARENT), (2, PARTITION), (3, INTO_PARENT)]);
    assert!(sandbox.names("trace r").split(' ').any(|it| it == "src"));
    assert_eq!(sandbox.names("taint src --between 2025-01-10..2025-01-11"), "");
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
