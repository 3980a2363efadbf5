//! What a caller knows of the tables that a script may name.

use std::collections::BTreeMap;

use super::Table;

/// Tables that are found by name in any case.
#[derive(Debug, Default)]
pub(crate) struct Tables {
    /// By the name in lower case and backwards, so that those which end alike lie together, and then by the name.
    by_ending: BTreeMap<String, BTreeMap<String, Table>>,
}

impl Tables {
    /// Adds a table, or replaces the one of that name.
    pub fn insert(&mut self, table: Table) {
        self.by_ending.entry(backwards(&table.name)).or_default().insert(table.name.clone(), table);
    }

    /// The table of that name, or the only one whose name differs from it in case alone.
    pub fn named(&self, name: &str) -> Option<&Table> {
        let alike = self.by_ending.get(&backwards(name))?;
        alike.get(name).or_else(|| only(alike.values()))
    }

    /// Failing that, the only one whose name has more or fewer of the leading parts.
    pub fn nearest(&self, name: &str) -> Option<&Table> {
        const SEPARATORS: [char; 2] = ['.', '/'];
        self.named(name).or_else(|| {
            let key = backwards(name);
            let shorter = key.match_indices(SEPARATORS).filter_map(|(at, _)| self.by_ending.get(&key[..at]));
            let longer = SEPARATORS.into_iter().flat_map(|separator| {
                let start = format!("{key}{separator}");
                let later = self.by_ending.range(start.clone()..);
                later.take_while(move |(other, _)| other.starts_with(&start)).map(|(_, alike)| alike)
            });
            only(shorter.chain(longer).flat_map(BTreeMap::values))
        })
    }
}

impl FromIterator<Table> for Tables {
    fn from_iter<I: IntoIterator<Item = Table>>(tables: I) -> Self {
        let mut all = Self::default();
        tables.into_iter().for_each(|table| all.insert(table));
        all
    }
}

fn backwards(name: &str) -> String {
    name.to_lowercase().chars().rev().collect()
}

pub(super) fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}
