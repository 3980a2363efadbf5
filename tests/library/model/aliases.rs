//! Which names are one node, and the name by which it is listed.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{Fact, Name};
use super::overrides::{self, Action};

/// A dataset's word that `other` is a name of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symlink {
    pub dataset: Name,
    pub other: Name,
    pub is_table: bool,
}

impl Symlink {
    pub fn split(self) -> Action {
        Action::Split(self.dataset.min(self.other), self.dataset.max(self.other))
    }
}

/// Every name that the facts make known, with the name by which its node is listed.
pub fn listed(facts: &[Fact]) -> BTreeMap<Name, Name> {
    let standing = overrides::standing(facts);
    let symlinks = facts.iter().flat_map(Fact::symlinks).filter(|it| !standing.contains(&it.split()));
    let symlinks = Vec::from_iter(symlinks);
    let is_table = |name| symlinks.iter().any(|it| it.is_table && it.other == name);
    let mut listed = BTreeMap::new();
    for name in facts.iter().flat_map(Fact::names).collect::<BTreeSet<_>>() {
        let mut group = BTreeSet::from([name.table()]);
        while let Some(it) =
            symlinks.iter().find(|it| group.contains(&it.dataset) != group.contains(&it.other))
        {
            group.extend([it.dataset, it.other]);
        }
        let table = group.into_iter().min_by_key(|&it| (!is_table(it), it.parts())).unwrap();
        let node = name.field.map_or(table, |field| table.column(field));
        listed.extend([(name, node), (node, node)]);
    }
    listed
}

/// Takes out the columns of split datasets that are not, under any name, among the `ends` of claims.
pub fn drop_unclaimed(listed: &mut BTreeMap<Name, Name>, facts: &[Fact], ends: &BTreeSet<Name>) {
    let splits = overrides::standing(facts).into_iter().filter(|it| matches!(it, Action::Split(..)));
    let split: BTreeSet<_> = splits.flat_map(Action::names).map(|name| listed[&name]).collect();
    let claimed: BTreeSet<_> = ends.iter().map(|name| listed[name]).collect();
    listed.retain(|_, node| node.field.is_none() || !split.contains(&node.table()) || claimed.contains(node));
}
