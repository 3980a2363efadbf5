//! Datasets and their versions. A version has the id of the run that wrote it.

use lineagedb::catalog::{Description, Field, Tag};
use lineagedb::runs::{Run, RunState};
use lineagedb::{Kind, Node, NodeId, Time};
use serde_json::{Value, json};

use super::asking::{Asking, facets_by_name, merged, uuid_of};
use super::{Failure, Outcome, columns, jobs};

pub fn list(asking: &Asking<'_>) -> Outcome {
    let slice = asking.request.slice(100)?;
    let page = asking.nodes_in_namespace(Kind::Dataset).page(&slice.paging())?;
    if page.total == 0 {
        asking.check_namespace()?;
    }
    let mut datasets = Vec::new();
    for node in page.items.iter().take(slice.limit) {
        datasets.extend(asking.snapshot.id(node)?.map(|id| whole(asking, id)).transpose()?);
    }
    Ok(json!({ "datasets": datasets, "totalCount": page.total }))
}

pub fn one(asking: &Asking<'_>) -> Outcome {
    whole(asking, asking.named()?)
}

pub fn id(node: &Node) -> Value {
    json!({ "namespace": node.namespace(), "name": node.name() })
}

/// Those of the node itself, or of one column, by name.
pub fn tags(about: &Description, column: Option<&str>) -> Vec<String> {
    let is_its = |tag: &&Tag| match (&tag.column, column) {
        (Some(tagged), Some(column)) => tagged.eq_ignore_ascii_case(column),
        (tagged, column) => tagged.is_none() && column.is_none(),
    };
    about.tags.iter().filter(is_its).map(Tag::to_string).collect()
}

fn fields(about: &Description, schema: &[Field]) -> Value {
    let field = |it: &Field| json!({ "name": it.name, "type": it.data_type, "description": it.description, "tags": tags(about, Some(&it.name)) });
    schema.iter().map(field).collect()
}

pub fn source_name(facets: &Value) -> &str {
    facets["dataSource"]["name"].as_str().unwrap_or("default")
}

/// What a dataset, its versions and its node in a graph all have.
fn common(about: &Description, facets: &Value) -> Value {
    let node = &about.node;
    json!({
        "id": id(node),
        "type": "DB_TABLE",
        "name": node.name(),
        "physicalName": node.name(),
        "namespace": node.namespace(),
        "sourceName": source_name(facets),
        "fields": fields(about, &about.schema),
        "tags": tags(about, None),
        "description": about.description,
    })
}

/// Each job that tests a dataset sends a facet of its own, and a client reads one.
fn facets(asking: &Asking<'_>, dataset: NodeId, about: &Description) -> Outcome {
    const TESTS: &str = "dataQualityAssertions";
    let mut all = facets_by_name(&about.facets);
    for report in asking.view.assertions(dataset)? {
        let report = facets_by_name([&report])[TESTS].take();
        match (all[TESTS]["assertions"].as_array(), report["assertions"].as_array()) {
            (Some(earlier), Some(more)) => all[TESTS]["assertions"] = [&earlier[..], more].concat().into(),
            (None, Some(_)) => all[TESTS] = report,
            (_, None) => {}
        }
    }
    Ok(all)
}

/// The last run to complete a write of it by `time`.
fn last_write(asking: &Asking<'_>, dataset: NodeId, time: Time) -> Outcome<Option<Run>> {
    let runs = asking.runs()?.of(dataset).state(RunState::Completed).ended_by(time);
    Ok(runs.limit(1).run()?.runs.pop())
}

/// That of a dataset which no run has written.
fn first_version(node: &Node) -> String {
    uuid_of(&[node.namespace(), node.name()])
}

pub fn version_at(asking: &Asking<'_>, dataset: NodeId, time: Time) -> Outcome<String> {
    Ok(last_write(asking, dataset, time)?
        .map_or(first_version(&asking.snapshot.node(dataset)?), |run| run.id))
}

/// As a node of a graph has it.
pub fn brief(asking: &Asking<'_>, dataset: NodeId) -> Outcome {
    let about = asking.snapshot.describe(dataset, asking.at)?;
    let facets = facets(asking, dataset, &about)?;
    let lifetime = asking.lifetime(dataset)?;
    let write = last_write(asking, dataset, asking.at)?;
    let more = json!({
        "createdAt": lifetime.start(),
        "updatedAt": write.as_ref().and_then(|run| run.ended).max(Some(*lifetime.end())),
        "lastModifiedAt": write.as_ref().and_then(|run| run.ended),
        "lastLifecycleState": facets["lifecycleStateChange"]["lifecycleStateChange"],
        "currentVersion": write.map_or_else(|| first_version(&about.node), |run| run.id),
        "deleted": about.dropped,
        "facets": facets,
    });
    Ok(merged(common(&about, &more["facets"]), more))
}

pub fn whole(asking: &Asking<'_>, dataset: NodeId) -> Outcome {
    Ok(merged(brief(asking, dataset)?, json!({ "columnLineage": columns::of_dataset(asking, dataset)? })))
}

pub fn versions(asking: &Asking<'_>) -> Outcome {
    let dataset = asking.named()?;
    let slice = asking.request.slice(100)?;
    let page = asking.view.versions(dataset, &slice.paging())?;
    let mut versions = Vec::new();
    for it in page.items.iter().take(slice.limit) {
        versions.push(as_left_by(asking, dataset, Some(&it.run))?);
    }
    if page.total == 0 {
        versions.extend(slice.of([as_left_by(asking, dataset, None)?]));
    }
    Ok(json!({ "versions": versions, "totalCount": page.total.max(1) }))
}

pub fn version(asking: &Asking<'_>) -> Outcome {
    let dataset = asking.named()?;
    let version = asking.request.part("version").unwrap_or_default();
    as_left_by(asking, dataset, writer_of(asking, dataset, version)?.as_ref())
}

/// The run that made a version, unless it is the one that no run made.
pub fn writer_of(asking: &Asking<'_>, dataset: NodeId, version: &str) -> Outcome<Option<Run>> {
    let node = asking.snapshot.node(dataset)?;
    if version == first_version(&node) {
        return Ok(None);
    }
    let wrote_it = |run: &Run| asking.has_completed(run) && run.outputs.iter().any(|it| it.dataset == node);
    let run = asking.snapshot.runs_with_id(version)?.into_iter().find(wrote_it);
    run.map(Some).ok_or_else(|| Failure::missing(format_args!("version {version} of {node}")))
}

fn as_left_by(asking: &Asking<'_>, dataset: NodeId, run: Option<&Run>) -> Outcome {
    let time = run.map_or(asking.at, |run| run.ended.unwrap_or(run.last_seen).min(asking.at));
    let about =
        asking.snapshot.describe(dataset, time.max(asking.snapshot.forgotten_before().unwrap_or(time)))?;
    let written = run.iter().flat_map(|run| &run.outputs).filter(|it| it.dataset == about.node);
    let facets = facets_by_name(about.facets.iter().chain(written.flat_map(|it| &it.facets)));
    let version = run.map_or_else(|| first_version(&about.node), |run| run.id.clone());
    let more = json!({
        "id": merged(id(&about.node), json!({ "version": version })),
        "version": version,
        "createdAt": if run.is_some() { time } else { *asking.lifetime(dataset)?.start() },
        "createdByRun": run.map(|run| jobs::whole_run(asking, run)).transpose()?,
        "lifecycleState": facets["lifecycleStateChange"]["lifecycleStateChange"],
        "facets": facets,
    });
    Ok(merged(common(&about, &more["facets"]), more))
}
