//! One result, in any of the formats.

use std::collections::BTreeSet;
use std::io::{self, Write};

use lineagedb::formats::{Drawing, printable, write_json};
use lineagedb::{Node, NodeRef, NoteCode};
use serde::Serialize;

use super::text;
use crate::failure::{Failure, Outcome};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Csv,
    Dot,
    Mermaid,
    /// For lists of nodes: their names for `dbt build -s`
    Dbt,
    /// For `check`
    Markdown,
    /// For `export`
    Parquet,
    /// For `export`
    Neo4j,
}

impl Format {
    pub fn is_drawing(self) -> bool {
        matches!(self, Self::Dot | Self::Mermaid)
    }

    pub fn require_plain(self) -> Outcome {
        if matches!(self, Self::Text | Self::Json | Self::Csv) { Ok(()) } else { Err(unfit()) }
    }
}

fn unfit() -> Failure {
    Failure::Usage(
        "this command has no graph, comment or files to write in that form; use --format text, json or csv"
            .into(),
    )
}

/// The result of a command. Its serialized form is the JSON output.
pub trait Report: Serialize {
    fn text(&self, out: &mut dyn Write) -> io::Result<()>;

    /// The header, and then the rows.
    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()>;

    fn drawing(&self) -> Option<Drawing<'_>> {
        None
    }

    fn markdown(&self, _notes: &[(NoteCode, String)]) -> Option<String> {
        None
    }

    /// What selects its nodes in dbt.
    fn dbt(&self) -> Option<BTreeSet<&str>> {
        None
    }

    /// What to tell beside the answer, as a format has no room for it.
    fn asides(&self, _: Format) -> Vec<String> {
        Vec::new()
    }
}

pub fn stdout() -> impl Write {
    io::BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

/// Whether a note is about the request or the store, rather than a doubt that should stay with the text.
fn is_advice(code: NoteCode) -> bool {
    use NoteCode::*;
    matches!(
        code,
        AllFiltered
            | ColumnLineageMissing
            | UpstreamChanged
            | OwnEdgesOnly
            | HistoryForgotten
            | WindowMayBeShort
            | DryRun
            | StillHasEdges
            | StillJoined
            | StoredPolicy
            | InexactRows
            | WrongCount
    )
}

pub fn write(
    report: &impl Report,
    mut notes: Vec<(NoteCode, String)>,
    format: Format,
    mut out: &mut dyn Write,
) -> Outcome {
    match format {
        Format::Text => {
            report.text(&mut out)?;
            let doubts = notes.extract_if(.., |(code, _)| !is_advice(*code));
            text::paragraph(&mut out, doubts.map(|(_, text)| printable(&text).into()))?;
        }
        Format::Json => write_json(report, &mut out)?,
        Format::Csv => {
            let mut csv = Csv(csv::Writer::from_writer(&mut out));
            report.csv(&mut csv)?;
            csv.0.flush()?;
        }
        Format::Markdown => out.write_all(report.markdown(&notes).ok_or_else(unfit)?.as_bytes())?,
        Format::Dbt => match report.dbt().ok_or_else(unfit)? {
            // With nothing after `-s`, dbt would stop or build everything.
            names if names.is_empty() => writeln!(out, "fqn:nothing_is_selected")?,
            names => names
                .into_iter()
                .try_for_each(|name| writeln!(out, "{}", printable(name).replace([' ', ','], "?")))?,
        },
        Format::Parquet | Format::Neo4j => return Err(unfit()),
        Format::Dot => out.write_all(report.drawing().ok_or_else(unfit)?.dot().as_bytes())?,
        Format::Mermaid => out.write_all(report.drawing().ok_or_else(unfit)?.mermaid().as_bytes())?,
    }
    out.flush()?;
    if format != Format::Json {
        report.asides(format).into_iter().for_each(text::tell);
        notes.iter().for_each(|(_, text)| text::tell(format!("note: {text}")));
    }
    Ok(())
}

/// CSV for people, who open it in terminals and spreadsheets.
pub struct Csv<'a>(csv::Writer<&'a mut dyn Write>);

impl Csv<'_> {
    pub const NODE: [&'static str; 4] = ["kind", "namespace", "name", "column"];

    pub const EDGE: [&'static str; 6] =
        ["source_kind", "source_namespace", "source", "target_kind", "target_namespace", "target"];

    pub fn row(&mut self, cells: impl IntoIterator<Item: ToString>) -> io::Result<()> {
        let inert = |cell: String| {
            let cell = printable(&cell).into_owned();
            if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
        };
        self.0.write_record(cells.into_iter().map(|cell| inert(cell.to_string()))).map_err(
            |error| match error.into_kind() {
                csv::ErrorKind::Io(cause) => cause,
                other => io::Error::other(format!("{other:?}")),
            },
        )
    }

    /// A row that starts with the cells under [`Csv::EDGE`].
    pub fn edge_row<'n>(
        &mut self,
        source: impl Into<Option<&'n Node>>,
        target: &Node,
        rest: impl IntoIterator<Item = String>,
    ) -> io::Result<()> {
        let cells = |node: &Node| [node.kind().to_string(), node.namespace().into(), text::name(node)];
        self.row(source.into().map(cells).unwrap_or_default().into_iter().chain(cells(target)).chain(rest))
    }

    /// A row that starts with the cells under [`Csv::NODE`].
    pub fn node_row(&mut self, node: NodeRef<'_>, rest: impl IntoIterator<Item = String>) -> io::Result<()> {
        let cells = [node.kind().as_str(), node.namespace(), node.name(), node.column().unwrap_or_default()];
        self.row(cells.map(String::from).into_iter().chain(rest))
    }
}
