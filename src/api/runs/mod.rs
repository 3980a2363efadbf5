//! Questions about runs: which there were, how two differ, and what they did with bad data.

mod events;
mod incident;
mod list;
mod run_diff;
#[cfg(feature = "_operations")]
mod text;
mod why;

pub use events::{EventsAnswer, EventsRequest, HeldEvent};
pub use incident::{TaintAnswer, TaintRequest, TraceAnswer, TraceRequest};
pub use list::{RunsAnswer, RunsRequest, WholeRun};
pub use run_diff::{RunChange, RunDiffAnswer, RunDiffRequest};
pub use why::{NextTaint, WhyAnswer, WhyRequest};
