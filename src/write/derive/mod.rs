//! What follows from the facts: runs, marks, claims and identities.

mod claims;
mod corrections;
mod edge_sets;
mod event_edges;
mod flows;
mod habits;
mod identity;
mod instants;
mod marks;
mod mirror;
mod moves;
mod one_offs;
mod pairs;
mod partitions;
mod parts;
mod projects;
mod renames;
mod rounds;
mod runs;
mod shared_paths;
mod spellings;
mod sweep;
mod tails;
mod timeline;

pub(crate) use claims::Claims;
pub(crate) use edge_sets::edge_set;
pub(crate) use event_edges::EdgeCollector;
pub(crate) use identity::{Identities, ties_of_symlink};
pub(crate) use marks::marks_of_instant;
pub(crate) use projects::Projects;
pub(crate) use renames::Renames;
pub(crate) use runs::{RunEvent, Runs};
pub(crate) use sweep::Sweep;
pub(crate) use timeline::Timelines;
