//! PostgreSQL's partitioned tables and their partitions. A table that inherits from another counts as one.

use std::collections::BTreeMap;

use super::FacetReader;
use crate::Result;
use crate::model::{Direction, Facet, Interval, Kind, NodeId, TimeSet};
use crate::query::view::{Mode, View};
use crate::sql::Fate;
use crate::storage::schema::BlobId;

impl FacetReader<'_> {
    /// Whether the store has any parent.
    pub fn knows_partitions(&mut self) -> Result<bool> {
        Ok(!self.blobs_of(Fate::Parent)?.is_empty())
    }

    pub fn has_had_relatives(&mut self, table: NodeId) -> Result<bool> {
        Ok(self.has_been(table, Fate::Parent)? || self.has_been(table, Fate::Partition)?)
    }

    /// The partitions of a table, which are upstream of it, or its parents. Each comes with when it was one.
    pub fn relatives(
        &mut self,
        view: View<'_>,
        table: NodeId,
        direction: Direction,
    ) -> Result<BTreeMap<NodeId, TimeSet>> {
        let mut relatives = BTreeMap::new();
        if !self.has_had_relatives(table)? {
            return Ok(relatives);
        }
        let near = View { mode: Mode::During, ..view }.traverse(direction, table).depth(1).run()?;
        for (peer, times) in near.times().filter(|it| it.0.kind() == Kind::Dataset && it.0 != table) {
            let (child, parent) = direction.orient(table, peer);
            if self.has_been(parent, Fate::Parent)? && self.may_be_under(view, child, parent)? {
                relatives.insert(peer, times.clone());
            }
        }
        Ok(relatives)
    }

    /// A partition with partitions of its own may be known only as a parent, and so is the old name of a renamed
    /// parent. A query that copies one parent into another is neither: it stands between the two, and both stay.
    fn may_be_under(&mut self, view: View<'_>, child: NodeId, parent: NodeId) -> Result<bool> {
        if self.has_been(child, Fate::Partition)? {
            return Ok(true);
        } else if !self.has_been(child, Fate::Parent)? {
            return Ok(false);
        }
        let hops = self.pinned.hops(Direction::Downstream, child, view.window.start)?;
        let is_direct = view.open(hops).any(|it| it.0 == parent);
        Ok(is_direct || self.was_ever_dropped(child)?)
    }

    fn has_been(&mut self, table: NodeId, fate: Fate) -> Result<bool> {
        let blobs = self.blobs_of(fate)?;
        let name = Facet::name_hash("datasetType");
        let types = if blobs.is_empty() {
            Vec::new()
        } else {
            self.observed(table, name..name + 1, Interval::ALWAYS)?
        };
        Ok(types.iter().any(|it| blobs.contains(&it.facet)))
    }

    /// The stored facets that give a table this type.
    fn blobs_of(&mut self, fate: Fate) -> Result<Vec<BlobId>> {
        fate.to_facet().map_or(Ok(Vec::new()), |it| self.blobs.ids_with(it.digest()))
    }
}
