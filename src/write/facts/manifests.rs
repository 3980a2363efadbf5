//! Takes a dbt manifest apart into edges, facets and a plan, and takes one back.

use std::collections::BTreeSet;

use twox_hash::XxHash3_64;

use super::results::source_of_results;
use crate::facets::{Profile, SqlText};
use crate::model::{Facet, Kind, Manifest, NodeId, Order, Resource, Time, make_set};
use crate::storage::Record;
use crate::storage::schema::{
    BlobId, DbtNode, EdgeSet, FactKind, FactRow, Link, ManifestRow, Observation, Plan, Planned, Reason,
    Scope, UNLOADED, Unloaded, dbt_key,
};
use crate::write::Writer;
use crate::write::derive::EdgeCollector;
use crate::write::revise::Unwanted;
use crate::{Error, ErrorKind, Naming, Result};

impl Writer {
    /// Takes a manifest whose project's name has been validated.
    pub fn record_manifest(&mut self, manifest: &Manifest, time: Time) -> Result<()> {
        let project = self.origin(&manifest.project)?;
        let namespace = self.blobs.intern(&Reason(manifest.namespace.clone()))?;
        self.keep(project, time, FactKind::Manifest, namespace)?;
        let mut names = Vec::new();
        let resources = || manifest.resources.iter().chain(&manifest.hooks);
        for resource in resources() {
            let own =
                resource.dataset.iter().chain(&resource.alias).map(|node| self.names.intern(node.as_ref()));
            names.push(own.collect::<Result<Vec<_>>>()?);
        }
        let mut plan = Plan::default();
        let mut links = Vec::new();
        let mut settles = vec![Scope::Declared];
        for (resource, own) in resources().zip(&names) {
            if resource.is_stub {
                own.iter().for_each(|&table| self.observe_as(table, Observation::BARE, time, BlobId::NONE));
                continue;
            }
            // A hook need not read its model. What it does read, its SQL names.
            let is_hook = resource.unique_id.starts_with("hook.") && !own.is_empty();
            let declared: &[usize] = if is_hook { &[] } else { &resource.parents };
            let mut parents = Vec::from_iter(declared.iter().flat_map(|&parent| &names[parent]).copied());
            if let Some(&table) = own.first() {
                own.iter().try_for_each(|&name| self.identities.guess(name, table))?;
                let sources =
                    declared.iter().filter_map(|&parent| names[parent].first()).filter(|&&it| it != table);
                links.extend(sources.map(|&source| Link::direct(Scope::Declared, source, table)));
                let others = self.read_without_ref(resource, &[&parents[..], own].concat())?;
                settles.extend(self.record_code(resource, table, &others, project, time)?);
                parents.extend(others);
            }
            // A hook that fills its own model's table is part of that model's run.
            if is_hook
                && let Some(model) = resource.parents.first().map(|&it| &manifest.resources[it])
                && model.dataset == resource.dataset
            {
                plan.0.entry(dbt_key(&model.unique_id)).or_default().parents.extend(&parents);
            }
            let key = dbt_key(&resource.unique_id);
            let node = own.first().copied().unwrap_or(project);
            self.projects.add_node(DbtNode { key, project, time, node, added: self.head.commit.id })?;
            plan.0.insert(key, Planned { own: own.clone(), parents });
        }
        for (node, facet) in &manifest.facets {
            let node = self.names.intern(node.as_ref())?;
            self.observe_by(node, time, std::slice::from_ref(facet), |_| {
                Observation::series(Observation::PROJECTS, project)
            })?;
        }
        for (node, facet) in &manifest.shared_facets {
            let node = self.names.intern(node.as_ref())?;
            self.observe(node, time, std::slice::from_ref(facet))?;
        }
        self.assert_at(project, time, &EdgeSet::new(links, settles, Vec::new()))?;
        self.add_plan(project, time, plan)?;
        self.record_results(manifest, time)
    }

    /// For each model that its project's manifest before `time` has too, or else the one after: its table there, and
    /// here. One manifest may have been loaded under several namespaces, so those do not count.
    pub fn models_beside(&mut self, manifest: &Manifest, time: Time) -> Result<Vec<(String, String)>> {
        let mut models = Vec::new();
        let Some(other) = self.time_beside(&manifest.project, FactKind::Manifest, time)? else {
            return Ok(models);
        };
        let project = self.origin(&manifest.project)?;
        let Some(row) = self.projects.manifest(project, other)? else { return Ok(models) };
        let plan = self.blobs.get::<Plan>(row.plan)?;
        for model in manifest.resources.iter().filter(|it| it.unique_id.starts_with("model.") && !it.is_stub)
        {
            let old = plan.0.get(&dbt_key(&model.unique_id)).and_then(|it| it.own.first());
            if let Some((&old, new)) = old.zip(model.dataset.as_ref()) {
                models.push((self.names.name(old)?.name().to_lowercase(), new.name().to_lowercase()));
            }
        }
        Ok(models)
    }

