//! The events that a store holds, in order of time.

use std::collections::{BTreeMap, BTreeSet};

use super::reader::RunReader;
use crate::model::{Event, Interval, Kind, NodeId, Time};
use crate::query::catalog::FacetReader;
use crate::query::view::Snapshot;
use crate::storage::schema::{Arrival, Arrivals, Detail, EventRow, FACTS, FactRow, RUNS, RunRow};
use crate::storage::{Relations, read_fact};
use crate::{Cancel, Error, Result};

/// Which events to list.
pub(crate) struct EventFilter<'a> {
    /// The jobs, or the datasets that they name. With none, all.
    pub nodes: &'a [NodeId],
    pub run: Option<u128>,
    pub commit: Option<u64>,
    pub window: Interval,
    pub after: Option<&'a str>,
    pub limit: usize,
}

/// A page of events, each with how it came, and where the next page starts.
pub(crate) type EventPage = (Vec<(Event, Vec<Arrival>)>, Option<String>);

enum Stored {
    OfRun(RunRow, EventRow),
    Other(FactRow),
}

/// An event's place in a listing: its time, and then numbers that tell it from all others.
type Place = (Time, [u64; 4]);

impl Stored {
    fn place(&self) -> Place {
        match self {
            Self::OfRun(_, row) => {
                (row.time, [row.run, row.event_type as u64, row.detail.0, row.run_detail.0])
            }
            Self::Other(row) => (row.time, [0, row.claimant.0.into(), row.body.0, 0]),
        }
    }

    fn arrivals(&self) -> Arrivals {
        match self {
            Self::OfRun(_, row) => row.arrivals,
            Self::Other(row) => row.arrivals,
        }
    }

    fn read(&self, reader: &mut RunReader<'_>) -> Result<Event> {
        match self {
            Self::OfRun(run, row) => reader.event(run, row),
            Self::Other(row) => {
                let FacetReader { blobs, pinned, .. } = &mut reader.facets;
                Ok(crate::facets::SqlContext::taken_from(&read_fact(row, blobs, &mut |id| {
                    Ok(pinned.name(id)?.to_node())
                })?))
            }
        }
    }
}

pub(crate) fn events(snapshot: &Snapshot, filter: &EventFilter<'_>, cancel: &Cancel) -> Result<EventPage> {
    let mut reader = RunReader::new(snapshot)?;
    let after = filter.after.map(place_of).transpose()?;
    let mut wanted = BTreeSet::new();
    let mut jobs = BTreeSet::new();
    for &node in filter.nodes {
        wanted.extend((&reader.facets.pinned).names(node)?);
        if node.kind() == Kind::Dataset {
            jobs.extend(reader.jobs(node, false)?.into_iter().chain(reader.jobs(node, true)?));
        }
    }
    let mut best = BTreeMap::<Place, Stored>::new();
    let mut offer = |stored: Stored, reader: &mut RunReader<'_>| -> Result<()> {
        let place = stored.place();
        let has_room =
            best.len() <= filter.limit || best.last_key_value().is_some_and(|last| place < *last.0);
        if !(has_room && filter.window.contains(place.0) && Some(place) > after) {
            return Ok(());
        }
        let arrivals = reader.facets.blobs.list_arrivals(stored.arrivals())?;
        if filter.commit.is_none_or(|commit| arrivals.iter().any(|it| it.commit == commit)) {
            best.insert(place, stored);
            (best.len() - 1 > filter.limit).then(|| best.pop_last());
        }
        Ok(())
    };
    for run in RUNS.open(&snapshot.graph.txn).all() {
        let run = run?;
        cancel.check()?;
        if filter.run.is_some_and(|id| id != run.id) {
            continue;
        }
        let is_own = wanted.is_empty() || wanted.contains(&run.job);
        if is_own || jobs.contains(&run.job) && names_any(&mut reader, &run, filter.nodes)? {
            for row in reader.events.of_run(run.number)? {
                offer(Stored::OfRun(run, row), &mut reader)?;
            }
        }
    }
    if filter.run.is_none() {
        for row in FACTS.open(&snapshot.graph.txn).all() {
            let row = row?;
            if row.is_event()
                && (wanted.is_empty()
                    || wanted.contains(&row.claimant)
                    || mentions_any(&mut reader, &row, &wanted)?)
            {
                offer(Stored::Other(row), &mut reader)?;
            }
        }
    }
    let has_more = best.len() > filter.limit && best.pop_last().is_some();
    let next = best.keys().next_back().filter(|_| has_more).map(|(time, numbers)| {
        numbers.iter().fold(format!("{:x}", time.as_micros()), |text, number| format!("{text}.{number:x}"))
    });
    let mut page = Vec::new();
    for stored in best.values() {
        page.push((stored.read(&mut reader)?, reader.facets.blobs.list_arrivals(stored.arrivals())?));
    }
    Ok((page, next))
}

fn names_any(reader: &mut RunReader<'_>, run: &RunRow, datasets: &[NodeId]) -> Result<bool> {
    let named = reader.named(run)?;
    Ok(datasets.iter().any(|id| named.read.contains(id) || named.written.contains(id)))
}

fn mentions_any(reader: &mut RunReader<'_>, row: &FactRow, names: &BTreeSet<NodeId>) -> Result<bool> {
    let detail = reader.facets.blobs.get::<Detail>(row.body)?;
    Ok(detail.inputs.iter().chain(&detail.outputs).any(|it| names.contains(&it.node)))
}

fn place_of(text: &str) -> Result<Place> {
    let numbers: Option<Vec<_>> = text.split('.').map(|part| u64::from_str_radix(part, 16).ok()).collect();
    let place =
        numbers.and_then(|all| Some((Time::from_micros(*all.first()? as i64), all[1..].try_into().ok()?)));
    place.ok_or_else(|| Error::invalid(format!("{text:?} is not where a page of this question ended")))
}
