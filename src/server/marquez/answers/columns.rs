//! Column lineage, without the edges of filters and join keys, which a client would draw as if values went by them.

use std::collections::{BTreeMap, BTreeSet};

use lineagedb::catalog::Field;
use lineagedb::graph::Label;
use lineagedb::{Direction, Kind, Node, NodeId, Time};
use serde_json::{Value, json};

use super::asking::{Asking, merged};
use super::{Failure, Outcome, datasets, graph, jobs};

fn node_id(column: &Node) -> String {
    format!("datasetField:{}:{}:{}", column.namespace(), column.name(), column.column().unwrap_or_default())
}

fn columns_of(asking: &Asking<'_>, dataset: NodeId) -> Outcome<Vec<NodeId>> {
    let mut ids = Vec::new();
    for column in asking.snapshot.columns(dataset)? {
        ids.extend(asking.snapshot.id(&column)?);
    }
    Ok(ids)
}

/// The columns from which one is made, by name.
fn inputs(asking: &Asking<'_>, column: NodeId) -> Outcome<BTreeMap<Node, (NodeId, Label)>> {
    let mut inputs = BTreeMap::new();
    for edge in asking.view.avoid(Label::INDIRECT).edges(column, Direction::Upstream)? {
        let (_, label) = inputs.entry(asking.snapshot.node(edge.peer)?).or_insert((edge.peer, edge.label));
        *label = edge.label.min(*label);
    }
    Ok(inputs)
}

fn field(column: &Node, label: Option<Label>) -> Value {
    json!({
        "namespace": column.namespace(),
        "dataset": column.name(),
        "field": column.column(),
        "transformationType": label.map(|it| it.to_string().to_uppercase()),
        "transformationDescription": null,
    })
}

/// Each column that has inputs, with those. Nothing if none has.
pub fn of_dataset(asking: &Asking<'_>, dataset: NodeId) -> Outcome<Option<Vec<Value>>> {
    let mut all = Vec::new();
    for column in columns_of(asking, dataset)? {
        let inputs = Vec::from_iter(inputs(asking, column)?.iter().map(|(node, it)| field(node, Some(it.1))));
        if !inputs.is_empty() {
            all.push(json!({ "name": asking.snapshot.node(column)?.column(), "inputFields": inputs }));
        }
    }
    Ok((!all.is_empty()).then_some(all))
}

/// The node of a `nodeId` that has no version.
fn find(asking: &Asking<'_>, text: &str) -> Outcome<Option<(NodeId, Option<String>)>> {
    match text.split_once(':') {
        Some(("dataset", rest)) => Ok(asking.find_by_id(Kind::Dataset, rest)?.map(|id| (id, None))),
        Some(("job", rest)) => Ok(asking.find_by_id(Kind::Job, rest)?.map(|id| (id, None))),
        Some(("datasetField", rest)) => {
            for (colon, _) in rest.rmatch_indices(':').take(8) {
                if let Some(id) = asking.find_by_id(Kind::Dataset, &rest[..colon])? {
                    return Ok(Some((id, Some(rest[colon + 1..].into()))));
                }
            }
            Ok(None)
        }
        _ => Err(Failure::bad("nodeId: write dataset:N:D, datasetField:N:D:F or job:N:J")),
    }
}

/// When a version of a dataset or of a job was the latest, at the last.
fn time_of(asking: &Asking<'_>, node: NodeId, version: &str) -> Outcome<Time> {
    let run = match node.kind() {
        Kind::Job => {
            let mut runs = asking.runs()?.of(node).run()?.runs.into_iter();
            let run = runs.find(|run| jobs::job_version(run) == version);
            Some(run.ok_or_else(|| Failure::missing(format_args!("version {version}")))?)
        }
        _ => datasets::writer_of(asking, node, version)?,
    };
    Ok(run.map_or(asking.at, |run| run.last_seen.min(asking.at)))
}

pub fn graph(asking: &Asking<'_>) -> Outcome {
    let text = asking.request.text("nodeId").unwrap_or_default();
    if let Some((name, version)) = text.rsplit_once('#')
        && let Some((node, column)) = find(asking, name)?
        && find(asking, text)?.is_none_or(|(_, column)| column.is_some())
    {
        let then = Asking::at(asking.snapshot, asking.request, Some(time_of(asking, node, version)?))?;
        return graph_from(&then, node, column);
    }
    let (node, column) = find(asking, text)?.ok_or_else(|| Failure::missing(text))?;
    graph_from(asking, node, column)
}

