//! `naming`.

use std::io::{self, Write};

use super::is_dry_run;
use crate::api::print::text::{self, count};
use crate::api::print::{Csv, Report};
use crate::api::{NameGroup, NamingAnswer, Reply, SetNamingAnswer};

/// Writes a file of rules so that it can be read again.
pub fn file(out: &mut dyn Write, rules: &str) -> io::Result<()> {
    rules.lines().try_for_each(|line| {
        writeln!(out, "{}", Vec::from_iter(line.split('\t').map(text::printable)).join("\t"))
    })
}

pub fn lines(out: &mut Csv<'_>, rules: &str) -> io::Result<()> {
    ["rules"].into_iter().chain(rules.lines()).try_for_each(|line| out.row([line]))
}

impl Report for Reply<NamingAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let none = "# No naming rules. `lineagedb doctor --naming` proposes some.";
        file(out, if self.rules.trim().is_empty() { none } else { &self.rules })
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        lines(out, &self.rules)
    }
}

impl Report for Reply<SetNamingAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        const SHOWN: usize = 50;
        if !self.changed {
            return writeln!(out, "The store has these rules already.");
        }
        let names =
            |groups: &[NameGroup]| count(groups.iter().map(|it| it.names.len()).sum::<usize>(), "name");
        let changes = [
            (
                self.joined.len(),
                format!("list {} under {}", names(&self.joined), count(self.joined.len(), "other")),
            ),
            (self.parted.len(), format!("part {}", names(&self.parted))),
            (self.jobs.len(), format!("change how {} may end edges", count(self.jobs.len(), "job"))),
        ];
        let changes = Vec::from_iter(changes.into_iter().filter(|it| it.0 > 0).map(|it| it.1)).join(", and ");
        let subject = if is_dry_run(self) { "These rules would" } else { "The rules are set. They" };
        writeln!(out, "{subject} {}.", if changes.is_empty() { "change no node" } else { &changes })?;
        for (heading, arrow, groups) in [("Joined:", "←", &self.joined), ("Parted:", "→", &self.parted)] {
            let row = |it: &NameGroup| [it.node.to_string(), arrow.into(), text::ends(&it.names)];
            text::section(out, heading, groups.iter().take(SHOWN).map(row))?;
            text::and_more(out, groups.len(), SHOWN)?;
        }
        text::section(out, "Jobs:", self.jobs.iter().take(SHOWN).map(|job| [job.to_string()]))?;
        text::and_more(out, self.jobs.len(), SHOWN)
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(["change", "namespace", "name", "other_namespace", "other_name"])?;
        for (change, groups) in [("joined", &self.joined), ("parted", &self.parted)] {
            for (node, name) in groups.iter().flat_map(|it| it.names.iter().map(|name| (&it.node, name))) {
                out.row([change, node.namespace(), node.name(), name.namespace(), name.name()])?;
            }
        }
        self.jobs.iter().try_for_each(|job| out.row(["job", job.namespace(), job.name(), "", ""]))
    }
}
