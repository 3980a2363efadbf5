//! From stored parts back to the events that were sent.

use super::blobs::Blobs;
use crate::model::{Dataset, Event, Facet, Job, Node, NodeId, Subject, Time};
use crate::storage::schema::{BlobId, Detail, EventRow, FactKind, FactRow, RunDetail, RunRow};
use crate::{Error, Result};

type NameOf<'a> = &'a mut dyn FnMut(NodeId) -> Result<Node>;

/// One event of a run.
pub(crate) fn read_event(
    run: &RunRow,
    row: &EventRow,
    blobs: &mut Blobs,
    name_of: NameOf<'_>,
) -> Result<Event> {
    let mut id = uuid::Uuid::from_u128(run.id).to_string();
    let mut run_facets = Vec::new();
    if row.run_detail != BlobId::NONE {
        let detail = blobs.get::<RunDetail>(row.run_detail)?;
        id = detail.id.clone().unwrap_or(id);
        run_facets = blobs.facets(&detail.facets)?;
    }
    let subject = |job| Subject::Run { job, id, event_type: row.event_type };
    Ok(Event { run_facets, ..about_job(run.job, row.time, row.detail, subject, blobs, name_of)? })
}

/// A fact that [is an event](FactRow::is_event).
pub(crate) fn read_fact(row: &FactRow, blobs: &mut Blobs, name_of: NameOf<'_>) -> Result<Event> {
    let mut event = about_job(row.claimant, row.time, row.body, Subject::Job, blobs, name_of)?;
    if row.kind == FactKind::DatasetEvent {
        let dataset = event.outputs.pop().ok_or_else(|| Error::damaged("an event has no dataset"))?;
        event.subject = Subject::Dataset(dataset);
    }
    Ok(event)
}

fn about_job(
    job: NodeId,
    time: Time,
    detail: BlobId,
    subject: impl FnOnce(Job) -> Subject,
    blobs: &mut Blobs,
    name_of: NameOf<'_>,
) -> Result<Event> {
    let detail = blobs.get::<Detail>(detail)?;
    let job = Job { node: name_of(job)?, facets: blobs.facets(&detail.job_facets)? };
    let mut event = Event::new(subject(job), time);
    event.producer.clone_from(&detail.producer);
    for (datasets, mentions) in [&mut event.inputs, &mut event.outputs].into_iter().zip(detail.sides()) {
        for (mention, suffix) in mentions {
            let table = name_of(mention.node)?;
            let node = Node::dataset(table.namespace(), [table.name(), suffix].concat());
            datasets.push(blobs.dataset(node, &mention.facets, &mention.run_facets)?);
        }
    }
    for tested in &detail.more.tested {
        let node = Node::dataset(&tested.namespace, &tested.name);
        event.outputs.push(blobs.dataset(node, &tested.facets, &tested.run_facets)?);
    }
    Ok(event)
}

impl Blobs {
    pub fn facets(&mut self, ids: &[BlobId]) -> Result<Vec<Facet>> {
        ids.iter().map(|&id| self.facet(id)).collect()
    }

    fn dataset(&mut self, node: Node, facets: &[BlobId], run_facets: &[BlobId]) -> Result<Dataset> {
        Ok(Dataset { node, facets: self.facets(facets)?, run_facets: self.facets(run_facets)? })
    }
}
