//! Applies today's rules to the facts in a store of an earlier format.

use super::again::AsTheyAre;
use crate::Result;
use crate::facets::{Profile, is_of_a_session};
use crate::model::{Facet, Kind, Order, Time};
use crate::storage::Record;
use crate::storage::schema::{BlobId, Claim, DbtNode, DbtTable, FORMAT, Observation, Plan, USES};
use crate::write::Writer;

impl Writer {
    pub fn has_old_rules(&self) -> bool {
        self.head.derived_as < FORMAT
    }

    /// The edges of sealed runs stay as they are.
    pub fn apply_todays_rules(&mut self) -> Result<()> {
        self.flush()?;
        if self.head.derived_as == 1 {
            self.correct_format_1()?;
        } else {
            self.remove_groups()?;
        }
        self.head.standard_since = self.head.commit.id;
        let old = self.naming.clone();
        self.naming = old.as_today();
        self.derive_again(None, old, &mut AsTheyAre)?;
        self.head.derived_as = FORMAT;
        Ok(())
    }

    /// In format 2 a group of siblings had a mark of its own.
    fn remove_groups(&mut self) -> Result<()> {
        for job in self.names.counts().ids(Kind::Job) {
            let horizon = self.horizons.of(self.names.name(job)?.namespace());
            let marks = self.timelines.marks_in(job, horizon, Time::MAX)?.into_iter();
            marks
                .filter(|mark| mark.run >> 61 == 1)
                .try_for_each(|mark| self.timelines.remove(mark, &mut self.blobs))?;
        }
        Ok(())
    }

    /// Format 1 took producers at their word. This corrects what does not come from runs that are held.
    fn correct_format_1(&mut self) -> Result<()> {
        let names = &mut self.names;
        self.identities.drop_symlinks(|id| Ok(is_of_a_session(names.name(id)?.name())))?;
        self.correct_manifests()?;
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
        Ok(())
    }

    /// Gives each project its own series of facets, and makes the aliases of dbt's sources guesses.
    fn correct_manifests(&mut self) -> Result<()> {
        let mut described = Vec::new();
        for row in self.projects.manifests.all().collect::<Result<Vec<_>>>()? {
            let project = row.project;
            let time = row.time;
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
        Ok(())
    }
}
