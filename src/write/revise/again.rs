//! Derives all that some claimants claim from their facts, again.
//!
//! Each fact is read back, revised, and taken in as a new one would be. Its marks and claims follow by themselves.
//! Its *traces* do not, as several facts may leave the same one. So it is also taken apart as it was, and a trace that
//! no fact leaves any more is taken back.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;

use crate::facets::SqlText;
use crate::model::{Event, Facet, Kind, NameType, NodeId, Time, set_of};
use crate::sql::{self, Settings};
use crate::storage::schema::{
    Arrival, Arrivals, Basis, BlobId, Claim, DbtJob, DbtTable, EdgeSet, EventRow, FactKind, FactRow, Mark,
    OBSERVATIONS, Observation, Reason, RunRow, Use,
};
use crate::storage::{Blobs, Record, read_event, read_fact};
use crate::write::Writer;
use crate::write::derive::{RunEvent, ties_of_symlink};
use crate::write::facts::{Parts, marks_of_fact};
use crate::write::writer::Traces;
use crate::{Naming, Result};

/// How many runs or facts are in memory at a time.
const AT_ONCE: usize = 10_000;

/// A stored fact.
pub(super) struct Fact<'a> {
    pub claimant: NodeId,
    pub run: Option<&'a RunRow>,
    /// That of a fact which is no event of a run, nor a stated interval.
    pub row: Option<&'a FactRow>,
    /// Whether compaction has made its edges final.
    pub is_compacted: bool,
}

/// What becomes of each fact. By default, nothing.
pub(super) trait Revision {
    /// Leaves the arrivals that stand. A fact with none is taken back.
    fn arrivals(&mut self, _: &Fact<'_>, _: &mut Vec<Arrival>) {}

    /// What an event is to be, if that is another.
    fn event(&mut self, _: &Event) -> Option<Event> {
        None
    }

    /// Whether names or schemas may be other ones afterwards, so that all SQL must be read again.
    fn is_sweeping(&self) -> bool {
        true
    }
}

pub(super) struct AsTheyAre;

impl Revision for AsTheyAre {}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Trace {
    Observed(NodeId, u64, Time, BlobId),
    Tied(NodeId, NodeId, NameType),
    Marked(Mark),
    Used(Use),
    DbtJob(DbtJob),
    DbtTable(DbtTable),
}

fn list(traces: &Traces) -> impl Iterator<Item = Trace> {
    let observed = traces.observations.iter().map(|it| Trace::Observed(it.node, it.name, it.time, it.facet));
    observed
        .chain(traces.symlinks.iter().map(|&(node, other, name_type)| Trace::Tied(node, other, name_type)))
        .chain(traces.marks.iter().copied().map(Trace::Marked))
        .chain(traces.dbt_jobs.iter().copied().map(Trace::DbtJob))
        .chain(traces.dbt_tables.iter().copied().map(Trace::DbtTable))
}

struct Again<'a> {
    writer: &'a mut Writer,
    /// The rules by which the facts were read.
    old: Naming,
    revision: &'a mut dyn Revision,
    lost: HashSet<Trace>,
    /// The hash of each trace that a fact still leaves.
    kept: HashSet<u64>,
    /// The manifests that are taken back, each with its namespace.
    manifests: Vec<(NodeId, Time, String)>,
}

impl Writer {
    /// With no `claimants`, it takes all.
    pub(super) fn derive_again(
        &mut self,
        claimants: Option<&BTreeSet<NodeId>>,
        old: Naming,
        revision: &mut dyn Revision,
    ) -> Result<()> {
        self.flush()?;
        let expired = self.expired;
        self.claims.losses = Some(BTreeSet::new());
        let mut again = Again {
            writer: self,
            old,
            revision,
            lost: HashSet::default(),
            kept: HashSet::default(),
            manifests: Vec::new(),
        };
        match claimants {
            Some(claimants) => {
                claimants.iter().try_for_each(|&claimant| again.retake(claimant, claimant))?;
                again.hear_others(claimants)?;
            }
            None => again.retake(NodeId(0), NodeId(u32::MAX))?,
        }
        again.take_back()?;
        self.expired = expired;
        if revision.is_sweeping() { self.make_scripts_stale() } else { Ok(()) }
    }
}

