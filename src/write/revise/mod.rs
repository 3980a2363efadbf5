//! Changes to facts that are stored, or to how they are read. Each is the one derivation in `again`, with a revision.

mod again;
mod contexts;
mod erase;
mod names;
mod naming;
mod replace;
mod twins;
mod unload;
mod upgrade;

pub(crate) use erase::Erased;
pub(crate) use replace::{Replacement, RunName, Stored};
pub(crate) use unload::{Unloaded, Unwanted};
