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
use crate::api::parameters::{Holds, Parameter, Parameters, Place};
use crate::api::{Context, Reply, TimeText};
use crate::facets::Profile;
use crate::model::{make_set, sorted};
use crate::query::FacetReader;
use crate::storage::Record;
use crate::storage::schema::{Basis, CLAIMS, Claim};
use crate::{Cut, Direction, Kind, Node, NodeId, NodeSet, Run, RunState, Snapshot, Time, View};

/// At how many of its last dots a name is tried as that of a parent and a child.
const MAX_DOTS: usize = 16;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GraphRequest {
    node_id: String,
    depth: Option<u32>,
    at: Option<TimeText>,
}

/// Those of a [`GraphRequest`], whose names are Marquez's.
pub fn parameters() -> Parameters {
    let parameter =
        |name, about, place, holds| Parameter { name, about, place, holds, is_list: false, label: None };
    let list = vec![
        parameter("nodeId", "dataset:NAMESPACE:NAME or job:NAMESPACE:NAME.", Place::Required, Holds::Text),
        parameter("depth", "Hops each way; 20 by default.", Place::Keyword, Holds::Count),
        parameter("at", "As of this time; now by default.", Place::Keyword, Holds::Time),
    ];
    Parameters { about: "Finds the graph around a node, in Marquez's form.", list }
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
    service.ask(move |store, context| answer(&request, &store.latest()?, context).map(Json)).await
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
    let graph = nodes.into_iter().map(|(node, around)| entry(view, &node, around));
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
    if found.is_empty() && kind == "job" {
        found.extend(children_named(snapshot, rest)?);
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

/// Marquez calls a job whose run has a parent `PARENT.CHILD`.
fn children_named(snapshot: &Snapshot, text: &str) -> crate::Result<Vec<NodeId>> {
    let mut found = Vec::new();
    for (namespace, name) in text.match_indices(':').map(|(at, _)| (&text[..at], &text[at + 1..])) {
        for (dot, _) in name.rmatch_indices('.').take(MAX_DOTS) {
            let Some(id) = snapshot.id(&Node::job(namespace, &name[dot + 1..]))? else { continue };
            let parent = snapshot.latest_runs(id, Time::MAX.previous())?.pop().and_then(|run| run.parent_job);
            let fits = |parent: Node| format!(".{}", &name[..dot]).ends_with(&format!(".{}", parent.name()));
            found.extend(parent.is_some_and(fits).then_some(id));
        }
    }
    Ok(found)
}

fn id(node: &Node) -> String {
    format!("{}:{}:{}", node.kind(), node.namespace(), node.name())
}

fn named(node: &Node) -> Value {
    json!({ "namespace": node.namespace(), "name": node.name() })
}

fn entry(view: View<'_>, node: &Node, mut around: Around) -> crate::Result<Value> {
    [&mut around.sources, &mut around.targets].into_iter().for_each(make_set);
    let edge = |origin, destination| json!({ "origin": id(origin), "destination": id(destination) });
    Ok(json!({
        "id": id(node),
        "type": node.kind().as_str().to_uppercase(),
        "data": view.snapshot.id(node)?.map(|id| data(view, id)).transpose()?,
        "inEdges": Value::from_iter(around.sources.iter().map(|source| edge(source, node))),
        "outEdges": Value::from_iter(around.targets.iter().map(|target| edge(node, target))),
    }))
}

impl View<'_> {
    /// The datasets that a job reads or writes, with those between which it claims an edge that passes it by.
    fn datasets_of(self, job: NodeId, direction: Direction) -> crate::Result<NodeSet> {
        let (pinned, at) = (self.graph().pin(), self.last_instant());
        let mut ends = Vec::from_iter(self.open(pinned.hops(direction, job, at)?).map(|(peer, _)| peer));
        for claim in CLAIMS
            .open(&self.graph().txn)
            .scan(Claim { claimant: job, ..Claim::MIN }, |it| it.claimant == job)
        {
            let claim = claim?;
            ends.extend(
                (claim.is_listed() && claim.basis != Basis::Hidden && claim.interval().contains(at))
                    .then_some(direction.orient(claim.source, claim.target).1),
            );
        }
        ends.into_iter().filter(|id| id.kind() == Kind::Dataset).map(|id| pinned.resolve(id)).collect()
    }
}

/// Marquez's Java client tells a job from a dataset by its keys, so neither has one of the other's.
fn data(view: View<'_>, id: NodeId) -> crate::Result<Value> {
    let (snapshot, at) = (view.snapshot, view.last_instant());
    let about = snapshot.describe(id, at)?;
    let (node, created) = (&about.node, FacetReader::new(snapshot).first_seen(id)?.unwrap_or(at));
    let mut data = json!({
        "id": named(node),
        "namespace": node.namespace(),
        "name": node.name(),
        "description": about.description,
        "tags": Value::from_iter(about.tags.iter().filter(|tag| tag.column.is_none()).map(ToString::to_string)),
        "createdAt": created,
        "updatedAt": about.last_seen.unwrap_or(created),
    });
    let own = if id.kind() == Kind::Job {
        let run = snapshot.latest_runs(id, at)?.pop();
        let parent = run.as_ref().and_then(|run| run.parent_job.as_ref());
        let simple = parent.and_then(|parent| node.name().strip_prefix(parent.name())?.strip_prefix('.'));
        let datasets = |direction| -> crate::Result<Value> {
            Ok(sorted(view.datasets_of(id, direction)?.into_iter().map(|it| snapshot.node(it)))?
                .iter()
                .map(named)
                .collect())
        };
        json!({
            "type": if run.as_ref().is_some_and(|run| run.streaming) { "STREAM" } else { "BATCH" },
            "simpleName": simple.unwrap_or(node.name()),
            "inputs": datasets(Direction::Upstream)?,
            "outputs": datasets(Direction::Downstream)?,
            "latestRun": run.as_ref().map(|run| latest_run(run, at)),
        })
    } else {
        let source = Profile::new(&about.facets).source_name().unwrap_or_else(|| "default".into());
        json!({ "type": "DB_TABLE", "physicalName": node.name(), "sourceName": source, "fields": about.schema })
    };
    own.as_object().into_iter().flatten().for_each(|(key, value)| data[key] = value.clone());
    Ok(data)
}

fn latest_run(run: &Run, at: Time) -> Value {
    let ended = run.ended.filter(|&ended| ended <= at);
    let state = match run.state {
        RunState::Completed if ended.is_some() => "COMPLETED",
        RunState::Failed if ended.is_some() => "FAILED",
        RunState::Aborted if ended.is_some() => "ABORTED",
        _ => "RUNNING",
    };
    json!({
        "id": run.id,
        "state": state,
        "createdAt": run.started,
        "updatedAt": run.last_seen.min(at),
        "startedAt": run.started,
        "endedAt": ended,
        "durationMs": ended.map(|ended| ended.since(run.started).as_millis() as u64),
    })
}
