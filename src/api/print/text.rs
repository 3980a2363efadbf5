//! Pieces of text for people.

use std::fmt::Display;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::api::Reply;
use crate::model::Label;
pub use crate::words::{count, duration, join, name, names, number, printable};
use crate::{Interval, Kind, Node};

pub fn census<'a>(nodes: impl Iterator<Item = &'a Node> + Clone) -> String {
    crate::words::census(nodes.map(Node::kind))
}

/// What follows a heading if the request chose a commit.
pub fn known<T>(reply: &Reply<T>) -> String {
    or_blank(reply.known_at.map(|time| format!(", as known after commit {} of {time}", reply.commit)))
}

/// The name, marked if it is a job's.
pub fn tagged(node: &Node) -> String {
    name(node) + if node.kind() == Kind::Job { " (job)" } else { "" }
}

pub fn arrow(source: &Node, target: &Node) -> String {
    format!("{} → {}", name(source), name(target))
}

/// The name, and the first and the last few of some partitions.
pub fn parts(node: &Node, partitions: &[String]) -> String {
    if partitions.is_empty() { name(node) } else { format!("{} [{}]", name(node), ends(partitions)) }
}

/// A list, without its middle if it is long.
pub fn ends(items: &[impl Display]) -> String {
    match items {
        [first, second, middle @ .., last] if middle.len() > 2 => {
            format!("{first}, {second}, {} more, {last}", number(middle.len()))
        }
        _ => join(items),
    }
}

/// What follows an edge that is not direct.
pub fn label(label: Label) -> String {
    if label == Label::DIRECT { String::new() } else { format!(" [{label}]") }
}

pub fn or_blank(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn capital(word: impl Display) -> String {
    word.to_string()
        .char_indices()
        .map(|(at, it)| if at == 0 { it.to_ascii_uppercase() } else { it })
        .collect()
}

pub fn interval(interval: Interval) -> String {
    if interval == Interval::ALWAYS { "always".into() } else { interval.to_string() }
}

/// A node as cells of a table.
pub fn cells(node: &Node) -> [String; 3] {
    [node.kind().to_string(), name(node), node.namespace().into()]
}

/// Writes rows with their cells lined up.
pub fn table<Row: AsRef<[String]>>(
    out: &mut dyn Write,
    rows: impl IntoIterator<Item = Row>,
) -> io::Result<()> {
    let mut cells = Vec::new();
    for row in rows {
        cells.push(printable_cells(row.as_ref()));
    }
    line_up(out, cells)
}

fn printable_cells(row: &[String]) -> Vec<String> {
    row.iter().map(|cell| printable(cell).into_owned()).collect()
}

fn line_up(out: &mut dyn Write, rows: Vec<Vec<String>>) -> io::Result<()> {
    /// One very long cell should not push every other row off the screen.
    const WIDEST: usize = 72;
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for (at, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[at] = widths[at].max(cell.width().min(WIDEST));
    }
    for row in rows {
        let padded = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width.saturating_sub(cell.width()) + 2));
        writeln!(out, "{}", padded.collect::<String>().trim_end())?;
    }
    Ok(())
}

/// Writes a table under a heading, if it has any rows.
pub fn section<Row: AsRef<[String]>>(
    out: &mut dyn Write,
    heading: &str,
    rows: impl Iterator<Item = Row>,
) -> io::Result<()> {
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        Ok(())
    } else {
        writeln!(out, "\n{heading}\n").and_then(|()| table(out, rows))
    }
}

/// Writes rows under a header, after a blank line, if there are any.
pub fn headed<const N: usize>(
    out: &mut dyn Write,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        return Ok(());
    }
    writeln!(out).and_then(|()| table(out, [header.map(String::from)].into_iter().chain(rows)))
}

/// Writes the properties that have a value, one to a line.
pub fn properties<'a>(
    out: &mut dyn Write,
    rows: impl IntoIterator<Item = (&'a str, String)>,
) -> io::Result<()> {
    table(
        out,
        rows.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| [name.into(), value]),
    )
}

/// Writes some lines after a blank one, if there are any.
pub fn paragraph(out: &mut dyn Write, lines: impl Iterator<Item = String>) -> io::Result<()> {
    lines.enumerate().try_for_each(|(at, line)| writeln!(out, "{}{line}", if at == 0 { "\n" } else { "" }))
}

/// Says how many rows a table has left out, if any.
pub fn and_more(out: &mut dyn Write, total: usize, shown: usize) -> io::Result<()> {
    if total > shown {
        writeln!(out, "and {} more, which are all in the JSON", number(total - shown))
    } else {
        Ok(())
    }
}

/// Text as one word for a shell.
pub fn shell_word(text: &str) -> String {
    match text.chars().all(|it| it.is_ascii_alphanumeric() || "._:-".contains(it)) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
