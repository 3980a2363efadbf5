//! What outlasts a rename: views, types, and the sources of a table.

use serde_json::json;

use crate::evidence::{each, rows};
use crate::sandbox::Sandbox;

const VIEW: &str = "create table s (k int) | create view v as select k from s";
const NEW_VIEW: &str = "alter view v rename to w";
const NEW_TABLE: &str = "alter table s rename to t";

fn logged(namespace: &str, story: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("log.jsonl", rows(&[(2, story)]).join("\n"));
    sandbox.ok(&format!("ingest --as queries log.jsonl --namespace {namespace}://h"));
    sandbox
}

fn statuses(sandbox: &Sandbox) -> String {
    let found = each(&sandbox.json("taint src --between 2025-01-01.. --at 2025-01-05"), "nodes", "status");
    let mut found = Vec::from_iter(found.split(", "));
    found.sort_unstable();
    found.join(", ")
}

fn copy(from: &str, to: &str) -> String {
    format!("insert into {to} select k from {from}")
}

#[test]
fn bad_rows_show_in_a_view_under_any_names() {
    let [into_s, into_t, from_v, from_w] =
        [copy("src", "s"), copy("src", "t"), copy("v", "a"), copy("w", "a")];
    for (story, expected) in [
        (format!("{NEW_VIEW} | {into_s} | {from_w}"), "a bad, s bad, w bad"),
        (format!("{NEW_TABLE} | {into_t} | {from_v}"), "a bad, t bad, v bad"),
        (format!("{NEW_TABLE} | {NEW_VIEW} | {into_t}"), "t bad, w bad"),
        (format!("{NEW_VIEW} | {NEW_TABLE} | {into_t}"), "t bad, w bad"),
        (format!("{NEW_VIEW}; {NEW_TABLE}; create table s (k int) | {into_t}"), "t bad, w bad"),
        (format!("{NEW_TABLE} | alter table t rename to u | {}", copy("src", "u")), "u bad, v bad"),
        (format!("{into_s} | {NEW_VIEW} | truncate s | {from_w}"), ""),
        (format!("{NEW_TABLE} | create or replace view v as select k from other | {into_t}"), "t bad"),
        (format!("{NEW_TABLE} | drop table t cascade | create table t as select k from src"), "t bad"),
        (
            format!("{NEW_TABLE} | drop table t cascade | create table s as select k from src | {NEW_TABLE}"),
            "t bad",
        ),
        (format!("{} | truncate s | {NEW_VIEW}", copy("src", "v")), ""),
        (format!("{NEW_VIEW} | alter table s rename to v | {}", copy("src", "v")), "v bad, w bad"),
        (
            format!(
                "drop view v | alter table s rename to v | alter table v rename to s | create view v as select k from s | {NEW_VIEW} | {into_s}"
            ),
            "s bad, w bad",
        ),
        (format!("{NEW_VIEW} | create table v (k int) | {into_s}"), "s bad, w bad"),
        (
            format!("{NEW_VIEW} | create table v (k int) | create or replace view w as select 1 | {into_s}"),
            "s bad",
        ),
        (format!("{NEW_TABLE} | drop view v | {into_t}"), "t bad"),
        (format!("{NEW_VIEW} | {} | {}", copy("src", "w"), copy("s", "a")), "a maybe, s maybe, w maybe"),
        (format!("{NEW_TABLE} | {} | {}", copy("src", "v"), copy("t", "a")), "a maybe, t maybe, v maybe"),
        (
            format!(
                "{NEW_VIEW} | drop view w | {into_s} | create table if not exists w as select k from s | truncate s"
            ),
            "w bad",
        ),
        (
            format!("drop view v | {into_s} | create table if not exists v as select k from s | truncate s"),
            "v bad",
        ),
        (format!("drop view v | {into_s} | alter table s rename to v | {from_v}"), "a bad, v bad"),
    ] {
        let sandbox = logged("postgres", &format!("{VIEW} | {story}"));
        assert_eq!(statuses(&sandbox), expected, "{story}");
        sandbox.ok("verify");
    }
}

#[test]
fn a_materialized_view_takes_the_rows_of_a_renamed_table_when_it_is_refreshed() {
    let story = format!("create materialized view m as select k from s | {NEW_TABLE} | {}", copy("src", "t"));
    assert_eq!(statuses(&logged("postgres", &story)), "t bad");
    assert_eq!(
        statuses(&logged("postgres", &format!("{story} | refresh materialized view m"))),
        "m bad, t bad"
    );
}

