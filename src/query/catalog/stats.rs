//! How much a store holds.

use std::collections::BTreeSet;

use super::spellings;
use crate::model::{Direction, Kind, Time};
use crate::query::view::Snapshot;
use crate::storage::merge;
use crate::storage::schema::RUNS;
use crate::{Cancel, Result};

/// How much a store holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Stats {
    /// Datasets ever named, counting aliases once.
    pub datasets: u64,
    /// Jobs ever named.
    pub jobs: u64,
    /// Columns that lineage has named.
    pub columns: u64,
    /// Intervals for which an edge held, after merging those that touch or overlap.
    pub edge_versions: u64,
    /// Runs.
    pub runs: u64,
    /// The first time at which an edge began or ended.
    pub first_change: Option<Time>,
    /// The last such time.
    pub last_change: Option<Time>,
    /// The namespaces of the datasets and jobs, in order.
    pub namespaces: Vec<String>,
}

pub(crate) fn namespaces(snapshot: &Snapshot, kind: impl Into<Option<Kind>>) -> Result<Vec<String>> {
    let mut pinned = snapshot.graph.pin();
    let mut namespaces = BTreeSet::new();
    let unlisted = spellings::unlisted(snapshot)?;
    let kinds = Kind::or_listed(kind.into());
    for id in kinds.into_iter().flat_map(|kind| snapshot.graph.ids(kind)).filter(|&id| !unlisted.contains(id))
    {
        pinned.renew();
        let namespace = pinned.name(pinned.resolve(id)?)?.namespace;
        if !namespaces.contains(namespace) {
            namespaces.insert(namespace.to_owned());
        }
    }
    Ok(namespaces.into_iter().collect())
}

pub(crate) fn stats(snapshot: &Snapshot) -> Result<Stats> {
    stats_until(snapshot, &Cancel::new())
}

pub(crate) fn stats_until(snapshot: &Snapshot, cancel: &Cancel) -> Result<Stats> {
    let mut stats = Stats { runs: count_runs(snapshot)?, ..Stats::default() };
    let mut pinned = snapshot.graph.pin();
    let unlisted = spellings::unlisted(snapshot)?;
    let mut reader = pinned.claims(Direction::Downstream);
    let mut claims = Vec::new();
    let mut hops = Vec::new();
    for (kind, count) in [
        (Kind::Dataset, &mut stats.datasets),
        (Kind::Job, &mut stats.jobs),
        (Kind::Column, &mut stats.columns),
    ] {
        for id in snapshot.graph.ids(kind) {
            cancel.check()?;
            pinned.renew();
            if !pinned.is_listed(id)? || unlisted.contains(id) {
                continue;
            }
            *count += 1;
            claims.clear();
            hops.clear();
            reader.read(id, &mut claims, |_| true)?;
            merge(&mut claims, &mut hops);
            stats.edge_versions += hops.len() as u64;
            for time in hops.iter().flat_map(|hop| [hop.interval().start(), hop.interval().end()]).flatten() {
                stats.first_change = Some(stats.first_change.map_or(time, |first| first.min(time)));
                stats.last_change = stats.last_change.max(Some(time));
            }
        }
    }
    Ok(Stats { namespaces: snapshot.namespaces(None)?, ..stats })
}

fn count_runs(snapshot: &Snapshot) -> Result<u64> {
    if snapshot.graph.is_whole() {
        return Ok(snapshot.head.commit.runs);
    }
    RUNS.open(&snapshot.graph.txn)
        .all()
        .try_fold(0, |count, run| Ok(count + u64::from(snapshot.graph.shows(run?.job))))
}
