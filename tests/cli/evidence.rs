//! Verdicts rest on witnesses, and what cannot be seen is in the answer.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

const TAINT: &str = "taint src --between 2025-01-01..2025-01-02 --at 2025-01-05";

/// Each row is a day of January 2025, and the statements of that day, a minute apart.
pub fn rows(days: &[(u32, &str)]) -> Vec<String> {
    let of_day = |&(day, statements): &(u32, &str)| {
        let row = |(minute, text)| {
            json!({"time": format!("2025-01-{day:02}T01:{minute:02}:00Z"), "text": text}).to_string()
        };
        Vec::from_iter(statements.split(" | ").enumerate().map(row))
    };
    days.iter().flat_map(of_day).collect()
}

pub fn load(rows: &[String]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("log.jsonl", rows.join("\n"));
    sandbox.ok("ingest --as queries log.jsonl --namespace duckdb://wh");
    sandbox
}

pub fn logged(days: &[(u32, &str)]) -> Sandbox {
    load(&rows(days))
}

/// Each of the nodes under a key, by name and by one more of its keys.
pub fn each(answer: &Value, list: &str, key: &str) -> String {
    let told = |it: &Value| format!("{} {}", it["name"].as_str().unwrap(), it[key].as_str().unwrap());
    let datasets = answer[list].as_array().unwrap().iter().filter(|it| it["kind"] == "dataset");
    datasets.map(told).collect::<Vec<_>>().join(", ")
}

#[test]
fn what_a_later_statement_leaves_of_a_bad_table() {
    for (later, expected) in [
        ("create or replace table t as select * from src", ""),
        ("truncate t | insert into t select * from src", ""),
        ("delete from t; insert into t select * from src", ""),
        ("begin | delete from t | insert into t select * from src | commit", ""),
        (
            "create table n as select * from src; alter table t rename to o; alter table n rename to t; drop table o",
            "",
        ),
        ("drop table t", ""),
        ("insert into t select * from src", "t bad"),
        ("create table if not exists t as select * from src", "t bad"),
        ("create or replace table t as select * from t", "t bad"),
        ("begin | create or replace table t as select * from src | rollback", "t bad"),
        ("begin | create or replace table t as select * from src", "t bad"),
        ("begin; create or replace table t as select * from src; rollback", "t maybe"),
        (
            "begin | truncate t | savepoint s | insert into t select * from src | rollback to savepoint s | commit",
            "",
        ),
        ("begin; truncate t; savepoint s; insert into u select 1; rollback to s; commit", ""),
        ("begin | savepoint s | truncate t | rollback to s | commit", "t bad"),
        ("create procedure p() language sql as $$ truncate t $$", "t maybe"),
        ("create procedure p() language sql as $$ truncate t $$ | call p()", ""),
        ("create procedure p() language sql as $$ truncate t $$ | begin | call p() | rollback", "t maybe"),
        ("call p() | create procedure p() language sql as $$ truncate t $$", "t maybe"),
        ("create macro m() as (select max(id) from t) | create table u as select m() as n", "t bad, u bad"),
        ("begin | savepoint s | truncate t | savepoint s | release s | rollback to s | commit", "t bad"),
        ("savepoint s | truncate t | release s", ""),
        (
            "create procedure p() language plpgsql as $$ begin truncate t; exception when others then null; end $$ | call p()",
            "t maybe",
        ),
        ("create function f() returns int as $$ truncate t $$ | select f() from due", "t maybe"),
        ("delete from t where id = 1", "t maybe"),
        ("delete top (10) from t", "t maybe"),
        ("truncate table t with (partitions (1))", "t maybe"),
        ("set autocommit = 0 | delete from t | rollback", "t bad"),
        ("use other.main | create or replace table t as select 1", "t bad"),
        ("with m as (delete from t returning *) insert into u select * from m", "u bad"),
        ("drop table t | undrop table t", "t maybe"),
        ("drop table t | create table u as select * from src at (timestamp => now())", "u maybe"),
        ("create table k as select * from t | truncate t | call refill()", "k bad, t maybe"),
        ("insert overwrite t partition (d = 1) select * from src", "t maybe"),
        ("if x then truncate t; end if", "t maybe"),
        ("create or replace table t as select * from mystery()", "t maybe"),
        ("create or replace table t as select * frm src", "t maybe"),
    ] {
        let mut log = rows(&[(1, "create table t as select * from src"), (3, later)]);
        assert_eq!(each(&load(&log).json(TAINT), "nodes", "status"), expected, "{later}");
        log.reverse();
        if !later.starts_with("use") {
            assert_eq!(
                each(&load(&log).json(TAINT), "nodes", "status"),
                expected,
                "{later}, the latest first"
            );
        }
    }
}

