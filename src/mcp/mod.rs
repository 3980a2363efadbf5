//! The Model Context Protocol: some of the questions, as tools for an agent.
//!
//! A tool asks its question in full, and then shows as much of the answer as fits. So its totals are exact.

mod excerpt;
mod handler;
mod tools;

pub use handler::{Handler, MAX_RESULTS, Source};
