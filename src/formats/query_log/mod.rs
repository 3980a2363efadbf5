//! Logs of queries. Each query is a run, and those that differ only in literals are one job.
//!
//! A query reads in its session, so what it means rests on the rows before it. A load is one *part* of a log. The store
//! keeps each row that matters, as a run or else as it came, and at the end of each part the sessions that are open.
//! The next part goes on from those. A part that overlaps others, comes late or is taken back is followed by a
//! [`replay`] of the stored rows, so no answer depends on the order of the parts.

mod clock;
mod pieces;
mod places;
mod player;
mod postgres;
mod query;
mod repeats;
mod replay;
mod rows;
mod sessions;
mod transactions;

pub(super) use query::job_name;
pub(crate) use replay::replay;
pub(super) use rows::{LogSettings, read_query_log};
