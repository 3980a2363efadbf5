//! What events say about edges, before any rule of time.

use std::collections::BTreeSet;

use lineagedb::Kind;
use lineagedb::runs::Lifecycle;

use super::facets::Feeds;
use super::facts::{Link, Name, Report};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statement {
    pub inputs: BTreeSet<Name>,
    pub outputs: BTreeSet<Name>,
    /// The edges that facets list.
    pub links: BTreeSet<Link>,
    /// What facets list as targets, perhaps with nothing to feed them.
    pub targets: BTreeSet<Name>,
    /// Whether there is a `lineage` facet.
    pub explicit: bool,
    /// The outputs with column lineage.
    pub reported: BTreeSet<Name>,
    /// Each old name, with the new.
    pub renames: BTreeSet<(Name, Name)>,
}

impl Statement {
    pub fn new(report: &Report) -> Self {
        let mut said = Self::default();
        said.add(report);
        said
    }

    pub fn add(&mut self, report: &Report) {
        self.inputs.extend(&report.inputs);
        if report.test {
            return;
        }
        self.explicit |= report.facets.lineage.is_some();
        report.facets.lineage.iter().flatten().for_each(|(target, feeds)| self.list(*target, feeds));
        for &(output, change) in report.outputs.iter().filter(|it| it.1 != Some(Lifecycle::Drop)) {
            self.outputs.insert(output);
            if let Some(previous) = report.facets.of(output).renamed_from.filter(|_| change.is_none()) {
                self.inputs.insert(previous);
                self.renames.insert((previous, output));
            }
            self.add_lineage(report, output);
        }
    }

    fn add_lineage(&mut self, report: &Report, output: Name) {
        let facets = report.facets.of(output);
        if let Some(entry) = &facets.lineage {
            self.explicit = true;
            self.list(output, &entry.inputs);
            let tables = entry.fields.values().flatten().map(|&(column, _)| meant(report, column).table());
            let implied = tables.filter(|&table| entry.inputs.iter().all(|it| it.0 != table));
            self.links.extend(implied.map(|table| Link::direct(table, output)));
        }
        for (field, feeds) in facets.columns() {
            self.reported.insert(output);
            let feeds: Feeds =
                feeds.into_iter().map(|(column, label)| (meant(report, column), label)).collect();
            self.list(output.column(field), &feeds);
            let is_read = |table: &Name| {
                facets.lineage.as_ref().is_none_or(|it| it.fields.is_empty()) && !is_named(report, *table)
            };
            self.inputs.extend(feeds.iter().map(|it| it.0.table()).filter(is_read));
        }
    }

    fn list(&mut self, target: Name, feeds: &Feeds) {
        self.targets.insert(target);
        self.links.extend(feeds.iter().map(|&(source, label)| Link { source, target, label }));
    }

    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.links.iter().map(|link| link.source).chain(self.inputs.union(&self.targets).copied())
    }

    pub fn read(&self) -> BTreeSet<Name> {
        &self.inputs | &datasets(self.links.iter().map(|link| link.source))
    }

    pub fn written(&self) -> BTreeSet<Name> {
        &self.outputs | &datasets(self.links.iter().map(|link| link.target))
    }
}

fn datasets(names: impl Iterator<Item = Name>) -> BTreeSet<Name> {
    names.filter(|name| name.kind == Kind::Dataset).collect()
}

/// The column that column lineage means, though it may spell one of the event's inputs another way.
fn meant(report: &Report, column: Name) -> Name {
    let names = |dataset| report.facets.of(dataset).symlinks(dataset).map(|it| it.other).chain([dataset]);
    let alike = report.inputs.iter().filter(|&&input| names(input).any(|name| name.is_spelling_of(column)));
    match (Vec::from_iter(BTreeSet::from_iter(alike)).as_slice(), column.field) {
        ([input], Some(field)) if !is_named(report, column.table()) => input.column(field),
        _ => column,
    }
}

fn is_named(report: &Report, table: Name) -> bool {
    let names = |dataset| report.facets.of(dataset).symlinks(dataset).map(|it| it.other).chain([dataset]);
    report.datasets().flat_map(names).any(|name| name == table)
}
