//! What a caller knows of the tables that a script may name.

use foldhash::HashMap;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Table {
    /// Its dotted name, as the lineage is to spell it.
    pub name: String,
    pub columns: Vec<String>,
    /// Whether those are all of its columns, in their order.
    pub is_complete: bool,
}

/// Tables that are found by name in any case.
#[derive(Debug, Default)]
pub(crate) struct Tables {
    /// By the last part of the name, in lower case.
    by_last_part: HashMap<String, Vec<Table>>,
}

impl Tables {
    /// Adds a table, or replaces the one of that name.
    pub fn insert(&mut self, table: Table) {
        let namesakes = self.by_last_part.entry(last_part(&table.name)).or_default();
        namesakes.retain(|it| it.name != table.name);
        namesakes.push(table);
    }

    /// The table of that name, or the only one whose name differs from it in case alone.
    pub fn named(&self, name: &str) -> Option<&Table> {
        let lower = name.to_lowercase();
        self.only(name, |it| it == name).or_else(|| self.only(name, |it| it.to_lowercase() == lower))
    }

    /// Failing that, the only one whose name has more or fewer of the leading parts.
    pub fn nearest(&self, name: &str) -> Option<&Table> {
        let lower = name.to_lowercase();
        let ends =
            |long: &str, short: &str| long.strip_suffix(short).is_some_and(|it| it.ends_with(['.', '/']));
        self.named(name).or_else(|| {
            self.only(name, |it| {
                let it = it.to_lowercase();
                ends(&it, &lower) || ends(&lower, &it)
            })
        })
    }

    fn only(&self, name: &str, fits: impl Fn(&str) -> bool) -> Option<&Table> {
        let mut found = self.by_last_part.get(&last_part(name))?.iter().filter(|it| fits(&it.name));
        found.next().filter(|_| found.next().is_none())
    }
}

impl FromIterator<Table> for Tables {
    fn from_iter<I: IntoIterator<Item = Table>>(tables: I) -> Self {
        let mut all = Self::default();
        tables.into_iter().for_each(|table| all.insert(table));
        all
    }
}

fn last_part(name: &str) -> String {
    name.rsplit(['.', '/']).next().unwrap_or(name).to_lowercase()
}
