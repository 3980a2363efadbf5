//! Verdicts rest on witnesses, and what cannot be seen is in the answer.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, event};

const TAINT: &str = "taint src --between 2025-01-01..2025-01-02 --at 2025-01-05";

/// Each row is a day of January 2025, and the statements of that day, a minute apart.
fn rows(days: &[(u32, &str)]) -> Vec<String> {
    let of_day = |&(day, statements): &(u32, &str)| {
        let row = |(minute, text)| {
            json!({"time": format!("2025-01-{day:02}T01:{minute:02}:00Z"), "text": text}).to_string()
        };
        Vec::from_iter(statements.split(" | ").enumerate().map(row))
    };
    days.iter().flat_map(of_day).collect()
}

fn load(rows: &[String]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("log.jsonl", rows.join("\n"));
    sandbox.ok("ingest --as queries log.jsonl --namespace duckdb://wh");
    sandbox
}

fn logged(days: &[(u32, &str)]) -> Sandbox {
    load(&rows(days))
}

/// Each of the nodes under a key, by name and by one more of its keys.
fn each(answer: &Value, list: &str, key: &str) -> String {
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
fn a_load_from_files_is_in_doubt_only_if_something_was_exported() {
    let loads = "create table u as select * from src | copy t from 'in.csv'";
    assert_eq!(logged(&[(1, loads)]).json("downstream src")["unknown"], json!([]));
    let sandbox = logged(&[(1, "copy src to 'out.csv'"), (3, loads)]);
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
