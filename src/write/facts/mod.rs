//! Each kind of fact, taken apart into ids, blobs and marks.

mod events;
mod manifests;
mod overrides;