#[test]
fn a_blind_spot_is_a_possible_edge_until_its_write_is_replaced() {
    let sandbox = logged(&[
        (
            1,
            "create table u as select * from src | create table t as from mystery() | create view v as from t",
        ),
        (4, "create or replace table t as select 1 as id"),
    ]);
    let answer = sandbox.json("downstream src --at 2025-01-02");
    assert_eq!(each(&answer, "unknown", "reason"), "t unseen_reads, v unseen_reads");
    assert_eq!(answer["notes"][0]["code"], "sql_unknown");
    assert_eq!(sandbox.json("downstream src --at 2025-01-02 --depth 1")["cut"], "depth");
    assert_eq!(
        each(&sandbox.json("upstream v --at 2025-01-02"), "unknown", "reason"),
        "src unseen_reads, u unseen_reads"
    );
    assert_eq!(
        each(&sandbox.json("select src+,+v --at 2025-01-02"), "unknown", "reason"),
        "src unseen_reads, t unseen_reads, u unseen_reads, v unseen_reads"
    );
    assert_eq!(
        each(&sandbox.json("downstream src#id --at 2025-01-02"), "unknown", "reason"),
        "u no_column_lineage, t unseen_reads, v unseen_reads"
    );
    assert_eq!(sandbox.json("downstream src --at 2025-01-05")["unknown"], json!([]));
}

#[test]
fn a_load_from_unknown_files_is_in_doubt_only_if_something_was_exported() {
    let loads = "create table u as select * from src | copy t from stdin";
    assert_eq!(logged(&[(1, loads)]).json("downstream src")["unknown"], json!([]));
    let sandbox = logged(&[(1, "copy src to stdout"), (3, loads)]);
    assert_eq!(each(&sandbox.json("downstream src"), "unknown", "reason"), "t files");
    assert_eq!(each(&sandbox.json(TAINT), "nodes", "status"), "t maybe");
}

#[test]
fn a_call_whose_writes_cannot_be_seen_is_listed_and_leaves_a_rule_undecided() {
    let sandbox = logged(&[(1, "insert into site select * from other | call publish()")]);
    let tagged = |name, tag| {
        let facets = json!({"tags": {"tags": [{"key": tag}]}});
        json!({"eventTime": "2025-01-01T00:00:00Z", "dataset": {"namespace": "duckdb://wh", "name": name, "facets": facets}})
    };
    sandbox.load(&[tagged("src", "pii"), tagged("site", "public")]);
    assert_eq!(sandbox.json(TAINT)["unknown"][0]["reason"], "unseen_writes");
    sandbox.write("rules.toml", "[[forbid]]\nname = 'r'\ntag = 'pii'\nreaches = 'public'");
    let verdict = |at| {
        let done = sandbox.run(&format!("check rules.toml --at {at} --format json"));
        (done.status, serde_json::from_str::<Value>(&done.out).unwrap()["verdict"].clone())
    };
    assert_eq!(verdict("2025-01-01T01:00:30Z"), (0, json!("passed")));
    assert_eq!(verdict("2025-01-02"), (3, json!("undecided")));
    sandbox.ok("link src site --always");
    assert_eq!(verdict("2025-01-02"), (3, json!("failed")));
}

