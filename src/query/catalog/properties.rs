//! The properties of nodes and edges, as of any time.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::facets::FacetReader;
use crate::Result;
use crate::model::{Interval, Kind, NodeId, Order, Property, TimeSet, order_as_set, overlap};
use crate::query::view::{NodeSet, View};
use crate::storage::schema::{BlobId, PROPERTIES, PropertyRow, RELATIONS, Reason, Relation, Role};
use crate::storage::{Record, Relations};

pub(crate) fn of_node(view: View<'_>, node: NodeId) -> Result<Vec<Property>> {
    view.check_horizon()?;
    let mut reader = FacetReader::new(view.snapshot);
    let node = reader.pinned.resolve(node)?;
    reader.node_properties(node, view.window)
}

pub(crate) fn holders(view: View<'_>, key: &str) -> Result<NodeSet> {
    view.check_horizon()?;
    let mut reader = FacetReader::new(view.snapshot);
    let mut once_had = Vec::new();
    for row in PROPERTIES.open(&view.graph().txn).scan(PropertyRow::MIN, |it| !it.is_of_edge) {
        let row = row?;
        if row.node.kind() != Kind::Source && reader.blobs.get::<Reason>(row.key)?.0 == key {
            once_had.push(row.node);
        }
    }
    let mut found = Vec::new();
    for node in view.snapshot.shown_ids(once_had)? {
        view.check_cancelled()?;
        found.extend(
            reader.node_properties(node, view.window)?.iter().any(|it| it.key == key).then_some(node),
        );
    }
    Ok(found.into_iter().collect())
}

impl FacetReader<'_> {
    /// A dataset has its columns' too, and a column only its own.
    pub fn node_properties(&mut self, node: NodeId, window: Interval) -> Result<Vec<Property>> {
        let rows = self.rows_of_node(node)?;
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let mut properties = self.in_force(rows, window)?;
        if let Some(column) = self.pinned.name(node)?.column() {
            properties.retain(|it| it.column.as_ref().is_some_and(|own| overlap(column, own)));
        }
        Ok(properties)
    }

    pub fn has_properties(&mut self, node: NodeId) -> Result<bool> {
        Ok(!self.rows_of_node(node)?.is_empty())
    }

    /// The edges that have ever had a property, by their listed ends.
    pub fn edges_with_properties(&mut self) -> Result<BTreeSet<[NodeId; 2]>> {
        let rows = self.properties.scan(PropertyRow { is_of_edge: true, ..PropertyRow::MIN }, |_| true);
        rows.map(|row| row.and_then(|it| Ok([self.pinned.resolve(it.node)?, self.pinned.resolve(it.peer)?])))
            .collect()
    }

    pub fn edge_properties(
        &mut self,
        [source, target]: [NodeId; 2],
        window: Interval,
    ) -> Result<Vec<Property>> {
        let mut rows = Vec::new();
        for node in (&self.pinned).names(source)? {
            for peer in (&self.pinned).names(target)? {
                self.add_rows(PropertyRow { is_of_edge: true, node, peer, ..PropertyRow::MIN }, &mut rows)?;
            }
        }
        self.in_force(rows, window)
    }

    fn rows_of_node(&mut self, node: NodeId) -> Result<Vec<PropertyRow>> {
        let mut rows = Vec::new();
        for holder in self.holders(node)? {
            self.add_rows(PropertyRow::of_node(holder), &mut rows)?;
        }
        Ok(rows)
    }

    fn add_rows(&mut self, first: PropertyRow, rows: &mut Vec<PropertyRow>) -> Result<()> {
        for row in self.properties.scan(first, |it| it.has_element_of(&first)) {
            rows.extend(
                Some(row?).filter(|it| !it.is_snapshot() && it.stood_after(self.snapshot.head.commit.id)),
            );
        }
        Ok(())
    }

    fn text(&mut self, blob: BlobId) -> Result<Option<String>> {
        (blob != BlobId::NONE).then(|| Ok(self.blobs.get::<Reason>(blob)?.0.clone())).transpose()
    }

    /// The commit since which the name of a row is an alias, or 0.
    fn joined(&self, row: &PropertyRow) -> Result<u64> {
        let mut joined = 0;
        for node in [row.node, row.peer] {
            if !self.pinned.is_listed(node)? {
                let first = Relation { node, role: Role::ListedAs, ..Relation::MIN };
                let mut relations = RELATIONS.open(&self.snapshot.graph.txn);
                let first_tie = relations
                    .scan(first, |it| (it.node, it.role) == (node, Role::ListedAs))
                    .map(|it| Ok(it?.added.0));
                joined = joined.max(first_tie.collect::<Result<Vec<_>>>()?.into_iter().min().unwrap_or(0));
            }
        }
        Ok(joined)
    }

    /// What some rows come to at any time of `window`.
    fn in_force(&mut self, rows: Vec<PropertyRow>, window: Interval) -> Result<Vec<Property>> {
        let commit = self.snapshot.head.commit.id;
        let mut given = Vec::new();
        let mut names = Vec::new();
        for of_name in rows.chunk_by(PropertyRow::has_element_of) {
            for row in of_name {
                let arrivals = self.blobs.list_arrivals(row.arrivals)?;
                let arrived =
                    arrivals.iter().map(|it| it.commit).filter(|&it| it <= commit.0).max().unwrap_or(0);
                let property = Property {
                    column: self.text(row.column)?,
                    key: self.text(row.key)?.unwrap_or_default(),
                    source: self.pinned.name(row.source)?.name.into(),
                    interval: self.properties.interval_of(row, commit)?,
                    value: self.text(row.value)?.unwrap_or_default(),
                };
                given.push(Given { property, name: names.len(), arrived });
            }
            names.push(self.joined(&of_name[0])?);
        }
        given.order_by(|a, b| (a.series(), a.rank()).cmp(&(b.series(), b.rank())));
        let mut found = Vec::new();
        for series in given.chunk_by(|a, b| a.series() == b.series()) {
            found.extend(uncovered(series, &names));
        }
        found.retain(|it| !it.value.is_empty() && !it.interval.meet(window).is_empty());
        order_as_set(&mut found);
        Ok(found)
    }
}

/// A property as it was set.
struct Given {
    property: Property,
    /// Which of its element's names it was set under.
    name: usize,
    /// The last commit that set it.
    arrived: u64,
}

impl Given {
    fn series(&self) -> impl Ord {
        (&self.property.column, &self.property.key, &self.property.source)
    }

    fn rank(&self) -> impl Ord {
        (Reverse((self.property.interval.start, self.arrived)), &self.property)
    }
}

/// The parts of one source's values for a key that no value before them in `series` covers or replaces.
///
/// `joined` has the commit since which each name stands for the element. A value that was set before two names were one
/// says nothing of the other's, so both stay.
fn uncovered(series: &[Given], joined: &[u64]) -> Vec<Property> {
    let mut covered = vec![(TimeSet::default(), None); joined.len()];
    let mut found = Vec::new();
    for Given { property, name, arrived } in series {
        let Interval { start, .. } = property.interval;
        if covered[*name].1 == Some(start) {
            continue;
        }
        let held = Some(property.interval).filter(|it| !it.is_empty());
        let parts = held.iter().flat_map(|&held| covered[*name].0.gaps(held));
        found.extend(parts.map(|interval| Property { interval, ..property.clone() }));
        for (other, (times, last_start)) in covered.iter_mut().enumerate() {
            if other == *name || *arrived > joined[*name].max(joined[other]) {
                times.extend(held);
                *last_start = Some(start);
            }
        }
    }
    found
}
