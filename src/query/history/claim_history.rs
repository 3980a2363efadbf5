//! Every claim that the store has held, on both clocks.

use crate::Result;
use crate::model::{CommitId, Direction, Interval, Label, NodeId, Order, TimeSet, set_of};
use crate::storage::schema::{Basis, DOWNSTREAM, Entry, PAST_DOWNSTREAM, PastEntry};
use crate::storage::{ColumnHides, Pinned, Record, Relations, Span, Table};

/// A claimant's word that an edge holds, less what was unlinked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ClaimVersion {
    pub target: NodeId,
    pub label: Label,
    pub interval: Interval,
    pub claimant: NodeId,
    /// The first commit that had it, and the first that had it no longer.
    pub added: CommitId,
    pub removed: CommitId,
}

impl ClaimVersion {
    /// The `removed` of one that stands.
    pub const STANDS: CommitId = Span::STANDS;
}

/// Nodes are as they are listed now, whatever their aliases were at an earlier commit.
pub(crate) struct ClaimHistory<'a> {
    pinned: Pinned<'a>,
    entries: Table<Entry>,
    past: Table<PastEntry>,
    column_hides: ColumnHides<'a>,
}

impl<'a> ClaimHistory<'a> {
    pub fn new(pinned: Pinned<'a>) -> Self {
        let txn = &pinned.graph.txn;
        let column_hides = ColumnHides::new(pinned.clone(), Direction::Downstream);
        Self { entries: DOWNSTREAM.open(txn), past: PAST_DOWNSTREAM.open(txn), column_hides, pinned }
    }

    /// The versions of the edges out of a listed node, in order.
    pub fn of(&mut self, source: NodeId) -> Result<Vec<ClaimVersion>> {
        self.pinned.renew();
        let names = set_of((&self.pinned).names(source)?);
        let mut claims = Vec::new();
        let mut hides = Vec::new();
        for node in (&self.pinned).sharing(source)? {
            let standing = self.entries.scan(Entry { node, ..Entry::MIN }, |it| it.node == node);
            let past = self.past.scan(PastEntry { node, ..PastEntry::MIN }, |it| it.node == node);
            let standing = standing.map(|it| it.map(|it| (it, ClaimVersion::STANDS)));
            for found in standing.chain(past.map(|it| it.map(|it| (it.entry(), it.removed.0)))) {
                let (entry @ Entry { label, claimant, added, .. }, removed) = found?;
                for peer in (&self.pinned).ends(entry.peer)? {
                    let target = self.pinned.resolve(peer)?;
                    let version =
                        ClaimVersion { target, label, interval: entry.interval(), claimant, added, removed };
                    if entry.basis == Basis::Hidden {
                        hides.push((target, Span { interval: version.interval, added, removed }));
                    } else if names.contains(&node) {
                        claims.push((Entry { peer, ..entry }, version));
                    }
                }
            }
        }
        let mut versions = Vec::with_capacity(claims.len());
        for (entry, claim) in claims {
            let own = hides.iter().filter(|(target, _)| *target == claim.target).map(|(_, hide)| hide);
            cut(claim, own.chain(self.column_hides.of(&entry)?), &mut versions);
        }
        versions.order();
        Ok(versions)
    }
}

/// Adds what is left of `claim` for each stretch of commits in which the same hides stood.
fn cut<'a>(
    claim: ClaimVersion,
    hides: impl Iterator<Item = &'a Span> + Clone,
    versions: &mut Vec<ClaimVersion>,
) {
    let hides = hides.filter(|it| it.added < it.removed && !it.interval.meet(claim.interval).is_empty());
    let turns = hides.clone().flat_map(|it| [it.added, it.removed]);
    let turns = set_of(turns.filter(|&it| claim.added < it && it < claim.removed));
    let mut added = claim.added;
    for removed in turns.into_iter().chain([claim.removed]) {
        let mut held = TimeSet::from(claim.interval);
        hides.clone().filter(|it| it.stood(Some(added))).for_each(|it| held.remove(it.interval));
        versions.extend(held.intervals().iter().map(|&interval| ClaimVersion {
            interval,
            added,
            removed,
            ..claim
        }));
        added = removed;
    }
}
