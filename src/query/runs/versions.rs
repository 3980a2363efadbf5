//! Where jobs and datasets stand at a time: each job's last run, and a dataset's versions.

use serde::Serialize;

use super::list::runs_watching;
use super::reader::RunReader;
use crate::model::{Field, Kind, Node, NodeId, Run, RunState, Time};
use crate::query::catalog::{FacetReader, identities};
use crate::query::view::{Page, Paging, View};
use crate::{Error, Result};

/// A dataset as a run that completed left it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Version {
    /// When the run ended.
    pub time: Time,
    /// What the producer called the version, if anything.
    pub name: Option<String>,
    /// How many rows the run wrote to it, if it says.
    pub rows: Option<u64>,
    /// Its columns then.
    pub schema: Vec<Field>,
    /// The run.
    pub run: Run,
}

/// The last run of a job to begin by some time, as it stood then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LastRun {
    /// The job.
    pub job: NodeId,
    /// Where the run stood.
    pub state: RunState,
    /// The time of its first event.
    pub started: Time,
    /// That of its last, or the end of the view if that is earlier.
    pub last_seen: Time,
}

pub(crate) fn versions(view: View<'_>, dataset: NodeId, paging: &Paging) -> Result<Page<Version>> {
    let mut reader = FacetReader::new(view.snapshot);
    let dataset = reader.pinned.resolve(dataset)?;
    if dataset.kind() != Kind::Dataset {
        return Err(Error::invalid(format!("a {} has no versions; name a dataset", dataset.kind())));
    }
    let runs = runs_watching(view).of(dataset).state(RunState::Completed).ended_by(view.last_instant());
    runs.page(paging)?.try_map(|run| {
        let time = run.ended.unwrap_or(run.last_seen);
        let write = run.outputs.iter().find(|it| it.id == dataset);
        let name = write.and_then(|it| it.version.clone());
        Ok(Version {
            time,
            name,
            rows: write.and_then(|it| it.rows),
            schema: reader.schema(dataset, time)?,
            run,
        })
    })
}

pub(crate) fn last_runs(view: View<'_>, jobs: &mut dyn Iterator<Item = NodeId>) -> Result<Vec<LastRun>> {
    let mut reader = RunReader::new(view.snapshot)?;
    let time = view.last_instant();
    let mut all = Vec::new();
    for job in jobs {
        if job.slot() == 0 {
            view.check_cancelled()?;
        }
        let job = reader.facets.pinned.resolve(job)?;
        if let Some(run) = reader.latest_of_any_name(job, time)? {
            let state = if run.ended <= time { RunState::after(run.outcome) } else { RunState::Unfinished };
            all.push(LastRun { job, state, started: run.first, last_seen: run.last.min(time) });
        }
    }
    Ok(all)
}

pub(crate) fn parent_jobs(
    view: View<'_>,
    jobs: &mut dyn Iterator<Item = NodeId>,
) -> Result<Vec<(NodeId, Node)>> {
    let mut reader = RunReader::new(view.snapshot)?;
    let mut all = Vec::new();
    if reader.children.all().next().is_none() {
        return Ok(all);
    }
    for job in jobs {
        view.check_cancelled()?;
        let job = reader.facets.pinned.resolve(job)?;
        let own = identities::job_of(view.snapshot, job)?.unwrap_or(job);
        if let Some(run) = reader.latest_of_any_name(own, view.last_instant())? {
            all.extend(reader.parent_job(&run)?.map(|parent| (job, parent)));
        }
    }
    Ok(all)
}
