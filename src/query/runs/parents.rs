//! What the runs on a partitioned table of PostgreSQL's do to its partitions, which they do not name.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::evidence::{EvidenceCode, Why};
use super::forces::Completion;
use super::provenance::Provenance;
use super::span::RunSpan;
use super::status_timeline::Status;
use crate::Result;
use crate::model::{Direction, Interval, NodeId, Partition, Time, TimeSet, set_of};
use crate::query::doubts::{BlindJobs, Range, Reason};
use crate::query::view::View;
use crate::sql::{Fate, Fill};
use crate::statements::Effect;
use crate::storage::schema::Observation;

/// What logged queries have done to a parent or a partition, each in order of time.
#[derive(Default)]
pub(super) struct Deeds {
    /// The runs that made it a partition.
    attachments: Vec<RunSpan>,
    /// When it was detached, or may have been.
    detached: Vec<Time>,
    /// When its name ceased to stand for the table that it had.
    unmade: Vec<Time>,
    emptyings: Vec<(Time, Why)>,
    /// The drops, which take its partitions along.
    drops: Vec<(Time, Why)>,
}

/// The runs that may have detached any partition, as their SQL cannot be seen.
pub(super) struct UnseenDeeds<'a> {
    jobs: BlindJobs<'a>,
    /// When those of each range ended, in order.
    times: BTreeMap<Range, Vec<Time>>,
}

