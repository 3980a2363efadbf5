//! What the earlier queries of a log have left in each session: a database in use, and temporary tables.
//!
//! A temporary table is no dataset. A query that names one is read after the statements that made it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use crate::model::Time;
use crate::sql::Lineage;

/// The most text that is kept for one temporary table. Past that, only its sources are.
const MAX_TEXT: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Session {
    /// The database and the schema, once a query has set them.
    pub scope: Option<[Option<String>; 2]>,
    tables: BTreeMap<Arc<str>, Temporary>,
    count: u64,
}

pub(super) struct Temporary {
    steps: Vec<Rc<Step>>,
    pub sources: Vec<Arc<str>>,
    /// When it was last written.
    pub written: Time,
    pub is_read: bool,
}

/// A statement that wrote a temporary table.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Step {
    number: u64,
    pub began: Time,
    /// The same for texts that differ only in literals.
    shape: u64,
    text: String,
}

/// The statements that a query rests on, in order.
#[derive(Default)]
pub(super) struct Earlier {
    steps: BTreeSet<Rc<Step>>,
    tables: Vec<Arc<str>>,
}

impl Earlier {
    pub fn text(&self) -> Option<String> {
        let texts = Vec::from_iter(self.steps.iter().map(|it| it.text.as_str()));
        (!texts.is_empty()).then(|| texts.join("\n;\n"))
    }

    /// When the first of them began to read.
    pub fn began(&self) -> Option<Time> {
        self.steps.iter().map(|it| it.began).min()
    }
}

impl Session {
    /// `alone` is the query as it reads with no earlier statement.
    pub fn before(&self, alone: &Lineage) -> Earlier {
        let mut earlier = Earlier::default();
        for (name, table) in alone.named.iter().filter_map(|it| self.tables.get_key_value(it)) {
            earlier.steps.extend(table.steps.iter().cloned());
            earlier.tables.push(name.clone());
        }
        earlier
    }

    /// Takes a query that has completed, from `began` to `time`.
    pub fn take(
        &mut self,
        earlier: Earlier,
        lineage: &Lineage,
        text: &str,
        shape: u64,
        [began, time]: [Time; 2],
    ) {
        self.scope = lineage.scope.clone().or(self.scope.take());
        self.count += 1;
        for name in earlier.tables.iter().filter(|it| !lineage.temporary.contains_key(*it)) {
            self.tables.remove(name);
        }
        let mut steps = Vec::from_iter(earlier.steps);
        if steps.iter().all(|it| it.shape != shape) {
            steps.push(Rc::new(Step { number: self.count, began, shape, text: text.into() }));
        }
        for (name, table) in &lineage.temporary {
            if table.is_written {
                let steps = if steps.iter().map(|it| it.text.len()).sum::<usize>() > MAX_TEXT {
                    vec![self.summary(name, &table.sources, &steps)]
                } else {
                    steps.clone()
                };
                self.tables.insert(
                    name.clone(),
                    Temporary { steps, sources: table.sources.clone(), written: time, is_read: false },
                );
            } else if let Some(known) = self.tables.get_mut(name) {
                known.is_read |= table.is_read;
            }
        }
    }

    /// One statement that gives a table the same sources as some `steps`.
    fn summary(&self, name: &str, sources: &[Arc<str>], steps: &[Rc<Step>]) -> Rc<Step> {
        let query = if sources.is_empty() {
            "(unknown int)".into()
        } else {
            format!("as select * from {}", sources.join(", "))
        };
        let began = steps.iter().map(|it| it.began).min().unwrap_or(Time::MIN);
        Rc::new(Step {
            number: self.count,
            began,
            shape: self.count,
            text: format!("create temporary table {name} {query}"),
        })
    }

    /// Those that nothing has read. The next part of the log may.
    pub fn unread(self) -> impl Iterator<Item = (Arc<str>, Temporary)> {
        self.tables.into_iter().filter(|(_, table)| !table.is_read && !table.sources.is_empty())
    }
}
