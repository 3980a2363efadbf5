//! The tables that a script leaves under another name.

use std::collections::BTreeMap;

use super::{Dialect, Effect, Lineage};
use crate::model::{Facet, Meaning};

/// What becomes of the views of a table that is renamed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Binding {
    /// They read whatever has the old name.
    #[default]
    ByName,
    /// They go on reading the table.
    ByTable,
}

impl Binding {
    pub fn of(dialect: Dialect) -> Self {
        match dialect {
            Dialect::Postgres | Dialect::Redshift | Dialect::Sqlite => Self::ByTable,
            _ => Self::ByName,
        }
    }

    /// What a rename is observed with.
    pub fn to_facet(self) -> Facet {
        let json = format!(r#"{{"keepsViews":{}}}"#, self == Self::ByTable);
        Facet::with_meaning("renamed", json, Meaning::None)
    }
}

impl Lineage {
    /// The name that each had at first, by its last.
    pub fn renames(&self) -> BTreeMap<&str, &str> {
        let mut renames = BTreeMap::new();
        for flow in self.flows.iter().filter(|it| it.has_run) {
            match (flow.effect, &flow.sources[..], flow.target.as_deref()) {
                (Effect::Rename, [from], Some(to)) => {
                    let first = renames.remove(&**from).unwrap_or(&**from);
                    renames.insert(to, first);
                }
                (Effect::Drop, _, Some(table)) => _ = renames.remove(table),
                _ => {}
            }
        }
        renames.retain(|to, from| to != from);
        renames
    }
}
