//! PostgreSQL's partitions and inheritance.

use serde_json::{Value, json};

use crate::evidence::{each, rows};
use crate::sandbox::{Sandbox, event};

const PARENT: &str = "create table p (a int)";
const PARTITIONS: &str =
    "create table c partition of p for values in (1) | create table d partition of p default";
const INTO_CHILD: &str = "insert into c (a) select a from src";
const INTO_PARENT: &str = "insert into p (a) select a from src";
const FROM_CHILD: &str = "create table r as select a from c";
const FROM_PARENT: &str = "create table r as select a from p";

/// A log of the parent and then these statements, in parts of so many rows that are loaded from its end.
fn in_parts(statements: &[&str], size: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    for part in rows(&[(1, PARENT), (2, &statements.join(" | "))]).rchunks(size) {
        sandbox.write("log.jsonl", part.join("\n"));
        sandbox.ok("ingest --as queries log.jsonl --namespace postgres://h");
    }
    sandbox
}

fn logged(statements: &[&str]) -> Sandbox {
    in_parts(statements, usize::MAX)
}

fn scripted(statements: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (number, text) in [PARENT].iter().chain(statements).flat_map(|it| it.split(" | ")).enumerate() {
        sandbox.write(&format!("code/{number}.sql"), text);
    }
    sandbox.ok("ingest --sql code --namespace postgres://h --at 2025-01-01");
    sandbox
}

/// The tables that are surely downstream, and those that may be. The other columns of `c` are left aside.
fn reached(sandbox: &Sandbox, start: &str) -> [String; 2] {
    let answer = sandbox.json(&format!("downstream {start}"));
    let has_c = answer["nodes"].as_array().unwrap().iter().any(|it| it["name"] == "c");
    ["nodes", "unknown"].map(|list| {
        let is_aside = |it: &Value| it["kind"] == "job" || list == "unknown" && has_c && it["name"] == "c";
        let nodes = answer[list].as_array().unwrap().iter().filter(|it| !is_aside(it));
        let mut names = Vec::from_iter(nodes.map(|it: &Value| it["name"].as_str().unwrap()));
        names.sort_unstable();
        names.join(" ")
    })
}

#[test]
fn a_child_feeds_its_parent_and_may_get_what_is_written_to_that() {
    let attached = "create table c (a int) | alter table only p attach partition c default";
    let heir = "create table c (b int) inherits (p)";
    for (statements, expected) in [
        ([PARTITIONS, INTO_CHILD, FROM_PARENT], ["c p r", "d"]),
        ([PARTITIONS, INTO_PARENT, FROM_CHILD], ["p", "c d r"]),
        ([attached, INTO_CHILD, FROM_PARENT], ["c p r", ""]),
        ([attached, INTO_PARENT, FROM_CHILD], ["p", "c r"]),
        ([heir, INTO_CHILD, FROM_PARENT], ["c p r", ""]),
        ([heir, "update p set a = src.a from src", FROM_CHILD], ["p", "c r"]),
        (["create table c (a int) | alter table c inherit p", INTO_CHILD, FROM_PARENT], ["c p r", ""]),
    ] {
        for sandbox in [scripted(&statements), logged(&statements)] {
            assert_eq!(["src", "src#a"].map(|it| reached(&sandbox, it)), [expected; 2], "{statements:?}");
        }
    }
}

#[test]
fn a_column_that_a_parent_gains_may_be_in_its_partitions() {
    let added = "alter table p add column z int | insert into p (z) select a from src";
    let sandbox = logged(&[PARTITIONS, added, "create table r as select z from c"]);
    assert_eq!(reached(&sandbox, "src#a"), ["p", "c d r"]);
    assert_eq!(sandbox.json("downstream src#a")["unknown"][0]["reason"], "partition");
}

