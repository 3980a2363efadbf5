//! Makes one run of a build that dbt's results and its events both report, in either order.
//!
//! The events give the run its job and its id. They report tests in a form of their own, so those of the results go.

use std::time::Duration;

use crate::Result;
use crate::facets::result_id;
use crate::model::{Event, Job, Manifest, Node, Subject, Time};
use crate::storage::schema::{RunRow, run_id_bits};
use crate::storage::{Record, Relations, read_event};
use crate::write::Writer;
use crate::write::revise::Unwanted;

/// How far apart the two may start. Events date tests by the end of the command.
const BEFORE: Duration = Duration::from_hours(1);
const AFTER: Duration = Duration::from_hours(12);

/// The job and the id of a run that events report.
pub(in crate::write) type Reported = (Node, String);

/// What the runs of one manifest are loaded as, so that they are taken back with it.
pub(super) fn source_of_results(project: &str, namespace: &str, time: Time) -> String {
    format!("{project} in {namespace} at {time}")
}

impl Writer {
    pub(super) fn record_results(&mut self, manifest: &Manifest, time: Time) -> Result<()> {
        if manifest.events.is_empty() {
            return Ok(());
        }
        self.flush()?;
        let source = self.source.clone();
        self.set_source(Some(&source_of_results(&manifest.project, &manifest.namespace, time)));
        for run in manifest.events.chunk_by(|a, b| a.run_id().is_some() && a.run_id() == b.run_id()) {
            match (&run[run.len() - 1], run[0].run_id()) {
                (of_job, None) => self.record(&Event { time, ..of_job.clone() })?,
                (_, Some(id))
                    if manifest.has_earlier_runs && !self.runs.with_id(run_id_bits(id).0)?.is_empty() => {}
                (last, _) => match self.reported_by_events(last)? {
                    Some(reported) => self.record_as(run, &reported)?,
                    None => run.iter().try_for_each(|it| self.record(it))?,
                },
            }
        }
        self.set_source(source.as_deref());
        self.flush().map(drop)
    }

    /// The run that events have for the result which ends with `last`.
    fn reported_by_events(&mut self, last: &Event) -> Result<Option<Reported>> {
        let Some((id, table)) = result_id(last).zip(last.outputs.iter().chain(&last.inputs).next()) else {
            return Ok(None);
        };
        let Some(table) = self.names.id(table.node.as_ref())? else { return Ok(None) };
        let mut jobs = Vec::new();
        for name in self.identities.names(table)? {
            jobs.extend(self.runs.users(name, !last.outputs.is_empty())?);
        }
        for job in jobs {
            let from = RunRow { job, first: last.time - AFTER, ..RunRow::MIN };
            let limit = last.time + if last.outputs.is_empty() { AFTER } else { BEFORE };
            let near = self
                .runs
                .rows
                .scan(from, |it| it.job == job && it.first <= limit)
                .collect::<Result<Vec<_>>>()?;
            for run in near.iter().filter(|it| it.id != run_id_bits(&id).0) {
                let same = self.events_of(run)?.into_iter().find(|it| result_id(it).as_ref() == Some(&id));
                if let Some(event) = same {
                    return Ok(event.run_id().map(|id| (event.node().clone(), id.into())));
                }
            }
        }
        Ok(None)
    }

    fn events_of(&mut self, run: &RunRow) -> Result<Vec<Event>> {
        let Self { runs, blobs, names, .. } = self;
        runs.events
            .of_run(run.number)?
            .iter()
            .map(|row| read_event(run, row, blobs, &mut |id| names.name(id)))
            .collect()
    }

    /// Records the events of a result as part of a `reported` run, whose job keeps its own facets.
    fn record_as(&mut self, events: &[Event], (job, id): &Reported) -> Result<()> {
        for event in events.iter().filter(|it| !it.outputs.is_empty()) {
            let Some(event_type) = event.event_type() else { continue };
            let subject =
                Subject::Run { job: Job::new(job.namespace(), job.name()), id: id.clone(), event_type };
            let mut event = Event { subject, ..event.clone() };
            event.run_facets.retain(|it| it.name() == "errorMessage");
            event.outputs.iter_mut().for_each(|it| it.facets.clear());
            self.record(&event)?;
        }
        Ok(())
    }

    /// Notes an event whose run the store already has from dbt's results.
    pub(super) fn note_result(&mut self, event: &Event) -> Result<()> {
        if let Some((result, id)) = result_id(event).zip(event.run_id()).filter(|it| it.0 != it.1) {
            let result = run_id_bits(&result).0;
            if self.runs.with_id(result)?.iter().any(|it| !it.sealed) {
                self.scripts.results.insert(result, (event.node().clone(), id.into()));
            }
        }
        Ok(())
    }

    /// Moves the results that have been noted into the runs of their events.
    pub fn merge_results(&mut self) -> Result<()> {
        let noted = std::mem::take(&mut self.scripts.results);
        if noted.is_empty() {
            return Ok(());
        }
        let mut moved = Vec::new();
        for (&result, reported) in &noted {
            for run in self.runs.with_id(result)? {
                let first = self.runs.events.of_run(run.number)?.first().map(|it| it.arrivals);
                let arrivals = first.map(|it| self.blobs.list_arrivals(it)).transpose()?;
                let source = arrivals.and_then(|all| all.iter().find_map(|it| it.source.clone()));
                moved.push((self.events_of(&run)?, reported, source));
            }
        }
        self.unload(Unwanted::Runs(&noted.keys().copied().collect()))?;
        let own = self.source.clone();
        for (events, reported, source) in moved {
            self.set_source(source.as_deref());
            self.record_as(&events, reported)?;
        }
        self.set_source(own.as_deref());
        Ok(())
    }
}
