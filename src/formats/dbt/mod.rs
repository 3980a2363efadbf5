//! dbt's artifacts.

mod artifact;
mod catalog;
mod checksum;
mod code;
mod columns;
mod manifest;
mod node;

pub(crate) use catalog::Catalog;
pub use manifest::parse_manifest;
pub(crate) use manifest::{misplaced, read_manifest};