impl Provenance<'_> {
    /// The partitions of a table, which are upstream of it, or its parents. Rows pass between them with no run.
    pub fn relatives(
        &mut self,
        table: NodeId,
        direction: Direction,
        mut window: Interval,
    ) -> Result<BTreeMap<NodeId, TimeSet>> {
        window.start = window.start.max(self.view.snapshot.head.forgotten);
        self.reader.facets.relatives(View { window, ..self.view }, table, direction)
    }

    /// Whether it was a parent or a partition, and is gone at `time`.
    pub(super) fn is_lost_relative(&mut self, table: NodeId, time: Time) -> Result<bool> {
        Ok(self.reader.facets.has_had_relatives(table)?
            && self.absences(table)?.iter().any(|it| it.contains(time)))
    }

    /// What the queries in `window` that emptied or dropped a table above this one did to it. They leave it as it is
    /// unless it was surely their partition then.
    pub(super) fn emptied_by_parents(&mut self, table: NodeId, window: Interval) -> Result<Vec<Completion>> {
        let mut found = Vec::new();
        let mut seen = set_of([table]);
        let mut pending = vec![(table, TimeSet::from(window), TimeSet::from(window))];
        while let Some((child, surely, perhaps)) = pending.pop() {
            for (parent, attached) in self.relatives(child, Direction::Downstream, window)? {
                if !seen.insert(parent) {
                    continue;
                }
                let (surely, perhaps) =
                    (surely.meet(&self.surely_attached(child, parent)?), perhaps.meet(&attached));
                let deeds = self.deeds(parent)?;
                for &(time, why) in deeds.emptyings.iter().chain(&deeds.drops) {
                    let is_sure = surely.covers(Interval::instant(time));
                    if is_sure || perhaps.covers(Interval::instant(time.previous())) {
                        let effect =
                            (!is_sure).then_some(Effect::Unknown("it may no longer have been a partition"));
                        let parts = vec![(Partition::default(), is_sure, effect)];
                        // A table is gone from just after its drop.
                        let time = if why.code == EvidenceCode::Dropped { time.next() } else { time };
                        found.push(Completion { time, parts, read: Status::Clean, own: Vec::new(), why });
                    }
                }
                pending.push((parent, surely, perhaps));
            }
        }
        Ok(found)
    }

    /// Whether a run has made a partition a table of its own.
    pub(super) fn detaches(&mut self, span: &RunSpan, table: NodeId) -> Result<bool> {
        Ok(self.reader.facets.has_had_relatives(table)?
            && self.script(span)?.of(table).is_some_and(|it| it.fate == Some(Fate::Detached)))
    }

    /// Whether a run has written, emptied or dropped a parent.
    pub(super) fn is_on_parent(&mut self, span: &RunSpan) -> Result<bool> {
        if !self.reader.facets.knows(Fate::Parent)? {
            return Ok(false);
        }
        let run = self.run(span)?;
        if let Some(&known) = run.is_on_parent.get() {
            return Ok(known);
        }
        let mut is_on_parent = self.script(span)?.moves_partitions;
        for output in &run.outputs {
            is_on_parent = is_on_parent || self.reader.facets.has_been(output.id, Fate::Parent)?;
        }
        Ok(*run.is_on_parent.get_or_init(|| is_on_parent))
    }

    /// Whether a run's statements may have put rows into a parent, and then taken them from a partition to `output`. No
    /// edge need be left of that way.
    pub(super) fn may_pass_by_parent(&mut self, span: &RunSpan, output: NodeId) -> Result<bool> {
        if !self.is_on_parent(span)? {
            return Ok(false);
        }
        let mut may_pass = self.script(span)?.moves_partitions;
        for read in self.inputs_of(span, output, None)? {
            may_pass = may_pass || self.reader.facets.has_had_relatives(read.dataset)?;
        }
        Ok(may_pass)
    }

    /// The first run from `time` on that may have detached a table unseen.
    fn next_unseen(&mut self, table: NodeId, time: Time) -> Result<Option<Time>> {
        let mut unseen = match self.unseen_deeds.take() {
            Some(known) => known,
            None => {
                let jobs = BlindJobs::new(self.during(Interval { start: Time::MIN, ..self.view.window }))?;
                UnseenDeeds { jobs, times: BTreeMap::new() }
            }
        };
        let mut first = None;
        for range in unseen.jobs.ranges_of(table)? {
            if !unseen.times.contains_key(&range) {
                let mut times = Vec::new();
                for doubt in
                    unseen.jobs.within(&range, table).iter().filter(|it| it.reason == Reason::UnseenWrites)
                {
                    let log = self.log_of(doubt.to)?;
                    times.extend(log.until(Time::MAX).iter().map(|it| it.end));
                    times.extend(log.removed.iter().map(|it| it.span.end.previous()));
                }
                times.sort_unstable();
                unseen.times.insert(range.clone(), times);
            }
            first = first.into_iter().chain(next(&unseen.times[&range], time)).min();
        }
        self.unseen_deeds = Some(unseen);
        Ok(first)
    }

    /// The writes in `window` that named only tables above this one, and so may have put rows into it. Each comes with
    /// its table. Of each table they are the latest, or with `is_all` those since it was last emptied.
    pub(super) fn writes_above(
        &mut self,
        table: NodeId,
        window: Interval,
        is_all: bool,
    ) -> Result<Vec<(NodeId, RunSpan)>> {
        let mut above = BTreeMap::new();
        let mut pending = vec![(table, TimeSet::from(window))];
        while let Some((child, times)) = pending.pop() {
            for (parent, attached) in self.relatives(child, Direction::Downstream, window)? {
                if parent != table && !above.contains_key(&parent) {
                    above.insert(parent, times.meet(&attached));
                    pending.push((parent, times.meet(&attached)));
                }
            }
        }
        let mut found = Vec::new();
        for (&parent, times) in &above {
            let log = self.log(parent, true)?;
            for span in log.until(window.end.previous()).iter().rev().take_while(|it| it.end >= window.start)
            {
                let is_due = span.is_completed() && times.covers(Interval::instant(span.end));
                if !is_due
                    || !self.wrote(span, parent)?
                    || self.script(span)?.of(parent).is_some_and(|it| it.is_fed())
                {
                    continue;
                }
                let mut is_to_a_partition = false;
                for &other in
                    self.reader.named(&span.row)?.written.iter().filter(|it| !above.contains_key(it))
                {
                    is_to_a_partition |= self.reader.facets.has_had_relatives(other)?;
                }
                if !is_to_a_partition {
                    found.push((parent, *span));
                    if !is_all || self.effects(span, parent)?.iter().all(|it| it.1.replaces()) {
                        break;
                    }
                }
            }
        }
        Ok(found)
    }

    /// From after each run that attached a partition, until either table was next made, dropped, renamed or moved. An edge
    /// is no witness of that, as it ends only at what surely happened.
    fn surely_attached(&mut self, child: NodeId, parent: NodeId) -> Result<TimeSet> {
        let (own, above) = (self.deeds(child)?, self.deeds(parent)?);
        let mut times = TimeSet::default();
        for (at, span) in own.attachments.iter().enumerate() {
            if self.wrote(span, parent)? && self.inputs_of(span, parent, Some(&[child]))?.len() == 1 {
                let others = [
                    own.attachments[..at].last().filter(|it| it.end == span.end),
                    own.attachments.get(at + 1),
                ];
                let breaks = [&own.unmade, &own.detached, &above.unmade].map(|it| next(it, span.end));
                let unseen = self.next_unseen(child, span.end)?;
                let end = breaks
                    .into_iter()
                    .chain([unseen])
                    .chain(others.map(|it| it.map(|it| it.end)))
                    .flatten()
                    .min();
                times.add(Interval {
                    start: span.end.next(),
                    end: end.unwrap_or(Time::MAX).max(span.end.next()),
                });
            }
        }
        Ok(times)
    }

    /// Nothing if it may not have happened, or is a rename, which reads the old name.
    fn sure_drop(&mut self, table: NodeId, drop: &Observation) -> Result<Option<Why>> {
        let log = self.log_of(drop.author())?;
        for span in
            log.during(Interval::instant(drop.time)).filter(|it| it.is_completed() && it.end == drop.time)
        {
            let is_sure =
                self.script(&span)?.of(table).is_some_and(|it| it.is_sure && it.fate == Some(Fate::Gone));
            if is_sure && self.run(&span)?.input(table).is_none() {
                return Ok(Some(Why {
                    run: Some(span),
                    job: Some(span.row.job),
                    ..Why::new(EvidenceCode::Dropped)
                }));
            }
        }
        Ok(None)
    }

    fn deeds(&mut self, table: NodeId) -> Result<Rc<Deeds>> {
        if let Some(known) = self.deeds.get(&table) {
            return Ok(known.clone());
        }
        let mut deeds = Deeds::default();
        for drop in self.reader.facets.observed(table, Observation::DROPS, Interval::ALWAYS)? {
            let why = self.sure_drop(table, &drop)?;
            deeds.drops.extend(why.map(|why| (drop.time, why)));
            // It has its partitions to the last.
            deeds.unmade.push(if why.is_some() { drop.time.next() } else { drop.time });
        }
        let log = self.log(table, true)?;
        // What compaction has removed may have been any of these.
        deeds.unmade.extend(log.removed.iter().map(|it| it.span.end.previous()));
        for (at, span) in log.until(Time::MAX).iter().enumerate() {
            let script = self.script(span)?;
            let Some(sql) = script.of(table) else { continue };
            let is_done = span.is_completed() && sql.is_sure;
            match sql.fate {
                Some(Fate::Partition) if is_done => {
                    // `IF NOT EXISTS` leaves a table that is there as it is.
                    let is_first = at == 0 && log.removed.is_empty();
                    let is_made = !sql.is_conditional || is_first || self.was_dropped(span, table)?;
                    deeds.attachments.extend(is_made.then_some(*span));
                }
                Some(Fate::Detached) => deeds.detached.push(span.end),
                _ if sql.has_moved => deeds.unmade.push(span.end.previous()),
                Some(Fate::Partition | Fate::Parent) if sql.fill != Fill::Whole => {}
                // A table that is made in the instant of an ATTACH was made for it.
                Some(_) => deeds.unmade.push(span.end.previous()),
                None if is_done && sql.fill == Fill::Whole => {
                    let effect = self.effects(span, table)?.pop().map(|it| it.1).filter(|it| it.replaces());
                    let why =
                        Why { run: Some(*span), job: Some(span.row.job), ..Why::new(EvidenceCode::Replaced) };
                    deeds.emptyings.extend(effect.map(|_| (span.end, Why { effect, ..why })));
                }
                None if !sql.is_sure => deeds.detached.push(span.end),
                None => {}
            }
        }
        deeds.unmade.sort_unstable();
        Ok(self.deeds.entry(table).or_insert(deeds.into()).clone())
    }
}

/// The first of some `times` from one on.
fn next(times: &[Time], from: Time) -> Option<Time> {
    times.get(times.partition_point(|&it| it < from)).copied()
}