#[test]
fn a_turn_that_is_not_reported_may_have_read_bad_data() {
    let status = |missing| {
        let days = (1..=9).filter(|&day| day != missing).map(|day| event("add", day, "src", "t"));
        let answer = Sandbox::with(&Vec::from_iter(days))
            .json("taint src --between 2025-01-05T12:00..2025-01-06T12:00 --at 2025-01-06T20:00");
        answer["nodes"][0]["evidence"]["code"].clone()
    };
    assert_eq!([status(0), status(6)], ["read", "missed_turn"]);
    let sandbox = Sandbox::with(&[event("add", 3, "src", "t"), event("add", 1, "src", "t")]);
    assert_eq!(sandbox.json("taint src --between 2025-01-02..2025-01-02T12:00")["not_reached"], 1);
    sandbox.fails("taint src --between 2025-01-02.. --at 2025-01-01", &["give a later"]);
}

#[test]
fn the_readers_behind_a_view_are_named_and_the_view_is_not_run_again() {
    let answer =
        logged(&[(1, "create view v as select * from src | create table t as select * from v")]).json(TAINT);
    let jobs = |list: &Value| {
        Vec::from_iter(list.as_array().unwrap().iter().map(|it| it.to_string().contains("write_t_")))
    };
    assert_eq!((jobs(&answer["readers"]), jobs(&answer["rerun"])), (vec![false, true], vec![true]));
}

#[test]
fn a_table_that_an_events_sql_names_is_an_edge() {
    let mut run = event("restock", 1, "shop.deliveries", "shop.stock");
    run["outputs"] = json!([]);
    run["job"]["facets"] = json!({"sql": {"query": "insert into stock2.t select * from shop.deliveries join shop.prices using (id)"}});
    let sandbox = Sandbox::with(std::slice::from_ref(&run));
    assert_eq!(sandbox.names("upstream stock2.t --kind dataset"), "shop.deliveries shop.prices");
    assert_eq!(sandbox.json("events")["events"][0]["event"]["inputs"], run["inputs"]);
    sandbox.ok("verify");
}

fn with_sql(mut event: Value, query: &str) -> Value {
    event["job"]["facets"] = json!({"sql": {"query": query}});
    event
}

fn bare(job: &str, day: u32, query: &str) -> Value {
    let mut run = with_sql(event(job, day, "", ""), query);
    (run["inputs"], run["outputs"]) = (json!([]), json!([]));
    run
}

#[test]
fn sql_that_cannot_be_parsed_may_read_the_tables_that_it_names_and_no_others() {
    let unparsed = with_sql(event("join", 2, "listed", "t"), "insert into t select ? ? from listed, hidden");
    let sandbox =
        Sandbox::with(&[unparsed, event("fill", 1, "apart", "hidden"), event("other", 1, "far", "u")]);
    assert_eq!(each(&sandbox.json("downstream hidden"), "unknown", "reason"), "t unseen_reads");
    assert_eq!(sandbox.json("downstream far")["unknown"], json!([]));
    assert_eq!(
        each(&sandbox.json("upstream t"), "unknown", "reason"),
        "apart unseen_reads, hidden unseen_reads"
    );
    assert_eq!(sandbox.names("taint hidden --between 2025-01-01T12:00.."), "t");
}

#[test]
fn sql_in_an_event_with_no_dataset_is_not_passed_over() {
    let known = [event("fill", 1, "shop.src", "shop.a"), event("use", 1, "shop.t", "shop.u")];
    let sandbox = Sandbox::with(&known);
    sandbox.load(&[bare("copy", 2, "insert into t select * from a")]);
    assert_eq!(
        each(&sandbox.json("downstream shop.a --at 2025-01-03"), "unknown", "reason"),
        "shop.t unseen_reads, shop.u unseen_reads"
    );
    assert_eq!(sandbox.names("taint shop.a --between 2025-01-01T12:00.."), "shop.t");

    let sandbox = Sandbox::with(&known);
    sandbox.load(&[bare("publish", 2, "call publish()")]);
    assert_eq!(sandbox.json("downstream shop.a --at 2025-01-03")["unknown"][0]["reason"], "unseen_writes");
}

