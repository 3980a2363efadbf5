//! The lineage of a script.

use std::io::{self, Write};

use crate::api::print::{Csv, Report, text};
use crate::api::{SqlAnswer, SqlEdge};

impl Report for SqlAnswer {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let none = if self.notes.is_empty() { "no table" } else { "no table that is known" };
        let list = |tables: &[String]| if tables.is_empty() { none.into() } else { text::join(tables) };
        let [reads, writes] =
            [[&self.reads[..], &self.reads_files].concat(), [&self.writes[..], &self.writes_files].concat()];
        text::properties(out, [("reads", list(&reads)), ("writes", list(&writes))])?;
        let row = |it: &SqlEdge| {
            let target = match (&it.target_table, &it.target_column) {
                (Some(table), Some(column)) => format!("{table}#{column}"),
                (Some(table), None) => format!("rows of {table}"),
                (None, column) => column.clone().unwrap_or_else(|| "rows".into()),
            };
            let how =
                it.transformation.to_lowercase().replace('_', " ") + if it.masked { ", masked" } else { "" };
            [
                target,
                format!("{}#{}", it.source_table, it.source_column),
                how,
                text::or_blank(it.expression.as_ref()),
            ]
        };
        text::headed(out, ["target", "source", "how", "expression"], self.columns.iter().map(row))
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row([
            "source_table",
            "source_column",
            "target_table",
            "target_column",
            "transformation",
            "masked",
            "expression",
        ])?;
        self.columns.iter().try_for_each(|it| {
            let [table, column, expression] =
                [&it.target_table, &it.target_column, &it.expression].map(|it| text::or_blank(it.as_ref()));
            out.row([
                &it.source_table,
                &it.source_column,
                &table,
                &column,
                it.transformation,
                &it.masked.to_string(),
                &expression,
            ])
        })
    }
}
