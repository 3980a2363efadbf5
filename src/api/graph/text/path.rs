//! `path`.

use std::io::{self, Write};

use crate::api::print::{Csv, Format, Report, text};
use crate::api::{PathAnswer, Reply, When};
use crate::formats::Drawing;

impl Report for Reply<PathAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let question = format!(
            "from {} to {} {}{}",
            text::name(&self.ends[0]),
            text::name(&self.ends[1]),
            self.when,
            text::known(self)
        );
        let Some(hops) = self.hops else { return writeln!(out, "No path {question}.") };
        writeln!(out, "One shortest path {question}: {}\n", text::count(hops, "hop"))?;
        let is_flow = matches!(self.when, When::Flow(_));
        let header = ["", "held", "by", if is_flow { "taken" } else { "" }].map(String::from);
        let first = [text::tagged(&self.ends[0]), String::new(), String::new(), String::new()];
        let steps = self.edges.iter().map(|step| {
            let label = text::label(step.label);
            let held = text::interval(step.interval);
            let taken = if is_flow { text::or_blank(step.time) } else { String::new() };
            [format!("→ {}{label}", text::tagged(&step.target)), held, text::names(&step.by), taken]
        });
        text::table(out, [header, first].into_iter().chain(steps))?;
        if !self.intervals.is_empty() {
            writeln!(out, "\nThere was some path in {}.", text::join(&self.intervals))?;
        }
        Ok(())
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(Csv::EDGE.into_iter().chain(["label", "valid_from", "valid_to", "taken", "by"]))?;
        self.edges.iter().try_for_each(|step| {
            let [from, to, taken] =
                [step.interval.start(), step.interval.end(), step.time].map(text::or_blank);
            out.edge_row(
                &step.source,
                &step.target,
                [step.label.to_string(), from, to, taken, text::names(&step.by)],
            )
        })
    }

    fn drawing(&self) -> Option<Drawing<'_>> {
        Some(Drawing::new(&self.subgraph).highlight(&self.ends))
    }

    fn asides(&self, format: Format) -> Vec<String> {
        Vec::from_iter((!self.found && format.is_drawing()).then(|| "There is no path.".into()))
    }
}