impl Again<'_> {
    /// Takes the facts of the claimants from one id to another.
    fn retake(&mut self, first: NodeId, last: NodeId) -> Result<()> {
        let mut next = RunRow { job: first, ..RunRow::MIN };
        let mut seen = None;
        loop {
            let page = self.writer.runs.rows.scan(next, |run| run.job <= last).take(AT_ONCE);
            let page = page.collect::<Result<Vec<_>>>()?;
            let mut events = Vec::new();
            for run in &page {
                if seen.replace(run.job) != Some(run.job) {
                    self.writer.runs.changes.unsure.insert(run.job);
                }
                events.extend(self.retake_run(run)?);
            }
            self.writer.runs.index(&events, &mut self.writer.blobs)?;
            let Some(end) = page.get(AT_ONCE - 1) else { break };
            next = RunRow { job: end.job, first: end.first, number: end.number + 1, ..RunRow::MIN };
            self.writer.flush()?;
        }
        let facts =
            self.writer.facts.scan(FactRow { claimant: first, ..FactRow::MIN }, |it| it.claimant <= last);
        for row in facts.collect::<Result<Vec<_>>>()? {
            self.retake_fact(row)?;
        }
        let claims =
            self.writer.claims.table.scan(Claim { claimant: first, ..Claim::MIN }, |it| it.claimant <= last);
        let mut changed = Vec::new();
        for claim in claims {
            let claim = claim?;
            if matches!(claim.basis, Basis::Stated | Basis::Beaten) {
                let fact = Fact { claimant: claim.claimant, run: None, row: None, is_compacted: false };
                let arrivals = revised(self.revision, &fact, claim.arrivals, &mut self.writer.blobs)?;
                changed.extend((arrivals != Some(claim.arrivals)).then_some((claim, arrivals)));
            }
        }
        let Writer { claims, blobs, .. } = self.writer;
        changed.into_iter().try_for_each(|(claim, arrivals)| claims.unstate(claim, arrivals, blobs))?;
        if self.writer.is_full() { self.writer.flush().map(drop) } else { Ok(()) }
    }

    /// Gives the events that the run has now, if they are other ones.
    fn retake_run(&mut self, run: &RunRow) -> Result<Vec<RunEvent>> {
        let fact = Fact { claimant: run.job, run: Some(run), row: None, is_compacted: run.sealed };
        let old = self.writer.runs.events.of_run(run.number)?;
        let mut events = Vec::new();
        for row in &old {
            let arrivals = revised(self.revision, &fact, row.arrivals, &mut self.writer.blobs)?;
            let event = self.read(run, row)?;
            let taken = self.revise(event, arrivals.is_some())?;
            let Some((arrivals, (event, parts))) = arrivals.zip(taken) else { continue };
            let mut new = self.writer.run_event(&event, &parts, arrivals)?;
            // Its job may have a twin.
            new.job = run.job;
            new.row.run = run.number;
            new.row.is_ahead |= row.is_ahead;
            events.push(new);
        }
        let Writer { runs, blobs, head, .. } = self.writer;
        let rows = Vec::from_iter(events.iter().map(|event| event.row));
        // A part of its id may have been erased.
        let id = events.first().map_or(run.id, |event| event.id);
        if rows == old && id == run.id && run.with(&rows) == *run {
            return runs.reopen(run, blobs).map(|()| Vec::new());
        }
        runs.remove(run, blobs)?;
        if events.is_empty() {
            head.commit.runs -= 1;
        } else {
            runs.insert(RunRow { id, ..*run }, &events, blobs)?;
        }
        Ok(events)
    }

    fn read(&mut self, run: &RunRow, row: &EventRow) -> Result<Event> {
        let Writer { blobs, names, .. } = self.writer;
        read_event(run, row, blobs, &mut |id| names.name(id))
    }

    fn read_fact(&mut self, row: &FactRow) -> Result<Event> {
        let Writer { blobs, names, .. } = self.writer;
        read_fact(row, blobs, &mut |id| names.name(id))
    }

    fn retake_fact(&mut self, row: FactRow) -> Result<()> {
        let FactRow { claimant, time, .. } = row;
        let is_compacted = self.writer.timelines.base_after(claimant, time)?.is_some();
        let fact = Fact { claimant, run: None, row: Some(&row), is_compacted };
        let arrivals = revised(self.revision, &fact, row.arrivals, &mut self.writer.blobs)?;
        let mut new = arrivals.map(|arrivals| FactRow { arrivals, ..row });
        if row.is_event() {
            let event = self.read_fact(&row)?;
            let taken = self.revise(event, arrivals.is_some())?;
            if let Some((arrivals, (event, parts))) = arrivals.zip(taken) {
                new = Some(self.writer.fact_row(&event, &parts, arrivals)?);
            }
        } else if new.is_some() {
            self.keep(marks_of_fact(&row).into_iter().map(Trace::Marked));
        } else if row.kind == FactKind::Manifest {
            self.manifests.push((claimant, time, self.writer.blobs.get::<Reason>(row.body)?.0.clone()));
        } else if row.kind == FactKind::Script {
            self.lose_script(&row)?;
        } else {
            self.lost.extend(marks_of_fact(&row).into_iter().map(Trace::Marked));
        }
        if new != Some(row) {
            self.writer.remove_fact(&row)?;
            self.writer.queued.facts.extend(new);
            self.writer.runs.changes.unsure.extend((claimant.kind() == Kind::Job).then_some(claimant));
        }
        Ok(())
    }

    /// Notes the traces of an event as it was, and if it `stands` takes it in as it is revised.
    fn revise(&mut self, event: Event, stands: bool) -> Result<Option<(Event, Parts)>> {
        let edited = if stands { self.revision.event(&event) } else { None };
        let is_format_1 = self.writer.head.derived_as == 1;
        let mut old = Vec::new();
        if !stands || edited.is_some() || is_format_1 || self.old != self.writer.naming {
            std::mem::swap(&mut self.writer.naming, &mut self.old);
            old = self.traces(&event)?.2;
            std::mem::swap(&mut self.writer.naming, &mut self.old);
        }
        for trace in &mut old {
            // Format 1 took a reader's schema for the table's.
            if let Trace::Observed(_, series, ..) = trace
                && is_format_1
                && Observation::READ_SCHEMAS.contains(series)
            {
                *series = Facet::name_hash("schema");
            }
        }
        let mut revised = None;
        if stands {
            let event = edited.unwrap_or(event);
            let (parts, traces, listed) = self.traces(&event)?;
            self.writer.queued.traces.append(traces);
            self.keep(listed);
            revised = Some((event, parts));
        }
        self.lost.extend(old.into_iter().filter(|trace| !self.kept.contains(&hash(trace))));
        Ok(revised)
    }

    /// Takes an event apart, and queues nothing.
    fn traces(&mut self, event: &Event) -> Result<(Parts, Traces, Vec<Trace>)> {
        let queued = std::mem::take(&mut self.writer.queued.traces);
        let parts = self.writer.take_apart(event)?;
        let traces = std::mem::replace(&mut self.writer.queued.traces, queued);
        let mut listed = Vec::from_iter(list(&traces));
        if event.run_id().is_some() {
            let uses =
                parts.edges.datasets().map(|(dataset, writes)| Use { dataset, writes, job: parts.claimant });
            listed.extend(uses.map(Trace::Used));
        }
        Ok((parts, traces, listed))
    }

    fn keep(&mut self, traces: impl IntoIterator<Item = Trace>) {
        self.kept.extend(traces.into_iter().map(|trace| hash(&trace)));
    }

    /// A script's events are not kept. So it loses all that they may have said, and the scripts that stand say theirs again.
    fn lose_script(&mut self, &FactRow { claimant: job, time, body, .. }: &FactRow) -> Result<()> {
        let mut nodes = BTreeSet::from([job]);
        nodes.extend(self.writer.names.id(Observation::BLIND_SPOTS_HOLDER)?);
        if let Some(text) = SqlText::of(&self.writer.blobs.facet(body)?) {
            let settings = Settings::of(&text, text.namespace.as_deref().unwrap_or_default());
            for routine in sql::read(&text.query, &settings, &|_| None).routines {
                nodes.extend(self.writer.names.id(Observation::routines_holder(routine.word()))?);
            }
        }
        for mark in self.writer.timelines.marks_in(job, time, time)?.into_iter().filter(|mark| mark.run == 0)
        {
            nodes.extend(
                self.writer
                    .blobs
                    .get::<EdgeSet>(mark.blob)?
                    .links
                    .iter()
                    .flat_map(|it| [it.source, it.target]),
            );
            self.lost.insert(Trace::Marked(mark));
        }
        let mut observations = OBSERVATIONS.open(self.writer.txn());
        for node in nodes {
            for row in observations.scan(Observation { node, ..Observation::MIN }, |it| it.node == node) {
                let row = row?;
                let is_text = node == job && Observation::SCRIPTS.contains(&row.name);
                let is_shared =
                    row.name >= Observation::MAY_BE_FROM.start || row.name <= Observation::DROPPED;
                let is_lost = if is_text { row.facet == body } else { is_shared || row.author() == job };
                if row.time == time && is_lost {
                    self.lost.insert(Trace::Observed(node, row.name, time, row.facet));
                }
            }
        }
        Ok(())
    }

    /// Finds which of the lost traces the events of other claimants leave too.
    fn hear_others(&mut self, claimants: &BTreeSet<NodeId>) -> Result<()> {
        self.writer.flush()?;
        let mut times = BTreeSet::new();
        let mut jobs = BTreeSet::new();
        for trace in self.lost.iter().filter(|trace| !self.kept.contains(&hash(trace))) {
            match *trace {
                Trace::Observed(table, Observation::PARTITIONED, ..) => {
                    jobs.extend(
                        [self.writer.runs.users(table, false)?, self.writer.runs.users(table, true)?]
                            .concat(),
                    );
                }
                Trace::Observed(.., time, _) => _ = times.insert(time),
                _ => {}
            }
        }
        let mut runs = Vec::new();
        for run in self.writer.runs.rows.all() {
            let run = run?;
            let may_share = jobs.contains(&run.job) || times.range(run.first..=run.last).next().is_some();
            runs.extend((may_share && !claimants.contains(&run.job)).then_some(run));
        }
        let mut facts = Vec::new();
        for row in self.writer.facts.all() {
            let row = row?;
            facts.extend((row.is_event() && times.contains(&row.time)).then_some(row));
        }
        for run in &runs {
            for row in self.writer.runs.events.of_run(run.number)? {
                if jobs.contains(&run.job) || times.contains(&row.time) {
                    let event = self.read(run, &row)?;
                    self.hear(&event)?;
                }
            }
        }
        for row in &facts {
            let event = self.read_fact(row)?;
            self.hear(&event)?;
        }
        Ok(())
    }

    fn hear(&mut self, event: &Event) -> Result<()> {
        let (.., listed) = self.traces(event)?;
        self.keep(listed);
        Ok(())
    }

    fn take_back(self) -> Result<()> {
        let Self { writer, old, mut lost, kept, manifests, .. } = self;
        writer.flush()?;
        lost.retain(|trace| !kept.contains(&hash(trace)));
        let mut places = Vec::new();
        let mut linked = BTreeSet::new();
        for &trace in &lost {
            // What holds for all time may also have come from a run that compaction has removed.
            match trace {
                Trace::Observed(_, Observation::PARTITIONED, ..) if writer.head.compacted > Time::MIN => {}
                Trace::Used(Use { job, .. })
                | Trace::DbtJob(DbtJob { job, .. })
                | Trace::DbtTable(DbtTable { job, .. })
                    if writer.runs.has_summaries(job)? => {}
                Trace::Observed(node, series, time, _) => places.push((node, series, time)),
                Trace::Tied(node, other, name_type) => {
                    writer.identities.tie(node, other, ties_of_symlink(name_type), false)?;
                    linked.extend([node, other]);
                }
                Trace::Marked(mark) => writer.timelines.remove(mark, &mut writer.blobs)?,
                Trace::Used(row) => _ = writer.runs.uses.remove(&row)?,
                Trace::DbtJob(row) => {
                    writer.projects.unbind(row)?;
                    writer.timelines.remove_projects(row.job, &mut writer.blobs)?;
                    writer.runs.changes.unsure.insert(row.job);
                }
                Trace::DbtTable(row) => writer.projects.remove_table(row)?,
            }
        }
        let mut losers = set_of(places.iter().map(|place| place.0));
        writer.retract(places, |it| lost.contains(&Trace::Observed(it.node, it.name, it.time, it.facet)))?;
        linked.iter().try_for_each(|&node| writer.link_again(node))?;
        for (project, time, namespace) in manifests {
            writer.unload_manifests(project, Some(time), Some(&namespace), false)??;
        }
        writer.flush()?;
        losers.extend(linked);
        losers.extend(writer.claims.losses.take().into_iter().flatten());
        writer.doubt_names(losers, &old)?;
        writer.tie_names_again()?;
        writer.flush().map(drop)
    }
}

/// What is left of a fact's arrivals.
fn revised(
    revision: &mut dyn Revision,
    fact: &Fact<'_>,
    old: Arrivals,
    blobs: &mut Blobs,
) -> Result<Option<Arrivals>> {
    let mut list = blobs.list_arrivals(old)?;
    let count = list.len();
    revision.arrivals(fact, &mut list);
    match list.len() {
        0 => Ok(None),
        left if left == count => Ok(Some(old)),
        _ => blobs.intern_arrivals(list).map(Some),
    }
}

fn hash(trace: &Trace) -> u64 {
    FixedState::default().hash_one(trace)
}
