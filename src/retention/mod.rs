//! Compaction: which runs and which history go, a short transaction at a time.
//!
//! The first commit stores the rules and moves the horizons, after which no new run can arrive before them. Each
//! later one leaves a store that is whole. None notes how far it came: starting again finds nothing to do where
//! the work is done.

mod archive;
mod compact;
mod compactor;
mod forget;
mod observations;
mod policy;
mod resolve;
mod runs;

pub use policy::{Compaction, Retention};
