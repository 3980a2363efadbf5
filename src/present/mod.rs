//! Each answer as text, as CSV and as a drawing.

#![allow(missing_docs, reason = "nothing here is for other programs")]

#[cfg(feature = "cli")]
mod bench;
mod changes;
mod check;
mod compact;
mod doctor;
mod failures;
mod files;
mod incident;
mod json;
mod listing;
mod naming;
mod output;
mod overrides;
mod overview;
mod owners;
mod path;
mod runs;
mod show;
mod sql;
mod text;
mod tree;

pub(crate) use doctor::Prescription;
pub(crate) use files::Loaded;
#[cfg(feature = "cli")]
pub(crate) use files::taken;
pub(crate) use json::write_json;
pub(crate) use listing::Tree;
pub(crate) use output::Report;
pub use output::{Format, Printed, Printing};
