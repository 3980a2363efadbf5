//! Answers that are kept for as long as the graph stays the same.

use std::sync::Arc;

use parking_lot::RwLock;
use roaring::RoaringBitmap;
use smallvec::SmallVec;

use crate::cache::{self, Cache, Weighed};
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
pub(crate) struct ReachCache(RwLock<Cache<Asked, Versions>>);

/// The answers to one question, the last found first.
type Versions = Vec<Weighed<(Interval, Arc<RoaringBitmap>)>>;

impl Default for ReachCache {
    fn default() -> Self {
        Self(RwLock::new(cache::with_room(0)))
    }
}

impl ReachCache {
    /// How many intervals are kept for one question.
    const VERSIONS: usize = 64;

    pub fn is_empty(&self) -> bool {
        self.0.read().is_empty()
    }

    pub fn get(&self, asked: &Asked, time: Time) -> Option<(Interval, Arc<RoaringBitmap>)> {
        let cache = self.0.read();
        let mut versions = cache.get(asked)?.value.iter().map(|it| &it.value);
        versions.find(|(held, _)| held.contains(time)).cloned()
    }

    /// Drops other sets if all would take more than `room` bytes.
    pub fn put(&self, asked: Asked, held: Interval, set: Arc<RoaringBitmap>, room: usize) {
        /// About what a set takes besides its members.
        const OVERHEAD: usize = 256;
        let mut cache = self.0.write();
        if cache.capacity() != room as u64 {
            cache.set_capacity(room as u64);
        }
        let mut weight = set.serialized_size() + size_of_val(&*asked.starts) + OVERHEAD;
        let mut versions = vec![Weighed { value: (held, set), weight }];
        let earlier = cache.remove(&asked).map(|(_, entry)| entry.value).unwrap_or_default();
        for version in earlier.into_iter().take(Self::VERSIONS - 1) {
            // The cache refuses an entry that nearly fills it, and the new set would go with that.
            if weight + version.weight > room / 2 {
                break;
            }
            weight += version.weight;
            versions.push(version);
        }
        cache.insert(asked, Weighed { value: versions, weight });
    }
}
