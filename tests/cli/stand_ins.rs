//! Names that stand for something else: files, stages, wildcards, synonyms, routines and schemas.

use serde_json::{Value, json};

use crate::evidence::{each, logged, rows};
use crate::sandbox::Sandbox;

/// The same statements as a script each, as a log, and as a log that is loaded row by row from its end.
fn by_each_door(namespace: &str, statements: &str) -> [Sandbox; 3] {
    let doors = [(); 3].map(|()| Sandbox::new());
    for (number, text) in statements.split(" | ").enumerate() {
        doors[0].write(&format!("code/{number}.sql"), text);
    }
    doors[0].ok(&format!("ingest --sql code --namespace {namespace} --at 2025-01-01"));
    let rows = rows(&[(1, statements)]);
    let ingest = |door: &Sandbox, rows: &str| {
        door.write("log.jsonl", rows);
        door.ok(&format!("ingest --as queries log.jsonl --namespace {namespace}"));
    };
    ingest(&doors[1], &rows.join("\n"));
    rows.iter().rev().for_each(|row| ingest(&doors[2], row));
    doors
}

/// Each line has a namespace, statements, a start, and the datasets or columns that are downstream of it.
const CASES: &str = r#"
duckdb://h ¦ copy (select a from src) to 's3://b/out.csv' | create table t as select a from read_csv('s3a://b/out.csv') ¦ src#a ¦ out.csv.a t.a
duckdb://h ¦ copy src to 's3://b/out/1.csv' | copy far to 's3://b/outer.csv' | create table t as from 's3://b/out/*.csv' ¦ src ¦ out out/1.csv t
duckdb://h ¦ copy src to 'x/1.csv' | create table t as from 'x/*.csv' | create table u as from 'x/2.csv' ¦ src ¦ t x x/1.csv
redshift://h ¦ unload ('select a from src') to 's3://b/out/' iam_role default | copy t from 's3://b/out/000' iam_role default ¦ src ¦ out out/000 t
snowflake://h ¦ create stage s url = 's3://b/in/' | copy into @s/a/ from src | copy into t from @s/a | copy into u from @s/b ¦ s3://b/in/a ¦ T
duckdb://h ¦ copy src to 'x/a.csv' | create table t as from './x/a.csv' ¦ src ¦ t x/a.csv
duckdb://h ¦ copy src to 'x/a[1].csv' | copy far to 'x/a[2].csv' | create table t as from 'x/a[12].csv' ¦ src ¦ t x/a* x/a[1].csv
duckdb://h ¦ copy src to 'x/other.csv' | create table t as from 'x/partners_*.csv' ¦ src ¦ x/other.csv
duckdb://h ¦ copy src to 's3://b/1/in/a.csv' | create table t as from 's3://b/*/in/*.csv' | create table u as from 's3://b/*/out/*.csv' ¦ src ¦ */in 1/in/a.csv t
redshift://h ¦ unload ('select a from src') to 's3://b/x/o_' | copy t from 's3://b/x/o' | copy u from 's3://b/x/o_0000_part_00' | copy v from 's3://b/x/o_manifest' manifest | copy w from 's3://b/x/p' ¦ src ¦ t u v x/o x/o_
bigquery ¦ export data options (uri = 'gs://b/x/o-*.csv') as select a from d.src | load data into d.t from files (uris = ['gs://b/x/o-01.csv']) | load data into d.u from files (uris = ['gs://b/x/*']) ¦ d.src ¦ d.t d.u x x/o-* x/o-01.csv
databricks://h ¦ insert into delta.`/mnt/a` select a from src | create table t as select a from delta.`dbfs:/mnt/a` ¦ src ¦ /mnt/a t
hive://h ¦ alter table e add partition (d = 1) location 's3://b/one' | insert overwrite directory 's3://b/one' select a from src ¦ src ¦ e one
snowflake://h ¦ create pipe p as copy into t (a) from (select $1 from @s/table/) ¦ S ¦ S/table T
bigquery ¦ export data options (uri = 'gs://b/out/*.csv') as select a from d.src | load data into d.t from files (uris = ['gs://b/out/*']) ¦ d.src ¦ d.t out
hive://h ¦ create external table e (a int) location 's3://b/e' | insert into e select a from src | create table t as select a from parquet.`s3://b/e` ¦ src ¦ e e t
hive://h ¦ create table e (a int, location string comment 'a place') | insert into e select a, b from src ¦ src ¦ e
mysql://h ¦ select a into outfile '/x/a.csv' from src | load data infile '/x/a.csv' into table t ¦ src ¦ /x/a.csv t
bigquery ¦ create table d.day_1 as select a from d.src | create table d.days as select a from d.src | create table d.t as select a from `d.day_*` ¦ d.day_1 ¦ d.day_* d.t
oracle://h ¦ create synonym app.s for books.s | insert into app.s (a) select a from src | create table t as select a from books.s ¦ SRC#A ¦ APP.S.A BOOKS.S.A T.A
snowflake://h ¦ create table d.next.s as select a from d.raw.src | alter schema d.next swap with d.live | create table d.out.t as select a from d.live.s ¦ D.RAW.SRC ¦ D.LIVE.S D.NEXT.S D.OUT.T
postgres://h ¦ create table n as select a from src | alter table n rename to t ¦ src#a ¦ n.a t.a
postgres://h ¦ create table t (a int, b int generated always as (a * 2) stored) | insert into t (a) select a from src ¦ src#a ¦ t.a t.b
postgres://h ¦ create table t as select a from src | alter table t rename column a to b | create table u as select b from t ¦ src#a ¦ t.a t.b u.b
postgres://h ¦ create table src (a int) | create table t as select to_json(src) as j from src ¦ src#a ¦ t.j
duckdb://h ¦ create table src (a int, b int) | create table t as select columns(* exclude (a)) from src | create table u as select a from src ¦ src#a ¦ u.a
mssql://h ¦ declare @v int; select @v = max(a) from src; insert into t (a) values (@v) ¦ src#a ¦ t.a
mssql://h ¦ declare @t table (a int); insert into @t select a from src; insert into t (a) select a from @t | insert into u (a) select a from @t ¦ src ¦ t
mssql://h ¦ create proc p @ids ids readonly as insert into t (a) select id from @ids | declare @x ids; insert into @x (id) select a from src; exec p @x ¦ src#a ¦ t.a
mssql://h ¦ insert into t (a) select a from src order by a offset @skip rows fetch next @take rows only ¦ src#a ¦ t.a
clickhouse://h ¦ create dictionary d.names (a String) primary key a source(clickhouse(table 'src')) ¦ d.src ¦ d.names
mssql://h ¦ create proc p as select a from src | insert into t (a) exec p ¦ src#a ¦ t.a
mysql://h ¦ create procedure p(out v int) begin select max(a) into v from src; end | call p(@w); insert into t (a) values (@w) ¦ src#a ¦ t.a
bigquery ¦ create procedure d.p(x int64) begin insert into d.t (a) values (x); end | call d.p((select max(a) from d.src)) ¦ d.src#a ¦ d.t.a
postgres://h ¦ create function f(x int) returns void as $$ insert into t (a) values (x) $$ | select f(a) from src ¦ src#a ¦ t.a
postgres://h ¦ create function f(x int) returns int as $$ select a from src $$ | create function f(x text) returns int as $$ select a from far $$ | create table t as select f(1) as a ¦ src#a ¦ t.a
snowflake://h ¦ use d.public; create function etl.f() returns int as $$ select max(a) from src $$ | create table d.x.t as select d.etl.f() as a ¦ D.ETL.SRC#A ¦ D.X.T.A
"#;

