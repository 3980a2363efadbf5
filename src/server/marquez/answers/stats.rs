//! The counts on the web UI's home page: for each of the last 24 hours, or each of the last 7 days.

use jiff::{Span, Timestamp};
use lineagedb::{EventType, Interval, Kind, Time};
use serde_json::{Value, json};

use super::asking::{Asking, merged};
use super::{Failure, Outcome, lists};

/// The times at which one interval ends and the next begins, with the first start and the last end.
struct Bounds(Vec<Time>);

impl Bounds {
    fn of(asking: &Asking<'_>) -> Outcome<Self> {
        let is_week = asking.request.choice("period", &[("DAY", false), ("WEEK", true)])?;
        let is_week = is_week.ok_or_else(|| Failure::bad("give a period: DAY or WEEK"))?;
        let zone = asking.request.text("timezone").unwrap_or("UTC");
        let bounds = || -> Result<Vec<Time>, jiff::Error> {
            let now = Timestamp::from(asking.at).in_tz(zone)?;
            let (last, step, count) = match is_week {
                true => (now.start_of_day()?, Span::new().days(1), 7),
                false => {
                    (now.with().minute(0).second(0).subsec_nanosecond(0).build()?, Span::new().hours(1), 24)
                }
            };
            (1 - count..=1).map(|steps| Ok(last.checked_add(step * steps)?.timestamp().into())).collect()
        };
        bounds().map(Self).map_err(|cause| Failure::bad(format!("timezone: {cause}")))
    }

    fn rows(&self, counts: impl Fn(usize) -> Value) -> Value {
        let row = |(at, ends): (usize, &[Time])| {
            merged(json!({ "startInterval": ends[0], "endInterval": ends[1] }), counts(at))
        };
        self.0.windows(2).enumerate().map(row).collect()
    }

    /// How many there were at the end of each interval, of some that were there `before` and some that were `made` then.
    fn totals(&self, before: usize, mut made: Vec<Time>) -> Value {
        made.sort_unstable();
        self.rows(|at| json!({ "count": before + made.partition_point(|&time| time < self.0[at + 1]) }))
    }
}

pub fn events(asking: &Asking<'_>) -> Outcome {
    const TYPES: [EventType; 4] = [EventType::Start, EventType::Complete, EventType::Fail, EventType::Abort];
    let bounds = Bounds::of(asking)?;
    let mut counts = vec![[0; TYPES.len()]; bounds.0.len()];
    let window = Interval::new(bounds.0[0], asking.so_far()?.end())?;
    asking.snapshot.events().during(window).cancel_on(&asking.request.cancel).tally(|time, event_type| {
        if let Some(which) = TYPES.iter().position(|&it| Some(it) == event_type) {
            counts[bounds.0.partition_point(|&start| start <= time) - 1][which] += 1;
        }
    })?;
    Ok(bounds.rows(|at| {
        let [start, complete, fail, abort] = counts[at];
        json!({ "start": start, "complete": complete, "fail": fail, "abort": abort })
    }))
}

fn nodes(asking: &Asking<'_>, kind: Kind) -> Outcome {
    let bounds = Bounds::of(asking)?;
    let before = asking.nodes(kind).known_by(bounds.0[0]).set()?;
    let new = asking.nodes(kind).except(&before).known_by(asking.at).set()?;
    let made = asking.view.seen(new)?.into_iter().map(|seen| seen.map_or(asking.at, |it| *it.start()));
    Ok(bounds.totals(before.len(), made.collect()))
}

pub fn jobs(asking: &Asking<'_>) -> Outcome {
    nodes(asking, Kind::Job)
}

pub fn datasets(asking: &Asking<'_>) -> Outcome {
    nodes(asking, Kind::Dataset)
}

pub fn sources(asking: &Asking<'_>) -> Outcome {
    Ok(Bounds::of(asking)?.totals(0, lists::all_sources(asking)?.values().map(|it| it.created).collect()))
}
