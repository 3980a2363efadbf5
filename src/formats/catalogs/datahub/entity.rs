//! What the records of one instant say of one dataset, job, chart or dashboard.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::labels::{Change, Label, Labels};
use super::pending::{Fallbacks, Told};
use crate::Result;
use crate::formats::catalogs::describe::described;
use crate::model::{Declaration, Edge, Facet, Kind, Lifecycle, Node, NodeRef, Side, Time, urn};

pub(super) struct Entity {
    pub node: Node,
    urn: String,
    time: Time,
    pub edges: BTreeMap<Side, Change<(Node, Node)>>,
    /// The facets that a record replaces whole.
    pub facets: Vec<Facet>,
    /// Those that count only if the node has none of their name.
    pub fallbacks: Vec<Facet>,
    labels: BTreeMap<Labels, Change<Label>>,
    pub siblings: BTreeSet<Node>,
    /// What its status says, if a record has one.
    pub is_removed: Option<bool>,
}

fn platform(node: NodeRef<'_>) -> &str {
    urn::origin(node).unwrap_or_default().0
}

/// DataHub's server makes siblings of a dbt model and its table, when the connector has not.
fn is_model_and_table(ends: [NodeRef<'_>; 2]) -> bool {
    let [first, second] = ends.map(|it| urn::origin(it).unwrap_or_default());
    (first.0 == "dbt") != (second.0 == "dbt")
        && first.1 == second.1
        && ends[0].name.eq_ignore_ascii_case(ends[1].name)
}

impl Entity {
    pub fn new(node: Node, urn: &str, time: Time) -> Self {
        Self {
            node,
            urn: urn.into(),
            time,
            edges: BTreeMap::new(),
            facets: Vec::new(),
            fallbacks: Vec::new(),
            labels: BTreeMap::new(),
            siblings: BTreeSet::new(),
            is_removed: None,
        }
    }

    pub fn describe(&mut self, name: &str, body: &Value) -> Result<()> {
        Facet::of(name, body).map(|facet| self.facets.push(facet))
    }

    pub fn labels(&mut self, list: Labels) -> &mut Change<Label> {
        self.labels.entry(list).or_default()
    }

    /// Goes to the instant of the next record.
    pub fn advance(&mut self, time: Time, told: &mut Told) -> Result<()> {
        if time != self.time {
            self.tell(told)?;
        }
        self.time = time;
        Ok(())
    }

    /// Gives `told` what has changed at this instant.
    pub fn tell(&mut self, told: &mut Told) -> Result<()> {
        told.declarations.extend(self.declaration());
        let mut facets = std::mem::take(&mut self.facets);
        facets.push(Facet::of("datahub", &json!({ "urn": self.urn }))?);
        // A model that is removed leaves its table, with which it is one dataset.
        let is_table = self.node.kind() == Kind::Dataset && platform(self.node.as_ref()) != "dbt";
        let is_removed = self.is_removed.take();
        if is_removed == Some(false) {
            told.restored.push((self.node.clone(), self.time));
        }
        if is_removed == Some(true) && is_table {
            facets.push(Facet::of(
                "lifecycleStateChange",
                &json!({ "lifecycleStateChange": Lifecycle::Drop.as_str() }),
            )?);
        }
        if !self.siblings.is_empty() {
            facets.push(Facet::of(
                "symlinks",
                &json!({ "identifiers": Vec::from_iter(self.siblings.iter().map(symlink)) }),
            )?);
        }
        for (list, change) in std::mem::take(&mut self.labels) {
            facets.push(list.facet(&change)?);
        }
        let mut fallbacks = std::mem::take(&mut self.fallbacks);
        fallbacks.retain(|fallback| facets.iter().all(|it| it.name() != fallback.name()));
        if !fallbacks.is_empty() {
            told.fallbacks.push(Fallbacks(self.node.clone(), self.time, fallbacks));
        }
        told.events.push(described(&self.node, facets, self.time));
        Ok(())
    }

    fn declaration(&mut self) -> Option<Declaration> {
        if self.is_removed == Some(true) {
            [Side::Inputs, Side::Jobs, Side::Outputs, Side::Columns]
                .into_iter()
                .for_each(|side| self.edges.entry(side).or_default().clear());
        }
        let changes = std::mem::take(&mut self.edges);
        let own = self.node.as_ref();
        let sources = changes.values().flat_map(|it| it.items.keys()).map(|edge| edge.0.as_ref().dataset());
        self.siblings.extend(sources.filter(|&it| is_model_and_table([it, own])).map(NodeRef::to_node));
        let replaces = Vec::from_iter(changes.iter().filter(|it| it.1.replaces).map(|it| *it.0));
        let mut added = Vec::new();
        let mut removed = Vec::new();
        for ((source, target), is_present) in changes.into_values().flat_map(|it| it.items) {
            // Siblings are one table, which does not feed itself.
            if !self.siblings.contains(&source.as_ref().dataset().to_node()) {
                if is_present { &mut added } else { &mut removed }.push(Edge::new(source, target));
            }
        }
        let is_change = !(added.is_empty() && removed.is_empty() && replaces.is_empty());
        is_change.then(|| Declaration {
            claimant: self.node.clone(),
            time: self.time,
            added,
            removed,
            replaces,
        })
    }
}

/// The type decides under which name the two are listed: the warehouse's, and not dbt's or a path.
fn symlink(sibling: &Node) -> Value {
    let name_type = match platform(sibling.as_ref()) {
        "delta-lake" | "s3" | "gcs" | "abs" | "adlsGen2" | "hdfs" | "file" | "dbt" => "LOCATION",
        _ => "TABLE",
    };
    json!({ "namespace": sibling.namespace(), "name": sibling.name(), "type": name_type })
}
