//! Whether a count of rows or a duration is far from what is usual for its job.
//!
//! A run is held against its *peers*: the runs at the same time of the week, which is what allows for weekends. Where
//! there are none yet, those at the same time of day serve, or the nearest, and then all that has been seen is usual.
//! How far it may be from them is learnt from how far the earlier runs were from theirs. All is in logarithms, as noise
//! goes with size.

use std::time::Duration;

use super::super::schedule::{DAY, WEEK, latest_gaps, nearest};
use crate::Result;
use crate::model::Time;

/// How many earlier runs it takes to know what is usual.
pub(super) const LEAST_PAST: usize = 4;
/// How many are looked at for their noise.
const SAMPLE: usize = 400;
/// Half as long again as this is a delay that someone notices.
const LONG_RUN: Duration = Duration::from_mins(45);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Measure {
    Rows,
    Seconds,
}

impl Measure {
    /// What is added before the logarithm, so that zero has one.
    fn offset(self) -> f64 {
        match self {
            Self::Rows => 1.0,
            Self::Seconds => 0.05,
        }
    }

    fn log(self, value: f64) -> f64 {
        (value + self.offset()).ln()
    }

    fn plain(self, log: f64) -> f64 {
        (log.exp() - self.offset()).max(0.0)
    }
}

/// The earlier runs of a series.
pub(super) struct Past<'a> {
    measure: Measure,
    /// When each began, in order.
    times: &'a [Time],
    /// The measure of the run at some place. Most are never asked for.
    read: &'a mut dyn FnMut(usize) -> Result<Option<f64>>,
    /// How far from a time a run may be, and count as at that time.
    tolerance: Duration,
    /// How many runs the question looks at. The more, the further one of them is off by chance.
    tried: usize,
    /// Whether a small delay counts, as the run's output was read before it ended.
    pub is_keen: bool,
}

pub(super) struct Outlier {
    pub usual: f64,
    /// How far off it is, where 1 is the edge of the usual range.
    pub strength: f64,
    /// The place of the first of the runs just before it that were as far off, if any were.
    pub onset: Option<usize>,
}

struct Peers {
    /// In order. There is at least one.
    logs: Vec<f64>,
    are_weekly: bool,
}

/// In logarithms.
struct Range {
    low: f64,
    centre: f64,
    high: f64,
}

/// An earlier run, and how far it was above its peers.
type Residual = (usize, f64);

impl<'a> Past<'a> {
    pub fn new(
        measure: Measure,
        times: &'a [Time],
        tried: usize,
        read: &'a mut dyn FnMut(usize) -> Result<Option<f64>>,
    ) -> Self {
        let gaps = latest_gaps(times);
        let tolerance = gaps.get(gaps.len() / 2).map_or(DAY, |&period| period.min(DAY)) / 2;
        Self { measure, times, read, tolerance, tried, is_keen: false }
    }

    /// The least distance from `centre` that is far, however steady the past has been.
    fn far(&self, centre: f64) -> f64 {
        let times: f64 = match self.measure {
            Measure::Rows => 1.8,
            Measure::Seconds if self.is_keen || self.measure.plain(centre) >= LONG_RUN.as_secs_f64() => 1.5,
            Measure::Seconds => 2.5,
        };
        times.ln()
    }

    /// The least and the most that are usual for a run at `time`.
    pub fn usual(&mut self, time: Time) -> Result<Option<[f64; 2]>> {
        let Some(peers) = self.peers(time)? else { return Ok(None) };
        let residuals = self.residuals()?;
        Ok(self
            .range(time, &peers, &residuals)?
            .map(|it| [it.low, it.high].map(|log| self.measure.plain(log))))
    }

    pub fn outlier(&mut self, time: Time, value: f64) -> Result<Option<Outlier>> {
        let log = self.measure.log(value);
        let Some(peers) = self.peers(time)? else { return Ok(None) };
        // Most runs end here, with only their peers read.
        if (log - median(&peers.logs)).abs() < 0.7 * self.far(median(&peers.logs)) {
            return Ok(None);
        }
        let residuals = self.residuals()?;
        let Some(Range { low, centre, high }) = self.range(time, &peers, &residuals)? else {
            return Ok(None);
        };
        if (low..=high).contains(&log) {
            return Ok(None);
        }
        let off = log - centre;
        let streak = residuals.iter().rev().take_while(|it| it.1 / off > 0.6).count();
        let (earlier, streak) = residuals.split_at(residuals.len() - streak);
        let precedents = earlier.iter().filter(|it| it.1 / off > 0.8).count();
        // Peaks of rows recur by nature. Earlier slow runs, and thin loads more so, are likely earlier incidents.
        let habit = match self.measure {
            Measure::Rows if off > 0.0 => (earlier.len() / 100).max(2),
            Measure::Seconds if off > 0.0 => (earlier.len() / 20).max(2),
            _ => (earlier.len() / 10).max(3),
        };
        let is_habit = precedents >= habit || off > 0.0 && self.was_so_a_month_before(time, off)?;
        if is_habit {
            return Ok(None);
        }
        Ok(Some(Outlier {
            usual: self.measure.plain(centre),
            strength: off / (if log < low { low } else { high } - centre),
            onset: streak.first().map(|it| it.0),
        }))
    }

