//! The lists that a traversal scans.

use std::cmp::Reverse;
use std::sync::OnceLock;

use crate::Result;
use crate::model::{Interval, Label, NodeId, Time, TimeSet};
use crate::storage::schema::{Basis, Entry};

/// One interval of an edge, seen from one of its ends, with all claimants' claims merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Hop {
    pub end: Time,
    pub start: Time,
    pub peer: NodeId,
    pub label: Label,
    pub claimant: Sole,
}

/// The claimant of a hop, if it has only one and its interval is known whole. It fits in what would be padding, and
/// saves reading the claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sole([u8; 3]);

impl Sole {
    pub const UNKNOWN: Self = Self([u8::MAX; 3]);

    fn of(claims: &[Entry]) -> Self {
        match claims[0].claimant.0.to_be_bytes() {
            [0, id @ ..] if claims.iter().all(|it| it.claimant == claims[0].claimant) => Self(id),
            _ => Self::UNKNOWN,
        }
    }

    pub fn get(self) -> Option<NodeId> {
        let [a, b, c] = self.0;
        (self != Self::UNKNOWN).then_some(NodeId(u32::from_be_bytes([0, a, b, c])))
    }
}

impl Hop {
    pub(super) const fn empty(time: Time, peer: NodeId) -> Self {
        Self { end: time, start: time, peer, label: Label::DIRECT, claimant: Sole::UNKNOWN }
    }

    pub fn interval(&self) -> Interval {
        Interval { start: self.start, end: self.end }
    }
}

/// Turns one node's claims into its hops, which it appends, the latest to end first.
pub(crate) fn merge(claims: &mut [Entry], hops: &mut Vec<Hop>) {
    let first = hops.len();
    claims.sort_unstable_by_key(|claim| (claim.peer, claim.basis != Basis::Hidden, claim.label, claim.start));
    for claims in claims.chunk_by(|a, b| a.peer == b.peer) {
        let (hides, claims) =
            claims.split_at(claims.iter().take_while(|it| it.basis == Basis::Hidden).count());
        for claims in claims.chunk_by(|a, b| a.label == b.label) {
            let (Entry { peer, label, .. }, claimant) = (claims[0], Sole::of(claims));
            let mut held: TimeSet = claims.iter().map(Entry::interval).collect();
            hides.iter().for_each(|hide| held.remove(hide.interval()));
            hops.extend(held.intervals().iter().map(|&Interval { start, end }| Hop {
                end,
                start,
                peer,
                label,
                claimant,
            }));
        }
    }
    hops[first..].sort_unstable_by_key(|hop| (Reverse(hop.end), hop.peer));
}

/// The lists of 64 neighbouring ids in one direction.
pub(super) struct HopBlock {
    pub(super) hops: Box<[Hop]>,
    /// A bit for each node that is in `large` instead of `hops`.
    pub(super) is_large: u64,
    /// Where each node's hops start, and where the last one's end.
    pub(super) starts: [u16; NodeId::BLOCK as usize + 1],
    pub(super) large: Box<[LargeList]>,
}

/// The list of a hub, or of a node with a long history. It is decoded only when that node is
/// visited, and its history only when a query reaches back into it.
#[derive(Default)]
pub(super) struct LargeList {
    /// The time from which these hops are all there are, and the hops.
    pub(super) recent: OnceLock<(Time, Box<[Hop]>)>,
    pub(super) whole: OnceLock<Box<[Hop]>>,
}

impl HopBlock {
    #[inline]
    pub fn list(&self, slot: usize) -> Result<&[Hop], &LargeList> {
        if self.is_large >> slot & 1 == 1 {
            return Err(&self.large[(self.is_large & ((1 << slot) - 1)).count_ones() as usize]);
        }
        Ok(&self.hops[usize::from(self.starts[slot])..usize::from(self.starts[slot + 1])])
    }

    pub fn bytes(&self) -> usize {
        let parts = self.large.iter().flat_map(|list| [list.recent.get().map(|it| &it.1), list.whole.get()]);
        size_of::<Self>()
            + parts.flatten().chain([&self.hops]).map(|hops| size_of_val(&**hops)).sum::<usize>()
    }
}
