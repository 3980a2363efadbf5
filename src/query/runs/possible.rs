//! What bad data may have done by way of possible edges. Nothing that comes so is worse than `maybe`.

use std::collections::{BTreeMap, BTreeSet};

use super::evidence::{EvidenceCode, Why};
use super::span::RunSpan;
use super::spread::{Carrier, Spread};
use super::status_timeline::Status;
use super::weigh::Case;
use crate::Result;
use crate::model::{Direction, Interval, Kind, NodeId, Partition, Time, TimeSet};
use crate::query::doubts::{Doubt, Range, Reason, columns};

/// How many of the latest unseen writes bear on each dataset.
const SUSPECTS: usize = 64;

pub(super) struct UnseenWrite {
    range: Range,
    pub doubt: Doubt,
    /// With what was not clean then.
    pub run: Option<(RunSpan, NodeId)>,
}

/// All that a blind job may read.
#[derive(Default)]
pub(super) struct Exposure {
    /// When any of its datasets was not clean.
    pub unclean: TimeSet,
    /// Which one that was, from each time on.
    culprits: BTreeMap<Time, NodeId>,
    /// The outputs of its blind jobs.
    targets: Vec<NodeId>,
    /// The possible edges into those whose writes cannot be seen.
    dead_ends: Vec<Doubt>,
}

impl Exposure {
    /// When in `window` something was first not clean, and what.
    fn onset(&self, window: Interval) -> Option<(Time, NodeId)> {
        let time = self.unclean.within(window).next()?.start;
        Some((time, *self.culprits.range(..=time).next_back()?.1))
    }
}

impl Spread<'_, '_> {
    /// Adds the times at which a dataset is not clean to those of its ranges. Gives what that may change.
    pub fn spread_unseen(&mut self, source: NodeId) -> Result<Vec<NodeId>> {
        let mut changed = Vec::new();
        let mut times = TimeSet::default();
        for name in self.doubts.blind_jobs.ranges_of(source)? {
            times.extend(self.cells(source).flat_map(|it| it.any.unclean().intervals()).copied());
            let is_new = !self.ranges.contains_key(&name);
            let range = self.ranges.entry(name.clone()).or_default();
            for doubt in if is_new { self.doubts.blind_jobs.within(&name, source) } else { Vec::new() } {
                if doubt.reason == Reason::UnseenWrites {
                    range.dead_ends.push(doubt);
                } else if doubt.to.kind() == Kind::Dataset {
                    range.targets.push(doubt.to);
                    self.blind.entry(doubt.to).or_default().push((name.clone(), doubt));
                }
            }
            let gaps = Vec::from_iter(times.intervals().iter().flat_map(|&it| range.unclean.gaps(it)));
            range.culprits.extend(gaps.iter().map(|gap| (gap.start, source)));
            if !gaps.is_empty() {
                changed.extend(&range.targets);
            }
            range.unclean.extend(gaps);
        }
        Ok(changed.into_iter().chain(self.blind.contains_key(&source).then_some(source)).collect())
    }

    /// The runs whose writes cannot be seen, and that may have had something bad in hand. A job with no runs has `None`.
    pub fn unseen_writes(&mut self) -> Result<Vec<UnseenWrite>> {
        let mut found = Vec::new();
        for (name, range) in &self.ranges {
            for doubt in &range.dead_ends {
                let log = self.provenance.log_of(doubt.to)?;
                let met =
                    log.during(self.window).filter_map(|span| Some((span, range.onset(span.reading())?.1)));
                let write = |run: Option<(RunSpan, NodeId)>| UnseenWrite {
                    range: name.clone(),
                    doubt: doubt.clone(),
                    run,
                };
                found.extend(met.map(Some).chain(log.until(Time::MAX).is_empty().then_some(None)).map(write));
            }
        }
        found.sort_by_key(|it| it.run.map(|run| run.0.end));
        Ok(found)
    }

    /// Adds what blind jobs may have done to a dataset, other than by their runs' named writes.
    pub fn weigh_unseen(&mut self, Case { dataset, forces, .. }: &mut Case) -> Result<()> {
        for (name, doubt) in self.blind.get(dataset).into_iter().flatten() {
            let has_runs = match doubt.by {
                Some(job) => self.provenance.reader.jobs(*dataset, true)?.contains(&job),
                None => false,
            };
            let (times, raises) = match has_runs {
                true => (forces.as_view.clone(), &mut forces.through),
                false if forces.as_view.is_empty() => {
                    (self.window.into(), forces.floors.entry(Partition::default()).or_default())
                }
                false => (self.window.into(), &mut forces.through),
            };
            for &interval in self.ranges[name].unclean.meet(&times).intervals() {
                let source = self.ranges[name].onset(interval).map(|it| it.1);
                raises.raise(
                    interval,
                    Status::Maybe,
                    Why {
                        source,
                        job: doubt.by,
                        doubt: Some(doubt.reason),
                        ..Why::new(EvidenceCode::PossibleEdge)
                    },
                );
            }
        }
        let own =
            if self.suspects.is_empty() { Vec::new() } else { self.doubts.blind_jobs.ranges_of(*dataset)? };
        // A write of its own after the last of them settles it, so the earlier ones add little.
        let suspects =
            self.suspects.iter().filter(|it| own.contains(&it.range)).filter_map(|it| Some((it, it.run?)));
        for (write, (span, source)) in suspects.rev().take(SUSPECTS) {
            let why = Why {
                source: Some(source),
                job: write.doubt.by,
                run: Some(span),
                doubt: Some(Reason::UnseenWrites),
                ..Why::new(EvidenceCode::PossibleEdge)
            };
            forces.floors.entry(Partition::default()).or_default().raise(
                Interval::instant(span.end),
                Status::Maybe,
                why,
            );
        }
        Ok(())
    }

