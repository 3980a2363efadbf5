//! Events whose time cannot be true, of runs that lie before their horizon.
//!
//! Such an event counts as having the time of its run, and so is a [late](super::late) one, whichever of them comes first.

use crate::Result;
use crate::model::{Event, NodeId, Time};
use crate::storage::schema::{RunKey, run_id_bits};
use crate::storage::{Record, read_event};
use crate::write::Writer;

impl Writer {
    /// The id of an event's run and its job, if the store has that and a horizon that can be true.
    fn run_after_compaction(&mut self, event: &Event) -> Result<Option<(u128, NodeId)>> {
        let Some(id) = event.run_id().filter(|_| !self.head.compacted.is_unset()) else { return Ok(None) };
        Ok(self.names.id(event.node().as_ref())?.map(|job| (run_id_bits(id).0, job)))
    }

    fn closed_key(&mut self, id: u128, job: NodeId) -> Result<Option<RunKey>> {
        self.runs
            .ids
            .first(RunKey { id, job, sealed: true, ..RunKey::MIN }, |key| (key.id, key.job) == (id, job))
    }

    /// The time that an event counts as having, if it is such an event.
    pub(super) fn time_before_horizon(&mut self, event: &Event) -> Result<Option<Time>> {
        if event.time.can_be_true(self.began) {
            return Ok(None);
        }
        self.queued.misdated.extend(event.run_id().map(|id| run_id_bits(id).0));
        let Some((id, job)) = self.run_after_compaction(event)? else { return Ok(None) };
        match self.closed_key(id, job)? {
            Some(key) if key.has_run() => Ok(Some(self.runs.rows.run(key)?.last)),
            remnant => Ok(remnant.map(|key| key.first)),
        }
    }

    /// Takes a late event, and with it the misdated ones that had begun a run under its id.
    pub(super) fn take_late_with_its_run(&mut self, event: &Event) -> Result<()> {
        let misdated = match self.run_after_compaction(event)? {
            Some((id, job)) => self.take_out_misdated(id, job)?,
            None => Vec::new(),
        };
        self.take_late(event)?;
        misdated.into_iter().try_for_each(|other| self.take_late(&Event { time: event.time, ..other }))?;
        if let Some((id, job)) = self.run_after_compaction(event)?
            && self.closed_key(id, job)?.is_none()
        {
            self.runs.ids.insert(RunKey::remnant(id, job, event.time, RunKey::LATE))?;
        }
        Ok(())
    }

    /// Removes the open run of an id if none of its times can be true, and gives its events.
    fn take_out_misdated(&mut self, id: u128, job: NodeId) -> Result<Vec<Event>> {
        if self.queued.misdated.contains(&id) {
            self.flush()?;
        }
        let Self { runs, blobs, names, .. } = self;
        let Some(run) = runs.with_id(id)?.into_iter().find(|it| it.job == job && !it.sealed) else {
            return Ok(Vec::new());
        };
        let rows = runs.events.of_run(run.number)?;
        if rows.iter().any(|it| it.is_possible()) {
            return Ok(Vec::new());
        }
        let events = rows.iter().map(|row| read_event(&run, row, blobs, &mut |id| names.name(id)));
        let events = events.collect::<Result<Vec<_>>>()?;
        runs.remove(&run, blobs)?;
        self.head.commit.runs -= 1;
        self.expired += events.len() as u64;
        self.flush().map(|_| events)
    }
}
