//! What dbt projects say of a table that several describe, or that has left them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::facets::FacetReader;
use crate::facets::Profile;
use crate::formats::Whereabouts;
use crate::model::{
    Facet, Interval, Kind, Manifest, Node, NodeId, NodeRef, Note, NoteCode, Order, Time, order_as_set, set_of,
};
use crate::naming::has_no_tables;
use crate::query::view::Snapshot;
use crate::storage::schema::{Observation, Plan, dbt_key};
use crate::{Error, Result, words};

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
            let project = observation.author();
            let (unique_id, builds) = Profile::new([&facet]).dbt_node();
            let mut is_current = false;
            for manifest in self.observations.latest(project, Observation::MANIFEST, time)? {
                let has_it = |plan: &Plan| {
                    plan.0.get(&dbt_key(&unique_id)).is_some_and(|it| it.own.contains(&observation.node))
                };
                is_current |= manifest.time == observation.time || has_it(&*self.blobs.get(manifest.facet)?);
            }
            all.push(InProject { project, facet, builds, is_current, time: observation.time });
        }
        all.order_by(|a, b| a.rank().cmp(&b.rank()));
        let builder = all.iter().position(|it| it.builds);
        let counted =
            all.into_iter().enumerate().filter(|(at, it)| it.is_current || *at == 0 || Some(*at) == builder);
        Ok(counted.map(|(_, it)| it).collect())
    }

    /// Whether a dataset keeps no data of its own at `time`. Of a manifest and dbt's events, the later says.
    pub fn is_view(&mut self, table: NodeId, time: Time) -> Result<bool> {
        let mut facets = self.named(table, &Profile::TYPE, time)?;
        if let Some((sent, model)) = self.last_sent(table, Facet::name_hash("dbt_model"), time)?
            && Profile::new([&model]).reported_materialization().is_some()
            && self.in_projects(table, time)?.iter().all(|it| it.time < sent)
        {
            facets.retain(|it| it.name() != Profile::DBT);
        }
        Ok(Profile::new(&facets).is_view())
    }

    /// The nodes of a project's last manifest by `time`.
    pub fn plan(&mut self, project: &str, time: Time) -> Result<Option<Arc<Plan>>> {
        let Some(project) = self.snapshot.id(NodeRef::new(Kind::Source, "", project))? else {
            return Ok(None);
        };
        let last = self.observations.latest(project, Observation::MANIFEST, time)?.pop();
        last.map(|it| self.blobs.get(it.facet)).transpose()
    }

    /// Whether a job says at `time` that it is one of dbt's.
    pub fn is_dbt_job(&mut self, job: NodeId, time: Time) -> Result<bool> {
        Ok(Profile::new(&self.named(job, &["jobType"], time)?).is_of_dbt())
    }

    /// Whether it is that, or stands for a hook.
    pub fn is_of_a_project(&mut self, job: NodeId, time: Time) -> Result<bool> {
        Ok(self.is_dbt_job(job, time)? || !self.named(job, &["dbt_node"], time)?.is_empty())
    }

    /// Whether dbt projects have had a table, and none has it at `time`.
    pub fn is_gone(&mut self, table: NodeId, time: Time) -> Result<bool> {
        Ok(self.in_projects(table, time)?.first().is_some_and(|it| !it.is_current))
    }
}

