//! No door lets a secret into a store, and an upgrade takes them out of an old one. Each secret here is `hunter` and a
//! digit. The rule itself has its tables in `src/secrets/`.

use std::path::{Path, PathBuf};

use lineagedb::admin::Override;
use lineagedb::catalog::Facet;
#[cfg(feature = "sql")]
use lineagedb::formats::{Format, Ingest, Input};
use lineagedb::formats::{Layout, export, parse_event};
use lineagedb::{
    Dataset, Edge, Event, EventType, Interval, Job, Kind, Node, Options, Result, Snapshot, Store,
};
use tempfile::TempDir;

use crate::fixture::{day, names};

const EVENTS: &str = "tests/formats/secrets.jsonl";
const OLD_STORE: &str = "tests/formats/secrets-2.lineagedb";

/// Whether a secret is anywhere in a file, as it is or in any zstd frame, whether or not its page is in use.
fn has_secret(path: &Path) -> bool {
    let has = |bytes: &[u8]| memchr::memmem::find(bytes, b"hunter").is_some();
    let bytes = std::fs::read(path).unwrap();
    let unpacked = |at: usize| {
        let length = zstd::zstd_safe::find_frame_compressed_size(&bytes[at..]).ok()?;
        zstd::decode_all(&bytes[at..at + length]).ok()
    };
    has(&bytes)
        || memchr::memmem::find_iter(&bytes, b"\x28\xb5\x2f\xfd").filter_map(unpacked).any(|it| has(&it))
}

fn new_path() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lineage.db");
    (folder, path)
}

fn old_store() -> (TempDir, PathBuf) {
    let (folder, path) = new_path();
    std::fs::copy(OLD_STORE, &path).unwrap();
    assert!(has_secret(&path));
    (folder, path)
}

fn fed_by(snapshot: &Snapshot, name: &str, on: &str) -> Result<String> {
    let start = snapshot.find(name)?;
    let kind = if start.kind() == Kind::Column { Kind::Column } else { Kind::Dataset };
    Ok(names(&snapshot.at(day(on)).downstream(start).kind(kind).run()?)?.join(" "))
}

