//! What OpenLineage's and dbt's facets mean.

mod blind_spots;
mod body;
mod dbt_results;
mod family;
mod json;
mod lineage;
mod meaning;
mod patches;
mod profile;
mod session;
mod size;
mod sql_columns;
mod sql_context;
mod typed;
mod wholes;

pub(crate) use blind_spots::{BlindSpots, Named};
pub(crate) use dbt_results::result_id;
pub(crate) use family::Family;
pub(crate) use json::{is, items, json_cause, parse_json, text};
pub(crate) use meaning::{is_deleted, is_of_a_session};
pub(crate) use patches::{REMOVED, is_patch, patched};
pub(crate) use profile::{Assertion, Profile};
pub(crate) use session::{RowOrder, SessionFacet, Step};
pub(crate) use size::check_size;
pub(crate) use sql_columns::{Afterwards, SearchPath, SqlColumn, SqlColumns, SqlOrigin, SqlText};
pub(crate) use sql_context::{Routine, RoutineKind, SqlContext, SqlTable};
pub(crate) use wholes::{Move, READ_AS_FOLDER, SchemaMoves, read_as_folder, read_as_prefix, wildcard_type};
