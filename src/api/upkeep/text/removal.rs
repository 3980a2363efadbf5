//! `unload` and `erase`.

use std::io::{self, Write};

use super::is_dry_run;
use crate::api::print::{Csv, Report, text};
use crate::api::{EraseAnswer, Reply, UnloadAnswer};

impl Report for Reply<UnloadAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let verb = if is_dry_run(self) { "Would take" } else { "Took" };
        if !self.manifests.is_empty() {
            let manifests = text::count(self.manifests.len(), "manifest");
            writeln!(out, "{verb} back {manifests} of {:?}: {}", self.project, text::join(&self.manifests))?;
        }
        if self.facts > 0 || self.manifests.is_empty() {
            writeln!(out, "{verb} back {}.", text::count(self.facts, "fact"))?;
        }
        if self.repeated > 0 {
            writeln!(out, "Another load has brought {} too, which stay.", text::number(self.repeated))?;
        }
        Ok(())
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        if self.manifests.is_empty() {
            out.row(["facts", "repeated"])?;
            return out.row([self.facts, self.repeated]);
        }
        out.row(["project", "time"])?;
        self.manifests.iter().try_for_each(|time| out.row([self.project.clone(), time.to_string()]))
    }
}

impl Report for Reply<EraseAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let verb = if is_dry_run(self) { "Would erase" } else { "Erased" };
        let names = text::count(self.names, "name");
        let values = text::count(self.values, "stored value");
        match &self.node {
            Some(node) => {
                let edges = text::count(self.edge_versions, "edge version");
                writeln!(out, "{verb} {}: {names}, {edges}, and its mention in {values}.", text::name(node))
            }
            None if self.names + self.values == 0 => writeln!(out, "No name or stored value has that text."),
            None => {
                writeln!(out, "{verb} the text from {names} and {values}. In its place is {}.", self.stand_in)
            }
        }
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(["names", "values", "edge_versions"])?;
        out.row([self.names, self.values, self.edge_versions])
    }
}
