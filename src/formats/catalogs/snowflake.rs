//! Snowflake's `ACCESS_HISTORY` and `OBJECT_DEPENDENCIES`.

use serde_json::{Map, Value, json};

use super::describe::{dataset_type, described};
use super::import::Found;
use super::snowflake_header::is_dependency;
use super::statement::{Statement, renamed};
use crate::facets::{BlindSpots, Move, Named, SchemaMoves, SqlText, items};
use crate::formats::message::have_own_times;
use crate::formats::record::Record;
use crate::model::{Dataset, Event, EventType, Facet, Lifecycle, Node, Time, set_of};
use crate::naming::at_url;
use crate::{Error, Result};

const TRUNCATED: &str =
    "Snowflake cut some records short, so their queries may have more tables than they name";

const PARTLY_NAMED: &str = "some objects have no database or no schema, and are named without it";
const UNNAMED: &str = "queries whose objects have no objectName or location were left out";

pub(in crate::formats) fn read(record: &Record, found: &mut Found<'_>) -> Result<()> {
    if is_dependency(record) { dependency(record, found) } else { access(record, found) }
}

/// One end of a dependency. An object of the account, or one that a share gives, may be in no database.
fn dependency_end(end: &str, record: &Record, found: &mut Found<'_>) -> Result<Node> {
    let mut parts = Vec::new();
    for heading in ["database", "schema"].map(|part| format!("{end}_{part}")) {
        match record.text(&[&heading]) {
            Some(part) => parts.push(part),
            None => found.doubt(PARTLY_NAMED),
        }
    }
    let name = record.text(&[&format!("{end}_object_name")]);
    parts.push(name.ok_or_else(|| Error::invalid(format!("{end}_object_name is missing")))?);
    Ok(found.table(&parts.join(".")))
}

fn dependency(record: &Record, found: &mut Found<'_>) -> Result<()> {
    let source = dependency_end("referenced", record, found)?;
    let target = dependency_end("referencing", record, found)?;
    found.edge_of_snapshot(&source, &target)?;
    let Some(domain) = record.text(&["referencing_object_domain"]) else { return Ok(()) };
    found.event(described(&target, [dataset_type(&domain)?], found.time()))
}

/// The table, view, stage or location of an entry. A function holds no data.
fn object(entry: &Value, found: &Found<'_>) -> Option<Node> {
    let is_code = entry["objectDomain"]
        .as_str()
        .is_some_and(|it| ["function", "procedure"].contains(&&*it.to_lowercase()));
    let name = entry["objectName"].as_str().filter(|name| !is_code && *name != "TRUNCATED");
    name.map(|name| found.table(name)).or_else(|| at_url(entry["location"].as_str()?))
}

