//! Airflow reports a task that skipped itself as complete, with all of its datasets. Only its DAG's run says otherwise.

use std::collections::BTreeMap;

use super::reader::RunReader;
use crate::Result;
use crate::facets::Profile;
use crate::model::{EventType, Kind, NodeId, Time};
use crate::storage::schema::RunRow;

/// By the id of a DAG's run, the names of the jobs that it says were skipped.
pub(super) type SkippedTasks = BTreeMap<u128, Vec<String>>;

const STATE: &str = "airflowState";

impl RunReader<'_> {
    /// Makes aborted runs of those of a job that were skipped. They stay possible writes, since the instances of a mapped
    /// task share one state.
    pub fn abort_skipped(&mut self, job: NodeId, rows: &mut [RunRow]) -> Result<()> {
        if job.kind() != Kind::Job || self.children.all().next().is_none() {
            return Ok(());
        }
        let types = self.facets.named(job, &["jobType"], Time::MAX.previous())?;
        if Profile::new(&types).facet("jobType")["integration"] != "AIRFLOW" {
            return Ok(());
        }
        let name = self.facets.pinned.name(job)?.name.to_owned();
        for row in rows.iter_mut().filter(|it| it.outcome == EventType::Complete) {
            if let Some(parent) = self.parent_of(row)?
                && self.skipped_under(parent)?.contains(&name)
            {
                row.outcome = EventType::Abort;
            }
        }
        Ok(())
    }

    fn skipped_under(&mut self, parent: u128) -> Result<&[String]> {
        if !self.skipped.contains_key(&parent) {
            let mut names = Vec::new();
            for row in self.with_id(parent)? {
                let events = self.events.of_run(row.number)?;
                let facets = self.own_facets(&events)?.1;
                let profile = Profile::new(facets.iter().filter(|it| it.name() == STATE));
                let tasks = profile.facet(STATE)["tasksState"].as_object().into_iter().flatten();
                let dag = self.facets.pinned.name(row.job)?.name;
                names.extend(tasks.filter(|it| it.1 == "skipped").map(|(task, _)| format!("{dag}.{task}")));
            }
            self.skipped.insert(parent, names);
        }
        Ok(&self.skipped[&parent])
    }
}
