//! Gives SQL the routines that it calls, and finds the events whose [`SqlContext`] may be out of date.
//!
//! An event gets what the store holds when it is recorded. The batch mends the rest before it commits.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::Result;
use crate::facets::{BlindSpots, Routine, RoutineKind, SqlContext, SqlText};
use crate::model::{Event, Facet, Interval, Kind, Node, NodeId, Order, Time, set_of};
use crate::storage::schema::{BlobId, FactRow, OBSERVATIONS, Observation, RunRow};
use crate::storage::{Record, read_event, read_fact};
use crate::write::Writer;

/// How many times the routines that have been found may lead to others. A call beyond that is a blind spot.
const MAX_DEPTH: usize = 16;

impl Writer {
    /// Queues the definitions that a job has made.
    pub(super) fn define(&mut self, job: NodeId, time: Time, routines: &[Routine]) -> Result<()> {
        for routine in routines.iter().filter(|it| Observation::routines_holder(it.word()).validate().is_ok())
        {
            let holder = self.names.intern(Observation::routines_holder(routine.word()))?;
            let series = Observation::series(Observation::ROUTINES, job);
            let ids = self.observe_by(holder, time, &[routine.to_facet()], |_| series)?;
            let own =
                OBSERVATIONS.open(self.txn()).series_at(holder, series, time).collect::<Result<Vec<_>>>()?;
            let outranks = |it: &Routine| routine.is_unsure && !it.is_unsure && it.is_version_of(routine);
            // One that has lost to another of its instant is no news either.
            if !own.iter().any(|it| ids.contains(&it.facet))
                && !self
                    .stored_routines(routine.word(), Interval::instant(time), None)?
                    .iter()
                    .any(|it| it == routine || outranks(it))
            {
                self.scripts.defined.insert(routine.word().into());
            }
        }
        Ok(())
    }

    /// Each routine whose name ends in `word`, as it was surely last defined by the start of `window`, or else as it
    /// was first. Then each other body that it got within `window`. The SQL of `reader` finds tables related as they were
    /// before it ran.
    fn stored_routines(
        &mut self,
        word: &str,
        window: Interval,
        reader: Option<NodeId>,
    ) -> Result<Vec<Routine>> {
        let Some(node) = self.names.id(Observation::routines_holder(word))? else { return Ok(Vec::new()) };
        let mut table = OBSERVATIONS.open(self.txn());
        let mut later = BTreeSet::new();
        // For each text, when it was first defined, and when last by that start.
        let mut times = BTreeMap::<BlobId, (Time, Option<Time>)>::new();
        for row in table.scan(Observation { node, ..Observation::MIN }, |it| it.node == node) {
            let row = row?;
            // What another statement of its instant has undone, it may have done afterwards.
            let is_hidden = |it: Routine| {
                it.kind.is_of_relatives() && (Some(row.author()) == reader || it.sql.query.is_empty())
            };
            if reader.is_some()
                && row.time == window.start
                && Routine::of(&self.blobs.facet(row.facet)?).is_some_and(is_hidden)
            {
                continue;
            }
            let (first, last) = times.entry(row.facet).or_insert((row.time, None));
            *first = row.time.min(*first);
            *last = Some(row.time).filter(|&it| it <= window.start).max(*last);
            if window.start < row.time && row.time < window.end {
                later.insert(row.facet);
            }
        }
        let mut versions = Vec::new();
        for (facet, (first, last)) in times {
            let is_later = later.contains(&facet);
            let facet = self.blobs.facet(facet)?;
            let Some(routine) = Routine::of(&facet) else { continue };
            let last = if routine.is_unsure { None } else { last };
            let is_rename = matches!(routine.kind, RoutineKind::Renamed(_));
            let is_simultaneous = is_rename && reader.is_some() && last == Some(window.start);
            versions.push((
                (Reverse(last), first, routine.sql.query.is_empty(), facet.digest()),
                is_later && !routine.is_unsure,
                Routine { is_unsure: last.is_none(), is_simultaneous, ..routine },
            ));
        }
        versions.order_by_key(|it| it.0);
        let mut routines = Vec::<Routine>::new();
        for (_, is_later, routine) in versions {
            if is_later || routines.iter().all(|other| !routine.is_version_of(other)) {
                routines.push(routine);
            }
        }
        routines.sort_by_cached_key(|it| (it.name.clone(), it.kind, it.sql.namespace.clone()));
        Ok(routines)
    }

    /// The routines that some SQL calls, however indirectly. `calls` reads it with those that have been found.
    pub(super) fn routines_for(
        &mut self,
        namespace: Option<&str>,
        (reader, window): (Option<NodeId>, Interval),
        calls: &dyn Fn(&[Routine]) -> BTreeSet<String>,
    ) -> Result<Vec<Routine>> {
        let mut routines = Vec::new();
        let mut sought = BTreeSet::new();
        for _ in 0..MAX_DEPTH {
            let known = routines.len();
            for word in calls(&routines).into_iter().filter(|word| sought.insert(word.clone())) {
                for routine in self.stored_routines(&word, window, reader)? {
                    let both = namespace.zip(routine.sql.namespace.as_deref());
                    let is_near = both
                        .is_none_or(|(a, b)| a == b || self.naming.namespace(a) == self.naming.namespace(b));
                    let is_unsure = routine.is_unsure || namespace.is_some() && both.is_none();
                    routines.extend(is_near.then_some(Routine { is_unsure, ..routine }));
                }
            }
            if routines.len() == known {
                break;
            }
        }
        Ok(routines)
    }