#[test]
fn a_view_follows_its_table_only_where_it_is_bound_to_that() {
    for (namespace, expected) in [("postgres", "v renamed"), ("duckdb", "")] {
        let sandbox = logged(namespace, &format!("{VIEW} | {} | {NEW_TABLE}", copy("s", "a")));
        assert_eq!(each(&sandbox.json("downstream t"), "unknown", "reason"), expected);
        assert_eq!(
            each(&sandbox.json("upstream v"), "unknown", "reason").contains("t renamed"),
            !expected.is_empty()
        );
    }
}

#[test]
fn a_renamed_view_keeps_its_type_and_loses_an_erased_name() {
    let sandbox =
        logged("postgres", "create view secret as select k from s | alter table secret rename to w");
    assert_eq!(sandbox.json("show w")["type"], "view");
    sandbox.ok("erase secret");
    sandbox.ok("verify");
    assert!(!sandbox.json("show w").to_string().contains("secret"));
}

#[test]
fn a_late_binding_view_does_not_follow_its_table() {
    for view in [
        "create view v as select split_part(k, ';', 1) as k from s with no schema binding",
        "create view v__dbt_tmp as (select k from s) with no schema binding | alter table v__dbt_tmp rename to v",
    ] {
        let story = format!("{view} | {NEW_TABLE} | {}", copy("src", "t"));
        assert_eq!(statuses(&logged("redshift", &story)), "t bad", "{view}");
    }
}

#[test]
fn a_drop_that_failed_leaves_a_view_as_it_was() {
    let sandbox = logged("postgres", &format!("{VIEW} | {NEW_TABLE}"));
    let failed = r#"{"time": "2025-01-03T00:00:00Z", "text": "drop view v", "status": "failed"}"#;
    let later = rows(&[(4, &format!("{} | {}", copy("src", "t"), copy("v", "a")))]);
    sandbox.write("later.jsonl", format!("{failed}\n{}", later.join("\n")));
    sandbox.ok("ingest --as queries later.jsonl --namespace postgres://h");
    assert_eq!(statuses(&sandbox), "a bad, t bad, v bad");
}

#[test]
fn a_name_that_is_taken_in_the_instant_of_its_rename_keeps_its_new_edges() {
    for (taking, source) in [
        ("alter table n rename to s", "second"),
        ("create table s as select k from second", "second"),
        ("create view s as select k from t", "t"),
    ] {
        for size in [usize::MAX, 3] {
            let row =
                |(day, text)| json!({"time": format!("2025-01-0{day}T00:00:00Z"), "text": text}).to_string();
            let [old, new, later] = [
                "create table s as select k from first",
                "create table n as select k from second",
                "insert into s select k from src",
            ];
            let sandbox = Sandbox::new();
            for part in [(1, old), (1, new), (2, NEW_TABLE), (2, taking), (3, later)].map(row).rchunks(size) {
                sandbox.write("log.jsonl", part.join("\n"));
                sandbox.ok("ingest --as queries log.jsonl --namespace postgres://h");
            }
            let sources = |table| sandbox.names(&format!("upstream {table} --kind dataset"));
            assert!(sources("s").split(' ').any(|it| it == source), "{taking}: {}", sources("s"));
            assert_eq!(sources("t"), "first", "{taking}");
            assert_eq!(
                statuses(&sandbox),
                if source == "t" { "s maybe, t maybe" } else { "s bad" },
                "{taking}"
            );
            sandbox.ok("verify");
        }
    }
}

#[test]
fn a_table_takes_along_the_sources_that_it_got_in_the_instant_of_its_rename() {
    let row = |text| json!({"time": "2025-01-02T00:00:00Z", "text": text}).to_string();
    let story =
        ["create table s as select k from first", NEW_TABLE, "create table s as select k from second"];
    let sandbox = Sandbox::new();
    sandbox.write("log.jsonl", story.map(row).join("\n"));
    sandbox.ok("ingest --as queries log.jsonl --namespace postgres://h");
    assert_eq!(
        ["s", "t"].map(|it| sandbox.names(&format!("upstream {it} --kind dataset"))),
        ["second", "first"]
    );
}

#[test]
fn a_table_that_is_renamed_twice_may_keep_its_first_sources() {
    let swap = |source| {
        format!(
            "create table n as select k from {source} | alter table t rename to o | alter table n rename to t"
        )
    };
    let story = format!("{} | drop table o | {}", swap("first"), swap("second"));
    let sandbox = logged("postgres", &story);
    assert!(each(&sandbox.json("upstream o"), "unknown", "reason").contains("first renamed"));
    assert!(each(&sandbox.json("downstream first"), "unknown", "reason").contains("o renamed"));
    for story in [format!("{story} | truncate o"), story.replace("second", "first")] {
        assert_eq!(each(&logged("postgres", &story).json("upstream o"), "unknown", "reason"), "", "{story}");
    }
}
