//! Snapshots, and the questions that can be asked of them.
//!
//! Each folder builds on those before it: `view`, `catalog`, `traverse`, `history`, `runs` and `doctor`. But `view` asks
//! `catalog` for identities and properties. `doubts` has the possible edges, which `traverse` and `runs` both follow.
//! `methods` lists what they offer, as the methods of [`Snapshot`] and [`View`].

mod cancel;
mod catalog;
mod doctor;
mod doubts;
mod history;
mod methods;
mod runs;
mod traverse;
mod view;

pub use cancel::{Cancel, Cut};
pub use catalog::{
    ColumnLineage, Coverage, Description, FailedTest, NodeQuery, SchemaChange, Share, Stats, UnseenJob,
};
pub(crate) use catalog::{FacetReader, SqlTables, columns_of};
pub use doctor::{Finding, FindingCode};
pub use doubts::{PossibleEdge, Reason, Unknown, Unknowns};
pub use history::{Change, Diff, EdgeChange, EdgeDiff, EdgeRevision, JobChange, NetChange, NodeDiff};
pub(crate) use history::{ClaimHistory, ClaimVersion};
pub use runs::{
    Backfill, EventQuery, Evidence, EvidenceCode, Figures, LastRun, NewerSource, Outlook, Rebuild,
    RebuildStep, RunPage, RunQuery, Silence, Status, Suspect, SuspectCode, Taint, Tainted, Trace, Traced,
    TracedWrite, Turn, Version, Why, WhyQuery, Writes,
};
pub(crate) use runs::{DatasetUse, DroppedAlong, RunReader, each_use};
pub(crate) use traverse::rank;
pub use traverse::{Answer, EdgeEnds, OwnerGroup, Path, Query, Ranked, Reached, Step};
pub(crate) use view::Learnt;
pub use view::{EdgeRef, NodeSet, Page, Paging, Snapshot, Subgraph, View};
