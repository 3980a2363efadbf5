//! From stored claims to the lists that a traversal scans.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::column_hides::{ColumnHides, Cut};
use super::graph::{Graph, Pinned};
use super::hops::{Hop, HopBlock, List, LongList, SoleClaimant, bytes_of, merge};
use super::slots::filled;
use crate::Result;
use crate::model::{CommitId, Direction, Kind, NodeId, Time};
use crate::storage::access::Relations;
use crate::storage::schema::{self, Entry, PastEntry, Role};
use crate::storage::tables::{Record, Table};

/// Reads the claims in the adjacency lists of one direction.
pub(crate) struct ClaimReader<'a> {
    direction: Direction,
    /// The one whose claims are shown. All are read from the whole.
    graph: &'a Graph,
    pinned: Pinned<'a>,
    /// To read as of an earlier commit: that commit, and what has been removed.
    past: Option<(CommitId, Table<PastEntry>)>,
    /// For taking out of columns' claims what is unlinked between their tables, if anything may be.
    hides: Option<ColumnHides<'a>>,
    cuts: Vec<Cut>,
}

impl<'a> ClaimReader<'a> {
    fn new(pinned: &Pinned<'a>, direction: Direction) -> Self {
        let graph = pinned.graph;
        Self {
            direction,
            graph,
            pinned: pinned.whole(),
            past: graph.known_at.map(|commit| (commit, schema::adjacency(direction).1.open(&graph.txn))),
            hides: graph.may_have_overrides.then(|| ColumnHides::new(pinned.whole(), direction)),
            cuts: Vec::new(),
        }
    }

    /// Appends a node's claims to `claims`. Those still stored are read the latest to end first, while
    /// `more` accepts them. Gives the end of the first one refused: the list is whole from that time
    /// on. An alias has none, as its claims are those of the name by which it is listed.
    pub fn read(
        &mut self,
        node: NodeId,
        claims: &mut Vec<Entry>,
        mut more: impl FnMut(&Entry) -> bool,
    ) -> Result<Option<Time>> {
        let first = claims.len();
        let floor = self.read_shared(node, claims, &mut more)?;
        self.cuts.clear();
        if let Some(hides) = &mut self.hides
            && node.kind() == Kind::Column
        {
            hides.cut(claims, first, &mut self.cuts)?;
        }
        if !self.graph.is_whole() {
            let is_hidden =
                |it: &mut Entry| [node, it.peer, it.claimant].iter().any(|&id| !self.graph.shows(id));
            claims.extract_if(first.., is_hidden).for_each(drop);
        }
        Ok(floor)
    }

    /// What unlinks of tables took out of the claims that were last [`read`](Self::read).
    pub fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    /// Whether any claim is stored under this very id.
    pub(super) fn has_any(&mut self, node: NodeId) -> Result<bool> {
        let mut past = Vec::new();
        Ok(self.read_as_written(node, &mut past, &mut |_| false)?.is_some() || !past.is_empty())
    }

    fn read_shared(
        &mut self,
        node: NodeId,
        claims: &mut Vec<Entry>,
        more: &mut dyn FnMut(&Entry) -> bool,
    ) -> Result<Option<Time>> {
        self.pinned.renew();
        if !self.pinned.graph.has_relations {
            return self.read_list(node, claims, more);
        }
        let pinned = self.pinned.clone();
        let first = claims.len();
        let mut floor = None;
        if (&pinned).listed_as(node)? == node {
            for id in (&pinned).sharing(node)? {
                floor = floor.max(self.read_as_written(id, claims, more)?);
            }
        }
        for claim in &mut claims[first..] {
            claim.peer = pinned.resolve(claim.peer)?;
        }
        Ok(floor)
    }

