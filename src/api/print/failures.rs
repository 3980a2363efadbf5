//! Failed tests and failed runs, wherever they are shown.

use std::io::{self, Write};

use super::text;
use crate::model::Run;
use crate::query::FailedTest;
use crate::words::first_line;

pub fn tests(out: &mut dyn Write, tests: &[FailedTest]) -> io::Result<()> {
    let rows = tests.iter().map(|it| {
        let tested = it.column.iter().fold(it.dataset.clone(), |dataset, column| dataset.with_column(column));
        let test = it.test.clone() + if it.warning { " (a warning)" } else { "" };
        [text::name(&tested), test, it.time.to_string(), text::or_blank(it.job.as_ref().map(text::name))]
    });
    text::section(out, "Failed tests:", rows)
}

pub fn runs<'a>(out: &mut dyn Write, runs: impl Iterator<Item = &'a Run>) -> io::Result<()> {
    let rows = runs.map(|run| {
        let error = text::or_blank(run.error.as_deref().map(first_line));
        [text::name(&run.job), run.last_seen.to_string(), run.id.clone(), error]
    });
    text::section(out, "Failed or stopped:", rows)
}
