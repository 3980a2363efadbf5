//! Rows that pass between the statements of one logged query, and through views.

use serde_json::json;

use crate::evidence::{each, rows};
use crate::sandbox::{Sandbox, event};

const FILL: &str = "insert into a select * from src";
const VIEW: &str = "create view v as select * from a";
const STORED: &str = "create materialized view m as select * from a";

fn logged(namespace: &str, before: &str, later: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("log.jsonl", rows(&[(1, before), (3, later)]).join("\n"));
    sandbox.ok(&format!("ingest --as queries log.jsonl --namespace {namespace}://h"));
    sandbox
}

fn statuses(sandbox: &Sandbox, start: &str) -> String {
    each(&sandbox.json(&format!("taint {start} --between 2025-01-02.. --at 2025-01-05")), "nodes", "status")
}

#[test]
fn a_row_of_several_statements_has_reported_all_that_it_did() {
    let row = format!("{FILL}; insert into b select * from a");
    assert_eq!(statuses(&logged("postgres", "select 1", &format!("{row}; truncate a")), "src"), "b bad");
    assert_eq!(statuses(&logged("postgres", &row, "select 1"), "src"), "");
}

#[test]
fn rows_pass_through_what_was_defined_before_in_the_order_of_the_statements() {
    let [refresh, from_view] = ["refresh materialized view m", "insert into b select * from v"];
    let chained = format!("{STORED} | create materialized view b as select * from m");
    for (before, row, expected) in [
        (STORED, format!("{FILL}; {refresh}"), "a bad, m bad"),
        (STORED, format!("{refresh}; {FILL}"), "a bad"),
        (STORED, format!("{FILL}; {refresh}; insert into b select * from m; truncate a"), "b bad, m bad"),
        (&chained, format!("{FILL} | {refresh}; refresh materialized view b"), "a bad, b bad, m bad"),
        (&chained, format!("{FILL}; {refresh}; refresh materialized view b"), "a bad, b bad, m bad"),
        (VIEW, format!("{FILL}; {from_view}; truncate a"), "b bad"),
        (VIEW, format!("{from_view}; {FILL}; truncate a"), ""),
        (STORED, format!("{FILL}; {refresh}; truncate a; {refresh}"), ""),
        (
            VIEW,
            "insert into v select * from src; insert into b select * from a; truncate a".into(),
            "a maybe, b maybe, v maybe",
        ),
        (
            VIEW,
            "insert into b select * from src | insert into v select * from b; truncate b".into(),
            "a maybe, v maybe",
        ),
        (
            "select 1",
            format!("{FILL}; alter table a rename to o; alter table o rename to b; create table o (k int)"),
            "b bad",
        ),
        (VIEW, format!("{FILL}; alter view v rename to w; truncate a"), ""),
        ("create view v as select * from a, src", format!("truncate a; {from_view}"), "b bad, v bad"),
        (
            STORED,
            format!("{FILL} | {refresh}; truncate a; insert into b select * from m; {refresh}"),
            "b bad",
        ),
        (VIEW, format!("insert into v select * from src | truncate a; {from_view}"), "b maybe"),
        (VIEW, "insert into v select * from z; insert into b select * from src".into(), "b bad"),
        ("select 1", "create table b (like src)".into(), ""),
        (VIEW, format!("{from_view}; {FILL}"), "a bad, v bad"),
        (VIEW, format!("{FILL} | {from_view}; truncate a"), "b bad"),
        (STORED, format!("{FILL}; insert into b select * from m; {refresh}"), "a bad, m bad"),
    ] {
        let sandbox = logged("postgres", before, &row);
        assert_eq!(statuses(&sandbox, "src"), expected, "{row}");
        assert!(!expected.contains("b bad") || sandbox.names("trace b --all").contains("src"), "{row}");
    }
}

#[test]
fn a_row_that_refreshes_a_chain_from_clean_rows_cleans_all_of_it() {
    let chain = format!("{FILL} | {STORED} | create materialized view b as select * from m");
    let sandbox =
        logged("postgres", &chain, "truncate a; refresh materialized view m; refresh materialized view b");
    assert_eq!(sandbox.names("taint src --between 2025-01-01.. --at 2025-01-02"), "a b m");
    assert_eq!(sandbox.names("taint src --between 2025-01-01.. --at 2025-01-05"), "");
}