fn graph_from(asking: &Asking<'_>, node: NodeId, column: Option<String>) -> Outcome {
    let Asking { snapshot, request, .. } = *asking;
    let view = asking.view.avoid(Label::INDIRECT);
    let mut starts = Vec::new();
    match (node.kind(), column) {
        (_, Some(column)) => starts.extend(snapshot.id(&snapshot.node(node)?.with_column(column))?),
        (Kind::Job, None) => {
            for output in view.datasets_of(node, Direction::Downstream)? {
                starts.extend(columns_of(asking, output)?);
            }
        }
        (_, None) => starts = columns_of(asking, node)?,
    }
    let depth = u32::try_from(request.count("depth", 20)?).unwrap_or(u32::MAX);
    let goes_down = request.choice("withDownstream", &[("true", true), ("false", false)])? == Some(true);
    let mut found = BTreeSet::from_iter(starts.iter().copied());
    let mut cut = None;
    for direction in [Direction::Upstream].into_iter().chain(goes_down.then_some(Direction::Downstream)) {
        let answer =
            view.traverse(direction, starts.iter().copied()).depth(depth).limit(request.most / 2).run()?;
        found.extend(answer.ids());
        cut = cut.max(answer.cut());
    }

    let mut columns = BTreeMap::<Node, Column>::new();
    for &id in &found {
        let target = snapshot.node(id)?;
        for (source, (_, label)) in inputs(asking, id)?.into_iter().filter(|(_, it)| found.contains(&it.0)) {
            columns.entry(source.clone()).or_default().outputs.push(target.clone());
            columns.entry(target.clone()).or_default().inputs.push((source, label));
        }
    }
    let mut tables = Tables { asking, known: BTreeMap::new() };
    let graph =
        columns.iter().map(|(node, column)| column.entry(node, &mut tables)).collect::<Outcome<Vec<_>>>()?;
    Ok(merged(graph::envelope(asking, cut)?, json!({ "graph": graph })))
}

#[derive(Default)]
struct Column {
    inputs: Vec<(Node, Label)>,
    outputs: Vec<Node>,
}

impl Column {
    /// Marquez gives a column as the origin of all its edges, whichever way data goes.
    fn entry(&self, node: &Node, tables: &mut Tables<'_>) -> Outcome {
        let id = node_id(node);
        let edge = |other: &Node| json!({ "origin": id, "destination": node_id(other) });
        let mut inputs = Vec::new();
        for (input, label) in &self.inputs {
            inputs.push(merged(field(input, Some(*label)), json!({ "datasetVersion": tables.of(input)?.0 })));
        }
        let (version, schema) = tables.of(node)?;
        let own =
            schema.iter().find(|it| node.column().is_some_and(|name| name.eq_ignore_ascii_case(&it.name)));
        let more = json!({ "datasetVersion": version, "fieldType": own.map(|it| &it.data_type), "inputFields": inputs });
        Ok(json!({
            "id": id,
            "type": "DATASET_FIELD",
            "data": merged(field(node, self.inputs.iter().map(|it| it.1).min()), more),
            "inEdges": Value::from_iter(self.inputs.iter().map(|it| edge(&it.0))),
            "outEdges": Value::from_iter(self.outputs.iter().map(edge)),
        }))
    }
}

/// The version and the schema of each dataset, read once.
struct Tables<'a> {
    asking: &'a Asking<'a>,
    known: BTreeMap<Node, (String, Vec<Field>)>,
}

impl Tables<'_> {
    fn of(&mut self, column: &Node) -> Outcome<&(String, Vec<Field>)> {
        let Asking { snapshot, at, .. } = *self.asking;
        let table = Node::dataset(column.namespace(), column.name());
        if !self.known.contains_key(&table) {
            let id = snapshot.id(&table)?.ok_or_else(|| Failure::missing(&table))?;
            let about = (datasets::version_at(self.asking, id, at)?, snapshot.describe(id, at)?.schema);
            self.known.insert(table.clone(), about);
        }
        Ok(&self.known[&table])
    }
}
