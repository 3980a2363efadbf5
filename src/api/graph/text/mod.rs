//! The answers of this folder as text, as CSV and as drawings.

mod changes;
mod edges;
mod listing;
mod path;
mod tree;

pub use listing::{Tree, unknown};
