//! Databricks' `system.access.table_lineage` and `column_lineage`.
//!
//! A row is one edge that a run was seen to take. It has no outcome, and capture is incomplete, so no run settles.

use serde_json::json;

use super::describe::{dataset_type, located_at};
use super::import::Found;
use super::statement::job_by_tables;
use crate::Result;
use crate::facets::read_as_folder;
use crate::formats::record::Record;
use crate::model::{Dataset, Event, EventType, Facet, Job};
use crate::naming::{at_location, on_databricks};

pub(in crate::formats) fn read(record: &Record, found: &mut Found<'_>) -> Result<()> {
    let text = |name: &str| record.text(&[name]);
    let end = |end: &str| -> Result<Option<Dataset>> {
        let path = text(&format!("{end}_path"))
            .map(|path| at_location(&on_databricks(&path)).unwrap_or_else(|| found.table(&path)));
        let Some(name) = text(&format!("{end}_table_full_name")) else {
            let folder = (end == "source").then(read_as_folder);
            return Ok(path.map(|it| folder.into_iter().fold(Dataset::of(&it), Dataset::facet)));
        };
        let mut table = Dataset::of(&found.table(&name));
        if let Some(path) = path {
            table = table.facet(located_at(&path)?);
        }
        if let Some(kind) =
            text(&format!("{end}_type")).filter(|it| it.contains("VIEW") || it.contains("STREAMING"))
        {
            table = table.facet(dataset_type(&kind.replace("METRIC_", ""))?);
        }
        Ok(Some(table))
    };
    let (input, output) = (end("source")?, end("target")?);
    let [source, target] = [&input, &output].map(|it| it.as_ref().map(|it| it.node.clone()));
    let workspace = record.id(&["workspace_id"])?;
    let entity = text("entity_type").zip(record.id(&["entity_id"])?);
    let entity = entity
        .map(|(kind, id)| Vec::from_iter(workspace.into_iter().chain([kind.to_lowercase(), id])).join("."));
    let by_tables = job_by_tables(source.iter(), target.iter());
    let Some(name) = by_tables.map(|name| entity.unwrap_or(name)) else {
        found.leave_out("rows with neither a source nor a target were left out");
        return Ok(());
    };
    let time = record.needed_time(&["event_time"])?;
    let id = record.id(&["entity_run_id", "statement_id"])?.unwrap_or_else(|| format!("{name} {time}"));
    let mut event = Event::run(Job::new(&found.import.source, name), id, EventType::Other, time);
    if let Some(user) = text("created_by") {
        event = event.run_facet(Facet::of("user", &json!({ "name": user }))?);
    }
    if let Some(output) = output {
        // A notebook reads and writes much that has nothing to do with each other, so each edge is listed.
        let mut lineage = json!({ "inputs": source.as_slice() });
        if let Some(((source, from), to)) =
            source.as_ref().zip(text("source_column_name")).zip(text("target_column_name"))
        {
            let input = json!({ "namespace": source.namespace(), "name": source.name(), "field": from });
            lineage["fields"] = json!({ to: { "inputs": [input] } });
        }
        event = event.output(output.facet(Facet::of("lineage", &lineage)?));
    }
    event.inputs.extend(input);
    found.event(event)
}