    /// The claims that name this very id, or a fan of it.
    fn read_as_written(
        &mut self,
        node: NodeId,
        claims: &mut Vec<Entry>,
        more: &mut dyn FnMut(&Entry) -> bool,
    ) -> Result<Option<Time>> {
        let mut floor = self.read_list(node, claims, more)?;
        let may_have_fans = self.direction == Direction::Upstream && node.kind() == Kind::Column;
        if may_have_fans {
            let first = claims.len();
            for fan in (&self.pinned).others(node, Role::Fan)? {
                floor = floor.max(self.read_list(fan, claims, more)?);
            }
            claims[first..].iter_mut().for_each(|claim| claim.node = node);
        }
        Ok(floor)
    }

    fn read_list(
        &mut self,
        node: NodeId,
        claims: &mut Vec<Entry>,
        more: &mut dyn FnMut(&Entry) -> bool,
    ) -> Result<Option<Time>> {
        let mut pinned = &self.pinned;
        let mut known_at = CommitId(u64::MAX);
        if let Some((commit, past)) = &mut self.past {
            known_at = *commit;
            for entry in past
                .scan(PastEntry { node, ..PastEntry::MIN }, |it| it.node == node && it.removed.0 > known_at)
            {
                let entry = entry?.entry();
                if entry.added <= known_at {
                    claims.extend(pinned.ends(entry.peer)?.into_iter().map(|peer| Entry { peer, ..entry }));
                }
            }
        }
        let graph = pinned.graph;
        let mut floor = None;
        let mut keep = |entry: Entry| {
            let is_kept = more(&entry);
            if is_kept {
                claims.push(entry)
            } else {
                floor = Some(entry.end.0)
            }
            is_kept
        };
        let entries = &self.pinned.blocks.entries[self.direction as usize];
        let first = Entry { node, ..Entry::MIN };
        entries.scan(
            &graph.txn,
            graph.chunk_budget(),
            first,
            |it| it.node == node,
            |entry| {
                Ok(match entry.peer.kind() {
                    _ if entry.added > known_at => true,
                    Kind::Source => {
                        pinned.ends(entry.peer)?.into_iter().all(|peer| keep(Entry { peer, ..entry }))
                    }
                    _ => keep(entry),
                })
            },
        )?;
        Ok(floor)
    }
}

thread_local! {
    /// The buffers in which a list is decoded.
    static SCRATCH: Cell<(Vec<Entry>, Vec<Hop>)> = const { Cell::new((Vec::new(), Vec::new())) };
}

/// How many ended claims the recent part of a long list holds.
const RECENT_ENDS: usize = 64;

/// How many lists [`Pinned::lists`] takes at a time.
pub(crate) const STRIDE: usize = 64;

