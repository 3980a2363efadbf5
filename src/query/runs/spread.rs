//! How bad data spread, run by run.
//!
//! Each dataset has a [`StatusTimeline`]: when it was bad, and when it may have been. That follows from
//! the timelines of what its writers read. Starting from all clean, a dataset is worked out again whenever one
//! that feeds it changes. Every rule only gets worse with worse inputs, so this ends, with the least damage that
//! fits.
//!
//! ```text
//! X  bad from 10 to 20            ......bbbbbb..........
//! B  replaced from X at 12, 30    ........bbbbbbbbbb....
//! C  replaced from B at 25        ...............bbbbbbb
//! ```

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::evidence::{EvidenceCode, Why};
use super::provenance::{Provenance, Read, Removed, RunSpan};
use super::status_timeline::{Completion, Forces, Status, StatusTimeline};
use crate::Result;
use crate::facets::Effect;
use crate::model::{Direction, Interval, Kind, NodeId, Time, TimeSet};

/// What a question says was bad.
#[derive(Default)]
pub(super) struct Premise {
    pub datasets: BTreeMap<NodeId, StatusTimeline>,
    /// Runs by number, each with a dataset that it wrote badly.
    pub writes: BTreeSet<(u64, NodeId)>,
}

/// An input that was not clean, the job that carried it, and the last instant at which it did.
pub(super) type Carrier = (Option<NodeId>, Option<NodeId>, Time);

/// What bad data has done to one dataset, apart from what the premise says of it.
pub(super) struct Damage {
    pub timeline: StatusTimeline,
    pub why: (Time, Why),
    pub carriers: BTreeSet<Carrier>,
}

pub(super) struct Spread<'s, 'a> {
    pub ground: &'s mut Provenance<'a>,
    premise: &'s Premise,
    /// From when the data went bad until just after the question's instant.
    window: Interval,
    /// Whether a write that only seems to replace is taken to.
    presumes: bool,
    /// Whether there was such a write.
    pub met_presumption: bool,
    pub timelines: BTreeMap<NodeId, StatusTimeline>,
    pub damage: BTreeMap<NodeId, Damage>,
    pub compacted: BTreeSet<NodeId>,
}

/// What is being gathered about one dataset.
struct Case {
    dataset: NodeId,
    forces: Forces,
    carriers: BTreeSet<Carrier>,
    /// What its runs read without saying so.
    implied: BTreeMap<NodeId, TimeSet>,
}

impl<'s, 'a> Spread<'s, 'a> {
    pub fn search(
        ground: &'s mut Provenance<'a>,
        premise: &'s Premise,
        window: Interval,
        presumes: bool,
    ) -> Result<Self> {
        let (timelines, (damage, compacted)) = (premise.datasets.clone(), Default::default());
        let mut this =
            Self { ground, premise, window, presumes, met_presumption: false, timelines, damage, compacted };
        let mut unspread = BTreeSet::from_iter(premise.datasets.keys().copied());
        let mut queued = BTreeSet::from_iter(premise.writes.iter().map(|it| it.1).chain(unspread.clone()));
        let mut pending = VecDeque::from_iter(queued.clone());
        // A dataset that is said to be bad can be worse than that only through another.
        let is_alone = |id| premise.writes.is_empty() && premise.datasets.keys().eq([&id]);
        while let Some(next) = pending.pop_front() {
            queued.remove(&next);
            if unspread.remove(&next) | (!is_alone(next) && this.work_out(next)?) {
                let (writers, readers) =
                    (this.ground.reader.jobs(next, true)?, this.ground.reader.jobs(next, false)?);
                let itself = (!writers.is_disjoint(&readers)).then_some(next);
                let fed =
                    this.ground.neighbours(next, Direction::Downstream, window)?.into_keys().chain(itself);
                pending.extend(fed.filter(|&id| id.kind() == Kind::Dataset && queued.insert(id)));
            }
        }
        Ok(this)
    }