#[test]
fn what_follows_a_table_may_have_rows_that_were_there_only_for_a_moment() {
    let follower = "create materialized view m to b as select * from a";
    let sandbox = logged("clickhouse", follower, &format!("{FILL}; truncate table a"));
    assert!(statuses(&sandbox, "src").contains("b maybe"));
}

#[test]
fn what_is_written_to_a_view_may_be_in_its_tables() {
    let sandbox = logged("postgres", VIEW, "insert into v select * from src | insert into b select * from a");
    assert_eq!(statuses(&sandbox, "src"), "a maybe, b maybe, v maybe");
    assert_eq!(
        each(&sandbox.json("downstream src --kind dataset"), "unknown", "reason"),
        "a written_view, b written_view"
    );
    assert!(each(&sandbox.json("upstream b"), "unknown", "reason").contains("src written_view"));
    let unwritten =
        logged("postgres", "create view v as select * from a, src", "insert into b select * from v");
    assert_eq!(statuses(&unwritten, "src"), "b bad, v bad");
}

#[test]
fn a_table_that_a_row_makes_anew_and_then_reads_is_on_the_way() {
    for making in ["refresh materialized view m", "truncate m; insert into m select * from a"] {
        let sandbox = logged("postgres", STORED, &format!("{making}; insert into b select * from m"));
        assert_eq!(statuses(&sandbox, "m"), "b bad", "{making}");
        assert!(sandbox.names("trace b").starts_with("a m "), "{making}");
    }
}

#[test]
fn a_write_goes_through_views_of_views_as_they_were_then() {
    let views = format!("{VIEW} | create view w as select * from v");
    let later = "insert into w select * from src | create or replace view w as select * from z";
    assert_eq!(statuses(&logged("postgres", &views, later), "src"), "a maybe, v maybe");
    assert_eq!(statuses(&logged("postgres", &views, later), "z"), "w bad");
}

#[test]
fn a_row_that_makes_a_start_anew_after_its_bad_time_is_clean() {
    let row = "truncate m; insert into m select * from a; truncate b; insert into b select * from m";
    assert_eq!(
        logged("postgres", row, row).names("taint m --between 2025-01-01..2025-01-02 --at 2025-01-05"),
        ""
    );
}

#[test]
fn only_a_table_that_its_row_takes_away_is_skipped_in_the_edges() {
    let row = "truncate m; insert into m select * from src; create table n as select * from m; create table t as select * from n; drop table n";
    let sandbox = logged("postgres", "select 1", row);
    assert_eq!(
        ["m", "t"].map(|it| sandbox.names(&format!("upstream {it} --kind dataset --depth 1"))),
        ["src", "m"]
    );
}

#[test]
fn a_task_may_write_to_a_view_that_a_long_task_has_made() {
    let task = |job, day, state: &str, [input, output]: [&str; 2], sql: &str| {
        let mut run = event(job, day, input, output);
        run["eventType"] = state.into();
        run["run"]["runId"] = job.into();
        run["job"]["facets"] = json!({"sql": {"query": sql}});
        run
    };
    let sandbox = Sandbox::with(&[
        task("make", 1, "START", ["a", "v"], VIEW),
        task("make", 2, "COMPLETE", ["a", "v"], VIEW),
        task("fill", 3, "COMPLETE", ["src", "v"], "insert into v select * from src"),
    ]);
    assert_eq!(statuses(&sandbox, "src"), "a maybe, v maybe");
}

#[test]
fn an_edge_between_columns_carries_nothing_before_it_begins() {
    let sandbox = logged("postgres", "create table a (k int) | create table b (k int)", "select 1");
    sandbox.ok("link a#k b#k --from 2025-01-03T01:00:00Z");
    let answer = sandbox.json("taint a --between 2025-01-02.. --at 2025-01-05");
    assert_eq!(each(&answer, "nodes", "since"), "b 2025-01-03T01:00:00Z");
}

