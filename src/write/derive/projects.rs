//! dbt manifests, and how they correct dbt's own events.
//!
//! dbt's events never report a model that was deleted, or rewired and not yet run. So each manifest
//! also settles the jobs of its project's nodes, as a run would, though it claims nothing for them.

use std::collections::BTreeSet;

use super::timeline::{Maker, Timelines};
use crate::Result;
use crate::model::{Label, NodeId, Time, make_set};
use crate::storage::schema::{
    DBT_JOBS, DBT_NODES, DbtJob, DbtNode, EdgeSet, JOB_NODES, JobNode, Link, MANIFESTS, ManifestRow, Plan,
    Planned, Scope, dbt_key,
};
use crate::storage::{Blobs, Record, Table, Txn};

pub(crate) struct Projects {
    manifests: Table<ManifestRow>,
    nodes: Table<DbtNode>,
    jobs: Table<DbtJob>,
    job_nodes: Table<JobNode>,
    /// Manifests that are new or have grown, and jobs that have a new node or a new project.
    new_manifests: BTreeSet<(NodeId, Time)>,
    new_jobs: BTreeSet<NodeId>,
}

impl Projects {
    pub fn new(txn: &Txn) -> Self {
        let (new_manifests, new_jobs) = Default::default();
        Self {
            manifests: MANIFESTS.open(txn),
            nodes: DBT_NODES.open(txn),
            jobs: DBT_JOBS.open(txn),
            job_nodes: JOB_NODES.open(txn),
            new_manifests,
            new_jobs,
        }
    }

    /// Notes that `job` builds or tests a dbt node.
    pub fn bind(&mut self, unique_id: &str, job: NodeId) -> Result<()> {
        let key = dbt_key(unique_id);
        if self.jobs.insert(DbtJob { key, job })? {
            self.job_nodes.insert(JobNode { job, key })?;
            self.new_jobs.insert(job);
        }
        Ok(())
    }

    fn jobs_of(&mut self, key: u128) -> Result<Vec<NodeId>> {
        self.jobs.scan(DbtJob { key, ..DbtJob::MIN }, |row| row.key == key).map(|row| Ok(row?.job)).collect()
    }

    /// Keeps a row unless one that is later names the same dataset: only the latest is ever asked for.
    pub fn add_node(&mut self, node: DbtNode) -> Result<()> {
        let same = |row: &DbtNode| (row.key, row.project) == (node.key, node.project);
        let latest = self.nodes.last(DbtNode { time: Time::MAX, ..node }, same)?;
        if latest.is_none() {
            let jobs = self.jobs_of(node.key)?;
            self.new_jobs.extend(jobs);
        }
        if latest.is_none_or(|latest| latest.node != node.node || latest.time < node.time) {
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
        self.new_manifests.insert((project, time));
        Ok(())
    }

    fn manifest(&mut self, project: NodeId, time: Time) -> Result<Option<ManifestRow>> {
        self.manifests.first(ManifestRow { project, time, ..ManifestRow::MIN }, |row| {
            (row.project, row.time) == (project, time)
        })
    }

    /// The projects that have ever had a node.
    fn projects_of(&mut self, key: u128) -> Result<Vec<NodeId>> {
        let (mut projects, mut from) = (Vec::new(), DbtNode { key, ..DbtNode::MIN });
        while let Some(row) = self.nodes.first(from, |row| row.key == key)? {
            projects.push(row.project);
            from.project = NodeId(row.project.0 + 1);
        }
        Ok(projects)
    }

    /// Leaves a mark for each pair of a job and a manifest in which either is new.
    pub fn flush(&mut self, blobs: &mut Blobs, timelines: &mut Timelines) -> Result<()> {
        let (new_manifests, mut jobs) = (std::mem::take(&mut self.new_manifests), self.new_jobs.clone());
        if !new_manifests.is_empty() {
            jobs = self.job_nodes.all().map(|row| Ok(row?.job)).collect::<Result<_>>()?;
        }
        for job in jobs {
            let keys =
                self.job_nodes.scan(JobNode { job, key: 0 }, |row| row.job == job).map(|row| Ok(row?.key));
            let keys = keys.collect::<Result<Vec<_>>>()?;
            let mut projects =
                keys.iter().map(|&key| self.projects_of(key)).collect::<Result<Vec<_>>>()?.concat();
            make_set(&mut projects);
            for project in projects {
                let due: Vec<_> = if self.new_jobs.contains(&job) {
                    self.manifests
                        .scan(ManifestRow { project, ..ManifestRow::MIN }, |row| row.project == project)
                        .collect::<Result<_>>()?
                } else {
                    let times = new_manifests.range((project, Time::MIN)..=(project, Time::MAX));
                    times
                        .filter_map(|&(_, time)| self.manifest(project, time).transpose())
                        .collect::<Result<_>>()?
                };
                for row in due {
                    let edge_set = blobs.get::<Plan>(row.plan)?.edge_set(job, &keys);
                    timelines.settle(job, row.time, Maker::Project(project), Some(&edge_set), blobs)?;
                }
            }
        }
        self.new_jobs.clear();
        self.manifests.flush()?;
        self.nodes.flush()?;
        self.jobs.flush()?;
        self.job_nodes.flush()
    }
}

impl Plan {
    /// The edges that the job of these nodes may keep. A test, or an incremental model, reads the
    /// node itself.
    fn edge_set(&self, job: NodeId, keys: &[u128]) -> EdgeSet {
        let link = |source, target, scope| Link { scope, source, target, label: Label::DIRECT };
        let (mut links, mut written) = (Vec::new(), Vec::new());
        for Planned { own, parents } in keys.iter().filter_map(|key| self.0.get(key)) {
            links.extend(own.iter().chain(parents).map(|&input| link(input, job, Scope::Inputs)));
            links.extend(own.iter().map(|&output| link(job, output, Scope::Outputs)));
            written.extend(own);
        }
        EdgeSet::new(links, vec![Scope::Inputs, Scope::Outputs], written)
    }
}
