//! Which names are one node, and the name by which it is listed.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{Fact, Name};
use super::overrides::{self, Action};
use super::{projects, rules};

/// The `type` of a symlink, in the order in which names are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameType {
    Table,
    Other,
    Location,
}

/// A dataset's word that `other` is a name of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symlink {
    pub dataset: Name,
    pub other: Name,
    pub other_type: NameType,
}

impl Symlink {
    pub fn split(self) -> Action {
        Action::Split(self.dataset.min(self.other), self.dataset.max(self.other))
    }
}

/// Every name that the facts make known, with the name by which its node is listed.
pub fn listed(facts: &[Fact]) -> BTreeMap<Name, Name> {
    let standing = overrides::standing(facts);
    let is_kept = |it: &Symlink| !standing.contains(&it.split());
    let mut symlinks = Vec::from_iter(facts.iter().flat_map(Fact::symlinks).filter(is_kept));
    let paths = Vec::from_iter(symlinks.iter().filter_map(|it| match it.other_type {
        NameType::Location => Some((it.other, it.dataset, it.split())),
        NameType::Table => Some((it.dataset, it.other, it.split())),
        NameType::Other => None,
    }));
    let is_shared = |path: Name| {
        let tables = BTreeSet::from_iter(paths.iter().filter(|it| it.0 == path).map(|it| it.1.parts()));
        tables.iter().any(|a| tables.iter().any(|b| a != b && a.0 == b.0))
    };
    symlinks.extend(projects::aliases(facts).into_iter().filter(is_kept));
    let apart = Vec::from_iter(paths.iter().filter(|it| is_shared(it.0)).map(|it| it.2));
    symlinks.retain(|it| !apart.contains(&it.split()));
    let rank = |name| {
        let is = |wanted: &NameType| symlinks.iter().any(|it| it.other == name && it.other_type == *wanted);
        [NameType::Location, NameType::Table].into_iter().find(is).unwrap_or(NameType::Other)
    };
    let mut listed = BTreeMap::new();
    // A renamed table gets the columns of the edges that move to it.
    let moved = rules::ends(facts).into_iter().filter(|it| it.field.is_some());
    for name in facts.iter().flat_map(Fact::names).chain(moved).collect::<BTreeSet<_>>() {
        let mut group = BTreeSet::from([name.table()]);
        while let Some(it) =
            symlinks.iter().find(|it| group.contains(&it.dataset) != group.contains(&it.other))
        {
            group.extend([it.dataset, it.other]);
        }
        let table = group.into_iter().min_by_key(|&it| (rank(it), it.parts())).unwrap();
        let node = name.field.map_or(table, |field| table.column(field));
        listed.extend([(name, node), (node, node)]);
    }
    listed
}

/// Takes out the columns that are not, under any name, among the `ends` of claims, if their dataset may have lost a name.
pub fn drop_unclaimed(listed: &mut BTreeMap<Name, Name>, facts: &[Fact], ends: &BTreeSet<Name>) {
    let splits = overrides::standing(facts).into_iter().filter(|it| matches!(it, Action::Split(..)));
    let given =
        facts.iter().flat_map(|it| if let Fact::Manifest(it) = it { it.given_names() } else { vec![] });
    let aliased = given.filter(|(name, table)| name != table).flat_map(<[Name; 2]>::from);
    let split: BTreeSet<_> =
        splits.flat_map(Action::names).chain(aliased).map(|name| listed[&name]).collect();
    let claimed: BTreeSet<_> = ends.iter().map(|name| listed[name]).collect();
    listed.retain(|_, node| node.field.is_none() || !split.contains(&node.table()) || claimed.contains(node));
}
