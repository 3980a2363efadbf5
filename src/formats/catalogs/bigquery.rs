//! BigQuery's jobs: rows of `INFORMATION_SCHEMA.JOBS`, answers to `jobs.get`, or DataHub's log of them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::import::Found;
use super::statement::{Statement, renamed};
use crate::facets::SqlText;
use crate::formats::record::Record;
use crate::model::{Dataset, EventType, Lifecycle, Node, set_of};
use crate::naming::{at_location, location_in_sql};
use crate::sql::{self, Effect, Settings};
use crate::{Error, Result};

/// The fields that list what a job read.
const SOURCES: [&str; 5] =
    ["referenced_tables", "referenced_views", "sourceTables", "sourceTable", "sourceUris"];

pub(in crate::formats) fn read(record: &Record, found: &mut Found<'_>) -> Result<()> {
    // The API spreads over several objects what the view has in one row.
    let configuration = record.inner("configuration")?;
    let statistics = record.inner("statistics")?;
    let mut parts = Vec::from_iter([statistics.inner("query")?]);
    for (holder, names) in
        [(&configuration, ["query", "load", "copy"]), (record, ["jobReference", "status", "extra_info"])]
    {
        parts.extend(names.into_iter().map(|name| holder.inner(name)).collect::<Result<Vec<_>>>()?);
    }
    parts.push(configuration.inner("extract")?);
    let part = |name: &str| parts.iter().chain([&statistics]).find(|it| it.has(name)).unwrap_or(record);
    let text = |name: &str| part(name).text(&[name]);
    let nested = |name: &str| part(name).nested(name);

    let kind = text("statement_type").unwrap_or_default().to_uppercase();
    // A script's statements have rows of their own.
    if kind == "SCRIPT" || text("ddl_operation_performed").as_deref() == Some("SKIP") {
        return Ok(());
    }
    match text("state").map(|it| it.to_uppercase()).as_deref() {
        None | Some("DONE") => {}
        Some("PENDING" | "RUNNING") => {
            found.doubt("jobs that had not ended were left out, as their tables are not yet known");
            return Ok(());
        }
        Some(other) => {
            return Err(Error::invalid(format!("state: {other:?} is not PENDING, RUNNING or DONE")));
        }
    }
    let mut inputs = BTreeSet::new();
    for name in SOURCES {
        for item in if name == "sourceTable" { vec![nested(name)?] } else { part(name).list(name)? } {
            match item.as_str().and_then(file) {
                Some(file) => inputs.extend([file]),
                None => inputs.extend(table(&item, found).map_err(|error| error.within(name))?),
            }
        }
    }
    let destination = nested("destination_table")?;
    let written = table(&destination, found).map_err(|error| error.within("destination_table"))?;
    let mut outputs = Vec::from_iter(written.iter().map(Dataset::of));
    let uris = part("destinationUris")
        .list("destinationUris")?
        .into_iter()
        .chain(text("destinationUri").map(Value::from));
    outputs.extend(set_of(uris.filter_map(|it| file(it.as_str()?))).iter().map(Dataset::of));
    if kind.starts_with("DROP_") && (kind.ends_with("TABLE") || kind.ends_with("VIEW")) {
        outputs = outputs.into_iter().map(|it| it.lifecycle(Lifecycle::Drop)).collect();
    }
    let is_whole = !destination.to_string().contains('$');
    // Without its sources, a job that replaces a table would only end the edges of the one before.
    let has_sources = SOURCES.iter().any(|name| part(name).has(name));
    let replaces =
        kind == "CREATE_TABLE_AS_SELECT" || text("writeDisposition").as_deref() == Some("WRITE_TRUNCATE");

    let start = part("creation_time").needed_time(&["creation_time", "start_time", "timestamp"])?;
    let error = Record::from(nested("error_result")?);
    let outcome = error.text(&["reason", "message"]).map_or(EventType::Complete, |_| EventType::Fail);
    // The text gives the lineage of columns and the views that were read, which no record has.
    let query = parts[1].text(&["query"]).or_else(|| record.text(&["query"]));
    let may_skip = query.as_ref().is_some_and(|it| it.to_uppercase().contains("IF NOT EXISTS"));
    // A name with no project is in that of the job.
    let database = text("project_id").or_else(|| Some(written.as_ref()?.name().split('.').next()?.into()));
    let sql = query.map(|query| SqlText {
        query,
        dialect: Some("bigquery".into()),
        database,
        ..SqlText::default()
    });
    if kind.starts_with("ALTER")
        && let (Some(sql), Some(old)) = (&sql, &written)
        && let Some(new) = new_name(sql, old)
    {
        outputs = vec![renamed(old, &new)?];
    }
    Statement {
        objects: BTreeMap::new(),
        id: part("job_id")
            .id(&["job_id"])?
            .ok_or_else(|| Error::invalid("job_id is missing; export that column too"))?,
        start,
        end: (outcome, part("end_time").time(&["end_time"])?.unwrap_or(start)),
        user: record.text(&["user_email", "user"]),
        inputs,
        outputs,
        replaces: replaces && has_sources && is_whole && !may_skip,
        job_facets: sql.iter().map(SqlText::to_facet).collect::<Result<_>>()?,
    }
    .record(found)
}

fn file(uri: &str) -> Option<Node> {
    if uri.contains("://") { at_location(&location_in_sql(uri)?) } else { None }
}

/// Only the text of a rename has its new name, which is in the same dataset.
fn new_name(text: &SqlText, old: &Node) -> Option<Node> {
    let lineage = sql::read(&text.query, &Settings::of(text, old.namespace()), &|_| None);
    let new = lineage.flows.iter().find(|it| it.effect == Effect::Rename)?.target.clone()?;
    let name = format!("{}.{}", old.name().rsplit_once('.')?.0, new.rsplit('.').next()?);
    Some(Node::dataset(old.namespace(), name)).filter(|it| it != old)
}

/// Without the decorator of a partition or a time. The result of a plain SELECT is no table.
fn table(reference: &Value, found: &Found<'_>) -> Result<Option<Node>> {
    const PARTS: [&str; 3] = ["project_id", "dataset_id", "table_id"];
    let fields = Record::from(reference.clone());
    // An export may write a struct that is null as one whose fields are.
    let is_null = reference.is_null() || reference.is_object() && fields.is_empty() || fields.has("table_id");
    match PARTS.map(|part| fields.text(&[part])) {
        [Some(_), Some(dataset), Some(table)] if dataset.starts_with('_') && table.starts_with("anon") => {
            Ok(None)
        }
        [Some(project), Some(dataset), Some(table)] => {
            let table = table.split(['$', '@']).next().unwrap_or_default();
            Ok(Some(found.table(&format!("{project}.{dataset}.{table}"))))
        }
        [None, None, None] if is_null => Ok(None),
        _ => Err(Error::invalid(format!("{reference} is not a table; it needs {}", PARTS.join(", ")))),
    }
}
