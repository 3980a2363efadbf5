//! A node's edges with their claimants. Traversals do not need those, so they are read from the store.

use crate::Result;
use crate::model::{Interval, Label, Node, NodeId, Time, sorted};
use crate::storage::schema::{Basis, Entry};
use crate::storage::{ClaimReader, Cut, Pinned, merge};

/// One unbroken interval of an edge.
pub(crate) struct Version {
    pub peer: NodeId,
    pub label: Label,
    pub interval: Interval,
    /// The claims that make it up, and the hides at its ends.
    claims: Vec<Entry>,
    /// What unlinks of tables took out of those claims, at its ends.
    cuts: Vec<Cut>,
}

impl Version {
    /// Who claimed the edge at `time`.
    pub fn claimants(&self, time: Time) -> impl Iterator<Item = NodeId> {
        self.claimants_in(Interval::instant(time))
    }

    pub fn claimants_in(&self, window: Interval) -> impl Iterator<Item = NodeId> {
        self.claims
            .iter()
            .filter(move |claim| !claim.interval().meet(window).is_empty())
            .map(|claim| claim.claimant)
    }

    /// Who made the edge begin at `time`, or end at it. Nobody if it did neither.
    pub fn changed_by(&self, time: Time, began: bool) -> impl Iterator<Item = NodeId> {
        let side = move |interval: Interval, start| if start { interval.start } else { interval.end };
        let turns =
            move |claim: &&Entry| side(claim.interval(), began != (claim.basis == Basis::Hidden)) == time;
        let causes = self.claims.iter().filter(turns).map(move |claim| {
            let is_cause =
                |cut: &&Cut| cut.part.claimant == claim.claimant && side(cut.part.interval(), !began) == time;
            self.cuts.iter().find(is_cause).map_or(claim.claimant, |cut| cut.by)
        });
        (side(self.interval, began) == time).then_some(causes).into_iter().flatten()
    }

    /// When the `wanted` claimants claimed the edge.
    pub fn claimed(&self, wanted: impl Fn(NodeId) -> bool) -> impl Iterator<Item = Interval> {
        self.claims
            .iter()
            .filter(move |claim| wanted(claim.claimant))
            .map(|claim| claim.interval().meet(self.interval))
    }

    fn touches(&self, other: &Entry) -> bool {
        self.interval.start == other.end.0 || self.interval.end == other.start
    }
}

/// Every version of a node's edges to the `wanted` peers, by peer, label and time.
pub(crate) fn versions(
    reader: &mut ClaimReader<'_>,
    node: NodeId,
    wanted: impl Fn(NodeId) -> bool,
) -> Result<Vec<Version>> {
    let mut claims = Vec::new();
    let mut versions = Vec::new();
    let mut hops = Vec::new();
    reader.read(node, &mut claims, |_| true)?;
    claims.retain(|claim| wanted(claim.peer));
    claims.sort_unstable_by_key(|claim| claim.peer);
    for claims in claims.chunk_by_mut(|a, b| a.peer == b.peer) {
        hops.clear();
        merge(claims, &mut hops);
        hops.sort_unstable_by_key(|hop| (hop.label, hop.start));
        let first = versions.len();
        versions.extend(hops.iter().map(|hop| Version {
            peer: hop.peer,
            label: hop.label,
            interval: hop.interval(),
            claims: Vec::new(),
            cuts: Vec::new(),
        }));
        for claim in claims {
            if claim.basis == Basis::Hidden {
                versions[first..]
                    .iter_mut()
                    .filter(|it| it.touches(claim))
                    .for_each(|it| it.claims.push(*claim));
                continue;
            }
            let from = hops.partition_point(|hop| (hop.label, hop.end) <= (claim.label, claim.start));
            let overlaps = |it: &&mut Version| it.label == claim.label && it.interval.start < claim.end.0;
            versions[first + from..].iter_mut().take_while(overlaps).for_each(|it| it.claims.push(*claim));
        }
    }
    for cut @ Cut { part, .. } in reader.cuts() {
        let edge = (part.peer, part.label);
        let first = versions.partition_point(|it| (it.peer, it.label) < edge);
        let of_edge = versions[first..].iter_mut().take_while(|it| (it.peer, it.label) == edge);
        of_edge.filter(|it| it.touches(part)).for_each(|it| it.cuts.push(*cut));
    }
    Ok(versions)
}

/// Some claimants by name, in order and without repeats.
pub(crate) fn named(pinned: &Pinned<'_>, claimants: impl IntoIterator<Item = NodeId>) -> Result<Vec<Node>> {
    let names = sorted(claimants.into_iter().map(|id| pinned.name(id)))?;
    Ok(names.into_iter().map(|name| name.to_node()).collect())
}
