//! What the runs on a partitioned table of PostgreSQL's do to its partitions, which they do not name.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::evidence::{EvidenceCode, Why};
use super::provenance::Provenance;
use super::span::RunSpan;
use crate::Result;
use crate::model::{Direction, Interval, NodeId, Time, TimeSet, set_of};
use crate::query::view::View;
use crate::sql::Fill;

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

    /// When in `window` a partition beneath this table was dropped, with whatever rows it had.
    pub(super) fn partitions_dropped(&mut self, table: NodeId, window: Interval) -> Result<Vec<Time>> {
        let mut times = Vec::new();
        let mut seen = set_of([table]);
        let mut pending = vec![table];
        while let Some(parent) = pending.pop() {
            for (child, attached) in self.relatives(parent, Direction::Upstream, window)? {
                if seen.insert(child) {
                    let drops = self.absences(child)?.into_iter().map(|it| it.start);
                    let drops = Vec::from_iter(drops.filter(|&it| attached.covers(Interval::instant(it))));
                    // A table that is renamed takes its rows along, and its run writes the parent.
                    let log = self.log(parent, true)?;
                    times.extend(
                        drops
                            .into_iter()
                            .filter(|it| log.during(Interval::instant(it.previous())).next().is_none()),
                    );
                    pending.push(child);
                }
            }
        }
        Ok(times)
    }

    /// When in `window` a query emptied a table above this one.
    pub(super) fn emptied_by_parents(&mut self, table: NodeId, window: Interval) -> Result<Vec<(Time, Why)>> {
        let mut found = Vec::new();
        let mut seen = set_of([table]);
        let mut pending = vec![(table, TimeSet::from(window))];
        while let Some((child, times)) = pending.pop() {
            for (parent, attached) in self.relatives(child, Direction::Downstream, window)? {
                if self.was_attached(child, parent)? && seen.insert(parent) {
                    let times = times.meet(&attached);
                    let emptyings = self.emptyings(parent, window)?;
                    found.extend(emptyings.iter().filter(|it| times.covers(Interval::instant(it.0))));
                    pending.push((parent, times));
                }
            }
        }
        Ok(found)
    }

    /// The graph alone cannot tell that from a query that copies a partition of one table into another.
    fn was_attached(&mut self, child: NodeId, parent: NodeId) -> Result<bool> {
        for job in &self.reader.jobs(child, false)? & &self.reader.jobs(parent, true)? {
            if let Some(span) = self.log_of(job)?.until(Time::MAX).first()
                && self.script(span)?.of(parent).is_some_and(|it| it.is_fed)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn emptyings(&mut self, parent: NodeId, window: Interval) -> Result<Rc<[(Time, Why)]>> {
        if let Some(known) = self.emptyings.get(&parent) {
            return Ok(known.clone());
        }
        let mut found = Vec::new();
        for span in self.log(parent, true)?.during(window).filter(RunSpan::is_completed) {
            let script = self.script(&span)?;
            if script.of(parent).is_some_and(|it| it.fill == Fill::Whole && it.is_sure && !it.is_fed) {
                let effect = self.effects(&span, parent)?.pop().map(|it| it.1).filter(|it| it.replaces());
                let why = Why {
                    run: Some(span),
                    job: Some(span.row.job),
                    effect,
                    ..Why::new(EvidenceCode::Replaced)
                };
                found.extend(effect.map(|_| (span.end, why)));
            }
        }
        Ok(self.emptyings.entry(parent).or_insert(found.into()).clone())
    }
}
