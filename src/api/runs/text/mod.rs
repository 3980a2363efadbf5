//! The answers of this folder as text, as CSV and as drawings.

mod events;
mod incident;
pub mod list;
mod why;
