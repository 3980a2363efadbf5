//! Times as people and programs write them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::{self, DateTime};
use jiff::fmt::temporal::Pieces;
use jiff::{SignedDuration, Span};

use super::age::refuse_ambiguous_unit;
use super::instant::{Interval, Time};
use crate::{Error, Result};

// Civil arithmetic throughout: jiff's `Timestamp` stops short of 9999-12-31, which warehouses
// write for "no end".
const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

impl Time {
    /// Reads a time as a person types it: whatever [`str::parse`] takes, or `now`, `today`,
    /// `yesterday`, `last week`, `last month`, `7 days ago` or `36h ago`, counted from `now`.
    ///
    /// `today` is the last UTC midnight. The others keep the time of day, so `yesterday` is 24
    /// hours ago.
    ///
    /// ```
    /// use lineagedb::Time;
    ///
    /// let now = "2026-03-10T09:00:00Z".parse()?;
    /// assert_eq!(Time::parse_relative("7 days ago", now)?, "2026-03-03T09:00:00Z".parse()?);
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the text is none of these, or has the unit `m`, which could be minutes or months.
    pub fn parse_relative(text: &str, now: Self) -> Result<Self> {
        if let Some(time) = Self::from_standard(text) {
            return Ok(time);
        }
        refuse_ambiguous_unit(text)?;
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        let back = |span: &str| {
            now.before(span).ok_or_else(|| {
                Error::invalid(format!(
                    "{text:?} is not a time; write a date, 2026-03-01T14:00:00Z, now, yesterday or \"7 days ago\""
                ))
            })
        };
        match words.as_str() {
            "now" => Ok(now),
            "today" => Ok(Self::from_civil(now.civil().start_of_day(), 0)),
            "yesterday" => back("1 day"),
            _ => match (words.strip_suffix(" ago"), words.strip_prefix("last ")) {
                (Some(span), _) => back(span),
                (_, Some(unit)) => back(&format!("1 {unit}")),
                _ if words.starts_with(|first: char| first.is_ascii_digit()) => text.parse(),
                _ => back(""),
            },
        }
    }

    /// What programs write, which is most of what is read.
    fn from_standard(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text).ok().filter(|it| it.time_zone_annotation().is_none())?;
        Some(Self::from_pieces(&pieces))
    }

    fn from_pieces(pieces: &Pieces<'_>) -> Self {
        let time = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        Self::from_civil(time, pieces.to_numeric_offset().map_or(0, |offset| offset.seconds()))
    }

    /// This time less a span such as `30d` or `2 months`.
    fn before(self, span: &str) -> Option<Self> {
        let span = span.parse::<Span>().ok().filter(|span| !span.is_negative())?;
        Some(Self::from_civil(self.civil().checked_sub(span).ok()?, 0))
    }

    /// The first instant of its month.
    pub(crate) fn start_of_month(self) -> Self {
        Self::from_civil(self.civil().first_of_month().start_of_day(), 0)
    }

    pub(super) fn from_civil(time: DateTime, offset_seconds: i32) -> Self {
        let since = time.duration_since(EPOCH);
        let seconds = since.as_secs() - i64::from(offset_seconds);
        Self::from_micros(seconds * 1_000_000 + i64::from(since.subsec_nanos().div_euclid(1000)))
    }

    pub(super) fn civil(self) -> DateTime {
        EPOCH.saturating_add(SignedDuration::from_micros(self.as_micros()))
    }
}

