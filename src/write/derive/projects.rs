//! dbt manifests, and how they correct dbt's own events.
//!
//! dbt's events never report a model that was deleted, or rewired and not yet run. So each manifest
//! also settles the jobs of its project's nodes, as a run would, though it claims nothing for them.
//!
//! A `unique_id` is the same in every environment, so it does not say whose job it is. The table does: a project
//! settles a job from the first of its manifests that gives the job's node a table which the job writes.

use std::collections::{BTreeMap, BTreeSet};

use super::timeline::{Maker, Timelines};
use crate::Result;
use crate::model::{NodeId, Time, make_set};
use crate::storage::schema::{
    DBT_JOBS, DBT_NODES, DBT_TABLES, DbtJob, DbtNode, DbtTable, EdgeSet, JOB_NODES, JobNode, Link, MANIFESTS,
    ManifestRow, Plan, Planned, Scope,
};
use crate::storage::{Blobs, Record, Table, Txn};

pub(crate) struct Projects {
    pub manifests: Table<ManifestRow>,
    pub nodes: Table<DbtNode>,
    jobs: Table<DbtJob>,
    job_nodes: Table<JobNode>,
    tables: Table<DbtTable>,
    /// Each project with new manifests, and the earliest of those.
    new_since: BTreeMap<NodeId, Time>,
    /// The manifests that were taken back.
    withdrawn: Vec<(NodeId, Time)>,
    /// The jobs that have a new node or a new table.
    new_jobs: BTreeSet<NodeId>,
}

impl Projects {
    pub fn new(txn: &Txn) -> Self {
        Self {
            manifests: MANIFESTS.open(txn),
            nodes: DBT_NODES.open(txn),
            jobs: DBT_JOBS.open(txn),
            job_nodes: JOB_NODES.open(txn),
            tables: DBT_TABLES.open(txn),
            new_since: BTreeMap::new(),
            withdrawn: Vec::new(),
            new_jobs: BTreeSet::new(),
        }
    }

    /// Notes that `job` builds or tests a dbt node.
    pub fn bind(&mut self, DbtJob { key, job }: DbtJob) -> Result<()> {
        if self.jobs.insert(DbtJob { key, job })? {
            self.job_nodes.insert(JobNode { job, key })?;
            self.new_jobs.insert(job);
        }
        Ok(())
    }

    /// Notes that such a job writes a dataset, or reads it.
    pub fn add_table(&mut self, table: DbtTable) -> Result<()> {
        self.new_jobs.extend(self.tables.insert(table)?.then_some(table.job));
        Ok(())
    }

    /// Takes back that a job builds a node. Its marks are the caller's to remove.
    pub fn unbind(&mut self, DbtJob { key, job }: DbtJob) -> Result<()> {
        self.new_jobs.insert(job);
        self.jobs.remove(&DbtJob { key, job })?;
        self.job_nodes.remove(&JobNode { job, key }).map(drop)
    }

    pub fn remove_table(&mut self, table: DbtTable) -> Result<()> {
        self.new_jobs.insert(table.job);
        self.tables.remove(&table).map(drop)
    }

    pub fn has_job(&mut self, job: NodeId) -> Result<bool> {
        Ok(self.job_nodes.first(JobNode { job, key: 0 }, |row| row.job == job)?.is_some())
    }

    pub fn all_jobs(&mut self) -> Result<BTreeSet<NodeId>> {
        self.job_nodes.all().map(|row| Ok(row?.job)).collect()
    }

    /// Keeps the row from the commit that first had it.
    pub fn add_node(&mut self, node: DbtNode) -> Result<()> {
        let first = DbtNode { added: DbtNode::MIN.added, ..node };
        if self.nodes.first(first, |row| DbtNode { added: node.added, ..*row } == node)?.is_none() {
            self.nodes.insert(node)?;
        }
        Ok(())
    }

    /// Manifests of one project at one instant unite.
    pub fn add_plan(&mut self, project: NodeId, time: Time, mut plan: Plan, blobs: &mut Blobs) -> Result<()> {
        if let Some(old) = self.manifest(project, time)? {
            for (key, old) in &blobs.get::<Plan>(old.plan)?.0 {
                let planned = plan.0.entry(*key).or_default();
                planned.own.extend(&old.own);
                planned.parents.extend(&old.parents);
            }
            self.manifests.remove(&old)?;
            blobs.drop_ref(old.plan);
        }
        plan.0.values_mut().flat_map(|it| [&mut it.own, &mut it.parents]).for_each(make_set);
        let plan = blobs.intern(&plan)?;
        blobs.add_ref(plan);
        self.manifests.insert(ManifestRow { project, time, plan })?;
        self.new_since.entry(project).and_modify(|since| *since = time.min(*since)).or_insert(time);
        Ok(())
    }

    /// Takes a manifest's plan back.
    pub fn remove_plan(&mut self, row: ManifestRow, blobs: &mut Blobs) -> Result<()> {
        self.manifests.remove(&row)?;
        blobs.drop_ref(row.plan);
        self.withdrawn.push((row.project, row.time));
        self.new_since.insert(row.project, Time::MIN);
        Ok(())
    }

