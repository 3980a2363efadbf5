//! The facets that bear on the graph as plain values, and their JSON.

use std::collections::BTreeMap;

use lineagedb::catalog::Facet;
use lineagedb::graph::Label;
use lineagedb::runs::Lifecycle;
use lineagedb::{Dataset, Job, Kind};
use serde_json::{Map, Value, json};

use super::aliases::{NameType, Symlink};
use super::dbt;
use super::facts::{Name, Spelling, run_id};

/// The facets of one event.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facets {
    /// Sent wherever the event names the dataset, whether or not they mean anything there.
    pub datasets: BTreeMap<Name, DatasetFacets>,
    /// The entries of the job's `lineage` facet: each a target and what feeds it.
    pub lineage: Option<Vec<(Name, Feeds)>>,
    pub dbt_node: Option<dbt::Id>,
    pub parent: Option<Parent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parent {
    pub run: u32,
    /// `parent`, or old Airflow's `parentRun`.
    pub facet: &'static str,
}

impl Parent {
    /// Runs from this number on are parents.
    pub const FIRST: u32 = 5000;

    pub fn facet(self) -> Facet {
        facet(self.facet, &json!({ "run": { "runId": run_id(self.run) } }))
    }
}

/// The sources of some edges, with their labels.
pub type Feeds = Vec<(Name, Label)>;
/// What feeds each field.
pub type Fields = BTreeMap<char, Feeds>;

/// A dataset's own `lineage` facet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub inputs: Feeds,
    pub fields: Fields,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DatasetFacets {
    pub symlinks: Vec<(Name, NameType)>,
    /// Any other lifecycle takes its place, as both are one facet.
    pub renamed_from: Option<Name>,
    /// `columnLineage`: what feeds each field, and what bears on all of them.
    pub fields: Fields,
    pub whole: Feeds,
    pub lineage: Option<Entry>,
}

impl Facets {
    pub fn of(&self, dataset: Name) -> DatasetFacets {
        self.datasets.get(&dataset).cloned().unwrap_or_default()
    }

    pub fn describe(&self, name: Name, mut job: Job) -> Job {
        if let Some(entries) = &self.lineage {
            // An entry may leave out the name of the event's own job.
            let end = |node| if node == name { json!({ "type": "JOB" }) } else { end(node) };
            let entry = |(target, feeds): &(Name, Feeds)| {
                let mut entry = end(*target);
                entry["inputs"] = feeds.iter().map(|&(source, label)| labelled(end(source), label)).collect();
                entry
            };
            job = job
                .facet(facet("lineage", &json!({ "entries": Value::from_iter(entries.iter().map(entry)) })));
        }
        match self.dbt_node {
            Some(id) => job.facet(facet("dbt_node", &json!({ "unique_id": id.text() }))),
            None => job,
        }
    }
}

impl DatasetFacets {
    /// The symlinks that count.
    pub fn symlinks(self, dataset: Name) -> impl Iterator<Item = Symlink> {
        let others = self.symlinks.into_iter().filter(|(other, _)| other.spelling != Spelling::FlinkSession);
        others.map(move |(other, other_type)| Symlink { dataset, other, other_type })
    }

    /// Its column lineage: the fields of its `lineage` facet, or else its `columnLineage`.
    pub fn columns(&self) -> Fields {
        match &self.lineage {
            Some(entry) if !entry.fields.is_empty() => entry.fields.clone(),
            _ if self.has_columns() && self.fields.is_empty() => [('*', self.whole.clone())].into(),
            _ => self
                .fields
                .iter()
                .map(|(&field, feeds)| (field, [&feeds[..], &self.whole].concat()))
                .collect(),
        }
    }

    fn has_columns(&self) -> bool {
        !(self.fields.is_empty() && self.whole.is_empty())
    }

    pub fn describe(&self, name: Name, change: Option<Lifecycle>) -> Dataset {
        let mut facets = Vec::new();
        if !self.symlinks.is_empty() {
            let identifiers = self.symlinks.iter().map(|&(other, other_type)| {
                let mut identifier = end(other);
                identifier["type"] = format!("{other_type:?}").to_uppercase().into();
                identifier
            });
            facets.push(facet("symlinks", &json!({ "identifiers": Value::from_iter(identifiers) })));
        }
        if let Some(previous) = self.renamed_from {
            let body = json!({ "lifecycleStateChange": "RENAME", "previousIdentifier": end(previous) });
            facets.push(facet("lifecycleStateChange", &body));
        }
        if self.has_columns() {
            let body =
                json!({ "fields": fields(&self.fields, "inputFields"), "dataset": inputs(&self.whole) });
            facets.push(facet("columnLineage", &body));
        }
        if let Some(entry) = &self.lineage {
            let body = json!({ "inputs": inputs(&entry.inputs), "fields": fields(&entry.fields, "inputs") });
            facets.push(facet("lineage", &body));
        }
        let (namespace, name) = name.parts();
        let dataset = facets.into_iter().fold(Dataset::new(namespace, name), Dataset::facet);
        change.into_iter().fold(dataset, Dataset::lifecycle)
    }
}

fn facet(name: &str, body: &Value) -> Facet {
    Facet::new(name, &body.to_string()).unwrap()
}

fn end(node: Name) -> Value {
    let (namespace, name) = node.parts();
    match node.field {
        Some(field) => json!({ "namespace": namespace, "name": name, "field": field }),
        None if node.kind == Kind::Job => json!({ "namespace": namespace, "name": name, "type": "JOB" }),
        None => json!({ "namespace": namespace, "name": name, "type": "DATASET" }),
    }
}

fn labelled(mut end: Value, label: Label) -> Value {
    let kind = if label.is_indirect() { "INDIRECT" } else { "DIRECT" };
    end["transformations"] = json!([{ "type": kind, "masking": label.is_masked() }]);
    end
}

fn fields(fields: &Fields, key: &str) -> Map<String, Value> {
    fields.iter().map(|(field, feeds)| (field.to_string(), json!({ key: inputs(feeds) }))).collect()
}

fn inputs(feeds: &Feeds) -> Value {
    feeds.iter().map(|&(source, label)| labelled(end(source), label)).collect()
}