impl<'g> Pinned<'g> {
    pub fn claims(&self, direction: Direction) -> ClaimReader<'g> {
        ClaimReader::new(self, direction)
    }

    /// Fills `lists` with the [`hops`](Self::hops) of up to [`STRIDE`] nodes.
    ///
    /// Finding and touching them all before any is scanned lets their cache misses overlap.
    /// Otherwise each would wait for the mispredicted end of the list before.
    #[inline]
    pub fn lists<'a>(
        &'a self,
        direction: Direction,
        nodes: impl Iterator<Item = NodeId> + Clone,
        since: Time,
        lists: &mut SmallVec<[&'a [Hop]; STRIDE]>,
    ) -> Result<()> {
        const NONE: &Hop = &Hop::empty(Time::MIN, NodeId(0));
        let mut touched = 0;
        let mut is_fetched = false;
        for (at, node) in nodes.clone().enumerate() {
            let hops = match self.decoded(direction, node) {
                Some(hops) => hops,
                None => {
                    if !std::mem::replace(&mut is_fetched, true) {
                        self.fetch(direction, &mut nodes.clone().skip(at))?;
                    }
                    self.load_hops(direction, node, since)?
                }
            };
            for at in [0, 2, 5, 8] {
                touched ^= hops.get(at).unwrap_or(NONE).end.as_micros();
            }
            lists.push(hops);
        }
        std::hint::black_box(touched);
        if self.graph.is_whole() { Ok(()) } else { self.show_all(direction, nodes, lists) }
    }

    /// Touches the stored lists of those `nodes` that have not been decoded, so that their cache misses overlap too.
    #[cold]
    fn fetch(&self, direction: Direction, nodes: &mut dyn Iterator<Item = NodeId>) -> Result<()> {
        const FEW: usize = 16;
        let missing = nodes.filter(|&node| self.slot(direction, node).is_none());
        let firsts = Vec::from_iter(missing.map(|node| Entry { node, ..Entry::MIN }));
        if firsts.len() < FEW {
            return Ok(());
        }
        self.blocks.entries[direction as usize].touch(&self.graph.txn, self.graph.chunk_budget(), &firsts)
    }

    #[inline]
    fn slot(&self, direction: Direction, node: NodeId) -> Option<&List> {
        self.blocks.hops[direction as usize].get(node.block())?.lists[node.slot()].get()
    }

    #[inline]
    fn decoded(&self, direction: Direction, node: NodeId) -> Option<&[Hop]> {
        match self.slot(direction, node)? {
            List::One(hop) => Some(std::slice::from_ref(hop)),
            List::Whole(hops) => Some(hops),
            List::Long(_) => None,
        }
    }

    /// A node's hops, the latest to end first. Those that end by `since` may be missing.
    #[inline]
    pub fn hops(&self, direction: Direction, node: NodeId, since: Time) -> Result<&[Hop]> {
        let hops =
            self.decoded(direction, node).map_or_else(|| self.load_hops(direction, node, since), Ok)?;
        self.shown(direction, node, hops)
    }

    #[cold]
    fn load_hops(&self, direction: Direction, node: NodeId, since: Time) -> Result<&[Hop]> {
        let slots = &self.blocks.hops[direction as usize];
        let block = slots.get(node.block()).map_or_else(
            || slots.fill(node.block(), HopBlock::new()).inspect(|_| self.loaded(size_of::<HopBlock>())),
            Ok,
        )?;
        let list = filled(&block.lists[node.slot()], || {
            self.read_hops(direction, node, block, RECENT_ENDS, |hops, floor| match (hops, floor) {
                (&[hop], None) => List::One(hop),
                (_, None) => List::Whole(hops.into()),
                (_, Some(floor)) => {
                    List::Long(LongList { floor, recent: hops.into(), whole: OnceLock::new() }.into())
                }
            })
        })?;
        Ok(match list {
            List::One(hop) => std::slice::from_ref(hop),
            List::Whole(hops) => hops,
            List::Long(list) if since >= list.floor => &list.recent,
            List::Long(list) => filled(&list.whole, || {
                self.read_hops(direction, node, block, usize::MAX, |hops, _| hops.into())
            })?,
        })
    }

    /// Shows `keep` a node's hops, from no more than `ends` claims that have ended. If that is not all, it also gets the
    /// time from which it is.
    fn read_hops<T>(
        &self,
        direction: Direction,
        node: NodeId,
        block: &HopBlock,
        ends: usize,
        keep: impl FnOnce(&[Hop], Option<Time>) -> T,
    ) -> Result<T> {
        /// Larger buffers are not kept.
        const USUAL: usize = 4096;
        let (mut claims, mut hops) = SCRATCH.take();
        let mut room = 0..ends;
        let floor = self
            .whole()
            .claims(direction)
            .read(node, &mut claims, |it| it.end.0 == Time::MAX || room.next().is_some())?;

        merge(&mut claims, &mut hops);
        if let Some(floor) = floor {
            // An empty hop marks the floor, so that no answer claims to hold from before it.
            hops.retain(|hop| hop.end > floor);
            hops.iter_mut()
                .filter(|hop| hop.start <= floor)
                .for_each(|hop| hop.claimant = SoleClaimant::UNKNOWN);
            hops.push(Hop::empty(floor, node));
        }
        self.loaded(bytes_of(&hops));
        block.bytes.fetch_add(bytes_of(&hops), Relaxed);
        let kept = keep(&hops, floor);
        if claims.len() <= USUAL {
            claims.clear();
            hops.clear();
            SCRATCH.set((claims, hops));
        }
        Ok(kept)
    }
}
