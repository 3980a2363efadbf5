//! `sql`, which needs no store.

#[cfg(feature = "_operations")]
mod text;

use std::collections::BTreeMap;

use super::request::{answer, request};
use crate::model::{Note, NoteCode};
use crate::sql::{self, Dialect, Flow, Input, Output, Settings, Table, Tables};

request! {
    /// Works out the lineage of a script of SQL. It needs no store.
    SqlRequest {
        required {
            /// The script.
            text: String,
        }
        /// One of snowflake, bigquery, postgres, redshift, spark, databricks, hive, trino, duckdb, mysql, tsql,
        /// clickhouse, oracle, sqlite and teradata; generic by default.
        pub dialect: Option<String>,
        /// The database of a table whose name gives none.
        pub database: Option<String>,
        /// The schema of a table whose name gives none.
        pub schema: Option<String>,
        /// The dotted names of tables, each with all of its columns in order.
        pub tables: BTreeMap<String, Vec<String>>,
    }
}

answer! {
    /// The lineage of a script. Temporary tables that it reads back are seen through.
    pub struct SqlAnswer {
        /// The tables that it reads, in order.
        pub reads: Vec<String>,
        /// Those that it makes, changes or drops.
        pub writes: Vec<String>,
        /// The locations of the files that it reads.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub reads_files: Vec<String>,
        /// Those of the files that it writes.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub writes_files: Vec<String>,
        /// The edges between columns, statement by statement.
        pub columns: Vec<SqlEdge>,
        /// The columns without which it would fail or give other columns, as table#column, whether or not
        /// they reach a result.
        pub uses: Vec<String>,
        /// What could not be worked out, with its place.
        pub notes: Vec<Note>,
    }

    /// How one column bears on another.
    #[derive(Eq, Hash)]
    pub struct SqlEdge {
        /// The table that is read.
        pub source_table: String,
        /// Its column.
        pub source_column: String,
        /// None for a bare SELECT.
        pub target_table: Option<String>,
        /// None if the source decides which rows there are, and so bears on every column.
        pub target_column: Option<String>,
        /// OpenLineage's subtype. IDENTITY, TRANSFORMATION and AGGREGATION are direct. CONDITIONAL, WINDOW,
        /// FILTER, JOIN, GROUP_BY and SORT are indirect.
        pub transformation: &'static str,
        /// Whether the values are hashed or counted on every way to the target.
        pub masked: bool,
        /// The last expression on the way to the target that is more than a name.
        pub expression: Option<String>,
    }
}

impl SqlRequest {
    /// Reads the script. What cannot be read is in the answer's notes.
    ///
    /// ```
    /// use lineagedb::api::SqlRequest;
    ///
    /// let answer = SqlRequest::new("create view paid as select id from orders where status = 'paid'").run();
    /// # #[cfg(feature = "sql")]
    /// assert_eq!(answer.uses, ["orders#id", "orders#status"]);
    /// ```
    pub fn run(&self) -> SqlAnswer {
        let (dialect, note) = Dialect::choose(self.dialect.as_deref());
        let table = |(name, columns): (&String, &Vec<String>)| Table {
            families: Vec::new(),
            name: name.clone(),
            columns: columns.clone(),
            is_complete: true,
        };
        let tables: Tables = self.tables.iter().map(table).collect();
        let settings = Settings {
            dialect,
            database: self.database.clone(),
            schema: self.schema.clone(),
            ..Settings::default()
        };
        let lineage =
            sql::read(&crate::secrets::sql(&self.text), &settings, &|name| tables.named(name).cloned());

        let mut seen = foldhash::HashSet::default();
        let doubts = lineage.doubts.iter().map(|it| Note::new(NoteCode::SqlUnknown, format!("At {it}.")));
        let [(reads_files, reads), (writes_files, writes)] =
            [lineage.reads(), lineage.writes()].map(|names| {
                names.into_iter().map(String::from).partition(|it| crate::naming::at_location(it).is_some())
            });
        SqlAnswer {
            reads,
            writes,
            reads_files,
            writes_files,
            columns: lineage.flows.iter().flat_map(edges).filter(|it| seen.insert(it.clone())).collect(),
            uses: lineage.uses.iter().map(|it| format!("{}#{}", it.table, it.name)).collect(),
            notes: note.into_iter().chain(doubts).collect(),
        }
    }
}

fn edges(flow: &Flow) -> impl Iterator<Item = SqlEdge> {
    let edge = |input: &Input, output: Option<&Output>| SqlEdge {
        source_table: input.column.table.to_string(),
        source_column: input.column.name.to_string(),
        target_table: flow.target.as_deref().map(String::from),
        target_column: output.map(|it| it.name.to_string()),
        transformation: input.role.subtype(),
        masked: input.is_masked,
        expression: output.and_then(|it| it.expression.as_deref()).map(String::from),
    };
    let values = flow
        .columns
        .iter()
        .flat_map(move |output| output.inputs.iter().map(move |it| edge(it, Some(output))));
    values.chain(flow.rows.iter().map(move |it| edge(it, None)))
}
