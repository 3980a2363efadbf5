//! What a write did to the old rows, given all else that is known of its table.

use std::rc::Rc;

use super::provenance::Provenance;
use super::remembered::TableFacts;
use super::span::RunSpan;
use crate::Result;
use crate::facets::{Effect, Profile, Write};
use crate::model::{Direction, Interval, Lifecycle, NodeId, Order, Part, Partition, Time};
use crate::storage::Relations;
use crate::storage::schema::Observation;

impl Provenance<'_> {
    /// The parts of a dataset that a run wrote, each with what that did to its old rows.
    pub fn effects(&mut self, span: &RunSpan, dataset: NodeId) -> Result<Vec<(Partition, Effect)>> {
        let run = self.run(span)?;
        let table = self.table(dataset)?;
        let facets = &mut self.reader.facets;
        let dbt = if facets.is_gone(dataset, span.end)? {
            Vec::new()
        } else {
            facets.named(dataset, &Profile::OF_DBT, span.end)?
        };
        let whole = [Part::default()];
        let parts = run.output(dataset).map_or(&whole[..], |output| &output.parts);
        let mut effects = Vec::new();
        for part in parts.iter().filter(|it| parts.len() == 1 || it.lifecycle() != Some(Lifecycle::Drop)) {
            let write = Write {
                job: run.job.name(),
                producer: &run.producer,
                run: [&run.facets, &run.job_facets],
                has_inputs: !run.inputs.is_empty(),
                output: &part.facets,
                lifecycle: part.lifecycle(),
                extent: part.extent,
                table: Profile::new(&dbt),
                is_partitioned: table.is_partitioned,
                rule: table.rule,
            };
            let effect = match write.effect() {
                effect @ Effect::Replaces(_) => effect,
                _ if self.follows_drop(span, dataset, &table)? => {
                    Effect::Replaces("the table had been dropped")
                }
                other => other,
            };
            let is_silent = matches!(effect, Effect::Replaces(_))
                && run.inputs.is_empty()
                && !self.usual(span, dataset, Direction::Upstream)?.is_empty();
            let effect = if is_silent {
                Effect::Presumed("it names no input, though its job has some")
            } else {
                effect
            };
            effects.push((part.partition.clone(), effect));
        }
        Ok(effects)
    }

    /// Whether the table held nothing before a run wrote it.
    pub fn was_dropped(&mut self, span: &RunSpan, dataset: NodeId) -> Result<bool> {
        let table = self.table(dataset)?;
        self.follows_drop(span, dataset, &table)
    }

    fn table(&mut self, dataset: NodeId) -> Result<Rc<TableFacts>> {
        if let Some(table) = self.tables.get(&dataset) {
            return Ok(table.clone());
        }
        let mut drops = Vec::new();
        for drop in self.reader.facets.observed(dataset, Observation::DROPS, Interval::ALWAYS)? {
            drops.extend(self.completed_drops(dataset, drop.author(), drop.time)?);
        }
        drops.order_by_key(|it| it.end);
        // One that began before an earlier one did says no more.
        drops.dedup_by(|later, earlier| later.start <= earlier.start);
        let mut is_partitioned = self.reader.facets.has(dataset, Observation::PARTITIONED)?;
        let mut rule = None;
        let naming = self.reader.naming;
        let mut pinned = &self.reader.facets.pinned;
        for name in pinned.names(dataset)? {
            let name = pinned.name(name)?;
            is_partitioned |= naming.partition(name).is_some();
            rule = rule.max(naming.overwrites(name));
        }
        Ok(self.tables.entry(dataset).or_insert(Rc::new(TableFacts { is_partitioned, rule, drops })).clone())
    }

    /// When a drop that `author` reported at `time` was under way, if it completed.
    fn completed_drops(&mut self, dataset: NodeId, author: NodeId, time: Time) -> Result<Vec<Interval>> {
        let log = self.log_of(author)?;
        let instant = Interval::instant(time);
        let runs = Vec::from_iter(log.during(instant));
        let mut drops = Vec::new();
        // With no run it was a job event or a dataset event, unless compaction has taken the run.
        if runs.is_empty() && log.removed.iter().all(|it| !it.span.contains(time)) {
            return Ok(vec![instant]);
        }
        for span in runs.iter().filter(|it| it.is_completed()) {
            let run = self.run(span)?;
            let says_so = run
                .inputs
                .iter()
                .chain(&run.outputs)
                .any(|it| it.id == dataset && it.lifecycle == Some(Lifecycle::Drop));
            drops.extend((says_so || runs.len() == 1).then(|| Interval::closed(span.row.first, span.end)));
        }
        Ok(drops)
    }

    /// Whether nothing else may have written a table since it was last dropped.
    fn follows_drop(&mut self, span: &RunSpan, dataset: NodeId, table: &TableFacts) -> Result<bool> {
        let over = table.drops.partition_point(|it| it.end.previous() <= span.end);
        let Some(drop) = over.checked_sub(1).map(|last| table.drops[last]) else { return Ok(false) };
        let since = Interval::closed(drop.start, span.end);
        let log = self.log(dataset, true)?;
        for other in log.during(since).filter(|it| it.row.number != span.row.number) {
            if self.wrote(&other, dataset)? {
                return Ok(false);
            }
        }
        Ok(log.removed.iter().all(|it| it.span.meet(since).is_empty())
            && self.unreported(dataset, since)?.len() == self.implied(dataset, since)?.len())
    }
}
