//! When a column edge is hidden because the way between its tables is unlinked.
//!
//! A claimant carries a column edge from table A to table B along a *way* of table edges. For a job J that is
//! A ─► J ─► B, and also A ─► B while J claims that edge itself. For any other claimant it is A ─► B. Unlinking
//! an edge of the way hides that claimant's claim, and no other's.
//!
//! ```text
//! J and K both claim A#x ─► B#y      unlink A ─► J for [3,7)      J's claim has a gap, and K's has none
//! ```
//!
//! Nothing of this is stored, so it is the same whichever came first.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::graph::Pinned;
use crate::model::{CommitId, Direction, Interval, Kind, NodeId, NodeRef, TimeSet};
use crate::storage::access::{BY_HAND, Relations, Span, table_overrides};
use crate::storage::file::Txn;
use crate::storage::schema::{self, Basis, Counts, Entry, Family, PastEntry, Verb};
use crate::storage::tables::Record;
use crate::{Error, Result};

/// A part of a claim to a column edge that an unlink of tables took out.
#[derive(Clone, Copy)]
pub(crate) struct Cut {
    pub part: Entry,
    /// The claimant of the unlink.
    pub by: NodeId,
}

/// Finds the hides of the claims in the lists of one direction.
pub(crate) struct ColumnHides<'a> {
    pinned: Pinned<'a>,
    direction: Direction,
    /// By claimant, source table and target table. Only ways that are near an unlink get here.
    ways: HashMap<[NodeId; 3], Vec<Span>>,
    /// The last column asked about, and its table.
    recent: Option<(NodeId, NodeId)>,
}

impl<'a> ColumnHides<'a> {
    pub fn new(pinned: Pinned<'a>, direction: Direction) -> Self {
        Self { pinned, direction, ways: HashMap::default(), recent: None }
    }

    /// The hides of a claim, with those that were taken back.
    pub fn of(&mut self, claim: &Entry) -> Result<&[Span]> {
        if claim.node.kind() != Kind::Column || claim.basis == Basis::Hidden {
            return Ok(&[]);
        }
        let unlinked = &self.pinned.corrections()?.unlinked;
        if unlinked.is_empty() {
            return Ok(&[]);
        }
        self.pinned.renew();
        let near = match self.recent {
            Some((column, table)) if column == claim.node => table,
            _ => self.recent.insert((claim.node, self.pinned.table_of(claim.node)?)).1,
        };
        if !unlinked.contains(&near) && !unlinked.contains(&claim.claimant) {
            return Ok(&[]);
        }
        let (source, target) = self.direction.orient(near, self.pinned.table_of(claim.peer)?);
        let way = [claim.claimant, source, target];
        if !self.ways.contains_key(&way) {
            self.ways.insert(way, self.of_way(way)?);
        }
        Ok(&self.ways[&way])
    }

    /// Takes what is hidden out of the claims from `first` on, and appends it to `cuts`.
    pub(super) fn cut(&mut self, claims: &mut Vec<Entry>, first: usize, cuts: &mut Vec<Cut>) -> Result<()> {
        let known_at = self.pinned.graph.known_at;
        // Backwards, so that what is moved or appended has been dealt with.
        for at in (first..claims.len()).rev() {
            let claim = claims[at];
            let standing = self.of(&claim)?.iter().filter(|hide| hide.stood(known_at));
            let hidden: TimeSet = standing.map(|hide| hide.interval.meet(claim.interval())).collect();
            if hidden.is_empty() {
                continue;
            }
            let by = self.pinned.id(NodeRef::new(Kind::Source, "", BY_HAND))?;
            let by = by.ok_or_else(|| Error::damaged("an unlink has no claimant"))?;
            let part = |it: Interval| Entry { start: it.start, end: Reverse(it.end), ..claim };
            claims.swap_remove(at);
            claims.extend(hidden.gaps(claim.interval()).map(part));
            cuts.extend(hidden.intervals().iter().map(|&it| Cut { part: part(it), by }));
        }
        Ok(())
    }

    fn of_way(&self, [claimant, source, target]: [NodeId; 3]) -> Result<Vec<Span>> {
        let unlinks = &self.pinned.corrections()?.unlinks;
        let between = |source, target| unlinks.get(&(source, target)).map_or(&[][..], Vec::as_slice);
        let direct = between(source, target);
        if claimant.kind() != Kind::Job {
            return Ok(direct.to_vec());
        }
        let mut hides = [between(source, claimant), between(claimant, target)].concat();
        if !direct.is_empty() {
            for claim in self.claimed(claimant, source, target)? {
                hides.extend(direct.iter().filter_map(|unlink| unlink.meet(&claim)));
            }
        }
        Ok(hides)
    }

    /// When `job` has claimed the edge from one table to another.
    fn claimed(&self, job: NodeId, source: NodeId, target: NodeId) -> Result<Vec<Span>> {
        let mut pinned = &self.pinned;
        let txn = &self.pinned.graph.txn;
        let (entries, past) = schema::adjacency(Direction::Upstream);
        let (mut entries, mut past) = (entries.open(txn), past.open(txn));
        let sources = pinned.names(source)?;
        let mut spans = Vec::new();
        for node in pinned.names(target)? {
            let standing = entries.scan(Entry { node, ..Entry::MIN }, |it| it.node == node);
            let standing = standing.map(|it| it.map(|it| (it, Span::STANDS)));
            let past = past.scan(PastEntry { node, ..PastEntry::MIN }, |it| it.node == node);
            for found in standing.chain(past.map(|it| it.map(|it| (it.entry(), it.removed.0)))) {
                let (claim, removed) = found?;
                if claim.claimant == job && sources.contains(&claim.peer) {
                    spans.push(Span { interval: claim.interval(), added: claim.added, removed });
                }
            }
        }
        Ok(spans)
    }
}

/// The blocks of column lists that the commits after `known` have outdated, though they `touched` only tables.
///
/// That is all or none. It takes an unlink or its revocation, or a change to the claims of an unlinked edge.
pub(super) fn outdated_columns(
    txn: &Txn,
    known: CommitId,
    touched: &[(Family, u32)],
    counts: Counts,
) -> Result<Vec<(Family, u32)>> {
    let unlinks = table_overrides(txn, Verb::Unlink)?;
    let direct =
        unlinks.iter().filter(|it| it.stands() && [it.source.kind(), it.target.kind()] == [Kind::Dataset; 2]);
    let watched: HashSet<_> = direct.map(|it| (Family::Upstream, it.target.block())).collect();
    let is_outdated = unlinks.iter().any(|it| it.made.max(it.revoked) > known)
        || touched.iter().any(|block| watched.contains(block));
    if !is_outdated {
        return Ok(Vec::new());
    }
    let blocks = counts.blocks_of(Kind::Column);
    Ok(blocks.flat_map(|block| Direction::BOTH.map(|way| (Family::from(way), block))).collect())
}
