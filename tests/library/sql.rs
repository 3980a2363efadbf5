//! The lineage of SQL: the cases in `sql.txt`, each dialect's names, and texts that are too much.
#![cfg(feature = "sql")]

use lineagedb::api::{SqlAnswer, SqlRequest};
use proptest::prelude::*;
use proptest::sample::select;

use crate::histories::config;

const CASES: &str = include_str!("sql.txt");

fn read(dialect: &str, text: &str) -> SqlAnswer {
    let mut request = SqlRequest::new(text);
    request.dialect = Some(dialect.into());
    let tables = [("a", "id k p q"), ("b", "id k s"), ("t", "x y")];
    request.tables =
        tables.map(|(name, columns)| (name.into(), columns.split(' ').map(String::from).collect())).into();
    request.run()
}

fn cases() -> Vec<(&'static str, &'static str, Vec<&'static str>)> {
    let mut cases = Vec::<(_, _, Vec<_>)>::new();
    for line in CASES.lines().filter(|it| !it.is_empty() && !it.starts_with('#')) {
        match line.strip_prefix("  ") {
            Some(expected) => cases.last_mut().unwrap().2.push(expected),
            None => cases.extend(line.split_once(": ").map(|(dialect, text)| (dialect, text, Vec::new()))),
        }
    }
    cases
}

/// The answer in the form of `sql.txt`.
fn lines(answer: &SqlAnswer, expected: &[&str]) -> Vec<String> {
    let mut columns = Vec::<(String, Vec<String>)>::new();
    for edge in &answer.columns {
        let table = edge.target_table.as_ref().map(|it| format!("{it}.")).unwrap_or_default();
        let target = table + edge.target_column.as_deref().unwrap_or("rows");
        if columns.last().is_none_or(|it| it.0 != target) {
            columns.push((target, Vec::new()));
        }
        let (role, mask) = (&edge.transformation[..3], if edge.masked { "!" } else { "" });
        columns
            .last_mut()
            .unwrap()
            .1
            .push(format!("{}.{} {role}{mask}", edge.source_table, edge.source_column));
    }
    let mut lines = Vec::new();
    for (target, mut inputs) in columns {
        inputs.sort_by_key(|it| it.to_lowercase());
        lines.push(format!("{target}: {}", inputs.join(", ")).to_lowercase());
    }
    for (side, tables) in [("reads:", &answer.reads), ("writes:", &answer.writes)] {
        let mut tables = Vec::from_iter(tables.iter().map(|it| it.to_lowercase()));
        tables.sort();
        lines.extend(
            expected
                .iter()
                .any(|it| it.starts_with(side))
                .then(|| format!("{side} {}", tables.join(" ")).trim().into()),
        );
    }
    let mut parts = expected.iter().filter_map(|it| it.strip_prefix("? "));
    for note in &answer.notes {
        let part = parts.next().filter(|it| note.text.to_lowercase().contains(it));
        lines.push(format!("? {}", part.unwrap_or(&note.text)));
    }
    lines
}

#[test]
fn each_case_gives_its_lineage() {
    let wrong = Vec::from_iter(cases().into_iter().filter_map(|(dialect, text, expected)| {
        let found = lines(&read(dialect, text), &expected);
        (found != expected).then(|| format!("{dialect}: {text}\n  {}", found.join("\n  ")))
    }));
    assert!(wrong.is_empty(), "these came out otherwise:\n{}", wrong.join("\n"));
}

