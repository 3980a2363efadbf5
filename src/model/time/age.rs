//! Lengths of time.

use std::fmt;
use std::str::FromStr;

use jiff::Span;
use serde::{Deserialize, Serialize};

use super::instant::Time;
use crate::{Error, Result};

/// A length of time, such as `30d`, `6 months` or `P1Y`. Months and years are those of the calendar.
///
/// The unit `m` is refused, as it could be minutes or months. An age is shown, stored and compared as it was
/// written.
///
/// ```
/// use lineagedb::admin::Age;
///
/// let age: Age = "6 months".parse()?;
/// assert_eq!(age.before("2026-09-10".parse()?), "2026-03-10".parse()?);
/// assert!("6m".parse::<Age>().is_err());
/// # Ok::<(), lineagedb::Error>(())
/// ```
#[derive(Clone, schemars::JsonSchema)]
#[schemars(with = "String", description = "A length of time, such as 30d or 6 months.")]
pub struct Age {
    /// jiff would write minutes as `m`, which could not be read back.
    text: Box<str>,
    span: Span,
}

impl Age {
    /// The time this long before `now`, and no earlier than the year 0.
    pub fn before(&self, now: Time) -> Time {
        Time::from_civil(now.civil().saturating_sub(self.span), 0)
    }
}

impl Time {
    /// Reads a compaction's horizon, such as `30d` or a date, as [`parse_relative`](Self::parse_relative) does.
    ///
    /// # Errors
    ///
    /// If the text is not a time.
    pub fn parse_cutoff(text: &str, now: Self) -> Result<Self> {
        Self::parse_relative(text, now)
    }
}

pub(super) fn refuse_ambiguous_unit(text: &str) -> Result<()> {
    // In ISO 8601 the place tells: `P6M` is months, and `PT6M` minutes.
    let words = text.split_whitespace().filter(|word| !word.trim_start_matches('+').starts_with(['p', 'P']));
    let mut units = words.flat_map(|word| word.split(|it: char| !it.is_alphabetic()));
    if units.any(|unit| unit.eq_ignore_ascii_case("m")) {
        return Err(Error::invalid(format!("in {text:?}, m could be minutes or months; write min or mo")));
    }
    Ok(())
}

impl FromStr for Age {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        refuse_ambiguous_unit(text)?;
        let words = Vec::from_iter(text.split_whitespace()).join(" ");
        match words.to_lowercase().parse::<Span>() {
            Ok(span) if !span.is_negative() => Ok(Self { text: words.into(), span }),
            _ => Err(Error::invalid(format!(
                "{text:?} is not a length of time; write one such as 90d or \"6 months\""
            ))),
        }
    }
}

impl PartialEq for Age {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Age {}

impl fmt::Display for Age {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for Age {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Age {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Age {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn now() -> Time {
        "2026-03-31T09:30:00Z".parse().unwrap()
    }

    #[test]
    fn an_age_counts_back_as_a_relative_time_does_and_reads_its_own_text() {
        for (text, expected) in [
            ("30d", "2026-03-01T09:30:00Z"),
            ("1 Month", "2026-02-28T09:30:00Z"),
            ("1y6mo", "2024-09-30T09:30:00Z"),
            ("6min", "2026-03-31T09:24:00Z"),
            ("6ms", "2026-03-31T09:29:59.994Z"),
            ("P6M", "2025-09-30T09:30:00Z"),
            ("PT6M", "2026-03-31T09:24:00Z"),
            ("0d", "2026-03-31T09:30:00Z"),
        ] {
            let age: Age = text.parse().unwrap();
            assert_eq!((age.to_string(), age.before(now()).to_string()), (text.into(), expected.into()));
            assert_eq!(Time::parse_relative(&format!("{text} ago"), now()).unwrap(), age.before(now()));
            assert_eq!(serde_json::to_value(&age).unwrap(), text);
            assert_eq!(serde_json::from_value::<Age>(text.into()).unwrap(), age);
        }
        assert_eq!("19998y".parse::<Age>().unwrap().before(now()).to_string(), "0000-01-01T00:00:00Z");
    }

    #[test]
    fn the_unit_m_is_refused_wherever_it_stands() {
        let spans = ["6m", "6M", "6 m", "1y6m", "6m30s", "1y, 6m", "6m, 3s", "1.5m", "+6m", "6\u{a0}m"];
        let times = spans.iter().map(|span| format!("{span} ago")).chain(["last m".into(), "6m".into()]);
        let ages = spans.iter().map(|span| span.parse::<Age>().unwrap_err());
        for error in times.map(|text| Time::parse_relative(&text, now()).unwrap_err()).chain(ages) {
            assert!(error.to_string().ends_with("write min or mo"), "{error}");
        }
    }

    #[test]
    fn what_is_no_length_of_time_is_refused() {
        for text in ["", "30", "-3d", "3d ago", "2026-03-01", "soon", "99999y"] {
            assert!(text.parse::<Age>().unwrap_err().to_string().contains("not a length of time"), "{text}");
        }
    }
}
