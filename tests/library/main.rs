//! Tests of the library through its public API, with a module for each topic.

mod batches;
mod column_corrections;
mod compacted_histories;
mod export;
mod fixture;
mod formats;
mod group_commit;
mod histories;
mod interruptions;
mod long_histories;
mod lookup;
mod model;
mod naming;
mod opening;
mod partitions;
mod producers;
mod provenance;
mod retention;
mod retention_policy;
mod runs;
mod sql;
mod threads;
mod traversal;
mod windows;
mod world;