    /// The tables that a model's SQL reads, other than those that are `declared`.
    fn read_without_ref(&mut self, resource: &Resource, declared: &[NodeId]) -> Result<Vec<NodeId>> {
        let mut tables = Vec::new();
        for used in resource.compiled.iter().flat_map(|it| &it.uses).filter(|it| it.kind() == Kind::Dataset) {
            tables.extend(Some(self.names.intern(used.as_ref())?).filter(|id| !declared.contains(id)));
        }
        Ok(tables)
    }

    /// What a model's code shows is a fact of its own, so that a manifest which lacks the compiled code can leave it
    /// standing. That is its column lineage, and the `others` that it reads. Gives the scope that does so.
    fn record_code(
        &mut self,
        resource: &Resource,
        table: NodeId,
        others: &[NodeId],
        project: NodeId,
        time: Time,
    ) -> Result<Option<Scope>> {
        if let Some(facet) = &resource.columns {
            let series = Observation::series(Observation::SQL_COLUMNS, project);
            self.observe_by(table, time, std::slice::from_ref(facet), |_| series)?;
        }
        let checksum = XxHash3_64::oneshot(resource.checksum.as_bytes()) as u32;
        if let (Some(compiled), Some(dataset)) = (&resource.compiled, &resource.dataset) {
            let mut collector = EdgeCollector::new(project, [&[], &[]], &mut self.names, Naming::none());
            collector.columns(&compiled.lineage, dataset, None)?;
            let scope = Scope::Compiled(table, checksum);
            let columns = collector.finish().links.into_iter().map(|link| Link { scope, ..link });
            let links =
                columns.chain(others.iter().map(|&source| Link::direct(scope, source, table))).collect();
            self.assert_at(project, time, &EdgeSet::new(links, vec![scope], Vec::new()))?;
        }
        Ok(resource.code.is_sql.then_some(Scope::Unchanged(table, checksum)))
    }

    fn add_plan(&mut self, project: NodeId, time: Time, mut plan: Plan) -> Result<()> {
        plan.0.values_mut().flat_map(|it| [&mut it.own, &mut it.parents]).for_each(make_set);
        let blob = self.blobs.intern(&plan)?;
        self.observe_as(project, Observation::MANIFEST, time, blob);
        self.projects.add_plan(project, time, plan, &mut self.blobs)
    }

    /// Takes back a project's manifests: those of one instant or all, and what they put in one namespace or in any.
    /// Their runs go too if it is `with_runs`. Gives their times. The inner error is a refusal, which changes nothing.
    pub fn unload_manifests(
        &mut self,
        project: NodeId,
        at: Option<Time>,
        namespace: Option<&str>,
        with_runs: bool,
    ) -> Result<Result<Vec<Time>>> {
        self.flush()?;
        let rows = self.projects.manifests_since(project, Time::MIN).collect::<Result<Vec<_>>>()?;
        let mut wrong = Vec::new();
        for row in rows.into_iter().filter(|row| at.is_none_or(|at| at == row.time)) {
            let plan = self.blobs.get::<Plan>(row.plan)?;
            let mut tables = BTreeSet::new();
            for &table in plan.0.values().flat_map(|it| it.own.iter().chain(&it.parents)) {
                let name = self.names.name(table)?;
                tables.extend(namespace.is_none_or(|it| it == name.namespace()).then_some(table));
            }
            if tables.is_empty() && namespace.is_some() {
                continue;
            } else if let Some(base) = self.timelines.base_after(project, row.time)? {
                let message = format!(
                    "history before {base} is forgotten, so the manifest of {} cannot be taken back",
                    row.time
                );
                return Ok(Err(Error::new(ErrorKind::Compacted, message)));
            }
            wrong.push((row, tables));
        }
        wrong.iter().try_for_each(|(row, tables)| self.unload_one(*row, tables))?;
        let facts =
            self.facts.scan(FactRow { claimant: project, ..FactRow::MIN }, |it| it.claimant == project);
        let facts = facts.collect::<Result<Vec<_>>>()?;
        let name = self.names.name(project)?;
        let mut loads = BTreeSet::new();
        for fact in facts {
            if fact.kind == FactKind::Manifest && wrong.iter().any(|(row, _)| row.time == fact.time) {
                let own = self.blobs.get::<Reason>(fact.body)?;
                if namespace.is_none_or(|it| it == own.0) {
                    loads.insert(source_of_results(name.name(), &own.0, fact.time));
                    self.remove_fact(&fact)?;
                }
            }
        }
        if with_runs {
            self.unload(Unwanted::Loads(&loads))?;
        }
        self.tie_names_again()?;
        Ok(Ok(wrong.iter().map(|(row, _)| row.time).collect()))
    }

