//! Takes an event apart into ids and blobs.

use crate::Result;
use crate::model::{Dataset, Event, Facet, Lifecycle, Meaning, NodeId, Subject, Time};
use crate::storage::schema::{
    BlobId, Detail, EventEdges, EventRow, Mention, Observation, RunDetail, StoredFacet, run_id_bits,
};
use crate::write::derive::{EdgeCollector, RunEvent, edge_set};
use crate::write::writer::Writer;

impl Writer {
    /// Queues an event that has been validated.
    pub fn record(&mut self, event: &Event) -> Result<()> {
        let time = event.time;
        let job = match &event.subject {
            Subject::Run { job, .. } | Subject::Job(job) => job,
            Subject::Dataset(dataset) => return self.describe(dataset, time),
        };
        if time < self.head.compacted && time < self.horizons.of(job.node.namespace()) {
            self.expired += 1;
            return Ok(());
        }
        let (streaming, test) = job.job_type();
        let claimant = self.names.intern(job.node.as_ref())?;
        let job_facets = self.observe(claimant, time, &job.facets)?;
        let written = if test { &[] } else { &event.outputs[..] };
        let mut mentions = |datasets: &[Dataset]| -> Result<Vec<_>> {
            datasets.iter().map(|it| self.mention(it, time)).collect()
        };
        let (mut inputs, mut outputs) = (mentions(&event.inputs)?, mentions(written)?);

        let mut collector = EdgeCollector::new(claimant, &mut self.names);
        (collector.edges.streaming, collector.edges.inputs) =
            (streaming, inputs.iter().map(|it| it.node).collect());
        job.facets.iter().filter(|_| !test).try_for_each(|facet| collector.job_facet(facet.meaning()))?;
        written
            .iter()
            .zip(&outputs)
            .try_for_each(|(dataset, mention)| collector.output(mention.node, dataset))?;
        let edges = collector.finish();
        written
            .iter()
            .zip(&outputs)
            .try_for_each(|(dataset, mention)| self.note_drops(mention.node, dataset, time))?;
        for facet in &job.facets {
            if let Meaning::DbtNode(unique_id) = facet.meaning() {
                self.projects.bind(unique_id, claimant)?;
            }
        }

        let Subject::Run { id, event_type, .. } = &event.subject else {
            return self.declare_edges(claimant, time, &edges);
        };
        inputs.sort_unstable();
        outputs.sort_unstable();
        let (bits, is_uuid) = run_id_bits(id);
        let parent = event.run_facets.iter().find_map(|facet| match facet.meaning() {
            Meaning::Parent(id, _) => Some(run_id_bits(id).0),
            _ => None,
        });
        let run_detail =
            RunDetail { id: (!is_uuid).then(|| id.clone()), parent, facets: self.facets(&event.run_facets)? };
        let row = EventRow {
            run: 0,
            edges: self.blobs.intern(&edges)?,
            time,
            event_type: *event_type,
            detail: self.blobs.intern(&Detail {
                producer: event.producer.clone(),
                job_facets,
                inputs,
                outputs,
            })?,
            run_detail: match is_uuid && run_detail.facets.is_empty() {
                true => BlobId::NONE,
                false => self.blobs.intern(&run_detail)?,
            },
        };
        self.run_events.push(RunEvent { id: bits, job: claimant, row, parent });
        Ok(())
    }

    /// A dataset event. Any lineage in it belongs to the dataset itself.
    fn describe(&mut self, dataset: &Dataset, time: Time) -> Result<()> {
        let id = self.mention(dataset, time)?.node;
        self.note_drops(id, dataset, time)?;
        let mut collector = EdgeCollector::new(id, &mut self.names);
        collector.dataset_facets(id, dataset)?;
        let edges = collector.finish();
        self.declare_edges(id, time, &edges)
    }

    fn declare_edges(&mut self, claimant: NodeId, time: Time, edges: &EventEdges) -> Result<()> {
        let edge_set = edge_set(claimant, [edges], edges.explicit);
        if edge_set.settles.is_empty() { Ok(()) } else { self.assert_at(claimant, time, &edge_set) }
    }

    /// A dataset as ids. Its facets hold from `time` on, and its symlinks for all time.
    fn mention(&mut self, dataset: &Dataset, time: Time) -> Result<Mention> {
        let node = self.names.intern(dataset.node.as_ref())?;
        for meaning in dataset.meanings() {
            let Meaning::Symlinks(names) = meaning else { continue };
            for (name, is_table) in names {
                self.identities.join(node, self.names.intern(name.as_ref())?, *is_table)?;
            }
        }
        Ok(Mention {
            node,
            facets: self.observe(node, time, &dataset.facets)?,
            run_facets: self.facets(&dataset.run_facets)?,
        })
    }

    fn note_drops(&mut self, id: NodeId, dataset: &Dataset, time: Time) -> Result<()> {
        let dropped = match dataset.renamed_from() {
            Some(previous) => Some(self.names.intern(previous.as_ref())?).filter(|&previous| previous != id),
            None => dataset.meanings().any(|it| *it == Meaning::Lifecycle(Lifecycle::Drop)).then_some(id),
        };
        let added = self.head.commit.id;
        self.observations.extend(dropped.map(|node| Observation {
            node,
            name: Observation::DROPPED,
            time,
            facet: BlobId::NONE,
            added,
        }));
        Ok(())
    }

    fn facets(&mut self, facets: &[Facet]) -> Result<Vec<BlobId>> {
        let stored = |facet: &Facet| StoredFacet { name: facet.name().into(), json: facet.json().into() };
        facets.iter().map(|facet| self.blobs.intern_with(facet.digest(), || stored(facet))).collect()
    }

    /// Notes that `node` was seen with these facets, and gives their ids.
    pub(crate) fn observe(&mut self, node: NodeId, time: Time, facets: &[Facet]) -> Result<Vec<BlobId>> {
        let ids = self.facets(facets)?;
        let bare = Observation {
            node,
            name: Observation::BARE,
            time,
            facet: BlobId::NONE,
            added: self.head.commit.id,
        };
        self.observations.extend(facets.is_empty().then_some(bare));
        self.observations.extend(facets.iter().zip(&ids).map(|(it, &facet)| Observation {
            name: Facet::name_hash(it.name()),
            facet,
            ..bare
        }));
        Ok(ids)
    }
}
