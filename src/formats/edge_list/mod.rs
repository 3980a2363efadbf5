//! Edge lists in CSV.

mod read;
mod rows;

pub(crate) use read::{CsvSettings, HEADINGS, is_heading, read_edge_list};
pub(crate) use rows::{Next, Rows};