    pub fn manifest(&mut self, project: NodeId, time: Time) -> Result<Option<ManifestRow>> {
        Ok(self.manifests_since(project, time).next().transpose()?.filter(|row| row.time == time))
    }

    pub fn manifests_since(
        &mut self,
        project: NodeId,
        time: Time,
    ) -> impl Iterator<Item = Result<ManifestRow>> {
        self.manifests
            .scan(ManifestRow { project, time, ..ManifestRow::MIN }, move |row| row.project == project)
    }

    /// The projects that have ever had a node.
    fn projects_of(&mut self, key: u128) -> Result<Vec<NodeId>> {
        let mut projects = Vec::new();
        let mut from = DbtNode { key, ..DbtNode::MIN };
        while let Some(row) = self.nodes.first(from, |row| row.key == key)? {
            projects.push(row.project);
            from.project = NodeId(row.project.0 + 1);
        }
        Ok(projects)
    }

    /// When a project's manifests begin to settle a job. A test writes nothing, and goes by what it reads.
    fn settles_from(
        &mut self,
        project: NodeId,
        job: NodeId,
        keys: &[u128],
        blobs: &mut Blobs,
    ) -> Result<Time> {
        let tables = self
            .tables
            .scan(DbtTable { job, ..DbtTable::MIN }, |row| row.job == job)
            .collect::<Result<Vec<_>>>()?;
        let writes = tables.iter().any(|it| it.writes);
        let mut from = Time::MAX;
        let has =
            |dataset: &NodeId| tables.binary_search(&DbtTable { job, writes, dataset: *dataset }).is_ok();
        for &key in keys {
            let rows = self.nodes.scan(DbtNode { key, project, ..DbtNode::MIN }, |row| {
                (row.key, row.project) == (key, project)
            });
            for row in rows.collect::<Result<Vec<_>>>()? {
                let is_read = |plan: &Plan| {
                    plan.0.get(&key).is_some_and(|it| it.own.iter().chain(&it.parents).any(has))
                };
                let fits = match writes {
                    true => has(&row.node),
                    false => self
                        .manifest(project, row.time)?
                        .map(|it| blobs.get::<Plan>(it.plan))
                        .transpose()?
                        .is_some_and(|it| is_read(&it)),
                };
                if fits {
                    from = from.min(row.time);
                    break;
                }
            }
        }
        Ok(from)
    }

    /// Leaves a mark for each pair of a job and a manifest that settles it, where either has changed.
    pub fn flush(&mut self, blobs: &mut Blobs, timelines: &mut Timelines) -> Result<()> {
        let new_since = std::mem::take(&mut self.new_since);
        let withdrawn = std::mem::take(&mut self.withdrawn);
        let new_jobs = std::mem::take(&mut self.new_jobs);
        for job in if new_since.is_empty() { new_jobs.clone() } else { self.all_jobs()? } {
            let keys =
                self.job_nodes.scan(JobNode { job, key: 0 }, |row| row.job == job).map(|row| Ok(row?.key));
            let keys = keys.collect::<Result<Vec<_>>>()?;
            let mut projects =
                keys.iter().map(|&key| self.projects_of(key)).collect::<Result<Vec<_>>>()?.concat();
            for &(project, time) in &withdrawn {
                timelines.settle(job, time, Maker::Project(project), None, blobs)?;
                projects.push(project);
            }
            make_set(&mut projects);
            for project in projects {
                let since = new_jobs.contains(&job).then_some(Time::MIN).or(new_since.get(&project).copied());
                let Some(since) = since else { continue };
                let from = self.settles_from(project, job, &keys, blobs)?;
                for row in self.manifests_since(project, since).collect::<Result<Vec<_>>>()? {
                    let plan = (row.time >= from).then(|| blobs.get::<Plan>(row.plan)).transpose()?;
                    let edge_set = plan.map(|plan| plan.edge_set(job, &keys));
                    timelines.settle(job, row.time, Maker::Project(project), edge_set.as_ref(), blobs)?;
                }
            }
        }
        self.manifests.flush()?;
        self.nodes.flush()?;
        self.jobs.flush()?;
        self.tables.flush()?;
        self.job_nodes.flush()
    }
}

impl Plan {
    /// The edges that the job of these nodes may keep. A test, or an incremental model, reads the
    /// node itself.
    fn edge_set(&self, job: NodeId, keys: &[u128]) -> EdgeSet {
        let mut links = Vec::new();
        let mut written = Vec::new();
        for Planned { own, parents } in keys.iter().filter_map(|key| self.0.get(key)) {
            links.extend(own.iter().chain(parents).map(|&input| Link::direct(Scope::Inputs, input, job)));
            links.extend(own.iter().map(|&output| Link::direct(Scope::Outputs, job, output)));
            written.extend(own);
        }
        EdgeSet::new(links, vec![Scope::Inputs, Scope::Outputs], written)
    }
}
