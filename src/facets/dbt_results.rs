//! What makes a run in dbt's results the same as one in its events.

use twox_hash::XxHash3_128;

use super::Profile;
use crate::model::Event;
use crate::naming::place_of;

/// The id that the run of an event has in dbt's results. It stands for the command, and for the table that the run
/// builds or tests. `None` if the event is not one of dbt's, or does not say that.
pub(crate) fn result_id(event: &Event) -> Option<String> {
    let command = event.run_facets.iter().find(|it| it.name() == "dbt_run")?;
    event.facets().iter().find(|it| it.name() == "dbt_node")?;
    let is_test = event.about_job()?.job_type().1;
    let table = if is_test { event.inputs.first() } else { event.outputs.first() }?;
    let place = place_of(table.node.as_ref()).to_lowercase();
    let key = format!("{} {is_test} {place}", Profile::new([command]).dbt_invocation()?);
    Some(uuid::Uuid::from_u128(XxHash3_128::oneshot(key.as_bytes())).to_string())
}
