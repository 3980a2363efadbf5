//! dbt manifests as plain values, their JSON, and the names and edges in them.

use std::collections::BTreeMap;

use lineagedb::Batch;
use lineagedb::formats::parse_manifest;
use serde_json::{Value, json};

use super::facts::{Link, Name, Tick, time};

/// A `unique_id`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Id {
    Model(u16),
    Seed,
    Source(u16),
    Test,
}

impl Id {
    fn resource_type(self) -> &'static str {
        match self {
            Self::Model(_) => "model",
            Self::Seed => "seed",
            Self::Source(_) => "source",
            Self::Test => "test",
        }
    }

    fn number(self) -> u16 {
        if let Self::Model(number) | Self::Source(number) = self { number } else { 0 }
    }

    /// The node's `name`, as a table. It is part of the id, and two nodes may share it.
    fn name(self) -> u16 {
        self.number() / 2
    }

    pub fn text(self) -> String {
        format!("{}.shop.node{}", self.resource_type(), self.number())
    }
}

/// A node of a manifest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    /// Its `alias`, or a source's `identifier`: one of the tables of the manifest's namespace.
    pub table: u16,
    /// Whether it has no file, which makes a model a Mesh stub.
    pub fileless: bool,
    /// Some may be missing from the manifest.
    pub parents: Vec<Id>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    pub project: u8,
    pub namespace: u16,
    pub at: Tick,
    pub nodes: BTreeMap<Id, Resource>,
}

impl Manifest {
    pub fn write(&self, batch: &mut Batch) -> lineagedb::Result<()> {
        let metadata = json!({
            "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json",
            "project_name": project_name(self.project),
        });
        let mut body = json!({ "metadata": metadata, "nodes": {}, "sources": {} });
        for (&id, node) in &self.nodes {
            let (section, table) =
                if matches!(id, Id::Source(_)) { ("sources", "identifier") } else { ("nodes", "alias") };
            body[section][id.text()] = json!({
                "resource_type": id.resource_type(),
                "path": if node.fileless { "" } else { "node.sql" },
                "database": "db",
                "schema": "main",
                "name": self.dataset(id.name()).unqualified(),
                table: self.dataset(node.table).unqualified(),
                "depends_on": { "nodes": Value::from_iter(node.parents.iter().map(|it| it.text())) },
            });
        }
        let manifest = parse_manifest(body.to_string(), &Name::namespace(self.namespace))?;
        batch.record_manifest(&manifest.at(time(self.at)))
    }

    fn dataset(&self, table: u16) -> Name {
        Name::dataset(2 * table + self.namespace)
    }

    /// A node's table, and then a source's `name` form. A test has none.
    pub fn names_of(&self, id: Id) -> Vec<Name> {
        let Some(node) = self.nodes.get(&id).filter(|_| id != Id::Test) else { return Vec::new() };
        let alias = matches!(id, Id::Source(_)).then(|| id.name());
        [node.table].into_iter().chain(alias).map(|table| self.dataset(table)).collect()
    }

    /// A node, unless it is a stub.
    fn own(&self, id: Id) -> Option<&Resource> {
        self.nodes.get(&id).filter(|node| !(node.fileless && matches!(id, Id::Model(_))))
    }

    pub fn own_names(&self, id: Id) -> Vec<Name> {
        self.own(id).map(|_| self.names_of(id)).unwrap_or_default()
    }

    fn parents(&self, id: Id) -> impl Iterator<Item = Id> {
        self.own(id).into_iter().flat_map(|node| node.parents.iter().copied())
    }

    pub fn parents_of(&self, id: Id) -> Vec<Name> {
        self.parents(id).flat_map(|parent| self.names_of(parent)).collect()
    }

    /// Each name that it gives to a table, with that table.
    pub fn given_names(&self) -> Vec<(Name, Name)> {
        let given = |names: Vec<Name>| Vec::from_iter(names.iter().map(|&name| (name, names[0])));
        self.nodes.keys().flat_map(|&id| given(self.own_names(id))).collect()
    }

    /// Two nodes that are one table have no edge between them.
    pub fn links(&self) -> Vec<Link> {
        let table = |id| self.names_of(id).first().copied();
        let pairs = self.nodes.keys().flat_map(|&id| self.parents(id).map(move |parent| (parent, id)));
        let links = pairs.filter_map(|(parent, id)| Some(Link::direct(table(parent)?, table(id)?)));
        links.filter(|link| link.source != link.target).collect()
    }
}

/// Takes back a project's manifests: all, or those of one instant or namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unload {
    pub project: u8,
    pub at: Option<Tick>,
    pub namespace: Option<u16>,
}

impl Unload {
    pub fn write(self, batch: &mut Batch) -> lineagedb::Result<()> {
        let namespace = self.namespace.map(Name::namespace);
        batch.unload(&project_name(self.project), self.at.map(time), namespace.as_deref()).map(drop)
    }

    pub fn takes(self, manifest: &Manifest) -> bool {
        self.project == manifest.project
            && self.at.is_none_or(|at| at == manifest.at)
            && self.namespace.is_none_or(|namespace| namespace == manifest.namespace)
    }
}

fn project_name(project: u8) -> String {
    format!("project{project}")
}
