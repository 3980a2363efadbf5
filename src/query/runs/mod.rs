//! Runs, and what they read and wrote.

mod by_graph;
mod cautions;
mod effects;
pub(crate) mod events;
mod evidence;
mod forces;
pub(super) mod list;
mod log;
mod mentions;
mod missed_turns;
mod moves;
pub(super) mod partition_logs;
mod possible;
mod provenance;
mod reader;
mod readers;
mod rebuild;
mod remembered;
mod repair;
mod silences;
mod span;
mod spread;
mod status_timeline;
pub(super) mod taint;
pub(super) mod trace;
mod weigh;

pub use evidence::{Evidence, EvidenceCode};
pub use list::{RunPage, RunQuery};
pub(crate) use reader::RunReader;
pub use rebuild::{Rebuild, RebuildStep};
pub use repair::Backfill;
pub use silences::Silence;
pub use status_timeline::Status;
pub use taint::{Taint, Tainted};
pub use trace::{Trace, Traced, TracedWrite, Writes};
