//! When a job is next due, by when it has run.
//!
//! No producer need say what a schedule is, so it is read from the times. A *cycle* is a span after which they repeat:
//! the usual gap, a day or a week. The next turn is due when it came a few cycles ago, by the most patient cycle that fits.
//!
//! ```text
//! Mo Tu We Th Fr .. .. Mo Tu We Th Fr      by the day, Saturday; by the week, Monday. So it is due on Monday.
//! ```

use std::time::Duration;

use crate::model::Time;

pub(super) const DAY: Duration = Duration::from_hours(24);
pub(super) const WEEK: Duration = Duration::from_hours(7 * 24);

/// How many of the latest turns are held against a cycle, and how many it takes.
const SAMPLE: usize = 30;
const LEAST_SAMPLE: usize = 3;
/// How many gaps it takes to say anything of times that have no cycle.
const LEAST_IRREGULAR: usize = 10;
/// Runs within a shorter time are someone's work at a desk.
const SHORTEST_HISTORY: Duration = Duration::from_hours(3);
pub(super) const LEAST_MARGIN: Duration = Duration::from_mins(15);

pub(super) struct Schedule<'a> {
    /// In order.
    times: &'a [Time],
    cycles: Vec<Duration>,
    /// The median gap.
    period: Duration,
    /// How far from its time a turn may come by chance.
    spread: Duration,
    /// When the turn after the last is due.
    pub due: Time,
}

impl<'a> Schedule<'a> {
    /// `None` if there are too few times to tell.
    pub fn of(times: &'a [Time]) -> Option<Self> {
        let last = *times.last()?;
        let gaps = latest_gaps(times);
        if gaps.len() < LEAST_SAMPLE || last.since(times[0]) < SHORTEST_HISTORY {
            return None;
        }
        let period = gaps[gaps.len() / 2];
        let longest = gaps[gaps.len() - 1];
        let mean = gaps.iter().sum::<Duration>() / gaps.len() as u32;
        let mut schedule = Self { times, cycles: Vec::new(), period, spread: Duration::ZERO, due: last };
        for cycle in [period, DAY, WEEK] {
            if let Some(miss) = usual_miss(times, cycle).filter(|&miss| miss < mean.min(cycle) / 8) {
                schedule.cycles.push(cycle);
                schedule.spread = schedule.spread.max(miss * 7 / 2);
            }
        }
        // Only a week's cycle knows which of the gaps come when.
        let patience = match schedule.cycles.last() {
            Some(&WEEK) => Duration::ZERO,
            Some(_) => longest,
            None if gaps.len() >= LEAST_IRREGULAR => longest * 2,
            None => return None,
        };
        let by_cycles = schedule.cycles.iter().filter_map(|&cycle| schedule.next_by(cycle, last));
        schedule.due = by_cycles.fold(last + patience.max(gaps[0]), Time::max);
        Some(schedule)
    }

    /// When the turn after `last` comes, by the median of the last five cycles.
    fn next_by(&self, cycle: Duration, last: Time) -> Option<Time> {
        let same_turn = self.spread.max(self.period / 3);
        let mut nexts = Vec::new();
        for back in (1..=5).map(|cycles| cycle * cycles) {
            let after = self.times.partition_point(|&it| it <= last - back + same_turn);
            if after > 0 {
                nexts.extend(self.times.get(after).map(|&next| next + back));
            }
        }
        nexts.sort_unstable();
        nexts.get(nexts.len() / 2).copied()
    }

    /// How long after it was due a turn is no longer early enough by chance.
    pub fn least_margin(&self) -> Duration {
        self.spread.max(LEAST_MARGIN)
    }

    /// The same, with room for a queue, and for a daily job's change to summer time.
    pub fn margin(&self) -> Duration {
        self.least_margin().max(self.period / 16)
    }

    /// About how many turns there are in a span.
    pub fn turns_in(&self, span: Duration) -> usize {
        (span.as_secs_f64() / self.period.as_secs_f64().max(1.0) + 0.25) as usize
    }

    pub fn is_overdue(&self, time: Time) -> bool {
        time.since(self.due) > self.margin()
    }

    /// Whether a turn is usual at a time after the last, though those between may have been left out.
    pub fn has_turn_at(&self, time: Time) -> bool {
        let last = self.times[self.times.len() - 1];
        self.cycles.iter().any(|&cycle| {
            let ahead = time.since(last).as_secs() / cycle.as_secs().max(1);
            let backs = (ahead..ahead + 3).map(|cycles| cycle.saturating_mul(cycles as u32));
            backs.filter_map(|back| nearest(self.times, time - back)).any(|(_, miss)| miss <= self.margin())
        })
    }
}

/// Those between the latest times, the shortest first.
pub(super) fn latest_gaps(times: &[Time]) -> Vec<Duration> {
    let mut gaps = Vec::from_iter(times.windows(2).rev().take(SAMPLE).map(|pair| pair[1].since(pair[0])));
    gaps.sort_unstable();
    gaps
}

/// The place of the time that is nearest to `time`, and how far it is.
pub(super) fn nearest(times: &[Time], time: Time) -> Option<(usize, Duration)> {
    let after = times.partition_point(|&it| it < time);
    let around = after.saturating_sub(1)..times.len().min(after + 1);
    around.map(|at| (at, times[at].since(time).max(time.since(times[at])))).min_by_key(|it| it.1)
}

/// How near to another three in four of the latest times come, when they are moved back by a cycle.
fn usual_miss(times: &[Time], cycle: Duration) -> Option<Duration> {
    let moved = times.iter().rev().take(SAMPLE).map(|&time| time - cycle);
    let known = moved.filter(|&time| time + cycle / 16 >= times[0]);
    let mut misses = Vec::from_iter(known.filter_map(|time| Some(nearest(times, time)?.1)));
    misses.sort_unstable();
    (misses.len() >= LEAST_SAMPLE).then(|| misses[(misses.len() - 1) * 3 / 4])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(hour: i64) -> Time {
        Time::from_seconds(1_800_000_000 + hour * 3600)
    }

    fn due(hours: impl Iterator<Item = i64>) -> Option<Time> {
        Schedule::of(&Vec::from_iter(hours.map(at))).map(|it| it.due)
    }

    #[test]
    fn a_job_is_due_by_its_own_cycle() {
        assert_eq!(due((0..20).map(|day| day * 24)), Some(at(20 * 24)));
        assert_eq!(due((0..9).map(|turn| turn * 5)), Some(at(45)));
        let weekdays = |days| (0..days).filter(|day| day % 7 < 5).map(|day| day * 24);
        assert_eq!(due(weekdays(19)), Some(at(21 * 24)));
        assert_eq!(due(weekdays(17)), Some(at(17 * 24)));
        let office = |hours| (0..hours).filter(|hour| (9..18).contains(&(hour % 24)));
        assert_eq!(due(office(20 * 24)), Some(at(20 * 24 + 9)));
        assert_eq!(due(office(20 * 24 + 12)), Some(at(20 * 24 + 12)));
    }

    #[test]
    fn a_run_by_hand_does_not_move_the_schedule() {
        assert_eq!(due((0..20).map(|day| day * 24).chain([19 * 24 + 11])), Some(at(20 * 24)));
    }

    #[test]
    fn a_few_times_make_no_schedule() {
        assert_eq!(due([0, 24, 48].into_iter()), None);
        assert_eq!(due([0, 5, 31, 40, 98].into_iter()), None);
    }
}
