//! How bad data spread, run by run.
//!
//! Each dataset has [`Cells`]: when each part was bad, and when it may have been. That follows from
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
use std::rc::Rc;

use foldhash::HashMap;

use super::evidence::{EvidenceCode, Why};
use super::forces::{Completion, Forces, Outcome};
use super::provenance::{Provenance, Read, Removed, RunSpan};
use super::status_timeline::{Cells, Status, StatusTimeline};
use crate::Result;
use crate::facets::Effect;
use crate::model::{Direction, Interval, Kind, NodeId, Partition, Time, TimeSet, sorted};

/// What a question says was bad.
#[derive(Default)]
pub(super) struct Premise {
    pub datasets: BTreeMap<NodeId, Cells>,
    /// Runs by number, each with a dataset that it wrote badly.
    pub writes: BTreeSet<(u64, NodeId)>,
}

impl Premise {
    /// Whether it says of all of a partition when it was bad.
    pub fn settles(&self, dataset: NodeId, partition: &Partition) -> bool {
        self.datasets.get(&dataset).is_some_and(|cells| {
            cells
                .index
                .overlapping(partition)
                .into_iter()
                .any(|at| cells.index.all()[at].covers(partition) && cells.timelines[at] == cells.any)
        })
    }
}

/// How something that was not clean came into a dataset.
pub(super) struct Carrier {
    pub source: Option<NodeId>,
    /// As the graph has it.
    pub job: Option<NodeId>,
    /// The last instant at which it did.
    pub last: Time,
    pub run: Option<RunSpan>,
    /// What was read of the source, and what was written.
    pub read: Vec<Partition>,
    pub written: Vec<Partition>,
}

/// What bad data has done to one dataset, apart from what the premise says of it.
pub(super) struct Damage {
    pub outcome: Outcome,
    pub carriers: Vec<Carrier>,
}

pub(super) struct Spread<'s, 'a> {
    pub provenance: &'s mut Provenance<'a>,
    premise: &'s Premise,
    /// From when the data went bad until just after the question's instant.
    window: Interval,
    /// Whether a write that only seems to replace is taken to.
    presumes: bool,
    /// Whether there was such a write.
    pub met_presumption: bool,

    pub damage: BTreeMap<NodeId, Damage>,
    pub compacted: BTreeSet<NodeId>,
    sights: BTreeMap<NodeId, BTreeMap<Partition, Rc<StatusTimeline>>>,
    /// Of the datasets that are not clean: which there are, which feed each dataset and when, and which each run read.
    /// The others do not matter, and a job that copies many tables would make them many.
    spread: BTreeSet<NodeId>,
    feeds: HashMap<NodeId, BTreeMap<NodeId, TimeSet>>,
    reads: HashMap<u64, Vec<NodeId>>,
}

/// What is being gathered about one dataset.
struct Case {
    dataset: NodeId,
    forces: Forces,
    carriers: Vec<Carrier>,
    /// What its runs read without saying so.
    implied: BTreeMap<NodeId, TimeSet>,
}

impl<'s, 'a> Spread<'s, 'a> {
    pub fn search(
        provenance: &'s mut Provenance<'a>,
        premise: &'s Premise,
        window: Interval,
        presumes: bool,
    ) -> Result<Self> {
        let (damage, compacted, sights, spread, feeds, reads) = Default::default();
        let mut this = Self {
            provenance,
            premise,
            window,
            presumes,
            met_presumption: false,
            damage,
            compacted,
            sights,
            spread,
            feeds,
            reads,
        };
        let mut unspread = BTreeSet::from_iter(premise.datasets.keys().copied());
        let mut queued = BTreeSet::from_iter(premise.writes.iter().map(|it| it.1).chain(unspread.clone()));
        let mut pending = VecDeque::from_iter(queued.clone());
        // A dataset that is said to be bad can be worse than that only through another.
        let is_alone = |id| {
            premise.writes.is_empty()
                && premise.datasets.len() == 1
                && premise.settles(id, &Partition::default())
        };
        while let Some(next) = pending.pop_front() {
            queued.remove(&next);
            if unspread.remove(&next) | (!is_alone(next) && this.work_out(next)?) {
                let (writers, readers) =
                    (this.provenance.reader.jobs(next, true)?, this.provenance.reader.jobs(next, false)?);
                let itself = (!writers.is_disjoint(&readers)).then_some(next);
                let fed = this.spread_from(next)?.into_iter().chain(itself);
                pending.extend(fed.filter(|&id| id.kind() == Kind::Dataset && queued.insert(id)));
            }
        }
        Ok(this)
    }

