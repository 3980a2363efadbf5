//! The answers of this folder as text and as CSV.

mod annotate;
mod compact;
mod fold;
pub mod naming;
mod overrides;
mod removal;
