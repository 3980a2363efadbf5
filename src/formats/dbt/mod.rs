//! dbt's artifacts.

mod artifact;
mod catalog;
mod checksum;
mod code;
mod columns;
mod companions;
mod hooks;
mod implied;
mod macros;
mod manifest;
mod node;
mod results;
mod seeds;

pub(crate) use companions::{Companion, Companions};
pub use manifest::parse_manifest;
pub(crate) use manifest::{Whereabouts, misplaced, read_manifest};
pub(crate) use seeds::seed_headers;
