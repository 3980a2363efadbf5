//! A path as a search finds it, before its nodes are named.

use crate::Error;
use crate::model::{Interval, NodeId, Time};

pub(super) struct Leg {
    /// The source of the edge: the node before, or a column that shares its edges.
    pub source: NodeId,
    pub target: NodeId,
    pub time: Time,
}

/// A path by ids.
pub(super) struct Route {
    /// The last first.
    pub legs: Vec<Leg>,
    pub hops: u32,
    pub intervals: Vec<Interval>,
}

pub(super) fn unmirrored() -> Error {
    Error::damaged("an edge is in one direction's list and not in the other's")
}