#[test]
fn data_is_followed_by_every_door() {
    let mut wrong = Vec::new();
    for case in CASES.trim().lines() {
        let [namespace, statements, start, expected] = case.split('¦').map(str::trim).collect::<Vec<_>>()[..]
        else {
            panic!("{case}")
        };
        let kind = if start.contains('#') { "" } else { " --kind dataset" };
        for (door, sandbox) in by_each_door(namespace, statements).iter().enumerate() {
            let question = format!("downstream {start}{kind}");
            let found =
                if sandbox.run(&question).status == 0 { sandbox.names(&question) } else { "nothing".into() };
            let mut found = Vec::from_iter(found.split_whitespace());
            found.sort_unstable();
            wrong.extend(
                (found.join(" ") != expected).then(|| format!("door {door} finds {found:?}: {case}")),
            );
            sandbox.ok("verify");
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_shard_feeds_its_wildcard_from_when_it_is_first_heard_of_until_it_is_taken_back() {
    let sandbox = Sandbox::new();
    for (source, day, text) in [
        ("read", 2, "create table d.t as select a from `d.day_*`"),
        ("late", 4, "insert into d.day_1 select 1"),
        ("early", 3, "insert into d.day_1 select 2"),
    ] {
        sandbox.write("log.jsonl", rows(&[(day, text)]).concat());
        sandbox.ok(&format!("ingest --as queries log.jsonl --namespace bigquery --source {source}"));
    }
    let feeding = |day| sandbox.names(&format!("upstream d.t --kind dataset --at 2025-01-0{day}T12:00"));
    assert_eq!([feeding(2), feeding(3)], ["d.day_*", "d.day_* d.day_1"]);
    sandbox.ok("unload early");
    assert_eq!([feeding(3), feeding(4)], ["d.day_*", "d.day_* d.day_1"]);
    sandbox.ok("unload late");
    assert_eq!(feeding(4), "d.day_*");
    sandbox.ok("verify");
}

#[test]
fn a_folder_that_is_written_and_read_may_feed_the_paths_beneath_it() {
    let sandbox = logged(&[(
        1,
        "copy src to 'x' (partition_by a) | create table t as from 'x/*' | create table u as from 'x/one.csv'",
    )]);
    assert_eq!(each(&sandbox.json("downstream src"), "unknown", "reason"), "u files, x/one.csv files");
}

#[test]
fn a_folder_is_clean_again_once_its_files_are() {
    let night = "copy src to 'x/1.csv' | create or replace table t as from 'x/*.csv'";
    let sandbox = logged(&[(1, night), (3, night)]);
    let at = |day| {
        each(
            &sandbox.json(&format!("taint src --between 2025-01-01..2025-01-02 --at 2025-01-0{day}")),
            "nodes",
            "status",
        )
    };
    assert_eq!([at(2), at(4)], ["t bad, x bad, x/1.csv bad", ""]);
}

#[test]
fn a_script_that_writes_a_file_anew_does_not_read_its_old_rows() {
    let night = "copy src to 'a.csv'; create or replace table t as from 'a.csv'";
    let sandbox = logged(&[(1, night), (3, night)]);
    assert_eq!(sandbox.names("taint src --between 2025-01-01..2025-01-02"), "");
    assert_eq!(sandbox.names("downstream src --kind dataset"), "a.csv t");
}

#[test]
fn a_view_has_the_later_bodies_of_its_functions() {
    let function =
        |table| format!("create or replace function f() returns int as $$ select a from {table} $$");
    let sandbox =
        logged(&[(1, &function("old")), (2, "create view v as select f() as a"), (3, &function("src"))]);
    assert_eq!(sandbox.names("taint src --between 2025-01-04.."), "v");
}

#[test]
fn dynamic_sql_in_a_function_is_a_blind_spot() {
    let function = "create function f(t text) returns void as $$ begin execute 'insert into ' || t; end $$";
    let sandbox = logged(&[(1, function), (3, "insert into u select * from src | select f('t')")]);
    let unknown = sandbox.json("taint src --between 2025-01-02..")["unknown"].clone();
    assert!(unknown[0]["name"].as_str().unwrap().starts_with("call_f_"), "{unknown}");
}

#[test]
fn a_path_that_two_tables_have_had_joins_neither() {
    let row = |day: u32, source, target| {
        let time = format!("2025-01-0{day}T00:00:00Z");
        json!({"event_time": time, "source_table_full_name": source, "target_table_full_name": target, "target_path": "s3://b/p"})
    };
    let sandbox = Sandbox::new();
    for row in [row(1, "c.s.one", "c.s.old"), row(2, "c.s.two", "c.s.new")] {
        sandbox.write("rows.jsonl", row.to_string());
        sandbox.ok("ingest --as databricks rows.jsonl --namespace dbx");
    }
    assert_eq!(sandbox.names("upstream c.s.new --kind dataset"), "c.s.two");
    let unknown = sandbox.json("upstream s3://b/p")["unknown"].to_string();
    assert!(unknown.contains("c.s.one") && unknown.contains("c.s.two"), "{unknown}");
    sandbox.ok("unload --commit 1");
    assert_eq!(sandbox.names("upstream s3://b/p --kind dataset"), "c.s.two");
    sandbox.ok("verify");
}

#[test]
fn a_name_that_is_dropped_stands_for_nothing() {
    for statements in [
        "create synonym s for far | drop synonym s | create table s (a int)",
        "create external table s (a int) location 's3://b/e' | drop table s | create table s (a int)",
    ] {
        let sandbox = logged(&[(1, statements), (2, "insert into s select a from src")]);
        assert_eq!(sandbox.names("downstream src --kind dataset"), "s", "{statements}");
    }
}

#[test]
fn rows_go_with_their_schema_at_the_time_of_its_move() {
    let build = "create or replace table next.t as select a from src | alter schema next swap with live";
    let sandbox = logged(&[
        (1, "create table live.t as select a from src | create schema early clone live"),
        (2, build),
        (3, "create schema late clone live | create schema ci clone live | drop schema ci"),
        (4, build),
        (5, build),
    ]);
    let at =
        |day| sandbox.json(&format!("taint src --between 2025-01-02..2025-01-03 --at 2025-01-0{day}T12:00"));
    assert_eq!(each(&at(2), "nodes", "status"), "live.t bad");
    assert_eq!(each(&at(4), "nodes", "status"), "late.t bad, next.t bad");
    assert_eq!(each(&at(5), "nodes", "status"), "late.t bad");
    assert_eq!(at(5)["gone"][0]["name"], "ci.t");
}

#[test]
fn a_script_that_left_its_folder_ends_its_edges() {
    for order in [[1, 2], [2, 1]] {
        let sandbox = Sandbox::new();
        sandbox.write("1/kept.sql", "insert into x select a from src");
        sandbox.write("1/gone.sql", "insert into y select a from src");
        sandbox.write("2/kept.sql", "insert into x select a from src");
        sandbox.write("3/other.sql", "insert into z select a from src");
        for day in order.into_iter().chain([3]) {
            sandbox.ok(&format!("ingest --sql {day} --namespace db --at 2025-01-0{day}"));
        }
        assert_eq!(
            [sandbox.names("downstream src#a --at 2025-01-01"), sandbox.names("downstream src#a")],
            ["x.a y.a", "x.a z.a"]
        );
    }
}

#[test]
fn an_extract_job_writes_its_files() {
    let table = json!({"projectId": "p", "datasetId": "d", "tableId": "src"});
    let extract = json!({"sourceTable": table, "destinationUris": ["gs://b/out/*.avro"]});
    let job = json!({"jobReference": {"jobId": "j"}, "statistics": {"creationTime": "1735689600000"}, "configuration": {"extract": extract}});
    let sandbox = Sandbox::new();
    sandbox.write("jobs.json", job.to_string());
    sandbox.ok("ingest --as bigquery jobs.json");
    assert_eq!(sandbox.names("downstream src --kind dataset"), "out");
}

#[test]
fn a_datahub_entity_that_is_undeleted_gets_its_edges_back() {
    let urn = |name| format!("urn:li:dataset:(urn:li:dataPlatform:hive,{name},PROD)");
    let proposal = |day: i64, aspect: &str, body: Value| {
        let metadata = json!({"lastObserved": 1_735_689_600_000 + day * 86_400_000});
        json!({"entityUrn": urn("t"), "changeType": "UPSERT", "aspectName": aspect, "aspect": {"json": body}, "systemMetadata": metadata})
    };
    let records = [
        proposal(0, "upstreamLineage", json!({"upstreams": [{"dataset": urn("src")}]})),
        proposal(1, "status", json!({"removed": true})),
        proposal(2, "status", json!({"removed": false})),
        proposal(3, "upstreamLineage", json!({"upstreams": []})),
        proposal(4, "status", json!({"removed": false})),
    ];
    for order in [[0, 1, 2, 3, 4], [4, 3, 2, 1, 0], [0, 2, 4, 1, 3]] {
        let sandbox = Sandbox::new();
        for at in order {
            sandbox.write("dump.json", json!([records[at]]).to_string());
            sandbox.ok(&format!("ingest --as datahub dump.json --source day{at}"));
        }
        let sources =
            || [1, 2, 3, 4, 5].map(|day| sandbox.names(&format!("upstream t --at 2025-01-0{day}T12:00")));
        assert_eq!(sources(), ["src", "", "src", "", ""]);
        sandbox.ok("unload day0");
        assert_eq!(sources(), [""; 5]);
        sandbox.ok("verify");
    }
}

#[test]
fn a_table_that_takes_the_name_of_a_renamed_one_feeds_none_of_its_columns() {
    let sandbox = logged(&[
        (1, "create table t as select a from old | alter table t rename to kept"),
        (2, "create table t as select a from new"),
    ]);
    assert_eq!(
        [sandbox.names("downstream old#a --at 2025-01-01T12:00"), sandbox.names("downstream new#a")],
        ["t.a kept.a", "t.a"]
    );
    assert_eq!(sandbox.names("downstream old#a"), "kept.a");
}

#[test]
fn a_table_that_is_moved_aside_is_not_fed_by_the_one_that_takes_its_place() {
    let sandbox = logged(&[(
        1,
        "create table t as select a from old | create table n as select a from new | rename table t to aside, n to t",
    )]);
    assert_eq!(
        [sandbox.names("downstream new --kind dataset"), sandbox.names("downstream old --kind dataset")],
        ["n t", "aside"]
    );
}

#[test]
fn replace_where_leaves_some_rows() {
    let sandbox = logged(&[
        (1, "create table t as select * from src"),
        (3, "insert into t replace where day = 1 select * from src"),
    ]);
    assert_eq!(
        each(&sandbox.json("taint src --between 2025-01-01..2025-01-02"), "nodes", "status"),
        "t maybe"
    );
}

#[test]
fn a_path_with_symlinks_to_two_tables_joins_neither() {
    let write = |day: u32, table: &str| {
        let symlinks = json!({"identifiers": [{"namespace": "hive://h", "name": table, "type": "TABLE"}]});
        let mut event = crate::sandbox::event(table, day, "src", "path");
        event["outputs"][0]["facets"] = json!({ "symlinks": symlinks });
        event
    };
    let mut reader = crate::sandbox::event("read", 3, "db.old", "report");
    reader["inputs"][0]["namespace"] = json!("hive://h");
    let sandbox = Sandbox::with(&[write(1, "db.old"), write(2, "db.new"), reader]);
    assert_eq!(sandbox.names("downstream hive://h/db.new --kind dataset"), "");
    assert!(sandbox.json("downstream src")["unknown"].to_string().contains("report"));
}

#[test]
fn a_clone_is_fed_by_its_original_until_it_is_replaced() {
    let sandbox = logged(&[
        (1, "create table a.t as select 1 | create table a.u as select 1 | create table b.t as select 1"),
        (2, "create schema ci clone a"),
        (3, "create or replace table ci.u as select a from src | insert into ci.t select 2"),
        (4, "drop schema ci | create schema ci clone b"),
    ]);
    let sources =
        |table, day| sandbox.names(&format!("upstream {table} --kind dataset --at 2025-01-0{day}T12:00"));
    for _ in 0..2 {
        assert_eq!([2, 3, 4].map(|day| sources("ci.t", day)), ["a.t", "a.t", "b.t"]);
        assert_eq!([2, 3].map(|day| sources("ci.u", day)), ["a.u", "src"]);
        sandbox.ok("compact --before 2025-01-05");
        sandbox.write("log.jsonl", rows(&[(6, "create schema other clone b")]).concat());
        sandbox.ok("ingest --as queries log.jsonl --namespace duckdb://wh");
    }
}

#[test]
fn a_clone_of_a_clone_keeps_its_history_when_either_is_overwritten() {
    for (replaced, left) in [("c.t", "b.t"), ("b.t", "")] {
        let sandbox =
            logged(&[(1, "insert into a.t select 1 | create schema b clone a | create schema c clone b")]);
        let overwrite = format!("insert overwrite into {replaced} select a from other");
        sandbox.write("log.jsonl", rows(&[(3, &overwrite)]).concat());
        sandbox.ok("ingest --as queries log.jsonl --namespace duckdb://wh");
        assert_eq!(sandbox.names("downstream a.t --at 2025-01-02"), "b.t c.t");
        assert_eq!(sandbox.names("downstream a.t"), left);
    }
}
