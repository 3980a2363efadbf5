//! `sql`.

use std::io;
use std::path::{Path, PathBuf};

use crate::api::SqlRequest;
use crate::formats::{Format, Input};

use crate::cli::failure::{Failure, Outcome};
use crate::cli::session::Session;

#[derive(clap::Args)]
pub struct Flags {
    /// The script, or - for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
    #[command(flatten)]
    reading: Reading,
    /// A JSON object from the dotted names of tables to lists of their columns
    #[arg(long, value_name = "FILE.json")]
    tables: Option<PathBuf>,
}

/// How SQL is read.
#[derive(clap::Args)]
pub struct Reading {
    /// The dialect of the SQL: snowflake, bigquery, postgres, redshift, spark, databricks, hive, trino, duckdb,
    /// mysql, tsql, clickhouse, oracle, sqlite or teradata [default: the namespace's, or generic]
    #[arg(long, value_name = "NAME")]
    pub dialect: Option<String>,
    /// The database of a table whose name in the SQL gives none
    #[arg(long, value_name = "NAME")]
    pub database: Option<String>,
    /// The schema of a table whose name in the SQL gives none
    #[arg(long, value_name = "NAME")]
    pub schema: Option<String>,
}

fn read(path: &Path) -> Outcome<String> {
    let input = match path.as_os_str() == "-" {
        true => Input::stream("standard input", io::stdin(), Format::Sql),
        false => Input::file(path, Format::Sql),
    };
    Ok(input.read_text()?)
}

impl Flags {
    pub fn run(self, session: &Session) -> Outcome {
        session.plain()?;
        let mut request = SqlRequest::new(read(&self.path)?);
        Reading { dialect: request.dialect, database: request.database, schema: request.schema } =
            self.reading;
        if let Some(path) = self.tables {
            request.tables = serde_json::from_str(&read(&path)?).map_err(|cause| {
                let form = r#"{"db.schema.table": ["column", ...]}"#;
                Failure::Failed(format!("{}: {cause}; give it the form {form}", path.display()))
            })?;
        }
        let answer = request.run();
        session.print(&answer, &answer.notes)
    }
}
