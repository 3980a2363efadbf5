//! Answers that are kept for as long as the graph stays the same.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;
use roaring::RoaringBitmap;
use smallvec::SmallVec;

use crate::model::{Direction, Interval, Label, NodeId, Time};

/// A traversal, less its instant.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Asked {
    pub starts: SmallVec<[NodeId; 4]>,
    pub direction: Direction,
    pub depth: u32,
    pub avoid: Label,
}

/// Reach sets, each with the interval over which it holds.
#[derive(Default)]
pub(crate) struct ReachCache(RwLock<Sets>);

#[derive(Default)]
struct Sets {
    by_question: HashMap<Asked, Vec<(Interval, Arc<RoaringBitmap>)>>,
    bytes: usize,
}

impl ReachCache {
    /// How many intervals are kept for one question.
    const VERSIONS: usize = 64;

    pub fn is_empty(&self) -> bool {
        self.0.read().bytes == 0
    }

    pub fn get(&self, asked: &Asked, time: Time) -> Option<(Interval, Arc<RoaringBitmap>)> {
        self.0.read().by_question.get(asked)?.iter().find(|(held, _)| held.contains(time)).cloned()
    }

    /// Starts afresh when the sets take more than `room` bytes.
    pub fn put(&self, asked: Asked, held: Interval, set: Arc<RoaringBitmap>, room: usize) {
        /// About what a set takes besides its members.
        const OVERHEAD: usize = 256;
        let (mut sets, bytes) =
            (self.0.write(), set.serialized_size() + size_of_val(&*asked.starts) + OVERHEAD);
        if sets.bytes + bytes > room {
            *sets = Sets::default();
        }
        sets.bytes += bytes;
        let versions = sets.by_question.entry(asked).or_default();
        versions.truncate(Self::VERSIONS - 1);
        versions.insert(0, (held, set));
    }
}
