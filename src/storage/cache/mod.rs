//! Decoded blocks of lists and names, which queries read without locks.

mod adjacency;
mod blocks;
mod column_hides;
mod graph;
mod hops;
mod listed_columns;
mod name_block;
mod name_lookup;
mod reach_cache;
mod scope;
mod slots;
mod versions;

pub(crate) use adjacency::{ClaimReader, STRIDE};
pub(crate) use column_hides::{ColumnHides, Cut};
pub(crate) use graph::{Graph, Pinned};
pub(crate) use hops::{Hop, merge};
#[cfg(fuzzing)]
pub(crate) use name_block::NameBlock;
pub(crate) use reach_cache::Asked;
pub(crate) use versions::{Ahead, Cache};
