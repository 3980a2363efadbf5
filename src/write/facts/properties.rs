//! Sets properties, and takes them back.

use std::collections::BTreeSet;

use crate::Result;
use crate::model::{Annotation, Element, Kind, Node, NodeId, Time};
use crate::storage::Table;
use crate::storage::schema::{Arrival, Arrivals, BlobId, PROPERTIES, PropertyRow, Reason};
use crate::write::Writer;

impl Writer {
    pub fn annotate(&mut self, source: &str, annotations: &[Annotation]) -> Result<()> {
        let source = self.origin(source)?;
        for Annotation { element, key, value, interval, is_declared } in annotations {
            let of_element = match element {
                Element::Node(node) if node.kind() == Kind::Column => PropertyRow {
                    column: self.text(node.as_ref().column)?,
                    ..PropertyRow::of_node(self.names.intern(node.as_ref().dataset())?)
                },
                Element::Node(node) => PropertyRow::of_node(self.names.intern(node.as_ref())?),
                Element::Edge(edge) => PropertyRow {
                    is_of_edge: true,
                    peer: self.names.intern(edge.target.as_ref())?,
                    ..PropertyRow::of_node(self.names.intern(edge.source.as_ref())?)
                },
            };
            let key = self.text(key)?;
            let value = self.text(value)?;
            let (start, end) = (interval.start, interval.end);
            self.queue_property(PropertyRow {
                source,
                key,
                value,
                start,
                end,
                is_declared: *is_declared,
                ..of_element
            })?;
        }
        Ok(())
    }

    /// Ends the properties of a source's earlier snapshots of edges.
    pub(super) fn end_declared_properties(&mut self, source: NodeId, time: Time) -> Result<()> {
        self.queue_property(PropertyRow {
            end: Time::MAX,
            is_declared: true,
            ..PropertyRow::snapshot_of(source, time)
        })
    }

    fn text(&mut self, text: &str) -> Result<BlobId> {
        if text.is_empty() { Ok(BlobId::NONE) } else { self.blobs.intern(&Reason(text.into())) }
    }

    fn queue_property(&mut self, row: PropertyRow) -> Result<()> {
        let arrivals = self.arrival()?;
        self.queued.properties.push(PropertyRow {
            arrivals,
            added: self.head.commit.id,
            removed: PropertyRow::STANDS,
            ..row
        });
        Ok(())
    }

    pub(in crate::write) fn store_properties(&mut self) -> Result<()> {
        let mut queued = std::mem::take(&mut self.queued.properties);
        queued.sort_by_key(PropertyRow::place);
        let mut table = PROPERTIES.open(self.txn());
        let commit = self.head.commit.id.0;
        for &(mut new) in queued.chunk_by(|a, b| a.place() == b.place()).filter_map(|rows| rows.last()) {
            let place = new.place();
            let rivals = table.scan(place, |it| it.place() == place).collect::<Result<Vec<_>>>()?;
            for old in rivals.into_iter().filter(PropertyRow::stands) {
                if (old.end, old.value, old.is_declared) == (new.end, new.value, new.is_declared) {
                    new.arrivals = self.blobs.unite_arrivals(old.arrivals, new.arrivals)?;
                    new.added = old.added;
                    self.replace_property(&mut table, &old, None)?;
                } else if let Some(left) = self.arrivals_without(old.arrivals, &|it| it.commit == commit)? {
                    // Within one commit, only the order of the calls says which is the later.
                    self.replace_property(
                        &mut table,
                        &old,
                        left.map(|arrivals| PropertyRow { arrivals, ..old }),
                    )?;
                }
            }
            self.insert_property(&mut table, new)?;
        }
        table.flush()
    }

    /// Nothing if none of them `goes`, and otherwise what is left, if anything is.
    fn arrivals_without(
        &mut self,
        old: Arrivals,
        goes: &dyn Fn(&Arrival) -> bool,
    ) -> Result<Option<Option<Arrivals>>> {
        let mut list = self.blobs.list_arrivals(old)?;
        if list.extract_if(.., |it| goes(it)).count() == 0 {
            return Ok(None);
        }
        Ok(Some((!list.is_empty()).then(|| self.blobs.intern_arrivals(list)).transpose()?))
    }

