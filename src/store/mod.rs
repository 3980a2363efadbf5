//! The handle that an embedder holds, and its batches.
//!
//! An event that is recorded alone goes through three files here. `record` appends it to the journal, where it is
//! durable. `tail` applies it to an overlay, where it is seen. `fold` commits that overlay, and `folder` says when.

mod ask;
mod batch;
mod draft;
mod erasure;
#[cfg(test)]
mod faults;
mod fold;
mod folder;
mod handle;
mod naming;
mod record;
mod safety;
mod screen;
mod scripts;
mod strangers;
mod tail;
mod upgrade;
mod watch;

pub use batch::Batch;
pub(crate) use batch::validate_source;
pub use handle::Store;
pub use record::Receipt;
pub use safety::Verified;
pub(crate) use strangers::Kinship;
#[cfg(feature = "http")]
pub(crate) use watch::POLL;
