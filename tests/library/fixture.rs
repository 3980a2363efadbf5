//! Short ways to make small stores and to read answers.

use lineagedb::history::Commit;
use lineagedb::{Answer, Edge, Interval, Node, Result, Snapshot, Store, Time};

/// A job if the name starts with `job`, and otherwise a dataset.
pub fn node(name: &str) -> Node {
    if name.starts_with("job") { Node::job("etl", name) } else { Node::dataset("db", name) }
}

pub fn edge(source: &str, target: &str) -> Edge {
    Edge::new(node(source), node(target))
}

/// A day of 2026, the year of the stored samples.
pub fn day(month_and_day: &str) -> Time {
    format!("2026-{month_and_day}").parse().unwrap()
}

pub fn second(second: i64) -> Time {
    Time::from_seconds(second)
}

/// Commits edges that always hold.
pub fn add(store: &Store, edges: &[(&str, &str)]) -> Result<Commit> {
    let mut batch = store.write()?;
    for (source, target) in edges {
        batch.claim("edges", &edge(source, target), Interval::ALWAYS)?;
    }
    batch.commit()
}

pub fn store_with(edges: &[(&str, &str)]) -> Result<Store> {
    let store = Store::in_memory()?;
    add(&store, edges)?;
    Ok(store)
}

/// The names in an answer, in its sorted order.
pub fn names(reach: &Answer<'_>) -> Result<Vec<String>> {
    Ok(reach.sorted()?.iter().map(|reached| reached.node.name().to_owned()).collect())
}

/// The names of all that `start` feeds now.
pub fn downstream(snapshot: &Snapshot, start: &str) -> Result<Vec<String>> {
    names(&snapshot.now().downstream(snapshot.find(start)?).run()?)
}
