//! The sessions of a query log: their temporary tables, and what they have in use.

use serde_json::json;

use crate::evidence::{load, logged};
use crate::sandbox::Sandbox;

#[test]
fn a_temporary_table_may_have_been_made_by_a_query_with_no_end() {
    let row = |minute, text, status| {
        json!({"time": format!("2025-01-01T01:0{minute}:00Z"), "text": text, "status": status}).to_string()
    };
    let sandbox = load(&[
        row(1, "create temp table tmp as select a from src", "running"),
        row(2, "create table t as select a from tmp", "done"),
    ]);
    assert_eq!(sandbox.names("taint src --between 2025-01-01.."), "t");
}

#[test]
fn a_temporary_table_belongs_to_its_session() {
    let statements = [
        (1, "create temp table tmp as select a from one"),
        (2, "create temp table tmp as select a from two"),
        (1, "insert into tmp select a from more"),
        (1, "create table x as select a from tmp"),
        (2, "create table y as select a from tmp"),
    ];
    let row = |(minute, (session, text))| {
        json!({"time": format!("2025-01-01T01:0{minute}:00Z"), "pid": session, "text": text}).to_string()
    };
    let mut rows = Vec::from_iter(statements.into_iter().enumerate().map(row));
    for _ in 0..2 {
        let sandbox = load(&rows);
        assert_eq!([sandbox.names("upstream x#a"), sandbox.names("upstream y#a")], ["more.a one.a", "two.a"]);
        assert_eq!(sandbox.names("taint one --between 2025-01-01..2025-01-01T01:01"), "x");
        rows.reverse();
    }
}

#[test]
fn a_session_goes_on_in_the_next_load() {
    let sandbox =
        logged(&[(1, "create temp table tmp as select a from one | create table w as select a from tmp")]);
    sandbox.write("log.jsonl", crate::evidence::rows(&[(2, "create table x as select a from tmp")]).concat());
    sandbox.ok("ingest --as queries log.jsonl --namespace duckdb://wh");
    assert_eq!(sandbox.names("upstream x#a"), "one.a");
    assert_eq!(sandbox.names("upstream x --kind dataset"), "one");
}

#[test]
fn a_temporary_table_holds_what_was_put_in_it_since_it_was_emptied() {
    let sandbox = logged(&[(
        1,
        "create temp table tmp (a int) | copy tmp from '1.csv' | copy tmp from '2.csv' | insert into x select * from tmp \
        | truncate tmp | copy tmp from '3.csv' | insert into y select * from tmp \
        | begin | delete from tmp | drop table tmp | rollback | insert into z select * from tmp",
    )]);
    let sources = ["x", "y", "z"].map(|it| sandbox.names(&format!("upstream {it} --kind dataset")));
    assert_eq!(sources, ["1.csv 2.csv", "3.csv", "3.csv"]);
}

#[test]
fn a_statement_that_is_repeated_takes_what_has_come_since() {
    let sandbox = logged(&[(
        1,
        "create temp table a (v int) | create temp table b (v int) | insert into b select v from a where v = 1 \
        | insert into a select v from src | insert into b select v from a where v = 2 | insert into t (v) select v from b",
    )]);
    assert_eq!(sandbox.names("downstream src#v"), "t.v");
}

#[test]
fn postgres_sessions_end_with_their_connection_or_a_crash() {
    let lines = [
        "[7] etl@shop LOG:  statement: create temp table t as select a from src",
        "[7] etl@shop LOG:  disconnection: session time: 0:00:01",
        "[7] etl@shop LOG:  statement: create table u as select a from t",
        "[8] etl@shop LOG:  statement: create table o as select a from src",
        "[8] etl@shop LOG:  statement: truncate o",
        "[1] LOG:  server process (PID 8) was terminated by signal 9: Killed",
    ];
    let sandbox = Sandbox::new();
    let line = |(at, text)| format!("2025-01-01 02:00:0{at}.000 CET {text}\n");
    sandbox.write("log", String::from_iter(lines.into_iter().enumerate().map(line)));
    sandbox.ok("ingest --as queries log --namespace postgres://h");
    assert_eq!(sandbox.names("taint src --between 2025-01-01T01:00..2025-01-01T01:30"), "shop.o");
}

#[test]
fn dbts_scratch_tables_fold_into_their_model() {
    let build = "begin | create table m__dbt_tmp as select a from src | alter table m rename to m__dbt_backup \
        | alter table m__dbt_tmp rename to m | commit | drop table if exists m__dbt_backup cascade";
    let sandbox = logged(&[(1, build), (3, build)]);
    let answer = sandbox.json("taint src --between 2025-01-01..2025-01-02");
    assert_eq!(
        (&answer["nodes"], &answer["gone"], &answer["cleaned"][0]["name"]),
        (&json!([]), &json!([]), &json!("m"))
    );
    assert_eq!(sandbox.names("downstream src#a"), "m.a");
}

