//! Following edges.
//!
//! One loop, in `search`, runs every traversal. Its frontier is that of `instant_search` for an instant, or
//! of `window_search` for windows, flows, paths and diffs. Only `meet`, for a path at an instant, has a loop of its own.

mod answer;
mod builder;
mod filter;
mod found;
mod instant_search;
mod meet;
mod named;
mod path;
mod reach_cache;
mod run;
mod search;
mod select;
mod selection;
mod top;
mod unknown;
mod window_search;

pub use answer::{Answer, Reached};
pub use builder::Query;
pub use named::{EdgeEnds, OwnerGroup};
pub use path::{Path, Step};
pub use top::Ranked;
