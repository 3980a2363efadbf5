//! How much a store holds.

use std::collections::BTreeSet;

use crate::model::{Direction, Kind, Time};
use crate::query::view::Snapshot;
use crate::storage::merge;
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

impl Snapshot {
    /// The namespaces of the datasets, of the jobs, or with `None` of both, in order. This reads every name.
    pub fn namespaces(&self, kind: impl Into<Option<Kind>>) -> Result<Vec<String>> {
        let (mut pinned, mut namespaces) = (self.graph.pin(), BTreeSet::new());
        let unlisted = self.unlisted()?;
        let kinds = kind.into().map_or(vec![Kind::Dataset, Kind::Job], |kind| vec![kind]);
        for id in kinds
            .into_iter()
            .flat_map(|kind| self.graph.counts.ids(kind))
            .filter(|&id| !unlisted.contains(id))
        {
            pinned.renew();
            let namespace = pinned.name(pinned.resolve(id)?)?.namespace;
            if !namespaces.contains(namespace) {
                namespaces.insert(namespace.to_owned());
            }
        }
        Ok(namespaces.into_iter().collect())
    }

    /// Counts what the store holds. This reads every name and every edge.
    pub fn stats(&self) -> Result<Stats> {
        self.stats_until(&Cancel::new())
    }

    pub(crate) fn stats_until(&self, cancel: &Cancel) -> Result<Stats> {
        let mut stats = Stats { runs: self.head.commit.runs, ..Stats::default() };
        let (mut pinned, unlisted) = (self.graph.pin(), self.unlisted()?);
        let mut reader = pinned.claims(Direction::Downstream);
        let (mut claims, mut hops) = (Vec::new(), Vec::new());
        for (kind, count) in [
            (Kind::Dataset, &mut stats.datasets),
            (Kind::Job, &mut stats.jobs),
            (Kind::Column, &mut stats.columns),
        ] {
            for id in self.graph.counts.ids(kind) {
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
                for time in
                    hops.iter().flat_map(|hop| [hop.interval().start(), hop.interval().end()]).flatten()
                {
                    stats.first_change = Some(stats.first_change.map_or(time, |first| first.min(time)));
                    stats.last_change = stats.last_change.max(Some(time));
                }
            }
        }
        Ok(Stats { namespaces: self.namespaces(None)?, ..stats })
    }
}
