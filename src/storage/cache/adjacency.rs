//! From stored claims to the lists that a traversal scans.

use std::sync::OnceLock;

use smallvec::{SmallVec, smallvec};

use super::column_hides::{ColumnHides, Cut};
use super::graph::Pinned;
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
    entries: Table<Entry>,
    /// To read as of an earlier commit: that commit, and what has been removed.
    past: Option<(CommitId, Table<PastEntry>)>,
    /// For looking up relations, if any node has some.
    relations: Option<Pinned<'a>>,
    /// For taking out of columns' claims what is unlinked between their tables, if anything may be.
    hides: Option<ColumnHides<'a>>,
    cuts: Vec<Cut>,
}

impl<'a> ClaimReader<'a> {
    fn new(pinned: &Pinned<'a>, direction: Direction) -> Self {
        let (graph, (entries, past)) = (pinned.graph, schema::adjacency(direction));
        Self {
            direction,
            entries: entries.open(&graph.txn),
            past: graph.known_at.map(|commit| (commit, past.open(&graph.txn))),
            relations: graph.has_relations.then(|| pinned.clone()),
            hides: graph.may_have_overrides.then(|| ColumnHides::new(pinned.clone(), direction)),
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
        if let Some(hides) = self.hides.as_mut().filter(|_| node.kind() == Kind::Column) {
            hides.cut(claims, first, &mut self.cuts)?;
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
        let Some(pinned) = &mut self.relations else { return self.read_as_written(node, claims, more) };
        pinned.renew();
        let (pinned, first, mut floor) = (pinned.clone(), claims.len(), None);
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
        if let Some(mut pinned) = self.relations.as_ref().filter(|_| may_have_fans) {
            let first = claims.len();
            for fan in pinned.others(node, Role::Fan)? {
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
        let peers = |entry: Entry| {
            self.relations.as_ref().map_or(Ok(smallvec![entry.peer]), |mut it| it.ends(entry.peer))
        };
        let mut known_at = CommitId(u64::MAX);
        if let Some((commit, past)) = &mut self.past {
            known_at = *commit;
            for entry in past
                .scan(PastEntry { node, ..PastEntry::MIN }, |it| it.node == node && it.removed.0 > known_at)
            {
                let entry = entry?.entry();
                if entry.added <= known_at {
                    claims.extend(peers(entry)?.into_iter().map(|peer| Entry { peer, ..entry }));
                }
            }
        }
        for entry in self.entries.scan(Entry { node, ..Entry::MIN }, |entry| entry.node == node) {
            let entry = entry?;
            if entry.added > known_at {
                continue;
            }
            for entry in peers(entry)?.into_iter().map(|peer| Entry { peer, ..entry }) {
                if !more(&entry) {
                    return Ok(Some(entry.end.0));
                }
                claims.push(entry);
            }
        }
        Ok(None)
    }
}

/// How many ended claims the recent part of a long list holds.
const RECENT_ENDS: usize = 64;

/// How many lists [`Pinned::lists`] takes at a time.
pub(crate) const STRIDE: usize = 64;

impl<'g> Pinned<'g> {
    pub fn claims(&self, direction: Direction) -> ClaimReader<'g> {
        ClaimReader::new(self, direction)
    }

    /// Appends the [`hops`](Self::hops) of up to [`STRIDE`] nodes to `lists`.
    ///
    /// Finding and touching them all before any is scanned lets their cache misses overlap.
    /// Otherwise each would wait for the mispredicted end of the list before.
    #[inline]
    pub fn lists<'a>(
        &'a self,
        direction: Direction,
        nodes: impl Iterator<Item = NodeId>,
        since: Time,
        lists: &mut SmallVec<[&'a [Hop]; STRIDE]>,
    ) -> Result<()> {
        const NONE: &Hop = &Hop::empty(Time::MIN, NodeId(0));
        let mut touched = 0;
        for node in nodes {
            let hops = self.hops(direction, node, since)?;
            for at in [0, 2, 5] {
                touched ^= hops.get(at).unwrap_or(NONE).end.as_micros();
            }
            lists.push(hops);
        }
        std::hint::black_box(touched);
        Ok(())
    }

    /// A node's hops, the latest to end first. Those that end by `since` may be missing.
    #[inline]
    pub fn hops(&self, direction: Direction, node: NodeId, since: Time) -> Result<&[Hop]> {
        match self.blocks.hops[direction as usize]
            .get(node.block())
            .and_then(|block| block.0[node.slot()].get())
        {
            Some(List::One(hop)) => Ok(std::slice::from_ref(hop)),
            Some(List::Whole(hops)) => Ok(hops),
            _ => self.load_hops(direction, node, since),
        }
    }

    #[cold]
    fn load_hops(&self, direction: Direction, node: NodeId, since: Time) -> Result<&[Hop]> {
        let slots = &self.blocks.hops[direction as usize];
        let block = slots.get(node.block()).map_or_else(
            || slots.fill(node.block(), HopBlock::new()).inspect(|_| self.loaded(size_of::<HopBlock>())),
            Ok,
        )?;
        let list = filled(&block.0[node.slot()], || {
            Ok(match self.read_hops(direction, node, RECENT_ENDS)? {
                (hops, None) if hops.len() == 1 => List::One(hops[0]),
                (hops, None) => List::Whole(hops),
                (recent, Some(floor)) => {
                    List::Long(LongList { floor, recent, whole: OnceLock::new() }.into())
                }
            })
        })?;
        Ok(match list {
            List::One(hop) => std::slice::from_ref(hop),
            List::Whole(hops) => hops,
            List::Long(list) if since >= list.floor => &list.recent,
            List::Long(list) => filled(&list.whole, || Ok(self.read_hops(direction, node, usize::MAX)?.0))?,
        })
    }

    /// A node's hops, from no more than `ends` claims that have ended. If that is not all, also the time from which it is.
    fn read_hops(
        &self,
        direction: Direction,
        node: NodeId,
        ends: usize,
    ) -> Result<(Box<[Hop]>, Option<Time>)> {
        let (mut claims, mut room) = (Vec::new(), 0..ends);
        let floor = self
            .claims(direction)
            .read(node, &mut claims, |it| it.end.0 == Time::MAX || room.next().is_some())?;
        let mut hops = Vec::with_capacity(claims.len());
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
        Ok((hops.into(), floor))
    }
}
