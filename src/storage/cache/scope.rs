//! A graph of which only some nodes are shown.
//!
//! Every question reads ids, names, lists and claims through a [`Graph`], so this is where the rest is hidden. What
//! still comes by a hidden id, as from a table, fails when it asks for the name, and shows nothing.
//!
//! The decoded blocks are those of the whole graph. Only a list that has something hidden is made again.

use std::sync::{Arc, OnceLock};

use super::graph::{Graph, Pinned};
use super::hops::{Hop, merge};
use super::reach_cache::ReachCache;
use super::slots::{Slots, filled};
use crate::Result;
use crate::model::{Direction, Kind, NodeId};

type Lists = [OnceLock<Box<[Hop]>>; NodeId::BLOCK as usize];

pub(crate) struct Scope {
    whole: Graph,
    /// A bit for each id that is shown. To look in a roaring bitmap for each hop doubles the time of a traversal.
    pub(super) shown: Arc<[u64]>,
    lists: [Slots<Lists>; 2],
    pub(super) reach_cache: ReachCache,
}

impl Scope {
    #[inline]
    fn shows(&self, id: NodeId) -> bool {
        self.shown.get(id.block() as usize).is_some_and(|word| word >> id.slot() & 1 == 1)
    }
}

impl Graph {
    /// The same graph with only some nodes, and all sources. A source is the end of no edge, and belongs to nobody.
    pub fn within(&self, nodes: impl Iterator<Item = NodeId>) -> Self {
        let mut shown = vec![0; self.counts.blocks()];
        for id in nodes.filter(|&id| self.counts.contains(id)).chain(self.counts.ids(Kind::Source)) {
            shown[id.block() as usize] |= 1 << id.slot();
        }
        self.showing(shown.into())
    }

    pub(super) fn showing(&self, shown: Arc<[u64]>) -> Self {
        let whole = self.whole().clone();
        let lists = [(); 2].map(|()| Slots::new(self.counts.blocks()));
        let scope = Scope { whole: whole.clone(), shown, lists, reach_cache: ReachCache::default() };
        Self { scope: Some(Arc::new(scope)), ..whole }
    }

    #[inline]
    pub fn is_whole(&self) -> bool {
        self.scope.is_none()
    }

    #[inline]
    pub fn whole(&self) -> &Self {
        self.scope.as_ref().map_or(self, |scope| &scope.whole)
    }

    /// Whether an id is not hidden. It may still be of a later commit.
    #[inline]
    pub fn shows(&self, id: NodeId) -> bool {
        self.scope.as_ref().is_none_or(|scope| scope.shows(id))
    }

    #[inline]
    pub fn has(&self, id: NodeId) -> bool {
        self.counts.contains(id) && self.shows(id)
    }

    pub fn ids(&self, kind: Kind) -> impl Iterator<Item = NodeId> {
        self.counts.ids(kind).filter(|&id| self.shows(id))
    }
}

impl<'g> Pinned<'g> {
    pub fn whole(&self) -> Self {
        Self { graph: self.graph.whole(), blocks: self.blocks.clone() }
    }

    /// What is shown of a node's `hops`.
    #[inline]
    pub(super) fn shown<'a>(
        &'a self,
        direction: Direction,
        node: NodeId,
        hops: &'a [Hop],
    ) -> Result<&'a [Hop]> {
        match &self.graph.scope {
            None => Ok(hops),
            Some(scope) => self.shown_in(scope, direction, node, hops),
        }
    }

    /// The same for the lists of some nodes. Kept out of line, it costs a search of the whole graph nothing.
    #[inline(never)]
    pub(super) fn show_all<'a>(
        &'a self,
        direction: Direction,
        nodes: impl Iterator<Item = NodeId>,
        lists: &mut [&'a [Hop]],
    ) -> Result<()> {
        for (node, hops) in nodes.zip(lists) {
            *hops = self.shown(direction, node, hops)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn shown_in<'a>(
        &self,
        scope: &'a Scope,
        direction: Direction,
        node: NodeId,
        hops: &'a [Hop],
    ) -> Result<&'a [Hop]> {
        let is_shown = |hop: &Hop| {
            scope.shows(hop.peer) && hop.claimant.get().is_some_and(|it| it == hop.peer || scope.shows(it))
        };
        if hops.iter().all(is_shown) && scope.shows(node) {
            return Ok(hops);
        }
        let slots = &scope.lists[direction as usize];
        let lists = match slots.get(node.block()) {
            Some(lists) => lists,
            None => slots.fill(node.block(), [const { OnceLock::new() }; _])?,
        };
        let read = || {
            let (mut claims, mut hops) = (Vec::new(), Vec::new());
            self.claims(direction).read(node, &mut claims, |_| true)?;
            merge(&mut claims, &mut hops);
            Ok(hops.into())
        };
        Ok(filled(&lists[node.slot()], read)?)
    }
}
