//! What nodes are called, and what describes them.

mod columns;
mod coverage;
mod dbt_nodes;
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
mod sql;
mod stats;
mod unseen;

pub(crate) use columns::columns_of;
pub use coverage::{Coverage, Share};
pub(crate) use dbt_nodes::is_dbt_method;
pub use describe::Description;
pub(crate) use facets::FacetReader;
pub use failed_tests::FailedTest;
pub(crate) use glob::fits;
pub use schema::SchemaChange;
pub use sql::ColumnLineage;
pub use stats::Stats;
pub use unseen::UnseenJob;
