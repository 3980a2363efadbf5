//! An embedded graph database for data lineage over time.
//!
//! Tell a [`Store`] what jobs read and wrote, in any order. Then take a [`Snapshot`], choose a time,
//! and ask ordinary graph questions.
//!
//! ```
//! use lineagedb::{Dataset, Event, EventType, Job, Kind, Store};
//!
//! let store = Store::in_memory()?;
//! let mut batch = store.write()?;
//! for (day, input) in [("2026-03-01", "orders"), ("2026-03-08", "payments")] {
//!     let job = Job::new("airflow", "build_revenue");
//!     let event = Event::run(job, day, EventType::Complete, day.parse()?)
//!         .input(Dataset::new("db", input))
//!         .output(Dataset::new("db", "revenue"));
//!     batch.record(&event)?;
//! }
//! batch.commit()?;
//!
//! let snapshot = store.snapshot()?;
//! let orders = snapshot.find("orders")?;
//! let then = snapshot.at("2026-03-05".parse()?).downstream(orders).kind(Kind::Dataset).run()?;
//! assert_eq!(then.sorted()?[0].node.name(), "revenue");
//! assert!(snapshot.at("2026-03-09".parse()?).downstream(orders).run()?.is_empty());
//! # Ok::<(), lineagedb::Error>(())
//! ```
//!
//! Any call that returns a [`Result`] can fail because the file is damaged or cannot be read, a write
//! because the store is busy or read-only, and a question because its time is forgotten or it is
//! cancelled. [`ErrorKind`] tells these apart, and each item lists only its other errors.
//!
//! [`api`] has each question as a typed request, with names and times as people write them, and `server` serves
//! those over HTTP. [`formats`] reads OpenLineage, dbt manifests and edge lists, draws answers, and exports
//! tables. With `default-features = false` the crate builds no command line and no server.

#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

pub mod api;
mod cache;
mod check;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod client;
mod error;
mod facets;
pub mod formats;
mod model;
mod naming;
mod query;
mod retention;
mod secrets;
#[cfg(feature = "http")]
pub mod server;
mod sql;
mod statements;
mod storage;
mod store;
mod words;
mod write;

pub use error::{Error, ErrorKind, Result};
pub use model::{
    Access, Age, Commit, CommitId, Dataset, Direction, Edge, Event, EventType, Facet, Field, Interval, Job,
    Keep, Kind, Label, Lifecycle, Manifest, Node, NodeId, NodeRef, Note, NoteCode, Override, OverrideRecord,
    RetentionPolicy, Run, RunState, RunSummary, Tag, Time,
};
pub use naming::Naming;
pub use query::{
    Answer, Backfill, Cancel, Change, Coverage, Cut, Description, Diff, EdgeChange, EdgeDiff, Evidence,
    EvidenceCode, FailedTest, JobChange, NetChange, NodeDiff, NodeSet, Path, Query, Ranked, Reached, Reason,
    RunPage, RunQuery, SchemaChange, Share, Silence, Snapshot, Stats, Status, Step, Subgraph, Taint, Tainted,
    Trace, Traced, TracedWrite, Unknown, Unknowns, UnseenJob, View, Writes,
};
pub use retention::{Compaction, Retention};
pub use storage::Options;
#[cfg(fuzzing)]
pub use storage::fuzz_decoders;
pub use store::{Batch, Receipt, Store, Verified};

/// Runs the Rust in the README and the docs as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/embedding.md")]
struct Manual;