    fn insert_property(&mut self, table: &mut Table<PropertyRow>, row: PropertyRow) -> Result<()> {
        if table.insert(row)? {
            row.blobs().into_iter().for_each(|blob| self.blobs.add_ref(blob));
        }
        Ok(())
    }

    fn replace_property(
        &mut self,
        table: &mut Table<PropertyRow>,
        old: &PropertyRow,
        new: Option<PropertyRow>,
    ) -> Result<()> {
        if let Some(new) = new {
            self.insert_property(table, new)?;
        }
        if table.remove(old)? {
            old.blobs().into_iter().for_each(|blob| self.blobs.drop_ref(blob));
        }
        Ok(())
    }

    /// Takes back each arrival that `goes` with its source. Gives the nodes that have lost a property, how many are gone,
    /// and how many another arrival keeps.
    pub(in crate::write) fn unload_properties(
        &mut self,
        goes: &dyn Fn(NodeId, &Arrival) -> bool,
    ) -> Result<(BTreeSet<NodeId>, u64, u64)> {
        let mut table = PROPERTIES.open(self.txn());
        let commit = self.head.commit.id;
        let mut losers = BTreeSet::new();
        let mut gone = 0;
        let mut kept = 0;
        let rows = table.all().collect::<Result<Vec<_>>>()?;
        for row in rows.into_iter().filter(PropertyRow::stands) {
            let Some(left) = self.arrivals_without(row.arrivals, &|it| goes(row.source, it))? else {
                continue;
            };
            self.replace_property(&mut table, &row, Some(PropertyRow { removed: commit, ..row }))?;
            let count = u64::from(!row.is_snapshot());
            if let Some(arrivals) = left {
                self.insert_property(&mut table, PropertyRow { arrivals, added: commit, ..row })?;
                kept += count;
            } else {
                losers.extend([row.node, row.peer]);
                gone += count;
            }
        }
        table.flush().map(|()| (losers, gone, kept))
    }

    /// Removes those of some nodes, and of the columns among their `names`, from all commits.
    pub(in crate::write) fn erase_properties(
        &mut self,
        ids: &BTreeSet<NodeId>,
        names: &BTreeSet<Node>,
    ) -> Result<()> {
        let mut table = PROPERTIES.open(self.txn());
        for row in table.all().collect::<Result<Vec<_>>>()? {
            let mut goes = [row.node, row.peer, row.source].iter().any(|id| ids.contains(id));
            if row.column != BlobId::NONE {
                let column = self.names.name(row.node)?.with_column(&self.blobs.get::<Reason>(row.column)?.0);
                goes |= names.contains(&column);
            }
            if goes {
                self.replace_property(&mut table, &row, None)?;
            }
        }
        table.flush()
    }

    /// Removes those of up to `limit` rows that no question can see any more. Gives how many, and where to go on.
    pub fn forget_properties(
        &mut self,
        first: PropertyRow,
        limit: usize,
    ) -> Result<(usize, Option<PropertyRow>)> {
        let mut table = PROPERTIES.open(self.txn());
        let (mut rows, next) = table.page(first, limit)?;
        // A row that has ended may be what closes another, so the rows of a place go together.
        let next = next.map(|it| it.place());
        if let Some(place) = next {
            rows.retain(|it| it.place() != place);
            rows.extend(table.scan(place, |it| it.place() == place).collect::<Result<Vec<_>>>()?);
        }
        let mut gone = Vec::new();
        for place in rows.chunk_by(|a, b| a.place() == b.place()) {
            let mut has_ended = true;
            for row in place {
                has_ended &= !row.is_snapshot()
                    && table.interval_of(row, self.head.commit.id)?.end <= self.head.forgotten;
            }
            gone.extend(place.iter().filter(|it| has_ended || it.removed <= self.head.first_commit));
        }
        gone.iter().try_for_each(|row| self.replace_property(&mut table, row, None))?;
        table
            .flush()
            .map(|()| (gone.len(), next.map(|place| PropertyRow { start: place.start.next(), ..place })))
    }

    pub(in crate::write) fn has_properties(&mut self, node: NodeId) -> Result<bool> {
        let first = PropertyRow::of_node(node);
        for row in PROPERTIES.open(self.txn()).scan(first, |it| it.has_element_of(&first)) {
            if row?.stands() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
