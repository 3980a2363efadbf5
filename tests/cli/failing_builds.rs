//! `check --dbt` on changes whose builds would fail.
#![cfg(feature = "sql")]

use serde_json::json;

use crate::gate::{check, load, manifest, messages, shop};

/// Each line has the settings of `notes`, the columns that `stg` and `notes` come to select, and a part of the verdict.
const CHANGES: &str = r#"
{} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id, note ¦
{} ¦ 1 as id, 'x' as status, 'two' as amount, 'n' as note ¦ id, note ¦ prod.kpi will fail: sum(amount) takes a number, and is given text
{} ¦ 1 as id, true as status, 2 as amount, 'n' as note ¦ id, note ¦ status turns from text into a boolean, and prod.paid uses it
{} ¦ 1 as id, 'x' as status, 2 as amount, 3 as note ¦ id, note ¦
{} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id, nope ¦ prod.notes will fail: none of its tables has a column nope
{} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id, note, id ¦ two columns called id
{} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id, max(note) ¦ it selects id, and neither groups by it
{} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id, note, ¦ a comma before FROM
{} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as "Note" ¦ id, note ¦ the column Note needs its quotes
{} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id in (select note from prod.stg) ¦ it compares text with a number
{"post-hook": [{"sql": "select note from {{ this }}"}]} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id ¦ in a hook, none of its tables has a column note
{"materialized": "incremental", "unique_key": "id"} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ note ¦ its unique_key has id
{"materialized": "incremental", "unique_key": "status"} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id, note, status ¦ it gains status
{"materialized": "incremental"} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id ¦ it loses note, which its table cannot follow
{"materialized": "incremental"} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id, note, status ¦
{"materialized": "incremental"} ¦ 1 as id, 'x' as status, 2 as amount, 3 as note ¦ id, note ¦ it turns note from text into a number
{"materialized": "incremental", "on_schema_change": "fail"} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id, note, status ¦ it gains status
{"materialized": "incremental", "on_schema_change": "fail"} ¦ 1.5 as id, 'x' as status, 2 as amount, 'n' as note ¦ id, note ¦ id may get another type
{"materialized": "incremental", "on_schema_change": "append_new_columns"} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id, status ¦
{"materialized": "table", "contract": {"enforced": true}} ¦ 1 as id, 'x' as status, 2 as amount, 3 as note ¦ id, note ¦ its contract has note as text, and its code as an integer
{"materialized": "table", "contract": {"enforced": true}} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id, note, status ¦ its contract lacks status
{"materialized": "table", "contract": {"enforced": true}} ¦ 1.5::numeric as id, 'x' as status, 2 as amount, 'n' as note ¦ id, note ¦ its contract has id as an integer, and its code as a decimal
{"materialized": "table", "contract": {"enforced": true}} ¦ count(*) as id, 'x' as status, 2 as amount, 'n' as note ¦ id, note ¦ id may get another type, and its contract
{"materialized": "table", "contract": {"enforced": true}} ¦ count(*) as id, 'x' as status, 2 as amount, 'n' as note ¦ cast(id as int) as id, note ¦
{} ¦ 1::float as id, 'x' as status, 2 as amount, 'n' as note ¦ round(sum(id), 2) as id ¦ cannot take a float
{} ¦ 1::float as id, 'x' as status, 2 as amount, 'n' as note ¦ round(id) as id, round(id::numeric, 2) as note ¦
{} ¦ date_trunc('day', now()) as id, 'x' as status, 2 as amount, 'n' as note ¦ id + 1 as id ¦ cannot take a timestamp
{} ¦ now()::date as id, 'x' as status, 2 as amount, 'n' as note ¦ id + 1 as id ¦
{} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id, (select 1 from prod.stage) as note ¦ it reads prod.stage, which nothing is known to build
{} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id, (select 1 from raw.stage) as note ¦
{"post-hook": [{"sql": "insert into log select * from {{ this }}"}]} ¦ 1 as id, 'x' as status, 2 as amount, 'n' as note ¦ id, note, status ¦ a hook inserts all of its columns
"#;

#[test]
fn a_change_fails_if_its_build_will() {
    for case in CHANGES.trim().lines() {
        let [config, stg, notes, expected] = case.split('¦').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let project = |day, stg: &str, notes: &str| {
            let changes = [
                ("stg", format!("select {stg} from raw.orders")),
                ("notes", format!("select {notes} from @stg")),
            ];
            let mut project = manifest("prod", day, &changes.each_ref().map(|it| (it.0, it.1.as_str())));
            let notes = &mut project["nodes"]["model.shop.notes"];
            notes["config"] = serde_json::from_str(config).unwrap();
            notes["columns"] = json!({"id": {"name": "id", "data_type": "int"}, "note": {"name": "note", "data_type": "text"}});
            project
        };
        let sandbox = shop();
        load(&sandbox, &project(2, "1 as id, 'x' as status, 2 as amount, 'n' as note", "id, note"));
        let found = messages(&check(&sandbox, &project(3, stg, notes)));
        assert!(found.contains(expected) && found.is_empty() == expected.is_empty(), "{case}\n{found}");
    }
}

#[test]
fn a_column_that_only_an_expanded_star_names_goes_with_its_parents() {
    let project = |day, stg, kpi| {
        let mut project = manifest("prod", day, &[("stg", stg), ("kpi", kpi)]);
        project["nodes"]["model.shop.notes"]["raw_code"] =
            "select {{ adapter.get_columns_in_relation(it) }}".into();
        project
    };
    let [with, without] = [
        "select 1 as id, 'x' as status, 2 as amount, 'n' as note",
        "select 1 as id, 'x' as status, 2 as amount",
    ];
    for (kpi, expected) in [
        ("select id from @notes", ""),
        (
            "select note from @notes",
            "prod.notes#note is removed, and prod.kpi uses it in its SQL; tell marts",
        ),
    ] {
        let sandbox = shop();
        load(&sandbox, &project(2, with, kpi));
        assert_eq!(messages(&check(&sandbox, &project(3, without, kpi))), expected);
    }
}

#[test]
fn the_fixture_of_a_unit_test_uses_its_columns() {
    let project = |day, stg| {
        let mut project = manifest("prod", day, &[("stg", stg), ("notes", "")]);
        let given = json!([{"input": "ref('stg')", "rows": [{"amount": 1, "note": "a"}]}]);
        project["unit_tests"] = json!({"unit_test.shop.paid.one": {"given": given, "depends_on": {"nodes": ["model.shop.paid"]}}});
        project
    };
    let sandbox = shop();
    load(&sandbox, &project(2, "select 'x' as status, 2 as amount, 'n' as note"));
    let found = messages(&check(&sandbox, &project(3, "select 'x' as status, 2 as amount")));
    assert!(found.starts_with("unit_test.shop.paid.one") && found.contains("has a column note"), "{found}");
}

#[test]
fn a_constraint_needs_its_columns() {
    for (column, fails) in [("note", false), ("nope", true)] {
        let mut project = manifest("prod", 2, &[]);
        let notes = &mut project["nodes"]["model.shop.notes"];
        notes["config"]["contract"] = json!({"enforced": true});
        let constraints = json!([{"type": "check", "expression": format!("{column} is not null")}]);
        notes["columns"] =
            json!({"id": {"name": "id"}, "note": {"name": "note", "constraints": constraints}});
        let found = messages(&check(&shop(), &project));
        assert_eq!(found.contains("has a column nope"), fails, "{found}");
        assert_eq!(found.is_empty(), !fails, "{found}");
    }
}
