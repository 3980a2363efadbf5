//! Runs, and what they read and wrote.

mod by_graph;
mod effects;
mod evidence;
mod forces;
mod list;
mod log;
mod mentions;
mod partition_logs;
mod provenance;
mod reader;
mod readers;
mod repair;
mod silences;
mod spread;
mod status_timeline;
mod taint;
mod trace;
mod weigh;

pub use evidence::{Evidence, EvidenceCode};
pub use list::{RunPage, RunQuery};
pub(crate) use reader::RunReader;
pub use repair::Backfill;
pub use silences::Silence;
pub use status_timeline::Status;
pub use taint::{Taint, Tainted};
pub use trace::{Trace, Traced, TracedWrite, Writes};
