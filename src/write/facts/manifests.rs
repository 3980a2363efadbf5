//! Takes a dbt manifest apart into edges, facets and a plan.

use crate::Result;
use crate::model::{Label, Manifest, Time};
use crate::storage::schema::{DbtNode, EdgeSet, Link, Plan, Planned, Scope, dbt_key};
use crate::write::writer::Writer;

impl Writer {
    /// Takes a manifest whose project's name has been validated.
    pub fn record_manifest(&mut self, manifest: &Manifest, time: Time) -> Result<()> {
        let project = self.origin(&manifest.project)?;
        let mut names = Vec::new();
        for resource in &manifest.resources {
            let own =
                resource.dataset.iter().chain(&resource.alias).map(|node| self.names.intern(node.as_ref()));
            names.push(own.collect::<Result<Vec<_>>>()?);
        }
        let (mut plan, mut links) = (Plan::default(), Vec::new());
        for (resource, own) in manifest.resources.iter().zip(&names) {
            let (key, parents) =
                (dbt_key(&resource.unique_id), resource.parents.iter().map(|&parent| &names[parent]));
            if let [table, alias] = own[..] {
                self.identities.join(alias, table, true)?;
            }
            if let Some(&target) = own.first() {
                let sources =
                    parents.clone().filter_map(|names| names.first()).filter(|&&source| source != target);
                links.extend(sources.map(|&source| Link {
                    scope: Scope::Declared,
                    source,
                    target,
                    label: Label::DIRECT,
                }));
            }
            let node = DbtNode {
                key,
                project,
                time,
                node: own.first().copied().unwrap_or(project),
                added: self.head.commit.id,
            };
            self.projects.add_node(node)?;
            plan.0.insert(key, Planned { own: own.clone(), parents: parents.flatten().copied().collect() });
        }
        for (node, facet) in &manifest.facets {
            let node = self.names.intern(node.as_ref())?;
            self.observe(node, time, std::slice::from_ref(facet))?;
        }
        self.assert_at(project, time, &EdgeSet::new(links, vec![Scope::Declared], Vec::new()))?;
        self.projects.add_plan(project, time, plan, &mut self.blobs)
    }
}
