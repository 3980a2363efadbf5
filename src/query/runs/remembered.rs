//! What a question works out once for a node, and then remembers.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::facets::Step;
use crate::model::{Interval, NodeId, TimeSet};
use crate::naming::Overwrites;

/// Who claims the edges that lead into a node.
#[derive(Default)]
pub(super) struct Claimed {
    /// The sources that only its writers claim. A rename has moved those edges here, and they stand for runs that
    /// wrote the old name.
    pub(super) moved: BTreeSet<NodeId>,
    /// The sources that a link, an edge list or a manifest states, each with when a job claims it too.
    pub(super) stated: BTreeMap<NodeId, TimeSet>,
    /// Whether one of those is a job.
    pub(super) has_stated_job: bool,
    /// Of the jobs that feed a dataset, those with stated sources of their own.
    pub(super) of_jobs: Vec<Rc<Claimed>>,
}

impl Claimed {
    /// Whether a stated edge may lie on the way from `source`.
    pub(super) fn may_state(&self, source: NodeId) -> bool {
        self.has_stated_job
            || self.stated.contains_key(&source)
            || self.of_jobs.iter().any(|it| it.may_state(source))
    }
}

/// What holds for every write of one table.
pub(super) struct TableFacts {
    pub(super) is_partitioned: bool,
    pub(super) rule: Option<Overwrites>,
    /// By end.
    pub(super) drops: Vec<Dropping>,
}

/// A completed drop.
pub(super) struct Dropping {
    /// When it was under way.
    pub(super) during: Interval,
    pub(super) step: Option<Step>,
}
