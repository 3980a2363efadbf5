//! The dialects, and where they differ in what a name means.

use std::borrow::Cow;

#[cfg(feature = "sql")]
use sqlparser::dialect as grammars;

use crate::model::{Note, NoteCode};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dialect {
    #[default]
    Generic,
    BigQuery,
    ClickHouse,
    Databricks,
    DuckDb,
    Hive,
    MySql,
    Oracle,
    Postgres,
    Redshift,
    Snowflake,
    Spark,
    Sqlite,
    Teradata,
    Trino,
    TSql,
}

/// Each dialect under its own name, then under those of the engines and adapters that speak it.
const NAMES: [(Dialect, &[&str]); 16] = [
    (Dialect::Generic, &["generic", "ansi", "dremio", "flink"]),
    (Dialect::BigQuery, &["bigquery", "googlesql"]),
    (Dialect::ClickHouse, &["clickhouse"]),
    (Dialect::Databricks, &["databricks"]),
    (Dialect::DuckDb, &["duckdb", "motherduck"]),
    (Dialect::Hive, &["hive", "impala"]),
    (Dialect::MySql, &["mysql", "mariadb", "tidb", "singlestore", "starrocks", "doris"]),
    (Dialect::Oracle, &["oracle", "db2", "exasol"]),
    (Dialect::Postgres, &["postgres", "postgresql", "greenplum", "materialize", "vertica", "cockroachdb"]),
    (Dialect::Redshift, &["redshift"]),
    (Dialect::Snowflake, &["snowflake"]),
    (Dialect::Spark, &["spark", "sparksql", "glue"]),
    (Dialect::Sqlite, &["sqlite"]),
    (Dialect::Teradata, &["teradata"]),
    (Dialect::Trino, &["trino", "presto", "athena", "awsathena"]),
    (Dialect::TSql, &["tsql", "t-sql", "mssql", "sqlserver", "synapse", "fabric"]),
];

impl Dialect {
    pub fn named(name: &str) -> Option<Self> {
        let has_name = |names: &[&str]| names.iter().any(|it| it.eq_ignore_ascii_case(name));
        NAMES.iter().find(|(_, names)| has_name(names)).map(|&(dialect, _)| dialect)
    }

    /// The dialect with the most similar name, or the generic one if none is close.
    fn nearest(name: &str) -> Self {
        let name = name.to_lowercase();
        let all = NAMES.iter().flat_map(|(dialect, names)| names.iter().map(move |it| (*dialect, it)));
        let scored = all.map(|(dialect, it)| (strsim::jaro_winkler(it, &name), dialect));
        let best = scored.filter(|(score, _)| *score >= 0.85).max_by(|a, b| a.0.total_cmp(&b.0));
        best.map_or(Self::Generic, |(_, dialect)| dialect)
    }

    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(dialect, _)| *dialect == self).map_or("generic", |(_, names)| names[0])
    }

    #[cfg(feature = "sql")]
    pub(super) fn grammar(self) -> &'static dyn grammars::Dialect {
        match self {
            Self::Generic => &grammars::GenericDialect,
            Self::BigQuery => &grammars::BigQueryDialect,
            Self::ClickHouse => &grammars::ClickHouseDialect {},
            Self::Databricks => &grammars::DatabricksDialect,
            // sqlparser has none for Trino. DuckDB's has its quotes and its lambdas.
            Self::DuckDb | Self::Trino => &grammars::DuckDbDialect,
            Self::Hive | Self::Spark => &grammars::SparkSqlDialect,
            Self::MySql => &grammars::MySqlDialect {},
            Self::Oracle => &grammars::OracleDialect,
            Self::Postgres => &grammars::PostgreSqlDialect {},
            Self::Redshift => &grammars::RedshiftSqlDialect {},
            Self::Snowflake => &grammars::SnowflakeDialect,
            Self::Sqlite => &grammars::SQLiteDialect {},
            Self::Teradata => &grammars::TeradataDialect,
            Self::TSql => &grammars::MsSqlDialect {},
        }
    }

    /// A name as the engine's catalog would have it.
    pub(super) fn fold(self, name: &str, is_quoted: bool) -> Cow<'_, str> {
        match self {
            Self::BigQuery | Self::ClickHouse | Self::MySql => name.into(),
            _ if self.folds_up() && !is_quoted => name.to_uppercase().into(),
            Self::Databricks | Self::Hive | Self::Redshift | Self::Spark | Self::Trino => lower(name),
            _ if is_quoted => name.into(),
            _ => lower(name),
        }
    }

    /// The dialect of a name, with a note if that is only the nearest.
    pub fn choose(name: Option<&str>) -> (Self, Option<Note>) {
        let Some(name) = name else { return (Self::Generic, None) };
        if let Some(dialect) = Self::named(name) {
            return (dialect, None);
        }
        let dialect = Self::nearest(name);
        let text = format!("There is no dialect {name:?}, so the SQL was read as {}.", dialect.name());
        (dialect, Some(Note::new(NoteCode::UnknownDialect, text)))
    }

    /// The dialect of the engine that a namespace such as `postgres://host` names.
    pub fn of_namespace(namespace: &str) -> Option<Self> {
        Self::named(namespace.split(':').next()?)
    }

    /// Whether a name without quotes is in upper case.
    pub fn folds_up(self) -> bool {
        matches!(self, Self::Snowflake | Self::Oracle)
    }

    /// Whether two tables can have names that differ only in case.
    pub(super) fn tells_case_apart(self) -> bool {
        use Dialect::{BigQuery, ClickHouse, MySql, Oracle, Postgres, Snowflake};
        matches!(self, BigQuery | ClickHouse | MySql | Oracle | Postgres | Snowflake)
    }

    /// Whether a select list, and the WHERE after it, can use an alias from that list.
    pub(super) fn has_lateral_aliases(self) -> bool {
        use Dialect::{BigQuery, Hive, MySql, Oracle, Postgres, TSql, Trino};
        !matches!(self, BigQuery | Hive | MySql | Oracle | Postgres | TSql | Trino)
    }

    /// Whether a CTE can read itself without the word RECURSIVE.
    pub(super) fn recurses_unasked(self) -> bool {
        matches!(self, Self::Generic | Self::Oracle | Self::Snowflake | Self::Sqlite | Self::TSql)
    }

    /// Whether the alias of a table, alone, stands for its whole row.
    pub(super) fn has_row_values(self) -> bool {
        matches!(self, Self::BigQuery | Self::DuckDb | Self::Generic | Self::Postgres)
    }

    /// Whether a full name is `database.table`, with no schema between.
    pub(super) fn has_two_part_names(self) -> bool {
        matches!(self, Self::ClickHouse | Self::Hive | Self::MySql | Self::Teradata)
    }
}

fn lower(name: &str) -> Cow<'_, str> {
    if name.chars().any(char::is_uppercase) { name.to_lowercase().into() } else { name.into() }
}

/// Of the namespaces of an event's datasets, the first that is not one of files, or else the first.
pub(super) fn namespace_of_tables<'a>(namespaces: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    namespaces.min_by_key(|it| crate::naming::has_no_tables(it))
}
