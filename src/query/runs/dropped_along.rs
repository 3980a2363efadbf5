//! The drop of a partitioned table of PostgreSQL's takes its partitions along, and names none of them.

use super::evidence::EvidenceCode;
use super::provenance::Provenance;
use crate::Result;
use crate::model::{Direction, Interval, NodeId, Time, set_of};
use crate::query::catalog::FacetReader;
use crate::query::view::{Mode, Snapshot, View};

pub(crate) struct DroppedAlong<'a> {
    view: View<'a>,
    /// Made for the first table that needs it, as few do.
    provenance: Option<Provenance<'a>>,
}

impl<'a> DroppedAlong<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { view: snapshot.at(Time::MAX.previous()), provenance: None }
    }

    /// When a table surely went with one above it, in order. Only runs tell, so an earlier commit's snapshot has none.
    pub fn times(&mut self, facets: &mut FacetReader<'_>, table: NodeId) -> Result<Vec<Time>> {
        let table = facets.pinned.resolve(facets.pinned.table_of(table)?)?;
        if self.view.snapshot.graph.known_at.is_some() || !self.has_dropped_parent(facets, table)? {
            return Ok(Vec::new());
        }
        let provenance = match &mut self.provenance {
            Some(known) => known,
            none => none.insert(Provenance::new(self.view)?),
        };
        let ends = provenance.emptied_by_parents(table, Interval::ALWAYS)?.into_iter();
        let drops = ends.filter(|it| it.why.code == EvidenceCode::Dropped && it.parts.iter().all(|it| it.1));
        Ok(Vec::from_iter(set_of(drops.map(|it| it.time.previous()))))
    }

    fn has_dropped_parent(&self, facets: &mut FacetReader<'_>, table: NodeId) -> Result<bool> {
        let window = Interval::since(self.view.snapshot.head.forgotten);
        let view = View { mode: Mode::During, window, ..self.view };
        let mut seen = set_of([table]);
        let mut pending = vec![table];
        while let Some(child) = pending.pop() {
            for parent in facets.relatives(view, child, Direction::Downstream)?.into_keys() {
                if facets.was_ever_dropped(parent)? {
                    return Ok(true);
                }
                pending.extend(seen.insert(parent).then_some(parent));
            }
        }
        Ok(false)
    }
}
