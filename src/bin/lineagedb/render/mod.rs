//! Each answer as text, as CSV and as a drawing.

mod changes;
mod check;
mod compact;
mod doctor;
mod failures;
mod files;
mod incident;
mod listing;
mod naming;
mod output;
mod overrides;
mod overview;
mod owners;
mod path;
mod runs;
mod show;
mod sql;
mod text;
mod tree;

pub use doctor::Prescription;
pub use listing::Tree;
pub use output::{Format, Report, stdout, write};
pub use text::{progress_bar, tell};
