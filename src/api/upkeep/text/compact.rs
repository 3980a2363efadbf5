//! `compact` and `retention`.

use std::io::{self, Write};

use crate::Compaction;
use crate::api::print::text::{self, count};
use crate::api::print::{Csv, Format, Report};
use crate::api::{CompactAnswer, Reply, RetentionAnswer};

impl Report for Reply<CompactAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Compaction { runs_removed, runs_kept, events_archived, intervals_forgotten, .. } = self.done;
        let [folded, kept, forgot] = if self.dry_run {
            ["Would fold", "Would keep", "Would forget"]
        } else {
            ["Folded", "Kept", "Forgot"]
        };
        let before = text::or_blank(self.before.map(|time| format!(" from before {time}")));
        writeln!(out, "{folded} {}{before} into monthly summaries.", count(runs_removed, "run"))?;
        let into = text::or_blank(self.archive.as_ref().map(|folder| format!(" in {folder}")));
        // A dry run reads no events, so it counts runs.
        let archived = match self.archive {
            Some(_) if self.dry_run => (runs_removed, "Would archive", "run", &*into),
            _ => (events_archived, "Archived", "event", &*into),
        };
        let parts = [
            (runs_kept, kept, "older run", ", held or the latest write of a dataset"),
            archived,
            (intervals_forgotten, forgot, "closed interval", ""),
        ];
        for (number, verb, noun, rest) in parts.into_iter().filter(|part| part.0 > 0) {
            writeln!(out, "{verb} {}{rest}.", count(number, noun))?;
        }
        Ok(())
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        let Compaction { runs_removed, runs_kept, events_archived, intervals_forgotten, .. } = self.done;
        out.row(["runs_removed", "runs_kept", "events_archived", "intervals_forgotten", "file_bytes"])?;
        out.row([runs_removed, runs_kept, events_archived, intervals_forgotten, self.file_bytes])
    }

    fn asides(&self, format: Format) -> Vec<String> {
        let [before, after] = [self.file_bytes_before, self.file_bytes].map(indicatif::DecimalBytes);
        let size = match self.shrunk {
            true => format!("The file went from {before} to {after}."),
            false => {
                format!("The store is in use, so the file stays at {after}; its free space will be reused.")
            }
        };
        Vec::from_iter((format == Format::Text && !self.dry_run).then_some(size))
    }
}

fn policy(RetentionAnswer { policy, holds, .. }: &RetentionAnswer) -> impl Iterator<Item = [String; 2]> {
    let rest = if policy.namespaces.is_empty() { "all jobs" } else { "all other jobs" };
    let namespaces =
        policy.namespaces.iter().map(|(name, keep)| [format!("jobs in {name}"), keep.to_string()]);
    let general = [rest.into(), policy.keep.as_ref().map_or("all".into(), ToString::to_string)];
    let holds = holds.iter().map(|node| [text::tagged(node), "all (held)".into()]);
    [["runs of", "keep"].map(String::from)].into_iter().chain(namespaces).chain([general]).chain(holds)
}

impl Report for Reply<RetentionAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        text::table(out, policy(self))?;
        match &self.policy.archive {
            Some(folder) => writeln!(out, "\nRuns are archived in {}.", folder.display()),
            None => Ok(()),
        }
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        policy(self).try_for_each(|row| out.row(row))
    }
}
