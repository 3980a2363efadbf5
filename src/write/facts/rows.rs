//! Keeps each fact as it was sent, with the commits that brought it.

use super::events::Parts;
use crate::facets::Profile;
use crate::model::{Event, EventType, Meaning, NodeId, Subject, Time};
use crate::storage::schema::{
    Arrival, Arrivals, BlobId, EventRow, FactKind, FactRow, RunDetail, run_id_bits,
};
use crate::write::Writer;
use crate::write::derive::RunEvent;
use crate::{Result, secrets};

impl Writer {
    /// Queues an event that has been validated.
    pub fn record(&mut self, event: &Event) -> Result<()> {
        let event = &*self.in_context(event)?;
        if self.horizons.have_passed(event) {
            self.expired += 1;
            return self.take_late_with_its_run(event);
        } else if let Some(time) = self.time_before_horizon(event)? {
            self.expired += 1;
            return self.take_late(&Event { time, ..event.clone() });
        }
        let parts = self.take_apart(event)?;
        let arrivals = self.arrival()?;
        if event.run_id().is_some() {
            let of_run = self.run_event(event, &parts, arrivals)?;
            self.queued.run_events.push(of_run);
            self.note_result(event)?;
        } else {
            let row = self.fact_row(event, &parts, arrivals)?;
            self.queued.facts.push(row);
        }
        Ok(())
    }

    pub fn set_source(&mut self, source: Option<&str>) {
        self.source = source.map(|name| secrets::name(name).into());
        self.queued.arrival = None;
    }

    pub(super) fn arrival(&mut self) -> Result<Arrivals> {
        if let Some(arrival) = self.queued.arrival {
            return Ok(arrival);
        }
        let now = Arrival { commit: self.head.commit.id.0, source: self.source.clone() };
        Ok(*self.queued.arrival.insert(self.blobs.intern_arrivals(vec![now])?))
    }

    pub(in crate::write) fn run_event(
        &mut self,
        event: &Event,
        parts: &Parts,
        arrivals: Arrivals,
    ) -> Result<RunEvent> {
        let text = event.run_id().unwrap_or_default();
        let (id, is_uuid) = run_id_bits(text);
        let parent = event.run_facets.iter().find_map(|facet| match facet.meaning() {
            Meaning::Parent(id, _) => Some(run_id_bits(id).0),
            _ => None,
        });
        let of_run = RunDetail {
            id: (!is_uuid).then(|| text.into()),
            parent,
            facets: self.facets(&event.run_facets)?,
        };
        let row = EventRow {
            run: 0,
            edges: self.blobs.intern(&parts.edges)?,
            time: event.time,
            event_type: event.event_type().unwrap_or(EventType::Other),
            detail: self.blobs.intern(&parts.detail)?,
            run_detail: if is_uuid && of_run.facets.is_empty() {
                BlobId::NONE
            } else {
                self.blobs.intern(&of_run)?
            },
            has_batches: event.outputs.iter().flat_map(|it| &it.facets).any(Profile::is_of_microbatch),
            is_ahead: event.time.is_ahead_of(self.began),
            arrivals,
        };
        Ok(RunEvent { id, job: parts.claimant, row, parent })
    }

    pub(in crate::write) fn fact_row(
        &mut self,
        event: &Event,
        parts: &Parts,
        arrivals: Arrivals,
    ) -> Result<FactRow> {
        let kind = if matches!(event.subject, Subject::Dataset(_)) {
            FactKind::DatasetEvent
        } else {
            FactKind::JobEvent
        };
        Ok(FactRow {
            claimant: parts.claimant,
            time: event.time,
            kind,
            body: self.blobs.intern(&parts.detail)?,
            arrivals,
        })
    }

    pub(super) fn keep(
        &mut self,
        claimant: NodeId,
        time: Time,
        kind: FactKind,
        body: BlobId,
    ) -> Result<FactRow> {
        let row = FactRow { claimant, time, kind, body, arrivals: self.arrival()? };
        self.queued.facts.push(row);
        Ok(row)
    }

    pub(in crate::write) fn store_facts(&mut self) -> Result<()> {
        let mut rows = std::mem::take(&mut self.queued.facts);
        rows.sort_unstable();
        for mut row in rows {
            let key = FactRow { arrivals: Arrivals::NONE, ..row };
            if let Some(old) =
                self.facts.first(key, |it| FactRow { arrivals: Arrivals::NONE, ..*it } == key)?
            {
                row.arrivals = self.blobs.unite_arrivals(old.arrivals, row.arrivals)?;
                self.remove_fact(&old)?;
            } else if self.runs.habit(row.claimant)?.is_some_and(|habit| habit.loops().is_some()) {
                self.runs.changes.unsure.insert(row.claimant);
            }
            self.facts.insert(row)?;
            self.blobs.add_ref(row.body);
            self.blobs.add_ref(row.arrivals.blob());
        }
        self.facts.flush()
    }

    /// Removes the row alone. What the fact has left elsewhere stays.
    pub(in crate::write) fn remove_fact(&mut self, row: &FactRow) -> Result<()> {
        if self.facts.remove(row)? {
            self.blobs.drop_ref(row.body);
            self.blobs.drop_ref(row.arrivals.blob());
        }
        Ok(())
    }
}
