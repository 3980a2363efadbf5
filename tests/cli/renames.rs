//! What outlasts a rename: views, types, and the sources of a table.

use serde_json::json;

use crate::evidence::{each, rows};
use crate::sandbox::Sandbox;

const VIEW: &str = "create table s (k int) | create view v as select k from s";
const NEW_VIEW: &str = "alter view v rename to w";
const NEW_TABLE: &str = "alter table s rename to t";

pub fn logged(namespace: &str, story: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("log.jsonl", rows(&[(2, story)]).join("\n"));
    sandbox.ok(&format!("ingest --as queries log.jsonl --namespace {namespace}://h"));
    sandbox
}

pub fn statuses(sandbox: &Sandbox) -> String {
    let found = each(&sandbox.json("taint src --between 2025-01-01.. --at 2025-01-05"), "nodes", "status");
    let mut found = Vec::from_iter(found.split(", "));
    found.sort_unstable();
    found.join(", ")
}

pub fn copy(from: &str, to: &str) -> String {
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

/// The same statements an hour apart, in one second, in one row, and in one second of a session each.
fn in_each_form(story: &str) -> [Sandbox; 4] {
    let in_one_second = |sessions: usize| {
        let row = |(at, text)| {
            json!({"time": "2025-01-02T00:00:00Z", "pid": at % sessions, "text": text}).to_string()
        };
        let sandbox = Sandbox::new();
        sandbox.write("log.jsonl", Vec::from_iter(story.split(" | ").enumerate().map(row)).join("\n"));
        // The second time, the stored rows are played again.
        (0..2).for_each(|_| _ = sandbox.ok("ingest --as queries log.jsonl --namespace postgres://h"));
        sandbox
    };
    let one_row = format!("begin; {}; commit", story.replace(" | ", "; "));
    [logged("postgres", story), in_one_second(1), logged("postgres", &one_row), in_one_second(usize::MAX)]
}

/// The tables upstream whose names start with `s`, each of which is sure.
pub fn sources(sandbox: &Sandbox, table: &str) -> String {
    let all = sandbox.names(&format!("upstream {table}"));
    let mut sources = Vec::from_iter(all.split(' ').filter(|it| it.starts_with('s')));
    sources.sort_unstable();
    sources.join(" ")
}

#[test]
fn a_table_has_its_own_sources_under_whatever_names() {
    for (story, expected) in [
        ("n<s1 | n>t | n<s2 | t>o | n>t", "o:s1 t:s2"),
        ("a<s1 | a>b | b>c | a<s2 | b<s3", "a:s2 b:s3 c:s1"),
        ("a<s1 | a>b | b>c | b<s3 | a<s2", "a:s2 b:s3 c:s1"),
        ("a<s1 | a>b | drop table b | b<s3 | a<s2", "a:s2 b:s3"),
        ("a<s1 | a>b | a<s2 | drop table b | b<s3", "a:s2 b:s3"),
        ("a<s1 | a>b | a<s2 | b>c | a>b | a<s3", "a:s3 b:s2 c:s1"),
        ("a<s1 | b<s2 | a>t | b>a | t>b | a>t | b>a | t>b | a>t | b>a | t>b | t<s3", "a:s2 b:s1 t:s3"),
    ] {
        let statement = |step: &str| match (step.split_once('<'), step.split_once('>')) {
            (Some((table, source)), _) => format!("create table {table} as select k from {source}"),
            (_, Some((old, new))) => format!("alter table {old} rename to {new}"),
            _ => step.into(),
        };
        let forms = in_each_form(&Vec::from_iter(story.split(" | ").map(statement)).join(" | "));
        for (form, sandbox) in forms.iter().enumerate() {
            for (table, source) in expected.split(' ').filter_map(|it| it.split_once(':')) {
                assert_eq!(
                    sources(sandbox, &format!("{table} --kind dataset")),
                    source,
                    "{form}: {story}: {table}"
                );
                assert_eq!(
                    sources(sandbox, &format!("{table}#k")),
                    format!("{source}.k"),
                    "{form}: {story}: {table}"
                );
            }
            sandbox.ok("verify");
        }
    }
}

#[test]
fn a_view_that_is_defined_in_the_instant_of_a_rename_follows_it() {
    for sandbox in in_each_form(&format!("{VIEW} | {NEW_TABLE} | {}", copy("src", "t"))) {
        assert_eq!(statuses(&sandbox), "t bad, v bad");
    }
}

#[test]
fn what_is_written_to_a_view_in_the_instant_of_its_definition_reaches_its_table() {
    let write = copy("src", "v");
    for rest in [
        format!(" | {write}; truncate z"),
        format!("; truncate y | {write}"),
        format!("; truncate y | {write}; truncate z"),
    ] {
        for sandbox in in_each_form(&format!("{VIEW}{rest}")) {
            assert!(statuses(&sandbox).starts_with("s "), "{rest}: {}", statuses(&sandbox));
        }
    }
}

#[test]
fn a_view_gives_what_its_table_holds_when_it_is_read() {
    let row = "create view v as select k from s; truncate s; create table b as select k from v";
    assert_eq!(statuses(&logged("postgres", &format!("{} | {row}", copy("src", "s")))), "");
}

#[test]
fn a_bound_view_does_not_read_the_table_that_takes_the_name_of_its_own() {
    let swap = format!("{NEW_TABLE} | create table s as select k from src");
    for (namespace, view, reads_it) in [
        ("postgres", "create view v as select k from s", false),
        ("postgres", "create materialized view v as select k from s", false),
        (
            "postgres",
            "create view v as select k from s | drop view v | create table v as select k from s",
            true,
        ),
        ("redshift", "create view v as select k from s with no schema binding", true),
        ("duckdb", "create view v as select k from s", true),
    ] {
        let sandbox = logged(namespace, &format!("create table s (k int) | {view} | {swap}"));
        for start in ["v --kind dataset", "v#k"] {
            assert_eq!(
                sandbox.names(&format!("upstream {start}")).contains("src"),
                reads_it,
                "{view}: {start}"
            );
        }
        sandbox.ok("compact --before 2025-02-01 --forget-before 2025-02-01");
        assert_eq!(sandbox.names("downstream t --kind dataset"), if reads_it { "" } else { "v" }, "{view}");
        sandbox.ok("verify");
    }
    let again = format!("{VIEW} | {swap} | create or replace view v as select k from s");
    assert_eq!(statuses(&logged("postgres", &again)), "s bad, v bad");
}

#[test]
fn a_view_may_read_the_table_that_a_script_renames() {
    let sandbox = Sandbox::new();
    for (name, text) in
        [("1", VIEW.replace(" | ", "; ")), ("2", NEW_TABLE.into()), ("3", "alter table t rename to u".into())]
    {
        sandbox.write(&format!("{name}.sql"), text);
        sandbox.ok(&format!(
            "ingest --sql {name}.sql --source of_{name} --namespace postgres://h --at 2025-01-02"
        ));
    }
    assert_eq!(each(&sandbox.json("downstream u"), "unknown", "reason"), "v renamed");
    assert!(each(&sandbox.json("upstream v"), "unknown", "reason").contains("u renamed"));
    sandbox.ok("unload of_3");
    assert!(!each(&sandbox.json("upstream v"), "unknown", "reason").contains("u renamed"));
    sandbox.ok("verify");
}

#[test]
fn a_name_may_be_reused_in_the_first_instant_that_is_not_forgotten() {
    let sandbox = logged("postgres", &format!("{VIEW} | {} | {NEW_TABLE}", copy("s1", "s")));
    sandbox.ok("compact --before 2025-01-04 --forget-before 2025-01-04");
    let row = json!({"time": "2025-01-04T00:00:00Z", "text": "create table s as select k from s2"});
    sandbox.write("later.jsonl", row.to_string());
    sandbox.ok("ingest --as queries later.jsonl --namespace postgres://h");
    assert_eq!(["s", "t"].map(|it| sources(&sandbox, &format!("{it} --kind dataset"))), ["s2", "s1"]);
    assert_eq!(each(&sandbox.json("taint t --between 2025-01-05.."), "nodes", "status"), "v bad");
    sandbox.ok("verify");
}

#[test]
fn a_bound_view_follows_its_table_through_two_reused_names() {
    let story = format!(
        "{VIEW} | {NEW_TABLE} | create table s as select k from s2 | alter table t rename to u | create table t as select k from s3"
    );
    for sandbox in in_each_form(&story) {
        assert_eq!([sandbox.names("upstream v --kind dataset"), sandbox.names("upstream v#k")], ["u", "u.k"]);
        sandbox.ok("verify");
    }
}

#[test]
fn a_rename_that_may_do_nothing_cleans_only_a_name_that_was_free() {
    let again = "alter table if exists s rename to t";
    for (story, expected) in [
        (format!("{again} | {} | {again}", copy("src", "t")), "t bad, v bad"),
        (format!("{} | drop table t | {again}", copy("src", "t")), ""),
        (format!("{} | {again}", copy("src", "s")), "t bad, v bad"),
    ] {
        assert_eq!(statuses(&logged("postgres", &format!("{VIEW} | {story}"))), expected, "{story}");
    }
}

#[test]
fn a_bound_view_does_not_follow_a_later_table_from_the_same_name() {
    let story = format!(
        "{VIEW} | {NEW_TABLE} | create table s as select k from src | alter table t rename to u | {NEW_TABLE} | alter table u rename to s"
    );
    assert_eq!(statuses(&logged("postgres", &story)), "t bad");
}
