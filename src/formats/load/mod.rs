//! Streaming files into a store.

mod find;
mod ingest;
mod input;
mod parse;
mod progress;
mod start;
mod unpack;
mod write;

pub use ingest::Ingest;
pub use input::{Format, Input};
pub use progress::{IngestError, Progress};
