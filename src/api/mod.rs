//! Every question and every action, as a typed request with a typed answer.
//!
//! A request has names and times as people write them. It is given the present and a way to cancel in a
//! [`Context`], and its [`Reply`] has the answer, the commit that it comes from, and [notes](crate::model::Note). The
//! command line and the server only present these, so a reply's JSON is what they give.
//!
//! ```
//! # use lineagedb::{Store, formats::{Ingest, Input}};
//! # let store = Store::in_memory()?;
//! # Ingest::new(&store).run(Input::find("examples/retail")?)?;
//! use lineagedb::api::{Context, Question, ReachRequest};
//! use lineagedb::{Direction, Kind};
//!
//! let mut request = ReachRequest::new(Direction::Downstream, ["staging.orders".to_owned()]);
//! request.time.at = Some("7 days ago".into());
//! request.list.kind = Some(Kind::Dataset);
//!
//! let reply = request.ask(&store.snapshot()?, &Context::new("2026-03-11".parse()?))?;
//! assert_eq!(reply.nodes[0].node.name(), "marts.customer_orders");
//! assert!(reply.notes.is_empty());
//! # Ok::<(), lineagedb::Error>(())
//! ```
//!
//! For the last microsecond, or to combine answers, use a [`View`](crate::View) instead.

#[cfg(feature = "cli")]
mod bench;
mod catalog;
mod context;
pub(crate) mod files;
mod gate;
mod graph;
mod names;
#[cfg(feature = "_operations")]
#[doc(hidden)]
pub mod operations;
#[doc(hidden)]
pub mod parameters;
#[cfg(feature = "_operations")]
pub(crate) mod print;
mod reply;
mod request;
mod runs;
mod sql;
mod time;
mod upkeep;

#[cfg(feature = "cli")]
pub(crate) use bench::{BenchAnswer, BenchRequest};
pub use catalog::*;
pub use context::Context;
pub use files::{BackupRequest, ExportAnswer, ExportRequest, VerifyAnswer, VerifyRequest};
pub use gate::{CheckAnswer, CheckRequest, ProposalRequest, Verdict};
pub use graph::*;
pub use reply::Reply;
pub use request::{Action, Question};
pub use runs::*;
pub use sql::{SqlAnswer, SqlEdge, SqlRequest};
pub use time::{TimeOptions, TimeText, When};
pub use upkeep::*;

pub use crate::check::{Impact, ModelChange, Rules, Violation};
pub use crate::model::{Note, NoteCode};
pub use crate::query::{
    ColumnLineage, EdgeEnds, Finding, FindingCode, OwnerGroup, PossibleEdge, Rebuild, RebuildStep,
};
