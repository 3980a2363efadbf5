//! One result, in any of the formats.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::json::Json;
use super::text;
use crate::formats::{Drawing, printable};
use crate::model::{NodeRef, Note, NoteCode};
use crate::{Error, Node, Result};

/// How a result is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Text,
    #[default]
    Json,
    Csv,
    Dot,
    Mermaid,
    /// For lists of nodes: their names for `dbt build -s`. For `taint`: the commands
    Dbt,
    /// For `check`
    Markdown,
    /// For `export`
    Parquet,
    /// For `export`
    Neo4j,
    /// For `export`
    Datahub,
}

impl Format {
    pub(crate) fn is_drawing(self) -> bool {
        matches!(self, Self::Dot | Self::Mermaid)
    }

    pub(crate) fn require_plain(self) -> Result<()> {
        if matches!(self, Self::Text | Self::Json | Self::Csv) { Ok(()) } else { Err(unfit()) }
    }
}

fn unfit() -> Error {
    Error::bad_request(
        "this command has no graph, comment or files to write in that form; use --format text, json or csv",
    )
}

/// How the caller wants a result. The default is plain JSON.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Printing {
    pub format: Format,
    /// The command's other form, if it has one: a list as a tree, or the doctor's file of rules.
    pub is_other_form: bool,
    /// The settings that the caller writes as `--flags`.
    pub flags: Vec<String>,
    /// The most bytes in the output.
    #[serde(skip)]
    pub limit: Option<usize>,
}

/// A result, ready for a terminal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Printed {
    pub output: String,
    /// For standard error.
    pub messages: Vec<String>,
    pub has_failed_check: bool,
}

/// The result of a command. Its serialized form is the JSON output.
pub trait Report: Json {
    fn text(&self, out: &mut dyn Write) -> io::Result<()>;

    /// The header, and then the rows.
    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()>;

    fn drawing(&self) -> Option<Drawing<'_>> {
        None
    }

    fn markdown(&self, _notes: &[(NoteCode, String)]) -> Option<String> {
        None
    }

    /// Whether it is the verdict of a check that did not pass.
    fn has_failed_check(&self) -> bool {
        false
    }

    /// The lines that select its nodes in dbt, or that build them.
    fn dbt(&self) -> Option<Vec<String>> {
        None
    }

    /// What to tell beside the answer, as a format has no room for it. It is not asked of JSON.
    fn asides(&self, _: Format) -> Vec<String> {
        Vec::new()
    }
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

impl Printing {
    /// The library names a setting as `` `known_at` ``, which for the command line is `--known-at`.
    pub fn with_flags(&self, message: &str) -> String {
        let written = |message: String, flag: &String| {
            message.replace(&format!("`{}`", flag.replace('-', "_")), &format!("--{flag}"))
        };
        self.flags.iter().fold(message.into(), written)
    }

    pub(crate) fn print(&self, report: &dyn Report, notes: &[Note]) -> Result<Printed> {
        let mut notes = Vec::from_iter(notes.iter().map(|note| (note.code, self.with_flags(&note.text))));
        let mut out = Bounded { bytes: Vec::new(), limit: self.limit.unwrap_or(usize::MAX) };
        write(report, &mut notes, self.format, &mut out)
            .ok_or_else(unfit)?
            .map_err(|cause| Error::bad_request(cause.to_string()))?;
        let mut messages = Vec::new();
        // JSON has all of it.
        if self.format != Format::Json {
            messages = report.asides(self.format);
            messages.extend(notes.iter().map(|(_, text)| format!("note: {text}")));
        }
        Ok(Printed {
            output: String::from_utf8_lossy(&out.bytes).into(),
            messages,
            has_failed_check: report.has_failed_check(),
        })
    }
}

/// Takes from `notes` those that it writes. `None` if the report has no such form.
fn write(
    report: &dyn Report,
    notes: &mut Vec<(NoteCode, String)>,
    format: Format,
    out: &mut dyn Write,
) -> Option<io::Result<()>> {
    Some(match format {
        Format::Text => {
            let doubts = notes.extract_if(.., |(code, _)| !is_advice(*code));
            report
                .text(out)
                .and_then(|()| text::paragraph(out, doubts.map(|(_, text)| printable(&text).into())))
        }
        Format::Json => report.json(out),
        Format::Csv => {
            let mut csv = Csv(csv::Writer::from_writer(out));
            report.csv(&mut csv).and_then(|()| csv.0.flush())
        }
        Format::Markdown => out.write_all(report.markdown(notes)?.as_bytes()),
        Format::Dbt => report.dbt()?.iter().try_for_each(|line| writeln!(out, "{}", printable(line))),
        Format::Parquet | Format::Neo4j | Format::Datahub => return None,
        Format::Dot => out.write_all(report.drawing()?.dot().as_bytes()),
        Format::Mermaid => out.write_all(report.drawing()?.mermaid().as_bytes()),
    })
}

struct Bounded {
    bytes: Vec<u8>,
    limit: usize,
}

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.limit {
            return Err(io::Error::other(format!(
                "the answer is over {} MiB; ask for less",
                self.limit >> 20
            )));
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// CSV for people, who open it in terminals and spreadsheets.
pub struct Csv<'a>(csv::Writer<&'a mut dyn Write>);

impl Csv<'_> {
    pub const NODE: [&'static str; 4] = ["kind", "namespace", "name", "column"];

    pub const EDGE: [&'static str; 6] =
        ["source_kind", "source_namespace", "source", "target_kind", "target_namespace", "target"];

    pub fn row(&mut self, cells: impl IntoIterator<Item: ToString>) -> io::Result<()> {
        self.write(&mut cells.into_iter().map(|cell| cell.to_string()))
    }

    fn write(&mut self, cells: &mut dyn Iterator<Item = String>) -> io::Result<()> {
        let inert = |cell: String| {
            let cell = printable(&cell).into_owned();
            if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
        };
        self.0.write_record(cells.map(inert)).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(cause) => cause,
            other => io::Error::other(format!("{other:?}")),
        })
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
