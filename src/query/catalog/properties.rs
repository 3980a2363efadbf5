//! The properties of nodes and edges, as of any time.

use std::cmp::Reverse;

use super::facets::FacetReader;
use crate::Result;
use crate::model::{Interval, Kind, NodeId, Order, Property, TimeSet, overlap};
use crate::query::view::{NodeSet, View};
use crate::storage::schema::{BlobId, PROPERTIES, PropertyRow, Reason};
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

    /// What some rows come to at any time of `window`.
    fn in_force(&mut self, rows: Vec<PropertyRow>, window: Interval) -> Result<Vec<Property>> {
        let commit = self.snapshot.head.commit.id;
        let mut given = Vec::new();
        for row in rows {
            let arrivals = self.blobs.list_arrivals(row.arrivals)?;
            let arrived = arrivals.iter().map(|it| it.commit).filter(|&it| it <= commit.0).max();
            let property = Property {
                column: self.text(row.column)?,
                key: self.text(row.key)?.unwrap_or_default(),
                source: self.pinned.name(row.source)?.name.into(),
                interval: self.properties.interval_of(&row, commit)?,
                value: self.text(row.value)?.unwrap_or_default(),
            };
            given.push((property, arrived));
        }
        fn series(it: &Property) -> impl Ord {
            (&it.column, &it.key, &it.source)
        }
        given.order_by(|(a, a_arrived), (b, b_arrived)| {
            let rank = |it: &Property, arrived| Reverse((it.interval.start, arrived));
            (series(a), rank(a, *a_arrived), a).cmp(&(series(b), rank(b, *b_arrived), b))
        });
        given.dedup_by(|(a, _), (b, _)| series(a) == series(b) && a.interval.start == b.interval.start);

        let mut found = Vec::new();
        for of_series in given.chunk_by(|a, b| series(&a.0) == series(&b.0)) {
            let mut taken = TimeSet::default();
            for (property, _) in of_series.iter().filter(|it| !it.0.interval.is_empty()) {
                let parts = taken.gaps(property.interval).filter(|it| !it.meet(window).is_empty());
                found.extend(parts.map(|interval| Property { interval, ..property.clone() }));
                taken.add(property.interval);
            }
        }
        found.retain(|it| !it.value.is_empty());
        found.order();
        Ok(found)
    }
}