    /// The routines of an event's SQL, as the store has them now.
    pub fn routines_of(&mut self, event: &Event) -> Result<Vec<Routine>> {
        let supplier = self.supplier.clone();
        let read = |routines: &[Routine]| {
            let context = SqlContext { routines: routines.into(), tables: Vec::new() };
            supplier.supply(&context.put_in(event)).unwrap_or_default()
        };
        let plain = read(&[]);
        let window =
            if plain.defines_view { Interval::since(event.time) } else { Interval::instant(event.time) };
        let job = self.names.id(event.node().as_ref())?;
        self.routines_for(plain.namespace.as_deref(), (job, window), &|routines| match routines {
            [] => plain.calls.clone(),
            _ => read(routines).calls.clone(),
        })
    }

    /// An event that is being recorded, with its context. A logged query mostly has the tables that it last had.
    pub(super) fn in_context<'e>(&mut self, event: &'e Event) -> Result<Cow<'e, Event>> {
        if event.facets().iter().all(|it| it.name() != SqlText::NAME) {
            return Ok(Cow::Borrowed(event));
        }
        let mut context = SqlContext { routines: self.routines_of(event)?, tables: Vec::new() };
        if self.wants_schemas(event) {
            let job = self.names.intern(event.node().as_ref())?;
            if let Some(last) = self.context_before(job, event.time.next())? {
                context.tables = SqlContext::among(&[self.blobs.facet(last.facet)?]).tables;
            }
            self.scripts.stale.insert((job, event.time));
        }
        Ok(context.put_in(event))
    }

    /// The last context that a job was given before `time`.
    pub(super) fn context_before(&self, job: NodeId, time: Time) -> Result<Option<Observation>> {
        let name = Facet::name_hash(SqlContext::NAME);
        let limit = Observation { node: job, name, time, ..Observation::MIN };
        OBSERVATIONS.open(self.txn()).last(limit, |it| (it.node, it.name) == (job, name))
    }

    /// Whether it is a logged query whose columns rest on the schemas of its tables.
    pub fn wants_schemas(&self, event: &Event) -> bool {
        self.supplier.supply(&SqlContext::default().put_in(event)).is_some_and(|it| it.wants_schemas)
    }

    /// Its tables, if it [wants their schemas](Self::wants_schemas).
    pub fn tables_to_describe(&self, event: &Event) -> BTreeSet<Node> {
        if !self.wants_schemas(event) {
            return BTreeSet::new();
        }
        let Some(reading) = self.supplier.supply(event) else { return BTreeSet::new() };
        let whole = reading.completed(event);
        whole.inputs.iter().chain(&whole.outputs).map(|it| it.node.clone()).collect()
    }

    /// Makes stale all SQL that has one of the words of routines which have been defined, or that has any context.
    pub(super) fn find_callers(&mut self) -> Result<()> {
        let words = std::mem::take(&mut self.scripts.defined);
        let is_all = std::mem::take(&mut self.scripts.has_lost_context);
        if words.is_empty() && !is_all {
            return Ok(());
        }
        let mut table = OBSERVATIONS.open(self.txn());
        let mut fitting = foldhash::HashMap::default();
        for job in self.names.counts().ids(Kind::Job) {
            for name in [SqlText::NAME, SqlContext::NAME] {
                for row in table.series(job, Facet::name_hash(name)) {
                    let Observation { facet, time, .. } = row?;
                    let fits = match fitting.get(&facet) {
                        Some(&fits) => fits,
                        None if words.is_empty() || is_all && name == SqlContext::NAME => {
                            name == SqlContext::NAME
                        }
                        None => {
                            let text = self.blobs.facet(facet)?.json().to_lowercase();
                            // In JSON a line break before a word is `\n`.
                            let text = text.replace("\\n", " ").replace("\\t", " ").replace("\\r", " ");
                            let own = set_of(BlindSpots::words_of(&text));
                            words.iter().any(|word| BlindSpots::words_of(word).all(|it| own.contains(&it)))
                        }
                    };
                    fitting.insert(facet, fits);
                    self.scripts.stale.extend(fits.then_some((job, time)));
                }
            }
        }
        Ok(())
    }

    /// The events with SQL that a job has at some `times`, unless compaction has made them final.
    pub(super) fn events_at(&mut self, job: NodeId, times: &BTreeSet<Time>) -> Result<Vec<Event>> {
        let Self { runs, facts, blobs, names, .. } = self;
        let mut events = Vec::new();
        for run in runs.rows.scan(RunRow { job, ..RunRow::MIN }, |run| run.job == job) {
            let run = run?;
            if !run.sealed && times.range(run.first..=run.last).next().is_some() {
                for row in runs.events.of_run(run.number)?.iter().filter(|it| times.contains(&it.time)) {
                    events.push(read_event(&run, row, blobs, &mut |id| names.name(id))?);
                }
            }
        }
        for row in facts.scan(FactRow { claimant: job, ..FactRow::MIN }, |it| it.claimant == job) {
            let row = row?;
            if row.is_event() && times.contains(&row.time) {
                events.push(read_fact(&row, blobs, &mut |id| names.name(id))?);
            }
        }
        events.retain(|event| event.facets().iter().any(|it| it.name() == SqlText::NAME));
        Ok(events)
    }
}
