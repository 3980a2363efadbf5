//! Gathers all that acts on one dataset, given how clean its sources are so far.
//!
//! A completed write becomes a [`Completion`], with the worst that its run read. A stream, a run that did not complete
//! and an edge without runs have no such instant, so they raise a floor for as long as they last. A view holds what
//! comes through it. `forces` turns all that into timelines.

use std::collections::{BTreeMap, BTreeSet};

use super::evidence::{EvidenceCode, Why};
use super::forces::{Completion, Forces};
use super::missed_turns::missed_turns;
use super::provenance::Read;
use super::span::{Removed, RunSpan};
use super::spread::{Carrier, Spread};
use super::status_timeline::Status;
use crate::Result;
use crate::facets::Profile;
use crate::model::{Direction, Interval, Kind, NodeId, Partition, Time, TimeSet, sorted};
use crate::query::doubts::{Reason, WrittenView};
use crate::sql::{Fill, Scripted};

/// What is being gathered about one dataset.
pub(super) struct Case {
    pub dataset: NodeId,
    pub forces: Forces,
    pub carriers: Vec<Carrier>,
    /// What its runs read without saying so.
    implied: BTreeMap<NodeId, TimeSet>,
}

impl Spread<'_, '_> {
    /// All that acts on a dataset, and the ways by which something that was not clean came into it.
    pub fn weigh(&mut self, dataset: NodeId) -> Result<(Forces, Vec<Carrier>)> {
        let window = self.window;
        let mut forces = Forces { as_view: self.provenance.as_view(dataset, window)?, ..Forces::default() };
        for absence in self.provenance.absences(dataset)? {
            forces.as_view.remove(absence);
            forces.writes.push(clearing(
                absence.start,
                Partition::default(),
                Why::new(EvidenceCode::Dropped),
            ));
        }
        let implied = self.provenance.implied(dataset, window)?;
        let mut case = Case { dataset, forces, carriers: Vec::new(), implied };
        for span in self.provenance.log(dataset, true)?.all_during(window) {
            if self.provenance.wrote(&span, dataset)? {
                self.weigh_run(&span, true, &mut case)?;
            } else if self.provenance.may_have_written(&span, dataset)? {
                self.weigh_run(&span, false, &mut case)?;
            }
        }
        for span in self.unnamed_writes.get(&dataset).cloned().unwrap_or_default().values() {
            self.weigh_run(span, false, &mut case)?;
        }
        add_up_reports(&mut case.forces.writes);
        let moved = self.weigh_moves(&mut case)?;
        self.weigh_edges(&mut case, &moved)?;
        self.weigh_possible_edges(&mut case)?;
        self.weigh_unseen(&mut case)?;
        for (time, partition) in self.provenance.cleanings.get(&dataset).into_iter().flatten() {
            case.forces.writes.push(clearing(*time, partition.clone(), Why::new(EvidenceCode::ByHand)));
        }
        case.forces.writes.extend(self.provenance.emptied_by_parents(dataset, window)?);
        self.provenance.untie(&mut case.forces)?;
        Ok((case.forces, case.carriers))
    }

