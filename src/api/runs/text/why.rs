//! `why`.

use std::io::{self, Write};

use crate::api::print::text::{self, count, shell_word};
use crate::api::print::{Csv, Format, Report};
use crate::api::{NextTaint, Reply, WhyAnswer};
use crate::query::{Outlook, Suspect, Why};
use crate::words;

impl Report for Reply<WhyAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Why { verdict, suspects, total, .. } = &self.why;
        let sum = match verdict {
            Outlook::Suspects => count(total, "suspect"),
            Outlook::Quiet => "no suspect".into(),
            Outlook::Undecided => "cannot tell, as the history is too short".into(),
        };
        writeln!(out, "Why {} may be wrong or late at {}: {sum}", text::name(&self.start), self.at)?;
        for (suspect, rank) in suspects.iter().zip(1..) {
            write_suspect(out, rank, suspect)?;
        }
        text::paragraph(out, self.cut().into_iter().chain(self.freshness()).chain(self.coverage()))?;
        text::paragraph(
            out,
            self.next.iter().map(|next| format!("To see what else it reached: {}", command(next))),
        )
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(Csv::NODE.into_iter().chain(["rank", "code", "time", "run", "owners", "caused_by", "text"]))?;
        self.why.suspects.iter().zip(1usize..).try_for_each(|(it, rank)| {
            let cells = [
                rank.to_string(),
                it.code.to_string(),
                it.time.to_string(),
                text::or_blank(it.run.as_ref()),
                text::join(&it.owners),
                text::or_blank(it.caused_by.map(|place| place + 1)),
                it.text.clone(),
            ];
            out.node_row(it.node.as_ref(), cells)
        })
    }

    fn asides(&self, format: Format) -> Vec<String> {
        if format == Format::Csv { Vec::from_iter(self.cut()) } else { Vec::new() }
    }
}

impl WhyAnswer {
    fn cut(&self) -> Option<String> {
        let more = self.why.total - self.why.suspects.len();
        (more > 0).then(|| format!("{} past the limit.", count(more, "more suspect")))
    }

    fn freshness(&self) -> Option<String> {
        let last = format!("{} is from {}", text::name(&self.start), self.why.written?);
        let newer = words::some(self.why.newer.iter().map(|it| text::name(&it.node)));
        Some(match self.why.stale {
            true => format!("{last}, and is older than its sources: {newer}."),
            false => format!("{last}, and no source has been written since it was read."),
        })
    }

    fn coverage(&self) -> Option<String> {
        let Why { compared, without_rows, .. } = self.why;
        let blind =
            if without_rows == 0 { String::new() } else { format!(", {without_rows} with no count of rows") };
        (compared > 0).then(|| format!("Compared with their past: {}{blind}.", count(compared, "job")))
    }
}

fn write_suspect(out: &mut dyn Write, rank: usize, suspect: &Suspect) -> io::Result<()> {
    writeln!(out, "\n{rank}. {}: {}", suspect.code, suspect.text)?;
    let details = [
        suspect.caused_by.map(|place| format!("follows from {}", place + 1)),
        Some(format!("from {}", suspect.time)),
        suspect.run.as_ref().map(|id| format!("run {id}")),
        suspect.owners.first().map(|_| format!("owned by {}", text::join(&suspect.owners))),
    ];
    writeln!(out, "   {}", text::printable(&text::join(details.into_iter().flatten())))
}

fn command(NextTaint { name, run, between, at }: &NextTaint) -> String {
    let flags = [("run", run.clone()), ("between", between.clone()), ("at", at.map(|it| it.to_string()))];
    let flags =
        flags.into_iter().filter_map(|(flag, value)| Some(format!(" --{flag} {}", shell_word(&value?))));
    text::printable(&format!("lineagedb taint {}{}", shell_word(name), String::from_iter(flags))).into_owned()
}
