//! `diff` of two runs.

use std::io::{self, Write};

use super::list as runs;
use crate::api::print::{Csv, Report, lines, text};
use crate::api::{Reply, RunChange, RunDiffAnswer};

impl Report for Reply<RunDiffAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        runs::table(out, &self.runs, None)?;
        let is_long = |it: &&RunChange| {
            [&it.before, &it.after].into_iter().flatten().any(|text| text.len() > 60 || text.contains('\n'))
        };
        let (long, short): (Vec<_>, Vec<_>) = self.changes.iter().partition(is_long);
        text::headed(out, RUN_CHANGE, short.into_iter().map(run_change))?;
        for [what, of, before, after] in long.into_iter().map(run_change) {
            lines::write_difference(
                out,
                &format!("{}:", format!("{what} {of}").trim_end()),
                &before,
                &after,
            )?;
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
