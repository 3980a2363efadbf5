//! Where jobs and datasets stand at a time: each job's last run, and a dataset's versions.

use serde::Serialize;

use super::reader::RunReader;
use crate::model::{Field, Kind, NodeId, Run, RunState, Time};
use crate::query::catalog::FacetReader;
use crate::query::view::{Page, Paging, View};
use crate::storage::Relations;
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
    let runs = view.snapshot.runs().of(dataset).state(RunState::Completed).ended_by(view.last_instant());
    view.cancel.into_iter().fold(runs, |runs, cancel| runs.cancel_on(cancel)).page(paging)?.try_map(|run| {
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
        let mut last = None;
        for name in (&reader.facets.pinned).names(job)? {
            last = last.into_iter().chain(reader.latest(name, time)?).max_by_key(|it| it.first);
        }
        if let Some(run) = last {
            let state = if run.ended <= time { RunState::after(run.outcome) } else { RunState::Unfinished };
            all.push(LastRun { job, state, started: run.first, last_seen: run.last.min(time) });
        }
    }
    Ok(all)
}
