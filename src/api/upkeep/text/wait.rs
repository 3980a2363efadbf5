//! `wait`.

use std::io::{self, Write};

use crate::api::print::{Csv, Report, text};
use crate::api::{Reply, WaitAnswer};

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
