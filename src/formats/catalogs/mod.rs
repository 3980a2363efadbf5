//! Lineage from catalogs, and from warehouses' system tables. `docs/catalogs.md` says what each record means.

pub(super) mod amundsen;
pub(super) mod atlas;
pub(super) mod bigquery;
pub(super) mod databricks;
pub(super) mod datahub;
pub(super) mod dataplex;
mod describe;
mod import;
pub(super) mod snowflake;
mod snowflake_header;
mod statement;

pub(super) use datahub::Told;
pub(super) use import::Import;
