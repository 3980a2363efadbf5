//! From stored parts back to the events that were sent.

use super::blobs::Blobs;
use crate::facets::Step;
use crate::model::{Dataset, Event, Facet, Job, Node, NodeId, Subject, Time, set_of};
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

/// The place of the logged query that has these events. It has none if overlapping parts of its log have numbered it
/// differently.
pub(crate) fn read_step(events: &[EventRow], blobs: &mut Blobs) -> Result<Option<Step>> {
    let mut job = Vec::new();
    for detail in set_of(events.iter().map(|it| it.detail)) {
        let detail = blobs.get::<Detail>(detail)?;
        job.extend(blobs.facets(&detail.job_facets)?);
    }
    let mut steps = Vec::new();
    for blob in set_of(events.iter().map(|it| it.run_detail)) {
        let detail = (blob != BlobId::NONE).then(|| blobs.get::<RunDetail>(blob)).transpose()?;
        steps.extend(Step::of(&job, &blobs.facets(detail.as_ref().map_or(&[], |it| &it.facets))?));
    }
    let is_agreed = steps
        .windows(2)
        .all(|it| (&it[0].session, it[0].order.number) == (&it[1].session, it[1].order.number));
    Ok(steps.into_iter().max().filter(|_| is_agreed))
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
