//! How edges changed.

mod claim_history;
mod diff;
mod edges;
mod job_changes;

pub(crate) use claim_history::{ClaimHistory, ClaimVersion};
pub use diff::{Change, Diff, EdgeDiff, NetChange, NodeDiff};
pub use edges::EdgeChange;
pub use job_changes::JobChange;
