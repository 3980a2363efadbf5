//! Turns of a job's schedule that came late, have not come, or were lost.

use std::time::Duration;

use super::super::schedule::Schedule;
use super::answer::SuspectCode;
use super::inquiry::{Finding, Inquiry, Subject};
use super::series::Series;
use crate::Result;
use crate::model::{Interval, Time};
use crate::words::{count, duration};

impl<'s> Inquiry<'s, '_> {
    /// Turns whose data the start lacks, as they failed or did not come, and the job then just went on.
    pub fn lost_turns(&mut self, subject: Subject<'s>, series: &Series) -> Result<Option<Finding<'s>>> {
        /// The least part of what is new in the start that counts: two hours of a day.
        const LEAST_PART: u32 = 13;
        let Some(since) = subject.stage.demand.since else { return Ok(None) };
        let read = subject.stage.demand.last_read();
        let starts = &series.done_starts[..series.count_done_by(read)];
        for place in starts.partition_point(|&start| start <= since).max(1)..starts.len() {
            let resumed = starts[place];
            let least = read.since(since) / LEAST_PART;
            if resumed.since(starts[place - 1]) < least {
                continue;
            }
            let Some(schedule) = Schedule::of(&starts[..place]) else { continue };
            let from = schedule.due.max(since);
            let lost = schedule.turns_in(resumed.since(from));
            let caught_up = (starts.len() - place - 1).saturating_sub(schedule.turns_in(read.since(resumed)));
            if resumed.since(from) < least || !schedule.has_turn_at(resumed) || lost <= 2 * caught_up {
                continue;
            }
            let failure = series
                .all
                .iter()
                .rfind(|it| it.has_failed() && it.start > starts[place - 1] && it.start < resumed);
            let (code, how) = match failure {
                Some(_) => (SuspectCode::Failed, "failed in"),
                None => (SuspectCode::Late, "missed"),
            };
            let job = self.name(series.done[place].job())?;
            let turns = count(lost, "turn");
            let text = format!(
                "{job} {how} {turns} from about {}, which later runs did not make up",
                to_the_minute(from)
            );
            return Ok(Some(Finding {
                run: failure.copied(),
                seen: resumed,
                ..subject.finding(code, 6.5, from, text)
            }));
        }
        Ok(None)
    }

    pub fn missing(&mut self, subject: Subject<'s>, series: &Series) -> Result<Option<Finding<'s>>> {
        let Some(schedule) = Schedule::of(&series.starts) else { return Ok(None) };
        let at = self.scope.at;
        let last = series.last();
        // If a job has gone ahead without it, there is no queue to allow for.
        let was_missed = Interval { start: schedule.due + schedule.least_margin(), end: at };
        if !(schedule.is_overdue(at) || subject.stage.demand.was_read_in(was_missed))
            || self.is_superseded(subject, series, self.scope.floor)
            || !self.is_in_use(last)
        {
            return Ok(None);
        }
        let text = format!(
            "{} was due at about {}, and has not run since {}",
            self.name(last.job())?,
            to_the_minute(schedule.due),
            last.start
        );
        Ok(Some(Finding { seen: at, ..subject.finding(SuspectCode::Late, 8.0, schedule.due, text) }))
    }

    pub fn started_late(&mut self, subject: Subject<'s>, series: &Series) -> Result<Option<Finding<'s>>> {
        let demand = &subject.stage.demand;
        let first_read = demand.reads.first().map_or(self.scope.at, |it| it.start);
        let current = subject.stage.current(series).map_or(first_read, |it| it.start);
        let from =
            series.starts.partition_point(|&start| start < current.min(first_read).max(self.scope.floor));
        for (place, run) in series.all.iter().enumerate().skip(from) {
            let Some(schedule) = Schedule::of(&series.starts[..place]).filter(|it| it.is_overdue(run.start))
            else {
                continue;
            };
            let delay = run.start.since(schedule.due);
            let was_missed = demand.was_read_in(Interval { start: schedule.due, end: run.start });
            let is_off_its_time = !schedule.has_turn_at(run.start) || delay < Duration::from_hours(12);
            if was_missed || is_off_its_time && self.held_the_start(subject, series, run, delay) {
                let text = format!(
                    "{} was due at about {}, and started {} later{}",
                    self.name(run.job())?,
                    to_the_minute(schedule.due),
                    duration(Duration::from_mins(delay.as_secs() / 60)),
                    if was_missed { ", after its output was read" } else { "" }
                );
                let finding = subject.finding_in(SuspectCode::Late, 7.0, run, text);
                return Ok(Some(Finding { onset: schedule.due, ..finding }));
            }
        }
        Ok(None)
    }
}

fn to_the_minute(time: Time) -> Time {
    Time::from_seconds(time.as_micros().div_euclid(60_000_000) * 60)
}