impl Interval {
    /// Reads a window as a person types it.
    ///
    /// | Write | For |
    /// |---|---|
    /// | `A..B` | From one [time](Time::parse_relative) until just before another. Leave either out for an open side |
    /// | `30d`, `last 30 days`, `last week` | That long, up to `now` |
    /// | `2026-03-01`, `today`, `yesterday` | That whole day in UTC |
    /// | `2026-03`, `2026-Q1`, `last quarter` | That whole month or quarter of the calendar, in UTC |
    ///
    /// # Errors
    ///
    /// If the text is none of these or has the unit `m`, or the window is reversed.
    pub fn parse_relative(text: &str, now: Time) -> Result<Self> {
        if let Some((start, end)) = text.split_once("..") {
            let side =
                |text: &str| (!text.trim().is_empty()).then(|| Time::parse_relative(text, now)).transpose();
            return Self::new(side(start)?, side(end)?);
        }
        refuse_ambiguous_unit(text)?;
        let words = text.trim().to_lowercase();
        if ["today", "yesterday"].contains(&words.as_str())
            || words.len() == 10 && words.parse::<civil::Date>().is_ok()
        {
            let start = Time::from_civil(Time::parse_relative(text, now)?.civil().start_of_day(), 0);
            return Self::new(start, start + Duration::from_hours(24));
        }
        if let Some((start, end)) = calendar_period(&words, now.civil().date()) {
            return Self::new(Time::from_civil(start.into(), 0), Time::from_civil(end.into(), 0));
        }
        let span = words.strip_prefix("last ").or(words.strip_prefix("past ")).unwrap_or(&words).trim();
        let start = match now.before(span) {
            // `last week` is `1 week`, but a bare unit is no window.
            None if span != words => now.before(&format!("1 {span}")),
            start => start,
        };
        let refusal = || {
            Error::invalid(format!(
                "{text:?} is not a window; write 2026-03-01..2026-03-08, a date, 2026-Q1, 30d or \"last week\""
            ))
        };
        Self::new(start.ok_or_else(refusal)?, now)
    }
}

/// The first day of a month or a quarter, and the first day after it.
fn calendar_period(words: &str, today: civil::Date) -> Option<(civil::Date, civil::Date)> {
    let quarter = Span::new().months(3);
    let first = |year, month| civil::Date::new(year, month, 1).ok();
    if words == "last quarter" {
        let end = first(today.year(), (today.month() - 1) / 3 * 3 + 1)?;
        return Some((end.checked_sub(quarter).ok()?, end));
    }
    let (year, part) = words.split_once('-').filter(|(year, part)| (year.len(), part.len()) == (4, 2))?;
    let (month, length) = match part.strip_prefix('q') {
        Some(digit) => (digit.parse::<i8>().ok()? * 3 - 2, quarter),
        None => (part.parse().ok()?, Span::new().months(1)),
    };
    let start = first(year.parse().ok()?, month)?;
    Some((start, start.checked_add(length).ok()?))
}

/// `15 Jan 2026`, `15-Jan-2026` or `January 15, 2026`, perhaps with a time of day.
fn with_month_by_name(text: &str) -> Option<DateTime> {
    let words = Vec::from_iter(text.split([' ', '-', '/', ',']).filter(|it| !it.is_empty()));
    let words = Vec::from_iter(words.into_iter().map(|it| if it == "Sept" { "Sep" } else { it }));
    // A year of two digits could be the day.
    if words.get(2)?.len() != 4 {
        return None;
    }
    let words = words.join(" ");
    let dates = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"].into_iter();
    let times = ["", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p"];
    dates
        .flat_map(|date| times.map(|time| [date, time].concat()))
        .find_map(|it| DateTime::strptime(it, &words).ok())
}

/// RFC 3339 and its common relatives: a plain date, a space for the `T`, no seconds, a month by name,
/// or no zone, which means UTC. Digits past the microsecond are dropped.
impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(time) = Self::from_standard(text) {
            return Ok(time);
        }
        let refuse = |why: &str| {
            Error::invalid(format!("{text:?} {why}; write it as 2026-03-01 or 2026-03-01T14:00:00Z"))
        };
        let trimmed = text.trim();
        // Warehouses put a space before the zone.
        let joined: Cow<'_, str> = match trimmed.rsplit_once(' ') {
            Some((time, "UTC" | "Z")) => time.into(),
            Some((time, zone)) if zone.starts_with(['+', '-']) => [time, zone].concat().into(),
            _ => trimmed.into(),
        };
        let joined = if joined.find('/') == Some(4) { joined.replacen('/', "-", 2).into() } else { joined };
        // jiff takes nine decimals, and some producers write twelve.
        let decimals = joined
            .find('.')
            .map(|dot| dot + 1..dot + 1 + joined[dot + 1..].bytes().take_while(u8::is_ascii_digit).count());
        let joined = match decimals.filter(|digits| digits.len() > 9) {
            Some(digits) => [&joined[..digits.start + 9], &joined[digits.end..]].concat().into(),
            None => joined,
        };
        let Ok(pieces) = Pieces::parse(&*joined) else {
            if let Some(time) = with_month_by_name(&joined) {
                return Ok(Self::from_civil(time, 0));
            }
            let first_number = trimmed.split(['/', '.', '-']).next().unwrap_or_default();
            let year_last = first_number.len() <= 2 && trimmed.matches(['/', '.', '-']).count() >= 2;
            return Err(refuse(if year_last {
                "could have the day or the month first"
            } else {
                "is not a time"
            }));
        };
        if pieces.to_numeric_offset().is_none() && pieces.time_zone_annotation().is_some() {
            return Err(refuse("names a zone but gives no offset"));
        }
        Ok(Self::from_pieces(&pieces))
    }
}