    /// Works out a dataset's timeline from those of its sources. Says whether it changed.
    fn work_out(&mut self, dataset: NodeId) -> Result<bool> {
        let window = self.window;
        let forces = Forces { as_view: self.ground.as_view(dataset, window)?, ..Forces::default() };
        let implied = self.ground.implied(dataset, window)?;
        let mut case = Case { dataset, forces, carriers: BTreeSet::new(), implied };
        for span in self.ground.log(dataset, true)?.during(window) {
            if self.ground.wrote(&span, dataset)? {
                self.weigh_run(&span, true, &mut case)?;
            } else if self.ground.may_have_written(&span, dataset)? {
                self.weigh_run(&span, false, &mut case)?;
            }
        }
        self.weigh_edges(&mut case)?;
        let why = Why::new(EvidenceCode::ByHand);
        let cleanings =
            self.ground.cleanings.get(&dataset).into_iter().flatten().filter(|&&it| window.contains(it));
        case.forces.writes.extend(cleanings.map(|&time| Completion {
            time,
            replaces: true,
            read: Status::Clean,
            own: None,
            why,
        }));

        let (timeline, Some(why)) = case.forces.timeline(window) else { return Ok(false) };
        let mut whole = self.premise.datasets.get(&dataset).cloned().unwrap_or_default();
        whole.unite(&timeline);
        self.damage.insert(dataset, Damage { timeline, why, carriers: case.carriers });
        Ok(self.timelines.insert(dataset, whole.clone()) != Some(whole))
    }

    /// Adds what came by edges for which there are no runs: into a view, unreported, or compacted.
    fn weigh_edges(&mut self, Case { dataset, forces, carriers, implied }: &mut Case) -> Result<()> {
        let (window, log) = (self.window, self.ground.log(*dataset, true)?);
        let runless =
            if implied.is_empty() { self.ground.unreported(*dataset, window)? } else { BTreeMap::new() };
        let sources = self.ground.neighbours(*dataset, Direction::Upstream, window)?;
        for (&source, times) in &sources {
            let Some(timeline) = self.timelines.get(&source) else { continue };
            let why = |code, job| Why { job, source: Some(source), ..Why::new(code) };
            let mut carry =
                |job, last: Option<Time>| carriers.extend(last.map(|last| (Some(source), job, last)));
            let as_view = times.meet(&forces.as_view);
            carry(None, forces.through.add(timeline, &as_view, Status::Bad, why(EvidenceCode::View, None)));
            if runless.contains_key(&source) {
                let why = why(EvidenceCode::NoRuns, None);
                carry(None, forces.floor.add(timeline, times, Status::Maybe, why));
                for (&job, writing) in sources.iter().filter(|(id, _)| id.kind() == Kind::Job) {
                    if self.ground.neighbours(job, Direction::Upstream, window)?.contains_key(&source) {
                        carry(
                            Some(job),
                            forces.floor.add(timeline, &times.meet(writing), Status::Maybe, why),
                        );
                    }
                }
            }
            for &Removed { job, span, pinned, .. } in &log.removed {
                let read = if pinned { &timeline.lasting() } else { timeline };
                let why = why(EvidenceCode::RunsCompacted, Some(job));
                let last = forces.floor.add(read, &times.meet(&span.into()), Status::Maybe, why);
                carry(Some(job), last);
                self.compacted.extend(last.map(|_| job));
            }
        }
        Ok(())
    }