#[test]
fn a_partition_stays_one_until_it_is_detached() {
    let detach = "alter table p detach partition c";
    for (between, expected) in [("truncate c | truncate p", ["c p r", "d"]), (detach, ["c", ""])] {
        let sandbox = logged(&[PARTITIONS, between, INTO_CHILD, FROM_PARENT]);
        assert_eq!(["src", "src#a"].map(|it| reached(&sandbox, it)), [expected; 2], "{between}");
    }
    let again =
        logged(&[PARTITIONS, detach, "alter table p attach partition c for values in (1)", INTO_CHILD]);
    assert_eq!(reached(&again, "c"), ["p", "d"]);
    assert_eq!(reached(&logged(&[PARTITIONS, detach, INTO_PARENT, FROM_CHILD]), "src"), ["p", "d"]);
}

#[test]
fn bad_rows_follow_partitions() {
    let rename = "alter table p rename to q";
    for (statements, expected) in [
        (&[INTO_CHILD, FROM_PARENT][..], "c bad, d maybe, p bad, r bad"),
        (&[INTO_PARENT, FROM_CHILD], "c maybe, d maybe, p bad, r maybe"),
        (&[INTO_CHILD, INTO_PARENT, "truncate p", FROM_CHILD], ""),
        (&[INTO_CHILD, "delete from p", FROM_PARENT], ""),
        (&[INTO_CHILD, "truncate only p"], "c bad, d maybe, p maybe"),
        (&[INTO_CHILD, "delete from only p"], "c bad, d maybe, p maybe"),
        (&[INTO_CHILD, "alter table p detach partition c | truncate p"], "c bad"),
        (
            &[
                INTO_CHILD,
                "create table o partition of x default | insert into x select a from c | truncate x",
            ],
            "c bad, d maybe, p bad",
        ),
        (&["alter table c rename to e | insert into e select a from src"], "d maybe, e bad, p bad"),
        (&["alter table p detach partition c", INTO_PARENT], "d maybe, p bad"),
        (&[INTO_CHILD, "drop table p"], ""),
        (
            &[INTO_CHILD, "alter table p detach partition c | insert into p select a from c | truncate p"],
            "c bad",
        ),
        (&["call maintain()", INTO_CHILD, "truncate p"], "c maybe, d maybe, p maybe"),
        (&[INTO_CHILD, "drop table c"], "d maybe, p maybe"),
        (&[rename, INTO_CHILD], "c bad, d maybe, q bad"),
        (&[INTO_CHILD, rename], "c bad, d maybe, q bad"),
        (&[rename, "insert into q select a from src"], "c maybe, d maybe, q bad"),
        (
            &["alter table p rename to q; truncate q", "insert into q select a from src"],
            "c maybe, d maybe, q bad",
        ),
        (
            &[
                "create table n (a int) | create view v as select a from p | insert into n select a from src",
                "alter table p attach partition n for values in (2); create table r as select a from v; alter table p detach partition n",
            ],
            "c maybe, d maybe, n bad, p bad, r bad, v bad",
        ),
        (
            &[
                "alter table p attach partition n for values in (2); insert into p select a from src; alter table p detach partition n",
            ],
            "c maybe, d maybe, n maybe, p bad",
        ),
        (&[rename, PARENT, INTO_CHILD], "c bad, d maybe, q bad"),
        (
            &[rename, PARENT, "create table n partition of p default | insert into n select a from src"],
            "n bad, p bad",
        ),
    ] {
        let sandbox = logged(&[&[PARTITIONS], statements].concat());
        let statuses =
            each(&sandbox.json("taint src --between 2025-01-01.. --at 2025-01-05"), "nodes", "status");
        let mut statuses = Vec::from_iter(statuses.split(", "));
        statuses.sort_unstable();
        assert_eq!(statuses.join(", "), expected, "{statements:?}");
    }
}

#[test]
fn a_trace_of_a_partition_follows_what_was_written_to_its_parent() {
    let sandbox = logged(&[PARTITIONS, INTO_PARENT, "insert into d select a from other", FROM_CHILD]);
    for question in ["trace r", "trace r --all"] {
        let traced = sandbox.names(question);
        assert_eq!(
            Vec::from_iter(traced.split(' ').filter(|it| !it.starts_with("write_"))),
            ["c", "p", "src"]
        );
        assert!(sandbox.json(question)["notes"].to_string().contains("written to p"));
    }
    assert!(
        logged(&[PARTITIONS, INTO_PARENT, "alter table p detach partition c"])
            .names("trace c")
            .contains("src")
    );
    assert_eq!(sandbox.names("taint src --between 2025-01-10..2025-01-11"), "");
}

