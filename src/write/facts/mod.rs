//! Each kind of fact, taken apart into ids, blobs and marks.

mod events;
mod lanes;
mod manifests;
mod observations;
mod overrides;

pub(super) use events::is_readers_schema;
