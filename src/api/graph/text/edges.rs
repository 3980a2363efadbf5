//! `edges`.

use std::io::{self, Write};

use crate::api::print::{Csv, Report, text};
use crate::api::{EdgesAnswer, ListedEdge, Reply};

fn cells(edge: &ListedEdge) -> [String; 2] {
    [text::names(&edge.by), text::join(&edge.properties)]
}

impl Report for Reply<EdgesAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let more = if self.cut.is_some() { "more than " } else { "" };
        let count = text::count(self.edges.len(), "edge");
        writeln!(
            out,
            "Edges of {} {}{}: {more}{count}",
            text::name(&self.start),
            self.when,
            text::known(self)
        )?;
        let rows = self.edges.iter().map(|it| {
            let [by, properties] = cells(it);
            let target = format!("{}{}", text::tagged(&it.target), text::label(it.label));
            [text::tagged(&it.source), target, text::interval(it.interval), by, properties]
        });
        text::headed(out, ["source", "target", "when", "by", "properties"], rows)
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(Csv::EDGE.into_iter().chain(["label", "valid_from", "valid_to", "by", "properties"]))?;
        self.edges.iter().try_for_each(|it| {
            let times = [it.interval.start(), it.interval.end()].map(text::or_blank);
            out.edge_row(
                &it.source,
                &it.target,
                [it.label.to_string()].into_iter().chain(times).chain(cells(it)),
            )
        })
    }
}
