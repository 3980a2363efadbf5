//! Jobs and their runs.

use std::cmp::Reverse;

use lineagedb::runs::{Access, Run, RunState};
use lineagedb::{Direction, Kind, NodeId, NodeSet};
use serde_json::{Value, json};

use super::asking::{Asking, facets_by_name, merged, simple_name, uuid_of};
use super::request::{Slice, chosen};
use super::{Failure, Outcome, datasets};

/// `NEW` is that of a job with no run.
const STATES: [(&str, Option<RunState>); 5] = [
    ("NEW", None),
    ("RUNNING", Some(RunState::Unfinished)),
    ("COMPLETED", Some(RunState::Completed)),
    ("FAILED", Some(RunState::Failed)),
    ("ABORTED", Some(RunState::Aborted)),
];

/// Those whose runs were last heard of come first, and those with none last, by name.
pub fn list(asking: &Asking<'_>) -> Outcome {
    let slice = asking.request.slice(100)?;
    let words = asking.request.all("lastRunStates").flat_map(|it| it.split(','));
    let states = words.map(|it| chosen("lastRunStates", it, &STATES)).collect::<Outcome<Vec<_>>>()?;
    let is_wanted = |state| states.is_empty() || states.contains(&state);

    let query = asking.nodes_in_namespace(Kind::Job);
    let all = query.clone().set()?;
    if all.is_empty() {
        asking.check_namespace()?;
    }
    let mut last_runs = asking.view.last_runs(&all)?;
    let with_runs = NodeSet::from_iter(last_runs.iter().map(|it| it.job));
    last_runs.retain(|it| is_wanted(Some(it.state)));
    last_runs.sort_unstable_by_key(|it| (Reverse(it.last_seen), it.job));
    let mut ids = Vec::from_iter(slice.of(&last_runs).map(|it| it.job));

    let idle = if is_wanted(None) { all.len() - with_runs.len() } else { 0 };
    let rest = Slice { offset: slice.offset.saturating_sub(last_runs.len()), limit: slice.limit - ids.len() };
    if idle > 0 && rest.limit > 0 {
        for node in query.except(&with_runs).page(&rest.paging())?.items {
            ids.extend(asking.snapshot.id(&node)?);
        }
    }
    let jobs = ids.into_iter().map(|id| whole(asking, id)).collect::<Outcome<Vec<_>>>()?;
    Ok(json!({ "jobs": jobs, "totalCount": last_runs.len() + idle }))
}

pub fn one(asking: &Asking<'_>) -> Outcome {
    whole(asking, asking.named()?)
}

/// As a node of a graph has it. Marquez's Java client tells it from a dataset by its keys, so it has none of those.
pub fn brief(asking: &Asking<'_>, job: NodeId) -> Outcome {
    let about = asking.snapshot.describe(job, asking.at)?;
    let facets = facets_by_name(&about.facets);
    let lifetime = asking.lifetime(job)?;
    let run = asking.latest_run(job)?;
    let parent = run.as_ref().and_then(|run| run.parent_job.as_ref());
    let parent_name = match parent.map(|it| asking.snapshot.id(it)).transpose()?.flatten() {
        Some(id) => Some(asking.name(id)?),
        None => parent.map(|it| it.name().into()),
    };
    let datasets = |direction| -> Outcome {
        let ids = &asking.view.datasets_of(job, direction)? - &asking.deleted;
        let mut nodes =
            ids.iter().map(|id| asking.snapshot.node(id)).collect::<lineagedb::Result<Vec<_>>>()?;
        nodes.sort();
        Ok(nodes.iter().map(datasets::id).collect())
    };
    let own_name = about.node.name();
    let name = asking.name(job)?;
    let job_type = match facets["jobType"]["processingType"].as_str() {
        Some("STREAMING") => "STREAM",
        Some("SERVICE") => "SERVICE",
        _ => "BATCH",
    };
    Ok(json!({
        "id": { "namespace": about.node.namespace(), "name": name },
        "type": job_type,
        "name": name,
        "simpleName": parent.and_then(|it| simple_name(own_name, it.name())).unwrap_or(own_name),
        "parentJobName": parent_name,
        "parentJobUuid": parent.map(|it| uuid_of(&[it.namespace(), it.name()])),
        "namespace": about.node.namespace(),
        "createdAt": lifetime.start(),
        "updatedAt": lifetime.end(),
        "inputs": datasets(Direction::Upstream)?,
        "outputs": datasets(Direction::Downstream)?,
        "location": facets["sourceCodeLocation"]["url"],
        "description": about.description,
        "tags": datasets::tags(&about, None),
        "currentVersion": run.as_ref().map(job_version),
        "latestRun": run.as_ref().map(|run| with_facets(asking, run, &name)),
        "facets": facets,
    }))
}

