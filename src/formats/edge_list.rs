//! Edge lists, as people export them from databases and spreadsheets.

use std::io::{BufReader, Read};

use super::Format;
use super::edge_properties::{Other, Properties};
use super::record::{Record, is_heading};
use super::rows::{Next, Row, Rows, is_absent};
use crate::formats::message::{Facts, Outbox};
use crate::model::{Interval, Kind, Label, NodeRef, Time};
use crate::write::EdgeList;
use crate::{Error, Result};

/// What the rows of an edge list leave unsaid.
pub(crate) struct CsvSettings<'a> {
    pub delimiter: Option<u8>,
    /// The one to try first, if none was given.
    pub usual_delimiter: u8,
    pub source: &'a str,
    pub namespace: &'a str,
    /// The time of a snapshot.
    pub at: Option<Time>,
    /// Whether the input is a stream, whose next row may be long in coming.
    pub may_pause: bool,
}

/// The headings that mean something.
pub(crate) const HEADINGS: [&str; 11] = [
    "source",
    "source_namespace",
    "source_kind",
    "source_column",
    "target",
    "target_namespace",
    "target_kind",
    "target_column",
    "valid_from",
    "valid_to",
    "label",
];
const SOURCE: usize = 0;
const TARGET: usize = 4;
const VALID_FROM: usize = 8;
const VALID_TO: usize = 9;
const LABEL: usize = 10;
/// Intervals go to the writer this many bytes at a time, so that it sorts out their names while more are read.
const SENT_BYTES: usize = 128 << 10;

/// Where each of the [`HEADINGS`] stands in a file.
struct Header {
    positions: [Option<usize>; HEADINGS.len()],
    width: usize,
    others: Vec<Other>,
}

pub(crate) fn read_edge_list(
    reader: impl Read,
    settings: &CsvSettings<'_>,
    outbox: &Outbox<'_>,
) -> Result<()> {
    let reader = BufReader::with_capacity(256 << 10, reader);
    let is_header = |row: &Row<'_>| Record::of_headings(row).kind().is_some();
    let mut rows = Rows::from_header(reader, settings.delimiter, settings.usual_delimiter, is_header)
        .map_err(|cause| outbox.unreadable(cause))?;
    rows.note_skipped(outbox)?;
    let mut header = None::<Header>;
    let mut edges = EdgeList::default();
    let mut properties = Properties::new(settings);
    loop {
        let outcome = match (rows.next().map_err(|cause| outbox.unreadable(cause))?, &header) {
            (Next::End, _) => break,
            (Next::Lost(error), _) => return Err(outbox.locate(error, rows.line)),
            (Next::Row(Ok(row)), _) if row.cells().all(is_absent) => Ok(()),
            (Next::Row(row), Some(header)) => {
                row.and_then(|row| header.add(&row, settings, &mut edges, &mut properties))
            }
            (Next::Row(row), None) => {
                let parsed = row.and_then(|row| Header::parse(&row, settings));
                let (parsed, others) = parsed.map_err(|error| outbox.locate(error, rows.line))?;
                if !others.is_empty() {
                    outbox.notice(format!(
                        "{}: the columns {others:?} are no part of an edge, and are kept as properties",
                        outbox.name
                    ))?;
                }
                header = Some(parsed);
                Ok(())
            }
        };
        outcome.or_else(|error| outbox.reject(error, rows.line))?;
        let is_due =
            edges.bytes() >= SENT_BYTES || settings.may_pause && edges.len() > 0 && !rows.has_line_in_hand();
        if settings.at.is_none() && is_due {
            properties.send(outbox, rows.line)?;
            outbox.send(Facts::Intervals(settings.source.into(), edges.take()), rows.line)?;
        }
    }
    if header.is_none() {
        return Err(
            outbox.locate(Error::invalid("the file is empty; it needs a header with source and target"), 1)
        );
    }
    properties.send(outbox, rows.line)?;
    match settings.at {
        Some(time) => outbox.send_snapshot(settings.source, time, edges, rows.line),
        None if edges.len() == 0 => Ok(()),
        None => outbox.send(Facts::Intervals(settings.source.into(), edges), rows.line),
    }
}

impl Header {
    /// The header, and the headings in it that give properties.
    fn parse(row: &Row<'_>, settings: &CsvSettings<'_>) -> Result<(Self, Vec<String>)> {
        let mut positions = [None; HEADINGS.len()];
        for (at, cell) in row.cells().enumerate() {
            if let Some(which) = HEADINGS.iter().position(|heading| is_heading(cell, heading))
                && positions[which].replace(at).is_some()
            {
                return Err(Error::invalid(format!("the header has {} twice; remove one", HEADINGS[which])));
            }
        }
        if positions[SOURCE].is_none() || positions[TARGET].is_none() {
            return Err(Record::of_headings(row)
                .other_kind(Format::Csv)
                .unwrap_or_else(|| Self::diagnose(row)));
        }
        let is_other =
            |&(at, cell): &(usize, &str)| !cell.trim().is_empty() && !positions.contains(&Some(at));
        let others = Vec::from_iter(row.cells().enumerate().filter(is_other));
        // Taking a misspelt time column for a property would make every edge hold for ever.
        for (cell, lower) in others.iter().map(|(_, cell)| (cell, cell.to_lowercase())) {
            let absent = HEADINGS.iter().zip(positions).filter(|(it, at)| at.is_none() && it.len() > 6);
            let nearest = absent.map(|(heading, _)| (strsim::osa_distance(&lower, heading), heading)).min();
            let both_valid = |heading: &str| {
                heading.starts_with("valid_")
                    && lower.split(['_', ' ']).next() == Some("valid")
                    && lower != "valid"
            };
            if let Some((_, heading)) =
                nearest.filter(|(distance, heading)| *distance == 1 || both_valid(heading))
            {
                return Err(Error::invalid(format!(
                    "the heading {cell:?} looks like {heading}; rename or remove it"
                )));
            }
        }
        if settings.at.is_some() && positions[VALID_FROM].or(positions[VALID_TO]).is_some() {
            return Err(Error::invalid(
                "the file has its own times, so it cannot be a snapshot; leave out `at`, or valid_from and valid_to",
            ));
        }
        let headings = others.iter().map(|it| it.1.into()).collect();
        let others = others.into_iter().map(|(at, heading)| Other::new(at, heading)).collect();
        Ok((Self { positions, width: row.len(), others }, headings))
    }

