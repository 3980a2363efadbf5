//! PostgreSQL's partitioned tables and their partitions. A table that inherits from another counts as one.

use std::collections::BTreeMap;

use super::FacetReader;
use crate::Result;
use crate::model::{Direction, Facet, Interval, Kind, NodeId, TimeSet};
use crate::query::view::View;
use crate::sql::Fate;
use crate::storage::schema::BlobId;

impl FacetReader<'_> {
    /// Whether SQL has given any table of the store this type.
    pub fn knows(&mut self, fate: Fate) -> Result<bool> {
        Ok(!self.blobs_of(fate)?.is_empty())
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
        let mut direct = BTreeMap::<_, TimeSet>::new();
        for (peer, held) in
            view.open_within(self.pinned.hops(direction, table, view.window.start)?, view.window)
        {
            direct.entry(peer).or_default().add(held);
        }
        for (peer, times) in view.near(table, direction, view.window)? {
            let (child, parent) = direction.orient(table, peer);
            if peer.kind() != Kind::Dataset || !self.has_been(parent, Fate::Parent)? {
                continue;
            }
            // A query that copies rows stands between two tables. So does the rename of a parent, whose old name counts
            // as a partition of the new.
            if self.has_been(child, Fate::Parent)? && self.was_ever_dropped(child)? {
                relatives.insert(peer, times);
            } else if self.has_had_relatives(child)? {
                relatives.extend(direct.remove_entry(&peer));
            }
        }
        Ok(relatives)
    }

    pub fn has_been(&mut self, table: NodeId, fate: Fate) -> Result<bool> {
        let blobs = self.blobs_of(fate)?;
        let name = Facet::name_hash(Self::TYPE);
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
