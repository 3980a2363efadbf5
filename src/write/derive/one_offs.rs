//! The timelines of one-off jobs.
//!
//! Each name of a table has a source that claims the flows into it, as claims stay on the names that were sent. So a
//! query that replaces a table settles the timelines of all its names, and is marked again when those change.

use std::collections::BTreeMap;

use super::flows::Work;
use crate::Result;
use crate::model::{Kind, NodeId, NodeRef};
use crate::naming::QUERIES_INTO;
use crate::storage::Relations;
use crate::storage::schema::{EventEdges, Fill, RunRow, Scope};
use crate::write::Writer;

impl Writer {
    /// The source that claims the flows of one-off jobs into one name of a table.
    pub(in crate::write) fn queries_into(&mut self, name: NodeId) -> Result<NodeId> {
        let source = self.name_of_queries(name)?;
        self.names.intern(NodeRef::new(Kind::Source, "", &source))
    }

    /// The same, if any query has written that name.
    pub(super) fn known_queries_into(&mut self, name: NodeId) -> Result<Option<NodeId>> {
        let source = self.name_of_queries(name)?;
        self.names.id(NodeRef::new(Kind::Source, "", &source))
    }

    fn name_of_queries(&mut self, name: NodeId) -> Result<String> {
        Ok(format!("{QUERIES_INTO}{}", self.names.name(name)?))
    }

    /// Those of all the names of a table.
    pub(super) fn all_queries_into(&mut self, table: NodeId) -> Result<Vec<NodeId>> {
        self.identities.names(table)?.into_iter().map(|name| self.queries_into(name)).collect()
    }

    /// A query ends other flows only into the tables that it replaces without reading them.
    pub(super) fn settle_replaced(
        &mut self,
        run: &RunRow,
        whole: &EventEdges,
        works: &mut BTreeMap<NodeId, Work>,
    ) -> Result<()> {
        for query in &whole.more.queries {
            works.entry(query.claimant).or_default().scopes.clear();
        }
        for query in whole.more.queries.iter().filter(|it| matches!(it.fill, Fill::Whole | Fill::Bound)) {
            let names = self.identities.names(query.output)?;
            if whole.read().any(|input| names.contains(&input)) {
                continue;
            }
            self.queued.replaced.extend(names);
            for claimant in self.all_queries_into(query.output)? {
                // Format 2 has these flows in the first of the two scopes.
                let scopes = [(Scope::Declared, run.first), (Scope::Outputs, run.first)];
                works.entry(claimant).or_default().scopes.extend(scopes);
            }
        }
        Ok(())
    }

    /// Reopens the one-off jobs into the tables that have gained or lost a name. Says whether there were any.
    pub(in crate::write) fn reopen_regrouped(&mut self) -> Result<bool> {
        for names in std::mem::take(&mut self.identities.regrouped) {
            for &name in &names {
                for run in self.one_off_runs_into(name)? {
                    self.runs.reopen(&run, &mut self.blobs)?;
                    let times = [run.first, run.believed(run.ended)];
                    let places = names.iter().flat_map(|&other| times.map(|time| (other, time, run.number)));
                    self.runs.changes.stale.extend(places);
                }
            }
        }
        Ok(!self.runs.changes.due.is_empty())
    }

    /// Only those that are not sealed.
    fn one_off_runs_into(&mut self, name: NodeId) -> Result<Vec<RunRow>> {
        let mut runs = Vec::new();
        if self.known_queries_into(name)?.is_none() {
            return Ok(runs);
        }
        for job in self.runs.users(name, true)? {
            if job.kind() == Kind::Job && self.habit(job)?.is_one_off {
                runs.extend(self.runs.of_job(job).collect::<Result<Vec<_>>>()?);
            }
        }
        runs.retain(|run| !run.sealed);
        Ok(runs)
    }
}
