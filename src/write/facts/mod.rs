//! Each kind of fact, taken apart into ids, blobs and marks.

mod declarations;
mod events;
mod lanes;
mod manifests;
mod observations;
mod overrides;
mod scripts;

pub(super) use events::is_readers_schema;
pub(super) use scripts::Scripts;
