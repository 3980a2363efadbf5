//! Instants and intervals of valid time.

use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// An instant, in UTC microseconds.
///
/// ```
/// use lineagedb::Time;
///
/// let time: Time = "2026-03-01T15:00:00+01:00".parse()?;
/// assert_eq!(time.to_string(), "2026-03-01T14:00:00Z");
/// # Ok::<(), lineagedb::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// The start of an interval that has none.
    pub(crate) const MIN: Self = Self(i64::MIN);
    /// The end of an interval that has none.
    pub(crate) const MAX: Self = Self(i64::MAX);
    /// 0000-01-01 and the end of 9999-12-31: the years that RFC 3339 can write.
    const FIRST: i64 = -62_167_219_200_000_000;
    const LAST: i64 = 253_402_300_799_999_999;

    /// The present, by the system clock.
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    /// The instant that many microseconds after 1970, held to the years 0 to 9999.
    pub fn from_micros(micros: i64) -> Self {
        Self(micros.clamp(Self::FIRST, Self::LAST))
    }

    /// The instant that many seconds after 1970, held to the years 0 to 9999.
    pub fn from_seconds(seconds: i64) -> Self {
        Self::from_micros(seconds.saturating_mul(1_000_000))
    }

    /// Microseconds since 1970.
    pub fn as_micros(self) -> i64 {
        self.0
    }

    /// As `from_micros`, but keeps the two open ends.
    pub(crate) const fn from_raw(micros: i64) -> Self {
        Self(micros)
    }

    /// How long after `earlier` this is; zero if it is not.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0).max(0).unsigned_abs())
    }

    /// Whether it is before 1980, as the time of a clock or a field that was never set is.
    pub(crate) fn is_unset(self) -> bool {
        self < Self::from_seconds(315_532_800)
    }

    /// Whether it is later than `now` by more than a wrong time zone would explain.
    pub(crate) fn is_ahead_of(self, now: Self) -> bool {
        self.since(now) > Duration::from_hours(24)
    }

    /// Whether an event that comes `now` can have it.
    pub(crate) fn can_be_true(self, now: Self) -> bool {
        !self.is_unset() && !self.is_ahead_of(now)
    }

    pub(crate) fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    pub(crate) fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

fn micros(duration: Duration) -> i64 {
    i64::try_from(duration.as_micros()).unwrap_or(i64::MAX)
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self::from_micros(
            time.duration_since(UNIX_EPOCH).map_or_else(|early| -micros(early.duration()), micros),
        )
    }
}

/// chrono's and time's types convert to and from this one. Before 1601, which some systems cannot hold, it is 1970.
impl From<Time> for SystemTime {
    fn from(time: Time) -> Self {
        let distance = Duration::from_micros(time.0.unsigned_abs());
        let moved =
            if time.0 < 0 { UNIX_EPOCH.checked_sub(distance) } else { UNIX_EPOCH.checked_add(distance) };
        moved.unwrap_or(UNIX_EPOCH)
    }
}

impl From<jiff::Timestamp> for Time {
    fn from(time: jiff::Timestamp) -> Self {
        Self::from_micros(time.as_microsecond())
    }
}

/// Held to what jiff has, which ends a day before the year 9999 does.
impl From<Time> for jiff::Timestamp {
    fn from(time: Time) -> Self {
        Self::from_microsecond(time.0).unwrap_or(Self::MAX)
    }
}

impl std::ops::AddAssign<Duration> for Time {
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl std::ops::SubAssign<Duration> for Time {
    fn sub_assign(&mut self, duration: Duration) {
        *self = *self - duration;
    }
}

impl std::ops::Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_micros(self.0.saturating_add(micros(duration)))
    }
}

impl std::ops::Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_micros(self.0.saturating_sub(micros(duration)))
    }
}

/// RFC 3339 in text formats, microseconds in binary ones.
impl Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_i64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
        } else {
            i64::deserialize(deserializer).map(Self::from_micros)
        }
    }
}

/// A stretch of time that includes its start and not its end. Either may be open.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Interval {
    pub(crate) start: Time,
    pub(crate) end: Time,
}

impl Interval {
    /// All of time.
    pub const ALWAYS: Self = Self { start: Time::MIN, end: Time::MAX };

    /// From `start` until just before `end`; `None` leaves that side open.
    ///
    /// # Errors
    ///
    /// If `end` is before `start`.
    pub fn new(start: impl Into<Option<Time>>, end: impl Into<Option<Time>>) -> Result<Self> {
        let (start, end) = (start.into().unwrap_or(Time::MIN), end.into().unwrap_or(Time::MAX));
        if end < start {
            return Err(Error::invalid(format!(
                "the interval ends at {end}, before it starts at {start}; put the earlier time first"
            )));
        }
        Ok(Self { start, end })
    }

    /// From `start` on.
    pub fn since(start: Time) -> Self {
        Self { start, end: Time::MAX }
    }

    #[inline]
    pub(crate) fn instant(time: Time) -> Self {
        Self { start: time, end: Time(time.0.saturating_add(1)) }
    }

    /// From `first` to `last`, both included.
    pub(crate) fn closed(first: Time, last: Time) -> Self {
        Self { start: first, end: last.next() }
    }

    /// What the two have in common, which may be empty.
    #[inline]
    pub(crate) fn meet(self, other: Self) -> Self {
        Self { start: self.start.max(other.start), end: self.end.min(other.end) }
    }

    /// The first instant, unless the interval reaches back for ever.
    pub fn start(self) -> Option<Time> {
        (self.start != Time::MIN).then_some(self.start)
    }

    /// The first instant after the interval, unless it goes on for ever.
    pub fn end(self) -> Option<Time> {
        (self.end != Time::MAX).then_some(self.end)
    }

    /// Whether `time` is inside.
    pub fn contains(self, time: Time) -> bool {
        self.start <= time && time < self.end
    }

    /// Whether no instant is inside.
    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }
}

/// As [`Interval::new`].
impl TryFrom<std::ops::Range<Time>> for Interval {
    type Error = Error;

    fn try_from(range: std::ops::Range<Time>) -> Result<Self> {
        Self::new(range.start, range.end)
    }
}

impl From<std::ops::RangeFrom<Time>> for Interval {
    fn from(range: std::ops::RangeFrom<Time>) -> Self {
        Self::since(range.start)
    }
}

/// `START..END`, with nothing in place of an open side.
impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = |time: Option<Time>| time.map(|time| time.to_string()).unwrap_or_default();
        write!(f, "{}..{}", side(self.start()), side(self.end()))
    }
}

impl fmt::Debug for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// `{"from": …, "to": …}`, with null for an open side.
impl Serialize for Interval {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Sides { from: self.start(), to: self.end() }.serialize(serializer)
    }
}

/// A stretch of time that includes its start and not its end. A side that is null is open.
#[derive(Serialize, schemars::JsonSchema)]
#[schemars(rename = "Interval")]
pub(crate) struct Sides {
    from: Option<Time>,
    to: Option<Time>,
}