#[test]
fn the_edge_of_a_partition_ends_however_it_leaves_its_parent() {
    let [detach, rename] = ["alter table p detach partition c", "alter table p rename to q"];
    for (story, expected) in [
        (format!("{detach}; alter table p detach partition d"), ""),
        (format!("{detach}; alter table o attach partition c default"), "o"),
        (format!("begin | {detach} | rollback"), "p"),
        (format!("do $$ begin if x then {detach}; end if; end $$"), "p"),
        (
            format!("{detach} | alter table o attach partition c default; alter table o detach partition c"),
            "",
        ),
        ("drop table c".into(), ""),
        (format!("drop table p | {PARENT}"), ""),
        (format!("{rename} | alter table q detach partition c"), ""),
        (format!("{rename} | {PARENT}"), "q"),
        (format!("{rename}; {PARENT}"), "q"),
        (format!("{rename} | drop table q"), ""),
        (format!("{rename} | alter table q rename to g | {PARENT} | create table q (a int)"), "g"),
        (format!("{rename} | {PARENT} | alter table q detach partition c"), ""),
        (format!("{rename} | alter table q detach partition c | {PARENT}"), ""),
        (format!("{rename} | {PARENT} | alter table q rename to o | create table q (a int)"), "o"),
    ] {
        for size in [usize::MAX, 1] {
            let sandbox = in_parts(&[PARTITIONS, &story], size);
            assert_eq!(sandbox.names("downstream c --kind dataset"), expected, "{story}, in parts of {size}");
            assert!(!expected.is_empty() || sandbox.names("downstream c#a").is_empty(), "{story}");
            sandbox.ok("verify");
        }
    }
}

#[test]
fn a_task_that_adds_a_partition_each_day_keeps_them_until_another_detaches_one() {
    let task = |job, day, sql: &str| {
        let mut run = event(job, day, "", "");
        run["inputs"] = json!([]);
        run["outputs"] = json!([{"namespace": "postgres://h", "name": "p"}]);
        run["job"]["facets"] = json!({"sql": {"query": sql}});
        run
    };
    let sandbox = Sandbox::with(&[
        task("add", 1, "create table c partition of p for values in (1)"),
        task("add", 2, "create table d partition of p for values in (2)"),
        task("prune", 4, "alter table p detach partition c"),
    ]);
    let partitions =
        [3, 5].map(|day| sandbox.names(&format!("upstream p --kind dataset --at 2025-01-0{day}")));
    assert_eq!(partitions, ["c d", "d"]);
}

#[test]
fn the_order_of_a_logs_parts_changes_no_edge() {
    let moves = "alter table p rename to q | alter table c rename to e | alter table q detach partition d";
    let writes = "insert into e select a from src | insert into d select a from other | create table r as select a from q";
    let [whole, backwards] = [usize::MAX, 1].map(|size| in_parts(&[PARTITIONS, moves, PARENT, writes], size));
    backwards.ok("verify");
    for start in ["src", "src#a", "other", "p"] {
        assert_eq!(reached(&whole, start), reached(&backwards, start), "{start}");
    }
    assert_eq!(reached(&whole, "src")[0], "e q r");
}