    /// Adds what came by edges for which there are no runs: into a view, unreported, or compacted.
    fn weigh_edges(
        &mut self,
        Case { dataset, forces, carriers, implied }: &mut Case,
        moved: &BTreeSet<NodeId>,
    ) -> Result<()> {
        let window = self.window;
        let log = self.provenance.log(*dataset, true)?;
        let sources = self.feeds.get(dataset).cloned().unwrap_or_default();
        let types = self.provenance.reader.facets.named(*dataset, &Profile::TYPE, window.end.previous())?;
        let missed = missed_turns(&log, window);
        let built = self.provenance.unreported_builds(*dataset, &log, window)?;
        let is_live = Profile::new(&types).refreshes_itself(self.provenance.name(*dataset)?.namespace());
        let mut runless = if is_live || self.provenance.may_be_view(*dataset, window.end)? {
            sources.clone()
        } else if implied.is_empty() {
            // A view that runs refresh takes its rows in those, also from a table that has been renamed.
            let bound = self.provenance.bound(*dataset, Direction::Upstream)?;
            let by_edges = sources.clone().into_iter().filter(|it| !bound.contains_key(&it.0));
            self.provenance.unreported_among(*dataset, by_edges.collect())?
        } else {
            BTreeMap::new()
        };
        let partitions = self.provenance.relatives(*dataset, Direction::Upstream, window)?;
        runless.extend(partitions.into_iter().filter(|it| sources.contains_key(&it.0)));
        runless.retain(|source, _| !moved.contains(source));
        let mut writers = BTreeMap::new();
        if !runless.is_empty() {
            writers = self.provenance.view.near(*dataset, Direction::Upstream, window)?;
            writers.retain(|id, _| id.kind() == Kind::Job);
        }
        let written_view = match forces.as_view.is_empty() {
            true => None,
            false => WrittenView::of(self.doubts.view, &mut self.provenance.reader.facets, *dataset)?,
        };
        let written_at =
            written_view.as_ref().map(|_| self.provenance.times_of_writes(*dataset, window)).transpose()?;
        let floor = forces.floors.entry(Partition::default()).or_default();
        let mut compacted = Vec::new();
        for source in self.by_name(sources.keys().copied())? {
            let times = &sources[&source];
            let mut as_view = times.meet(&forces.as_view);
            // Such an edge outlasts the definition, if it came from one at all.
            if !as_view.is_empty() && self.provenance.is_inherited(source, *dataset)? {
                let bound = self.provenance.bound(*dataset, Direction::Upstream)?;
                as_view = bound.get(&source).map(|it| it.meet(&as_view)).unwrap_or_default();
            }
            for timeline in self.cells(source).map(|cells| &cells.any) {
                let why = |code, job| Why { job, source: Some(source), ..Why::new(code) };
                let mut carry = |job, last: Option<Time>| {
                    carriers.extend(last.map(|last| Carrier::without_run(Some(source), job, last)));
                };
                // What was only written to a view is not read through it.
                let (as_view, most) = match written_view.as_ref().zip(written_at.as_ref()) {
                    Some((view, at)) if !view.defined_by.contains(&source) => {
                        (as_view.meet(at), Status::Maybe)
                    }
                    _ => (as_view.clone(), Status::Bad),
                };
                carry(None, forces.through.add(timeline, &as_view, most, why(EvidenceCode::View, None)));
                carry(
                    None,
                    floor.add(
                        timeline,
                        &times.meet(&missed),
                        Status::Maybe,
                        why(EvidenceCode::MissedTurn, None),
                    ),
                );
                if !runless.contains_key(&source) {
                    carry(
                        None,
                        floor.add(
                            timeline,
                            &times.meet(&built),
                            Status::Maybe,
                            why(EvidenceCode::UnreportedBuild, None),
                        ),
                    );
                }
                if let Some(times) = runless.get(&source) {
                    let why = why(EvidenceCode::NoRuns, None);
                    carry(None, floor.add(timeline, times, Status::Maybe, why));
                    for (&job, writing) in &writers {
                        if self.provenance.view.near(job, Direction::Upstream, window)?.contains_key(&source)
                        {
                            carry(Some(job), floor.add(timeline, &times.meet(writing), Status::Maybe, why));
                        }
                    }
                }
                for &Removed { job, span, pinned, .. } in &log.removed {
                    let read = if pinned { &timeline.lasting() } else { timeline };
                    let why = why(EvidenceCode::RunsCompacted, Some(job));
                    let last = floor.add(read, &times.meet(&span.into()), Status::Maybe, why);
                    carry(Some(self.provenance.actor(job, *dataset)?), last);
                    if last.is_some() {
                        compacted.push(job);
                    }
                }
            }
        }
        self.compacted.extend(compacted);
        Ok(())
    }