#[test]
fn each_dialect_has_its_rules_of_case_and_quoting() {
    for (dialect, tables, expected) in [
        (
            "snowflake",
            r#"Shop.Orders, "Shop"."Orders", shop..items"#,
            "SHOP.ORDERS SHOP.PUBLIC.ITEMS Shop.Orders",
        ),
        ("postgres", r#"Shop.Orders, "Shop"."Orders""#, "Shop.Orders shop.orders"),
        ("redshift", r#"Shop.Orders, "Shop"."Orders""#, "shop.orders"),
        ("trino", r#"Shop.Orders, "Shop"."Orders""#, "shop.orders"),
        ("duckdb", r#"Shop.Orders, "Shop"."Orders""#, "shop.orders"),
        (
            "bigquery",
            "`p.Shop.Orders`, my-1.shop.orders, `shop.events_*`",
            "my-1.shop.orders p.Shop.Orders shop.events_*",
        ),
        ("databricks", "`Shop`.Orders", "shop.orders"),
        ("hive", "`Shop`.Orders", "shop.orders"),
        ("spark", "`Shop`.Orders", "shop.orders"),
        ("mysql", "`Shop`.Orders, shop.orders", "Shop.Orders shop.orders"),
        ("clickhouse", r#"`Shop`."Orders""#, "Shop.Orders"),
        ("tsql", "Shop..[Order Items], shop.dbo.[order items]", "shop.dbo.Order Items"),
    ] {
        assert_eq!(read(dialect, &format!("select 1 from {tables}")).reads.join(" "), expected, "{dialect}");
    }
    assert!(read("snowflak", "select 1").notes[0].text.contains("read as snowflake"));
}

#[test]
fn lines_for_the_client_swallow_no_statement() {
    let insert = "insert into t (x) select p from a";
    for (dialect, text) in [
        ("mysql", format!("DELIMITER $$\nCREATE PROCEDURE p() BEGIN {insert}; END $$\nDELIMITER ;\n")),
        ("postgres", format!("\\set ON_ERROR_STOP on\r\n{insert};\r\n\\echo it's done\r\n")),
        ("duckdb", format!(".mode csv\n{insert}")),
        ("databricks", format!("use default\n-- COMMAND ----------\n{insert}")),
        ("generic", format!("-- old line ends\r{insert}\r")),
    ] {
        let answer = read(dialect, &text);
        assert_eq!((answer.uses, answer.notes), (vec!["a#p".to_owned()], Vec::new()), "{text}");
    }
}

/// Test threads have stacks of 2 MiB, as most threads do.
#[test]
fn a_huge_or_deep_text_is_read_or_refused() {
    let chain = |first: &str, link: &str, links: usize| format!("{first}{}", link.repeat(links));
    let nest = |open: &str, inner: &str, close: &str, depth: usize| {
        format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
    };
    let doubling = (1..60).map(|at| format!(", w{at} as (select *, * from w{})", at - 1)).collect::<String>();
    for text in [
        chain("select p", " + p", 100_000) + " from a",
        chain("select p from a", " union select p from a", 20_000),
        chain("select p", "::int", 50_000) + " from a",
        nest("select p from (", "select p from a", ") x", 100),
        format!("select {} from a", nest("coalesce(", "p", ", 1)", 100)),
    ] {
        let answer = read("postgres", &text);
        assert_eq!(
            (&answer.uses[..], &answer.notes[..]),
            (&["a#p".to_owned()][..], &[][..]),
            "{}",
            &text[..40]
        );
    }
    for (text, cause) in [
        (chain("select p", " + p", 200_000), "over 250,000 names and operators"),
        (chain("select 1", ";", 5 << 20), "over 4 MiB"),
        (nest("select p from (", "select p from a", ") x", 10_000), "nested more than"),
        (format!("select {}", nest("(", "p", ")", 100_000)), "nested more than"),
        (format!("with w0 as (select * from a){doubling} select * from w59"), "columns are too many"),
    ] {
        let notes = read("postgres", &text).notes;
        assert!(notes.iter().any(|it| it.text.contains(cause)), "{}: {notes:?}", &text[..40]);
    }
}

proptest! {
    #![proptest_config(config(2000))]

    /// The fuzzer goes further, from the same cases.
    #[test]
    fn pieces_of_two_cases_never_panic(
        (first, second) in (select(cases()), select(cases())),
        cuts in any::<[prop::sample::Index; 3]>(),
    ) {
        let [head, tail] = [first.1, second.1].map(|text| Vec::from_iter(text.split_inclusive([' ', '(', ')', ','])));
        let (from, resumed) = (cuts[0].index(tail.len()), cuts[1].index(head.len()));
        let middle = &tail[from..(from + cuts[2].index(6)).min(tail.len())];
        let text = [&head[..resumed], middle, &head[resumed + cuts[2].index(2)..]].concat().concat();
        let answer = read(first.0, &text);
        for edge in &answer.columns {
            prop_assert!(answer.uses.contains(&format!("{}#{}", edge.source_table, edge.source_column)), "{text}");
        }
    }
}
