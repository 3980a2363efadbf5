//! Each [request](crate::api) by name, with JSON in and printed text out.
//!
//! The command line, the server and Python all go through this one table. So a command gives the same output from a
//! file as from a server, which runs the same entry and sends what it printed.

#![allow(missing_docs, reason = "it is public only for the Python package")]

mod parameters;
mod requests;
mod table;
pub(crate) mod wire;

use std::sync::OnceLock;

pub use parameters::{Parameters, typed_request};
#[cfg(feature = "cli")]
pub(crate) use requests::{CheckFiles, NamingFile};
pub use requests::{IngestRequest, Recorded};
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;
pub use table::OPERATIONS;

use crate::api::Context;
use crate::formats::Input;
pub use crate::present::{Format, Printed, Printing};
use crate::{Error, Result, Snapshot, Store};

pub struct Operation {
    pub name: &'static str,
    pub access: Access,
    /// The schema of its answer.
    pub reply: fn(&mut SchemaGenerator) -> Schema,
    run: fn(Call<'_>) -> Result<Printed>,
    describe: fn() -> Parameters,
    parameters: OnceLock<Parameters>,
}

/// What an operation needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// One snapshot.
    Read,
    /// The store, which it does not change.
    Inspect,
    Write,
    /// Paths on the machine that has the store.
    Local,
}

/// One use of an operation.
pub struct Call<'a> {
    pub request: Value,
    /// The files that come with it.
    pub inputs: Vec<Input>,
    pub printing: &'a Printing,
    pub context: &'a Context,
    pub store: &'a mut Store,
    /// What a question is asked of, in place of the store as it stands.
    pub snapshot: Option<&'a Snapshot>,
}

impl Operation {
    /// # Errors
    /// If there is none of that name.
    pub fn named(name: &str) -> Result<&'static Self> {
        OPERATIONS
            .iter()
            .find(|it| it.name == name)
            .ok_or_else(|| Error::bad_request(format!("there is no operation {name:?}")))
    }

    pub fn parameters(&self) -> &Parameters {
        self.parameters.get_or_init(self.describe)
    }

    /// # Errors
    /// As its request fails, and if the format does not fit its answer.
    pub fn run(&self, call: Call<'_>) -> Result<Printed> {
        // A change is refused before it is made.
        if self.access == Access::Write {
            call.printing.format.require_plain()?;
        }
        (self.run)(call)
    }
}
