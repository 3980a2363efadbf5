//! What unlinks and splits of tables do to their columns.

use lineagedb::admin::Override;
use lineagedb::catalog::Facet;
use lineagedb::formats::{Layout, export};
use lineagedb::{Batch, Dataset, Edge, ErrorKind, Event, Interval, Job, Node, Result, Snapshot, Store};
use serde_json::{Value, json};

use crate::fixture::{node, second};

fn column(text: &str) -> Node {
    let (table, field) = text.split_once('#').unwrap();
    node(table).with_column(field)
}

fn facet(name: &str, body: &Value) -> Facet {
    Facet::new(name, &body.to_string()).unwrap()
}

fn commit<T>(store: &Store, write: impl FnOnce(&mut Batch) -> Result<T>) -> Result<T> {
    let mut batch = store.write()?;
    let result = write(&mut batch)?;
    batch.commit().map(|_| result)
}

/// A job that makes `b#y` from `a#x`. If `explicit`, it claims the edge from `a` to `b` itself.
fn copy(job: &str, at: i64, explicit: bool) -> Event {
    let fields = json!({ "y": { "inputFields": [{ "namespace": "db", "name": "a", "field": "x" }] } });
    let mut output = Dataset::new("db", "b").facet(facet("columnLineage", &json!({ "fields": fields })));
    if explicit {
        let inputs = json!([{ "namespace": "db", "name": "a", "type": "DATASET" }]);
        output = output.facet(facet("lineage", &json!({ "inputs": inputs })));
    }
    Event::job(Job::new("etl", job), second(at)).input(Dataset::new("db", "a")).output(output)
}

fn symlink(name: &str, table: &str) -> Event {
    let identifiers = json!([{ "namespace": "db", "name": table, "type": "TABLE" }]);
    let symlinks = facet("symlinks", &json!({ "identifiers": identifiers }));
    Event::dataset(Dataset::new("db", name).facet(symlinks), second(0))
}

/// From second 3 to second 6.
fn unlink(batch: &mut Batch, source: &str, target: &str) -> Result<u64> {
    batch.apply(&Override::unlink(node(source), node(target), Interval::new(second(3), second(6))?), "")
}

/// Who claims the edge from `a#x` to `b#y` at second 4, once both directions have agreed that it holds.
fn claimants(snapshot: &Snapshot) -> Result<Vec<String>> {
    let (view, x, y) = (snapshot.at(second(4)), snapshot.find("a#x")?, snapshot.find("b#y")?);
    let path = view.path(x, y)?;
    let holds = usize::from(path.is_some());
    assert_eq!([view.downstream(x).run()?.len(), view.upstream(y).run()?.len()], [holds; 2]);
    Ok(path.iter().flat_map(|path| &path.edges[0].by).map(|it| it.name().to_owned()).collect())
}

/// The rows of one file of an export.
pub fn exported(snapshot: &Snapshot, file: &str) -> Result<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    export(snapshot, &folder, Layout::Csv)?;
    let text = std::fs::read_to_string(folder.path().join(file)).unwrap();
    let mut rows = Vec::from_iter(text.lines().skip(1).map(str::to_owned));
    rows.sort();
    Ok(rows)
}

#[test]
fn an_unlink_hides_the_column_edges_that_go_its_way_and_no_others() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [writer, reader] = [(); 2].map(|()| Store::open(folder.path().join("lineage.db")).unwrap());
    commit(&writer, |batch| {
        batch.record(&symlink("lake", "a"))?;
        batch.claim("edges", &Edge::new(column("a#x"), column("b#y")), Interval::ALWAYS)?;
        ["job1", "job2"].into_iter().try_for_each(|job| batch.record(&copy(job, 0, false)))
    })?;
    assert_eq!(claimants(&reader.snapshot()?)?, ["job1", "job2", "edges"]);
    let first = commit(&writer, |batch| unlink(batch, "lake", "job1"))?;
    assert_eq!(claimants(&reader.snapshot()?)?, ["job2", "edges"]);
    commit(&writer, |batch| unlink(batch, "a", "b"))?;
    assert_eq!(claimants(&reader.snapshot()?)?, ["job2"]);
    commit(&writer, |batch| unlink(batch, "job2", "b"))?;
    assert_eq!(claimants(&reader.snapshot()?)?, [""; 0]);
    commit(&writer, |batch| batch.revoke(first))?;
    let latest = reader.snapshot()?;
    assert_eq!(claimants(&latest)?, ["job1"]);
    assert_eq!(claimants(&latest.known_at(2.into())?)?, ["job2", "edges"]);
    assert_eq!(claimants(&latest.known_at(4.into())?)?, [""; 0]);
    Ok(())
}

