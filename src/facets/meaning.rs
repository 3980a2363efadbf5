//! What the facets that bear on the graph say.

use serde::Deserialize;
use serde_json::{Value, json};

use super::json::{Faults, is, items, parse_json, text};
use super::{SqlText, lineage, size};
use crate::model::{Lifecycle, Meaning, NameType, Node, Partition};
use crate::{Error, Result};

/// Whether a facet's body says `"_deleted": true`.
pub(crate) fn is_deleted(json: &str) -> bool {
    #[derive(Deserialize)]
    struct Body {
        _deleted: bool,
    }
    json.contains("\"_deleted\":true") && serde_json::from_str(json).is_ok_and(|body: Body| body._deleted)
}

/// Flink gives each topic a symlink to a table of its own session, so unrelated jobs use the same names.
pub(crate) fn is_of_a_session(name: &str) -> bool {
    name.starts_with("default_catalog.default_database.")
}

impl Meaning {
    /// What a facet means, without the parts that lack their form. It also gives what is wrong with those.
    pub fn of(name: &str, json: &str) -> (Self, Vec<String>) {
        let read: fn(&Value, &mut Faults) -> Result<Option<Self>> = match name {
            _ if is_deleted(json) => return (Self::None, Vec::new()),
            "jobType" => job_type,
            "lifecycleStateChange" => lifecycle,
            "symlinks" => |facet, faults| Ok(Some(symlinks(facet, faults))),
            "columnLineage" => |facet, faults| Ok(lineage::columns(facet, faults)?.map(Self::Columns)),
            "lineage" => |facet, faults| Ok(lineage::explicit(facet, faults)?.map(Self::Explicit)),
            _ => return (unspecified(name, json).unwrap_or(Self::None), Vec::new()),
        };
        let mut faults = Faults::default();
        if let Err(error) = size::check_parts(name, json) {
            return (Self::None, vec![error.to_string()]);
        }
        let meaning = faults.within("", |faults| match parse_json(json)? {
            facet @ Value::Object(_) => read(&facet, faults),
            _ => Err(Error::invalid("expected an object; give it the form in the OpenLineage specification")),
        });
        (meaning.flatten().unwrap_or(Self::None), faults.found)
    }
}

fn job_type(facet: &Value, _: &mut Faults) -> Result<Option<Meaning>> {
    let streaming = ["STREAMING", "SERVICE"].iter().any(|word| is(&facet["processingType"], word));
    Ok(Some(Meaning::JobType { streaming, test: is(&facet["jobType"], "TEST") }))
}

fn lifecycle(facet: &Value, _: &mut Faults) -> Result<Option<Meaning>> {
    let change = &facet["lifecycleStateChange"];
    let previous = &facet["previousIdentifier"];
    if is(change, "RENAME") && !previous.is_null() {
        return Ok(Some(Meaning::RenamedFrom(
            dataset(previous).map_err(|error| error.within("previousIdentifier"))?,
        )));
    }
    Ok(Lifecycle::ALL.into_iter().find(|it| is(change, it.as_str())).map(Meaning::Lifecycle))
}

fn symlinks(facet: &Value, faults: &mut Faults) -> Meaning {
    let mut names = faults.each(facet, "identifiers", |it, _| {
        let types = [("TABLE", NameType::Table), ("LOCATION", NameType::Location)];
        Ok((
            dataset(it)?,
            types.into_iter().find(|(word, _)| is(&it["type"], word)).map_or(NameType::Other, |it| it.1),
        ))
    });
    names.retain(|(name, _)| !is_of_a_session(name.name()));
    Meaning::Symlinks(names)
}

fn dataset(identifier: &Value) -> Result<Node> {
    let parts = identifier["namespace"].as_str().zip(identifier["name"].as_str());
    let (namespace, name) =
        parts.ok_or_else(|| Error::invalid("a dataset lacks its namespace or its name; give both"))?;
    let node = Node::dataset(namespace, name);
    node.as_ref().validate().map(|()| node)
}

/// The partitions of a `subset`, unless it also stands for rows that are in none of them.
fn partitions(facet: &Value) -> Option<Vec<Partition>> {
    let mut conditions = ["inputCondition", "outputCondition", "condition"].iter().map(|key| &facet[key]);
    let partition = |it: &Value| {
        let dimensions = it["dimensions"].as_object().into_iter().flatten();
        let values = Vec::from_iter(
            dimensions.map(|(key, value)| (key, text(value).unwrap_or_else(|| value.to_string()))),
        );
        let by_values = Partition::parse(&Partition::text_of(
            values.iter().map(|(key, value)| (key.as_str(), value.as_str())),
        ));
        // The identifier has the dimensions in the table's own order.
        let as_named = text(&it["identifier"])
            .map(|it| Partition::parse(&it))
            .filter(|it| values.is_empty() || *it == by_values);
        Some(as_named.unwrap_or(by_values)).filter(|it| !it.is_whole())
    };
    items(&conditions.find(|it| it["type"] == "partition")?["partitions"]).map(partition).collect()
}

/// The facets whose form varies, or that no specification fixes. Another form of one is no fault.
fn unspecified(name: &str, json: &str) -> Option<Meaning> {
    let facet = || size::parsed(name, json);
    match name {
        "parent" | "parentRun" => {
            let facet = facet()?;
            let job = facet["job"]["namespace"].as_str().zip(facet["job"]["name"].as_str());
            Some(Meaning::Parent(
                text(&facet["run"]["runId"])?,
                job.map(|(namespace, name)| Node::job(namespace, name)),
            ))
        }
        "subset" if json.contains(r#""type":"partition""#) => {
            Some(Meaning::Partitions(partitions(&facet()?).unwrap_or_default()))
        }
        SqlText::NAME => Some(Meaning::Sql),
        "dbt_node" => facet()?["unique_id"].as_str().map(|id| Meaning::DbtNode(id.into())),
        "dbt_exposures" => {
            let exposure = |it: &Value| {
                let id =
                    text(&it["unique_id"]).filter(|id| Node::dataset("", id).as_ref().validate().is_ok())?;
                Some((id, json!({ "type": it["type"], "name": it["name"], "url": it["url"] }).to_string()))
            };
            Some(Meaning::Exposures(items(&facet()?["exposures"]).filter_map(exposure).collect()))
        }
        "tags" if json.contains("\"DBT") => {
            let facet = facet()?;
            let tags =
                items(&facet["tags"]).filter(|tag| ["DBT", "DBT_META"].iter().any(|it| tag["source"] == *it));
            Some(Meaning::DbtTags(json!({ "tags": Vec::from_iter(tags) }).to_string()))
        }
        _ => None,
    }
}
