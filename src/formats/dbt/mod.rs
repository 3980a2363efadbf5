//! dbt's artifacts.

mod manifest;

pub use manifest::parse_manifest;
pub(crate) use manifest::{misplaced, read_manifest};
