//! The rules that a compaction stores, and what later ones make of them.

use lineagedb::EventType::Complete;
use lineagedb::admin::RetentionPolicy;
use lineagedb::catalog::Facet;
use lineagedb::{Dataset, ErrorKind, Event, Job, Node, Result, Retention, Store, Time};
use serde_json::{Value, json};

fn day(day: i64) -> Time {
    Time::from_seconds(day * 86_400)
}

/// A run on each of the days 0 to 99 in `audit` and in `etl`. Each writes as many rows as its day's number.
fn fill(store: Store) -> Result<Store> {
    let mut batch = store.write()?;
    for (namespace, on) in (0..100).flat_map(|on| [("audit", on), ("etl", on)]) {
        let rows = Facet::new("dataQualityMetrics", &format!(r#"{{"rowCount":{on}}}"#))?;
        let run = Event::run(Job::new(namespace, "job"), format!("{namespace}-{on}"), Complete, day(on));
        batch.record(&run.output(Dataset::new("db", namespace).facet(rows)))?;
    }
    batch.commit().map(|_| store)
}

fn on_day(on: i64) -> Retention {
    Retention::new().as_of(day(on))
}

/// Compacted on day 100, keeping 30 days, and 80 of `audit`.
fn with_policy(store: Store) -> Result<Store> {
    let store = fill(store)?;
    store.compact(&on_day(100).keep("30d".parse()?).keep_namespace("audit", "80d".parse()?))?;
    Ok(store)
}

/// How many runs `audit` and `etl` have.
fn left(store: &Store) -> Result<[usize; 2]> {
    let runs = store.snapshot()?.runs().limit(None).run()?.runs;
    Ok(["audit", "etl"].map(|namespace| runs.iter().filter(|run| run.job.namespace() == namespace).count()))
}

fn policy(store: &Store) -> Result<Value> {
    Ok(json!(store.snapshot()?.retention_policy()?))
}

fn first_policy() -> Value {
    json!({"keep": "30d", "namespaces": {"audit": "80d"}})
}

#[test]
fn a_later_caller_need_not_repeat_a_namespace() -> Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    drop(with_policy(Store::open(&file)?)?);
    let store = Store::open(&file)?;
    assert_eq!((left(&store)?, policy(&store)?), ([80, 30], first_policy()));
    store.compact(&on_day(105).before(day(90)))?;
    assert_eq!((left(&store)?, policy(&store)?), ([75, 10], first_policy()));
    store.compact(&on_day(110).keep("15d".parse()?))?;
    assert_eq!(left(&store)?, [70, 5]);
    assert_eq!(policy(&store)?, json!({"keep": "15d", "namespaces": {"audit": "80d"}}));

    let late = ["audit", "etl"].map(|it| Event::run(Job::new(it, "job"), it, Complete, day(50)));
    assert_eq!((store.record(late)?.expired, left(&store)?), (1, [71, 5]));
    Store::verify(&file).map(drop)
}

#[test]
fn only_a_request_for_it_applies_the_stored_age() -> Result<()> {
    let store = with_policy(Store::in_memory()?)?;
    assert_eq!(store.compact(&on_day(110))?.commits_made, 0);
    store.compact(&on_day(110).hold(Node::job("etl", "job")))?;
    store.compact(&on_day(110).release(Node::job("etl", "job")))?;
    assert_eq!(left(&store)?, [80, 30]);
    store.compact(&on_day(105).forget_before(day(10)))?;
    assert_eq!(left(&store)?, [75, 30]);
    store.compact(&Retention::stored().as_of(day(110)))?;
    assert_eq!((left(&store)?, policy(&store)?), ([70, 20], first_policy()));
    // By the clock, all but the latest writes are too old.
    store.compact(&Retention::stored())?;
    assert_eq!(left(&store)?, [1, 1]);
    assert_eq!(fill(Store::in_memory()?)?.compact(&Retention::stored())?.commits_made, 0);
    Ok(())
}

#[test]
fn a_fixed_time_is_a_rule_too_and_a_dry_run_stores_none() -> Result<()> {
    let store = with_policy(Store::in_memory()?)?;
    let fixed = on_day(100).namespace("audit", day(31));
    assert_eq!(store.compact(&fixed.clone().dry_run(true))?.runs_removed, 11);
    assert_eq!(policy(&store)?, first_policy());
    store.compact(&fixed)?;
    store.compact(&Retention::stored().as_of(day(120)))?;
    assert_eq!(left(&store)?, [69, 10]);
    assert_eq!(policy(&store)?, json!({"keep": "30d", "namespaces": {"audit": "1970-02-01T00:00:00Z"}}));
    Ok(())
}

#[test]
fn facets_of_runs_stay_for_as_long_as_a_stored_rule_keeps_the_runs() -> Result<()> {
    let store = with_policy(Store::in_memory()?)?;
    store.compact(&on_day(100).keep("5d".parse()?))?;
    let snapshot = store.snapshot()?;
    let audit = snapshot.id(&Node::dataset("db", "audit"))?.unwrap();
    let facets = |on| snapshot.describe(audit, day(on)).map(|it| json!(it.facets).to_string());
    assert!(facets(25)?.contains(r#"{"rowCount":25}"#), "{}", facets(25)?);
    assert!(!facets(15)?.contains("rowCount"), "{}", facets(15)?);
    Ok(())
}

#[test]
fn forgetting_does_not_shorten_a_stored_rule() -> Result<()> {
    let store = with_policy(Store::in_memory()?)?;
    let commit = store.snapshot()?.commit();
    let refusal = |request: Retention| {
        let error = store.compact(&request.forget_before(day(75))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        error.to_string()
    };
    let message = refusal(on_day(100).before(day(80)));
    assert!(
        message.contains(r#""audit" from 1970-01-21"#) && message.contains("clear its rule"),
        "{message}"
    );
    for request in [Retention::new(), Retention::stored()] {
        let message = refusal(request.as_of(day(100)).namespace("audit", day(75)));
        assert!(message.contains("for 30d") && message.contains("shorter `keep`"), "{message}");
    }
    assert_eq!(store.snapshot()?.commit(), commit);
    store.compact(&on_day(100).before(day(80)).namespace("audit", day(75)).forget_before(day(75)))?;
    assert_eq!(left(&store)?, [25, 20]);
    Ok(())
}

#[test]
fn an_age_counted_from_the_future_is_refused() -> Result<()> {
    let error = with_policy(Store::in_memory()?)?.compact(&Retention::stored().as_of(day(999_999)));
    assert!(error.unwrap_err().to_string().contains("in the future"));
    Ok(())
}

#[test]
fn clearing_leaves_holds_horizons_and_earlier_commits() -> Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let store = with_policy(Store::open(&file)?)?;
    store.compact(&Retention::new().hold(Node::job("etl", "job")))?;
    let before = store.snapshot()?.commit().id;

    let mut batch = store.write()?;
    assert_eq!([batch.clear_retention(Some("etl"))?, batch.clear_retention(Some("audit"))?], [false, true]);
    assert_eq!(json!(batch.snapshot()?.retention_policy()?), json!({"keep": "30d", "namespaces": {}}));
    assert_eq!([batch.clear_retention(None)?, batch.clear_retention(None)?], [true, false]);
    batch.commit()?;

    let snapshot = store.snapshot()?;
    assert_eq!((snapshot.retention_policy()?, snapshot.holds()?.len()), (RetentionPolicy::default(), 1));
    assert_eq!(json!(snapshot.known_at(before)?.retention_policy()?), first_policy());
    assert_eq!(snapshot.known_at(1.into())?.retention_policy()?, RetentionPolicy::default());
    assert_eq!(store.record([Event::run(Job::new("audit", "job"), "late", Complete, day(19))])?.expired, 1);
    store.compact(&on_day(100).keep("10d".parse()?))?;
    assert_eq!(left(&store)?, [10, 30]);
    Store::verify(&file).map(drop)
}

#[test]
fn replaced_policies_go_when_their_commits_are_forgotten() -> Result<()> {
    let records = |ages: &[&str]| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let store = Store::open(&file)?;
        for age in ages {
            store.compact(&Retention::new().keep(age.parse()?))?;
        }
        let now = Time::now();
        store.compact(&Retention::new().before(now).forget_before(now))?;
        assert_eq!(policy(&store)?["keep"], "1d");
        Store::verify(&file).map(|verified| verified.records)
    };
    assert_eq!(records(&["3d", "2d", "1d"])?, records(&["2d", "1d"])?);
    Ok(())
}

#[test]
fn its_schema_has_ages_and_rules_as_text() {
    let schema = json!(schemars::schema_for!(RetentionPolicy));
    for part in [&schema["$defs"]["Age"], &schema["$defs"]["Keep"]] {
        assert_eq!(part["type"], "string", "{schema}");
    }
}