#[test]
fn to_empty_a_parent_cleans_only_what_is_surely_its_partition() {
    let detach = "alter table p detach partition c";
    let stories = [
        format!("{INTO_CHILD} | {detach}; alter table p detach partition d | truncate p"),
        format!("{INTO_CHILD} | {detach}; truncate p"),
        format!("{INTO_CHILD} | {detach}; create table e partition of c default | truncate p"),
        "create table q as select a from src | drop table c; drop table p; alter table q rename to c".into(),
        format!(
            "{INTO_CHILD} | {detach} | create table if not exists c partition of p default | drop table p"
        ),
        format!("{INTO_CHILD} | {detach}; alter table other attach partition c default | truncate p"),
        format!("{INTO_CHILD} | do $$ begin if x then {detach}; end if; end $$ | truncate p"),
        format!("{INTO_CHILD} | {detach}; drop table p"),
        format!(
            "do $$ begin execute 'alter table p detach partition ' || x; end $$ | {INTO_CHILD} | truncate p"
        ),
        format!("{INTO_PARENT}; {detach}; truncate p"),
        format!("drop table c | create table c (a int) | {INTO_CHILD} | truncate p"),
        format!("{INTO_CHILD} | alter table p rename to q | alter table q detach partition c | truncate q"),
        format!("{INTO_CHILD} | alter table p rename to q | {PARENT} | truncate p"),
    ];
    for story in stories {
        let found = logged(&[PARTITIONS, &story]).names("taint src --between 2025-01-01.. --at 2025-01-05");
        assert!(found.split(' ').any(|it| it == "c"), "{story}: {found}");
    }
}

#[test]
fn a_parent_that_gets_its_name_back_has_its_partitions() {
    let away = "alter table p rename to q | create table p (a int) | create table e partition of p default";
    let sandbox =
        logged(&[PARTITIONS, away, "alter table p rename to o | alter table q rename to p", INTO_CHILD]);
    let statuses = each(&sandbox.json("taint src --between 2025-01-01.. --at 2025-01-05"), "nodes", "status");
    assert!(statuses.contains("p bad") && !statuses.contains("o bad"), "{statuses}");
}

#[test]
fn a_script_undoes_nothing_that_a_log_has_shown() {
    let sandbox = logged(&["create table c () inherits (p)"]);
    sandbox.write("p.sql", PARENT);
    sandbox.ok("ingest --sql p.sql --namespace postgres://h --at 2025-01-03");
    sandbox.write("later.jsonl", rows(&[(4, &format!("{INTO_CHILD} | truncate only p"))]).join("\n"));
    sandbox.ok("ingest --as queries later.jsonl --namespace postgres://h");
    assert_eq!(sandbox.names("taint src --between 2025-01-01.. --at 2025-01-05"), "c p");
}

#[test]
fn an_erased_parent_or_partition_is_gone_for_good() {
    let story = "create table kid partition of top default | insert into kid select a from src";
    for rest in ["truncate kid", "alter table top rename to q | alter table q detach partition kid"] {
        for name in ["top", "kid"] {
            let sandbox = logged(&[story, rest]);
            sandbox.ok(&format!("erase {name}"));
            sandbox.ok("verify");
            assert!(!sandbox.names("select *").contains(name), "{name}: {rest}");
            assert!(!sandbox.json("events").to_string().contains(name), "{name}: {rest}");
        }
    }
}

#[test]
fn a_partition_follows_its_parent_under_another_spelling_of_the_namespace() {
    let sandbox = logged(&[PARTITIONS]);
    sandbox.write(
        "later.jsonl",
        rows(&[(4, "alter table p rename to q | alter table q detach partition c")]).join("\n"),
    );
    sandbox.ok("ingest --as queries later.jsonl --namespace postgres://h:5432");
    assert_eq!(["c", "d"].map(|it| sandbox.names(&format!("downstream {it} --kind dataset"))), ["", "q"]);
}

#[test]
fn bad_rows_are_followed_through_a_table_that_their_run_leaves_clean() {
    let row = "alter table p rename to o; alter table c rename to q; create table p partition of o default";
    let sandbox = logged(&[PARTITIONS, &format!("{INTO_CHILD}; {row}; create table c (a int)")]);
    let statuses = each(&sandbox.json("taint src --between 2025-01-01.. --at 2025-01-05"), "nodes", "status");
    assert!(statuses.contains("q bad") && statuses.contains("o bad"), "{statuses}");
}

