//! What each aspect says, whole or as a patch.

use serde_json::{Value, json};

use super::entity::Entity;
use super::labels::Labels;
use super::proposal::{Proposal, node};
use crate::facets::{items, text};
use crate::model::{Kind, Node, Side, urn};
use crate::{Error, Result};

const COLUMNS: &str = "fineGrainedLineages";

/// The fields of an aspect that list edges, by side. Most have a twin with the same meaning.
fn lists(aspect: &str) -> &'static [(Side, &'static [&'static str])] {
    match aspect {
        "upstreamLineage" => {
            &[(Side::Inputs, &["upstreams"]), (Side::Outputs, &[]), (Side::Columns, &[COLUMNS])]
        }
        "dataJobInputOutput" => &[
            (Side::Inputs, &["inputDatasets", "inputDatasetEdges"]),
            (Side::Jobs, &["inputDatajobs", "inputDatajobEdges"]),
            (Side::Outputs, &["outputDatasets", "outputDatasetEdges"]),
            (Side::Columns, &[COLUMNS]),
        ],
        "chartInfo" => &[(Side::Inputs, &["inputs", "inputEdges"])],
        "dashboardInfo" => {
            &[(Side::Inputs, &["charts", "chartEdges", "datasets", "datasetEdges", "dashboards"])]
        }
        "inputFields" => &[(Side::Columns, &["fields"])],
        _ => &[],
    }
}

pub(super) fn apply(entity: &mut Entity, proposal: &Proposal) -> Result<()> {
    let Proposal { aspect, body, .. } = proposal;
    if proposal.is_patch {
        return items(body).try_for_each(|operation| patch(entity, aspect, operation));
    }
    let mut fields = lists(aspect).iter().flat_map(|it| it.1);
    // The other aspects have more than lineage, and may have none of it.
    let is_lineage = ["upstreamLineage", "dataJobInputOutput"].contains(&aspect.as_str());
    if is_lineage && *body != json!({}) && !fields.any(|field| body.get(field).is_some()) {
        return Err(Error::invalid("it has none of the lists of edges"));
    }
    // All is read first, so that a bad aspect changes nothing.
    let mut sides = Vec::new();
    for &(side, fields) in lists(aspect) {
        let edges =
            fields.iter().map(|field| edges(&entity.node, side, &body[field]).map_err(|it| it.within(field)));
        sides.push((side, edges.collect::<Result<Vec<_>>>()?.concat()));
    }
    for (side, edges) in sides {
        let change = entity.edges.entry(side).or_default();
        if !proposal.is_if_absent {
            change.clear();
        }
        change.set(edges, true);
    }
    if let Some(list) = Labels::of_aspect(aspect) {
        let change = entity.labels(list);
        if !proposal.is_if_absent {
            change.clear();
        }
        change.set(list.find(body, None), true);
    }
    let before = entity.facets.len();
    describe(entity, aspect, body)?;
    if proposal.is_if_absent {
        entity.fallbacks.extend(entity.facets.drain(before..));
    }
    Ok(())
}