    /// Why a row is not the header.
    fn diagnose(row: &Row<'_>) -> Error {
        let cells: Vec<_> = row.cells().filter(|cell| !cell.is_empty()).collect();
        let splits = |delimiter: &char| {
            let has = |heading| {
                cells.iter().flat_map(|cell| cell.split(*delimiter)).any(|it| is_heading(it, heading))
            };
            has("source") && has("target")
        };
        let shown: String = cells.join(", ").chars().take(120).collect();
        Error::invalid(match [';', '\t', ',', '|', ' '].into_iter().find(splits) {
            Some(delimiter) => {
                format!(
                    "the header did not split, as its cells are separated by {delimiter:?}; pass `delimiter` {delimiter:?}"
                )
            }
            None => format!(
                "the header needs a source and a target column, and has {shown:?}; rename them, or add a header"
            ),
        })
    }

    fn cell<'a>(&self, row: &Row<'a>, heading: usize) -> Option<&'a str> {
        self.positions[heading].map(|at| row.cell(at)).filter(|cell| !is_absent(cell))
    }

    fn add(
        &self,
        row: &Row<'_>,
        settings: &CsvSettings<'_>,
        edges: &mut EdgeList,
        properties: &mut Properties<'_>,
    ) -> Result<()> {
        let cut_short = row.len() < self.width && self.positions.iter().flatten().any(|&at| at >= row.len());
        if cut_short || (self.width..row.len()).any(|at| !row.cell(at).is_empty()) {
            let (cells, width) = (row.len(), self.width);
            return Err(Error::invalid(format!(
                "the row has {cells} cells and the header {width}; give every cell, and quote names that hold the separator"
            )));
        }
        let interval = Interval::new(self.time(row, VALID_FROM)?, self.time(row, VALID_TO)?);
        let interval = interval.map_err(|error| error.within(HEADINGS[VALID_TO]))?;
        let source = self.node(row, SOURCE, settings)?;
        let target = self.node(row, TARGET, settings)?;
        let given = properties.of_row(&self.others, row, [source, target], interval)?;
        edges.push(source, target, self.label(row), interval)?;
        properties.extend(given);
        Ok(())
    }

    /// The end of an edge whose name, namespace, kind and column are the headings from `end` on.
    fn node<'a>(&self, row: &Row<'a>, end: usize, settings: &CsvSettings<'a>) -> Result<NodeRef<'a>> {
        let kind = match self.cell(row, end + 2) {
            None => Kind::Dataset,
            Some(text) => [Kind::Dataset, Kind::Job, Kind::Column]
                .into_iter()
                .find(|it| it.as_str().eq_ignore_ascii_case(text))
                .ok_or_else(|| {
                    Error::invalid(format!(
                        "{}: {text:?} is not a kind; write dataset, job or column",
                        HEADINGS[end + 2]
                    ))
                })?,
        };
        let name = self.cell(row, end).unwrap_or_default();
        if !row.is_plain {
            for heading in [end, end + 1, end + 3] {
                let cell = self.positions[heading].map_or("", |at| row.cell(at));
                if memchr::memchr2(b'\n', b'\r', cell.as_bytes()).is_some() {
                    let message = "the name runs over several lines; look for a quote that is never closed";
                    return Err(Error::invalid(message).within(HEADINGS[heading]));
                }
            }
        }
        let node = NodeRef::new(kind, self.cell(row, end + 1).unwrap_or(settings.namespace), name);
        match self.cell(row, end + 3) {
            Some(_) if kind == Kind::Job => {
                Err(Error::invalid("a job has no columns; leave the cell empty").within(HEADINGS[end + 3]))
            }
            Some(column) => Ok(NodeRef { kind: Kind::Column, column, ..node }),
            None => Ok(node),
        }
    }

    fn time(&self, row: &Row<'_>, heading: usize) -> Result<Option<Time>> {
        let text = self.cell(row, heading);
        text.map(str::parse).transpose().map_err(|error: Error| error.within(HEADINGS[heading]))
    }

    /// Other people's files have a `label` of their own, so words that we do not know are no fault.
    fn label(&self, row: &Row<'_>) -> Label {
        let Some(text) = self.cell(row, LABEL) else { return Label::DIRECT };
        text.split([' ', ',']).fold(Label::DIRECT, |label, word| match word {
            _ if word.eq_ignore_ascii_case("indirect") => label | Label::INDIRECT,
            _ if word.eq_ignore_ascii_case("masked") => label | Label::MASKED,
            _ => label,
        })
    }
}