    /// Adds what one run did, or may have done if it has not `named` the dataset.
    fn weigh_run(&mut self, span: &RunSpan, named: bool, case: &mut Case) -> Result<()> {
        let (dataset, job) = (case.dataset, Some(span.row.job));
        let is_stream = named && self.ground.reader.is_streaming(&span.row)?;
        let is_write = named && span.is_completed() && !is_stream;
        if is_write && span.end >= self.window.end {
            return Ok(());
        }
        let mut reads = self.ground.inputs_of(span, dataset)?;
        reads.retain(|read| read.0 != dataset || !self.premise.datasets.contains_key(&dataset));
        let also = case.implied.iter().filter(|(_, times)| times.within(span.reading()).next().is_some());
        reads.extend(also.map(|(&source, _)| (source, None)));

        let code = if is_write || is_stream { EvidenceCode::Read } else { EvidenceCode::PossibleWrite };
        let why = Why { run: Some(*span), job, ..Why::new(code) };
        let mut onsets = Vec::new();
        for read in &reads {
            let why = Why { source: Some(read.0), ..why };
            onsets.extend(self.seen(span, read)?.into_iter().map(|(time, status)| (time, status, why)));
        }
        if reads.is_empty()
            && self.ground.run(span)?.inputs.is_empty()
            && !self.ground.lists(span, dataset)?
        {
            for source in
                self.ground.usual(span, Direction::Upstream)?.into_iter().filter(|&it| it != dataset)
            {
                let why = Why { code: EvidenceCode::SilentRun, source: Some(source), ..why };
                onsets.extend(
                    self.seen(span, &(source, None))?.first().map(|&(time, _)| (time, Status::Maybe, why)),
                );
            }
        }
        if self.premise.writes.contains(&(span.row.number, dataset)) {
            onsets.push((span.row.first, Status::Bad, Why { code: EvidenceCode::BadRun, ..why }));
        }
        case.carriers.extend(onsets.iter().map(|(.., why)| (why.source, job, span.end)));
        if !is_write {
            let cap = if is_stream { Status::Bad } else { Status::Maybe };
            for (time, status, why) in onsets {
                let rest = Interval::closed(time.max(span.row.first), span.end.max(time));
                case.forces.floor.raise(rest, status.min(cap), why);
            }
            return Ok(());
        }
        let own = reads.iter().find(|read| read.0 == dataset).map(|read| self.ground.write_of(read, span));
        let own = own
            .transpose()?
            .map(|pinned| pinned.map_or(span.before_writing(), |it| Interval::instant(it.end)));
        let effect = self.ground.effect(span, dataset)?;
        self.met_presumption |= matches!(effect, Effect::Presumed(_));
        let replaces = match effect {
            Effect::Replaces(_) => true,
            Effect::Presumed(_) => self.presumes,
            Effect::Keeps(_) => false,
        };
        let worst = onsets.into_iter().max_by_key(|&(_, status, why)| (status, why.source != Some(dataset)));
        let (read, why) = worst.map_or((Status::Clean, why), |(_, status, why)| (status, why));
        let why = Why { effect: Some(effect), ..why };
        case.forces.writes.push(Completion { time: span.end, replaces, read, own, why });
        Ok(())
    }

    /// The first instant at which a run read something that may have been bad, and the first at which it was.
    pub fn seen(&mut self, span: &RunSpan, read: &Read) -> Result<Vec<(Time, Status)>> {
        let Some(timeline) = self.timelines.get(&read.0) else { return Ok(Vec::new()) };
        if let Some(write) = self.ground.write_of(read, span)? {
            let status = timeline.at(write.end);
            return Ok(Vec::from_iter((status > Status::Clean).then_some((span.row.first, status))));
        }
        // The write of that version may be among those that compaction has removed.
        let writers = self.ground.log(read.0, true)?;
        let lost =
            writers.removed.iter().find(|it| timeline.onsets(it.span).any(|(time, _)| time <= span.end));
        let doubt = lost.filter(|_| read.1.is_some()).inspect(|it| _ = self.compacted.insert(it.job));
        // Where the premise gives the timeline, a run has no write of its own to overlook.
        let is_own = !self.premise.datasets.contains_key(&read.0)
            && span.is_completed()
            && self.ground.wrote(span, read.0)?;
        let onsets = timeline.onsets(if is_own { span.before_writing() } else { span.reading() });
        Ok(onsets.chain(doubt.map(|_| (span.row.first, Status::Maybe))).collect())
    }
}
