//! What to compact, and what came of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::model::{Interval, Kind, Node, NodeId, Time};
use crate::query::{Cancel, Snapshot};
use crate::storage::Horizons;
use crate::storage::schema::HOLDS;
use crate::{Error, ErrorKind, Result};

/// What [`Store::compact`](crate::Store::compact) is to do. A new one does nothing.
///
/// A horizon is for good: from then on, an event about a job that is dated before it changes nothing.
/// A hold is stored too, and lasts until it is released.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Retention {
    before: Option<Time>,
    namespaces: BTreeMap<String, Time>,
    /// Each with whether it is held or released.
    holds: Vec<(Node, bool)>,
    pub(super) forget: Option<Time>,
    pub(super) archive: Option<PathBuf>,
    pub(super) dry_run: bool,
    pub(super) cancel: Option<Cancel>,
}

/// What a compaction has done so far, or in a dry run would have.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Compaction {
    /// Runs looked at.
    pub runs_examined: u64,
    /// Runs folded into summaries.
    pub runs_removed: u64,
    /// Runs from before the horizon that keep their detail: held, or a dataset's latest write.
    pub runs_kept: u64,
    /// Events of the removed runs that went to the archive.
    pub events_archived: u64,
    /// Closed intervals that were forgotten.
    pub intervals_forgotten: u64,
    /// Commits made.
    pub commits_made: u64,
}

impl Retention {
    /// A policy that keeps everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compacts the runs that ended before `horizon`, and batch runs that were silent for 30 days before it.
    pub fn before(self, horizon: Time) -> Self {
        Self { before: Some(horizon), ..self }
    }

    /// Gives the jobs of one namespace a horizon of their own, earlier or later.
    pub fn namespace(mut self, namespace: impl Into<String>, horizon: Time) -> Self {
        self.namespaces.insert(namespace.into(), horizon);
        self
    }

    /// Keeps the runs of a job, or those that read or wrote a dataset, and all of the node's facets.
    pub fn hold(mut self, node: Node) -> Self {
        self.holds.push((node, true));
        self
    }

    /// Ends a [`hold`](Self::hold).
    pub fn release(mut self, node: Node) -> Self {
        self.holds.push((node, false));
        self
    }

    /// Also forgets the intervals that had ended by `horizon`, the facets replaced by then, and what the store
    /// knew before it. Questions about that time are refused from then on. No horizon of runs may be earlier.
    pub fn forget_before(self, horizon: Time) -> Self {
        Self { forget: Some(horizon), ..self }
    }

    /// Before it removes any run, writes its events durably into this folder, as OpenLineage.
    pub fn archive(self, folder: impl Into<PathBuf>) -> Self {
        Self { archive: Some(folder.into()), ..self }
    }

    /// Only counts what would go.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Lets `cancel` stop the compaction between two transactions.
    pub fn cancel_on(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }

    /// The horizons of runs and the held nodes, if the policy makes sense.
    pub(super) fn resolve(&self, snapshot: &Snapshot) -> Result<(Horizons, BTreeSet<NodeId>)> {
        let times = || self.before.iter().chain(self.namespaces.values()).chain(&self.forget);
        if let Some(time) = times().find(|&&time| time > Time::now()) {
            return Err(Error::invalid(format!(
                "the horizon {time} is in the future; new events would be ignored until then"
            )));
        }
        if let Some((time, forget)) = times().min().zip(self.forget).filter(|(time, forget)| *time < forget) {
            return Err(Error::invalid(format!(
                "runs are kept from {time}, but history is forgotten before {forget}; forget less, or keep less"
            )));
        }
        let mut held = snapshot.hold_ids()?;
        for (node, hold) in &self.holds {
            let id = snapshot.id(node)?.filter(|id| matches!(id.kind(), Kind::Job | Kind::Dataset));
            let id = id.ok_or_else(|| {
                Error::new(ErrorKind::NotFound, format!("there is no job or dataset {node}"))
            })?;
            _ = if *hold { held.insert(id) } else { held.remove(&id) };
        }
        let namespaces = self.namespaces.iter().map(|(name, &time)| (name.as_str(), time));
        Ok((Horizons::new(self.before.or(self.forget), namespaces), held))
    }
}

impl Snapshot {
    /// The jobs and datasets that are [held](Retention::hold), in order.
    pub fn holds(&self) -> Result<Vec<Node>> {
        let nodes = self.hold_ids()?.into_iter().map(|id| self.node(id));
        Ok(Vec::from_iter(nodes.collect::<Result<BTreeSet<_>>>()?))
    }

    fn hold_ids(&self) -> Result<BTreeSet<NodeId>> {
        let (pinned, mut table) = (self.graph.pin(), HOLDS.open(&self.graph.txn));
        table.all().map(|hold| pinned.resolve(hold?.node)).collect()
    }

    /// The latest horizon that compaction has had, in any namespace.
    pub fn compacted_before(&self) -> Option<Time> {
        Interval::since(self.head.compacted).start()
    }
}
