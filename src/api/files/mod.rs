//! The requests that read files into a store, or make files of it.

mod copies;
#[cfg(feature = "_operations")]
mod ingest;
#[cfg(feature = "_operations")]
mod record;
#[cfg(feature = "_operations")]
pub(crate) mod text;

pub use copies::{BackupRequest, ExportAnswer, ExportRequest, VerifyAnswer, VerifyRequest};
#[cfg(feature = "_operations")]
pub use ingest::IngestRequest;
#[cfg(feature = "_operations")]
pub use record::{Recorded, finish_recording};
