//! Naming rules: which names are one table, which part of a name is a partition, and what a job really is.
//!
//! Everything here is a function of a name alone, so that rules give the same graph whenever they are set.

mod file;
mod files;
pub(crate) mod glob;
mod likeness;
mod pattern;
mod rules;
mod standard;

pub use file::Naming;
pub(crate) use file::{Jobs, Overwrites};
#[cfg(feature = "sql")]
pub(crate) use files::written_location;
pub(crate) use files::{
    PARTS, at_location, at_url, fits_pattern, location_in_sql, location_of, on_databricks, place_of,
};
pub(crate) use likeness::{Likeness, ends_with_parts, may_be_same_table};
pub(crate) use rules::{PARTITIONS_OF, QUERIES_INTO, identity};
pub(crate) use standard::{has_id, has_no_tables, lacks_database, platform_of_tables, without_database};
