//! A set of nodes.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::tree;
use crate::api::print::{Csv, Format, Report, owners, text};
use crate::api::{Asked, ListAnswer, Listed, Reply, When};
use crate::formats::Drawing;
use crate::query::Unknown;
use crate::{Cut, Direction, Node};

/// A listing whose text is a tree.
#[derive(serde::Serialize)]
pub struct Tree<'a>(pub &'a Reply<ListAnswer>);

/// A heading, and how to fill the cells under it.
type Column = (&'static str, fn(&Listed) -> String);

/// The nodes that the question names, and the way from them.
fn subject(asked: &Asked) -> (&[Node], Direction) {
    match asked {
        Asked::Reach { starts, direction, .. } => (starts, *direction),
        Asked::Between { ends, .. } => (ends, Direction::Downstream),
        _ => (&[], Direction::Downstream),
    }
}

fn title(asked: &Asked) -> String {
    match (asked, subject(asked)) {
        (Asked::Between { ends: [from, to], .. }, _) => {
            format!("Between {} and {}", text::name(from), text::name(to))
        }
        (Asked::Select { expression, exclude, .. }, _) => {
            let less = text::or_blank(exclude.as_ref().map(|it| format!(" less {it}")));
            text::printable(&format!("Selected by {expression}{less}")).into()
        }
        (_, (starts, direction)) => format!("{} of {}", text::capital(direction), text::names(starts)),
    }
}

fn explain(cut: Option<Cut>) -> Option<String> {
    match cut? {
        Cut::Depth => Some("Cut short by --depth: there is more beyond it.".into()),
        _ => Some("Cut short by --limit: there are more nodes.".into()),
    }
}

/// The columns that go before a node's name, and those that go after it.
fn columns(listing: &ListAnswer) -> (Vec<Column>, Vec<Column>) {
    let is_selection = matches!(listing.asked, Asked::Select { .. });
    let step: Column = ("step", |row| text::or_blank(row.step));
    let depth: Column = ("depth", |row| text::or_blank(row.depth));
    let ordered = listing.nodes.first().is_some_and(|row| row.step.is_some());
    let times: Option<Column> = match (listing.when, subject(&listing.asked).1) {
        _ if is_selection => None,
        (When::At(_), _) => None,
        (When::During(_), _) => Some(("intervals", |row| text::join(&row.intervals))),
        (When::Flow(_), Direction::Downstream) => Some(("arrival", |row| text::or_blank(row.arrival))),
        (When::Flow(_), Direction::Upstream) => Some(("departure", |row| text::or_blank(row.departure))),
    };
    let parent: Column = ("parent", |row| text::or_blank(row.parent.as_ref()));
    let has_parents = listing.nodes.iter().any(|row| row.parent.is_some());
    (
        ordered.then_some(step).into_iter().chain((!is_selection).then_some(depth)).collect(),
        has_parents.then_some(parent).into_iter().chain(times).collect(),
    )
}

fn table(listing: &ListAnswer, out: &mut dyn Write) -> io::Result<()> {
    let (before, after) = columns(listing);
    let header =
        before.iter().map(|it| it.0).chain(["kind", "name", "namespace"]).chain(after.iter().map(|it| it.0));
    let rows = listing.nodes.iter().map(|row| {
        let is_throughout = matches!(listing.when, When::During(window) if row.intervals == [window]);
        let after = after
            .iter()
            .map(|it| if is_throughout && it.0 == "intervals" { "throughout".into() } else { it.1(row) });
        before.iter().map(|it| it.1(row)).chain(text::cells(&row.node)).chain(after).collect::<Vec<_>>()
    });
    text::table(out, [header.map(String::from).collect()].into_iter().chain(rows))
}

/// A few for each reason.
pub fn unknown(out: &mut dyn Write, nodes: &[Unknown]) -> io::Result<()> {
    const SHOWN: usize = 50;
    for alike in nodes.chunk_by(|a, b| a.reason == b.reason) {
        writeln!(out, "\nUnknown, {}: {}\n", alike[0].reason, text::census(alike.iter().map(|it| &it.node)))?;
        text::table(out, alike.iter().take(SHOWN).map(|it| text::cells(&it.node)))?;
        text::and_more(out, alike.len(), SHOWN)?;
    }
    Ok(())
}

/// Writes the heading, the nodes as `body` has them, and all that follows.
fn frame(
    reply: &Reply<ListAnswer>,
    out: &mut dyn Write,
    body: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let found = match reply.asked {
        Asked::Between { found: false, .. } => "no path".into(),
        _ => text::census(reply.nodes.iter().map(|it| &it.node)),
    };
    writeln!(out, "{} {}{}: {found}", title(&reply.asked), reply.when, text::known(reply))?;
    if !reply.nodes.is_empty() {
        writeln!(out).and_then(|()| body(out))?;
    }
    unknown(out, &reply.unknown)?;
    owners::write(out, reply.owners.as_deref().unwrap_or_default())?;
    let cut = explain(reply.cut);
    let stable = reply.stable.map(|stable| match (stable.start(), stable.end()) {
        (Some(start), Some(end)) => format!("The same from {start} until {end}."),
        (Some(start), None) => format!("The same since {start}."),
        (None, Some(end)) => format!("The same until {end}."),
        (None, None) => "The same at all times.".into(),
    });
    let lines: Vec<_> = cut.into_iter().chain(stable).collect();
    if !lines.is_empty() && !reply.nodes.is_empty() {
        writeln!(out)?;
    }
    lines.iter().try_for_each(|line| writeln!(out, "{line}"))
}

impl Report for Tree<'_> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (named, direction) = subject(&self.0.asked);
        let roots = if matches!(self.0.asked, Asked::Between { .. }) { &named[..1] } else { named };
        frame(self.0, out, |out| tree::write(out, &self.0.subgraph, roots, direction))
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        self.0.csv(out)
    }
}

