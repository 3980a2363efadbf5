//! OpenLineage, dbt manifests, SQL, edge lists and catalogs in; tables, DOT and Mermaid out.

mod catalogs;
mod dbt;
mod draw;
mod edge_list;
mod edge_properties;
mod entries;
pub(crate) mod export;
mod json_stream;
#[cfg(feature = "kafka")]
pub(crate) mod kafka;
mod load;
mod message;
mod openlineage;
mod outcome;
mod query_log;
mod record;
mod records;
mod rows;
mod script;
mod shared_names;

#[cfg(feature = "http")]
pub(crate) use dbt::Companion;
pub(crate) use dbt::Whereabouts;
pub use dbt::parse_manifest;
pub use draw::Drawing;
pub use export::{Exported, Layout, export};
pub use json_stream::MAX_EVENT_BYTES;
pub use load::{Format, Ingest, IngestError, Input, Progress};
pub(crate) use openlineage::EventParser;
pub use openlineage::parse_event;
#[cfg(feature = "http")]
pub(crate) use openlineage::without_non_finite;
pub(crate) use query_log::replay;
pub use shared_names::SharedNames;

pub use crate::model::Manifest;
pub use crate::words::printable;
