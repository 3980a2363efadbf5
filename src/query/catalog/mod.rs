//! What nodes are called, and what describes them.

mod chronicle;
pub(super) mod columns;
pub(super) mod coverage;
pub(super) mod dbt_nodes;
pub(super) mod describe;
pub(super) mod every_name;
mod facets;
pub(super) mod failed_tests;
pub(super) mod glob;
pub(super) mod holds;
pub(super) mod identities;
pub(super) mod lookup;
pub(super) mod nodes;
mod observations;
pub(super) mod overrides;
pub(super) mod projects;
pub(super) mod properties;
mod readings;
mod schema;
pub(super) mod spellings;
pub(super) mod sql;
mod sql_tables;
pub(super) mod stats;
pub(super) mod unseen;

pub(crate) use columns::columns_of;
pub use coverage::{Coverage, Share};
pub(crate) use dbt_nodes::is_dbt_method;
pub use describe::Description;
pub(crate) use facets::FacetReader;
pub use failed_tests::FailedTest;
pub use nodes::NodeQuery;
pub use schema::SchemaChange;
pub use sql::ColumnLineage;
pub(crate) use sql_tables::SqlTables;
pub use stats::Stats;
pub use unseen::UnseenJob;
