//! Names and numbers in messages. Only `printable` is part of the API.

use std::borrow::Cow;
use std::fmt::Display;
use std::time::Duration;

use crate::model::{Kind, Node};

/// `text` with every character spelt out that could move a terminal's cursor or reorder what it
/// shows. Names may hold anything, so pass them through this on their way to a person.
///
/// ```
/// assert_eq!(lineagedb::formats::printable("a\u{1b}[2J"), r"a\u{1b}[2J");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe =
        |it: char| it.is_control() || matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars()
        .map(|it| if is_unsafe(it) { it.escape_default().to_string() } else { it.to_string() })
        .collect()
}

/// The start of a message that may be a whole stack trace.
pub(crate) fn first_line(text: &str) -> String {
    const LONGEST: usize = 200;
    let line = text.trim().lines().next().unwrap_or_default();
    let start = String::from_iter(line.chars().take(LONGEST));
    printable(&start).into_owned() + if start.len() < text.trim().len() { " …" } else { "" }
}

/// `1,234`.
pub fn number(value: impl Display) -> String {
    let mut digits = value.to_string();
    for at in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// `1 job`, `2 jobs`.
pub fn count(value: impl Display, noun: impl Display) -> String {
    let value = number(value);
    format!("{value} {noun}{}", if value == "1" { "" } else { "s" })
}

/// `2 datasets, 1 job`, or `nothing`.
pub(crate) fn census(kinds: impl Iterator<Item = Kind> + Clone) -> String {
    let counts = [Kind::Dataset, Kind::Column, Kind::Job]
        .map(|kind| (kinds.clone().filter(|&it| it == kind).count(), kind));
    let parts: Vec<_> = counts.into_iter().filter(|(n, _)| *n > 0).map(|(n, kind)| count(n, kind)).collect();
    if parts.is_empty() { "nothing".into() } else { parts.join(", ") }
}

/// A node's name, with its column but not its namespace.
pub fn name(node: &Node) -> String {
    printable(&node.column().map_or_else(|| node.name().into(), |column| format!("{}#{column}", node.name())))
        .into()
}

/// The names, with commas between them.
pub fn names(nodes: &[Node]) -> String {
    join(nodes.iter().map(name))
}

/// The first three items, and how many more there are.
pub(crate) fn some(items: impl ExactSizeIterator<Item: Display>) -> String {
    let more = Some(items.len().saturating_sub(3)).filter(|&more| more > 0);
    join(items.take(3)) + &more.map(|more| format!(" and {} more", number(more))).unwrap_or_default()
}

/// The items, with commas between them.
pub fn join(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|it| it.to_string()).collect::<Vec<_>>().join(", ")
}

/// `2d 3h`, `5m 10s`, `0.25s`: the two largest units.
pub fn duration(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let parts =
        [(seconds / 86_400, 'd'), (seconds / 3600 % 24, 'h'), (seconds / 60 % 60, 'm'), (seconds % 60, 's')];
    let parts = parts.into_iter().skip_while(|part| part.0 == 0).take(2).filter(|part| part.0 > 0);
    match seconds {
        0..10 => format!("{}s", duration.as_millis() as f64 / 1000.0),
        _ => parts.map(|(count, unit)| format!("{count}{unit}")).collect::<Vec<_>>().join(" "),
    }
}