    fn was_so_a_month_before(&mut self, time: Time, off: f64) -> Result<bool> {
        for days in 28..=31 {
            if let Some(place) = self.run_at(time - DAY * days)
                && self.residual(place)?.is_some_and(|it| (0.7..1.4).contains(&(it / off)))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn range(&mut self, time: Time, peers: &Peers, residuals: &[Residual]) -> Result<Option<Range>> {
        if residuals.len() < LEAST_PAST {
            return Ok(None);
        }
        let mut centre = median(&peers.logs);
        let mut reach = self.noise(residuals, centre).max(self.far(centre));
        if peers.are_weekly {
            // Growth leaves the peers behind, and last week's runs show by how much.
            let last_week =
                residuals.iter().filter(|it| self.times[it.0] + WEEK >= time && self.times[it.0] < time);
            let last_week = in_order(last_week.map(|it| it.1));
            centre += if last_week.len() > LEAST_PAST { median(&last_week) } else { 0.0 };
            return Ok(Some(Range { low: centre - reach, centre, high: centre + reach }));
        }
        if self.measure == Measure::Rows && self.may_be_first_weekend(time) {
            reach = reach.max(10_f64.ln());
        }
        let far = self.far(centre);
        let low = (centre - reach).min(peers.logs[0] - far);
        let high = (centre + reach).max(peers.logs[peers.logs.len() - 1] + far);
        Ok(Some(Range { low, centre, high }))
    }

    /// How far from its peers a run may be by chance.
    fn noise(&self, residuals: &[Residual], centre: f64) -> f64 {
        let distances = in_order(residuals.iter().map(|it| it.1.abs()));
        // Two thirds of normal noise lie within one deviation, and earlier incidents do not move that.
        let mut deviation = distances[distances.len() * 2 / 3];
        if self.measure == Measure::Rows && deviation > 0.0 {
            // A small count is noisy by its nature.
            deviation = deviation.max((-centre / 2.0).exp());
        }
        let for_many_tries = 3.2 + 0.7 * (self.tried.max(1) as f64).log10();
        let for_a_short_past = 1.0 + 5.0 / distances.len() as f64;
        deviation * for_many_tries * for_a_short_past
    }

    /// Whether the past is of some days, but not of this day of the week, and the run may have a weekend's data.
    fn may_be_first_weekend(&self, time: Time) -> bool {
        use jiff::civil::Weekday::{Monday, Saturday, Sunday};
        let weekday = jiff::tz::Offset::UTC.to_datetime(time.into()).weekday();
        (DAY..WEEK).contains(&(time.since(self.times[0]) + self.tolerance))
            && matches!(weekday, Saturday | Sunday | Monday)
    }

    fn residuals(&mut self) -> Result<Vec<Residual>> {
        let mut residuals = Vec::new();
        for place in self.times.len().saturating_sub(SAMPLE)..self.times.len() {
            residuals.extend(self.residual(place)?.map(|it| (place, it)));
        }
        Ok(residuals)
    }

    fn residual(&mut self, place: usize) -> Result<Option<f64>> {
        let Some(value) = (self.read)(place)? else { return Ok(None) };
        Ok(self.peers(self.times[place])?.map(|peers| self.measure.log(value) - median(&peers.logs)))
    }

    /// Those of a run at `time`, which is not its own peer.
    fn peers(&mut self, time: Time) -> Result<Option<Peers>> {
        let weekly = self.logs(self.in_step(time, WEEK, 6), 4)?;
        if weekly.len() >= 2 {
            return Ok(Some(Peers { logs: weekly, are_weekly: true }));
        }
        let mut logs = self.logs(self.in_step(time, DAY, 14), 14)?;
        if logs.len() < 3 {
            let own = self.times.partition_point(|&it| it < time);
            let around = (0..20).flat_map(|step| [own.checked_sub(step + 1), Some(own + step)]).flatten();
            let others = around.filter(|&place| self.times.get(place).is_some_and(|&it| it != time));
            logs = self.logs(others.collect(), 14)?;
        }
        Ok((!logs.is_empty()).then_some(Peers { logs, are_weekly: false }))
    }

    /// The places of the runs that are some whole cycles from `time`, the nearest first.
    fn in_step(&self, time: Time, cycle: Duration, cycles: u32) -> Vec<usize> {
        let times = (1..=cycles).flat_map(|step| [time - cycle * step, time + cycle * step]);
        times.filter_map(|time| self.run_at(time)).collect()
    }

    fn run_at(&self, time: Time) -> Option<usize> {
        nearest(self.times, time).filter(|it| it.1 < self.tolerance).map(|it| it.0)
    }

    /// Those of the first `most` of these runs that have the measure.
    fn logs(&mut self, places: Vec<usize>, most: usize) -> Result<Vec<f64>> {
        let mut logs = Vec::new();
        for place in places {
            if logs.len() < most {
                logs.extend((self.read)(place)?.map(|value| self.measure.log(value)));
            }
        }
        Ok(in_order(logs))
    }
}

fn in_order(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    values
}

fn median(in_order: &[f64]) -> f64 {
    f64::midpoint(in_order[(in_order.len() - 1) / 2], in_order[in_order.len() / 2])
}
