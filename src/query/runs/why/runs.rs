//! Runs that failed, took long or wrote an unusual number of rows.

use std::time::Duration;

use super::answer::SuspectCode;
use super::inquiry::{Finding, Inquiry, Subject};
use super::series::{Attempt, Series};
use super::usual::Measure;
use crate::Result;
use crate::facets::Profile;
use crate::model::{Interval, RunState, Time};
use crate::words::{count, duration, first_line, number};

impl<'s> Inquiry<'s, '_> {
    pub fn check_runs(&mut self, subject: Subject<'s>, series: &'s Series) -> Result<()> {
        let failed = self.failed(subject, series)?;
        let is_stopped = failed.is_some() && series.last().has_failed();
        let lost =
            if failed.is_none() && !subject.stage.is_view { self.lost_turns(subject, series)? } else { None };
        self.findings.extend(failed.into_iter().chain(lost));
        if series.last().is_stream {
            return Ok(());
        }
        let slow = self.slow(subject, series)?;
        let is_stuck = slow.as_ref().and_then(|it| it.run).is_some_and(|run| !run.is_completed());
        self.findings.extend(slow);
        // A view is as fresh as its tables, whenever it was made.
        if !subject.stage.is_view && !is_stopped && !is_stuck {
            let late = match self.missing(subject, series)? {
                None => self.started_late(subject, series)?,
                missing => missing,
            };
            self.findings.extend(late);
        }
        let rows = self.rows(subject, series)?;
        self.findings.extend(rows);
        Ok(())
    }

    /// Whether a series has long stopped, and another writes the dataset now.
    pub fn is_superseded(&self, subject: Subject<'_>, series: &Series, since: Time) -> bool {
        let last = series.last().start;
        last < since
            && subject.stage.series.iter().any(|it| it.done.last().is_some_and(|run| run.start > last))
    }

    /// The last failures in a row that still stand, or that stood when the dataset was read.
    fn failed(&mut self, subject: Subject<'s>, series: &Series) -> Result<Option<Finding<'s>>> {
        let demand = &subject.stage.demand;
        let mut mended = Time::MAX;
        for runs in series.all.chunk_by(|a, b| a.is_completed() == b.is_completed()).rev() {
            if runs[0].is_completed() {
                mended = runs[0].end;
                continue;
            }
            let failures = Vec::from_iter(runs.iter().filter(|it| it.has_failed()));
            let Some((first, last)) = failures.first().zip(failures.last()) else { continue };
            let was_read = demand.was_read_in(Interval { start: first.start, end: mended });
            let stands = mended == Time::MAX
                && (!series.last().is_stream || series.last().has_failed())
                && !self.is_superseded(subject, series, demand.since.unwrap_or(Time::MAX))
                && self.is_in_use(last);
            if !(stands || was_read && mended != Time::MAX && last.end >= self.scope.floor) {
                continue;
            }
            let how = if last.state == RunState::Failed { "failed" } else { "was stopped" };
            let mut text = format!("{} {how} at {}", self.name(last.job())?, last.end);
            if failures.len() > 1 {
                text += &format!(", for {} in a row", count(failures.len(), "run"));
            }
            if !stands {
                text += &format!(", and was read from before it completed at {mended}");
            }
            if let Some(error) = &self.provenance.run(&last.span)?.error {
                text += &format!(": {}", first_line(error));
            }
            let weight = if was_read || demand.is_awaited { 10.0 } else { 6.0 };
            let finding = subject.finding_in(SuspectCode::Failed, weight, last, text);
            return Ok(Some(Finding { onset: first.start, seen: mended.min(self.scope.at), ..finding }));
        }
        Ok(None)
    }

    /// Whether nobody has retired its job since a run.
    pub fn is_in_use(&self, run: &Attempt) -> bool {
        !self.provenance.was_retired(run.job(), Interval::closed(run.start, self.scope.at))
    }

    /// Whether the start was ready later, or is not ready yet, as a run ended `delay` later than usual.
    pub fn held_the_start(
        &self,
        subject: Subject<'_>,
        series: &Series,
        run: &Attempt,
        delay: Duration,
    ) -> bool {
        let demand = &subject.stage.demand;
        let is_unread = !run.is_completed() || run.end > demand.last_read();
        let is_last = run.start == series.last().start;
        is_unread && is_last && (demand.is_awaited || demand.last_read() == self.scope.at)
            || self.path.was_held_by(subject.place, series, run, delay)
    }

    fn slow(&mut self, subject: Subject<'s>, series: &Series) -> Result<Option<Finding<'s>>> {
        let stage = subject.stage;
        let first_read = stage.demand.reads.first().map_or(self.scope.at, |it| it.start);
        let from =
            stage.current(series).map_or(first_read, |it| it.end.min(first_read)).max(self.scope.floor);
        let at_work = Some(series.last()).filter(|it| it.state == RunState::Unfinished);
        for run in at_work.into_iter().chain(series.done.iter().rev().filter(|it| it.end >= from)) {
            let seconds = run.took().as_secs_f64();
            let outlier = self.with_past(Measure::Seconds, (stage, series), run, |past| {
                past.is_keen = run.is_completed() && stage.demand.was_read_in(run.at_work());
                past.outlier(run.start, seconds)
            })?;
            let Some(outlier) = outlier.filter(|it| seconds > it.usual) else { continue };
            let usual = Duration::from_secs_f64(outlier.usual);
            let delay = run.took().saturating_sub(usual);
            let was_overtaken = stage.demand.was_read_in(Interval { start: run.start + usual, end: run.end });
            let matters = was_overtaken
                || self.held_the_start(subject, series, run, delay)
                || self.held_its_batch(run)?;
            if delay < self.path.least_delay() || !matters || self.is_superseded(subject, series, run.end) {
                continue;
            }
            let took = if run.is_completed() { "took" } else { "has sent no end after" };
            let text = format!(
                "{} {took} {}, and usually takes {}{}",
                self.name(run.job())?,
                duration(run.took()),
                duration(usual),
                if was_overtaken { "; its output was read before it ended" } else { "" }
            );
            let weight = if was_overtaken || !run.is_completed() { 7.0 } else { 4.0 };
            return Ok(Some(subject.finding_in(
                SuspectCode::Slow,
                weight + outlier.strength.min(3.0),
                run,
                text,
            )));
        }
        Ok(None)
    }

    /// Whether the path stood still for a run of the same command, as when dbt has one thread.
    fn held_its_batch(&mut self, run: &Attempt) -> Result<bool> {
        let Some(&last) = self.path.last_run().filter(|last| run.end <= last.start) else { return Ok(false) };
        let mut batch = |of: &Attempt| -> Result<Option<String>> {
            let run = self.provenance.run(&of.span)?;
            Ok(Profile::new(&run.facets).dbt_invocation().or(run.parent.clone()))
        };
        let own = batch(run)?;
        Ok(own.is_some()
            && own == batch(&last)?
            && self.path.was_idle(run.end)
            && self.path.resumed_after(run))
    }

    /// The run that is furthest off.
    fn rows(&mut self, subject: Subject<'s>, series: &Series) -> Result<Option<Finding<'s>>> {
        let stage = subject.stage;
        let mut worst = None::<Finding<'s>>;
        for run in self.scope.examined(stage, series) {
            let Some(rows) = self.measure(Measure::Rows, stage, run)? else { continue };
            let outlier =
                self.with_past(Measure::Rows, (stage, series), run, |it| it.outlier(run.start, rows))?;
            let Some(outlier) = outlier else { continue };
            let weight = 6.0 + outlier.strength.min(3.0);
            if worst.as_ref().is_some_and(|it| it.weight > weight) {
                continue;
            }
            let mut text = format!(
                "{} wrote {} to {}, where about {} are usual",
                self.name(run.job())?,
                count(rows, "row"),
                self.name(stage.node)?,
                number(roughly(outlier.usual))
            );
            let onset = outlier.onset.map(|place| series.done[place].start);
            if let Some(onset) = onset {
                text += &format!("; it has been so since {onset}");
            }
            let finding = subject.finding_in(SuspectCode::Rows, weight, run, text);
            worst = Some(Finding { onset: onset.unwrap_or(run.start), ..finding });
        }
        Ok(worst)
    }
}

/// To three digits.
fn roughly(value: f64) -> u64 {
    let unit = 10_f64.powf((value.max(1.0).log10().floor() - 2.0).max(0.0));
    ((value / unit).round() * unit) as u64
}