fn by_hand(run: &str, password: &str) -> Result<Event> {
    let settings = Facet::new("settings", &format!(r#"{{"password":"{password}"}}"#))?;
    let event = Event::run(Job::new("spark", "copy"), run, EventType::Complete, day("03-01"));
    let input = Dataset::new(format!("postgres://etl:{password}@db"), "orders");
    Ok(event.run_facet(settings).input(input).with_producer(format!("https://ci:{password}@git")))
}

#[test]
fn no_call_of_the_library_stores_one() -> Result<()> {
    let (folder, path) = new_path();
    let store = Store::open(&path)?;
    let load = store.write()?;
    store.record([by_hand("r1", "hunter1")?])?;
    assert!(!has_secret(&folder.path().join("lineage.db-journal")));
    drop(load);
    store.record([by_hand("r2", "hunter2")?])?;

    let orders = Node::dataset("postgres://etl:hunter3@db", "orders");
    let edge = Edge::new(orders.clone(), Node::dataset("https://api", "push?token=hunter3"));
    let mut batch = store.write()?;
    batch.record(&by_hand("r3", "hunter3")?)?;
    batch.declare("https://a:hunter4@sheet", day("03-01"), [&edge])?;
    batch.claim("https://a:hunter5@sheet", &edge, Interval::ALWAYS)?;
    batch.apply(&Override::clean(orders, day("03-02")), "ran with PGPASSWORD=hunter6")?;
    batch.set_naming(&"[[case]]\nnamespace = 'postgres://etl:hunter7@db'\nignore = true".parse()?)?;
    batch.commit()?;

    assert!(!has_secret(&path));
    let snapshot = store.snapshot()?;
    assert_eq!((snapshot.stats()?.datasets, snapshot.stats()?.runs), (2, 3));
    for name in
        ["postgres://db/ORDERS", "postgres://etl:hunter8@db/orders", "postgres://db?password=hunter8/orders"]
    {
        assert_eq!(fed_by(&snapshot, name, "03-02")?, "push");
    }
    Ok(())
}

#[cfg(feature = "sql")]
#[test]
fn no_reader_stores_one() -> Result<()> {
    let (folder, path) = new_path();
    let store = Store::open(&path)?;
    let copy =
        "CREATE USER a PASSWORD 'hunter1'; CREATE TABLE b AS SELECT dblink('password=hunter1') AS c FROM a";
    let urn = "urn:li:dataset:(urn:li:dataPlatform:hive,a,PROD)";
    let properties = r#"{"json":{"customProperties":{"password":"hunter1"}}}"#;
    let files = [
        ("edges.csv", Format::Csv, "source,target\nhttps://a:hunter1@api/x,y\n".into()),
        ("script.sql", Format::Sql, copy.into()),
        ("log.csv", Format::Queries, format!("time,text\n2026-03-01,{copy}\n")),
        (
            "datahub.json",
            Format::DataHub,
            format!(
                r#"[{{"entityType":"dataset","entityUrn":"{urn}","changeType":"UPSERT","aspectName":"datasetProperties","aspect":{properties}}}]"#
            ),
        ),
        ("manifest.json", Format::Dbt, std::fs::read_to_string("examples/shop/manifest.json").unwrap()),
        ("events.jsonl", Format::OpenLineage, std::fs::read_to_string(EVENTS).unwrap()),
    ];
    for (name, format, text) in files {
        let file = folder.path().join(name);
        std::fs::write(&file, text).unwrap();
        let before = store.snapshot()?.stats()?;
        let ingest = Ingest::new(&store).namespace("postgres://etl:hunter2@wh");
        let progress = ingest.run(Input::find_as(&file, format)?)?;
        assert_ne!(store.snapshot()?.stats()?, before, "{name}");
        assert!(!has_secret(&path) && !format!("{progress:?}").contains("hunter"), "{name}");
    }
    Ok(())
}

#[cfg(feature = "sql")]
#[test]
fn masked_sql_has_the_lineage_that_it_had() -> Result<()> {
    let store = Store::in_memory()?;
    let script = "SET fs.s3a.secret.key=hunter1;
        CREATE TABLE logins AS SELECT u.password FROM users u JOIN tokens t ON u.token=t.token
        WHERE u.password = 'hunter2' AND t.kind = 'secret'";
    let ingest = Ingest::new(&store).namespace("spark://wh").at(day("03-01"));
    let progress = ingest.run([Input::stream("logins.sql", script.as_bytes(), Format::Sql)])?;
    assert_eq!(progress.notes, []);
    let snapshot = store.snapshot()?;
    for column in ["users#password", "users#token", "tokens#token", "tokens#kind"] {
        assert_eq!(fed_by(&snapshot, column, "03-02")?, "logins");
    }
    Ok(())
}

#[test]
fn no_error_repeats_one() -> Result<()> {
    let errors = [
        parse_event(r#"{"eventTime":"2026-03-01","job":"postgres://etl:hunter1@db"}"#).unwrap_err(),
        Store::in_memory()?.snapshot()?.find("mysql://etl:hunter1@crm/people").unwrap_err(),
    ];
    for (error, kept) in errors.iter().zip(["postgres://db", "mysql://crm/people"]) {
        assert!(error.to_string().contains(kept), "{error}");
    }
    Ok(())
}

#[test]
fn an_upgraded_store_answers_as_a_new_one_at_every_commit() -> Result<()> {
    let (_folder, path) = old_store();
    let old = Store::open(&path)?;
    let reader = Store::open_with(&path, &Options::new().read_only(true))?;
    let before = reader.snapshot()?;
    assert_eq!(before.node(before.find("mysql://etl:hunter3@crm/people")?)?.namespace(), "mysql://crm");
    assert!(!before.namespaces(None)?.concat().contains("hunter"));
    drop(before);
    old.write()?.commit()?;
    assert!(!has_secret(&path));
    Store::verify(&path)?;

    let new = Store::in_memory()?;
    let upgraded = reader.snapshot()?;
    for line in std::fs::read_to_string(EVENTS).unwrap().lines() {
        let commit = new.record([parse_event(line)?]).and_then(|_| new.fold())?.id;
        let then = upgraded.known_at(commit)?;
        let [found, mut expected] = [then.stats()?, new.snapshot()?.stats()?];
        // The file that only the SQL names comes with the upgrade's own commit.
        expected.datasets -= 1;
        expected.namespaces.retain(|it| it != "s3://lake");
        assert_eq!(
            (found.datasets, found.jobs, found.namespaces),
            (expected.datasets, expected.jobs, expected.namespaces)
        );
        assert_eq!(fed_by(&then, "postgres://db:5432/orders", "03-02")?, "raw");
    }
    assert_eq!(fed_by(&upgraded.known_at(2.into())?, "orders", "03-05")?, "raw staged");

    for snapshot in [&upgraded, &new.snapshot()?] {
        snapshot.find("s3://lake/k")?;
        assert_eq!(fed_by(snapshot, "orders", "03-02")?, "raw");
        assert_eq!(fed_by(snapshot, "orders", "03-05")?, "staged summary");
        assert_eq!(fed_by(snapshot, "orders#token", "03-05")?, "staged");
        assert_eq!(snapshot.describe(snapshot.find("orders")?, day("03-05"))?.aliases.len(), 1);
        assert_eq!(snapshot.runs().of(snapshot.find("load")?).run()?.runs.len(), 2);
    }
    assert_eq!(upgraded.overrides()?[0].note, "pasted with password=***");
    assert_eq!(upgraded.find("mysql://crm/PEOPLE")?, upgraded.find("people")?);
    assert!(upgraded.retention_policy()?.namespaces.contains_key("https://airflow"));
    Ok(())
}

#[test]
fn later_runs_end_the_edges_of_an_upgraded_job() -> Result<()> {
    let (_folder, path) = old_store();
    let store = Store::open(&path)?;
    let event =
        Event::run(Job::new("https://etl:hunter5@airflow", "load"), "r5", EventType::Complete, day("04-01"));
    store.record([event
        .input(Dataset::new("postgres://db:5432", "orders"))
        .output(Dataset::new("wh", "final"))])?;
    let snapshot = store.snapshot()?;
    assert_eq!(fed_by(&snapshot, "orders", "04-02")?, "final summary");
    assert_eq!(snapshot.runs().of(snapshot.find("load")?).run()?.runs.len(), 3);
    Store::verify(&path).map(drop)
}

#[test]
fn a_file_that_could_not_be_left_at_the_upgrade_is_left_by_the_next_writer() -> Result<()> {
    let (_folder, path) = old_store();
    {
        // Such a handle cannot move its store, and the snapshot keeps the old pages from being used again.
        let store = Store::open_with(&path, &Options::new().exclusive(true))?;
        let _old = store.snapshot()?;
        store.write()?.commit()?;
        std::fs::copy(&path, path.with_extension("killed")).unwrap();
    }
    let path = path.with_extension("killed");
    assert!(has_secret(&path));
    Store::open(&path)?.write()?.commit()?;
    assert!(!has_secret(&path));
    Ok(())
}

#[test]
fn backups_and_exports_of_an_old_store_have_none() -> Result<()> {
    let (folder, path) = old_store();
    let store = Store::open_with(&path, &Options::new().read_only(true))?;
    let backup = folder.path().join("backup.db");
    store.backup(&backup)?;
    assert!(!has_secret(&backup));
    assert_eq!(Store::open(&backup)?.snapshot()?.stats()?.runs, 3);

    let tables = folder.path().join("tables");
    for file in export(&store.snapshot()?, &tables, Layout::Csv)?.rows.keys() {
        assert!(!has_secret(&tables.join(file)), "{file}");
    }
    Ok(())
}