impl Report for Reply<ListAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        frame(self, out, |out| table(self, out))
    }

    fn dbt(&self) -> Option<Vec<String>> {
        let names = BTreeSet::from_iter(
            self.nodes.iter().filter_map(|it| it.dbt.as_ref()).chain(&self.unknown_in_dbt),
        );
        // With nothing after `-s`, dbt would stop or build everything.
        Some(if names.is_empty() {
            vec!["fqn:nothing_is_selected".into()]
        } else {
            names.into_iter().cloned().collect()
        })
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        let (before, after) = columns(self);
        let columns = [before, after].concat();
        let is_of_columns = matches!(&self.asked, Asked::Reach { starts, .. } if starts.iter().any(|it| it.column().is_some()));
        let has_both = is_of_columns || !self.unknown.is_empty();
        let extra = |certainty: &str, owners: String| {
            [has_both.then(|| certainty.to_owned()), self.owners.as_ref().map(|_| owners)]
                .into_iter()
                .flatten()
        };
        let owners = owners::cells(self.owners.as_deref().unwrap_or_default());
        out.row(
            Csv::NODE
                .into_iter()
                .chain(columns.iter().map(|it| it.0))
                .map(String::from)
                .chain(extra("lineage", "owners".into())),
        )?;
        for row in &self.nodes {
            out.node_row(
                row.node.as_ref(),
                columns.iter().map(|it| it.1(row)).chain(extra("reported", owners(&row.node))),
            )?;
        }
        self.unknown.iter().try_for_each(|Unknown { node, .. }| {
            out.node_row(
                node.as_ref(),
                columns.iter().map(|_| String::new()).chain(extra("unknown", owners(node))),
            )
        })
    }

    fn drawing(&self) -> Option<Drawing<'_>> {
        Some(Drawing::new(&self.subgraph).highlight(subject(&self.asked).0))
    }

    fn asides(&self, format: Format) -> Vec<String> {
        let mut asides = Vec::new();
        if format != Format::Text {
            asides.extend(explain(self.cut));
        }
        if format.is_drawing() {
            for alike in self.unknown.chunk_by(|a, b| a.reason == b.reason) {
                let nodes = text::join(alike.iter().map(|it| &it.node));
                asides.push(format!("Not drawn, {}: {nodes}", alike[0].reason));
            }
        }
        asides
    }
}
