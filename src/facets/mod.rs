//! What OpenLineage's and dbt's facets mean.

mod body;
mod json;
mod lineage;
mod meaning;
mod profile;
mod typed;

pub(crate) use json::{json_cause, parse_json};
pub(crate) use meaning::is_deleted;
pub(crate) use profile::Profile;