impl Snapshot {
    /// The only namespace that a manifest can mean: that of its project, or else the one that has any of its tables.
    pub(crate) fn namespace_of(
        &self,
        Whereabouts { project, adapter, tables }: &Whereabouts,
    ) -> Result<String> {
        let all = self.namespaces(None)?;
        let plan = FacetReader::new(self).plan(project, Time::MAX.previous())?;
        let own = plan.iter().flat_map(|it| it.0.values()).flat_map(|it| &it.own).map(|&id| self.node(id));
        let own = own.collect::<Result<Vec<_>>>()?;
        let mut fitting = set_of(own.iter().map(Node::namespace).filter(|it| !has_no_tables(it)));
        if fitting.is_empty() {
            for (namespace, table) in all.iter().flat_map(|it| tables.iter().map(move |table| (it, table))) {
                if self.id(NodeRef::new(Kind::Dataset, namespace, table))?.is_some() {
                    fitting.insert(namespace.as_str());
                }
            }
        }
        // BigQuery's tables are all in one namespace.
        if fitting.is_empty() && adapter.as_deref() == Some("bigquery") {
            fitting.insert("bigquery");
        }
        let listed = match Vec::from_iter(fitting)[..] {
            [only] => return Ok(only.into()),
            [] if all.is_empty() => String::new(),
            [] => format!(". The store has [{}]", words::join(&all)),
            ref several => format!(". Its tables are in [{}]", words::join(several)),
        };
        Err(Error::bad_request(format!(
            "a manifest does not say which server its tables are on; give the `namespace` that events and queries use, such as postgres://host:5432{listed}"
        )))
    }
}

impl InProject {
    fn rank(&self) -> impl Ord {
        Reverse((self.is_current, self.builds, self.time, self.facet.json()))
    }
}

/// Each dbt project, with the times of its manifests.
pub(crate) fn projects(snapshot: &Snapshot) -> Result<BTreeMap<String, Vec<Time>>> {
    let mut reader = FacetReader::new(snapshot);
    let mut projects = BTreeMap::new();
    for source in snapshot.graph.ids(Kind::Source) {
        let manifests = reader.observations.within(source, Observation::MANIFEST, Interval::ALWAYS)?;
        let mut times = Vec::from_iter(manifests.iter().map(|it| it.time));
        order_as_set(&mut times);
        projects.extend((!times.is_empty()).then_some((reader.pinned.name(source)?.name.to_owned(), times)));
    }
    Ok(projects)
}

/// A note for each other project that builds tables which a manifest does, as after a project is renamed, and one
/// if its own project has built none of them, as in another environment.
pub(crate) fn note_overlap(snapshot: &Snapshot, manifest: &Manifest) -> Result<Vec<Note>> {
    let mut reader = FacetReader::new(snapshot);
    let mut others = BTreeMap::<_, Vec<_>>::new();
    // An exposure or a metric has one name in every environment.
    let is_table = |it: Profile<'_>| it.dbt_node().1 && !it.is_dbt_node_without_table();
    let built = manifest.facets.iter().filter(|(_, facet)| is_table(Profile::new([facet])));
    for (table, _) in built.clone() {
        let projects =
            snapshot.id(table)?.map(|id| reader.in_projects(id, Time::MAX.previous())).transpose()?;
        for other in projects.into_iter().flatten().filter(|it| it.builds && it.is_current) {
            others.entry(reader.pinned.name(other.project)?.name.to_owned()).or_default().push(table);
        }
    }
    let is_apart = others.remove(&manifest.project).is_none()
        && built.clone().next().is_some()
        && projects(snapshot)?
            .get(&manifest.project)
            .is_some_and(|times| times.last() < manifest.time.as_ref());
    let apart = is_apart.then(|| {
        let project = &manifest.project;
        let text = format!("This manifest has none of the tables that {project:?} built, so it ends all of their edges. If it is of another environment, `unload` it, and load it again with a `source` of its own.");
        Note::new(NoteCode::OtherEnvironment, text)
    });
    let note = |(other, tables): (String, Vec<&Node>)| {
        let project = &manifest.project;
        let count = words::count(tables.len(), "table");
        let first = words::name(tables[0]);
        let text = format!(
            "The project {other:?} also builds {count} of {project:?}, such as {first}, and its edges stay. If it is the \
             same project, `unload` {project:?}, and load this again with `source` {other:?}."
        );
        Note::new(NoteCode::ProjectsOverlap, text)
    };
    Ok(others.into_iter().map(note).chain(apart).collect())
}
