//! The graph at a chosen time.

use super::snapshot::Snapshot;
use crate::model::{Interval, Label, NodeId, Time};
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

impl Snapshot {
    #[inline]
    fn view(&self, mode: Mode, window: Interval) -> View<'_> {
        View { snapshot: self, mode, window, avoid: Label::DIRECT, cancel: None }
    }

    /// The graph as it was at `time`: a path counts if all its edges held then.
    #[inline]
    pub fn at(&self, time: Time) -> View<'_> {
        self.view(Mode::At, Interval::instant(time))
    }

    /// The graph as it is now, by the system clock.
    pub fn now(&self) -> View<'_> {
        self.at(Time::now())
    }

    /// The graph over a window: a path counts if all its edges held together at some instant of it.
    /// Answers give those instants as [`Reached::intervals`](crate::Reached::intervals).
    #[inline]
    pub fn during(&self, window: Interval) -> View<'_> {
        self.view(Mode::During, window)
    }

    /// Where data could have gone in a window: a path counts if it can be walked in time order,
    /// waiting in datasets but never in jobs. Answers give [`Reached::time`](crate::Reached::time).
    ///
    /// ```
    /// use lineagedb::{Edge, Interval, Node, Store, Time};
    ///
    /// let span = |from, to| Interval::new(Time::from_seconds(from), Time::from_seconds(to));
    /// let edge = |from, to| Edge::new(Node::dataset("db", from), Node::dataset("db", to));
    /// let store = Store::in_memory()?;
    /// let mut batch = store.write()?;
    /// batch.claim("edges", &edge("a", "b"), span(0, 2)?)?;
    /// batch.claim("edges", &edge("b", "c"), span(5, 7)?)?;
    ///
    /// let snapshot = batch.snapshot()?;
    /// let a = snapshot.find("a")?;
    /// assert_eq!(snapshot.during(span(0, 10)?).downstream(a).run()?.len(), 1);
    /// assert_eq!(snapshot.flow(span(0, 10)?).downstream(a).run()?.len(), 2);
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    #[inline]
    pub fn flow(&self, window: Interval) -> View<'_> {
        self.view(Mode::Flow, window)
    }
}

impl<'a> View<'a> {
    /// Leaves out edges with this label: [`Label::INDIRECT`] to follow values only, or
    /// [`Label::MASKED`] to follow personal data until it is masked. [`Label::DIRECT`] is the lack of a
    /// label, and leaves out nothing.
    pub fn avoid(self, label: Label) -> Self {
        Self { avoid: self.avoid | label, ..self }
    }

    /// Lets `cancel` stop this view's questions. An [`Answer`](crate::Answer) then has what was
    /// found so far and says that it is cut. Other results would mislead, so those questions fail
    /// with [`Cancelled`](crate::ErrorKind::Cancelled).
    pub fn cancel_on(self, cancel: &'a Cancel) -> Self {
        Self { cancel: Some(cancel), ..self }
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
        let avoid = self.avoid;
        let unended = hops.iter().take_while(move |hop| hop.end > span.start);
        let begun = unended.filter(move |hop| hop.start < span.end && !hop.label.meets(avoid));
        begun.map(move |hop| (hop.peer, hop.interval().meet(span)))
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
