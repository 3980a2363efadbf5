//! What a write did to the old rows, given all else that is known of its table.

use std::rc::Rc;

use super::provenance::Provenance;
use super::remembered::{Dropping, TableFacts};
use super::span::RunSpan;
use crate::Result;
use crate::facets::{Profile, SqlContext, SqlText};
use crate::model::{Direction, Facet, Interval, Lifecycle, NodeId, Order, Part, Partition, Time};
use crate::sql::{Fill, Script, Scripted, Surroundings};
use crate::statements::{Effect, Report};
use crate::storage::Relations;
use crate::storage::schema::Observation;

impl Provenance<'_> {
    /// The parts of a dataset that a run wrote, each with what that did to its old rows.
    pub fn effects(&mut self, span: &RunSpan, dataset: NodeId) -> Result<Vec<(Partition, Effect)>> {
        let run = self.run(span)?;
        let table = self.table(dataset)?;
        let script = self.script(span)?;
        let sql = script.of(dataset);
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
            let report = Report {
                job: run.job.name(),
                producer: &run.producer,
                run: [&run.facets, &run.job_facets],
                has_inputs: !run.inputs.is_empty(),
                output: &part.facets,
                extent: part.extent,
                sql,
                table: Profile::new(&dbt),
                is_partitioned: table.is_partitioned,
                rule: table.rule,
            };
            let mut effect = report.effect();
            if !effect.replaces() && self.follows_drop(span, dataset, &table)? {
                effect = Effect::AFTER_DROP;
            }
            if effect.replaces() && run.inputs.is_empty() {
                effect = self.doubt_of_silence(span, dataset, sql)?.map_or(effect, Effect::Unknown);
            }
            effects.push((part.partition.clone(), effect));
        }
        Ok(effects)
    }

    /// Why a run that names no input may have had some.
    fn doubt_of_silence(
        &mut self,
        span: &RunSpan,
        dataset: NodeId,
        sql: Option<&Scripted>,
    ) -> Result<Option<&'static str>> {
        Ok(match sql.filter(|it| it.is_sure) {
            Some(sql) if sql.fill == Fill::Refresh => self
                .sources_of(dataset, span)?
                .is_empty()
                .then_some("the definition that it refreshed is not known"),
            Some(_) => None,
            None => (!self.usual(span, dataset, Direction::Upstream)?.is_empty())
                .then_some("it names no input, though its job has some"),
        })
    }

    /// What a run's SQL says of its outputs.
    pub fn script(&mut self, span: &RunSpan) -> Result<Rc<Script>> {
        let run = self.run(span)?;
        if let Some(script) = run.script.get() {
            return Ok(script.clone());
        }
        let script = self.script_with(span, Surroundings::default())?;
        Ok(run.script.get_or_init(|| script).clone())
    }

    /// The same, given what lies around it.
    pub(super) fn script_with(&mut self, span: &RunSpan, around: Surroundings) -> Result<Rc<Script>> {
        let run = self.run(span)?;
        let Some(sql) = run.job_facets.iter().find(|it| it.name() == SqlText::NAME) else {
            return Ok(Rc::default());
        };
        let mut sides = [&run.inputs, &run.outputs].map(|side| Vec::from_iter(side.iter().map(|it| it.id)));
        sides[0].extend(around.views.values().flatten());
        let context = run.job_facets.iter().find(|it| it.name() == SqlContext::NAME).map_or(0, Facet::digest);
        let key = (context ^ sql.digest(), sides, around);
        if let Some(known) = self.scripts.get(&key) {
            return Ok(known.clone());
        }
        let pinned = &self.reader.facets.pinned;
        let mut sides = [Vec::new(), Vec::new()];
        for (side, ids) in sides.iter_mut().zip(&key.1) {
            for &id in ids {
                for name in [id].into_iter().chain({ pinned }.names(id)?) {
                    side.push((id, pinned.name(name)?));
                }
            }
        }
        let script = Rc::new(Script::read(&run.job_facets, &sides[0], &sides[1], &key.2));
        Ok(self.scripts.entry(key).or_insert(script).clone())
    }

    /// Whether the last run that wrote a dataset by `time` set out to make it a view, and has not said how that went.
    pub fn may_be_view(&mut self, dataset: NodeId, time: Time) -> Result<bool> {
        let last = self.log(dataset, true)?.until(time).last().copied();
        let Some(span) = last.filter(|it| !it.row.outcome.is_terminal()) else { return Ok(false) };
        Ok(self.script(&span)?.of(dataset).is_some_and(|it| it.is_live()))
    }

    /// From each completed drop of a table until a run may have written it again.
    pub fn absences(&mut self, dataset: NodeId) -> Result<Vec<Interval>> {
        let table = self.table(dataset)?;
        let log = self.log(dataset, true)?;
        let mut times = Vec::new();
        for drop in &table.drops {
            let mut later = None;
            for span in &log.until(Time::MAX)[log.until(drop.during.start.previous()).len()..] {
                if !self.precedes(span, drop)? {
                    later = Some(span.end);
                    break;
                }
            }
            let drop = drop.during;
            let removed = log.removed.iter().filter(|it| it.span.end > drop.start).map(|it| it.span.start);
            let end = removed.chain(later).min().unwrap_or(Time::MAX);
            times.extend((drop.end < end).then_some(Interval { start: drop.end, end }));
        }
        Ok(times)
    }

    /// Whether a logged query of the same instant as a drop is known to have come first.
    fn precedes(&mut self, span: &RunSpan, drop: &Dropping) -> Result<bool> {
        let Some(own) = drop.step.as_ref().filter(|_| span.end == drop.during.end.previous()) else {
            return Ok(false);
        };
        Ok(self.reader.step(&span.row)?.is_some_and(|it| it.precedes(own)))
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
        drops.order_by_key(|it| (it.during.end, std::cmp::Reverse(it.step.clone())));
        // One that began before an earlier one did says no more.
        drops.dedup_by(|later, earlier| later.during.start <= earlier.during.start);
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

    /// The drops that `author` reported at `time`, if they completed.
    fn completed_drops(&mut self, dataset: NodeId, author: NodeId, time: Time) -> Result<Vec<Dropping>> {
        let log = self.log_of(author)?;
        let instant = Interval::instant(time);
        let runs = Vec::from_iter(log.during(instant));
        let mut drops = Vec::new();
        // With no run it was a job event or a dataset event, unless compaction has taken the run.
        if runs.is_empty() && log.removed.iter().all(|it| !it.span.contains(time)) {
            return Ok(vec![Dropping { during: instant, step: None }]);
        }
        for span in runs.iter().filter(|it| it.is_completed()) {
            let run = self.run(span)?;
            let says_so = run
                .inputs
                .iter()
                .chain(&run.outputs)
                .any(|it| it.id == dataset && it.lifecycle == Some(Lifecycle::Drop));
            if says_so || runs.len() == 1 {
                let during = Interval::closed(span.row.first, span.end);
                drops.push(Dropping { during, step: self.reader.step(&span.row)? });
            }
        }
        Ok(drops)
    }

    /// Whether nothing else may have written a table since it was last dropped.
    fn follows_drop(&mut self, span: &RunSpan, dataset: NodeId, table: &TableFacts) -> Result<bool> {
        let over = table.drops.partition_point(|it| it.during.end.previous() <= span.end);
        let Some(drop) = table.drops[..over].last() else { return Ok(false) };
        if self.precedes(span, drop)? {
            return Ok(false);
        }
        let since = Interval::closed(drop.during.start, span.end);
        let log = self.log(dataset, true)?;
        for other in log.during(since).filter(|it| it.row.number != span.row.number) {
            if self.wrote(&other, dataset)? && !self.precedes(&other, drop)? {
                return Ok(false);
            }
        }
        Ok(log.removed.iter().all(|it| it.span.meet(since).is_empty())
            && self.unreported(dataset, since)?.len() == self.implied(dataset, since)?.len())
    }
}
