//! What a node is, as of any time.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::facets::FacetReader;
use super::failed_tests::FailedTest;
use crate::Result;
use crate::facets::Profile;
use crate::model::{
    Direction, Facet, Field, Interval, Kind, Meaning, Node, NodeId, Property, Tag, Time, order_as_set,
    overlap, sorted,
};
use crate::query::runs::DroppedAlong;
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
    /// Its documentation. A column has its own, and not its table's.
    pub description: Option<String>,
    /// In order.
    pub owners: Vec<String>,
    /// In order, with those of its columns.
    pub tags: Vec<Tag>,
    /// What sources have said of it and of its columns, by column, key and source.
    pub properties: Vec<Property>,
    /// Its columns, each before those nested in it.
    pub schema: Vec<Field>,
    /// The last event or manifest to mention it, up to that time.
    pub last_seen: Option<Time>,
    /// Whether that event dropped it, or renamed it away.
    pub dropped: bool,
    /// Whether it has left the dbt projects that had it. dbt drops no table, so it may still be there.
    pub gone: bool,
    /// The tests that it had failed, and not passed since.
    pub failed_tests: Vec<FailedTest>,
    /// The facets that held, by name.
    #[serde(serialize_with = "Facet::serialize_all")]
    #[schemars(with = "BTreeMap<String, Facet>")]
    pub facets: Vec<Facet>,
}

impl Description {
    /// A dataset's description, narrowed to one of its columns.
    pub(crate) fn of_column(mut self, column: &str) -> Self {
        self.schema.retain(|field| overlap(column, &field.name));
        self.tags.retain(|tag| tag.column.as_ref().is_some_and(|tagged| overlap(column, tagged)));
        self.properties.retain(|it| it.column.as_ref().is_some_and(|own| overlap(column, own)));
        self.failed_tests.retain(|it| it.is_of(column));
        let aliases = self.aliases.into_iter().map(|alias| alias.with_column(column)).collect();
        let description = documentation(&self.schema, column);
        Self { node: self.node.with_column(column), aliases, description, ..self }
    }
}

fn documentation(schema: &[Field], column: &str) -> Option<String> {
    let named = schema.iter().filter(|it| it.name.eq_ignore_ascii_case(column));
    named.min_by_key(|it| it.name != column)?.description.clone()
}

pub(crate) fn describe(snapshot: &Snapshot, node: NodeId, time: Time) -> Result<Description> {
    snapshot.at(time).check_horizon()?;
    let mut reader = FacetReader::new(snapshot);
    let id = reader.pinned.resolve(node)?;
    let name = |id| reader.pinned.name(id).map(|it| it.to_node());
    let listed = name(id)?;
    let aliases = sorted(reader.pinned.aliases(id)?.into_iter().map(name))?;
    let mut facets = reader.all(node, time)?;
    let drops = DroppedAlong::new(snapshot).times(&mut reader, node)?;
    let seen = reader.seen(node, time)?.map(|it| it.unless_dropped(&drops, time));
    let tags = reader.tags(node, Interval::instant(time))?;
    let profile = Profile::new(&facets);
    let mut schema = reader.schema(node, time)?;
    let node_type = profile.node_type();
    let description = listed.column().map_or_else(|| profile.description(), |it| documentation(&schema, it));
    let owners = reader.stated_owners(node, Interval::instant(time), profile.owners())?;
    facets.dedup_by(|a, b| a.name() == b.name());
    schema.retain(|field| listed.column().is_none_or(|column| overlap(column, &field.name)));
    let mut failed_tests = reader.failed_tests(node, time)?;
    failed_tests.retain(|it| listed.column().is_none_or(|column| it.is_of(column)));
    Ok(Description {
        node: listed,
        aliases,
        node_type,
        description,
        owners,
        tags,
        properties: reader.node_properties(id, Interval::instant(time))?,
        schema,
        last_seen: seen.map(|seen| seen.time),
        dropped: seen.is_some_and(|seen| !seen.exists),
        gone: reader.is_gone(node, time)?,
        failed_tests,
        facets: snapshot.shown_facets(facets)?,
    })
}

pub(crate) fn tags(view: View<'_>, node: NodeId) -> Result<Vec<Tag>> {
    view.check_horizon()?;
    let mut reader = FacetReader::new(view.snapshot);
    let node = reader.pinned.resolve(node)?;
    Ok(Vec::from_iter(reader.tags_in(node, view.window)?))
}