    /// Gives what a dataset that is not clean feeds.
    fn spread_from(&mut self, source: NodeId) -> Result<Vec<NodeId>> {
        let fed = self.provenance.neighbours(source, Direction::Downstream, self.window)?;
        if self.spread.insert(source) {
            for (&target, times) in &fed {
                self.feeds.entry(target).or_default().insert(source, times.clone());
            }
            for span in self.provenance.log(source, false)?.during(self.window) {
                self.reads.entry(span.row.number).or_default().push(source);
            }
        }
        Ok(fed.into_keys().collect())
    }

    /// What the premise says of a dataset, and what has come of that.
    pub fn cells(&self, dataset: NodeId) -> impl Iterator<Item = &Cells> {
        self.premise
            .datasets
            .get(&dataset)
            .into_iter()
            .chain(self.damage.get(&dataset).map(|it| &it.outcome.cells))
    }

    /// Those of some datasets that were ever not clean, so that of equal evidence the same is given whatever their ids.
    fn by_name(&self, datasets: impl Iterator<Item = NodeId>) -> Result<Vec<NodeId>> {
        let named = datasets
            .filter(|&id| self.cells(id).next().is_some())
            .map(|id| Ok((self.provenance.name(id)?, id)));
        Ok(sorted(named)?.into_iter().map(|(_, id)| id).collect())
    }

    /// Works out a dataset's timelines from those of its sources. Says whether it changed.
    fn work_out(&mut self, dataset: NodeId) -> Result<bool> {
        let window = self.window;
        let forces = Forces { as_view: self.provenance.as_view(dataset, window)?, ..Forces::default() };
        let implied = self.provenance.implied(dataset, window)?;
        let mut case = Case { dataset, forces, carriers: Vec::new(), implied };
        for span in self.provenance.log(dataset, true)?.all_during(window) {
            if self.provenance.wrote(&span, dataset)? {
                self.weigh_run(&span, true, &mut case)?;
            } else if self.provenance.may_have_written(&span, dataset)? {
                self.weigh_run(&span, false, &mut case)?;
            }
        }
        self.weigh_edges(&mut case)?;
        for (time, partition) in self.provenance.cleanings.get(&dataset).into_iter().flatten() {
            case.forces.writes.push(clearing(*time, partition.clone(), Why::new(EvidenceCode::ByHand)));
        }
        let Some(outcome) = case.forces.outcome(window) else { return Ok(false) };
        let is_news = self.damage.get(&dataset).is_none_or(|old| old.outcome.cells != outcome.cells);
        self.sights.remove(&dataset);
        self.damage.insert(dataset, Damage { outcome, carriers: case.carriers });
        Ok(is_news)
    }