    /// Adds what one run did, or may have done if it has not `named` the dataset.
    fn weigh_run(&mut self, span: &RunSpan, named: bool, case: &mut Case) -> Result<()> {
        let dataset = case.dataset;
        let is_stream = named && self.provenance.reader.is_streaming(&span.row)?;
        let is_write = named && span.is_completed() && !is_stream;
        if is_write && span.end >= self.window.end {
            return Ok(());
        }
        let among = [self.reads.get(&span.row.number).map_or(&[][..], Vec::as_slice), &[dataset]].concat();
        let mut reads = self.provenance.inputs_of(span, dataset, Some(&among))?;
        let parts = self.provenance.written_parts(span, dataset)?;
        if parts.iter().all(|part| self.premise.settles(dataset, part)) {
            reads.retain(|read| read.dataset != dataset);
        }
        let also = case.implied.iter().filter(|(_, times)| times.within(span.reading()).next().is_some());
        reads.extend(also.map(|(&source, _)| Read::whole(source)));
        let code = if is_write || is_stream { EvidenceCode::Read } else { EvidenceCode::PossibleWrite };
        let why = Why { run: Some(*span), job: Some(span.row.job), ..Why::new(code) };
        let onsets = self.onsets(span, dataset, &reads, why)?;
        let job = Some(self.provenance.actor(span.row.job, dataset)?);
        let is_view = is_write && case.forces.as_view.covers(Interval::instant(span.end));
        let fills_view =
            is_view && self.provenance.script(span)?.of(dataset).is_some_and(Scripted::is_only_filled);
        if fills_view && let Some(onset) = onsets.first() {
            case.forces.through.raise(Interval::instant(span.end), Status::Maybe, onset.why);
        }
        let defines_view = is_view && !fills_view;
        if defines_view && let Some(bad) = onsets.iter().find(|it| it.why.code == EvidenceCode::BadRun) {
            let log = self.provenance.log(dataset, true)?;
            let next = log.until(Time::MAX).iter().find(|it| it.end > span.end && it.is_completed());
            let defined = Interval { start: span.end, end: next.map_or(Time::MAX, |it| it.end) };
            case.forces.through.raise(defined, Status::Bad, bad.why);
        }
        // To define a view again takes nothing out of it.
        let carried = onsets.chunk_by(|a, b| a.why.source == b.why.source);
        for alike in carried.filter(|it| !defines_view || it[0].why.source.is_none()) {
            let source = alike[0].why.source;
            let read = alike.iter().map(|it| it.read.clone()).collect();
            case.carriers.push(Carrier {
                source,
                job,
                last: span.end,
                run: Some(*span),
                read,
                written: parts.clone(),
            });
        }
        if is_write {
            let worst = onsets.iter().max_by_key(|it| (it.status, it.why.source != Some(dataset)));
            let (mut read, why) = worst.map_or((Status::Clean, why), |it| (it.status, it.why));
            let may_be_idle = self
                .provenance
                .script(span)?
                .of(dataset)
                .is_some_and(|it| !it.is_sure || it.fill == Fill::IfAbsent && !it.has_moved);
            if (may_be_idle || self.provenance.reads_back(span, dataset)?)
                && why.code != EvidenceCode::BadRun
                && !self.provenance.was_dropped(span, dataset)?
            {
                read = read.min(Status::Maybe);
            }
            return self.weigh_write(span, &reads, (read, why), case);
        }
        let cap = if is_stream { Status::Bad } else { Status::Maybe };
        let firsts = [Status::Maybe, Status::Bad]
            .map(|level| onsets.iter().filter(|it| it.status == level).min_by_key(|it| it.time));
        for &Onset { time, status, why, .. } in firsts.into_iter().flatten() {
            let rest = Interval::closed(time.max(span.row.first), span.end.max(time));
            for part in &parts {
                case.forces.floors.entry(part.clone()).or_default().raise(rest, status.min(cap), why);
            }
        }
        Ok(())
    }

    /// All that was not clean of what a run had in hand to write `dataset`.
    fn onsets(&mut self, span: &RunSpan, dataset: NodeId, reads: &[Read], why: Why) -> Result<Vec<Onset>> {
        let mut onsets = Vec::new();
        for read in reads {
            let why = Why { source: Some(read.dataset), ..why };
            onsets.extend(self.seen(span, read)?.into_iter().map(|(time, status)| Onset {
                time,
                status,
                why,
                read: read.partition.clone(),
            }));
            let so_far = Interval { start: Time::MIN, ..span.reading() };
            let was_unclean = self.cells(read.dataset).any(|cells| cells.any.onsets(so_far).next().is_some());
            if was_unclean && self.provenance.script(span)?.reads_the_past {
                onsets.push(Onset {
                    time: span.row.first,
                    status: Status::Maybe,
                    why,
                    read: Partition::default(),
                });
            }
        }
        let mut of_whole =
            |time, status, why| onsets.push(Onset { time, status, why, read: Partition::default() });
        if reads.is_empty()
            && self.provenance.run(span)?.inputs.is_empty()
            && !self.provenance.lists(span, dataset)?
            && self.provenance.script(span)?.of(dataset).is_none_or(|it| !it.is_sure)
        {
            for source in self.by_name(
                self.provenance
                    .usual(span, dataset, Direction::Upstream)?
                    .into_iter()
                    .filter(|&it| it != dataset),
            )? {
                if let Some((time, _)) = self.seen(span, &Read::whole(source))?.into_iter().min() {
                    of_whole(
                        time,
                        Status::Maybe,
                        Why { code: EvidenceCode::SilentRun, source: Some(source), ..why },
                    );
                }
            }
        }
        if let Some((reads, why)) = self.unseen_step(span, dataset, why)? {
            for read in reads.iter().filter(|it| it.dataset != dataset) {
                if let Some((time, _)) = self.seen(span, read)?.into_iter().min() {
                    of_whole(time, Status::Maybe, Why { source: Some(read.dataset), ..why });
                }
            }
        }
        if let Some((time, why)) = self.unseen_onset(span, dataset, why)? {
            of_whole(time, Status::Maybe, why);
        }
        if self.premise.writes.contains(&(span.row.number, dataset)) {
            of_whole(span.row.first, Status::Bad, Why { code: EvidenceCode::BadRun, ..why });
        }
        Ok(onsets)
    }

