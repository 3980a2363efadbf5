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
    let other = json!({"time": "2025-01-09", "user": "other", "text": "select a from w"}).to_string();
    for part in [other, crate::evidence::rows(&[(10, "create table x as select a from tmp")]).concat()] {
        sandbox.write("log.jsonl", part);
        sandbox.ok("ingest --as queries log.jsonl --namespace duckdb://wh");
    }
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

/// Loads parts of a log in some `order`. A row is its minute and its text, and all are of one session.
fn in_parts(namespace: &str, parts: &[&[(usize, &str)]], order: &[usize]) -> Sandbox {
    let sandbox = Sandbox::new();
    for &part in order {
        let row = |&(minute, text): &(usize, &str)| {
            format!("{}\n", json!({"time": format!("2025-01-01T00:{minute:02}:00Z"), "pid": 1, "text": text}))
        };
        sandbox.write("log.jsonl", String::from_iter(parts[part].iter().map(row)));
        sandbox.ok(&format!("ingest --as queries log.jsonl --namespace {namespace}"));
    }
    sandbox
}

/// The runs of the rows themselves.
fn runs(sandbox: &Sandbox) -> Vec<String> {
    let names = |side: &serde_json::Value| {
        Vec::from_iter(side.as_array().unwrap().iter().map(|it| it["name"].to_string()))
    };
    let listed = sandbox.json("runs")["runs"].as_array().unwrap().clone();
    let of_rows = listed.iter().filter(|it| !it["job"]["name"].as_str().unwrap().starts_with("read_into"));
    let mut runs = Vec::from_iter(of_rows.map(|it| {
        format!("{} {} {:?} {:?}", it["started"], it["state"], names(&it["inputs"]), names(&it["outputs"]))
    }));
    runs.sort();
    runs
}

const STATEMENTS: [&str; 14] = [
    "set search_path to x",
    "set search_path to y",
    "create temp table t as select a from one",
    "create temp table u as select a from t",
    "insert into t select a from two",
    "truncate t",
    "drop table t",
    "insert into out select a from t",
    "create table out as select a from u",
    "begin",
    "commit",
    "rollback",
    "discard all",
    "select a from t",
];

#[test]
fn parts_of_a_log_that_overlap_and_come_in_any_order_read_as_the_whole() {
    let seeds = std::env::var("LOG_SEEDS").map_or(12, |it| it.parse().unwrap());
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut texts = STATEMENTS;
        random.shuffle(&mut texts);
        // Two rows have each time, and a part may begin between them.
        let rows = Vec::from_iter(texts.into_iter().enumerate().map(|(at, text)| (at / 2, text)));
        let cuts = [random.usize(3..6), random.usize(8..12)];
        let parts = [&rows[..cuts[0] + random.usize(..3)], &rows[cuts[0]..cuts[1]], &rows[cuts[1]..], &rows];
        let mut order = [0, 1, 2];
        random.shuffle(&mut order);
        let sandbox = in_parts("postgres://wh", &parts, &order);
        let case = format!("{:?} in the order {order:?}", &parts[..3]);
        assert_eq!(runs(&sandbox), runs(&in_parts("postgres://wh", &parts, &[3])), "{case}");
        sandbox.ok("verify");
        sandbox.ok("unload --commit 3");
        assert_eq!(runs(&sandbox), runs(&in_parts("postgres://wh", &parts, &order[..2])), "unloaded: {case}");
    }
}

#[test]
fn a_temporary_table_is_no_dataset_once_the_part_that_made_it_has_come() {
    let parts: [&[_]; 3] = [
        &[(0, "use x")],
        &[(1, "create temporary table t as select a from s")],
        &[(2, "insert into o select a from t")],
    ];
    for order in [[1, 0, 2], [2, 1, 0], [2, 0, 1]] {
        let sandbox = in_parts("mysql://wh", &parts, &order);
        assert_eq!(sandbox.names("select * --kind dataset"), "x.o x.s", "{order:?}");
        assert_eq!(sandbox.names("upstream x.o#a"), "x.s.a", "{order:?}");
    }
}

#[test]
fn a_temporary_table_keeps_its_sources_under_another_search_path() {
    let rows = [
        (0, "create temp table t as select a from s"),
        (1, "set search_path to y"),
        (2, "insert into o select a from t"),
    ];
    assert_eq!(in_parts("postgres://wh", &[&rows], &[0]).names("upstream y.o --kind dataset"), "s");
}

#[test]
fn what_is_erased_does_not_come_back_with_the_next_part() {
    let open = [
        (0, "create temp table t as select a from secret"),
        (1, "begin"),
        (2, "insert into o select a from secret"),
    ];
    let sandbox = in_parts("postgres://wh", &[&open], &[0]);
    sandbox.ok("erase secret");
    let rows = [(3, "commit"), (4, "insert into p select a from t")].map(|(minute, text)| {
        json!({"time": format!("2025-01-01T00:0{minute}:00Z"), "pid": 1, "text": text}).to_string()
    });
    sandbox.write("log.jsonl", rows.join("\n"));
    sandbox.ok("ingest --as queries log.jsonl --namespace postgres://wh");
    assert_eq!(sandbox.names("select * --kind dataset"), "o p");
    assert!(!sandbox.json("events").to_string().contains("secret"));
}

#[test]
fn a_temporary_table_that_is_thrown_away_has_still_read_its_sources() {
    let rows = [
        (0, "create temp table t as select a from one"),
        (1, "create temp table t as select a from two"),
        (2, "drop table t"),
    ];
    assert_eq!(in_parts("postgres://wh", &[&rows], &[0]).names("select * --kind dataset"), "one two");
}

#[test]
fn a_part_that_comes_late_leaves_a_later_transaction_its_end() {
    let parts: [&[_]; 4] = [
        &[(0, "insert into early select a from s")],
        &[(1, "begin"), (2, "insert into o select a from s")],
        &[(3, "insert into p select a from s")],
        &[(4, "commit")],
    ];
    for order in [&[1, 2, 3, 0][..], &[0, 1, 2, 3, 1]] {
        let runs = runs(&in_parts("postgres://wh", &parts, order));
        assert_eq!(runs.iter().filter(|it| it.contains("completed")).count(), 3, "{order:?}: {runs:?}");
    }
}

#[test]
fn a_temporary_table_that_is_a_result_is_named_in_full() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "made.sql",
        "create temp table gone (a int); drop table gone; create temp table t as select a from gone",
    );
    let answer = sandbox.json("sql made.sql --dialect postgres --database d --schema s");
    assert_eq!((&answer["reads"], &answer["writes"]), (&json!(["d.s.gone"]), &json!(["d.s.t"])));
}

#[test]
fn to_create_a_table_and_then_fill_it_is_no_change_of_code() {
    let sandbox = Sandbox::new();
    let rows = "2025-01-01,create table t (a int)\n2025-01-02,truncate t\n2025-01-02 00:01,insert into t select a from src";
    sandbox.write("log.csv", format!("time,text\n{rows}\n"));
    sandbox.ok("ingest log.csv --as queries --namespace postgres://h");
    assert_eq!(sandbox.json("why t --at 2025-01-02T09:00")["total"], 0);
}
