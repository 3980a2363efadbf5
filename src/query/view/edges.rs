//! The edges of one node.

use std::fmt;

use super::edge_versions::{named, versions};
use super::node_set::NodeSet;
use super::snapshot::Snapshot;
use super::window::View;
use crate::Result;
use crate::model::{Direction, Interval, Kind, Label, Node, NodeId, Property, Time};
use crate::query::catalog::{FacetReader, identities};
use crate::storage::schema::{Basis, CLAIMS, Claim};
use crate::storage::{Hop, Record};

/// One unbroken interval of an edge, as a [`View`] has it.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct EdgeRef<'a> {
    /// Where data comes from.
    pub source: NodeId,
    /// Where it goes.
    pub target: NodeId,
    /// The one of those that the edge leads to, in the direction that was asked for.
    pub peer: NodeId,
    /// How.
    pub label: Label,
    /// All of the interval, which may reach beyond the view.
    pub interval: Interval,
    snapshot: &'a Snapshot,
    window: Interval,
}

impl<'a> EdgeRef<'a> {
    #[inline]
    pub(crate) fn new(view: &View<'a>, node: NodeId, direction: Direction, hop: &Hop) -> Self {
        let (source, target) = direction.orient(node, hop.peer);
        let View { snapshot, window, .. } = *view;
        Self { source, target, peer: hop.peer, label: hop.label, interval: hop.interval(), snapshot, window }
    }

    /// The jobs and sources that claim it at any time of the view, in order.
    pub fn claimants(&self) -> Result<Vec<Node>> {
        let pinned = self.snapshot.graph.pin();
        let held = self.interval.meet(self.window);
        let hops = pinned.hops(Direction::Upstream, self.target, Time::MIN)?;
        let own = hops
            .iter()
            .find(|it| (it.peer, it.label, it.interval()) == (self.source, self.label, self.interval));
        if let Some(claimant) = own.and_then(|it| it.claimant.get()) {
            return named(&pinned, [claimant]);
        }
        let all = versions(&mut pinned.claims(Direction::Upstream), self.target, |peer| peer == self.source)?;
        named(&pinned, all.iter().filter(|it| it.label == self.label).flat_map(|it| it.claimants_in(held)))
    }

    /// Its properties at any time of the view, by key and source.
    pub fn properties(&self) -> Result<Vec<Property>> {
        FacetReader::new(self.snapshot)
            .edge_properties([self.source, self.target], self.interval.meet(self.window))
    }
}

impl fmt::Debug for EdgeRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { source, target, label, interval, .. } = self;
        write!(f, "{source:?} -> {target:?} ({label}, {interval})")
    }
}

#[inline]
pub(crate) fn edges<'a>(view: View<'a>, node: NodeId, direction: Direction) -> Result<Vec<EdgeRef<'a>>> {
    view.check_horizon()?;
    let pinned = view.graph().pin();
    let node = pinned.resolve(node)?;
    // The recent part of a long list does not know when its oldest hops began.
    let hops = view.hops_within(pinned.hops(direction, node, Time::MIN)?, view.window);
    Ok(hops.map(|hop| EdgeRef::new(&view, node, direction, hop)).collect())
}

pub(crate) fn datasets_of(view: View<'_>, job: NodeId, direction: Direction) -> Result<NodeSet> {
    let job = view.graph().pin().resolve(job)?;
    let mut ends = Vec::new();
    for actor in identities::with_identities(view.snapshot, job)? {
        ends.extend(edges(view, actor, direction)?.iter().map(|it| it.peer));
    }
    for claim in
        CLAIMS.open(&view.graph().txn).scan(Claim { claimant: job, ..Claim::MIN }, |it| it.claimant == job)
    {
        let claim = claim?;
        let passes_by =
            [claim.source, claim.target].iter().all(|&it| it.kind() == Kind::Dataset && view.graph().has(it));
        if passes_by && claim.is_listed() && claim.basis != Basis::Hidden {
            // The lists know whether it is unlinked, and whether the snapshot's commit had it.
            let source = view.graph().pin().resolve(claim.source)?;
            let held = View { window: claim.interval().meet(view.window), ..view };
            if !held.window.is_empty()
                && edges(held, claim.target, Direction::Upstream)?.iter().any(|it| it.peer == source)
            {
                ends.push(direction.orient(claim.source, claim.target).1);
            }
        }
    }
    view.snapshot.shown_ids(ends.into_iter().filter(|id| id.kind() == Kind::Dataset))
}
