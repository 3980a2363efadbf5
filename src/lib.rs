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
//! those over HTTP. [`formats`] reads OpenLineage, dbt manifests, SQL, query logs, catalogs and edge lists, draws
//! answers, and exports tables. With `default-features = false` the crate builds no command line and no server.

#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

// Marquez's answers name the crate as a service that embeds it would.
#[cfg(feature = "http")]
extern crate self as lineagedb;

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
#[cfg(feature = "server")]
mod mcp;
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
pub use model::{Dataset, Direction, Edge, Event, EventType, Interval, Job, Kind, Node, NodeId, Time};
pub use naming::Naming;
pub use query::{Answer, Cancel, Cut, NodeSet, Query, Snapshot, View};
pub use retention::{Compaction, Retention};
pub use storage::Options;
pub use store::{Batch, Store};

/// What traversals and lists of nodes are made of.
pub mod graph {
    pub use crate::model::{Label, NodeRef};
    pub use crate::query::{
        EdgeRef, NodeQuery, Page, Paging, Path, Ranked, Reached, Reason, Step, Subgraph, Unknown, Unknowns,
    };
}

/// What describes nodes and edges, and the store as a whole.
pub mod catalog {
    pub use crate::model::{Element, Facet, Field, Property, Tag};
    pub use crate::query::{Coverage, Description, FailedTest, Share, Stats, UnseenJob};
}

/// How the graph has changed over time, and what the store knew from commit to commit.
pub mod history {
    pub use crate::model::{Commit, CommitId};
    pub use crate::query::{
        Change, Diff, EdgeChange, EdgeDiff, EdgeRevision, JobChange, NetChange, NodeDiff, SchemaChange,
    };
}

/// Runs and their events, and where data came from and went by them.
pub mod runs {
    pub use crate::model::{Access, Lifecycle, Run, RunState, RunSummary};
    pub use crate::query::{
        Backfill, EventQuery, Evidence, EvidenceCode, Figures, LastRun, NewerSource, Outlook, RunPage,
        RunQuery, Silence, Status, Suspect, SuspectCode, Taint, Tainted, Trace, Traced, TracedWrite, Turn,
        Version, Why, WhyQuery, Writes,
    };
    pub use crate::store::Receipt;
}

/// Corrections by hand, the policy of retention, and checks of the file.
pub mod admin {
    pub use crate::model::{Age, Keep, Override, OverrideRecord, RetentionPolicy};
    pub use crate::store::Verified;
}

#[cfg(fuzzing)]
pub use storage::fuzz_decoders;

/// Runs the Rust in the README and the docs as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/embedding.md")]
struct Manual;
