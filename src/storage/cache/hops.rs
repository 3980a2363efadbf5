//! The lists that a traversal scans.

use std::cmp::Reverse;
use std::num::NonZeroU8;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use crate::model::{Interval, Label, NodeId, Time, TimeSet};
use crate::storage::schema::{Basis, Entry};

/// One interval of an edge, seen from one of its ends, with all claimants' claims merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Hop {
    pub end: Time,
    pub start: Time,
    pub peer: NodeId,
    pub label: Label,
    pub claimant: SoleClaimant,
}

/// The claimant of a hop, if it has only one and its interval is known whole. It fits in what would be padding, and
/// saves reading the claims. Its first byte is never zero, which leaves a [`List`] room for its tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SoleClaimant(NonZeroU8, [u8; 2]);

impl SoleClaimant {
    pub const UNKNOWN: Self = Self(NonZeroU8::MAX, [u8::MAX; 2]);
    const OFFSET: u32 = 1 << 16;

    fn of(claims: &[Entry]) -> Self {
        match claims[0].claimant.0.saturating_add(Self::OFFSET).to_be_bytes() {
            [0, high, low @ ..] if claims.iter().all(|it| it.claimant == claims[0].claimant) => {
                NonZeroU8::new(high).map_or(Self::UNKNOWN, |high| Self(high, low))
            }
            _ => Self::UNKNOWN,
        }
    }

    pub fn get(self) -> Option<NodeId> {
        let Self(high, [middle, low]) = self;
        (self != Self::UNKNOWN)
            .then_some(NodeId(u32::from_be_bytes([0, high.get(), middle, low]) - Self::OFFSET))
    }
}

impl Hop {
    pub(super) const fn empty(time: Time, peer: NodeId) -> Self {
        Self { end: time, start: time, peer, label: Label::DIRECT, claimant: SoleClaimant::UNKNOWN }
    }

    /// One that nobody claims.
    pub fn possible(peer: NodeId, Interval { start, end }: Interval) -> Self {
        Self { start, ..Self::empty(end, peer) }
    }

    pub fn interval(&self) -> Interval {
        Interval { start: self.start, end: self.end }
    }
}

/// Whether each of a few claims is a hop as it stands, and they are in order. Most lists are so.
fn are_apart(claims: &[Entry]) -> bool {
    const FEW: usize = 24;
    let is_alone = |(at, claim): (usize, &Entry)| {
        claim.basis != Basis::Hidden && claims[..at].iter().all(|other| other.peer != claim.peer)
    };
    claims.len() <= FEW
        && claims.is_sorted_by_key(|it| (it.end, it.peer))
        && claims.iter().enumerate().all(is_alone)
}

/// Turns one node's claims into its hops, which it appends, the latest to end first.
pub(crate) fn merge(claims: &mut [Entry], hops: &mut Vec<Hop>) {
    if are_apart(claims) {
        let hop = |claim: &Entry| {
            let Entry { end: Reverse(end), start, peer, label, .. } = *claim;
            Hop { end, start, peer, label, claimant: SoleClaimant::of(std::slice::from_ref(claim)) }
        };
        return hops.extend(claims.iter().map(hop));
    }
    let first = hops.len();
    claims.sort_unstable_by_key(|claim| (claim.peer, claim.basis != Basis::Hidden, claim.label, claim.start));
    for claims in claims.chunk_by(|a, b| a.peer == b.peer) {
        let (hides, claims) =
            claims.split_at(claims.iter().take_while(|it| it.basis == Basis::Hidden).count());
        for claims in claims.chunk_by(|a, b| a.label == b.label) {
            let Entry { peer, label, .. } = claims[0];
            let claimant = SoleClaimant::of(claims);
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

/// The lists of 64 neighbouring ids in one direction. Each is decoded when its node is first visited.
pub(super) struct HopBlock {
    pub lists: [OnceLock<List>; NodeId::BLOCK as usize],
    /// What it takes with its lists.
    pub bytes: AtomicUsize,
}

pub(super) enum List {
    /// Most jobs write one table, and most tables have one writer. To hold that hop here saves a cache miss.
    One(Hop),
    Whole(Box<[Hop]>),
    Long(Box<LongList>),
}

/// The list of a node with a long history, which is decoded only when a query reaches back into it.
pub(super) struct LongList {
    /// The time from which the `recent` hops are all there are.
    pub floor: Time,
    pub recent: Box<[Hop]>,
    pub whole: OnceLock<Box<[Hop]>>,
}

pub(super) fn bytes_of(hops: &[Hop]) -> usize {
    /// About what an allocator adds to each allocation.
    const OVERHEAD: usize = 16;
    if hops.len() > 1 { size_of_val(hops) + OVERHEAD } else { 0 }
}

impl HopBlock {
    pub fn new() -> Self {
        Self { lists: [const { OnceLock::new() }; _], bytes: size_of::<Self>().into() }
    }
}
