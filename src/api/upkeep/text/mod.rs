//! The answers of this folder as text and as CSV.

mod compact;
mod fold;
pub mod naming;
mod overrides;
mod removal;
