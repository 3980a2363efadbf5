//! `ingest`, `verify`, `backup` and `export`.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::time::Duration;

use crate::api::print::text::{self, count};
use crate::api::print::{Csv, Report};
use crate::api::{ExportAnswer, Reply, VerifyAnswer};
use crate::formats::Progress;

/// What a load has taken, in words.
pub fn taken(progress: &Progress) -> String {
    let counts = [
        (progress.events, "event"),
        (progress.edges, "edge"),
        (progress.manifests, "manifest"),
        (progress.scripts, "script"),
    ];
    let parts: Vec<_> = counts.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(n, noun)).collect();
    let projects = text::join(progress.projects.iter().map(|name| format!("{name:?}")));
    let projects = if projects.is_empty() { projects } else { format!(" of {projects}") };
    if parts.is_empty() { "nothing".into() } else { parts.join(" and ") + &projects }
}

/// The line that ends a load.
pub struct Loaded<'a> {
    pub progress: &'a Progress,
    pub store: &'a dyn Display,
    pub took: Duration,
}

impl Display for Loaded<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { progress, store, took } = self;
        write!(f, "Loaded {} into {store} in {:.2} s", taken(progress), took.as_secs_f64())?;
        progress.commit.iter().try_for_each(|commit| write!(f, ", up to commit {}", commit.id))?;
        match (progress.rejected, progress.rejects.len() as u64) {
            (0, _) => write!(f, ".")?,
            (all, shown) if all == shown => write!(f, ". Skipped {}.", count(all, "invalid record"))?,
            (all, shown) => {
                write!(f, ". Skipped {}; the first {shown} are above.", count(all, "invalid record"))?
            }
        }
        if progress.warnings > 0 {
            write!(f, " Left out {}.", count(progress.warnings, "bad part"))
        } else {
            Ok(())
        }
    }
}

impl Report for Progress {
    /// The summary is a message, and has gone to standard error.
    fn text(&self, _: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(["events", "edges", "manifests", "rejected", "expired"])?;
        out.row([self.events, self.edges, self.manifests, self.rejected, self.expired])
    }
}

impl Report for Reply<VerifyAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let path = text::printable(&self.path);
        let records = count(self.records, "record");
        writeln!(out, "{path} is sound at commit {}: {records} checked.", self.commit)
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(["path", "commit", "records"])?;
        out.row([self.path.clone(), self.commit.to_string(), self.records.to_string()])
    }
}

impl Report for Reply<ExportAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        text::table(out, self.rows.iter().map(|(file, rows)| [file.clone(), count(rows, "row")]))
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(["file", "rows"])?;
        self.rows.iter().try_for_each(|(file, rows)| out.row([file.clone(), rows.to_string()]))
    }
}
