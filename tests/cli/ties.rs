//! Logged queries that have one time.

use std::collections::BTreeMap;

use serde_json::json;

use crate::sandbox::Sandbox;

/// A session and a text.
type Query = (String, String);

/// Loads queries at one time, or a second apart. Each of the `bad` tables has been made from `src`.
fn load(bad: &[String], queries: &[Query], is_tied: bool) -> Sandbox {
    let made = bad
        .iter()
        .map(|it| json!({"time": "2025-01-01", "text": format!("create table {it} as select a from src")}));
    let rows = queries.iter().enumerate().map(|(at, (session, text))| {
        let second = if is_tied { 0 } else { at };
        let time = format!("2025-01-03T{:02}:{:02}:{:02}Z", second / 3600, second / 60 % 60, second % 60);
        json!({"time": time, "session_id": session, "text": text})
    });
    let sandbox = Sandbox::new();
    sandbox.write("log.jsonl", Vec::from_iter(made.chain(rows).map(|it| it.to_string())).join("\n"));
    sandbox.ok("ingest log.jsonl --as queries --namespace postgres://h");
    sandbox
}

fn statuses(sandbox: &Sandbox) -> BTreeMap<String, String> {
    let answer = sandbox.json("taint src --between 2025-01-01.. --at 2025-01-04");
    let nodes = answer["nodes"].as_array().unwrap().iter();
    nodes.map(|it| (it["name"].as_str().unwrap().into(), it["status"].as_str().unwrap().into())).collect()
}

/// A text that starts with `+` is of a second session. `t` is bad.
fn tied(texts: &str) -> Sandbox {
    let query = |text: &str| (text.starts_with('+').to_string(), text.trim_start_matches('+').into());
    load(&["t".into()], &Vec::from_iter(texts.split(" | ").map(query)), true)
}

#[test]
fn queries_of_one_instant_count_in_the_order_of_their_session() {
    for (texts, expected) in [
        ("insert into u select a from t | truncate t", "u bad"),
        ("create temp table x as select a from t | truncate t | insert into u select a from x", "u maybe"),
        ("truncate t | insert into u select a from t", ""),
        ("truncate t | insert into t select a from good", ""),
        ("insert into t select a from good | insert into u select a from t", "t bad, u bad"),
        ("insert into u select a from t | insert into v select a from u | truncate u", "t bad, v bad"),
        ("insert into v select a from u | insert into u select a from t", "t bad, u bad"),
        ("insert into u select a from t | truncate u | insert into u select a from t", "t bad, u bad"),
        ("insert into t select a from good | insert into u select a from t | drop table t", "u bad"),
        ("create table u as select a from t | drop table u", "t bad"),
        (
            "alter table n rename to o; alter table t rename to n | insert into u select a from n",
            "n bad, u bad",
        ),
        ("create table p (a int) | alter table p attach partition t default", "p bad, t bad"),
        ("+insert into u select a from t | truncate t", "u maybe"),
        ("+insert into u select a from t | truncate u", "t bad, u maybe"),
        ("+insert into t select a from good | truncate t", ""),
        ("insert into u select a from t | truncate u | +insert into u select a from t", "t bad, u maybe"),
    ] {
        let found = statuses(&tied(texts)).into_iter().map(|(name, status)| format!("{name} {status}"));
        assert_eq!(Vec::from_iter(found).join(", "), expected, "{texts}");
    }
}

#[test]
fn a_table_exists_unless_its_drop_is_known_to_come_last() {
    for (texts, is_dropped) in [
        ("drop table t | create table t as select a from good", false),
        ("drop table t | create table t as select a from good | drop table t", true),
        (
            "create table n as select a from good | alter table t rename to o | alter table n rename to t",
            false,
        ),
        ("truncate t | alter table t rename to o", true),
        ("+create table t as select a from good | drop table t", false),
    ] {
        assert_eq!(tied(texts).json("show t")["dropped"], is_dropped, "{texts}");
    }
}

#[test]
fn rows_that_stand_twice_are_one_run_each() {
    let rows = [
        "2025-01-01,truncate t\n",
        "2025-01-01,insert into t select a from s\n",
        "2025-01-02,select a from t\n",
    ];
    for log in [rows.concat().repeat(2), rows.map(|it| it.repeat(2)).concat()] {
        let sandbox = Sandbox::new();
        sandbox.write("log.csv", format!("time,text\n{log}"));
        sandbox.ok("ingest log.csv --as queries --namespace postgres://h");
        assert_eq!(sandbox.json("runs")["runs"].as_array().unwrap().len(), 3, "{log}");
    }
}

#[test]
fn one_session_gives_the_same_statuses_as_if_each_query_had_a_time_of_its_own() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut bad, mut queries) = (Vec::new(), Vec::new());
    for story in 0..120 {
        bad.push(format!("t{story}_0"));
        for _ in 0..random.usize(2..8) {
            let [target, source] = [(); 2].map(|()| format!("t{story}_{}", random.u8(..3)));
            let text = match random.u8(..6) {
                0 => format!("truncate {target}"),
                1 => format!("delete from {target} where a = 1"),
                2 => format!("insert into {target} select a from src"),
                3 if target != source => {
                    format!("truncate {target}; insert into {target} select a from {source}")
                }
                _ => format!("insert into {target} select a from {source}"),
            };
            queries.push((story.to_string(), text));
        }
    }
    queries.dedup();
    let [at_once, in_turn] = [true, false].map(|is_tied| statuses(&load(&bad, &queries, is_tied)));
    assert!(in_turn.len() > 120);
    for name in at_once.keys().chain(in_turn.keys()) {
        let story = Vec::from_iter(queries.iter().filter(|it| name.starts_with(&format!("t{}_", it.0))));
        assert_eq!(at_once.get(name), in_turn.get(name), "{name}: {story:#?}");
    }
}

