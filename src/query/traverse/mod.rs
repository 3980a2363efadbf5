//! Following edges.
//!
//! One loop, in `search`, runs every traversal. Its frontier is that of `instant_search` for an instant, or
//! of `window_search` for windows, flows, paths and diffs. Only `meet`, which searches for a path from both ends, has
//! a loop of its own.

mod answer;
pub(super) mod builder;
pub(super) mod filter;
mod found;
mod gate;
mod instant_search;
mod meet;
mod named;
mod parents;
pub(super) mod path;
pub(super) mod reach_cache;
mod route;
mod run;
mod search;
pub(super) mod select;
mod selection;
pub(super) mod top;
mod window_search;

pub(crate) use answer::rank;
pub use answer::{Answer, Reached};
pub use builder::Query;
pub use named::{EdgeEnds, OwnerGroup};
pub use path::{Path, Step};
pub use top::Ranked;
