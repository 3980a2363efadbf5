//! The rows of a log that are cut into several runs, and the times of those beside a rename.

use serde_json::json;

use crate::evidence::rows;
use crate::renames::{copy, logged, sources, statuses};
use crate::sandbox::Sandbox;

const TWO: &str = "create table t as select k from s1 | create table n as select k from s2";
const SWAP: &str = "alter table t rename to o; alter table n rename to t";

#[test]
fn a_swap_holds_whatever_else_its_row_has() {
    for other in [
        "alter table p detach partition t",
        "create function f() returns int as $$ begin insert into z select k from y; return 1; end $$ language plpgsql",
        "do $$ begin if true then perform 1; end if; end $$",
    ] {
        let sandbox = logged("postgres", &format!("{TWO} | begin; {other}; {SWAP}; commit"));
        assert_eq!(
            ["o", "t"].map(|it| sources(&sandbox, &format!("{it} --kind dataset"))),
            ["s1", "s2"],
            "{other}"
        );
    }
}

#[test]
fn the_pieces_of_a_row_have_the_schema_that_it_has_chosen() {
    let rest = "alter table t rename to o; insert into u select k from o";
    for (row, expected) in [
        (format!("set local search_path = a; {rest}"), "db.a.o db.a.t"),
        (format!("set search_path = a; {rest}"), "db.a.o db.a.t"),
        ("begin; set local search_path = a; alter table t rename to o; commit; insert into u select k from o".into(), "db.own.o"),
        ("do $$ begin alter table t rename to x; alter table x rename to o; end $$; insert into u select k from o".into(), "db.own.o db.own.x db.own.t"),
    ] {
        let sandbox = Sandbox::new();
        let row = json!({"time": "2025-01-02T00:00:00Z", "text": row, "database": "db", "schema": "own"});
        sandbox.write("log.jsonl", row.to_string());
        sandbox.ok("ingest --as queries log.jsonl --namespace postgres://h");
        assert_eq!(sandbox.names("upstream u --kind dataset"), expected, "{row}");
    }
}

#[test]
fn a_row_stays_whole_where_its_pieces_would_read_otherwise() {
    let staged = |source, table| {
        format!(
            "create table tmp as select k from {source}; alter table {table} rename to old_{table}; create table {table} as select k from tmp; drop table tmp"
        )
    };
    let sandbox = logged("postgres", &format!("{} | {}", staged("s1", "t"), staged("s2", "u")));
    assert_eq!(sources(&sandbox, "t --kind dataset"), "s1");
    let hinted = "rename table a to b; /*!50001 insert into u select 'éééééééé' from s1; */ insert into w select k from s2";
    assert_eq!(sources(&logged("mysql", hinted), "u --kind dataset"), "s1");
}

#[test]
fn no_piece_of_a_row_escapes_its_rollback() {
    let rest = "truncate t; alter table a rename to b";
    for story in [
        format!("commit; begin; {rest}; rollback"),
        format!("{rest}; rollback"),
        "truncate t; begin; alter table a rename to b | rollback".into(),
        "begin; alter table t rename to z; rollback".into(),
        format!("commit; begin; {rest} | rollback"),
    ] {
        let found = statuses(&logged("postgres", &format!("{} | {story}", copy("src", "t"))));
        assert!(found.starts_with("t "), "{story}: {found}");
    }
}

#[test]
fn a_commit_in_a_failed_row_may_not_have_been_reached() {
    let sandbox = Sandbox::new();
    let text = "insert into t select 1/0; commit; analyze t";
    let failed = json!({"time": "2025-01-03T00:00:00Z", "text": text, "status": "failed"}).to_string();
    let before = rows(&[(2, &format!("{} | begin | truncate t", copy("src", "t")))]);
    sandbox.write("log.jsonl", [before, vec![failed], rows(&[(4, "rollback")])].concat().join("\n"));
    sandbox.ok("ingest --as queries log.jsonl --namespace postgres://h");
    assert!(statuses(&sandbox).starts_with("t "));
}

#[test]
fn a_failed_row_may_have_done_what_it_commits() {
    for (end, expected) in [("commit; select 1/0", "t maybe"), ("commit", "")] {
        let sandbox = Sandbox::new();
        let text = format!("begin; insert into t select k from src; {end}");
        let failed = json!({"time": "2025-01-03T00:00:00Z", "text": text, "status": "failed"});
        sandbox.write("log.jsonl", format!("{}\n{failed}", rows(&[(2, "select k from src")])[0]));
        sandbox.ok("ingest --as queries log.jsonl --namespace postgres://h");
        assert_eq!(statuses(&sandbox), expected, "{end}");
    }
}

#[test]
fn overlapping_parts_give_the_runs_of_the_whole_log() {
    let story = [
        "insert into a select k from s1",
        "truncate a",
        "insert into a select k from s2",
        "alter table a rename to b",
        "create table a as select k from s3",
        "create temp table tmp as select k from s4",
    ];
    let row = |text: &str| json!({"time": "2025-01-02T00:00:00Z", "text": text}).to_string();
    let all = [rows(&[(1, "select k from s1")]), story.map(row).to_vec(), rows(&[(3, "select k from s2")])]
        .concat();
    for start in 2..all.len() {
        for parts in [[&all[..], &all[start..]], [&all[start..], &all[..]], [&all[..start], &all[start..]]] {
            let sandbox = Sandbox::new();
            for part in parts {
                sandbox.write("log.jsonl", part.join("\n"));
                sandbox.ok("ingest --as queries log.jsonl --namespace postgres://h");
            }
            assert_eq!(sandbox.json("stats")["runs"], all.len(), "{parts:?}");
            assert_eq!(
                ["a", "b"].map(|it| sources(&sandbox, &format!("{it} --kind dataset"))),
                ["s3", "s2"],
                "{parts:?}"
            );
            assert_eq!(sandbox.names("taint s1 --between 2025-01-01.."), "", "{parts:?}");
            sandbox.ok("verify");
        }
    }
}

#[test]
fn a_query_does_not_begin_before_the_rename_that_its_session_has_just_made() {
    let line = |second, text| {
        format!("2025-01-02 00:00:0{second} UTC [7] u@ LOG:  duration: 900.000 ms  statement: {text}")
    };
    let lines = [
        line(1, "create table t as select k from src"),
        line(5, SWAP),
        line(5, "create table r as select k from t"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("pg.log", lines.join("\n"));
    sandbox.ok("ingest --as queries pg.log --namespace postgres://h");
    assert_eq!(statuses(&sandbox), "o bad");
}
