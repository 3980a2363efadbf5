//! Each [request](crate::api) by name, with keywords in and printed text out.
//!
//! The command line, the server and Python all go through this one table. So a command gives the same output from a
//! file as from a server, which runs the same entry and sends what it printed.

#![allow(missing_docs, reason = "it is public only for the Python package")]

mod operation;
mod table;
pub(crate) mod wire;

pub use operation::{Access, Call, Operation, OtherForm};
pub use table::{OPERATIONS, named};

pub use super::files::{IngestRequest, Recorded, finish_recording};
pub use super::print::{Format, Printed, Printing};
pub use crate::formats::export::memory::{AS_OF, Table, Values, tables};
