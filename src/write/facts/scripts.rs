//! Scripts of SQL, whose edges rest on other facts: the schemas of their tables, and the routines that they call.
//!
//! So each table notes the scripts that name it. When it gets a schema dated no later than one of them, that script
//! is *stale*, and the batch reads it again and puts the result in place of the old.

use std::collections::{BTreeMap, BTreeSet};

use super::contexts::Caller;
use super::folders::in_folder;
use super::stale::Version;
use crate::Result;
use crate::facets::{Routine, SqlContext, SqlText};
use crate::model::{Event, Facet, Interval, Kind, Node, NodeId, Time};
use crate::sql::{self, Binding, Settings};
use crate::storage::schema::{BlobId, FactKind, OBSERVATIONS, Observation};
use crate::storage::{Record, Relations};
use crate::write::Writer;

/// The SQL that must be read again.
#[derive(Default)]
pub(crate) struct Stale {
    pub scripts: Vec<StaleScript>,
    /// Each with its job.
    pub events: Vec<(NodeId, Event)>,
}

pub(crate) struct StaleScript {
    pub version: Version,
    /// Each with the routines that it calls. Texts of one instant unite.
    pub texts: Vec<(SqlText, Vec<Routine>)>,
}

/// What one text of a script comes to.
pub(crate) struct ReadScript {
    pub event: Event,
    /// Those that it defines.
    pub routines: Vec<Routine>,
    /// The old and the new name of each table that it renames, if views are bound to their tables.
    pub renames: Vec<[Node; 2]>,
}

impl Writer {
    /// Takes a script, which is stale until it is read.
    pub fn add_script(&mut self, job: &Node, time: Time, text: &SqlText, folder: Option<&str>) -> Result<()> {
        let job = self.names.intern(job.as_ref())?;
        if self.is_expired(job, time)? {
            return Ok(());
        }
        let series = Observation::series(Observation::SCRIPTS, job);
        for facet in self.observe_by(job, time, &[text.to_facet()?], |_| series)? {
            self.keep(job, time, FactKind::Script, facet)?;
        }
        if let Some(folder) = folder {
            self.observe(job, time, &[in_folder(folder)])?;
        }
        // The version before may have followed routines past this time.
        let before = self.context_before(job, time)?;
        self.scripts.stale.extend(before.map(|it| (job, it.time)).into_iter().chain([(job, time)]));
        Ok(())
    }

    /// The stored text of a script at `time`, or else its first.
    pub fn script_beside(&mut self, job: &Node, time: Time) -> Result<Option<SqlText>> {
        let Some(job) = self.names.id(job.as_ref())? else { return Ok(None) };
        let mut table = OBSERVATIONS.open(self.txn());
        let rows =
            table.series(job, Observation::series(Observation::SCRIPTS, job)).collect::<Result<Vec<_>>>()?;
        let Some(row) = rows.iter().rfind(|row| row.time <= time).or(rows.first()) else { return Ok(None) };
        Ok(SqlText::of(&self.blobs.facet(row.facet)?))
    }

    /// Makes every script and every context stale, as names have been joined or parted, or facts taken back.
    pub fn make_scripts_stale(&mut self) -> Result<()> {
        self.scripts.has_lost_context = true;
        for source in self.names.counts().ids(Kind::Source) {
            let name = self.names.name(source)?;
            if name.as_ref() == Observation::routines_holder(name.name()) {
                self.scripts.defined.insert(name.name().into());
            }
        }
        let mut table = OBSERVATIONS.open(self.txn());
        for job in self.names.counts().ids(Kind::Job) {
            let name = Observation::series(Observation::SCRIPTS, job);
            for row in table.series(job, name) {
                self.scripts.stale.insert((job, row?.time));
            }
        }
        Ok(())
    }

