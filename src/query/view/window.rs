//! The graph at a chosen time.

use std::collections::BTreeMap;

use super::snapshot::Snapshot;
use crate::model::{Direction, Interval, Kind, Label, NodeId, Time, TimeSet};
use crate::query::cancel::Cancel;
use crate::storage::{Graph, Hop};
use crate::{Error, ErrorKind, Result};

/// The graph at an instant or over a window. Get one from [`Snapshot::at`], [`Snapshot::during`] or
/// [`Snapshot::flow`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct View<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) mode: Mode,
    /// For an instant, just that microsecond.
    pub(crate) window: Interval,
    pub(crate) avoid: Label,
    pub(crate) cancel: Option<&'a Cancel>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    At,
    During,
    Flow,
}

impl<'a> View<'a> {
    /// The other datasets and the jobs within a hop of a node at any time in `window` that is not forgotten, each with when.
    pub(crate) fn near(
        self,
        node: NodeId,
        direction: Direction,
        mut window: Interval,
    ) -> Result<BTreeMap<NodeId, TimeSet>> {
        window.start = window.start.max(self.snapshot.head.forgotten);
        let answer = Self { mode: Mode::During, window, ..self }.traverse(direction, node).depth(1).run()?;
        self.check_cancelled()?;
        Ok(answer.times().filter(|it| it.0 != node).map(|(id, times)| (id, times.clone())).collect())
    }

    /// The datasets among those.
    pub(crate) fn datasets_near(
        self,
        node: NodeId,
        direction: Direction,
        window: Interval,
    ) -> Result<Vec<NodeId>> {
        Ok(self.near(node, direction, window)?.into_keys().filter(|it| it.kind() == Kind::Dataset).collect())
    }

    /// Refuses a view that reaches into forgotten time.
    #[inline]
    pub(crate) fn check_horizon(&self) -> Result<()> {
        let horizon = self.snapshot.head.forgotten;
        if self.window.start >= horizon {
            return Ok(());
        }
        let message = format!("history before {horizon} is forgotten; ask about that time or later");
        Err(Error::new(ErrorKind::Compacted, message))
    }

    /// The time as of which nodes are described: the last of the view.
    pub(crate) fn last_instant(&self) -> Time {
        self.window.end.previous()
    }

    #[inline]
    pub(crate) fn graph(&self) -> &'a Graph {
        &self.snapshot.graph
    }

    /// Those of a node's hops that are in this view, each with its part of the window.
    #[inline]
    pub(crate) fn open(&self, hops: &[Hop]) -> impl Iterator<Item = (NodeId, Interval)> {
        self.open_within(hops, self.window)
    }

    #[inline]
    pub(crate) fn open_within(
        &self,
        hops: &[Hop],
        span: Interval,
    ) -> impl Iterator<Item = (NodeId, Interval)> {
        self.hops_within(hops, span).map(move |hop| (hop.peer, hop.interval().meet(span)))
    }

    #[inline]
    pub(crate) fn hops_within<'h>(
        &self,
        hops: &'h [Hop],
        span: Interval,
    ) -> impl Iterator<Item = &'h Hop> + use<'h> {
        let avoid = self.avoid;
        let unended = hops.iter().take_while(move |hop| hop.end > span.start);
        unended.filter(move |hop| hop.start < span.end && !hop.label.meets(avoid))
    }

    #[inline]
    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.is_some_and(Cancel::is_cancelled)
    }

    /// For questions that have no partial answer.
    pub(crate) fn check_cancelled(&self) -> Result<()> {
        self.cancel.map_or(Ok(()), Cancel::check)
    }
}
