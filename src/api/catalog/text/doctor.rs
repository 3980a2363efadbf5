//! `doctor`.

use std::io::{self, Write};

use crate::api::print::text::{self, printable};
use crate::api::print::{Csv, Format, Report, failures};
use crate::api::upkeep::text::naming;
use crate::api::{DoctorAnswer, FindingCode, Reply};

fn code(code: FindingCode) -> String {
    serde_json::to_value(code).ok().and_then(|it| it.as_str().map(String::from)).unwrap_or_default()
}

impl Report for Reply<DoctorAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let total = self.counts.values().sum::<usize>();
        writeln!(out, "{}.", if total == 0 { "No findings".into() } else { text::count(total, "finding") })?;
        for (&kind, &count) in &self.counts {
            writeln!(
                out,
                "\n{} ({})\n",
                text::capital(code(kind).replace('_', " ").replace("look alike", "look-alikes")),
                text::number(count)
            )?;
            let findings = Vec::from_iter(self.findings.iter().filter(|it| it.code == kind));
            for alike in findings.chunk_by(|a, b| a.remedy == b.remedy) {
                alike.iter().try_for_each(|it| writeln!(out, "  {}", printable(&it.text)))?;
                writeln!(out, "  → {}", printable(&alike[0].remedy))?;
            }
            if count > findings.len() {
                writeln!(out, "  and {} more; raise --limit", text::number(count - findings.len()))?;
            }
        }
        failures::tests(out, &self.failed_tests)?;
        if self.findings.iter().any(|it| it.mended_by_rules) {
            let advice = "To mend what naming rules can: lineagedb doctor --naming > naming.toml, read the file, and lineagedb naming naming.toml";
            writeln!(out, "\n{advice}")?;
        }
        Ok(())
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(["code", "nodes", "count", "text", "remedy"])?;
        self.findings.iter().try_for_each(|it| {
            out.row([
                code(it.code),
                text::join(&it.nodes),
                it.count.to_string(),
                it.text.clone(),
                it.remedy.clone(),
            ])
        })
    }

    fn asides(&self, format: Format) -> Vec<String> {
        let more = self.counts.values().sum::<usize>() - self.findings.len();
        Vec::from_iter(
            (more > 0 && format != Format::Text)
                .then(|| format!("There are {} more; raise --limit", text::number(more))),
        )
    }
}

/// Only the rules that the doctor proposes.
#[derive(serde::Serialize)]
pub struct Prescription<'a>(pub &'a Reply<DoctorAnswer>);

impl Report for Prescription<'_> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        naming::file(out, &self.0.naming)
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        naming::lines(out, &self.0.naming)
    }
}
