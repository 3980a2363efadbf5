//! What OpenLineage's and dbt's facets mean.

mod blind_spots;
mod body;
mod json;
mod lineage;
mod meaning;
mod profile;
mod size;
mod sql_columns;
mod sql_context;
mod typed;

pub(crate) use blind_spots::{BlindSpots, Named};
pub(crate) use json::{is, items, json_cause, parse_json, text};
pub(crate) use meaning::{is_deleted, is_of_a_session};
pub(crate) use profile::Profile;
pub(crate) use size::check_size;
pub(crate) use sql_columns::{SqlColumn, SqlColumns, SqlOrigin, SqlText};
pub(crate) use sql_context::{Routine, SqlContext, SqlTable};
