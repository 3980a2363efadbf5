//! What the runs on a partitioned table of PostgreSQL's do to its partitions, which they do not name.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::evidence::{EvidenceCode, Why};
use super::provenance::Provenance;
use super::span::RunSpan;
use crate::Result;
use crate::model::{Direction, Interval, NodeId, Time, TimeSet, set_of};
use crate::query::view::View;
use crate::sql::{Fate, Fill};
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

    /// When in `window` a query emptied a table above this one.
    pub(super) fn emptied_by_parents(&mut self, table: NodeId, window: Interval) -> Result<Vec<(Time, Why)>> {
        let mut found = Vec::new();
        let mut seen = set_of([table]);
        let mut pending = vec![(table, TimeSet::from(window))];
        while let Some((child, times)) = pending.pop() {
            for parent in self.relatives(child, Direction::Downstream, window)?.into_keys() {
                if seen.insert(parent) {
                    let times = times.meet(&self.surely_attached(child, parent)?);
                    let deeds = self.deeds(parent)?;
                    found.extend(deeds.emptyings.iter().filter(|it| times.covers(Interval::instant(it.0))));
                    pending.push((parent, times));
                }
            }
        }
        Ok(found)
    }

    /// From after each run that attached a partition, until either table was next made, dropped, renamed or moved. An edge
    /// is no witness of that, as it may outlast all of those.
    fn surely_attached(&mut self, child: NodeId, parent: NodeId) -> Result<TimeSet> {
        let (own, above) = (self.deeds(child)?, self.deeds(parent)?);
        let mut times = TimeSet::default();
        for (at, span) in own.attachments.iter().enumerate() {
            if self.wrote(span, parent)? && self.inputs_of(span, parent, Some(&[child]))?.len() == 1 {
                let next = |breaks: &[Time]| breaks.get(breaks.partition_point(|&it| it < span.end)).copied();
                let others = [
                    own.attachments[..at].last().filter(|it| it.end == span.end),
                    own.attachments.get(at + 1),
                ];
                let breaks = [next(&own.unmade), next(&own.detached), next(&above.unmade)];
                let end = breaks.into_iter().chain(others.map(|it| it.map(|it| it.end))).flatten().min();
                times.add(Interval {
                    start: span.end.next(),
                    end: end.unwrap_or(Time::MAX).max(span.end.next()),
                });
            }
        }
        Ok(times)
    }

    fn deeds(&mut self, table: NodeId) -> Result<Rc<Deeds>> {
        if let Some(known) = self.deeds.get(&table) {
            return Ok(known.clone());
        }
        let drops = self.reader.facets.observed(table, Observation::DROPS, Interval::ALWAYS)?;
        let mut deeds = Deeds { unmade: drops.iter().map(|it| it.time).collect(), ..Deeds::default() };
        let log = self.log(table, true)?;
        // What compaction has removed may have been any of these.
        deeds.unmade.extend(log.removed.iter().map(|it| it.span.end.previous()));
        for span in log.until(Time::MAX) {
            let script = self.script(span)?;
            let Some(sql) = script.of(table) else { continue };
            let is_done = span.is_completed() && sql.is_sure;
            match sql.fate {
                Some(Fate::Partition) if is_done => deeds.attachments.push(*span),
                Some(Fate::Partition | Fate::Parent) if sql.fill != Fill::Whole => {}
                Some(Fate::Detached) => deeds.detached.push(span.end),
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
