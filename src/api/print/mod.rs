//! What the text forms of all answers share.

#![allow(missing_docs, reason = "nothing here is for other programs")]

pub mod failures;
mod json;
pub mod lines;
mod output;
pub mod owners;
pub mod text;

pub(crate) use json::write_json;
pub(crate) use output::{Csv, Report};
pub use output::{Format, Printed, Printing};
