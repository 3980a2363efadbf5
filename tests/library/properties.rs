//! What named sources say of nodes and edges.

use std::io::Cursor;

use lineagedb::admin::Override;
use lineagedb::api::{Action, Context, EraseRequest, UnloadRequest};
use lineagedb::catalog::Facet;
use lineagedb::formats::{Format, Ingest, Input};
use lineagedb::{Dataset, Direction, Event, Interval, Result, Retention, Snapshot, Store, Time};

use crate::fixture::{add, day, node};

fn set(store: &Store, source: &str, key: &str, value: &str, interval: Interval) -> Result<()> {
    let mut batch = store.write()?;
    batch.set_property(source, node("users"), key, value, interval)?;
    batch.commit().map(drop)
}

fn of_users(snapshot: &Snapshot, time: &str) -> Result<Vec<String>> {
    Ok(snapshot.at(day(time)).properties(snapshot.find("users")?)?.iter().map(ToString::to_string).collect())
}

fn on_disk(test: impl FnOnce(&Store) -> Result<()>) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    test(&Store::open(&path)?)?;
    Store::verify(&path).map(drop)
}

fn load(store: &Store, at: Option<&str>, csv: &'static str) {
    let ingest = Ingest::new(store).source("list").namespace("db");
    let ingest = at.into_iter().fold(ingest, |ingest, at| ingest.at(day(at)));
    ingest.run([Input::stream("list", Cursor::new(csv), Format::Csv)]).unwrap();
}

