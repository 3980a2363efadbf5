//! What nodes are called, and what describes them.

mod columns;
mod coverage;
mod describe;
mod facets;
mod glob;
mod lookup;
mod overrides;
mod stats;
mod unseen;

pub(crate) use columns::columns_of;
pub use coverage::{Coverage, Share};
pub use describe::{Description, SchemaChange};
pub(crate) use facets::FacetReader;
pub use stats::Stats;
pub use unseen::UnseenJob;
