//! The handle that an embedder holds, and its batches.

mod batch;
mod copies;
mod erasure;
#[cfg(test)]
mod faults;
mod group;
mod handle;
mod journal;
mod naming;
mod queue;
mod safety;
mod screen;
mod scripts;
mod snapshot_methods;
mod upgrade;

pub use batch::Batch;
pub(crate) use batch::validate_source;
pub use handle::Store;
pub use journal::{Drained, Journal};
pub use queue::Receipt;
pub use safety::Verified;
