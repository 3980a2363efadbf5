//! The answers of this folder as text, as CSV and as drawings.

mod events;
mod incident;
mod list;
mod run_diff;
mod why;
