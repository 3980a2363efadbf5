//! Questions about edges: what is reached, by which path, and what changed.

mod brief;
mod changes;
mod edges;
mod listing;
mod path;
mod reach;
#[cfg(feature = "_operations")]
pub(super) mod text;

#[doc(hidden)]
pub use brief::{Brief, Packed};
pub use changes::{DiffAnswer, DiffRequest, HistoryAnswer, HistoryRequest};
pub use edges::{EdgesAnswer, EdgesRequest, ListedEdge};
pub use listing::{Asked, ListAnswer, ListOptions, Listed};
pub use path::{FollowOptions, PathAnswer, PathRequest};
pub use reach::{BetweenRequest, ReachRequest, SelectRequest};
