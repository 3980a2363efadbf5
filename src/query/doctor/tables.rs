//! Tables that two dbt projects build, and tables that nothing is known to read.

use std::collections::BTreeMap;

use super::{Doctor, FindingCode};
use crate::model::{Direction, Kind, NodeId, Order, Time, sorted};
use crate::query::catalog::is_test_job;
use crate::{Result, words};

impl Doctor<'_> {
    pub(super) fn projects(&mut self) -> Result<()> {
        let mut shared = BTreeMap::<_, Vec<_>>::new();
        for &table in &self.datasets {
            let projects = self.reader.facets.in_projects(table, self.view.last_instant())?;
            let builders = projects.iter().filter(|it| it.builds && it.is_current);
            let builders = sorted(builders.map(|it| Ok(format!("{:?}", self.name(it.project)?.name()))))?;
            if builders.len() > 1 {
                shared.entry(builders).or_default().push(self.name(table)?);
            }
        }
        for (projects, mut tables) in shared {
            tables.order();
            let text = format!(
                "The dbt projects {} each build {}, and the edges of all of them hold.",
                words::join(projects),
                words::some(tables.iter())
            );
            let remedy = "If one is an old name or another environment of the same project, `unload` it.";
            self.find(FindingCode::ProjectsOverlap, tables, text, remedy);
        }
        Ok(())
    }

    pub(super) fn unread(&mut self) -> Result<()> {
        for table in self.datasets.clone() {
            self.view.check_cancelled()?;
            if let Some(last) = self.last_write(table)?
                && !self.doubted.contains(&table)
                && !self.has_reader(table)?
            {
                let name = self.name(table)?;
                let text = format!(
                    "{name} is written by a job that last ran at {last}, and no reader of it is reported."
                );
                let remedy = "Dashboards, notebooks and people seldom report their reads. Look in the query log before dropping it, and `link` what does read it.";
                self.find(FindingCode::NeverRead, vec![name], text, remedy);
            }
        }
        Ok(())
    }

    /// When a job that still writes a table last began a run.
    fn last_write(&mut self, table: NodeId) -> Result<Option<Time>> {
        let now = self.view.last_instant();
        let mut last = None;
        if self.view.open(self.reader.facets.pinned.hops(Direction::Upstream, table, now)?).next().is_some() {
            for job in self.reader.jobs(table, true)? {
                last = last.max(self.reader.latest(job, now)?.map(|run| run.first));
            }
        }
        Ok(last)
    }

    /// Whether anything but its own writers has ever had an edge from a table, or read it in a run that is no test.
    fn has_reader(&mut self, table: NodeId) -> Result<bool> {
        let pinned = self.view.graph().pin();
        let forgotten = self.view.snapshot.head.forgotten;
        let fed = |node| {
            Ok::<_, crate::Error>(
                pinned.hops(Direction::Downstream, node, forgotten)?.iter().map(|hop| hop.peer),
            )
        };
        let mut readers = self.reader.jobs(table, false)?;
        readers.extend(fed(table)?);
        for reader in readers.into_iter().filter(|&it| it != table) {
            let outputs = Vec::from_iter(fed(reader)?);
            let is_idle = match outputs[..] {
                _ if reader.kind() != Kind::Job => false,
                [] => {
                    is_test_job(&self.reader.facets.named(reader, &["jobType"], self.view.last_instant())?)
                }
                _ => outputs.iter().all(|&it| it == table),
            };
            if !is_idle {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
