//! The answer of a [trace](super::trace).

use serde::Serialize;

use super::silences::Silence;
use crate::model::{Node, Note, Run};
use crate::query::catalog::FailedTest;
use crate::query::view::Subgraph;

/// Which writes of each dataset a [`Trace`] follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Writes {
    /// The latest before it was read.
    Latest,
    /// Every write back to the last that replaced its contents.
    All,
}

/// The runs that made a dataset as it stood at some time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Trace {
    /// The datasets that it was made from, and the jobs of the `writes`, by depth and name.
    pub nodes: Vec<Traced>,
    /// The writes that went into it, by depth, and then the latest first.
    pub writes: Vec<TracedWrite>,
    /// Runs that may have written too: they failed, were stopped or were still at work. What they read is
    /// not followed.
    pub possible: Vec<TracedWrite>,
    /// Jobs that had not run for unusually long when their output was read.
    pub silences: Vec<Silence>,
    /// Datasets that runs which compaction has removed may have written. Where that leaves the latest write
    /// in doubt, the trace stops.
    pub compacted: Vec<Node>,
    /// The tests that failed on the start and the `nodes`, before each was next written.
    pub failed_tests: Vec<FailedTest>,
    /// Where data may have come by possible edges, which were not followed.
    #[serde(skip)]
    pub notes: Vec<Note>,
    /// The start and the `nodes`, with the way that the data took.
    #[serde(skip)]
    pub subgraph: Subgraph,
}

/// A node of a [`Trace`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Traced {
    /// The least number of hops to it.
    pub depth: u32,
    /// The node.
    #[serde(flatten)]
    pub node: Node,
}

/// A run's write of one dataset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct TracedWrite {
    /// 1 for a write of the traced dataset, 2 for one of what that read, and so on.
    pub depth: u32,
    /// What was written.
    pub dataset: Node,
    /// By which run.
    pub run: Run,
}