#[test]
fn an_unlink_of_two_tables_hides_a_jobs_columns_while_it_claims_that_edge_itself() -> Result<()> {
    let store = Store::in_memory()?;
    commit(&store, |batch| unlink(batch, "a", "b"))?;
    commit(&store, |batch| batch.record(&copy("job", 0, false)))?;
    assert_eq!(claimants(&store.snapshot()?)?, ["job"]);
    // Neither of these changes a column's claim.
    commit(&store, |batch| batch.record(&copy("job", 1, true)))?;
    assert_eq!(claimants(&store.snapshot()?)?, [""; 0]);
    commit(&store, |batch| batch.record(&copy("job", 2, false)))?;
    assert_eq!(claimants(&store.snapshot()?)?, ["job"]);
    assert_eq!(claimants(&store.snapshot()?.known_at(3.into())?)?, [""; 0]);
    Ok(())
}

#[test]
fn the_gap_in_a_column_edge_is_by_hand_and_is_exported() -> Result<()> {
    let store = Store::in_memory()?;
    commit(&store, |batch| batch.record(&copy("job", 0, false)))?;
    commit(&store, |batch| unlink(batch, "job", "b"))?;
    let snapshot = store.snapshot()?;
    let x = snapshot.find("a#x")?;
    let changes = Vec::from_iter(snapshot.history(x)?.into_iter().map(|it| it.change));
    let found = changes.iter().map(|it| (it.time, it.gained, Vec::from_iter(it.by.iter().map(Node::name))));
    let expected = [(0, true, "job"), (3, false, "manual"), (6, true, "manual")];
    assert_eq!(Vec::from_iter(found), expected.map(|(at, gained, by)| (Some(second(at)), gained, vec![by])));
    assert_eq!(snapshot.at(second(1)).downstream(x).diff(second(9))?.nodes[0].changes, changes[1..]);

    let mut rows = exported(&snapshot, "edge_list.csv")?;
    rows.retain(|row| row.contains("column"));
    let [start, cut, resumed] = [0, 3, 6].map(second);
    let ends = "a,db,column,x,b,db,column,y";
    assert_eq!(rows, [format!("{ends},{start},{cut},direct"), format!("{ends},{resumed},,direct")]);
    // The input has one row. The output and the column each have one for the first commit, and two since.
    assert_eq!(exported(&snapshot, "edges.csv")?.len(), 7);
    Ok(())
}

#[test]
fn a_split_leaves_no_name_of_a_column_to_find_or_export() -> Result<()> {
    let store = Store::in_memory()?;
    commit(&store, |batch| {
        batch.claim("edges", &Edge::new(column("file#home.city"), column("b#y")), Interval::ALWAYS)?;
        batch.claim("edges", &Edge::new(column("table#home"), column("b#z")), Interval::ALWAYS)?;
        batch.claim("edges", &Edge::new(column("file#id"), column("b#z")), Interval::ALWAYS)?;
        batch.record(&symlink("file", "table"))
    })?;
    let split = commit(&store, |batch| batch.apply(&Override::split(node("file"), node("table")), ""))?;
    let columns = |snapshot: &Snapshot, table| snapshot.columns(snapshot.find(table)?);
    let parted = store.snapshot()?;
    assert_eq!(columns(&parted, "file")?, ["file#home", "file#home.city", "file#id"].map(column));
    assert_eq!(columns(&parted, "table")?, [column("table#home")]);
    assert_eq!(parted.find("table#id").unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(parted.find("table#home.city")?, parted.find("table#home")?);
    assert_eq!((parted.stats()?.columns, exported(&parted, "nodes.csv")?.len()), (6, 3 + 6));

    commit(&store, |batch| batch.revoke(split))?;
    for joined in [store.snapshot()?, parted.known_at(1.into())?] {
        assert_eq!(columns(&joined, "file")?, ["table#home", "table#home.city", "table#id"].map(column));
    }
    Ok(())
}

#[test]
fn a_better_name_for_a_dataset_leaves_its_columns_no_alias() -> Result<()> {
    for tables in [["old", "a.old"], ["a.old", "old"]] {
        let store = Store::in_memory()?;
        let edge = Edge::new(column("file#x"), column("b#y"));
        commit(&store, |batch| batch.claim("edges", &edge, Interval::ALWAYS))?;
        for table in tables {
            commit(&store, |batch| batch.record(&symlink("file", table)))?;
        }
        let snapshot = store.snapshot()?;
        let described = snapshot.describe(snapshot.id(&column("old#x"))?.unwrap(), second(0))?;
        assert_eq!((described.node, described.aliases), (column("a.old#x"), vec![column("file#x")]));
        assert_eq!(exported(&snapshot, "aliases.csv")?.len(), 2 + 1);
    }
    Ok(())
}
