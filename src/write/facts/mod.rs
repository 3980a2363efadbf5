//! Each kind of fact, taken apart into ids, blobs and marks.

mod declarations;
mod events;
mod lanes;
mod manifests;
mod observations;
mod overrides;
mod scripts;
mod stale;
mod waiting;

pub(super) use events::is_readers_schema;
pub(super) use stale::Scripts;
