//! Ordered sets of fixed-width records, packed into values.

mod chunk;
mod columns;
mod definition;
mod fingerprint;
mod in_place;
mod planes;
mod record;
mod table;

#[cfg(fuzzing)]
pub(crate) use chunk::{Chunk, Form};
pub(crate) use definition::Definition;
pub(crate) use fingerprint::{Fingerprint, ensure};
pub(crate) use in_place::Searcher;
pub(crate) use record::{AsBytes, Field, Record, byte_enum, field, record};
pub(crate) use table::Table;