    /// Takes back what the manifests of one instant say of some `tables`. That is all of them, unless one was loaded
    /// under two namespaces.
    fn unload_one(&mut self, row: ManifestRow, tables: &BTreeSet<NodeId>) -> Result<()> {
        let ManifestRow { project, time, .. } = row;
        let old = self.blobs.get::<Plan>(row.plan)?;
        let mut plan = Plan::clone(&old);
        plan.0
            .values_mut()
            .flat_map(|it| [&mut it.own, &mut it.parents])
            .for_each(|ids| ids.retain(|id| !tables.contains(id)));
        plan.0.retain(|_, it| !(it.own.is_empty() && it.parents.is_empty()));
        for &key in old.0.keys() {
            let first = DbtNode { key, project, time, ..DbtNode::MIN };
            let nodes =
                self.projects.nodes.scan(first, |it| (it.key, it.project, it.time) == (key, project, time));
            let mut nodes = nodes.collect::<Result<Vec<_>>>()?;
            nodes.retain(|it| tables.contains(&it.node) || !plan.0.contains_key(&key));
            self.projects.nodes.remove_all(nodes)?;
        }
        for mark in self.timelines.marks_in(project, time, time)? {
            let edge_set = self.blobs.get::<EdgeSet>(mark.blob)?;
            let models = edge_set.settles.iter().filter_map(|it| match it {
                Scope::Compiled(model, _) | Scope::Unchanged(model, _) => Some(model),
                _ => None,
            });
            if plan.0.is_empty()
                || edge_set.links.iter().map(|link| &link.target).chain(models).any(|it| tables.contains(it))
            {
                self.timelines.remove(mark, &mut self.blobs)?;
            }
        }
        let described = tables.iter().flat_map(|&table| {
            let own = [Observation::PROJECTS, Observation::SQL_COLUMNS]
                .map(|series| Observation::series(series, project));
            let shared = [SqlText::NAME, Profile::DBT_BUILD].map(Facet::name_hash);
            own.into_iter().chain(shared).map(move |series| (table, series, time))
        });
        self.retract(described.chain([(project, Observation::MANIFEST, time)]).collect(), |_| true)?;
        let mut unloaded = UNLOADED.open(self.txn());
        let added = self.head.commit.id;
        unloaded.extend(tables.iter().map(|&node| Unloaded { node, added }).collect(), |_| ())?;
        unloaded.flush()?;
        self.projects.remove_plan(row, &mut self.blobs)?;
        if plan.0.is_empty() { Ok(()) } else { self.add_plan(project, time, plan) }
    }

    /// Works out, from all manifests, which table each of dbt's names stands for.
    pub(in crate::write) fn guess_from_manifests(&mut self) -> Result<()> {
        let mut nodes = self.projects.nodes.all().collect::<Result<Vec<_>>>()?;
        nodes.retain(|it| it.node.kind() == Kind::Dataset);
        nodes.order_by_key(|it| (it.project, it.time, it.key));
        for of_manifest in nodes.chunk_by(|a, b| (a.project, a.time) == (b.project, b.time)) {
            let Some(row) = self.projects.manifest(of_manifest[0].project, of_manifest[0].time)? else {
                continue;
            };
            let plan = self.blobs.get::<Plan>(row.plan)?;
            for of_key in of_manifest.chunk_by(|a, b| a.key == b.key) {
                if let Some(planned) = plan.0.get(&of_key[0].key) {
                    self.guess_names(&planned.own, &Vec::from_iter(of_key.iter().map(|it| it.node)))?;
                }
            }
        }
        Ok(())
    }

    /// Manifests of one instant may give a node several `tables`, and the plan has all their `names` in one list.
    fn guess_names(&mut self, names: &[NodeId], tables: &[NodeId]) -> Result<()> {
        for &table in tables {
            self.identities.guess(table, table)?;
            for &alias in names.iter().filter(|name| !tables.contains(name)) {
                if self.names.name(alias)?.namespace() == self.names.name(table)?.namespace() {
                    self.identities.guess(alias, table)?;
                }
            }
        }
        Ok(())
    }
}