fn access(record: &Record, found: &mut Found<'_>) -> Result<()> {
    // Dependencies may have `at`, and only a record shows which of the two exports this is.
    if found.import.at.is_some() {
        return Err(have_own_times("queries"));
    }
    let read = [record.nested("direct_objects_accessed")?, record.nested("base_objects_accessed")?];
    let modified = record.nested("objects_modified")?;
    if !read.iter().chain([&modified]).all(|list| list.is_array() || list.is_null()) {
        return Err(Error::invalid("the objects accessed and modified must each be a JSON array"));
    } else if !record.has("objects_modified") {
        found.doubt("some records lack objects_modified, so their queries count as writing nothing");
    }
    let is_cut = read.iter().chain([&modified]).any(|list| list.to_string().contains("\"TRUNCATED\""));
    if is_cut {
        found.doubt(TRUNCATED);
    }
    let entries = Vec::from_iter(read.iter().chain([&modified]).flat_map(items));
    let is_named = |entry: &&Value| entry["objectName"].is_string() || entry["location"].is_string();
    if !entries.is_empty() && !entries.iter().any(is_named) && !is_cut {
        found.leave_out(UNNAMED);
    }
    // Without its sources, a statement that replaces a table would only end the edges of the one before.
    let has_sources = record.has("direct_objects_accessed") || record.has("base_objects_accessed");
    // The views as they were written, and the tables beneath them.
    let mut inputs = set_of(read.iter().flat_map(items).filter_map(|it| object(it, found)));
    let mut outputs = Vec::new();
    for (entry, node) in items(&modified).filter_map(|entry| Some((entry, object(entry, found)?))) {
        let fields = columns(entry, found);
        let lineage = json!({ "dataset": filters(&read, &fields, found), "fields": fields });
        outputs.push(Dataset::of(&node).facet(Facet::of("columnLineage", &lineage)?));
    }
    let ddl = record.nested("object_modified_by_ddl")?;
    let mut replaces = record.text(&["query_type"]).as_deref() == Some("CREATE_TABLE_AS_SELECT");
    let start = record.needed_time(&["query_start_time", "start_time"])?;
    views(&read, is_cut, start, found)?;
    move_schema(&ddl, start, found)?;
    // A statement that does the same, from which the columns follow.
    let mut moved = None;
    if holds_rows(&ddl)
        && let Some(node) = object(&ddl, found)
    {
        let named = |key: &str| property(&ddl, key).map(|name| found.table(name));
        match (ddl["operationType"].as_str(), named("objectName"), named("swapTargetName")) {
            (Some("DROP"), ..) => outputs = vec![Dataset::of(&node).lifecycle(Lifecycle::Drop)],
            (Some("UNDROP"), ..) => outputs = vec![Dataset::of(&node).lifecycle(Lifecycle::Alter)],
            (Some("ALTER"), Some(new), _) => {
                outputs = vec![renamed(&node, &new)?];
                moved = Some(format!("ALTER TABLE {} RENAME TO {}", node.name(), new.name()));
            }
            // A swap has a row for each of the two.
            (Some("ALTER"), _, Some(other)) => {
                moved = Some(format!("CREATE OR REPLACE TABLE {} CLONE {}", node.name(), other.name()));
                (inputs, outputs) = ([other].into(), vec![Dataset::of(&node)]);
            }
            (Some("CREATE" | "REPLACE"), ..) => {
                replaces |= outputs.iter().any(|it| it.node == node);
                found.event(typed(&node, &ddl, start)?)?;
            }
            _ => {}
        }
    }
    let spots = BlindSpots {
        namespace: outputs.first().map(|it| it.node.namespace().into()).unwrap_or_default(),
        cause: "Snowflake cut its record short".into(),
        from_anything: if is_cut {
            outputs.iter().map(|it| Named::of(&it.node)).collect()
        } else {
            Vec::new()
        },
        ..BlindSpots::default()
    };
    let objects = entries.iter().filter_map(|it| object(it, found).zip(it["objectId"].as_u64())).collect();
    Statement {
        objects,
        id: record
            .id(&["query_id"])?
            .ok_or_else(|| Error::invalid("query_id is missing; export that column too"))?,
        start,
        end: (EventType::Complete, record.time(&["end_time"])?.unwrap_or(start)),
        user: record.text(&["user_name"]),
        inputs,
        outputs,
        replaces: replaces && has_sources && !is_cut,
        job_facets: spots
            .to_facet()
            .into_iter()
            .chain(moved.map(|it| as_sql(it, found)).transpose()?)
            .collect(),
    }
    .record(found)
}

fn property<'a>(ddl: &'a Value, key: &str) -> Option<&'a str> {
    let property = &ddl["properties"][key];
    property["value"].as_str().or(property.as_str())
}

fn as_sql(query: String, found: &Found<'_>) -> Result<Facet> {
    let namespace = Some(found.import.namespace.into());
    SqlText { query, dialect: Some("snowflake".into()), namespace, ..SqlText::default() }.to_facet()
}

