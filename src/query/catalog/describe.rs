//! What a node is, as of any time.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::facets::FacetReader;
use crate::Result;
use crate::facets::Profile;
use crate::model::{Facet, Field, Interval, Node, NodeId, Tag, Time, overlap, sorted};
use crate::query::view::{Snapshot, View};

/// A node as its facets described it at some time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Description {
    /// The name by which it is listed.
    #[serde(flatten)]
    pub node: Node,
    /// Its other names, in order.
    pub aliases: Vec<Node>,
    /// In lower case: `table`, `view`, `incremental`, `dashboard` and so on.
    #[serde(rename = "type")]
    pub node_type: Option<String>,
    /// Its documentation.
    pub description: Option<String>,
    /// In order.
    pub owners: Vec<String>,
    /// In order, with those of its columns.
    pub tags: Vec<Tag>,
    /// Its columns, each before those nested in it.
    pub schema: Vec<Field>,
    /// The last event or manifest to mention it, up to that time.
    pub last_seen: Option<Time>,
    /// Whether that event dropped it, or renamed it away.
    pub dropped: bool,
    /// The facets that held, by name.
    #[serde(serialize_with = "Facet::serialize_all")]
    #[schemars(with = "BTreeMap<String, Facet>")]
    pub facets: Vec<Facet>,
}

/// A column that came, went or changed its type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct SchemaChange {
    /// The column.
    #[serde(flatten)]
    pub column: Node,
    /// When the new schema was first reported.
    pub time: Time,
    /// The column before, unless it is new.
    pub before: Option<Field>,
    /// The column after, unless it is gone.
    pub after: Option<Field>,
}

impl Description {
    /// A dataset's description, narrowed to one of its columns.
    pub(crate) fn of_column(mut self, column: &str) -> Self {
        self.schema.retain(|field| overlap(column, &field.name));
        self.tags.retain(|tag| tag.column.as_ref().is_some_and(|tagged| overlap(column, tagged)));
        let aliases = self.aliases.into_iter().map(|alias| alias.with_column(column)).collect();
        Self { node: self.node.with_column(column), aliases, ..self }
    }
}

impl Snapshot {
    /// What the store knows of a node as of `time`. A column gets its dataset's description, with
    /// the schema and the tags narrowed to it.
    pub fn describe(&self, node: NodeId, time: Time) -> Result<Description> {
        self.at(time).check_horizon()?;
        let mut reader = FacetReader::new(self);
        let (id, name) = (reader.pinned.resolve(node)?, |id| reader.pinned.name(id).map(|it| it.to_node()));
        let (listed, aliases) = (name(id)?, sorted(reader.pinned.aliases(id)?.into_iter().map(name))?);
        let (facets, seen, tags) =
            (reader.all(node, time)?, reader.seen(node, time)?, reader.tags(node, time)?);
        let profile = Profile::new(&facets);
        let mut schema = profile.schema();
        schema.retain(|field| listed.column().is_none_or(|column| overlap(column, &field.name)));
        Ok(Description {
            node: listed,
            aliases,
            node_type: profile.node_type(),
            description: profile.description(),
            owners: profile.owners(),
            tags,
            schema,
            last_seen: seen.map(|seen| seen.time),
            dropped: seen.is_some_and(|seen| !seen.exists),
            facets,
        })
    }
}

impl View<'_> {
    /// The tags that a node has at any time of the view, in order. A dataset has its columns' tags too.
    pub fn tags(self, node: NodeId) -> Result<Vec<Tag>> {
        self.check_horizon()?;
        let mut reader = FacetReader::new(self.snapshot);
        let node = reader.pinned.resolve(node)?;
        Ok(Vec::from_iter(reader.tags_in(node, self.window)?))
    }
}

impl FacetReader<'_> {
    pub fn owners(&mut self, node: NodeId, time: Time) -> Result<Vec<String>> {
        Ok(Profile::new(&self.named(node, &Profile::OWNERS, time)?).owners())
    }

    /// A dataset has its columns' tags too, and a column only its own.
    pub fn tags(&mut self, node: NodeId, time: Time) -> Result<Vec<Tag>> {
        let mut tags = Profile::new(&self.named(node, &Profile::TAGS, time)?).tags();
        if let Some(column) = self.pinned.name(node)?.column() {
            tags.retain(|tag| tag.column.as_ref().is_some_and(|tagged| overlap(column, tagged)));
        }
        Ok(tags)
    }

    pub fn owners_in(&mut self, node: NodeId, window: Interval) -> Result<BTreeSet<String>> {
        self.all_in(node, &Profile::OWNERS, window, Self::owners)
    }

    pub fn tags_in(&mut self, node: NodeId, window: Interval) -> Result<BTreeSet<Tag>> {
        self.all_in(node, &Profile::TAGS, window, Self::tags)
    }

    /// All that `read` gives at any time of a window. It must depend only on the facets with these names.
    fn all_in<T: Ord>(
        &mut self,
        node: NodeId,
        names: &[&str],
        window: Interval,
        read: fn(&mut Self, NodeId, Time) -> Result<Vec<T>>,
    ) -> Result<BTreeSet<T>> {
        let is_instant = window == Interval::instant(window.start);
        let turns = if is_instant { Vec::new() } else { self.turns(node, names, window)? };
        let mut all = BTreeSet::new();
        for time in [window.start].into_iter().chain(turns) {
            all.extend(read(self, node, time)?);
        }
        Ok(all)
    }

    pub fn schema(&mut self, node: NodeId, time: Time) -> Result<Vec<Field>> {
        Ok(Profile::new(&self.named(node, &Profile::SCHEMA, time)?).schema())
    }

    /// How a dataset's schema changed after the first instant of `window`. To learn a schema, or to
    /// lose sight of it, is no change.
    pub fn schema_changes(&mut self, dataset: NodeId, window: Interval) -> Result<Vec<SchemaChange>> {
        let (turns, mut changes) = (self.turns(dataset, &Profile::SCHEMA, window)?, Vec::new());
        let by_name = |fields: Vec<Field>| {
            fields.into_iter().map(|it| (it.name.clone(), it)).collect::<BTreeMap<_, _>>()
        };
        let mut old =
            if turns.is_empty() { BTreeMap::new() } else { by_name(self.schema(dataset, window.start)?) };
        for time in turns {
            let new = by_name(self.schema(dataset, time)?);
            if new.is_empty() {
                continue;
            }
            for name in old
                .keys()
                .chain(new.keys().filter(|name| !old.contains_key(*name)))
                .filter(|_| !old.is_empty())
            {
                let (before, after) = (old.get(name).cloned(), new.get(name).cloned());
                let types = before
                    .as_ref()
                    .zip(after.as_ref())
                    .map(|(old, new)| old.data_type.as_ref().zip(new.data_type.as_ref()));
                if types.is_none_or(|types| types.is_some_and(|(old, new)| !old.eq_ignore_ascii_case(new))) {
                    let column = self.pinned.name(dataset)?.to_node().with_column(name);
                    changes.push(SchemaChange { column, time, before, after });
                }
            }
            old = new;
        }
        Ok(changes)
    }
}
