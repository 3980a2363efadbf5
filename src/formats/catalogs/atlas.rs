//! The answer of Apache Atlas, or of Microsoft Purview, to a request for an entity's lineage.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::describe::located_at;
use super::import::Found;
use crate::facets::{Profile, items};
use crate::formats::record::Record;
use crate::model::{Dataset, Event, Facet, Kind, Node};
use crate::naming::at_url;
use crate::{Error, Result};

const DELETED: &str = "the edges of entities that are deleted were left out";
const UNMAPPED: &str = "some columnMapping could not be read, so the lineage of columns is incomplete";

pub(in crate::formats) fn read(record: &Record, found: &mut Found<'_>) -> Result<()> {
    let entities = record.nested("guidEntityMap")?;
    if !(entities.is_object() || entities.is_null()) {
        return Err(Error::invalid("guidEntityMap: this must be a JSON object"));
    }
    let mut edges = Vec::new();
    for relation in record.list("relations")? {
        let ends =
            ["fromEntityId", "toEntityId"].map(|end| &entities[relation[end].as_str().unwrap_or_default()]);
        if ends.iter().any(|entity| entity["status"] == "DELETED") {
            found.doubt(DELETED);
        } else {
            edges.push((node(ends[0], found)?, node(ends[1], found)?));
        }
    }
    // The process between two columns is no node.
    let mut sources = BTreeMap::<_, Vec<_>>::new();
    for (source, target) in &edges {
        sources.entry(target).or_default().push(source);
    }
    for (source, target) in &edges {
        match [source, target].map(Node::kind) {
            [Kind::Column, Kind::Job] => {}
            [Kind::Job, Kind::Column] => {
                let columns = sources.get(source).into_iter().flatten();
                for column in columns.filter(|it| it.kind() == Kind::Column) {
                    found.edge(column, target, None)?;
                }
            }
            _ => found.edge(source, target, None)?,
        }
    }
    let entities = entities.as_object().into_iter().flat_map(|it| it.values());
    for entity in entities.filter(|it| it["status"] != "DELETED") {
        let Ok(node) = node(entity, found) else { continue };
        if node.kind() == Kind::Dataset {
            found.event(Event::dataset(described(entity, &node)?, found.time()))?;
        } else if let Some(mapping) =
            entity["attributes"]["columnMapping"].as_str().filter(|it| !it.is_empty())
        {
            let inputs = sources.get(&node).map_or(&[][..], Vec::as_slice);
            match serde_json::from_str(mapping) {
                Ok(mapping) => items(&mapping).try_for_each(|it| columns(it, inputs, found))?,
                Err(_) => found.doubt(UNMAPPED),
            }
        }
    }
    Ok(())
}

/// An answer does not say which types are processes, but their names do.
fn node(entity: &Value, found: &Found<'_>) -> Result<Node> {
    const OF_PROCESSES: [&str; 9] = [
        "process",
        "application",
        "operation",
        "activity",
        "pipeline",
        "job",
        "notebook",
        "task",
        "column_lineage",
    ];
    let name = entity["attributes"]["qualifiedName"].as_str();
    let name = name.ok_or_else(|| {
        Error::invalid("a relation names an entity that has no qualifiedName in guidEntityMap")
    })?;
    let kind = entity["typeName"].as_str().unwrap_or_default().to_lowercase();
    let is_process =
        OF_PROCESSES.iter().any(|it| kind.contains(it)) || entity["attributes"]["columnMapping"].is_string();
    if is_process {
        return Ok(Node::job(&found.import.source, name));
    }
    let scheme = ["kafka", "hbase"].into_iter().find(|it| kind.starts_with(it)).unwrap_or("hive");
    let whole = table(name, scheme, found);
    let column = whole.name().rsplit_once('#').or(whole.name().rsplit_once('.'));
    Ok(match column {
        Some((table, column)) if kind.ends_with("_column") => {
            Node::dataset(whole.namespace(), table).with_column(column)
        }
        _ => whole,
    })
}

/// By OpenLineage's conventions, as far as a qualified name allows. One that only names a cluster gets the `scheme`.
fn table(name: &str, scheme: &str, found: &Found<'_>) -> Node {
    let in_lake = || {
        let (host, path) = name.strip_prefix("https://")?.split_once('/')?;
        if !host.ends_with(".dfs.core.windows.net") {
            return None;
        }
        let (container, path) = path.split_once('/')?;
        at_url(&format!("abfss://{container}@{host}/{path}"))
    };
    let in_cluster = || {
        name.rsplit_once('@').map(|(table, cluster)| Node::dataset(format!("{scheme}://{cluster}"), table))
    };
    let url = match name.rsplit_once('@') {
        Some((url, _)) if name.starts_with("hdfs://") => url,
        _ => name,
    };
    in_lake().or_else(|| at_url(url)).or_else(in_cluster).unwrap_or_else(|| found.table(name))
}

fn described(entity: &Value, node: &Node) -> Result<Dataset> {
    let mut dataset = Dataset::of(node);
    let attributes = &entity["attributes"];
    let [of_owners, of_tags, ..] = Profile::OF_CATALOGS;
    if let Some(names) = entity["classificationNames"].as_array() {
        let tags = Vec::from_iter(names.iter().map(|key| json!({ "key": key, "value": "true" })));
        dataset = dataset.facet(Facet::of(of_tags, &json!({ "tags": tags }))?);
    }
    if let Some(owner) = attributes["owner"].as_str() {
        dataset = dataset.facet(Facet::of(of_owners, &json!({ "owners": [{ "name": owner }] }))?);
    }
    // So that the name in the catalog finds it too.
    if let Some(url) = attributes["qualifiedName"]
        .as_str()
        .filter(|it| it.starts_with("https://"))
        .and_then(at_url)
        .filter(|url| url != node)
    {
        dataset = dataset.facet(located_at(&url)?);
    }
    Ok(dataset)
}

fn columns(mapping: &Value, inputs: &[&Node], found: &mut Found<'_>) -> Result<()> {
    fn ends(pair: &Value) -> Option<(&str, &str)> {
        pair["Source"].as_str().zip(pair["Sink"].as_str())
    }
    let Some((source, sink)) = ends(&mapping["DatasetMapping"]) else {
        found.doubt(UNMAPPED);
        return Ok(());
    };
    let sources = if source == "*" {
        inputs.iter().map(|&it| it.clone()).collect()
    } else {
        vec![table(source, "hive", found)]
    };
    let sink = table(sink, "hive", found);
    for (from, to) in items(&mapping["ColumnMapping"]).filter_map(ends) {
        for source in &sources {
            found.edge(&source.clone().with_column(from), &sink.clone().with_column(to), None)?;
        }
    }
    Ok(())
}
