//! The answer of `fold`.

use std::io::{self, Write};

use crate::api::print::{Csv, Report};
use crate::api::{FoldAnswer, Reply};

impl Report for Reply<FoldAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "All events are committed, up to commit {}.", self.commit)
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(["commit", "time"])?;
        out.row([self.commit.to_string(), self.commit_time.to_string()])
    }
}
