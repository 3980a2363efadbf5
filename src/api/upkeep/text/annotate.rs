//! The answer of `annotate`.

use std::io::{self, Write};

use crate::api::print::{Csv, Report, text};
use crate::api::{AnnotateAnswer, Reply};

impl Report for Reply<AnnotateAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let ends = [&self.node].into_iter().chain(&self.target).map(text::name);
        let element = Vec::from_iter(ends).join(" -> ");
        let keys = text::join(self.properties.iter().map(|it| &it.key));
        writeln!(out, "Set {} of {element}, in commit {}.", text::printable(&keys), self.commit)
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(["key", "value", "source"])?;
        self.properties.iter().try_for_each(|it| out.row([&it.key, &it.value, &it.source]))
    }
}