#[test]
fn parts_that_are_cut_within_an_instant_clean_nothing_in_doubt() {
    let [fill, empty] = ["insert into u select a from src", "truncate u"];
    for parts in [
        [&["truncate v", fill, empty][..], &[fill]],
        [&["truncate v", empty], &[fill]],
        [&["truncate v", fill, empty, fill], &[empty, fill]],
    ] {
        let sandbox = Sandbox::new();
        for part in parts {
            sandbox.write(
                "log.csv",
                format!(
                    "time,text\n{}",
                    String::from_iter(part.iter().map(|it| format!("2025-01-03,{it}\n")))
                ),
            );
            sandbox.ok("ingest log.csv --as queries --namespace postgres://h");
        }
        assert!(statuses(&sandbox).contains_key("u"), "{parts:?}");
    }
}

#[test]
fn a_trace_passes_over_a_write_that_came_after_the_read() {
    let sandbox = tied("insert into u select a from t | drop table t | create table t as select a from good");
    let traced = sandbox.names("trace u");
    assert!(traced.contains("src") && !traced.contains("good"), "{traced}");
}

#[test]
fn a_parent_that_is_renamed_among_other_queries_of_an_instant_keeps_its_partitions() {
    for (then, written, reached) in [
        ("create table p (a int)", "o", "c"),
        ("alter table o rename to q", "c", "q"),
        ("alter table n rename to p", "m", "p"),
    ] {
        let sandbox = Sandbox::new();
        let log = format!(
            "time,text\n2025-01-01,create table c partition of p default\n2025-01-01,create table m partition of n default\n\
             2025-01-02,alter table p rename to o\n2025-01-02,{then}\n2025-01-03,insert into {written} select a from src\n"
        );
        sandbox.write("log.csv", log);
        sandbox.ok("ingest log.csv --as queries --namespace postgres://h");
        assert!(statuses(&sandbox).contains_key(reached), "{then}");
    }
}

#[test]
fn the_later_of_two_definitions_in_an_instant_ends_the_edges_of_the_earlier() {
    let [a, b] = ["one", "two"].map(|source| format!("create or replace view v as select a from {source}"));
    for (texts, sources) in [
        (format!("{a} | {b}"), "two"),
        (format!("{a} | {b} | {a}"), "one"),
        (format!("{a} | +{b}"), "one two"),
        ("insert into v select a from one | truncate v | insert into v select a from two".into(), "two"),
        ("create table one partition of v default | alter table v detach partition one".into(), ""),
    ] {
        let sandbox = tied(&texts);
        assert_eq!(sandbox.names("upstream v --kind dataset"), sources, "{texts}");
        assert!(sandbox.names("upstream v --during 2025-01-03..2025-01-04").contains("one"), "{texts}");
        sandbox.ok("verify");
    }
}

/// Loads parts whose rows are of one session. A row that starts with `<` has an earlier time than the others.
fn in_parts(parts: &[&[&str]]) -> Sandbox {
    let sandbox = Sandbox::new();
    for part in parts {
        let row = |text: &&str| {
            let day = if text.starts_with('<') { "2025-01-01" } else { "2025-01-03" };
            format!("{}\n", json!({"time": day, "text": text.trim_start_matches('<')}))
        };
        sandbox.write("log.jsonl", String::from_iter(part.iter().map(row)));
        sandbox.ok("ingest log.jsonl --as queries --namespace postgres://h");
    }
    sandbox
}

#[test]
fn a_part_may_begin_in_the_instant_of_a_row_of_several_renames() {
    let first =
        ["<create table t as select a from src", "alter table n rename to o; alter table t rename to n"];
    let second = ["insert into u select a from n"];
    for parts in [[&first[..], &second], [&second, &first]] {
        let sandbox = in_parts(&parts);
        assert_eq!(statuses(&sandbox), [("n".into(), "bad".into()), ("u".into(), "bad".into())].into());
        assert_eq!(sandbox.json("stats")["runs"], 4);
    }
}

#[test]
fn a_parent_that_is_renamed_twice_in_an_instant_is_not_the_table_that_takes_its_middle_name() {
    let sandbox = in_parts(&[&[
        "<create table c partition of p default",
        "alter table p rename to q",
        "alter table q rename to o",
        "create table q (a int)",
        "insert into c select a from src",
    ]]);
    assert_eq!(statuses(&sandbox)["o"], "bad");
}

#[test]
fn a_parent_that_is_made_in_the_instant_of_a_rename_has_its_own_partitions() {
    let sandbox = in_parts(&[&[
        "<create table old partition of p default",
        "alter table p rename to q",
        "alter table q rename to o",
        "create table p (a int)",
        "create table new partition of p default",
    ]]);
    assert_eq!(
        ["old", "new"].map(|it| sandbox.names(&format!("downstream {it} --kind dataset --depth 1"))),
        ["o", "p"]
    );
    sandbox.ok("verify");
}

#[test]
fn a_table_that_is_rebuilt_from_its_copy_within_an_instant_may_keep_its_sources() {
    let sandbox = tied("create table c as select a from t | create or replace table t as select a from c");
    assert!(sandbox.json("upstream t")["unknown"].to_string().contains("own_copy"));
}
