//! A snapshot, the choice of a time in it, and the shapes in which parts of its graph are handed out.

mod components;
mod edge_versions;
mod node_set;
pub(super) mod record_time;
pub(super) mod snapshot;
mod subgraph;
mod window;

pub(crate) use components::Flat;
pub(crate) use edge_versions::{Version, named, versions};
pub use node_set::NodeSet;
pub(crate) use snapshot::Learnt;
pub use snapshot::Snapshot;
pub use subgraph::Subgraph;
pub(crate) use window::Mode;
pub use window::View;
