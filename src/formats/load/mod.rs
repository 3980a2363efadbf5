//! Streaming files into a store.

mod ingest;
mod input;
mod parse;
mod progress;
mod write;

pub use ingest::Ingest;
pub use input::{Format, Input};
pub use progress::{IngestError, Progress};