    /// Adds what came by edges for which there are no runs: into a view, unreported, or compacted.
    fn weigh_edges(&mut self, Case { dataset, forces, carriers, implied }: &mut Case) -> Result<()> {
        let (window, log) = (self.window, self.provenance.log(*dataset, true)?);
        let sources = self.feeds.get(dataset).cloned().unwrap_or_default();
        let runless = if implied.is_empty() {
            self.provenance.unreported_among(*dataset, sources.clone())?
        } else {
            BTreeMap::new()
        };
        let mut writers = BTreeMap::new();
        if !runless.is_empty() {
            writers = self.provenance.neighbours(*dataset, Direction::Upstream, window)?;
            writers.retain(|id, _| id.kind() == Kind::Job);
        }
        let floor = forces.floors.entry(Partition::default()).or_default();
        let mut compacted = Vec::new();
        for source in self.by_name(sources.keys().copied())? {
            let times = &sources[&source];
            for timeline in self.cells(source).map(|cells| &cells.any) {
                let why = |code, job| Why { job, source: Some(source), ..Why::new(code) };
                let mut carry = |job, last: Option<Time>| {
                    let (read, written) = (Vec::new(), vec![Partition::default()]);
                    carriers.extend(last.map(|last| Carrier {
                        source: Some(source),
                        job,
                        last,
                        run: None,
                        read,
                        written,
                    }));
                };
                let as_view = times.meet(&forces.as_view);
                carry(
                    None,
                    forces.through.add(timeline, &as_view, Status::Bad, why(EvidenceCode::View, None)),
                );
                if runless.contains_key(&source) {
                    let why = why(EvidenceCode::NoRuns, None);
                    carry(None, floor.add(timeline, times, Status::Maybe, why));
                    for (&job, writing) in &writers {
                        if self.provenance.neighbours(job, Direction::Upstream, window)?.contains_key(&source)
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
                    compacted.extend(last.map(|_| job));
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
        let (mut reads, parts) = (
            self.provenance.inputs_of(span, dataset, Some(&among))?,
            self.provenance.written_parts(span, dataset)?,
        );
        if parts.iter().all(|part| self.premise.settles(dataset, part)) {
            reads.retain(|read| read.dataset != dataset);
        }
        let also = case.implied.iter().filter(|(_, times)| times.within(span.reading()).next().is_some());
        reads.extend(also.map(|(&source, _)| Read::whole(source)));
        let code = if is_write || is_stream { EvidenceCode::Read } else { EvidenceCode::PossibleWrite };
        let why = Why { run: Some(*span), job: Some(span.row.job), ..Why::new(code) };
        let onsets = self.onsets(span, dataset, &reads, why)?;
        let job = Some(self.provenance.actor(span.row.job, dataset)?);
        for alike in onsets.chunk_by(|a, b| a.why.source == b.why.source) {
            let (source, read) = (alike[0].why.source, alike.iter().map(|it| it.read.clone()).collect());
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
            return self.weigh_write(
                span,
                &reads,
                worst.map_or((Status::Clean, why), |it| (it.status, it.why)),
                case,
            );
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
        }
        let mut of_whole =
            |time, status, why| onsets.push(Onset { time, status, why, read: Partition::default() });
        if reads.is_empty()
            && self.provenance.run(span)?.inputs.is_empty()
            && !self.provenance.lists(span, dataset)?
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
        if self.premise.writes.contains(&(span.row.number, dataset)) {
            of_whole(span.row.first, Status::Bad, Why { code: EvidenceCode::BadRun, ..why });
        }
        Ok(onsets)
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
        let mut parts = Vec::new();
        if !effects.iter().all(|(part, _)| part.is_whole())
            && self.provenance.was_dropped(span, case.dataset)?
        {
            case.forces.writes.push(clearing(
                span.end,
                Partition::default(),
                Why { effect: effects.first().map(|it| it.1), ..why },
            ));
        }
        for (partition, effect) in effects {
            self.met_presumption |= matches!(effect, Effect::Presumed(_));
            let replaces = match effect {
                Effect::Replaces(_) => true,
                Effect::Presumed(_) => self.presumes,
                Effect::Keeps(_) => false,
            };
            parts.push((partition, replaces, Some(effect)));
        }
        case.forces.writes.push(Completion { time: span.end, parts, read, own, why });
        Ok(())
    }

    /// How clean a partition was for its readers.
    fn sight(&mut self, dataset: NodeId, partition: &Partition) -> Rc<StatusTimeline> {
        if let Some(sight) = self.sights.get(&dataset).and_then(|sights| sights.get(partition)) {
            return sight.clone();
        }
        let sight =
            Rc::new(StatusTimeline::worst(self.cells(dataset).flat_map(|cells| cells.seen_by(partition))));
        self.sights.entry(dataset).or_default().insert(partition.clone(), sight.clone());
        sight
    }

    /// When a run first read something that may have been bad, and when something that was.
    pub fn seen(&mut self, span: &RunSpan, read: &Read) -> Result<Vec<(Time, Status)>> {
        let Read { dataset, partition, version } = read;
        if self.cells(*dataset).next().is_none() {
            return Ok(Vec::new());
        }
        let (write, writers) = (self.provenance.write_of(read, span)?, self.provenance.log(*dataset, true)?);
        // Where the premise gives the timeline, a run has no write of its own to overlook.
        let is_own = !self.premise.settles(*dataset, partition)
            && span.is_completed()
            && self.provenance.wrote(span, *dataset)?;
        let sight = self.sight(*dataset, partition);
        let onsets = |window| Vec::from_iter(sight.onsets(window));
        if let Some(write) = write {
            let worst = onsets(Interval::instant(write.end))
                .into_iter()
                .map(|(_, status)| (span.row.first, status))
                .max();
            return Ok(Vec::from_iter(worst));
        }
        let mut seen = onsets(if is_own { span.before_writing() } else { span.reading() });
        // The write of that version may be among those that compaction has removed.
        let was_bad = |it: &&Removed| onsets(it.span).iter().any(|&(time, _)| time <= span.end);
        if let Some(lost) = writers.removed.iter().filter(|_| version.is_some()).find(was_bad) {
            self.compacted.insert(lost.job);
            seen.push((span.row.first, Status::Maybe));
        }
        Ok(seen)
    }
}

/// When a run first had something in hand that was not clean.
struct Onset {
    time: Time,
    status: Status,
    why: Why,
    read: Partition,
}

/// What leaves no bad row in a partition.
fn clearing(time: Time, partition: Partition, why: Why) -> Completion {
    Completion { time, parts: vec![(partition, true, why.effect)], read: Status::Clean, own: Vec::new(), why }
}