#[test]
fn a_partition_is_dropped_with_its_parent_if_it_surely_was_one() {
    let nested = "create table e partition of d default";
    for (story, expected) in [
        ("drop table p", [true, true]),
        ("alter table p rename to q", [false, false]),
        ("alter table p detach partition d | drop table p", [true, false]),
        ("call maintain() | drop table p", [false, false]),
        ("drop table p | create table c (a int)", [false, true]),
    ] {
        let sandbox = logged(&[PARTITIONS, nested, story]);
        let dropped = ["c", "e"].map(|it| sandbox.json(&format!("show {it}"))["dropped"] == true);
        assert_eq!(dropped, expected, "{story}");
    }
    let sandbox = logged(&[PARTITIONS, "drop table p"]);
    sandbox.ok("export out --format csv");
    let described = std::fs::read_to_string(sandbox.path("out/descriptions.csv")).unwrap();
    assert_eq!(described.matches("dropped").count(), 3, "{described}");
}

#[test]
fn what_a_row_puts_into_a_parent_may_leave_by_any_partition() {
    let detach = "alter table p detach partition c";
    for (rest, table) in [
        (format!("{FROM_CHILD}; truncate p"), "r"),
        (format!("{FROM_CHILD}; drop table p"), "r"),
        ("alter table p rename to m; alter table top attach partition m default".into(), "c"),
        (format!("{detach}; truncate p; alter table p attach partition c for values in (1)"), "p"),
        (format!("{detach}; alter table c rename to r; truncate p"), "r"),
        ("alter table c rename to o; create table r as select a from o; drop table o".into(), "r"),
    ] {
        let sandbox = logged(&[PARTITIONS, &format!("{INTO_PARENT}; {rest}")]);
        let found = sandbox.names("taint src --between 2025-01-01.. --at 2025-01-05");
        assert!(found.split(' ').any(|it| it == table), "{rest}: {found}");
    }
    let apart = logged(&[PARTITIONS, &format!("{INTO_PARENT}; insert into r select a from other")]);
    assert_eq!(apart.names("taint src --between 2025-01-01.. --at 2025-01-05"), "c d p");
}

#[test]
fn a_producers_own_types_hide_no_partition() {
    let mut make = event("make", 1, "c", "p");
    make["job"]["facets"] =
        json!({"sql": {"query": "create table c partition of p default", "dialect": "postgres"}});
    let namespace = make["outputs"][0]["namespace"].clone();
    let typed = |name| json!({"namespace": namespace, "name": name, "facets": {"datasetType": {"datasetType": "MANAGED"}}});
    make["outputs"] = json!([typed("p"), typed("c")]);
    let sandbox = Sandbox::with(&[make, event("fill", 2, "src", "p")]);
    assert_eq!(sandbox.names("taint src --between 2025-01-01.. --at 2025-01-05"), "c p");
    assert_eq!(sandbox.json("show p")["type"], "managed");
}

#[test]
fn a_drop_that_may_not_have_run_leaves_a_parent_its_partitions() {
    for drop in [
        "do $$ begin if x then drop table p; end if; end $$",
        "create procedure f() language plpgsql as $$ begin drop table p; end $$",
    ] {
        let sandbox = logged(&[PARTITIONS, drop, INTO_CHILD]);
        let statuses =
            each(&sandbox.json("taint src --between 2025-01-01.. --at 2025-01-05"), "nodes", "status");
        assert!(statuses.contains("p bad"), "{drop}: {statuses}");
    }
}

#[test]
fn a_name_that_went_with_its_parent_comes_back_with_no_relatives() {
    let nested = "create table e partition of c default";
    for (making, table) in [
        ("create table if not exists c (a int)", "c"),
        ("create table if not exists e (a int)", "e"),
        ("select 1 as a into c", "c"),
        ("create table n (a int) | alter table n rename to c", "c"),
    ] {
        let fill = format!("insert into {table} select a from src");
        for size in [usize::MAX, 1] {
            let sandbox = in_parts(&[PARTITIONS, nested, "drop table p", making, &fill], size);
            assert_eq!(reached(&sandbox, "src"), [table, ""], "{making}, in parts of {size}");
            assert_eq!(sandbox.names("taint src --between 2025-01-01.. --at 2025-01-05"), table, "{making}");
        }
    }
}
