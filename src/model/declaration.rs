//! What a job or a dataset says of its own edges, with no run.

use super::{Edge, Node, Time};

/// A part of a claimant's edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    /// Those that lead to the claimant.
    Inputs,
    /// Those that lead from other jobs to a job. Its runs do not name them, and so do not settle them.
    Jobs,
    Outputs,
    Columns,
}

/// A change to a claimant's edges, from some time on. Unlike an event, it can say that a side has none, or take single
/// edges away.
#[derive(Debug)]
pub(crate) struct Declaration {
    pub claimant: Node,
    pub time: Time,
    pub added: Vec<Edge>,
    pub removed: Vec<Edge>,
    /// The sides in which the `added` edges are all there are.
    pub replaces: Vec<Side>,
}
