//! What facts say of the nodes that they mention.

use std::ops::Range;

use crate::Result;
use crate::model::{Facet, Node, NodeId, Time};
use crate::sql::Binding;
use crate::storage::schema::{BlobId, OBSERVATIONS, Observation, PAST_OBSERVATIONS, StoredFacet};
use crate::write::Writer;

impl Writer {
    pub(super) fn facets(&mut self, facets: &[Facet]) -> Result<Vec<BlobId>> {
        let stored = |facet: &Facet| StoredFacet { name: facet.name().into(), json: facet.json().into() };
        facets.iter().map(|facet| self.blobs.intern_with(facet.digest(), || stored(facet))).collect()
    }

    /// Queues an observation in one of a node's series.
    pub(in crate::write) fn observe_as(&mut self, node: NodeId, name: u64, time: Time, facet: BlobId) {
        self.queued.traces.observations.push(Observation {
            node,
            name,
            time,
            facet,
            added: self.head.commit.id,
        });
    }

    /// Notes that `node` was seen with these facets, and gives their ids.
    pub(super) fn observe(&mut self, node: NodeId, time: Time, facets: &[Facet]) -> Result<Vec<BlobId>> {
        self.observe_by(node, time, facets, |facet| Facet::name_hash(facet.name()))
    }

    /// The same, with each facet in the series that `name` gives it.
    pub(super) fn observe_by(
        &mut self,
        node: NodeId,
        time: Time,
        facets: &[Facet],
        name: impl Fn(&Facet) -> u64,
    ) -> Result<Vec<BlobId>> {
        let ids = self.facets(facets)?;
        if facets.is_empty() {
            self.observe_as(node, Observation::BARE, time, BlobId::NONE);
        }
        facets.iter().zip(&ids).for_each(|(facet, &id)| self.observe_as(node, name(facet), time, id));
        Ok(ids)
    }

    /// Gives each name of a renamed table a series for the other.
    pub(super) fn observe_rename(
        &mut self,
        [old, new]: &[Node; 2],
        time: Time,
        binding: Binding,
        [from, to]: [Range<u64>; 2],
    ) -> Result<()> {
        if let Some((old, new)) = self.names.id(old.as_ref())?.zip(self.names.id(new.as_ref())?) {
            let facet = self.facets(&[binding.to_facet()])?[0];
            self.observe_as(new, Observation::series(from, old), time, facet);
            self.observe_as(old, Observation::series(to, new), time, facet);
        }
        Ok(())
    }

    /// Takes back what is stored in some series, each at one instant, and gives it. Earlier commits still have it.
    pub(in crate::write) fn retract(
        &mut self,
        mut places: Vec<(NodeId, u64, Time)>,
        is_wanted: impl Fn(&Observation) -> bool,
    ) -> Result<Vec<Observation>> {
        let mut table = OBSERVATIONS.open(self.txn());
        let mut past = PAST_OBSERVATIONS.open(self.txn());
        let mut gone = Vec::new();
        crate::model::make_set(&mut places);
        for (node, name, time) in places {
            let rows = table.series_at(node, name, time);
            gone.extend(rows.collect::<Result<Vec<_>>>()?.into_iter().filter(&is_wanted));
        }
        table.remove_all(gone.clone())?;
        // What has read a definition must be read again without it.
        for lost in gone.iter().filter(|it| Observation::ROUTINES.contains(&it.name)) {
            self.scripts.defined.insert(self.names.name(lost.node)?.name().into());
        }
        let commit = self.head.commit.id;
        let (shown, never_shown): (Vec<&Observation>, Vec<_>) = gone.iter().partition(|it| it.added < commit);
        never_shown.iter().for_each(|it| self.blobs.drop_ref(it.facet));
        past.extend(shown.iter().map(|it| it.removed_in(commit)).collect(), |_| ())?;
        table.flush()?;
        past.flush().map(|()| gone)
    }
}