#[test]
fn a_view_reads_what_was_put_into_its_tables_after_it_was_defined() {
    let temporary = "create temp table a (k int); create temp view v as select k from a";
    let rest = "insert into a select k from src; insert into b select k from v";
    for story in [
        format!("{temporary}; {rest}"),
        format!("{temporary}; {rest}").replace(';', " |"),
        format!("create table a (k int); {VIEW}; {rest}; drop view v; drop table a"),
        format!("create table a (k int); {VIEW}; {rest}; drop table a cascade"),
    ] {
        let sandbox = logged("postgres", "select 1", &story);
        assert!(statuses(&sandbox, "src").contains("b bad"), "{story}");
        assert!(sandbox.names("upstream b").contains("src"), "{story}");
    }
}

#[test]
fn what_a_row_writes_to_a_view_of_its_own_is_in_the_table() {
    let rest = "insert into v (n) select k from src | insert into b select * from a";
    for view in [
        "create view v as select k as n from a",
        "create temp view w as select k as n from a; alter view w rename to v",
    ] {
        let sandbox = logged("postgres", "select 1", &format!("{view}; {rest}"));
        assert!(statuses(&sandbox, "src").starts_with("a bad, b bad"), "{view}");
        assert!(!sandbox.names("downstream src#k").contains("a."), "{view}");
    }
    let joined = logged("postgres", "select 1", &format!("create view v as select n from a, c; {rest}"));
    assert!(!statuses(&joined, "src").contains("a bad"));
    assert!(joined.ok("taint src --between 2025-01-02..").contains("writes cannot all be seen"));
}

#[test]
fn a_table_that_its_row_takes_away_hides_no_doubt_about_columns() {
    let row = "create table stg as select k from src join a on i = j; create table b as select k from stg; drop table stg";
    let sandbox = logged("postgres", "create table z as select k from src", row);
    assert!(
        each(&sandbox.json("downstream src#k --kind dataset"), "unknown", "reason")
            .contains("b no_column_lineage")
    );
}

#[test]
fn columns_pass_through_a_table_that_their_row_takes_away() {
    let copy = "insert into b (k) select k from stg; drop table stg";
    for row in [
        format!("create table stg as select k from src; {copy}"),
        format!("create table stg as select * from src; {copy}"),
        format!("create table stg (k int); insert into stg select k from src; {copy}"),
        format!("create table if not exists stg as select k from src; alter table stg add column n int; {copy}"),
        "create table stg as select k from src; alter table stg swap with b; drop table stg".into(),
        "create table stg as select k from src; alter table b rename to o; alter table stg rename to b; drop table o".into(),
    ] {
        let sandbox = logged("postgres", "select 1", &format!("{row} | create table stg as select k from other"));
        assert_eq!(sandbox.names("upstream b#k"), "src.k", "{row}");
        assert_eq!(statuses(&sandbox, "other"), "stg bad", "{row}");
    }
}

#[test]
fn what_is_written_to_a_view_outlasts_it() {
    for end in ["drop view v", "alter view v rename to w"] {
        let story = format!("insert into v select * from src; {end} | insert into b select * from a");
        let found = statuses(&logged("postgres", VIEW, &story), "src");
        assert!(found.starts_with("a maybe, b maybe"), "{end}: {found}");
    }
    for making in [
        "insert into b select * from src",
        "create or replace view v as select * from src; insert into b select * from v",
    ] {
        assert_eq!(
            statuses(&logged("postgres", VIEW, &format!("{making}; drop view v")), "src"),
            "b bad",
            "{making}"
        );
    }
}

#[test]
fn a_view_may_be_written_in_the_instant_of_its_definition() {
    let row = |text| json!({"time": "2025-01-03T00:00:00Z", "text": text}).to_string();
    let sandbox = Sandbox::new();
    sandbox.write("log.jsonl", [VIEW, "insert into v select * from src"].map(row).join("\n"));
    sandbox.ok("ingest --as queries log.jsonl --namespace postgres://h");
    assert!(statuses(&sandbox, "src").contains("a maybe"));
}
