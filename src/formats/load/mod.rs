//! Streaming files into a store.

mod ingest;
mod input;

pub use ingest::{Ingest, IngestError, Progress};
pub use input::{Format, Input};