fn describe(entity: &mut Entity, aspect: &str, body: &Value) -> Result<()> {
    let (platform, place) = urn::origin(entity.node.as_ref()).unwrap_or_default();
    let is_table = entity.node.kind() == Kind::Dataset && !["chart", "dashboard"].contains(&place);
    let is_model = platform == "dbt";
    match aspect {
        "status" => entity.is_removed = Some(body["removed"] == true),
        "siblings" => entity.siblings.extend(urns(&body["siblings"]).map(node).collect::<Result<Vec<_>>>()?),
        // What a model is in its warehouse, its sibling says.
        "subTypes" if is_table && !is_model => {
            entity.describe("datasetType", &json!({ "datasetType": body["typeNames"][0] }))?
        }
        "schemaMetadata" => {
            let mut seen = foldhash::HashSet::default();
            let fields = items(&body["fields"]).filter_map(|it| {
                let name = Some(urn::field_name(it["fieldPath"].as_str()?))
                    .filter(|name| seen.insert(name.clone()))?;
                Some(json!({ "name": name, "type": it["nativeDataType"], "description": it["description"] }))
            });
            entity.describe("schema", &json!({ "fields": Vec::from_iter(fields) }))?;
        }
        "chartInfo" | "dashboardInfo" | "dataJobInfo" | "datasetProperties" => {
            if entity.node.kind() == Kind::Dataset
                && let Some(kind) = aspect.strip_suffix("Info")
            {
                entity.describe("datasetType", &json!({ "datasetType": kind }))?;
            }
            let parts =
                [if is_table { &Value::Null } else { &body["name"] }, &body["title"], &body["description"]];
            if let Some(text) =
                parts.into_iter().filter_map(text).reduce(|title, more| format!("{title}: {more}"))
            {
                entity.describe("documentation", &json!({ "description": text }))?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// The URNs in a list, each alone or in the object of an edge.
fn urns(list: &Value) -> impl Iterator<Item = &str> {
    items(list).map(|it| {
        [it, &it["dataset"], &it["destinationUrn"], &it["string"]]
            .into_iter()
            .find_map(Value::as_str)
            .unwrap_or_default()
    })
}

/// The edges in one field of an aspect of `own`.
fn edges(own: &Node, side: Side, list: &Value) -> Result<Vec<(Node, Node)>> {
    /// One entry of the lineage of columns may pair many with many.
    const MAX_PAIRS: usize = 1_000_000;
    if !(list.is_null() || list.is_array()) {
        return Err(Error::invalid("expected a list"));
    } else if side != Side::Columns {
        return urns(list).map(|it| edge(own, side, it)).collect();
    }
    let mut pairs = Vec::new();
    for entry in items(list) {
        let columns =
            |list| urns(list).map(node).filter(|it| it.as_ref().map_or(true, |it| it.kind() == Kind::Column));
        let (sources, targets) = match entry["schemaFieldUrn"].as_str() {
            // A chart's field is named as the one that it shows, unless it says otherwise.
            Some(field) => {
                let source = node(field)?;
                let name = entry["schemaField"]["fieldPath"].as_str().map(urn::field_name);
                let target = own.clone().with_column(name.as_deref().or(source.column()).unwrap_or_default());
                (vec![source], vec![target])
            }
            None => (
                columns(&entry["upstreams"]).collect::<Result<Vec<_>>>()?,
                columns(&entry["downstreams"]).collect::<Result<_>>()?,
            ),
        };
        if pairs.len() + sources.len() * targets.len() > MAX_PAIRS {
            return Err(Error::invalid(format!(
                "it stands for more than {MAX_PAIRS} column edges; send fewer"
            )));
        }
        for (source, target) in
            sources.iter().flat_map(|source| targets.iter().map(move |target| (source, target)))
        {
            source.as_ref().validate_edge(target.as_ref())?;
            pairs.extend((source != target).then(|| (source.clone(), target.clone())));
        }
    }
    Ok(pairs)
}

fn edge(own: &Node, side: Side, urn: &str) -> Result<(Node, Node)> {
    let edge = if side == Side::Outputs { (own.clone(), node(urn)?) } else { (node(urn)?, own.clone()) };
    edge.0.as_ref().validate_edge(edge.1.as_ref()).map(|()| edge)
}

/// Older clients escape a URN in a path as they would in a URL.
fn path_key(part: &str) -> String {
    match part.starts_with("urn%3A") {
        true => percent_encoding::percent_decode_str(&part.replace('+', " ")).decode_utf8_lossy().into(),
        false => part.replace("~1", "/").replace("~0", "~"),
    }
}

/// One operation of a JSON Patch, whose path names items by their keys.
fn patch(entity: &mut Entity, aspect: &str, operation: &Value) -> Result<()> {
    let path = operation["path"].as_str().ok_or_else(|| Error::invalid("an operation has no path"))?;
    let path = Vec::from_iter(path.split('/').skip(1).map(path_key));
    let (value, adds) = match operation["op"].as_str() {
        Some(op @ ("add" | "replace" | "remove")) => (&operation["value"], op != "remove"),
        _ => return Err(Error::invalid(format!("op is {}; use add, replace or remove", operation["op"]))),
    };
    let Some((field, keys)) = path.split_first() else { return Ok(()) };
    if let Some(&(side, fields)) = lists(aspect).iter().find(|(_, fields)| fields.contains(&field.as_str())) {
        let own = &entity.node;
        let edges = match keys {
            [] => edges(own, side, value)?,
            [_, target, _, source] if side == Side::Columns => {
                edges(own, side, &json!([{ "upstreams": [source], "downstreams": [target] }]))?
            }
            // Older clients name only the target, and give its sources as the value.
            [_, target, ..] if side == Side::Columns => {
                edges(own, side, &json!([{ "upstreams": value, "downstreams": [target] }]))?
            }
            [_] if side == Side::Columns => Vec::new(),
            [urn, ..] => vec![edge(own, side, urn)?],
        };
        let change = entity.edges.entry(side).or_default();
        // To replace one of a side's several lists must not end the edges of the others.
        if keys.is_empty() && fields.len() <= 2 {
            change.clear();
        }
        change.set(edges, adds);
    } else if let Some(list) = Labels::of_aspect(aspect) {
        let column = match list {
            Labels::OfColumns | Labels::Edited => keys.first().map(String::as_str),
            Labels::Owners | Labels::Tags | Labels::Terms => None,
        };
        let named = keys.iter().find_map(|key| list.item(key));
        let change = entity.labels(list);
        if keys.is_empty() && ["owners", "tags", "terms"].contains(&field.as_str()) {
            change.clear();
        }
        change.set(
            named.map(|name| (name, column.map(urn::field_name))).into_iter().chain(list.find(value, column)),
            adds,
        );
    } else if adds && ["siblings", "removed"].contains(&field.as_str()) {
        describe(
            entity,
            aspect,
            &json!({ field: keys.first().map_or_else(|| value.clone(), |urn| json!([urn])) }),
        )?;
    }
    Ok(())
}
