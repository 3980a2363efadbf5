//! Corrections by hand.

use std::io::{self, Write};

use crate::api::print::{Csv, Report, text};
use crate::api::{OverridesAnswer, Reply};
use crate::model::{Override, OverrideRecord};

fn rows(answer: &OverridesAnswer) -> impl Iterator<Item = [String; 7]> {
    let row = |record: &OverrideRecord| {
        let (action, what, when) = match &record.action {
            Override::Link { source, target, interval, .. } => {
                ("link", text::arrow(source, target), text::interval(*interval))
            }
            Override::Unlink { source, target, interval, .. } => {
                ("unlink", text::arrow(source, target), text::interval(*interval))
            }
            Override::Retire { job, time, .. } => ("retire", text::name(job), time.to_string()),
            Override::Split { names, .. } => ("split", text::join(names), "always".into()),
            Override::Alias { name, of, .. } => ("alias", text::join([name, of]), "always".into()),
            Override::Clean { dataset, time, partition, .. } => {
                ("clean", text::parts(dataset, partition.as_slice()), time.to_string())
            }
        };
        [
            record.id.to_string(),
            action.into(),
            what,
            when,
            record.made.to_string(),
            text::or_blank(record.revoked),
            record.note.clone(),
        ]
    };
    [["id", "action", "what", "when", "made_in", "revoked_in", "note"].map(String::from)]
        .into_iter()
        .chain(answer.overrides.iter().map(row))
}

impl Report for Reply<OverridesAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.overrides.is_empty() { writeln!(out, "None.") } else { text::table(out, rows(self)) }
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        rows(self).try_for_each(|row| out.row(row))
    }
}
