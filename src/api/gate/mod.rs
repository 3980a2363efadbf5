//! Holding the lineage, or a change to it, against rules.

mod check;
mod proposal;
#[cfg(feature = "_operations")]
mod request;
#[cfg(feature = "_operations")]
mod text;

pub use check::{CheckAnswer, CheckRequest, Verdict};
pub use proposal::ProposalRequest;
#[cfg(feature = "_operations")]
pub(super) use request::GateRequest;
