//! `diff` and `history`.

use std::io::{self, Write};

use crate::Node;
use crate::api::{DiffAnswer, HistoryAnswer, Reply, RunChange, RunDiffAnswer, WaitAnswer};
use crate::formats::Drawing;
use crate::query::{Change, EdgeChange, NetChange, SchemaChange};

use crate::api::print::{Csv, Report};
use crate::api::print::{lines, text};
use crate::api::runs::text::list as runs;

fn word(net: NetChange) -> &'static str {
    match net {
        NetChange::Gained => "gained",
        NetChange::Lost => "lost",
        NetChange::Transient => "transient",
        NetChange::Restored => "restored",
    }
}

/// A change as its sign, its time and who made it.
fn cells(change: &Change) -> [String; 3] {
    let time = change.time.map_or_else(|| "always".into(), |time| time.to_string());
    [if change.gained { "+" } else { "-" }.into(), time, text::names(&change.by)]
}

fn csv_cells(change: &Change) -> [String; 3] {
    [
        text::or_blank(change.time),
        if change.gained { "gained" } else { "lost" }.into(),
        text::names(&change.by),
    ]
}

fn schema_change(change: &SchemaChange) -> String {
    let [before, after] = [&change.before, &change.after]
        .map(|it| it.as_ref().map(|field| text::or_blank(field.data_type.as_ref())));
    match (before, after) {
        (Some(before), Some(after)) => format!("{before} → {after}"),
        (None, after) => format!("added {}", text::or_blank(after)).trim_end().into(),
        (_, None) => "removed".into(),
    }
}

fn changed_lines(out: &mut dyn Write, heading: &str, before: &str, after: &str) -> io::Result<()> {
    let [before, after] = [before, after].map(|text| format!("{}\n", text.replace('\t', "    ").trim_end()));
    text::section(out, heading, lines::difference(&before, &after).into_iter().map(|line| [line]))
}

fn arrow(source: &Node, target: &Node) -> String {
    format!("{} → {}", text::name(source), text::name(target))
}

impl Report for Reply<DiffAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (DiffAnswer { start, direction, from, to, diff, .. }, known) = (&self.answer, text::known(self));
        let summary = [NetChange::Gained, NetChange::Lost, NetChange::Transient, NetChange::Restored]
            .into_iter()
            .filter_map(|net| {
                let mut nodes =
                    diff.nodes.iter().filter(move |it| it.net == net).map(|it| &it.node).peekable();
                nodes.peek().is_some().then(|| format!("{} {}", word(net), text::census(nodes)))
            });
        let summary = match summary.collect::<Vec<_>>().join("; ") {
            none if none.is_empty() => {
                if diff.edges.is_empty() && diff.schema_changes.is_empty() && diff.job_changes.is_empty() {
                    "no change"
                } else {
                    "the same nodes"
                }
                .into()
            }
            summary => summary,
        };
        writeln!(
            out,
            "{} of {} from {from} to {to}{known}: {summary}",
            text::capital(direction),
            text::name(start)
        )?;
        let nodes = diff.nodes.iter().map(|it| (it.net, text::tagged(&it.node), &it.changes)).collect();
        let edges =
            diff.edges.iter().map(|it| (it.net, arrow(&it.source, &it.target), &it.changes)).collect();
        let sections: [(_, Vec<_>); 2] = [("node", nodes), ("edge", edges)];
        for (heading, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
            let rows = items.into_iter().flat_map(|(net, name, changes)| {
                let mut first = Some([word(net).to_owned(), name]);
                changes.iter().map(move |change| {
                    let ([net, name], [sign, time, by]) = (first.take().unwrap_or_default(), cells(change));
                    [net, name, format!("{sign} {time}"), by]
                })
            });
            writeln!(out)?;
            text::table(out, [["", heading, "when", "by"].map(String::from)].into_iter().chain(rows))?;
        }
        let rows = diff
            .schema_changes
            .iter()
            .map(|it| [text::name(&it.column), schema_change(it), it.time.to_string()]);
        text::headed(out, ["column", "change", "when"], rows)?;
        diff.job_changes.iter().try_for_each(|it| {
            let heading = format!(
                "The {} of {} changed at {}:",
                it.what.replace('_', " "),
                text::name(&it.job),
                it.time
            );
            changed_lines(out, &heading, &it.before, &it.after)
        })
    }

    /// A row for each change of an edge, and of a node with no source.
    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(Csv::EDGE.into_iter().chain(["time", "change", "by", "net"]))?;
        let nodes = self.diff.nodes.iter().map(|it| (None, &it.node, it.net, &it.changes));
        let edges = self.diff.edges.iter().map(|it| (Some(&it.source), &it.target, it.net, &it.changes));
        for (source, target, net, changes) in nodes.chain(edges) {
            changes.iter().try_for_each(|it| {
                out.edge_row(source, target, csv_cells(it).into_iter().chain([word(net).into()]))
            })?;
        }
        for it in &self.diff.job_changes {
            out.edge_row(
                None,
                &it.job,
                [it.time.to_string(), it.what.clone(), String::new(), "code".into()],
            )?;
        }
        self.diff.schema_changes.iter().try_for_each(|it| {
            out.edge_row(
                None,
                &it.column,
                [it.time.to_string(), schema_change(it), String::new(), "schema".into()],
            )
        })
    }

    fn drawing(&self) -> Option<Drawing<'_>> {
        Some(Drawing::of_diff(&self.diff).highlight(std::slice::from_ref(&self.start)))
    }
}

