//! What nodes are called, and what describes them.

mod columns;
mod coverage;
mod describe;
mod facets;
mod failed_tests;
mod glob;
mod identities;
mod lookup;
mod observations;
mod overrides;
mod projects;
mod schema;
mod spellings;
mod stats;
mod unseen;

pub(crate) use columns::columns_of;
pub use coverage::{Coverage, Share};
pub use describe::Description;
pub(crate) use facets::FacetReader;
pub use failed_tests::FailedTest;
pub use schema::SchemaChange;
pub use stats::Stats;
pub use unseen::UnseenJob;
