//! The answers of this folder as text, as CSV and as drawings.

mod incident;
pub mod list;
