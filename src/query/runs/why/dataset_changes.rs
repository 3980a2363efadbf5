//! Datasets whose schema changed, or whose tests failed.

use std::collections::{BTreeMap, BTreeSet};

use super::super::schedule::{DAY, WEEK};
use super::answer::SuspectCode;
use super::inquiry::{Finding, Inquiry, Subject};
use super::series::Attempt;
use crate::facets::Profile;
use crate::model::{Access, Facet, Field, Interval, NodeId, Time};
use crate::query::catalog::{FailedTest, SchemaChange};
use crate::{Result, words};

/// Of the 14 days before, on so many a test has failed if that is its habit: one that warns, and one that does not.
const HABIT_OF_WARNING: usize = 2;
const HABIT_OF_FAILING: usize = 5;

impl<'s> Inquiry<'s, '_> {
    pub fn check_schema(&mut self, subject: Subject<'s>, dataset: NodeId, window: Interval) -> Result<()> {
        let name = self.name(dataset)?;
        if let Some(time) = self.dropped(dataset, window)? {
            let text = format!("{name} was dropped at {time}");
            self.findings.push(subject.finding(SuspectCode::Schema, 9.0, time, text));
            return Ok(());
        }
        let facets = &mut self.provenance.reader.facets;
        let mut changes = facets.schema_changes(dataset, window)?;
        if !changes.is_empty() {
            // Two writers that disagree make a column come and go.
            let earlier = Interval::closed(window.start - WEEK * 2, window.start);
            let earlier = facets.schema_changes(dataset, earlier)?;
            changes.retain(|change| earlier.iter().filter(|it| it.column == change.column).count() < 2);
        }
        let mut by_column = BTreeMap::<_, [Option<&Field>; 2]>::new();
        for SchemaChange { column, before, after, .. } in &changes {
            by_column.entry(column).or_insert([before.as_ref(), None])[1] = after.as_ref();
        }
        let Some(first) = changes.first() else { return Ok(()) };
        let run = subject.series.and_then(|it| it.all.iter().find(|run| run.at_work().contains(first.time)));
        let finding = schema_finding(subject, &name, first.time, by_column.into_values());
        self.findings.extend(finding.map(|it| Finding { run: run.copied(), ..it }));
        Ok(())
    }

    /// Where only its readers report a dataset's columns, holds what `run` read against what two runs before it did.
    /// A reader may list only the columns that it uses, so if its code changed, only types count.
    pub fn check_schemas_read(&mut self, past: &[Attempt], run: &Attempt, has_new_code: bool) -> Result<()> {
        let [.., earlier, before] = past else { return Ok(()) };
        let now = self.provenance.run(&run.span)?;
        for input in &now.inputs {
            let Some(new) = schema_in(input) else { continue };
            let mut schema_of = |run: &Attempt| -> Result<Option<Facet>> {
                Ok(self.provenance.run(&run.span)?.input(input.id).and_then(schema_in).cloned())
            };
            let Some(old) = schema_of(before)?.filter(|old| old != new) else { continue };
            let is_steady = schema_of(earlier)?.as_ref() == Some(&old);
            let is_stated = self.provenance.reader.facets.has_writers_schema(input.id, run.end)?;
            if !is_steady || is_stated {
                continue;
            }
            let Some(&place) = self.scope.places.get(&input.id) else { continue };
            let [old, new] = [&old, new].map(|facet| Profile::new([facet]).schema());
            if old.is_empty() || new.is_empty() {
                continue;
            }
            let mut by_column = BTreeMap::<_, [Option<&Field>; 2]>::new();
            for (side, fields) in [&old, &new].into_iter().enumerate() {
                fields
                    .iter()
                    .for_each(|it| by_column.entry(it.name.to_lowercase()).or_default()[side] = Some(it));
            }
            by_column.retain(|_, [old, new]| !has_new_code || old.is_some() && new.is_some());
            let subject = Subject::whole(place, &self.scope.stages[place]);
            let finding = schema_finding(subject, &self.name(input.id)?, run.start, by_column.into_values());
            self.findings.extend(finding);
        }
        Ok(())
    }

    /// When a dataset was dropped in `window`, unless it was made again, or is dropped after each use.
    fn dropped(&mut self, dataset: NodeId, window: Interval) -> Result<Option<Time>> {
        let facets = &mut self.provenance.reader.facets;
        if !facets.was_ever_dropped(dataset)? {
            return Ok(None);
        }
        let was_there = facets.seen(dataset, window.start)?.is_some_and(|it| it.exists);
        let now = facets.seen(dataset, window.end.previous())?;
        Ok(now.filter(|it| was_there && !it.exists).map(|it| it.time))
    }

    pub fn check_tests(&mut self, subject: Subject<'s>, dataset: NodeId) -> Result<()> {
        // A test may run long after the read, and is of the same data until the next write.
        let read = self.scope.until(subject.stage);
        let writes = subject.stage.series.iter().flat_map(|it| &it.done).map(|it| it.end);
        let time = writes.filter(|&end| end > read).min().map_or(self.scope.at, Time::previous);
        let facets = &mut self.provenance.reader.facets;
        let mut failed = facets.failed_tests(dataset, time)?;
        let Some(last) = failed.iter().map(|it| it.time).max() else { return Ok(()) };
        let key = |it: &FailedTest| (it.test.clone(), it.column.clone());
        let mut failing_days = BTreeMap::<_, usize>::new();
        // What is waited for has had no chance to pass since it began to wait.
        let waiting_since = if subject.stage.demand.is_awaited { subject.stage.demand.since } else { None };
        let from = waiting_since.unwrap_or(last - DAY / 2).min(last.previous());
        for days in 0..14 {
            let then = BTreeSet::from_iter(facets.failed_tests(dataset, from - DAY * days)?.iter().map(key));
            then.into_iter().for_each(|test| *failing_days.entry(test).or_default() += 1);
        }
        failed.retain(|it| {
            let habit = if it.warning { HABIT_OF_WARNING } else { HABIT_OF_FAILING };
            it.time >= self.scope.floor && failing_days.get(&key(it)).is_none_or(|&days| days < habit)
        });
        let Some(first) = failed.iter().map(|it| it.time).min() else { return Ok(()) };
        let tests = failed.iter().map(|it| match &it.column {
            Some(column) => format!("{} on {column}", it.test),
            None => it.test.clone(),
        });
        let only_warn = failed.iter().all(|it| it.warning);
        let text = format!(
            "{} failed {}: {}",
            self.name(dataset)?,
            words::count(failed.len(), if only_warn { "warning test" } else { "test" }),
            words::printable(&words::some(tests))
        );
        let finding = subject.finding(SuspectCode::Test, if only_warn { 3.5 } else { 7.0 }, first, text);
        // The fault came with the write that was tested.
        let tested = subject.series.and_then(|it| Some(it.done[it.done_by(first)?]));
        self.findings.push(Finding { run: tested, onset: tested.map_or(first, |it| it.start), ..finding });
        Ok(())
    }
}