#[test]
fn tags_and_owners_add_up_and_revive_nothing() -> Result<()> {
    let store = Store::in_memory()?;
    let users = Dataset::new("db", "users")
        .facet(Facet::new("tags", r#"{"tags": [{"key": "pii"}]}"#)?)
        .facet(Facet::new("ownership", r#"{"owners": [{"name": "crm"}]}"#)?);
    let dropped = Facet::new("lifecycleStateChange", r#"{"lifecycleStateChange": "DROP"}"#)?;
    store.record([
        Event::dataset(users, day("01-01")),
        Event::dataset(Dataset::new("db", "users").facet(dropped), day("02-01")),
    ])?;
    set(&store, "catalog", "tags", "gold, tier=1", (day("03-01")..day("04-01")).try_into()?)?;
    set(&store, "pager", "owner", "night", Interval::since(day("03-01")))?;

    let snapshot = store.snapshot()?;
    let users = snapshot.find("users")?;
    let about = snapshot.describe(users, day("03-15"))?;
    assert_eq!(Vec::from_iter(about.tags.iter().map(ToString::to_string)), ["gold", "pii", "tier=1"]);
    assert_eq!(
        (about.dropped, about.last_seen, about.owners),
        (true, Some(day("02-01")), vec!["crm".into(), "night".into()])
    );
    assert_eq!(snapshot.at(day("04-01")).tags(users)?.len(), 1);
    for selection in ["tag:gold", "owner:night"] {
        assert!(snapshot.during(Interval::ALWAYS).select(selection)?.contains(users));
        assert!(snapshot.at(day("01-15")).select(selection).is_err());
    }
    Ok(())
}

#[test]
fn the_latest_to_start_counts_and_then_the_latest_to_be_set() -> Result<()> {
    on_disk(|store| {
        set(store, "a", "tier", "2", (day("02-01")..day("03-01")).try_into()?)?;
        for value in ["0", "1", "0"] {
            set(store, "a", "tier", value, Interval::since(day("01-01")))?;
        }
        set(store, "a", "tier", "", Interval::since(day("04-01")))?;
        set(store, "b", "tier", "9", Interval::since(day("03-15")))?;
        let snapshot = store.snapshot()?;
        let expected = [
            ("01-15", &["tier=0"][..]),
            ("02-15", &["tier=2"]),
            ("03-20", &["tier=0", "tier=9"]),
            ("04-01", &["tier=9"]),
        ];
        for (time, properties) in expected {
            assert_eq!(of_users(&snapshot, time)?, properties);
        }
        assert_eq!(of_users(&snapshot.known_at(3.into())?, "01-15")?, ["tier=1"]);

        let mut unload = UnloadRequest::default();
        unload.commit = Some(4);
        unload.perform(store, &Context::new(Time::now()))?;
        assert_eq!(of_users(&store.snapshot()?, "01-15")?, ["tier=1"]);
        assert_eq!(of_users(&store.snapshot()?.known_at(4.into())?, "01-15")?, ["tier=0"]);

        let mut batch = store.write()?;
        for value in ["7", "0", "5"] {
            batch.set_property("a", node("users"), "tier", value, Interval::since(day("01-01")))?;
            assert_eq!(of_users(batch.snapshot()?, "01-15")?, [format!("tier={value}")]);
        }
        batch.commit().map(drop)
    })
}

#[test]
fn an_edge_lists_other_columns_are_properties_until_its_next_snapshot() -> Result<()> {
    on_disk(|store| {
        load(store, Some("03-01"), "source,target\nraw,users\n");
        load(store, Some("01-01"), "source,target,tool,Target Owner,password\nraw,users,dlt,crm,hunter2\n");
        load(store, Some("02-01"), "source,target,tool,target_owner\nraw,users,airbyte,\n");
        let snapshot = store.snapshot()?;
        let users = snapshot.find("users")?;
        for (time, properties, owners) in [
            ("01-15", &["password=***", "tool=dlt"][..], 1),
            ("02-15", &["tool=airbyte"], 0),
            ("03-15", &[], 0),
        ] {
            let edge = snapshot.at(day(time)).edges(users, Direction::Upstream)?[0];
            assert_eq!(Vec::from_iter(edge.properties()?.iter().map(ToString::to_string)), properties);
            assert_eq!(snapshot.describe(users, day(time))?.owners.len(), owners);
        }
        Ok(())
    })
}

#[test]
fn unloading_erasing_and_forgetting_leave_none() -> Result<()> {
    let context = Context::new(Time::now());
    on_disk(|store| {
        load(store, None, "source,target,source_tags,tool\nraw,users,gold,dlt\n");
        add(store, &[("users", "report")])?;
        set(store, "scanner", "contact", "ask alice", Interval::ALWAYS)?;
        set(store, "scanner", "old", "yes", Interval::since(day("01-01")))?;
        set(store, "scanner", "old", "yes", (day("01-01")..day("02-01")).try_into()?)?;
        let mut unload = UnloadRequest::default();
        unload.project = "list".into();
        unload.perform(store, &context)?;
        assert!(store.snapshot()?.find("raw").is_err());

        let mut erase = EraseRequest::default();
        erase.text = Some("alice".into());
        erase.perform(store, &context)?;
        store.compact(&Retention::new().forget_before(day("03-01")))?;
        let left = of_users(&store.snapshot()?, "04-01")?;
        assert!(left.len() == 1 && left[0].starts_with("contact=ask erased"), "{left:?}");

        let mut erase = EraseRequest::default();
        erase.name = Some("users".into());
        erase.perform(store, &context)?;
        assert!(store.snapshot()?.now().with_property("contact")?.is_empty());
        Ok(())
    })
}

#[test]
fn no_tag_is_lost_to_another_row_or_another_name() -> Result<()> {
    on_disk(|store| {
        load(store, None, "source,target,source_tags\nusers,a,pii\nusers,b,gold\nusers,c,\npeople,d,hr\n");
        let mut batch = store.write()?;
        batch.apply(&Override::alias(node("people"), node("users")), "")?;
        batch.commit()?;
        assert_eq!(of_users(&store.snapshot()?, "01-01")?, ["tags=gold,pii", "tags=hr"]);
        set(store, "list", "tags", "all", Interval::since(day("02-01")))?;
        assert_eq!(of_users(&store.snapshot()?, "02-01")?, ["tags=all"]);
        Ok(())
    })
}
