//! One entry of the table, and one use of it.

use schemars::{Schema, SchemaGenerator};

use crate::api::context::Context;
use crate::api::parameters::{Keywords, Parameters};
use crate::api::print::{Printed, Printing};
use crate::formats::Input;
use crate::{Result, Snapshot, Store};

pub struct Operation {
    pub name: &'static str,
    pub access: Access,
    pub parameters: Parameters,
    pub other_form: Option<OtherForm>,
    /// The schema of its answer.
    pub reply: fn(&mut SchemaGenerator) -> Schema,
    pub(super) run: fn(Call<'_>) -> Result<Printed>,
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

/// A second text form, and the flag that [chooses](Printing::is_other_form) it.
#[derive(Clone, Copy)]
pub struct OtherForm {
    pub flag: &'static str,
    pub about: &'static str,
    /// The parameter with which it makes no sense.
    pub excludes: &'static str,
}

/// One use of an operation.
pub struct Call<'a> {
    pub keywords: Keywords,
    /// The files that come with it.
    pub inputs: Vec<Input>,
    pub printing: &'a Printing,
    pub context: &'a Context,
    pub store: &'a Store,
    /// What a question is asked of, in place of the store as it stands.
    pub snapshot: Option<&'a Snapshot>,
}

impl Operation {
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
