//! What OpenLineage's and dbt's facets mean.

mod body;
mod json;
mod lineage;
mod meaning;
mod profile;
mod replacement;
mod size;
mod sql_columns;
mod typed;

pub(crate) use json::{items, json_cause, parse_json, text};
pub(crate) use meaning::{is_deleted, is_of_a_session};
pub(crate) use profile::Profile;
pub(crate) use replacement::{Effect, Write};
pub(crate) use size::check_size;
pub(crate) use sql_columns::{SqlColumn, SqlColumns, SqlOrigin, SqlText};
