//! The script that gives DuckDB a view of each file.

use std::fmt::Write;

use super::cell::Type;
use super::exporter::Exporter;
use super::memory::AS_OF;
use crate::Result;

impl Exporter<'_> {
    pub(super) fn views(&self) -> Result<()> {
        let mut script = "-- For DuckDB. In this folder: duckdb -init views.sql\n".to_owned();
        for (file, columns) in &self.files {
            let (table, form) = file.split_once('.').unwrap_or_default();
            let types = columns.iter().map(|(name, kind)| match kind {
                Type::Number => format!("'{name}': 'BIGINT'"),
                Type::Text => format!("'{name}': 'VARCHAR'"),
                Type::Time => format!("'{name}': 'TIMESTAMPTZ'"),
            });
            let source = match form {
                "csv" => format!(
                    r#"read_csv('{file}', auto_detect = false, header = true, escape = '"', columns = {{{}}})"#,
                    crate::words::join(types)
                ),
                _ => format!("'{file}'"),
            };
            _ = writeln!(script, "CREATE OR REPLACE VIEW \"{table}\" AS FROM {source};");
        }
        self.write_file("views.sql", &(script + AS_OF))
    }
}