#[test]
fn postgres_logs_are_read_in_each_form() {
    let messages = [
        ("LOG", "statement: create table t as\nselect a from src", ""),
        ("LOG", "execute <unnamed>: create table u as select a from src", ""),
        ("ERROR", "no room", "create table u as select a from src"),
        ("LOG", "checkpoint starting: time", ""),
    ];
    let time = |at| format!("2025-01-01 01:00:0{at}.000 UTC");
    type Form<'a> = &'a dyn Fn(usize, &str, &str, &str) -> String;
    let forms: [Form<'_>; 3] = [
        &|at, level, text, cause| {
            let line = |level, text: &str| {
                format!("{} [7] etl@shop {level}:  {}\n", time(at), text.replace('\n', "\n\t"))
            };
            line(level, text) + &if cause.is_empty() { String::new() } else { line("STATEMENT", cause) }
        },
        &|at, level, text, cause| {
            format!(
                "{},\"etl\",\"shop\",7,,a.7,1,,,,0,{level},00000,\"{text}\",,,,,,\"{cause}\",,,\"psql\"\n",
                time(at)
            )
        },
        &|at, level, text, cause| {
            let rest = json!({"user": "etl", "dbname": "shop", "session_id": "a.7", "error_severity": level, "message": text, "statement": cause});
            format!("{{\"timestamp\":\"{}\",{}\n", time(at), &rest.to_string()[1..])
        },
    ];
    for form in forms {
        let sandbox = Sandbox::new();
        sandbox.write(
            "log",
            String::from_iter(messages.iter().enumerate().map(|(at, it)| form(at, it.0, it.1, it.2))),
        );
        sandbox.ok("ingest --as queries log --namespace postgres://h --schema public");
        assert_eq!(sandbox.names("downstream src#a"), "shop.public.t.a");
    }
}

/// Loads the `parts` of a log in some `order`. Each is an hour, with a query for each session.
fn in_parts(parts: &[&[&str]], order: &[usize]) -> Sandbox {
    let sandbox = Sandbox::new();
    for &hour in order {
        let time = format!("2025-01-01T0{hour}:00:00Z");
        let rows =
            parts[hour].iter().enumerate().map(|(pid, text)| json!({"time": time, "pid": pid, "text": text}));
        sandbox.write("log.jsonl", String::from_iter(rows.map(|row| format!("{row}\n"))));
        sandbox.ok("ingest --as queries log.jsonl --namespace postgres://wh");
    }
    sandbox
}

#[test]
fn the_parts_of_a_log_may_come_in_any_order() {
    let parts: [&[&str]; 4] = [
        &[
            "create temp table t as select a from one",
            "create temp table t as select a from two",
            "set search_path to a",
        ],
        &["create temp table u as select a from t", "select 1", "create table z as select a from src"],
        &["select 1", "insert into t select a from more", "set search_path to b"],
        &[
            "create table x as select a from u",
            "create table y as select a from t",
            "create table z as select a from src",
        ],
    ];
    let orders = (0..256).map(|number| [0, 2, 4, 6].map(|shift| number >> shift & 3));
    for order in orders.filter(|order| (0..4).all(|part| order.contains(&part))) {
        let sandbox = in_parts(&parts, &order);
        for (table, sources) in [("x", "one"), ("y", "more two"), ("a.z", "a.src"), ("b.z", "b.src")] {
            assert_eq!(sandbox.names(&format!("upstream {table} --kind dataset")), sources, "{order:?}");
        }
        assert_eq!(sandbox.names("upstream y#a"), "more.a two.a", "{order:?}");
        assert_eq!(
            sandbox.names("select * --kind dataset"),
            "a.src a.z b.src b.z more one two x y",
            "{order:?}"
        );
        assert_eq!(sandbox.names("taint one --between 2025-01-01..2025-01-01T00:30"), "x", "{order:?}");
        sandbox.ok("verify");
    }
}

#[test]
fn a_query_that_is_read_again_still_belongs_to_the_commit_that_brought_it() {
    let parts: [&[&str]; 2] = [&["set search_path to a"], &["create table z as select a from src"]];
    for (commit, runs) in [(1, 0), (2, 1)] {
        let sandbox = in_parts(&parts, &[1, 0]);
        sandbox.ok(&format!("unload --commit {commit}"));
        assert_eq!(sandbox.json("stats")["runs"], runs);
    }
}
