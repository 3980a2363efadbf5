//! Edge lists in CSV.

mod read;
mod rows;

pub(crate) use read::{CsvSettings, HEADINGS, read_edge_list};
