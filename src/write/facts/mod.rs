//! Each kind of fact, taken apart into ids, blobs and marks.

mod contexts;
mod declarations;
mod events;
mod folders;
mod late;
mod logs;
mod manifests;
mod misdated;
mod observations;
mod overrides;
mod properties;
mod queries;
mod results;
mod rows;
mod scripts;
mod stale;
mod waiting;

pub(super) use contexts::step_of;
pub(super) use declarations::marks_of_fact;
pub(super) use events::Parts;
pub(super) use late::HeldEdges;
pub(crate) use logs::{LONGEST_IDLE, Log, LogEntry};
pub(crate) use scripts::{ReadScript, Stale, StaleScript};
pub(super) use stale::Scripts;