#[test]
fn a_call_leads_to_the_body_whenever_that_is_loaded() {
    let scripts = "ingest --sql code --namespace db --at 2025-01-01 --source code";
    let calls = [
        bare("nightly", 2, "call publish()"),
        with_sql(
            event("score", 2, "people", "scores"),
            "insert into scores select rate(id) as r from people",
        ),
    ];
    for is_body_first in [true, false] {
        let sandbox = Sandbox::new();
        sandbox.write(
            "code/publish.sql",
            "create procedure publish() begin insert into x select id from a; call more(); end",
        );
        sandbox.write("code/more.sql", "create procedure more() begin insert into y select id from b; end");
        sandbox.write("code/rate.sql", "create function rate(n int) returns int as $$ select pct from rates where id = n $$ language sql");
        is_body_first.then(|| sandbox.ok(scripts));
        sandbox.load(&calls);
        sandbox.ok(scripts);
        let answer = sandbox.json("downstream a");
        assert_eq!(
            (sandbox.names("downstream a --kind dataset"), &answer["unknown"]),
            ("x".into(), &json!([]))
        );
        assert_eq!(sandbox.json("runs y")["runs"][0]["job"]["name"], "nightly");
        assert_eq!(sandbox.names("upstream scores#r --direct"), "people.id rates.pct");
        assert!(!sandbox.ok("events --format json").contains("sql_context"));
        sandbox.load(&calls);
        assert_eq!(sandbox.json("events")["events"].as_array().unwrap().len(), 2);

        sandbox.ok("unload code");
        assert_eq!(sandbox.names("upstream scores --kind dataset"), "people");
        assert_eq!(
            sandbox.json("downstream people --at 2025-01-03")["unknown"][0]["reason"],
            "unseen_writes"
        );
        sandbox.ok("verify");
    }
}

#[test]
fn a_view_that_only_a_select_names_has_that_reader() {
    let mut run = with_sql(event("report", 1, "", ""), "select id from shop.core.live");
    (run["inputs"], run["outputs"]) =
        (json!([{"namespace": "bigquery", "name": "shop.raw.plans"}]), json!([]));
    assert_eq!(Sandbox::with(&[run]).names("downstream shop.core.live"), "report");
}

#[test]
fn a_log_takes_the_columns_of_its_tables_from_the_store() {
    let days = [
        (1, "create table src (id int, fee int)"),
        (2, "create table t as select * from src | create table u as select * from t"),
    ];
    let mut log = rows(&days);
    for _ in 0..2 {
        let sandbox = load(&log);
        assert_eq!(sandbox.names("downstream src#fee"), "t.fee u.fee");
        assert_eq!(sandbox.json("downstream src#fee")["unknown"], json!([]));
        sandbox.ok("verify");
        log.reverse();
    }
}

#[test]
fn sql_with_a_gap_may_read_any_table() {
    for text in
        ["join {{ params.t }} using (a)", "join ${t} using (a)", "join %s using (a)", "join (select a, b fr"]
    {
        let unparsed =
            with_sql(event("join", 2, "listed", "t"), &format!("insert into t select a from listed {text}"));
        let sandbox = Sandbox::with(&[unparsed, event("fill", 1, "apart", "hidden")]);
        assert_eq!(sandbox.names("taint hidden --between 2025-01-01T12:00.."), "t", "{text}");
    }
}

#[test]
fn a_schema_that_may_not_have_taken_effect_gives_no_sure_edge() {
    for other in [
        "create table if not exists t (y int, x int)",
        "begin | drop table t | create table t (y int, x int) | rollback",
    ] {
        let sandbox = logged(&[
            (1, "create table src (a int, b int) | create table t (x int, y int)"),
            (2, other),
            (3, "insert into t select * from src"),
        ]);
        assert_eq!(
            each(&sandbox.json("downstream src#a"), "unknown", "reason"),
            "t no_column_lineage",
            "{other}"
        );
    }
}
