//! Reads an export, in CSV or in JSON, a [`Record`] at a time.

use std::io::{BufRead, BufReader, Read};

use serde_json::Value;
use serde_json::error::Category;

use super::json_stream::{Parsed, Sink, read_values};
use super::message::Outbox;
use super::record::Record;
use super::rows::{Next, Row, Rows, is_absent};
use crate::facets::json_cause;
use crate::{Error, Result};

/// Turns the records of one format into facts.
pub(super) trait Reader {
    /// Refuses a record, or a header, that lacks the format's fields.
    fn check(&self, record: &Record) -> Result<()>;

    /// Sees the header of a table, which may have no rows.
    fn begin(&mut self, _headings: &Record) -> Result<()> {
        Ok(())
    }

    fn take(&mut self, record: &Record, line: u64) -> Result<()>;

    /// Sends the facts that need not wait for the end.
    fn send(&mut self, line: u64) -> Result<()>;

    /// Sends the rest, and what there is to say of the whole input.
    fn finish(self, line: u64) -> Result<()>;
}

struct Records<R> {
    reader: R,
    line: u64,
}

impl<R: Reader> Records<R> {
    fn add(&mut self, record: Result<Record>, line: u64) -> Result<()> {
        record.and_then(|it| self.reader.check(&it).and_then(|()| self.reader.take(&it, line)))
    }

    fn table(
        &mut self,
        input: BufReader<impl Read>,
        delimiter: Option<u8>,
        outbox: &Outbox<'_>,
    ) -> Result<()> {
        const ROWS_AT_ONCE: u64 = 256;
        let is_header = |row: &Row<'_>| {
            let headings = Record::of_headings(row);
            self.reader.check(&headings).is_ok() && row.len() > 1 || headings.kind().is_some()
        };
        let rows = Rows::from_header(input, delimiter, b',', is_header);
        let mut rows = rows.map_err(|cause| outbox.unreadable(cause))?;
        let mut header = Vec::<String>::new();
        rows.note_skipped(outbox)?;
        // A header of one column is bad only if the rows below it turn out not to be JSON.
        let mut header_check = Err(Error::invalid("the file is empty; it needs a header"));
        let mut count = 0;
        loop {
            let record = match rows.next().map_err(|cause| outbox.unreadable(cause))? {
                Next::End => return header_check.map_err(|error| outbox.locate(error, 1)),
                Next::Lost(error) => return Err(outbox.locate(error, rows.line)),
                Next::Row(Ok(row)) if row.cells().all(is_absent) => continue,
                Next::Row(row) if header.is_empty() => {
                    header.extend(row.iter().flat_map(Row::cells).map(Into::into));
                    let headings = row.map(|row| Record::of_headings(&row));
                    header_check =
                        headings.and_then(|it| self.reader.check(&it).and_then(|()| self.reader.begin(&it)));
                    // One column may hold each record as JSON.
                    if header.len() != 1 {
                        header_check.clone().map_err(|error| outbox.locate(error, rows.line))?;
                    }
                    continue;
                }
                Next::Row(Ok(row)) if header.len() == 1 && row.cell(0).starts_with('{') => {
                    header_check = Ok(());
                    Record::parse(row.cell(0).as_bytes())
                }
                Next::Row(_) if header_check.is_err() => {
                    return header_check.map_err(|error| outbox.locate(error, 1));
                }
                Next::Row(Ok(row)) if row.cells().skip(header.len()).any(|cell| !cell.is_empty()) => Err(
                    Error::invalid("the row has more cells than the header; put the text in double quotes"),
                ),
                Next::Row(row) => row.map(|row| {
                    Record::new(header.iter().enumerate().map(|(at, it)| (it, row.cell(at).into())))
                }),
            };
            (self.line, count) = (rows.line, count + 1);
            self.add(record, rows.line).or_else(|error| outbox.reject(error, rows.line))?;
            if count % ROWS_AT_ONCE == 0 || !rows.has_line_in_hand() {
                self.reader.send(rows.line)?;
            }
        }
    }
}

impl<R: Reader> Sink for Records<R> {
    const NOUN: &'static str = "record";

    fn take(&mut self, bytes: &[u8], line: u64) -> Parsed<()> {
        let mut values = serde_json::Deserializer::from_slice(bytes).into_iter();
        match values.next() {
            Some(Ok(value @ Value::Object(_))) => {
                Parsed::Whole(self.add(Ok(value.into()), line), values.byte_offset())
            }
            Some(Ok(_)) => Parsed::Whole(
                self.add(Err(Error::invalid("this is not a JSON object")), line),
                values.byte_offset(),
            ),
            Some(Err(error)) if error.classify() != Category::Eof => {
                let refusal =
                    Error::invalid(format!("this is not JSON ({}); mend or remove it", json_cause(&error)));
                Parsed::Malformed(refusal, error.line().saturating_sub(1) as u64)
            }
            _ => Parsed::Partial,
        }
    }

    fn send(&mut self, line: u64) -> Result<()> {
        self.line = line;
        self.reader.send(line)
    }
}

/// Gives `reader` each record of a table, or of JSON: one object, an array of them, or one after another.
pub(super) fn read_records(
    input: impl Read,
    delimiter: Option<u8>,
    reader: impl Reader,
    outbox: &Outbox<'_>,
) -> Result<()> {
    let mut input = BufReader::with_capacity(256 << 10, input);
    let mut records = Records { reader, line: 1 };
    match input.fill_buf().map_err(|cause| outbox.unreadable(cause))?.trim_ascii_start().first() {
        Some(b'{' | b'[') => read_values(input, &mut records, outbox)?,
        _ => records.table(input, delimiter, outbox)?,
    }
    records.reader.finish(records.line)
}
