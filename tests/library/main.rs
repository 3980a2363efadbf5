//! Tests of the library through its public API, with a module for each topic.

mod batches;
mod bounds;
mod column_corrections;
mod compacted_histories;
mod edges;
mod export;
mod fixture;
mod format_1;
mod format_2;
mod format_3;
mod growth;
mod histories;
mod interruptions;
mod journal;
mod long_histories;
mod lookup;
#[cfg(feature = "http")]
mod marquez;
mod model;
mod naming;
mod opening;
mod overlay;
mod pages;
mod partitions;
mod producers;
mod properties;
mod provenance;
mod retention;
mod retention_policy;
mod runs;
mod secrets;
mod shortcuts;
mod shrinking;
mod sql;
#[cfg(feature = "cli")]
mod tenants;
mod threads;
mod traversal;
mod unloading;
mod why;
mod windows;
mod world;
mod writers;