impl Report for Reply<RunDiffAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        runs::table(out, &self.runs, None)?;
        let is_long = |it: &&RunChange| {
            [&it.before, &it.after].into_iter().flatten().any(|text| text.len() > 60 || text.contains('\n'))
        };
        let (long, short): (Vec<_>, Vec<_>) = self.changes.iter().partition(is_long);
        text::headed(out, RUN_CHANGE, short.into_iter().map(run_change))?;
        for [what, of, before, after] in long.into_iter().map(run_change) {
            changed_lines(out, &format!("{}:", format!("{what} {of}").trim_end()), &before, &after)?;
        }
        let same = self
            .changes
            .is_empty()
            .then(|| "They do not differ in any code, dataset, column or count that they report.".into());
        let facets = (!self.facets.is_empty())
            .then(|| format!("Facets that differ: {}", text::printable(&text::join(&self.facets))));
        text::paragraph(out, same.into_iter().chain(facets))
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(RUN_CHANGE)?;
        self.changes.iter().try_for_each(|it| out.row(run_change(it)))
    }
}

const RUN_CHANGE: [&str; 4] = ["what", "of", "before", "after"];

fn run_change(RunChange { node, what, before, after, .. }: &RunChange) -> [String; 4] {
    let [before, after] = [before, after].map(|it| it.clone().unwrap_or_else(|| "none".into()));
    [what.clone(), text::or_blank(node.as_ref().map(text::name)), before, after]
}

impl Report for Reply<HistoryAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "History of {}{}{}: {}",
            text::name(&self.start),
            text::or_blank(self.during.map(|window| format!(" during {window}"))),
            text::known(self),
            text::count(self.changes.len(), "change")
        )?;
        if self.changes.is_empty() {
            return Ok(());
        }
        let rows = self.changes.iter().map(|it| {
            let [sign, time, by] = cells(&it.change);
            let label = text::label(it.label);
            [time, format!("{sign} {}{label}", arrow(&it.source, &it.target)), by]
        });
        writeln!(out)?;
        text::table(out, [["when", "edge", "by"].map(String::from)].into_iter().chain(rows))
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(Csv::EDGE.into_iter().chain(["time", "change", "by", "label"]))?;
        let cells = |it: &EdgeChange| csv_cells(&it.change).into_iter().chain([it.label.to_string()]);
        self.changes.iter().try_for_each(|it| out.edge_row(&it.source, &it.target, cells(it)))
    }
}

fn revisions(answer: &WaitAnswer) -> impl Iterator<Item = [String; 5]> {
    let rows = answer.changes.iter().map(|it| {
        [
            text::tagged(&it.source),
            text::tagged(&it.target),
            text::label(it.label),
            text::join(&it.before),
            text::join(&it.after),
        ]
    });
    [["source", "target", "label", "before", "after"].map(String::from)].into_iter().chain(rows)
}

impl Report for Reply<WaitAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        if !self.committed {
            return writeln!(out, "There is no commit after {} yet.", self.commit);
        }
        let more = if self.cut.is_some() { "more than " } else { "" };
        writeln!(out, "Commit {} changed {more}{}.", self.commit, text::count(self.changes.len(), "edge"))?;
        if self.changes.is_empty() {
            Ok(())
        } else {
            writeln!(out).and_then(|()| text::table(out, revisions(self)))
        }
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        revisions(self).try_for_each(|row| out.row(row))
    }
}