    /// Takes in the possible edges from a dataset and from the jobs that it has `fed`, and gives their targets.
    pub fn add_possible_edges(
        &mut self,
        source: NodeId,
        fed: impl Iterator<Item = NodeId>,
    ) -> Result<BTreeSet<NodeId>> {
        let near = Vec::from_iter([source].into_iter().chain(fed.filter(|it| it.kind() == Kind::Job)));
        let alone = source.into_iter().collect();
        let mut doubts = self.doubts.between_jobs(&near)?;
        doubts.extend(columns::without_tables(self.doubts.view, &alone, Direction::Downstream)?);
        // That `a` and `b` may each be `c` does not make them one.
        let is_tied = self
            .possible
            .get(&source)
            .is_some_and(|doubts| doubts.iter().all(|it| it.reason == Reason::SameTable));
        if !is_tied || self.feeds.contains_key(&source) {
            doubts.extend(self.doubts.ties(&alone)?);
        }
        let mut targets = BTreeSet::new();
        for doubt in doubts.into_iter().map(|doubt| Doubt { from: source, ..doubt }) {
            let outputs = match (doubt.to.kind(), doubt.reason) {
                (Kind::Dataset, _) => vec![doubt.to],
                (_, Reason::SplitStream) => self.doubts.view.fed_by(doubt.to)?,
                _ => continue,
            };
            for output in outputs {
                targets.insert(output);
                self.possible.entry(output).or_default().push(doubt.clone());
            }
        }
        Ok(targets)
    }

    /// Adds what may have come by the possible edges that no run stands for.
    pub fn weigh_possible_edges(&mut self, Case { dataset, forces, carriers, .. }: &mut Case) -> Result<()> {
        for doubt in self.possible.get(dataset).cloned().unwrap_or_default() {
            let has_runs = self.provenance.has_runs(doubt.by)?;
            let source = Some(doubt.from);
            let why = Why {
                source,
                job: doubt.by,
                doubt: Some(doubt.reason),
                ..Why::new(EvidenceCode::PossibleEdge)
            };
            let mut times = match doubt.reason {
                Reason::Partition => {
                    let mut parents =
                        self.provenance.relatives(*dataset, Direction::Downstream, self.window)?;
                    let attached = parents.remove(&doubt.from).unwrap_or_default();
                    // A write may have come just before a DETACH of the same instant.
                    attached
                        .intervals()
                        .iter()
                        .map(|it| Interval::closed(it.start, it.end).meet(self.window))
                        .collect()
                }
                Reason::WrittenView => self.provenance.written_through(doubt.from, *dataset, self.window)?,
                Reason::ColumnsOnly => columns::times_joined(self.doubts.view, doubt.from, *dataset)?,
                _ => self.window.into(),
            };
            if doubt.reason == Reason::WrittenView {
                self.provenance.absences(*dataset)?.into_iter().for_each(|it| times.remove(it));
            }
            for cells in self.cells(doubt.from) {
                let timeline = if doubt.reason == Reason::Files { &cells.any.lasting() } else { &cells.any };
                let mut last = forces.through.add(timeline, &forces.as_view.meet(&times), Status::Maybe, why);
                if !has_runs {
                    let floor = forces.floors.entry(Partition::default()).or_default();
                    last = floor.add(timeline, &times, Status::Maybe, why);
                }
                carriers.extend(last.map(|last| Carrier::without_run(source, None, last)));
            }
        }
        Ok(())
    }

    /// The first thing that was not clean of all that a run may have read unseen. A file keeps what was put in it.
    pub fn unseen_onset(&mut self, span: &RunSpan, dataset: NodeId, why: Why) -> Result<Option<(Time, Why)>> {
        let mut first = None;
        let reading = span.reading();
        let is_own = |doubt: &&Doubt| doubt.by == Some(span.row.job);
        for (name, doubt) in self.blind.get(&dataset).into_iter().flatten().filter(|it| is_own(&&it.1)) {
            // It may bring back rows that the table once had.
            let past = Interval { start: Time::MIN, ..span.before_writing() };
            let own = self.cells(dataset).any(|cells| cells.any.onsets(past).next().is_some());
            if let Some((time, source)) =
                self.ranges[name].onset(reading).or(own.then_some((reading.start, dataset)))
            {
                first = first
                    .into_iter()
                    .chain([(time, self.provenance.name(source)?, source, doubt.reason)])
                    .min();
            }
        }
        for doubt in self.possible.get(&dataset).into_iter().flatten().filter(is_own) {
            let onsets = self
                .cells(doubt.from)
                .flat_map(|cells| cells.any.onsets(Interval { start: Time::MIN, ..reading }));
            if let Some((time, _)) = onsets.min() {
                let found =
                    (time.max(reading.start), self.provenance.name(doubt.from)?, doubt.from, doubt.reason);
                first = first.into_iter().chain([found]).min();
            }
        }
        let Some((time, _, source, reason)) = first else { return Ok(None) };
        let why = Why { code: EvidenceCode::PossibleEdge, source: Some(source), doubt: Some(reason), ..why };
        Ok(self.doubts.blind_jobs.is_blind(span.row.job, span.row.last)?.then_some((time, why)))
    }
}
