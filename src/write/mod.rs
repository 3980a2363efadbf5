//! From facts to claims, and from claims to adjacency lists.
//!
//! ```text
//! events ─► their edges ─► runs ─► flows ─► marks ─┐
//! declarations, manifests, retirements ────────────┴► timeline ─┐
//! intervals, links, unlinks ────────────────────────────────────┴► claims ─► adjacency lists
//! symlinks, spellings, splits ─► identity ─► relations
//! ```
//!
//! `facts` takes each kind of fact apart, and a [`Writer`] only queues the parts. A flush then sorts the queues
//! and has `derive` visit each run, each claimant and each chunk of a table once. Whatever changes the facts that
//! are stored, or how they are read, goes through `revise`.

mod audit;
mod beside;
mod derive;
mod edge_list;
mod facts;
mod retention;
mod revise;
mod writer;

pub(crate) use audit::audit_derived;
pub(crate) use edge_list::{EdgeList, Intervals};
pub(crate) use facts::{LONGEST_IDLE, Log, LogEntry, ReadScript, Stale, StaleScript};
pub(crate) use retention::Fate;
pub(crate) use revise::{Erased, Replacement, RunName, Stored, Unloaded, Unwanted};
pub(crate) use writer::Writer;
