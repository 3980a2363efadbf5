//! Gives SQL the routines that it calls, and finds the events whose [`SqlContext`] may be out of date.
//!
//! An event gets what the store holds when it is recorded. The batch mends the rest before it commits.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::Result;
use crate::facets::{BlindSpots, Routine, RoutineKind, SqlContext, SqlText, Step};
use crate::model::{Event, Facet, Interval, Kind, Node, NodeId, Order, Time, set_of};
use crate::storage::schema::{BlobId, FactRow, OBSERVATIONS, Observation, RunRow};
use crate::storage::{Record, read_event, read_fact};
use crate::write::Writer;

/// How many times the routines that have been found may lead to others. A call beyond that is a blind spot.
const MAX_DEPTH: usize = 16;

/// The SQL for which routines are sought: its job, if the store has that yet, and its event, unless it is a script.
#[derive(Clone, Copy, Default)]
pub(super) struct Caller<'e> {
    pub job: Option<NodeId>,
    pub event: Option<&'e Event>,
}

/// A routine, and when it was defined so.
struct Version {
    routine: Routine,
    digest: u128,
    first: Time,
    /// The last time that it surely was by the start of the window.
    last: Option<Time>,
    /// Whether it was within the window.
    is_later: bool,
}

pub(in crate::write) fn step_of(event: &Event) -> Option<Step> {
    Step::of(event.facets(), &event.run_facets).filter(|_| event.run_id().is_some())
}

impl Caller<'_> {
    /// A routine that `author` defined in the caller's own instant, if the caller finds that. It finds tables related as
    /// they were before it ran.
    fn finds(&self, routine: Routine, author: NodeId) -> Option<Routine> {
        let steps = routine.step.as_ref().and_then(|defined| Some((defined, step_of(self.event?)?)));
        match steps {
            Some((defined, own)) if defined.precedes(&own) => Some(routine),
            Some((defined, own)) if *defined == own || own.precedes(defined) => None,
            _ if self.job.is_none() || !routine.kind.is_of_relatives() => Some(routine),
            // What another statement of its instant has undone, it may have done afterwards.
            _ if self.job == Some(author) || routine.sql.query.is_empty() => None,
            _ => {
                Some(Routine { is_simultaneous: matches!(routine.kind, RoutineKind::Renamed(_)), ..routine })
            }
        }
    }
}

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
            if own.iter().any(|it| ids.contains(&it.facet)) {
                continue;
            }
            let plain = Routine { step: None, ..routine.clone() };
            // One that has lost to another of its instant is no news either.
            let outranks = |it: &Routine| routine.is_unsure && !it.is_unsure && it.is_version_of(routine);
            for time in [time].into_iter().chain(routine.step.as_ref().map(|_| time.previous())) {
                let standing =
                    self.stored_routines(routine.word(), Interval::instant(time), Caller::default())?;
                if !standing.iter().any(|it| *it == plain || outranks(it)) {
                    self.scripts.defined.insert(routine.word().into());
                }
            }
        }
        Ok(())
    }

    /// Each routine whose name ends in `word`, as it was surely last defined by the start of `window`, or else as it
    /// was first. Then each other body that it got within `window`.
    fn stored_routines(&mut self, word: &str, window: Interval, caller: Caller<'_>) -> Result<Vec<Routine>> {
        let mut versions = self.versions_of_routines(word, window, caller)?;
        versions.order_by(|a, b| {
            let [a, b] =
                [a, b].map(|it| (Reverse(it.last), it.first, it.routine.sql.query.is_empty(), it.digest));
            a.cmp(&b)
        });
        let mut routines = Vec::<Routine>::new();
        for tied in versions.chunk_by(|a, b| a.last == b.last) {
            for Version { routine, last, is_later, .. } in tied {
                let follows = |other: &Version| {
                    let steps = routine.step.as_ref().zip(other.routine.step.as_ref());
                    routine.is_version_of(&other.routine)
                        && steps.is_some_and(|(own, other)| own.precedes(other))
                };
                let is_first = routines.iter().all(|other| !routine.is_version_of(other));
                let found = Routine { is_unsure: last.is_none(), step: None, ..routine.clone() };
                let stands = is_first && !(last.is_some() && tied.iter().any(follows));
                routines.extend((stands || *is_later && !routines.contains(&found)).then_some(found));
            }
        }
        routines.sort_by_cached_key(|it| (it.name.clone(), it.kind, it.sql.namespace.clone()));
        Ok(routines)
    }

    fn versions_of_routines(
        &mut self,
        word: &str,
        window: Interval,
        caller: Caller<'_>,
    ) -> Result<Vec<Version>> {
        let Some(node) = self.names.id(Observation::routines_holder(word))? else { return Ok(Vec::new()) };
        let mut table = OBSERVATIONS.open(self.txn());
        let mut rows = BTreeMap::<BlobId, Vec<Observation>>::new();
        for row in table.scan(Observation { node, ..Observation::MIN }, |it| it.node == node) {
            let row = row?;
            rows.entry(row.facet).or_default().push(row);
        }
        let mut versions = Vec::new();
        for (facet, mut rows) in rows {
            let facet = self.blobs.facet(facet)?;
            let Some(mut routine) = Routine::of(&facet) else { continue };
            rows.retain(|row| {
                row.time != window.start
                    || caller.finds(routine.clone(), row.author()).map(|found| routine = found).is_some()
            });
            let times = || rows.iter().map(|row| row.time);
            let Some(first) = times().min() else { continue };
            let sure = || times().filter(|_| !routine.is_unsure);
            let last = sure().filter(|&time| time <= window.start).max();
            let is_later = sure().any(|time| window.start < time && time < window.end);
            versions.push(Version { routine, digest: facet.digest(), first, last, is_later });
        }
        Ok(versions)
    }

    /// The routines that some SQL calls, however indirectly. `calls` reads it with those that have been found.
    pub(super) fn routines_for(
        &mut self,
        namespace: Option<&str>,
        (caller, window): (Caller<'_>, Interval),
        calls: &dyn Fn(&[Routine]) -> BTreeSet<String>,
    ) -> Result<Vec<Routine>> {
        let mut routines = Vec::new();
        let mut sought = BTreeSet::new();
        for _ in 0..MAX_DEPTH {
            let known = routines.len();
            for word in calls(&routines).into_iter().filter(|word| sought.insert(word.clone())) {
                for routine in self.stored_routines(&word, window, caller)? {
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
        let caller = Caller { job: self.names.id(event.node().as_ref())?, event: Some(event) };
        self.routines_for(plain.namespace.as_deref(), (caller, window), &|routines| match routines {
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
