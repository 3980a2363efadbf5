//! A part of a table, such as one day's rows.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use percent_encoding::percent_decode_str;

use super::NodeRef;
use crate::{Error, Result};

/// The rows that have some value in each of some dimensions. The default has none, and is the whole table.
///
/// Two are equal however they are written: `Day=01/region=a%20b` is `region=a b/day=1`, and `dt=2026-03-01`
/// is `dt=20260301`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Partition {
    text: String,
    values: BTreeMap<String, String>,
}

impl Partition {
    /// Reads `key=value` segments with slashes between. A segment with no key has its position for one.
    pub fn parse(text: &str) -> Self {
        let text = text.trim_matches('/');
        let values = segments(text).enumerate().map(|(position, (key, value))| {
            (
                key.map_or_else(|| position.to_string(), str::to_lowercase),
                plain(&percent_decode_str(value).decode_utf8_lossy()),
            )
        });
        Self { values: values.collect(), text: text.into() }
    }

    /// The same for what a person gives as one partition.
    pub fn typed(text: &str) -> Result<Self> {
        let partition = Self::parse(text);
        if partition.is_whole() || text.len() > NodeRef::MAX_PART {
            return Err(Error::invalid(format!("{text:?} is no partition; write one as day=2026-03-01")));
        }
        Ok(partition)
    }

    /// The text of the partition with these keys and values.
    pub fn text_of<'a>(values: impl Iterator<Item = (&'a str, &'a str)>) -> String {
        let escaped = |text: &str| text.replace('%', "%25").replace('/', "%2F").replace('=', "%3D");
        Vec::from_iter(values.map(|(key, value)| format!("{}={}", escaped(key), escaped(value)))).join("/")
    }

    pub fn is_whole(&self) -> bool {
        self.values.is_empty()
    }

    /// The dimensions that have one value, and not a pattern such as `2026-*`.
    pub fn fixed(&self) -> impl Iterator<Item = (&str, &str)> {
        let values = self.values.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        values.filter(|(_, value)| !value.contains(['*', '?', '{', '[']))
    }

    /// Whether every row of `other` is surely in this.
    pub fn covers(&self, other: &Self) -> bool {
        self.values.iter().all(|(key, value)| other.values.get(key) == Some(value))
    }

    /// Whether some row may be in both.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.fixed().all(|(key, value)| other.fixed().all(|other| other.0 != key || other.1 == value))
    }

    /// Some partitions as they were written, in order. There are none if they are only the whole table.
    pub fn texts<'a>(partitions: impl IntoIterator<Item = &'a Self>) -> Vec<String> {
        let mut partitions = Vec::from_iter(partitions);
        if partitions.iter().all(|it| it.is_whole()) {
            return Vec::new();
        }
        partitions.sort_by_cached_key(|it| it.place());
        partitions.iter().map(ToString::to_string).collect()
    }

    /// A key that puts partitions in order of their values as written, with 9 before 10.
    fn place(&self) -> impl Ord + use<> {
        let padded = |value: &str| match value.parse::<u64>() {
            Ok(number) => format!("{number:020}"),
            Err(_) => value.to_owned(),
        };
        (Vec::from_iter(segments(&self.text).map(|(_, value)| padded(value))), self.text.clone())
    }
}

/// A number without its leading zeros, and a day as its eight digits.
fn plain(value: &str) -> String {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let midnight = ["T00:00:00Z", "T00:00:00+00:00", "T00:00:00", " 00:00:00"]
        .iter()
        .find_map(|it| value.strip_suffix(it));
    match Vec::from_iter(midnight.unwrap_or(value).split(['-', '/', '_']))[..] {
        [year, month, day]
            if year.len() == 4
                && month.len().max(day.len()) <= 2
                && [year, month, day].into_iter().all(is_number) =>
        {
            format!("{year}{month:0>2}{day:0>2}")
        }
        _ if is_number(value) => value.trim_start_matches('0').into(),
        _ => value.into(),
    }
}

fn segments(text: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
    let segments = text.split('/').filter(|it| !it.is_empty() && !it.starts_with('*'));
    segments.map(|it| it.split_once('=').map_or((None, it), |(key, value)| (Some(key), value)))
}

impl PartialEq for Partition {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values
    }
}

impl Eq for Partition {}

impl PartialOrd for Partition {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Partition {
    fn cmp(&self, other: &Self) -> Ordering {
        self.values.cmp(&other.values)
    }
}

/// As it was written, or `*` for the whole table.
impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_whole() { "*" } else { &self.text })
    }
}

#[cfg(test)]
mod tests {
    use super::Partition;

    #[test]
    fn partitions_are_compared_by_their_rows() {
        let [whole, day, hour, other, glob, region] =
            ["", "day=01", "hour=3/Day=1/", "day=02", "day=0*", "region=eu"].map(Partition::parse);
        assert!(whole.covers(&day) && day.covers(&hour) && !hour.covers(&day) && !glob.covers(&day));
        assert!(
            hour.overlaps(&day) && glob.overlaps(&other) && region.overlaps(&day) && !day.overlaps(&other)
        );
        assert_eq!(
            Partition::parse("at=10%3A00"),
            Partition::parse(&Partition::text_of([("at", "10:00")].into_iter()))
        );
        assert!(Partition::parse("day=9").place() < Partition::parse("day=10").place());
    }
}
