//! The tables of an export with no files, for Python.

#![allow(missing_docs, reason = "it is public only for the Python package")]

use super::cell::{Cell, Column, Type};
use super::exporter::Exporter;
use super::sheet::Layout;
use crate::{Cancel, Result, Snapshot};

/// The macros that give each table as of a time, in DuckDB's SQL.
pub const AS_OF: &str = include_str!("as_of.sql");

pub struct Table {
    pub name: String,
    pub columns: Vec<(&'static str, Values)>,
}

pub enum Values {
    Numbers(Vec<Option<i64>>),
    Texts(Vec<Option<String>>),
    /// Microseconds in UTC.
    Times(Vec<Option<i64>>),
}

impl Table {
    pub(super) fn new(name: &str, columns: &[Column]) -> Self {
        let empty = |&(name, kind): &Column| match kind {
            Type::Number => (name, Values::Numbers(Vec::new())),
            Type::Text => (name, Values::Texts(Vec::new())),
            Type::Time => (name, Values::Times(Vec::new())),
        };
        Self { name: name.into(), columns: columns.iter().map(empty).collect() }
    }

    pub(super) fn add<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) {
        for ((_, values), cell) in self.columns.iter_mut().zip(cells) {
            match (values, cell) {
                (Values::Numbers(all), Cell::Number(number)) => all.push(Some(number)),
                (Values::Texts(all), Cell::Text(text)) => all.push(Some(text.into_owned())),
                (Values::Times(all), Cell::Time(time)) => all.push(Some(time.as_micros())),
                (Values::Numbers(all) | Values::Times(all), _) => all.push(None),
                (Values::Texts(all), _) => all.push(None),
            }
        }
    }
}

/// The tables with these names, or all if there are none.
///
/// # Errors
/// As for [`export`](crate::formats::export), and if there is no table of some name.
pub fn tables(snapshot: &Snapshot, names: &[String], cancel: &Cancel) -> Result<Vec<Table>> {
    let mut exporter = Exporter::new(snapshot, None, cancel)?;
    exporter.tables(Layout::default(), names)?;
    exporter.kept.retain(|it| names.is_empty() || names.contains(&it.name));
    Ok(exporter.kept)
}
