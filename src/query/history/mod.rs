//! How edges changed.

mod claim_history;
pub(super) mod commits;
mod diff;
pub(super) mod edges;
mod job_changes;

pub(crate) use claim_history::{ClaimHistory, ClaimVersion};
pub use commits::EdgeRevision;
pub use diff::{Change, Diff, EdgeDiff, NetChange, NodeDiff};
pub use edges::EdgeChange;
pub use job_changes::JobChange;
