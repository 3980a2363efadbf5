//! Short input that stands for a great deal is read in bounded memory, or is refused with its cause.

use lineagedb::api::{Context, Question, Reply, ShowAnswer, ShowRequest};
use lineagedb::formats::parse_event;
use lineagedb::{Event, Store, Time};
use serde_json::{Value, json};

use crate::fixture::downstream;

/// Copies of `pattern`, in which `#` counts from 0 and `^` from 1.
fn numbered(pattern: &str, count: usize, separator: &str) -> String {
    let copy = |at: usize| pattern.replace('#', &at.to_string()).replace('^', &(at + 1).to_string());
    Vec::from_iter((0..count).map(copy)).join(separator)
}

#[track_caller]
fn within<T>(megabytes: u64, action: impl FnOnce() -> T) -> T {
    let mut result = None;
    let peak = allocation_counter::measure(|| result = Some(action())).bytes_max >> 20;
    assert!(peak <= megabytes, "it took {peak} MiB");
    result.unwrap()
}

/// A run that reads `s` and writes `t`.
fn event(namespace: &str, job_facets: Value, output_facets: &str) -> Event {
    let event = json!({
        "eventTime": "2026-01-01T00:00:00Z",
        "eventType": "COMPLETE",
        "run": { "runId": "1" },
        "job": { "namespace": "etl", "name": "job", "facets": job_facets },
        "inputs": [{ "namespace": namespace, "name": "s" }],
        "outputs": [{ "namespace": namespace, "name": "t", "facets": "FACETS" }],
    });
    parse_event(event.to_string().replace("\"FACETS\"", output_facets)).unwrap()
}

/// Stores the event, which must keep its table edges, and shows `t`.
fn shown(event: Event) -> Reply<ShowAnswer> {
    let store = Store::in_memory().unwrap();
    store.record([event]).unwrap();
    let snapshot = store.snapshot().unwrap();
    assert!(downstream(&snapshot, "s").unwrap().contains(&"t".into()));
    ShowRequest::new("t").ask(&snapshot, &Context::new(Time::now())).unwrap()
}

