//! The cache that the crate uses wherever results are kept within a budget.

use std::hash::Hash;

use foldhash::fast::RandomState;
use quick_cache::{OptionsBuilder, Weighter, unsync};

/// It has no shards, and allocates nothing until it is used. Its owner puts it behind a lock.
pub(crate) type Cache<K, V> = unsync::Cache<K, Weighed<V>, ByWeight, RandomState>;

/// A value, with how much of the cache's room it takes.
pub(crate) struct Weighed<V> {
    pub value: V,
    pub weight: usize,
}

pub(crate) struct ByWeight;

impl<K, V> Weighter<K, Weighed<V>> for ByWeight {
    fn weight(&self, _: &K, entry: &Weighed<V>) -> u64 {
        entry.weight as u64
    }
}

pub(crate) fn with_room<K: Eq + Hash, V>(room: usize) -> Cache<K, V> {
    // With no count of shards, the builder would ask the system for its cores.
    let options = OptionsBuilder::new().shards(1).weight_capacity(room as u64).build();
    #[allow(clippy::expect_used, reason = "it fails only if no capacity is given")]
    let options = options.expect("a capacity");
    Cache::with_options(options, ByWeight, RandomState::default(), unsync::DefaultLifecycle::default())
}