/// The event that says what an entry is.
fn typed(node: &Node, entry: &Value, time: Time) -> Result<Event> {
    let domain = entry["objectDomain"].as_str().unwrap_or_default().to_uppercase();
    Ok(described(node, [dataset_type(&domain)?], time))
}

/// Says which of the objects that a query `read` are views. If it read only one, that rests on the tables beneath.
fn views([direct, base]: &[Value; 2], is_cut: bool, time: Time, found: &mut Found<'_>) -> Result<()> {
    let named = Vec::from_iter(items(direct).filter_map(|it| Some((it, object(it, found)?))));
    for (entry, view) in &named {
        if holds_rows(entry)
            && !entry["objectDomain"].as_str().is_some_and(|it| it.eq_ignore_ascii_case("table"))
        {
            found.event(typed(view, entry, time)?)?;
            let beneath = set_of(items(base).filter_map(|it| object(it, found)).filter(|it| it != view));
            if named.len() == 1 && !is_cut && !beneath.is_empty() {
                let lineage = Facet::of("lineage", &json!({ "inputs": beneath }))?;
                found.event(described(view, [lineage], time))?;
            }
        }
    }
    Ok(())
}

/// A swap has a row for each of the two.
fn move_schema(ddl: &Value, time: Time, found: &mut Found<'_>) -> Result<()> {
    let is_schema =
        ddl["objectDomain"].as_str().is_some_and(|it| ["schema", "database"].contains(&&*it.to_lowercase()));
    if !is_schema || ddl["operationType"] != "ALTER" {
        return Ok(());
    }
    let swapped = property(ddl, "swapTargetName");
    let Some((from, to)) = ddl["objectName"].as_str().zip(swapped.or(property(ddl, "objectName"))) else {
        return Ok(());
    };
    let mut moves = vec![Move { from: Some(from.into()), to: to.into() }];
    if swapped.is_none() {
        moves.push(Move { from: None, to: from.into() });
    }
    let moves = SchemaMoves { namespace: found.import.namespace.into(), moves, has_run: true };
    let job = Node::job(&found.import.source, format!("move {from} to {to}"));
    found.event(described(&job, moves.to_facet(), time))
}

fn holds_rows(ddl: &Value) -> bool {
    let domain = ddl["objectDomain"].as_str().unwrap_or_default().to_lowercase();
    domain.ends_with("table") || domain.ends_with("view")
}

/// The columns that a query read and that give no field its values. They filter or join, and so bear on all.
fn filters(read: &[Value], fields: &Map<String, Value>, found: &Found<'_>) -> Vec<Value> {
    if fields.is_empty() {
        return Vec::new();
    }
    let mut seen = set_of(fields.values().flat_map(|it| items(&it["inputFields"])).map(Value::to_string));
    let mut filters = Vec::new();
    for entry in read.iter().flat_map(items) {
        for (table, column) in
            items(&entry["columns"]).filter_map(|it| object(entry, found).zip(it["columnName"].as_str()))
        {
            let mut input = json!({ "namespace": table.namespace(), "name": table.name(), "field": column });
            if seen.insert(input.to_string()) {
                input["transformations"] = json!([{ "type": "INDIRECT" }]);
                filters.push(input);
            }
        }
    }
    filters
}

/// The `fields` of a `columnLineage` facet.
fn columns(modified: &Value, found: &Found<'_>) -> Map<String, Value> {
    let source = |it: &Value| {
        let table = object(it, found)?;
        let field = it["columnName"].as_str()?;
        Some(json!({ "namespace": table.namespace(), "name": table.name(), "field": field }))
    };
    let column = |it: &Value| {
        let sources =
            Vec::from_iter(items(&it["directSources"]).chain(items(&it["baseSources"])).filter_map(source));
        let name = it["columnName"].as_str()?;
        (!sources.is_empty()).then(|| (name.to_owned(), json!({ "inputFields": sources })))
    };
    items(&modified["columns"]).filter_map(column).collect()
}