    /// What a run read that may have passed through `dataset` between its statements, and the evidence for that.
    fn unseen_step(&mut self, span: &RunSpan, dataset: NodeId, why: Why) -> Result<Option<(Vec<Read>, Why)>> {
        let possibly = |reason| Why { code: EvidenceCode::PossibleEdge, doubt: Some(reason), ..why };
        if !self.reads.contains_key(&span.row.number) {
            return Ok(None);
        } else if self.provenance.may_pass_by_parent(span, dataset)? {
            return Ok(Some((self.provenance.inputs(span)?, possibly(Reason::Partition))));
        } else if self.provenance.may_pass_to_follower(span, dataset)? {
            return Ok(Some((self.provenance.inputs(span)?, why)));
        }
        let mut reads = Vec::new();
        for &view in self.provenance.written_views(span)?.iter() {
            reads.extend(self.provenance.inputs_of(span, view, None)?);
        }
        Ok(Some((reads, possibly(Reason::WrittenView))))
    }

    /// Adds a completed write, given the worst that its run read.
    fn weigh_write(
        &mut self,
        span: &RunSpan,
        reads: &[Read],
        (read, why): (Status, Why),
        case: &mut Case,
    ) -> Result<()> {
        let mut own = Vec::new();
        for read in reads.iter().filter(|read| read.dataset == case.dataset) {
            let when = self
                .provenance
                .write_of(read, span)?
                .map_or(span.before_writing(), |it| Interval::instant(it.end));
            own.push((read.partition.clone(), when));
        }
        let effects = self.provenance.effects(span, case.dataset)?;
        if !effects.iter().all(|(part, _)| part.is_whole())
            && self.provenance.was_dropped(span, case.dataset)?
        {
            case.forces.writes.push(clearing(
                span.end,
                Partition::default(),
                Why { effect: effects.first().map(|it| it.1), ..why },
            ));
        }
        let parts =
            effects.into_iter().map(|(part, effect)| (part, effect.replaces(), Some(effect))).collect();
        case.forces.writes.push(Completion { time: span.end, parts, read, own, why });
        Ok(())
    }

    /// Those of `datasets` that were ever not clean. They go by name, so that ids never choose among equal evidence.
    fn by_name(&self, datasets: impl Iterator<Item = NodeId>) -> Result<Vec<NodeId>> {
        let named = datasets
            .filter(|&id| self.cells(id).next().is_some())
            .map(|id| Ok((self.provenance.name(id)?, id)));
        Ok(sorted(named)?.into_iter().map(|(_, id)| id).collect())
    }
}

/// When a run first had something in hand that was not clean.
struct Onset {
    time: Time,
    status: Status,
    why: Why,
    read: Partition,
}

/// Two reporters may describe one write, as dbt and the warehouse's log do. So a run cannot clean what was written
/// while it was at work. The runs of `writes` are in order.
fn add_up_reports(writes: &mut [Completion]) {
    let mut last_unclean = None::<(Time, Why)>;
    for write in writes {
        let Some(run) = write.why.run else { continue };
        if write.read > Status::Clean {
            last_unclean = Some((write.time, write.why));
        } else if let Some((_, why)) = last_unclean.filter(|it| run.row.first < it.0) {
            (write.read, write.why) = (Status::Maybe, why);
        }
    }
}

/// What leaves no bad row in a partition.
fn clearing(time: Time, partition: Partition, why: Why) -> Completion {
    Completion { time, parts: vec![(partition, true, why.effect)], read: Status::Clean, own: Vec::new(), why }
}