/// RFC 3339, in UTC.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}Z", self.civil())
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        let now = "2026-03-31T09:30:00Z".parse().unwrap();
        Time::parse_relative(text, now).map_or_else(|error| error.to_string(), |time| time.to_string())
    }

    #[test]
    fn reads_the_forms_in_use() {
        for (text, expected) in [
            ("2025-03-01", "2025-03-01T00:00:00Z"),
            ("2025/03/01", "2025-03-01T00:00:00Z"),
            ("2025-03-01 14:00", "2025-03-01T14:00:00Z"),
            ("2025-03-01 14:00:05 UTC", "2025-03-01T14:00:05Z"),
            ("2025-03-01T14:00:00-08:00", "2025-03-01T22:00:00Z"),
            ("2025-03-01T14:00:00.123456789Z", "2025-03-01T14:00:00.123456Z"),
            ("2025-03-01T14:00:00.123456789012+01:00", "2025-03-01T13:00:00.123456Z"),
            ("1969-12-31T23:59:59.9999999Z", "1969-12-31T23:59:59.999999Z"),
            ("2025-03-01 14:00:00.000 -0800", "2025-03-01T22:00:00Z"),
            ("9999-12-31 23:59:59", "9999-12-31T23:59:59Z"),
            (" Now ", "2026-03-31T09:30:00Z"),
            ("today", "2026-03-31T00:00:00Z"),
            ("yesterday", "2026-03-30T09:30:00Z"),
            ("last week", "2026-03-24T09:30:00Z"),
            ("1 month ago", "2026-02-28T09:30:00Z"),
            ("36h ago", "2026-03-29T21:30:00Z"),
        ] {
            assert_eq!(read(text), expected, "{text}");
        }
    }

    #[test]
    fn reads_windows() {
        let read = |text| {
            Interval::parse_relative(text, "2026-03-31T09:30:00Z".parse().unwrap()).map(|it| it.to_string())
        };
        for (text, expected) in [
            ("last week", "2026-03-24T09:30:00Z..2026-03-31T09:30:00Z"),
            ("30d", "2026-03-01T09:30:00Z..2026-03-31T09:30:00Z"),
            ("Last 2 hours", "2026-03-31T07:30:00Z..2026-03-31T09:30:00Z"),
            ("yesterday", "2026-03-30T00:00:00Z..2026-03-31T00:00:00Z"),
            ("2026-01-05", "2026-01-05T00:00:00Z..2026-01-06T00:00:00Z"),
            ("2026-01-05T10:00:00.5Z..2 days ago", "2026-01-05T10:00:00.5Z..2026-03-29T09:30:00Z"),
            ("2025-12", "2025-12-01T00:00:00Z..2026-01-01T00:00:00Z"),
            ("2025-Q2", "2025-04-01T00:00:00Z..2025-07-01T00:00:00Z"),
            ("last quarter", "2025-10-01T00:00:00Z..2026-01-01T00:00:00Z"),
            ("..today", "..2026-03-31T00:00:00Z"),
        ] {
            assert_eq!(read(text).unwrap(), expected);
        }
        assert!(["2025-Q0", "2025-Q5", "2025-13"].iter().all(|text| read(text).is_err()));
        assert!(read("now..yesterday").unwrap_err().to_string().contains("before it starts"));
        assert!(read("2026-01-05T10:00:00Z").unwrap_err().to_string().contains("not a window"));
    }

    #[test]
    fn names_the_cause_of_a_refusal() {
        assert!(read("03/04/2025").contains("day or the month first"));
        assert!(read("2025-02-30").contains("is not a time"));
        assert!(read("2025-03-01T10:00[Europe/Oslo]").contains("no offset"));
        assert!(read("soon").contains("7 days ago"));
        assert!(read("-3 days ago").contains("is not a time"));
    }
}