pub fn whole(asking: &Asking<'_>, job: NodeId) -> Outcome {
    const LATEST: usize = 10;
    let brief = brief(asking, job)?;
    let runs = asking.runs()?.of(job).limit(LATEST).run()?.runs;
    let name = brief["name"].as_str().unwrap_or_default();
    // The web UI fails on an empty list.
    let latest =
        (!runs.is_empty()).then(|| Vec::from_iter(runs.iter().map(|run| brief_run(asking, run, name))));
    Ok(merged(brief, json!({ "latestRuns": latest })))
}

/// It changes with what the job reads and writes, and with where its code is.
pub fn job_version(run: &Run) -> String {
    let location = run.job_facets.iter().filter(|it| it.name() == "sourceCodeLocation").map(|it| it.json());
    let nodes = [&run.job].into_iter().chain(run.inputs.iter().chain(&run.outputs).map(|it| &it.dataset));
    uuid_of(&Vec::from_iter(nodes.flat_map(|it| [it.namespace(), it.name()]).chain(location)))
}

fn brief_run(asking: &Asking<'_>, run: &Run, job_name: &str) -> Value {
    let ended = run.ended.filter(|&ended| ended <= asking.at);
    let state = if ended.is_some() { run.state } else { RunState::Unfinished };
    let nominal =
        facets_by_name(run.facets.iter().filter(|it| it.name() == "nominalTime"))["nominalTime"].take();
    json!({
        "id": run.id,
        "state": STATES.iter().find(|it| it.1 == Some(state)).map(|it| it.0),
        "createdAt": run.started,
        "updatedAt": run.last_seen.min(asking.at),
        "nominalStartTime": nominal["nominalStartTime"],
        "nominalEndTime": nominal["nominalEndTime"],
        "startedAt": run.started,
        "endedAt": ended,
        "durationMs": ended.map(|ended| ended.since(run.started).as_millis() as u64),
        "args": {},
        "jobVersion": { "namespace": run.job.namespace(), "name": job_name, "version": job_version(run) },
        "facets": {},
    })
}

fn with_facets(asking: &Asking<'_>, run: &Run, job_name: &str) -> Value {
    merged(brief_run(asking, run, job_name), json!({ "facets": facets_by_name(&run.facets) }))
}

pub fn whole_run(asking: &Asking<'_>, run: &Run) -> Outcome {
    let used = |access: &Access, version: &str| json!({ "datasetVersionId": merged(datasets::id(&access.dataset), json!({ "version": version })), "facets": {} });
    let mut inputs = Vec::new();
    for input in &run.inputs {
        if let Some(id) = asking.snapshot.id(&input.dataset)? {
            inputs.push(used(input, &datasets::version_at(asking, id, run.started)?));
        }
    }
    let written = if asking.has_completed(run) { &run.outputs[..] } else { &[] };
    let outputs = Vec::from_iter(written.iter().map(|it| used(it, &run.id)));
    let name = asking.snapshot.id(&run.job)?.map(|id| asking.name(id)).transpose()?;
    let versions = json!({ "inputDatasetVersions": inputs, "outputDatasetVersions": outputs });
    Ok(merged(with_facets(asking, run, name.as_deref().unwrap_or(run.job.name())), versions))
}

pub fn runs(asking: &Asking<'_>) -> Outcome {
    let slice = asking.request.slice(100)?;
    let page = asking.runs()?.of(asking.named()?).page(&slice.paging())?;
    let runs = page.items.iter().take(slice.limit).map(|run| whole_run(asking, run));
    Ok(json!({ "runs": runs.collect::<Outcome<Vec<_>>>()?, "totalCount": page.total }))
}

fn named_run(asking: &Asking<'_>) -> Outcome<Run> {
    let id = asking.request.part("run").unwrap_or_default();
    let run = asking.snapshot.runs_with_id(id)?.into_iter().rfind(|run| run.started <= asking.at);
    run.ok_or_else(|| Failure::missing(format_args!("run {id}")))
}

pub fn run(asking: &Asking<'_>) -> Outcome {
    whole_run(asking, &named_run(asking)?)
}

pub fn facets(asking: &Asking<'_>) -> Outcome {
    let run = named_run(asking)?;
    let facets = asking.request.choice("type", &[("run", &run.facets), ("job", &run.job_facets)])?;
    let facets = facets.ok_or_else(|| Failure::bad("give a type: run or job"))?;
    Ok(json!({ "runId": run.id, "facets": facets_by_name(facets) }))
}
