//! What follows from the facts: runs, marks, claims and identities.

mod claims;
mod event_edges;
mod identity;
mod marks;
mod projects;
mod runs;
mod sweep;
mod timeline;

pub(crate) use claims::Claims;
pub(crate) use event_edges::{EdgeCollector, edge_set};
pub(crate) use identity::Identities;
pub(crate) use marks::{marks_of_instant, marks_of_run};
pub(crate) use projects::Projects;
pub(crate) use runs::{RunEvent, Runs};
pub(crate) use sweep::Sweep;
pub(crate) use timeline::{Maker, Timelines};
