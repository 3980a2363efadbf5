//! The requests that only read.

mod changes;
mod check;
mod doctor;
mod incident;
mod listing;
mod overview;
mod path;
mod reach;
mod run_diff;
mod runs;
mod show;
mod taint_doubts;

pub use changes::{DiffAnswer, DiffRequest, HistoryAnswer, HistoryRequest};
pub use check::{CheckAnswer, CheckRequest};
pub use doctor::{DoctorAnswer, DoctorRequest};
pub use incident::{TaintAnswer, TaintRequest, TraceAnswer, TraceRequest};
pub use listing::{Asked, ListAnswer, ListOptions, Listed};
pub use overview::{
    LogAnswer, LogRequest, NamingAnswer, NamingRequest, OverridesAnswer, OverridesRequest, RetentionAnswer,
    RetentionRequest, SearchAnswer, SearchRequest, StatsAnswer, StatsRequest, TopAnswer, TopRequest,
};
pub use path::{FollowOptions, PathAnswer, PathRequest};
pub use reach::{BetweenRequest, ReachRequest, SelectRequest};
pub use run_diff::{RunChange, RunDiffAnswer, RunDiffRequest};
pub use runs::{RunsAnswer, RunsRequest, WholeRun};
pub use show::{ShowAnswer, ShowRequest};