fn schema_in(access: &Access) -> Option<&Facet> {
    access.facets.iter().find(|it| it.name() == "schema")
}

/// `columns` has each as it was and as it is.
fn schema_finding<'s, 'f>(
    subject: Subject<'s>,
    name: &str,
    time: Time,
    columns: impl Iterator<Item = [Option<&'f Field>; 2]>,
) -> Option<Finding<'s>> {
    let mut told = Vec::from_iter(columns.filter_map(describe));
    told.sort();
    let weight = if told.first()?.0 { 3.0 } else { 8.0 };
    let text = format!("{name} {}", words::some(told.iter().map(|it| words::printable(&it.1))));
    Some(subject.finding(SuspectCode::Schema, weight, time, text))
}

/// Whether the change of a column is one that seldom breaks a reader, and what it is. `None` if it was undone.
fn describe(ends: [Option<&Field>; 2]) -> Option<(bool, String)> {
    match ends {
        [Some(old), Some(new)] => {
            let (from, to) = old.data_type.as_ref().zip(new.data_type.as_ref())?;
            (!from.eq_ignore_ascii_case(to))
                .then(|| (false, format!("changed {} from {from} to {to}", new.name)))
        }
        [Some(old), None] => Some((false, format!("lost the column {}", old.name))),
        [None, Some(new)] => Some((true, format!("gained the column {}", new.name))),
        [None, None] => None,
    }
}
