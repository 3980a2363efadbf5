//! `diff` and `history`.

use std::io::{self, Write};

use crate::api::print::{Csv, Report, lines, text};
use crate::api::{DiffAnswer, HistoryAnswer, Reply};
use crate::formats::Drawing;
use crate::query::{Change, EdgeChange, NetChange, SchemaChange};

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

impl Report for Reply<DiffAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let DiffAnswer { start, direction, from, to, diff, .. } = &self.answer;
        let known = text::known(self);
        let summary = [NetChange::Gained, NetChange::Lost, NetChange::Transient, NetChange::Restored]
            .into_iter()
            .filter_map(|net| {
                let mut nodes =
                    diff.nodes.iter().filter(move |it| it.net == net).map(|it| &it.node).peekable();
                nodes.peek().is_some().then(|| format!("{} {}", word(net), text::census(nodes)))
            });
        let mut summary = summary.collect::<Vec<_>>().join("; ");
        if summary.is_empty() {
            let is_same =
                diff.edges.is_empty() && diff.schema_changes.is_empty() && diff.job_changes.is_empty();
            summary = if is_same { "no change" } else { "the same nodes" }.into();
        }
        writeln!(
            out,
            "{} of {} from {from} to {to}{known}: {summary}",
            text::capital(direction),
            text::name(start)
        )?;
        let nodes = diff.nodes.iter().map(|it| (it.net, text::tagged(&it.node), &it.changes)).collect();
        let edges =
            diff.edges.iter().map(|it| (it.net, text::arrow(&it.source, &it.target), &it.changes)).collect();
        let sections: [(_, Vec<_>); 2] = [("node", nodes), ("edge", edges)];
        for (heading, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
            let rows = items.into_iter().flat_map(|(net, name, changes)| {
                let mut first = Some([word(net).to_owned(), name]);
                changes.iter().map(move |change| {
                    let [net, name] = first.take().unwrap_or_default();
                    let [sign, time, by] = cells(change);
                    [net, name, format!("{sign} {time}"), by]
                })
            });
            text::headed(out, ["", heading, "when", "by"], rows)?;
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
            lines::write_difference(out, &heading, &it.before, &it.after)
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
        let rows = self.changes.iter().map(|it| {
            let [sign, time, by] = cells(&it.change);
            let label = text::label(it.label);
            [time, format!("{sign} {}{label}", text::arrow(&it.source, &it.target)), by]
        });
        text::headed(out, ["when", "edge", "by"], rows)
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(Csv::EDGE.into_iter().chain(["time", "change", "by", "label"]))?;
        let cells = |it: &EdgeChange| csv_cells(&it.change).into_iter().chain([it.label.to_string()]);
        self.changes.iter().try_for_each(|it| out.edge_row(&it.source, &it.target, cells(it)))
    }
}
