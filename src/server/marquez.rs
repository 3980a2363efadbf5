//! The graph around a node, in the form that Marquez's clients read.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::refusal::Refusal;
use super::service::Service;
use crate::api::{Context, Reply, TimeText};
use crate::{Cut, Direction, Kind, Node, NodeId, Snapshot, Time};

/// Finds the graph around a node, in Marquez's form.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GraphRequest {
    /// dataset:NAMESPACE:NAME or job:NAMESPACE:NAME.
    node_id: String,
    /// Hops each way; 20 by default.
    depth: Option<u32>,
    /// As of this time; now by default.
    at: Option<TimeText>,
}

#[derive(Serialize, JsonSchema)]
pub struct Graph {
    /// The nodes, each with id, type, data, inEdges and outEdges.
    graph: Vec<Value>,
    at: Time,
    cut: Option<Cut>,
}

/// The nodes that feed one, and those that it feeds.
#[derive(Default)]
struct Around {
    sources: Vec<Node>,
    targets: Vec<Node>,
}

pub async fn graph(
    service: State<Arc<Service>>,
    request: Result<Query<GraphRequest>, QueryRejection>,
) -> Result<Json<Reply<Graph>>, Refusal> {
    let Query(request) = request.map_err(Refusal::bad)?;
    service.ask(move |snapshot, context| answer(&request, snapshot, context).map(Json)).await
}

fn answer(request: &GraphRequest, snapshot: &Snapshot, context: &Context) -> Result<Reply<Graph>, Refusal> {
    let (at, cap) = (context.time("at", &request.at)?, context.cap(usize::MAX));
    let (start, view) = (find(snapshot, &request.node_id)?, snapshot.at(at).cancel_on(&context.cancel));
    let (mut nodes, mut cut) = (BTreeMap::<Node, Around>::new(), None::<Cut>);
    for direction in [Direction::Upstream, Direction::Downstream] {
        let answer = view
            .traverse(direction, start)
            .depth(request.depth.unwrap_or(20))
            .limit(cap.div_ceil(2))
            .run()?;
        let graph = answer.subgraph()?;
        cut = cut.max(answer.cut());
        graph.nodes().iter().for_each(|node| _ = nodes.entry(node.clone()).or_default());
        for [source, target] in graph.edges().iter().map(|&(a, b)| [a, b].map(|at| &graph.nodes()[at])) {
            nodes.entry(source.clone()).or_default().targets.push(target.clone());
            nodes.entry(target.clone()).or_default().sources.push(source.clone());
        }
    }
    let graph = nodes.into_iter().map(|(node, around)| entry(snapshot, &node, around, at));
    Ok(Reply::new(Graph { graph: graph.collect::<Result<_, _>>()?, at, cut }, snapshot))
}

/// Namespaces and names may both hold colons, so each is tried as the one between them.
fn find(snapshot: &Snapshot, node_id: &str) -> Result<NodeId, Refusal> {
    let (kind, rest) = node_id
        .split_once(':')
        .filter(|(kind, _)| ["dataset", "job"].contains(kind))
        .ok_or_else(|| Refusal::bad("nodeId: write dataset:NAMESPACE:NAME or job:NAMESPACE:NAME"))?;
    let mut found = Vec::new();
    for (namespace, name) in rest.match_indices(':').map(|(at, _)| (&rest[..at], &rest[at + 1..])) {
        found.extend(snapshot.id(&if kind == "job" {
            Node::job(namespace, name)
        } else {
            Node::dataset(namespace, name)
        })?);
    }
    found.dedup();
    match found[..] {
        [id] => Ok(id),
        [] => Err(Refusal::new(StatusCode::NOT_FOUND, format!("there is no {node_id}"))),
        _ => Err(Refusal::bad(format!(
            "{node_id} names several nodes; use /api/v1/downstream or /api/v1/upstream"
        ))),
    }
}

fn id(node: &Node) -> String {
    format!("{}:{}:{}", node.kind(), node.namespace(), node.name())
}

fn entry(snapshot: &Snapshot, node: &Node, mut around: Around, at: Time) -> Result<Value, Refusal> {
    for nodes in [&mut around.sources, &mut around.targets] {
        nodes.sort_unstable();
        nodes.dedup();
    }
    let named = |node: &Node| json!({ "namespace": node.namespace(), "name": node.name() });
    let datasets =
        |nodes: &[Node]| Value::from_iter(nodes.iter().filter(|it| it.kind() == Kind::Dataset).map(named));
    let edge = |origin, destination| json!({ "origin": id(origin), "destination": id(destination) });
    let mut data = json!({ "id": named(node), "namespace": node.namespace(), "name": node.name() });
    if let Some(about) = snapshot.id(node)?.map(|id| snapshot.describe(id, at)).transpose()? {
        let tags = about.tags.iter().filter(|tag| tag.column.is_none()).map(ToString::to_string);
        (data["tags"], data["description"], data["updatedAt"]) =
            (tags.collect(), json!(about.description), json!(about.last_seen));
        if node.kind() == Kind::Job {
            (data["type"], data["inputs"], data["outputs"]) =
                ("BATCH".into(), datasets(&around.sources), datasets(&around.targets));
        } else {
            (data["type"], data["physicalName"], data["fields"]) =
                ("DB_TABLE".into(), node.name().into(), json!(about.schema));
        }
    }
    Ok(json!({
        "id": id(node),
        "type": node.kind().as_str().to_uppercase(),
        "data": data,
        "inEdges": Value::from_iter(around.sources.iter().map(|source| edge(source, node))),
        "outEdges": Value::from_iter(around.targets.iter().map(|target| edge(node, target))),
    }))
}
