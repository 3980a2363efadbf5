//! A snapshot, the choice of a time in it, and the shapes in which parts of its graph are handed out.

mod components;
mod edge_versions;
pub(super) mod edges;
mod node_set;
mod page;
pub(super) mod record_time;
pub(super) mod snapshot;
mod subgraph;
mod window;
pub(super) mod within;

pub(crate) use components::Flat;
pub(crate) use edge_versions::{Version, named, versions};
pub use edges::EdgeRef;
pub use node_set::NodeSet;
pub(crate) use page::Pager;
pub use page::{Page, Paging};
pub(crate) use snapshot::Learnt;
pub use snapshot::Snapshot;
pub use subgraph::Subgraph;
pub(crate) use window::Mode;
pub use window::View;
