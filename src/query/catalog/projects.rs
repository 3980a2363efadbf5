//! What dbt projects say of a table that several describe, or that has left them.

use std::cmp::Reverse;

use super::facets::FacetReader;
use crate::Result;
use crate::facets::Profile;
use crate::model::{Facet, Interval, NodeId, Time};
use crate::query::view::{NodeSet, Snapshot};
use crate::storage::schema::{Observation, Plan, UNLOADED, dbt_key};

/// One project's word on a table.
pub(crate) struct InProject {
    pub project: NodeId,
    pub facet: Facet,
    /// False if the project only declares it as a source.
    pub builds: bool,
    /// False if the project's latest manifest lacks it.
    pub is_current: bool,
    time: Time,
}

impl FacetReader<'_> {
    /// The projects whose word counts at `time`, the one that has the say first.
    ///
    /// dbt drops no table. So the last word of a project that built it stands until another builds it, and that of one
    /// which declared it, until another has it at all.
    pub fn in_projects(&mut self, table: NodeId, time: Time) -> Result<Vec<InProject>> {
        let mut all = Vec::new();
        for (observation, facet) in self.latest_of_each(table, Observation::PROJECTS, time)? {
            let (project, (unique_id, builds)) = (observation.author(), Profile::new([&facet]).dbt_node());
            let mut is_current = false;
            for manifest in self.observations.latest(project, Observation::MANIFEST, time)? {
                let has_it = |plan: &Plan| {
                    plan.0.get(&dbt_key(&unique_id)).is_some_and(|it| it.own.contains(&observation.node))
                };
                is_current |= manifest.time == observation.time || has_it(&*self.blobs.get(manifest.facet)?);
            }
            all.push(InProject { project, facet, builds, is_current, time: observation.time });
        }
        all.sort_by(|a, b| a.rank().cmp(&b.rank()));
        let builder = all.iter().position(|it| it.builds);
        let counted =
            all.into_iter().enumerate().filter(|(at, it)| it.is_current || *at == 0 || Some(*at) == builder);
        Ok(counted.map(|(_, it)| it).collect())
    }

    /// Whether dbt projects have had a table, and none has it at `time`.
    pub fn is_gone(&mut self, table: NodeId, time: Time) -> Result<bool> {
        Ok(self.in_projects(table, time)?.first().is_some_and(|it| !it.is_current))
    }
}

impl InProject {
    fn rank(&self) -> impl Ord {
        Reverse((self.is_current, self.builds, self.time, self.facet.json()))
    }
}

impl Snapshot {
    /// The datasets that only manifests named which were taken back. Their ids stay, and no listing has them.
    pub(crate) fn unloaded(&self) -> Result<NodeSet> {
        let (mut reader, mut unloaded) = (FacetReader::new(self), Vec::new());
        for row in UNLOADED.open(&self.graph.txn).all() {
            let row = row?;
            if row.added <= self.head.commit.id {
                let id = reader.pinned.resolve(row.node)?;
                let is_known = reader.seen(id, Time::MAX.previous())?.is_some()
                    || reader.has_edge(id, Interval::ALWAYS)?;
                unloaded.extend((!is_known).then_some(id));
            }
        }
        Ok(unloaded.into_iter().collect())
    }
}
