//! Streaming files into a store.

mod ingest;
mod input;
mod parse;

pub use ingest::{Ingest, IngestError, Progress};
pub use input::{Format, Input};
