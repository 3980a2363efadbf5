//! A snapshot as a folder of tables. `docs/export.md` gives their columns.

mod activity;
mod catalog;
mod cell;
mod datahub;
mod edge_list;
mod exporter;
mod folder;
#[cfg_attr(not(feature = "_operations"), expect(dead_code, reason = "only Python asks for tables in memory"))]
pub(crate) mod memory;
mod neo4j;
#[cfg(feature = "parquet")]
mod parquet;
mod sheet;
mod tables;
mod views;

pub use exporter::Exported;
pub use folder::export;
pub use sheet::Layout;
