//! Where a traversal may not go on.

use std::fmt;

use smallvec::SmallVec;

use super::builder::Query;
use crate::Result;
use crate::model::{Interval, NodeId, Time};
use crate::query::view::{EdgeRef, NodeSet};
use crate::storage::{Hop, Pinned, STRIDE};

pub(crate) type Predicate<'a> = &'a (dyn Fn(&EdgeRef<'_>) -> bool + Sync);

#[derive(Clone, Default)]
pub(crate) struct Gate<'a> {
    /// Once the query runs, these are as they are listed, and without its starts.
    pub stops: Option<NodeSet>,
    pub follows: Option<Predicate<'a>>,
}

impl Gate<'_> {
    #[inline]
    pub fn is_open(&self) -> bool {
        self.stops.is_none() && self.follows.is_none()
    }

    #[inline]
    pub fn stops_at(&self, node: NodeId) -> bool {
        self.stops.as_ref().is_some_and(|stops| stops.contains(node))
    }
}

impl fmt::Debug for Gate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").field("stops", &self.stops).finish_non_exhaustive()
    }
}

impl Query<'_> {
    /// The time from which lists must be whole. A predicate is shown when each edge began.
    #[inline]
    pub(crate) fn since(&self) -> Time {
        if self.gate.follows.is_some() { Time::MIN } else { self.view.window.start }
    }

    /// The lists of some nodes, of which a stop's is empty.
    #[inline]
    pub(crate) fn lists<'p>(
        &self,
        pinned: &'p Pinned<'_>,
        nodes: impl Iterator<Item = NodeId> + Clone,
        lists: &mut SmallVec<[&'p [Hop]; STRIDE]>,
    ) -> Result<()> {
        pinned.lists(self.direction, nodes.clone(), self.since(), lists)?;
        if let Some(stops) = &self.gate.stops {
            for (node, hops) in nodes.zip(lists) {
                if !hops.is_empty() && stops.contains(node) {
                    *hops = &[];
                }
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn follows(&self, node: NodeId, hop: &Hop) -> bool {
        self.gate.follows.is_none_or(|follows| follows(&EdgeRef::new(&self.view, node, self.direction, hop)))
    }

    /// Whether the gate lets the search take a hop of `node`.
    pub(crate) fn passes(&self, node: NodeId, hop: &Hop) -> bool {
        !self.gate.stops_at(node) && self.follows(node, hop)
    }

    /// Those of a node's hops that the search takes, each with its part of `span`.
    #[inline]
    pub(crate) fn open(
        &self,
        node: NodeId,
        hops: &[Hop],
        span: Interval,
    ) -> impl Iterator<Item = (NodeId, Interval)> {
        let is_open = self.gate.is_open();
        let taken = self.view.hops_within(hops, span).filter(move |hop| is_open || self.passes(node, hop));
        taken.map(move |hop| (hop.peer, hop.interval().meet(span)))
    }
}