fn with_schema(fields: &str) -> Event {
    event("db", json!({}), &format!(r#"{{"schema":{{"fields":[{fields}]}}}}"#))
}

#[test]
fn a_schema_at_the_limit_is_shown_whole() {
    let event = with_schema(&numbered(r#"{"name":"c#"}"#, 250_000, ","));
    assert!(event.warnings().is_empty());
    assert_eq!(within(300, || shown(event)).about.schema.len(), 250_000);
}

#[test]
fn a_facet_that_stands_for_too_much_is_left_out_with_a_warning() {
    let column = r#"{"name":"c#"}"#;
    let nested =
        format!(r#"{{"name":"{}","fields":[{}]}}"#, "x".repeat(60_000), numbered(column, 50_000, ","));
    let tags =
        |item: &str, count| format!(r#"{{"tags":{{"tags":[{}{item}]}}}}"#, format!("{item},").repeat(count));
    for (event, cause) in [
        (with_schema(&numbered(column, 250_001, ",")), "250,000 columns"),
        (within(100, || with_schema(&nested)), "32 MiB in the full names"),
        (event("db", json!({}), &tags("{}", 2_000_000)), "2,000,000 objects"),
        (event("db", json!({}), &tags("1", 8_000_000)), "8,000,000 values"),
    ] {
        assert!(event.warnings()[0].contains(cause), "{:?}", event.warnings());
        assert!(shown(event).about.facets.is_empty());
    }
}

#[test]
fn a_facet_that_no_question_looks_into_is_not_parsed() {
    let event =
        event("db", json!({}), &format!(r#"{{"own":{{"all":[{}]}}}}"#, numbered(r#"{"a":#}"#, 200_000, ",")));
    assert_eq!(within(50, || shown(event)).about.facets.len(), 1);
}

#[cfg(feature = "sql")]
mod sql {
    use lineagedb::api::{SqlAnswer, SqlRequest};

    use super::*;

    fn read(dialect: &str, text: &str) -> SqlAnswer {
        let mut request = SqlRequest::new(text);
        request.dialect = Some(dialect.into());
        within(800, || request.run())
    }

    /// The statement is past the budget, and yet its tables and those of the next are found.
    #[track_caller]
    fn assert_skimmed(dialect: &str, statement: &str) {
        let answer = read(dialect, &format!("{statement}; insert into later select a from other"));
        assert!(
            answer.notes.iter().any(|it| it.text.contains("only the tables")),
            "{:?}",
            answer.notes.first()
        );
        assert!(answer.reads.contains(&"s".into()) && answer.reads.contains(&"other".into()));
        assert!(answer.writes.contains(&"t".into()) && answer.writes.contains(&"later".into()));
    }

    #[test]
    fn a_chain_of_joins_on_one_key_is_resolved() {
        let text =
            format!("insert into t (k) select k from s {}", numbered("join s j# using (k)", 40_000, " "));
        let answer = read("postgres", &text);
        assert_eq!(answer.uses, ["s#k"]);
        assert!(answer.notes.is_empty(), "{:?}", answer.notes);
    }

    #[test]
    fn a_star_has_a_merged_column_once_after_nested_joins() {
        let with = "with a as (select k, p from s), b as (select k, q from s)";
        let answer =
            read("postgres", &format!("{with} select * from a join (b join b c using (k)) using (k)"));
        assert_eq!(answer.uses, ["s#k", "s#p", "s#q"]);
        let text =
            format!("{with} insert into t (k, p, q) select * from a join (b join b c using (k)) using (k)");
        let mut copies = read("postgres", &text).columns;
        copies.retain(|it| it.target_column.is_some());
        assert_eq!(Vec::from_iter(copies.iter().map(|it| it.source_column.as_str())), ["k", "p", "q"]);
    }

    #[test]
    fn columns_times_references_are_past_the_budget() {
        let wide = format!("with w as (select {} from s)", numbered("c#", 5_000, ","));
        assert_skimmed(
            "postgres",
            &format!("insert into t {wide} select * from {}", numbered("w j#", 5_000, ",")),
        );
        let clauses = "when matched then update set * ".repeat(5_000);
        assert_skimmed(
            "databricks",
            &format!("merge into t using ({wide} select * from w) u on true {clauses}"),
        );
    }

    #[test]
    fn inputs_times_columns_are_past_the_budget() {
        let sum = format!("with w as (select {} as x from s)", numbered("c#", 10_000, "+"));
        let copies = numbered("x as a#", 10_000, ",");
        assert_skimmed(
            "postgres",
            &format!("create table t as {sum} select {copies} from w union all select 1"),
        );
    }

    #[test]
    fn long_names_count_each_time_that_they_are_copied() {
        let sum = numbered(&format!("{}#", "x".repeat(30_000)), 20, "+");
        let copies = numbered("x as a#", 10_000, ",");
        assert_skimmed(
            "postgres",
            &format!("insert into t with w as (select {sum} as x from s) select {copies} from w"),
        );
    }

    #[test]
    fn a_search_from_every_token_is_cut_short() {
        let answer = read("postgres", &format!("if {}", "(".repeat(200_000)));
        assert!(answer.notes[0].text.contains("too complex"), "{:?}", answer.notes);
    }

    #[test]
    fn a_list_of_too_many_literals_is_not_parsed() {
        let answer = read("postgres", &format!("insert into t select {}1 from s", "1,".repeat(500_001)));
        assert!(answer.notes[0].text.contains("over 500,000 items"), "{:?}", answer.notes);
        assert_eq!((answer.reads, answer.writes), (vec!["s".into()], vec!["t".into()]));
    }

    #[test]
    fn a_window_within_itself_is_a_doubt() {
        let answer = read("postgres", "select sum(a) over w from s window w as (partition by sum(b) over w)");
        assert_eq!(answer.uses, ["s#a", "s#b"]);
        assert!(answer.notes[0].text.contains("within itself"), "{:?}", answer.notes);
    }

    #[test]
    fn structs_may_nest_deeper_with_each_statement() {
        let nested = format!("{}a{}", "struct(".repeat(10), ")".repeat(10));
        let steps = numbered(&format!("create temp table t^ as select {nested} a from t#"), 2_000, ";");
        let text = format!("create temp table t0 as select a from s; {steps}; select a from t2000");
        assert_eq!(read("bigquery", &text).uses, ["s#a"]);
    }

    #[test]
    fn an_event_whose_sql_stands_for_too_much_keeps_its_table_edges() {
        let sum = numbered("c#", 500, "+");
        let query = format!(
            "insert into t with w as (select {sum} x from s) select {} from w",
            numbered("x a#", 500, ",")
        );
        let event = event(&"n".repeat(60_000), json!({ "sql": { "query": query } }), "{}");
        let notes = within(100, || shown(event)).notes;
        assert!(notes[0].text.contains("over the limit for one event"), "{notes:?}");
    }
}
