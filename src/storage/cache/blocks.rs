//! The decoded blocks of one version of the graph.
//!
//! Stored records are packed, and kept for each claimant, which is too slow to search. So the first read of a
//! node merges its list into a flat array, in the *block* of its 64 neighbouring ids, and every later read borrows
//! from that with no lock. Names are decoded a block at a time.
//!
//! ```text
//! id 200 = block 3, slot 8      hops[downstream][3] ─► the lists of ids 192 to 255
//!                               names[3]            ─► their names
//! ```
//!
//! A filled slot never changes. The next commit gets a copy of the slots, less the blocks that it touched, so
//! old snapshots go on with what they have. Going over the budget makes such a copy too.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::hops::HopBlock;
use super::name_block::NameBlock;
use super::reach_cache::ReachCache;
use super::slots::Slots;
use crate::model::Direction;
use crate::storage::access::relation_blocks;
use crate::storage::schema::{Counts, Entry, Family, NameKey, Relation, adjacency};
use crate::storage::tables::Searcher;

/// The blocks of one version of the graph that have been decoded so far.
pub(crate) struct Blocks {
    counts: Counts,
    pub(super) index_bits: u32,
    pub(super) hops: [Slots<HopBlock>; 2],
    /// The stored chunks from which those come, so that each is found and checked once.
    pub(super) entries: Arc<[Searcher<Entry>; 2]>,
    pub(super) names: Slots<NameBlock>,
    pub(super) index: Slots<Box<[NameKey]>>,
    pub(super) relations: Slots<Box<[Relation]>>,
    pub(super) reach_cache: Arc<ReachCache>,
    /// At least the size of these blocks. Versions that share pages of slots share it too.
    pub(super) bytes: Arc<AtomicUsize>,
}

fn no_entries() -> Arc<[Searcher<Entry>; 2]> {
    Arc::new(Direction::BOTH.map(|way| adjacency(way).0.searcher()))
}

impl Blocks {
    pub fn new(counts: Counts) -> Self {
        let len = counts.blocks();
        let index_bits = counts.index_bits();
        let hops = [Slots::new(len), Slots::new(len)];
        Self {
            counts,
            index_bits,
            hops,
            entries: no_entries(),
            names: Slots::new(len),
            index: Slots::new(1 << index_bits),
            relations: Slots::new(relation_blocks(counts)),
            reach_cache: Arc::default(),
            bytes: Arc::default(),
        }
    }

    pub(super) fn shared(self) -> Shared {
        Arc::new(Mutex::new(Arc::new(self)))
    }

    /// A copy for a graph of `counts` nodes, without some blocks.
    pub(super) fn without(&self, dropped: Vec<(Family, u32)>, counts: Counts) -> Self {
        let of = |family| -> Vec<u32> { dropped.iter().filter(|it| it.0 == family).map(|it| it.1).collect() };
        let len = counts.blocks();
        let index_bits = counts.index_bits();
        Self {
            counts,
            index_bits,
            hops: Direction::BOTH.map(|way| self.hops[way as usize].without(&of(way.into()), len)),
            entries: no_entries(),
            names: self.names.without(&of(Family::Names), len),
            index: match index_bits == self.index_bits {
                true => self.index.without(&of(Family::NameIndex), 1 << index_bits),
                false => Slots::new(1 << index_bits),
            },
            relations: self.relations.without(&of(Family::Relations), relation_blocks(counts)),
            reach_cache: Arc::default(),
            bytes: self.bytes.clone(),
        }
    }

    /// A copy of at most `room` bytes.
    ///
    /// The blocks to drop are picked at random. That needs no bookkeeping on reads, and a traversal
    /// larger than the cache still finds part of its blocks, where least-recently-used finds none. Names go first, as
    /// they are the quickest to read again.
    pub(super) fn trimmed(&self, room: usize) -> Self {
        let hops = Direction::BOTH.into_iter().flat_map(|way| {
            self.hops[way as usize]
                .blocks()
                .map(move |(at, block)| ((way.into(), at), block.bytes.load(Relaxed)))
        });
        let names = self.names.blocks().map(|(at, block)| ((Family::Names, at), block.bytes()));
        let index = self.index.blocks().map(|(at, block)| ((Family::NameIndex, at), size_of_val(&**block)));
        let relations =
            self.relations.blocks().map(|(at, block)| ((Family::Relations, at), size_of_val(&**block)));
        let mut kept = 0;
        let mut dropped = Vec::new();
        let mut keep = |shuffled: foldhash::HashMap<_, usize>, room| {
            for (block, bytes) in shuffled {
                if kept + bytes <= room { kept += bytes } else { dropped.push(block) }
            }
        };
        keep(hops.chain(index).chain(relations).collect(), room / 8 * 7);
        keep(names.collect(), room);
        Self {
            bytes: Arc::new(kept.into()),
            reach_cache: self.reach_cache.clone(),
            entries: self.entries.clone(),
            ..self.without(dropped, self.counts)
        }
    }
}

/// The latest copy of one version's blocks.
pub(super) type Shared = Arc<Mutex<Arc<Blocks>>>;