    pub fn take_stale(&mut self) -> Result<Stale> {
        self.flush()?;
        self.find_callers()?;
        let mut table = OBSERVATIONS.open(self.txn());
        let mut tables = foldhash::HashMap::<_, Time>::default();
        for (described, since) in std::mem::take(&mut self.scripts.described) {
            let earliest = tables.entry(self.identities.listed_as(described)?).or_insert(since);
            *earliest = since.min(*earliest);
        }
        for (described, since) in tables {
            for node in self.identities.names(described)? {
                let first = Observation { node, name: Observation::SCRIPTS.start, ..Observation::MIN };
                for row in table.scan(first, |it| it.node == node && Observation::SCRIPTS.contains(&it.name))
                {
                    let row = row?;
                    self.scripts.stale.extend((row.time >= since).then_some((row.author(), row.time)));
                }
            }
        }
        let mut stale = Stale::default();
        let mut of_events = BTreeMap::<_, BTreeSet<_>>::new();
        for (node, time) in std::mem::take(&mut self.scripts.stale) {
            let name = Observation::series(Observation::SCRIPTS, node);
            let mut texts = Vec::new();
            for row in table.series_at(node, name, time) {
                texts.extend(SqlText::of(&self.blobs.facet(row?.facet)?));
            }
            if texts.is_empty() {
                of_events.entry(node).or_default().insert(time);
            } else if self.timelines.base_after(node, time)?.is_none() {
                let texts = texts
                    .into_iter()
                    .map(|text| self.with_routines(text, (node, time)))
                    .collect::<Result<_>>()?;
                stale.scripts.push(StaleScript { version: (node, time), texts });
            }
        }
        for (job, times) in of_events {
            stale.events.extend(self.events_at(job, &times)?.into_iter().map(|event| (job, event)));
        }
        Ok(stale)
    }

    /// A view that it defines has the bodies that its functions get until the script's next version.
    fn with_routines(&mut self, text: SqlText, (job, time): Version) -> Result<(SqlText, Vec<Routine>)> {
        let namespace = text.namespace.as_deref().unwrap_or_default();
        let read = |routines: &[Routine]| {
            let settings = Settings { routines: routines.into(), ..Settings::of(&text, namespace) };
            sql::read(&text.query, &settings, &|_| None)
        };
        let plain = read(&[]);
        let next = self.versions_of(job)?.into_iter().find(|&it| it > time).unwrap_or(Time::MAX);
        let window = Interval { start: time, end: if plain.defines_view() { next } else { time.next() } };
        let calls = |routines: &[Routine]| {
            if routines.is_empty() { plain.calls.clone() } else { read(routines).calls }
        };
        let routines =
            self.routines_for(Some(namespace), (Caller { job: Some(job), event: None }, window), &calls)?;
        Ok((text, routines))
    }

    /// When each text of a script began to hold, in order.
    pub(super) fn versions_of(&mut self, job: NodeId) -> Result<Vec<Time>> {
        OBSERVATIONS
            .open(self.txn())
            .series(job, Observation::series(Observation::SCRIPTS, job))
            .map(|row| Ok(row?.time))
            .collect()
    }

    /// Puts the events that a script stands for in place of those that it stood for, and keeps its routines.
    pub fn replace_script(&mut self, (job, time): Version, texts: &[ReadScript]) -> Result<()> {
        self.define(job, time, &Vec::from_iter(texts.iter().flat_map(|it| &it.routines).cloned()))?;
        let marks = self.timelines.marks_in(job, time, time)?.into_iter().filter(|it| it.run == 0);
        marks.into_iter().try_for_each(|mark| self.timelines.remove(mark, &mut self.blobs))?;
        let queued = self.queued.traces.observations.len();
        let mut tables = Vec::new();
        for ReadScript { event, renames, .. } in texts {
            self.take_apart(event)?;
            for names in renames {
                self.observe_rename(
                    names,
                    time,
                    Binding::ByTable,
                    [Observation::MAY_BE_FROM, Observation::MAY_BE_TO],
                )?;
            }
            for dataset in event.inputs.iter().chain(&event.outputs) {
                tables.push(self.names.intern(dataset.node.as_ref())?);
            }
        }
        let said: foldhash::HashSet<_> =
            self.queued.traces.observations[queued..].iter().map(|it| (it.node, it.facet)).collect();
        let columns =
            tables.iter().map(|&table| (table, Observation::series(Observation::SQL_COLUMNS, job), time));
        let spots = self.names.id(Observation::BLIND_SPOTS_HOLDER)?;
        let spots = spots.map(|holder| (holder, Observation::series(Observation::BLIND_SPOTS, job), time));
        let context = (job, Facet::name_hash(SqlContext::NAME), time);
        self.retract(columns.chain(spots).chain([context]).collect(), |it| {
            !said.contains(&(it.node, it.facet))
        })?;
        let series = Observation::series(Observation::SCRIPTS, job);
        tables.into_iter().for_each(|table| self.observe_as(table, series, time, BlobId::NONE));
        Ok(())
    }
}
