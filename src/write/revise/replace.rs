//! Puts another reading of some rows of a log in the place of the stored one.

use std::collections::{BTreeMap, BTreeSet};

use super::again::{Fact, Revision};
use crate::Result;
use crate::model::{Event, Node, make_set};
use crate::storage::schema::{Arrival, FactRow, RunRow, run_id_bits};
use crate::write::{Log, LogEntry, Writer};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RunName {
    pub job: Node,
    pub id: String,
}

impl RunName {
    pub fn of(event: &Event) -> Option<Self> {
        // Runs are listed with a UUID in lower case.
        let id = event.run_id()?;
        let (bits, is_uuid) = run_id_bits(id);
        let id = if is_uuid { uuid::Uuid::from_u128(bits).to_string() } else { id.into() };
        Some(Self { job: event.node().clone(), id })
    }
}

#[derive(PartialEq)]
pub(crate) enum Stored {
    Run(RunName),
    Fact(FactRow),
}

/// The new counts as brought by all that brought the `old`.
pub(crate) struct Replacement {
    pub old: Vec<Stored>,
    pub events: Vec<Event>,
    pub entry: Option<LogEntry>,
}

/// Takes back the runs with these numbers, and notes how each had come.
struct Removal(BTreeMap<u64, Vec<Arrival>>);

impl Revision for Removal {
    fn arrivals(&mut self, fact: &Fact<'_>, arrivals: &mut Vec<Arrival>) {
        if let Some(noted) = fact.run.and_then(|run| self.0.get_mut(&run.number)) {
            noted.append(arrivals);
        }
    }
}

impl Writer {
    pub fn replace_in_log(&mut self, log: &Log, replacements: Vec<Replacement>) -> Result<()> {
        let mut removal = Removal(BTreeMap::new());
        let mut jobs = BTreeSet::new();
        let mut origins = Vec::new();
        for Replacement { old, .. } in &replacements {
            let mut runs = Vec::new();
            let mut arrivals = Vec::new();
            for stored in old {
                match stored {
                    Stored::Run(name) => runs.extend(self.run_named(name)?),
                    Stored::Fact(row) => {
                        arrivals.extend(self.blobs.list_arrivals(row.arrivals)?);
                        self.remove_fact(row)?;
                    }
                }
            }
            removal.0.extend(runs.iter().map(|run| (run.number, Vec::new())));
            jobs.extend(runs.iter().map(|run| run.job));
            origins.push((runs, arrivals));
        }
        if !jobs.is_empty() {
            self.derive_again(Some(&jobs), self.naming.clone(), &mut removal)?;
        }
        for (Replacement { events, entry, .. }, (runs, mut arrivals)) in replacements.iter().zip(origins) {
            arrivals.extend(runs.iter().flat_map(|run| &removal.0[&run.number]).cloned());
            make_set(&mut arrivals);
            let is_used = !arrivals.is_empty() && (entry.is_some() || !events.is_empty());
            self.queued.arrival = is_used.then(|| self.blobs.intern_arrivals(arrivals)).transpose()?;
            events.iter().try_for_each(|event| self.record(event))?;
            entry.iter().try_for_each(|entry| self.keep_in_log(log, entry))?;
        }
        self.queued.arrival = None;
        Ok(())
    }

    /// Nothing if it is sealed.
    fn run_named(&mut self, name: &RunName) -> Result<Option<RunRow>> {
        let job = self.names.id(name.job.as_ref())?;
        let runs = self.runs.with_id(run_id_bits(&name.id).0)?;
        Ok(runs.into_iter().find(|it| Some(it.job) == job && !it.sealed))
    }
}
