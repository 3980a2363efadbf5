//! Each answer as text, as CSV and as a drawing.

mod changes;
mod check;
mod compact;
mod failures;
mod files;
mod incident;
mod listing;
mod output;
mod overrides;
mod overview;
mod owners;
mod path;
mod runs;
mod show;
mod text;
mod tree;

pub use listing::Tree;
pub use output::{Format, Report, stdout, write};
pub use text::{progress_bar, tell};