/// Whether a job with these facets says that it is a test.
pub(crate) fn is_test_job(facets: &[Facet]) -> bool {
    facets.iter().any(|it| matches!(it.meaning(), Meaning::JobType { test: true, .. }))
}

impl FacetReader<'_> {
    /// A job of dbt's that has none of its own has those of its model.
    pub fn owners(&mut self, node: NodeId, time: Time) -> Result<Vec<String>> {
        let mut owners = self.own_owners(node, time)?;
        if owners.is_empty() && node.kind() == Kind::Job && self.is_of_a_project(node, time)? {
            // A test writes nothing.
            let [written, read] =
                [Direction::Downstream, Direction::Upstream].map(|way| self.pinned.hops(way, node, time));
            let [written, read] = [written?, read?]
                .map(|hops| Vec::from_iter(self.snapshot.at(time).open(hops).map(|it| it.0)));
            for table in if written.is_empty() { read } else { written } {
                owners.extend(self.own_owners(table, time)?);
            }
            order_as_set(&mut owners);
        }
        Ok(owners)
    }

    fn own_owners(&mut self, node: NodeId, time: Time) -> Result<Vec<String>> {
        let of_facets = Profile::new(&self.named(node, &Profile::OWNERS, time)?).owners();
        self.stated_owners(node, Interval::instant(time), of_facets)
    }

    /// Some `owners`, and those that properties name. A column has those of its dataset.
    fn stated_owners(
        &mut self,
        node: NodeId,
        window: Interval,
        mut owners: Vec<String>,
    ) -> Result<Vec<String>> {
        let properties = self.node_properties(self.pinned.table_of(node)?, window)?;
        owners.extend(properties.iter().flat_map(Property::owners).map(String::from));
        order_as_set(&mut owners);
        Ok(owners)
    }

    /// Whether a node has an edge at any time of `window`.
    pub fn has_edge(&self, id: NodeId, window: Interval) -> Result<bool> {
        let [below, above] = Direction::BOTH.map(|way| self.pinned.hops(way, id, window.start));
        Ok(below?.iter().chain(above?).any(|hop| !hop.interval().meet(window).is_empty()))
    }

    /// Those of facets at the start of `window`, and those of properties in all of it. A dataset has its columns' tags too,
    /// and a column only its own. A table that has left dbt keeps its tags if it is still in use in the window.
    pub(super) fn tags(&mut self, node: NodeId, window: Interval) -> Result<Vec<Tag>> {
        let mut tags = Profile::new(&self.named(node, &Profile::TAGS, window.start)?).tags();
        let table = self.pinned.table_of(node)?;
        if !tags.is_empty() && !self.has_edge(table, window)? && self.is_gone(table, window.start)? {
            let [not_of_dbt @ .., _, _] = Profile::TAGS;
            tags = Profile::new(&self.named(node, &not_of_dbt, window.start)?).tags();
        }
        if let Some(column) = self.pinned.name(node)?.column() {
            tags.retain(|tag| tag.column.as_ref().is_some_and(|tagged| overlap(column, tagged)));
        }
        tags.extend(self.node_properties(node, window)?.iter().flat_map(Property::tags));
        order_as_set(&mut tags);
        Ok(tags)
    }

    pub fn owners_in(&mut self, node: NodeId, window: Interval) -> Result<BTreeSet<String>> {
        self.all_in(node, &Profile::OWNERS, window, |this, node, rest| {
            let at_start = this.owners(node, rest.start)?;
            this.stated_owners(node, rest, at_start)
        })
    }

    pub fn tags_in(&mut self, node: NodeId, window: Interval) -> Result<BTreeSet<Tag>> {
        self.all_in(node, &Profile::TAGS, window, Self::tags)
    }

    /// All that `read` gives at any time of a window. It gets the rest of the window from each change of these facets.
    fn all_in<T: Ord>(
        &mut self,
        node: NodeId,
        names: &[&str],
        window: Interval,
        read: fn(&mut Self, NodeId, Interval) -> Result<Vec<T>>,
    ) -> Result<BTreeSet<T>> {
        let is_instant = window == Interval::instant(window.start);
        let turns = if is_instant { Vec::new() } else { self.turns(node, names, window)? };
        let mut all = BTreeSet::new();
        for start in [window.start].into_iter().chain(turns) {
            all.extend(read(self, node, Interval { start, ..window })?);
        }
        Ok(all)
    }
}
