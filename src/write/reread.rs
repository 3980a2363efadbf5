//! Applies today's rules to the facts in a store of format 1, whose producers were taken at their word.

use super::derive::Runs;
use super::facts::is_readers_schema;
use super::writer::Writer;
use crate::Result;
use crate::facets::{Profile, is_of_a_session};
use crate::model::{Event, Facet, Kind, Order, Time};
use crate::storage::Record;
use crate::storage::schema::{BlobId, Claim, DbtNode, DbtTable, Observation, Plan, RunRow, USES};

impl Writer {
    /// Records some runs again, from their events. The edges of one that is sealed stay as they are.
    pub fn reread_runs(&mut self, held: &[(RunRow, Vec<Event>)]) -> Result<()> {
        let (mut runs, mut read_schemas) = (Runs::new(self.txn()), Vec::new());
        for (run, events) in held {
            if run.sealed {
                runs.correct_outcome(run)?;
            } else {
                let marks = self.timelines.marks_in(run.job, run.first, run.last)?.into_iter();
                marks
                    .filter(|mark| mark.run == run.number)
                    .try_for_each(|it| self.timelines.remove(it, &mut self.blobs))?;
                runs.remove(run, &mut self.blobs)?;
                self.head.commit.runs -= 1;
            }
            for event in events {
                for input in event.inputs.iter().filter(|it| it.facets.iter().any(is_readers_schema)) {
                    if event.outputs.iter().all(|output| output.node != input.node) {
                        read_schemas.push((
                            self.names.intern(input.node.as_ref())?,
                            Facet::name_hash("schema"),
                            event.time,
                        ));
                    }
                }
                let of_run = self.take_apart(event)?;
                self.run_events.extend(of_run.filter(|_| !run.sealed));
            }
        }
        runs.flush()?;
        // A writer's schema of the same instant stays.
        let read = self.observations.iter().filter(|it| Observation::READ_SCHEMAS.contains(&it.name));
        let read = foldhash::HashSet::from_iter(read.map(|it| (it.node, it.time, it.facet)));
        self.retract(read_schemas, |it| read.contains(&(it.node, it.time, it.facet)))?;
        self.flush().map(drop)
    }

    /// Corrects what does not come from runs that are held.
    pub fn reread_rest(&mut self) -> Result<()> {
        let names = &mut self.names;
        self.identities.drop_symlinks(|id| Ok(is_of_a_session(names.name(id)?.name())))?;
        self.reread_manifests()?;
        for job in self.projects.all_jobs()? {
            for Claim { source, target, .. } in self.claims.of(job)? {
                let (dataset, writes) = if source == job { (target, true) } else { (source, false) };
                if dataset.kind() == Kind::Dataset {
                    self.projects.add_table(DbtTable { job, writes, dataset })?;
                }
            }
        }
        if self.head.forgotten > Time::MIN {
            for row in USES.open(self.txn()).all() {
                self.observe_as(row?.dataset, Observation::HAD_EDGES, Time::MIN, BlobId::NONE);
            }
        }
        self.flush().map(drop)
    }

    /// Gives each project its own series of facets, and makes the aliases of dbt's sources guesses.
    fn reread_manifests(&mut self) -> Result<()> {
        let mut described = Vec::new();
        for row in self.projects.manifests.all().collect::<Result<Vec<_>>>()? {
            let (project, time) = (row.project, row.time);
            self.observe_as(project, Observation::MANIFEST, time, row.plan);
            for (&key, planned) in &self.blobs.get::<Plan>(row.plan)?.0 {
                // Format 1 left a row out if a later one named the same table.
                let first = DbtNode { key, project, time, ..DbtNode::MIN };
                let Some(node) =
                    self.projects.nodes.first(first, |it| (it.key, it.project) == (key, project))?
                else {
                    continue;
                };
                self.projects.add_node(DbtNode { time, ..node })?;
                described.extend(planned.own.iter().map(|&table| (table, time, project)));
                planned.own.iter().try_for_each(|&name| self.identities.drop_symlink(name, node.node))?;
            }
        }
        described.order();
        let places = described.iter().map(|&(table, time, _)| (table, Facet::name_hash(Profile::DBT), time));
        for old in self.retract(places.collect(), |_| true)? {
            let rest = &described[described.partition_point(|it| (it.0, it.1) < (old.node, old.time))..];
            for &(table, time, project) in rest.iter().take_while(|it| (it.0, it.1) == (old.node, old.time)) {
                self.observe_as(table, Observation::series(Observation::PROJECTS, project), time, old.facet);
            }
        }
        self.guess_again()
    }
}
