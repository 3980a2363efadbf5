//! One file of typed rows.

use std::fs::File;
use std::path::Path;

use super::cell::{Cell, Column};
use super::memory::Table;
use crate::{Error, Result, Time};

/// The files of an [`export`](crate::formats::export).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Layout {
    /// Nodes, edges and runs as CSV, and an edge list that loads into another store.
    #[cfg_attr(not(feature = "parquet"), default)]
    Csv,
    /// The same, with the tables as Parquet. It is the default in a build that has it.
    #[cfg(feature = "parquet")]
    #[default]
    Parquet,
    /// Nodes and edges for Neo4j's bulk importer, and the Cypher for a question about some time.
    Neo4j,
    /// The lineage that holds now, as a file that DataHub's `file` source loads.
    DataHub,
}

macro_rules! cells {
    ($($type:ty => $make:expr,)+) => {
        $(impl<'a> From<$type> for Cell<'a> {
            fn from(value: $type) -> Self {
                $make(value)
            }
        })+
    };
}

cells! {
    i64 => Cell::Number,
    u64 => |it: u64| Cell::Number(it.try_into().unwrap_or(i64::MAX)),
    &'a str => |it: &'a str| Cell::Text(it.into()),
    String => |it: String| Cell::Text(it.into()),
    Time => Cell::Time,
}

/// Adds a row of anything that converts to cells.
macro_rules! row {
    ($sheet:expr, $($value:expr),+ $(,)?) => {
        $sheet.add([$($value.into()),+])
    };
}
pub(super) use row;

pub(super) struct Sheet<const N: usize> {
    pub name: String,
    pub rows: u64,
    sink: Sink,
}

enum Sink {
    Memory(Table),
    Csv(Box<csv::Writer<File>>),
    #[cfg(feature = "parquet")]
    Parquet(Box<super::parquet::Writer>),
}

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn writing<T>(name: &str, action: impl FnOnce() -> Outcome<T>) -> Result<T> {
    action().map_err(|cause| Error::io(format!("write {name}"), cause))
}

impl<const N: usize> Sheet<N> {
    pub fn in_memory(name: &str, columns: [Column; N]) -> Self {
        Self { name: name.into(), rows: 0, sink: Sink::Memory(Table::new(name, &columns)) }
    }

    pub fn create(folder: &Path, name: &str, layout: Layout, columns: [Column; N]) -> Result<Self> {
        let name = format!(
            "{name}.{}",
            if matches!(layout, Layout::Csv | Layout::Neo4j) { "csv" } else { "parquet" }
        );
        let sink = writing(&name, || {
            let file = File::create(folder.join(&name))?;
            #[cfg(feature = "parquet")]
            if layout == Layout::Parquet {
                return Ok(Sink::Parquet(Box::new(super::parquet::Writer::new(file, &columns)?)));
            }
            let mut csv = csv::Writer::from_writer(file);
            csv.write_record(columns.map(|(heading, _)| heading))?;
            Ok(Sink::Csv(Box::new(csv)))
        })?;
        Ok(Self { name, rows: 0, sink })
    }

    pub fn add(&mut self, cells: [Cell<'_>; N]) -> Result<()> {
        self.rows += 1;
        let text = |cell| match cell {
            Cell::Null => String::new(),
            Cell::Number(number) => number.to_string(),
            Cell::Text(text) => text.into_owned(),
            Cell::Time(time) => time.to_string(),
        };
        writing(&self.name, || match &mut self.sink {
            Sink::Memory(table) => {
                table.add(cells);
                Ok(())
            }
            Sink::Csv(csv) => Ok(csv.write_record(cells.map(text))?),
            #[cfg(feature = "parquet")]
            Sink::Parquet(parquet) => Ok(parquet.add(cells)?),
        })
    }

    /// Gives the table, if it is in no file.
    pub fn finish(self) -> Result<Option<Table>> {
        writing(&self.name, || {
            match self.sink {
                Sink::Memory(table) => return Ok(Some(table)),
                Sink::Csv(mut csv) => csv.flush()?,
                #[cfg(feature = "parquet")]
                Sink::Parquet(parquet) => parquet.finish()?,
            }
            Ok(None)
        })
    }
}
