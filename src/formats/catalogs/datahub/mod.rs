//! DataHub's proposals and snapshots, from a file or from a request.
//!
//! DataHub keeps each *aspect* of an entity apart, and a record replaces or patches one. An [`Entity`] gathers the records
//! of one instant, so that the later of them wins, and then gives the store a declaration and some facets. Between
//! instants, and between inputs, only time counts.

mod aspects;
mod entity;
mod labels;
mod pending;
mod proposal;
mod runs;

use std::collections::BTreeMap;
use std::io::Read;

use entity::Entity;
pub(in crate::formats) use pending::Told;
use proposal::Proposal;
pub(in crate::formats) use runs::events_of;

use crate::Result;
use crate::formats::Format;
use crate::formats::message::{Facts, Outbox};
use crate::formats::record::Record;
use crate::formats::records::{Reader, read_records};
use crate::model::{Kind, Node, Time};
use crate::storage::schema::RunParts;

struct Dump<'a> {
    /// Replaces the time of each record.
    at: Option<Time>,
    /// The time of the records that come before any that has one.
    now: Time,
    /// The time of the last record that had one.
    latest: Option<Time>,
    entities: BTreeMap<Node, Entity>,
    runs: BTreeMap<String, RunParts>,
    has_models: bool,
    told: Told,
    outbox: &'a Outbox<'a>,
}

pub(in crate::formats) fn read(
    input: impl Read,
    at: Option<Time>,
    now: Time,
    outbox: &Outbox<'_>,
) -> Result<()> {
    let dump = Dump {
        at,
        now,
        latest: None,
        entities: BTreeMap::new(),
        runs: BTreeMap::new(),
        has_models: false,
        told: Told::default(),
        outbox,
    };
    read_records(input, None, dump, outbox)
}

impl Dump<'_> {
    fn add(&mut self, proposal: Proposal, line: u64) -> Result<()> {
        self.latest = proposal.time.or(self.latest);
        if let Some(id) = proposal.urn.strip_prefix("urn:li:dataProcessInstance:") {
            let run = self.runs.entry(id.into()).or_default();
            return runs::take(run, &proposal).inspect(|()| self.outbox.understood());
        }
        self.has_models |= proposal.urn.starts_with("urn:li:ml");
        let Some(node) = proposal.subject()?.filter(|it| it.kind() != Kind::Column) else {
            self.outbox
                .not_understood("it is not about a dataset, a job, a run, a chart or a dashboard", line);
            return Ok(());
        };
        let time = self.at.or(self.latest).unwrap_or(self.now);
        let is_new = !self.entities.contains_key(&node);
        let entity = self
            .entities
            .entry(node.clone())
            .or_insert_with(|| Entity::new(node.clone(), &proposal.urn, time));
        entity.advance(time, &mut self.told)?;
        let applied = aspects::apply(entity, &proposal);
        // An entity that only bad records name is no fact.
        if applied.is_err() && is_new {
            self.entities.remove(&node);
        }
        applied
    }
}

impl Reader for Dump<'_> {
    fn check(&self, record: &Record) -> Result<()> {
        if record.has("entity") || record.has("entityUrn") { Ok(()) } else { record.expect(Format::DataHub) }
    }

    /// One bad proposal of a batch does not cost the others.
    fn take(&mut self, record: &Record, line: u64) -> Result<()> {
        let outcomes = Proposal::all(record).into_iter().map(|proposal| {
            let proposal = proposal?;
            let place = format!("{} of {}", proposal.aspect, proposal.urn);
            self.add(proposal, line).map_err(|error| error.within(place))
        });
        outcomes.fold(Ok(()), Result::and)
    }

    fn send(&mut self, line: u64) -> Result<()> {
        match std::mem::take(&mut self.told) {
            told if told.events.is_empty() && told.declarations.is_empty() && told.runs.is_empty() => Ok(()),
            told => self.outbox.send(Facts::DataHub(told), line),
        }
    }

    fn finish(mut self, line: u64) -> Result<()> {
        const AT_ONCE: usize = 1024;
        for (count, mut entity) in (1..).zip(std::mem::take(&mut self.entities).into_values()) {
            entity.tell(&mut self.told)?;
            if count % AT_ONCE == 0 {
                self.send(line)?;
            }
        }
        self.told.runs.extend(std::mem::take(&mut self.runs));
        self.send(line)?;
        if self.has_models {
            let name = &self.outbox.name;
            self.outbox.notice(format!("{name}: the lineage of ML models and features was not read"))?;
        }
        Ok(())
    }
}
