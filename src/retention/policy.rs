//! What to compact, and what came of it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::model::{Age, Keep, Node, Time};
use crate::query::Cancel;
use crate::secrets;

/// What [`Store::compact`](crate::Store::compact) is to do. A new one does nothing.
///
/// A horizon is for good: from then on, an event that is dated before it still adds its edges, but no run.
/// A hold is stored too, and lasts until it is released.
///
/// The general [age](Self::keep), the rules of namespaces and the [archive](Self::archive) are
/// [stored](crate::Snapshot::retention_policy) as well. A compaction that has any horizon follows the stored rule of each
/// namespace to which it gives none.
///
/// ```
/// use lineagedb::{Retention, Store};
///
/// let store = Store::in_memory()?;
/// store.compact(&Retention::new().keep("90d".parse()?).keep_namespace("audit", "1y".parse()?))?;
/// store.compact(&Retention::new().keep("30d".parse()?))?;
/// assert_eq!(store.snapshot()?.retention_policy()?.namespaces["audit"].to_string(), "1y");
/// # Ok::<(), lineagedb::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Retention {
    /// For the namespaces that have no rule. Only an age is stored.
    pub(super) general: Option<Keep>,
    pub(super) namespaces: BTreeMap<String, Keep>,
    /// Whether the stored age stands in for `general`.
    pub(super) stored: bool,
    pub(super) now: Option<Time>,
    /// Each with whether it is held or released.
    pub(super) holds: Vec<(Node, bool)>,
    pub(super) forget: Option<Time>,
    pub(super) archive: Archive,
    pub(super) dry_run: bool,
    pub(super) cancel: Option<Cancel>,
}

/// Where the removed runs go.
#[derive(Clone, Debug, Default)]
pub(super) enum Archive {
    #[default]
    AsStored,
    In(PathBuf),
    Nowhere,
}

/// What a compaction has done so far, or in a dry run would have.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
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

    /// Applies all of the [stored policy](crate::Snapshot::retention_policy), the general age too. A horizon that is then
    /// given takes the place of the stored one.
    pub fn stored() -> Self {
        Self { stored: true, ..Self::default() }
    }

    /// Compacts the runs that ended before `horizon`, and batch runs that were silent for 30 days before it.
    /// It is for this compaction alone, and leaves the stored age as it is.
    pub fn before(self, horizon: Time) -> Self {
        Self { general: Some(Keep::Since(horizon)), ..self }
    }

    /// As [`before`](Self::before), with a horizon that is `age` ago, and stores the age. Of the two, the last
    /// call counts.
    pub fn keep(self, age: Age) -> Self {
        Self { general: Some(Keep::For(age)), ..self }
    }

    /// Gives the jobs of one namespace a horizon of their own, earlier or later, and stores it as that namespace's
    /// rule.
    pub fn namespace(mut self, namespace: impl Into<String>, horizon: Time) -> Self {
        self.namespaces.insert(secrets::cleaned(namespace, secrets::name), Keep::Since(horizon));
        self
    }

    /// As [`namespace`](Self::namespace), with a horizon that is `age` ago at each compaction.
    pub fn keep_namespace(mut self, namespace: impl Into<String>, age: Age) -> Self {
        self.namespaces.insert(secrets::cleaned(namespace, secrets::name), Keep::For(age));
        self
    }

    /// Counts ages, given or stored, back from `now` and not from the system clock.
    pub fn as_of(self, now: Time) -> Self {
        Self { now: Some(now), ..self }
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
    /// knew before it. Questions about that time are refused from then on. No horizon of runs may be earlier,
    /// nor that of a stored rule that this compaction does not replace.
    pub fn forget_before(self, horizon: Time) -> Self {
        Self { forget: Some(horizon), ..self }
    }

    /// Before it removes any run, writes its events durably into this folder, as OpenLineage. The folder is
    /// stored, and later compactions write to it too.
    pub fn archive(self, folder: impl Into<PathBuf>) -> Self {
        Self { archive: Archive::In(folder.into()), ..self }
    }

    /// Removes runs with no [archive](Self::archive), and clears the stored one.
    pub fn no_archive(self) -> Self {
        Self { archive: Archive::Nowhere, ..self }
    }

    /// Only counts what would go.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Lets `cancel` stop the compaction between two transactions.
    pub fn cancel_on(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }
}
