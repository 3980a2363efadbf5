//! Rows of CSV, each with the line that an editor would show for it, and of bounded length.
//!
//! The `csv` crate's own reader gives neither, and takes a quote that is never closed in silence.

use std::io::{self, BufRead, BufReader, Chain, Cursor, Read};

use csv_core::ReadRecordResult;

use super::message::Outbox;
use crate::{Error, Result};

/// The longest row, in bytes.
const MAX_ROW: usize = 1 << 20;

/// Whether a cell has no value, in any of the ways that databases, their clients and data frames write that.
/// `NA` and `None` are not among them, as they are names too.
pub(super) fn is_absent(cell: &str) -> bool {
    const LONGEST: usize = 6;
    if cell.len() > LONGEST {
        return false;
    }
    ["", "\\N", "NaN", "NaT", "<NA>", "#N/A"].contains(&cell)
        || ["null", "(null)", "[null]", "<null>"].iter().any(|it| it.eq_ignore_ascii_case(cell))
}

pub(crate) struct Rows<R> {
    input: R,
    delimiter: u8,
    parser: csv_core::Reader,
    text: Vec<u8>,
    ends: Vec<usize>,
    /// The line on which the latest row starts, and the line that has been reached.
    pub line: u64,
    reached: u64,
    after_return: bool,
    /// Whether a line above the header is as full as the header, and so may be no title.
    has_data_above: bool,
}

pub(crate) struct Row<'a> {
    text: &'a str,
    ends: &'a [usize],
    /// Whether it has no quotes. Its text then has the delimiters too.
    pub is_plain: bool,
}

/// What the input holds next.
pub(crate) enum Next<'a> {
    /// A row, or what is wrong with it alone.
    Row(Result<Row<'a>>),
    /// A fault after which no row can be found.
    Lost(Error),
    End,
}

impl<'a> Row<'a> {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// A cell without the space around it. Empty if there is none.
    pub fn cell(&self, at: usize) -> &'a str {
        let start = at
            .checked_sub(1)
            .and_then(|before| self.ends.get(before))
            .map_or(0, |end| end + usize::from(self.is_plain));
        let cell = self.ends.get(at).and_then(|end| self.text.get(start..*end)).unwrap_or_default();
        match cell.as_bytes() {
            [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => cell,
            _ => cell.trim(),
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &'a str> + Clone {
        (0..self.len()).map(|at| self.cell(at))
    }
}

/// The lines that were read in search of the header, and then the rest.
type Rejoined<R> = Chain<Cursor<Vec<u8>>, BufReader<R>>;

impl<R: Read> Rows<Rejoined<R>> {
    /// The rows from the header on, as a spreadsheet may save them: with any usual separator unless one is `given`, and
    /// below a title or a `sep=` line. If no line near the top `is_header`, they are all the rows, split at `usual`.
    pub fn from_header(
        mut input: BufReader<R>,
        given: Option<u8>,
        usual: u8,
        is_header: impl Fn(&Row<'_>) -> bool,
    ) -> io::Result<Self> {
        const LINES_ABOVE: u64 = 20;
        let delimiters = given.map_or_else(|| vec![usual, b',', b';', b'\t', b'|'], |it| vec![it]);
        let mut top = Vec::new();
        let mut line = 1;
        while line <= LINES_ABOVE && top.len() < MAX_ROW && !input.fill_buf()?.is_empty() {
            let start = top.len();
            for byte in input.by_ref().bytes().take(MAX_ROW) {
                top.push(byte?);
                if matches!(top.last(), Some(b'\r' | b'\n')) {
                    break;
                }
            }
            let splits = |&&delimiter: &&u8| matches!(Rows::new(&top[start..], delimiter).next(), Ok(Next::Row(Ok(row))) if is_header(&row));
            if let Some(&delimiter) = delimiters.iter().find(splits) {
                let header = top.split_off(start);
                let filled = |lines: &[u8]| {
                    let mut rows = Rows::new(lines, delimiter);
                    let mut most = 0;
                    while let Ok(Next::Row(Ok(row))) = rows.next() {
                        most = row.cells().filter(|cell| !cell.is_empty()).count().max(most);
                    }
                    most
                };
                let has_data_above = filled(&top) >= filled(&header).max(2);
                let rows = Self::new(Cursor::new(header).chain(input), delimiter);
                return Ok(Self { reached: line, has_data_above, ..rows });
            }
            line += u64::from(!(top[start..] == *b"\n" && top.ends_with(b"\r\n")));
        }
        Ok(Self::new(Cursor::new(top).chain(input), delimiters[0]))
    }

    /// Says so if what was passed over above the header may be data.
    pub fn note_skipped(&self, outbox: &Outbox<'_>) -> crate::Result<()> {
        let text =
            format!("{}: the rows above the header, on line {}, were left out", outbox.name, self.reached);
        if !self.has_data_above {
            return Ok(());
        }
        outbox.leave_gap();
        outbox.not_understood("rows above the header are left out; put the header first", 1);
        outbox.notice(text)
    }

    pub fn has_line_in_hand(&self) -> bool {
        memchr::memchr2(b'\n', b'\r', self.input.get_ref().1.buffer().trim_ascii_start()).is_some()
    }
}

impl<R: BufRead> Rows<R> {
    pub fn new(input: R, delimiter: u8) -> Self {
        let parser = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
        Self {
            input,
            delimiter,
            parser,
            text: vec![0; MAX_ROW],
            ends: vec![0; 64],
            line: 1,
            reached: 1,
            after_return: false,
            has_data_above: false,
        }
    }

    /// Counts the lines that `byte` ends, taking CR LF as one.
    fn pass(&mut self, byte: u8) {
        self.reached += u64::from(byte == b'\r' || (byte == b'\n' && !self.after_return));
        self.after_return = byte == b'\r';
    }

    /// Takes a line with no quotes, which is several times quicker to split. Gives its length and how many cells it has.
    fn take_plain_line(&mut self) -> io::Result<Option<(usize, usize)>> {
        // The parser takes a byte order mark off the first line.
        if self.line <= 1 {
            return Ok(None);
        }
        let buffer = self.input.fill_buf()?;
        let end =
            memchr::memchr3(b'\n', b'\r', b'"', buffer).filter(|&at| buffer[at] != b'"' && at < MAX_ROW);
        let Some(length) = end else { return Ok(None) };
        self.text[..length].copy_from_slice(&buffer[..length]);
        self.input.consume(length);
        let mut cells = 0;
        for end in memchr::memchr_iter(self.delimiter, &self.text[..length]).chain([length]) {
            match self.ends.get_mut(cells) {
                Some(place) => *place = end,
                None => self.ends.push(end),
            }
            cells += 1;
        }
        Ok(Some((length, cells)))
    }

    fn row(&self, length: usize, cells: usize, is_plain: bool) -> Result<Row<'_>> {
        let ends = &self.ends[..cells];
        match std::str::from_utf8(&self.text[..length]) {
            Ok(text) if ends.iter().all(|&end| text.is_char_boundary(end)) => {
                Ok(Row { text, ends, is_plain })
            }
            _ => Err(Error::invalid("the text is not UTF-8; save the file as \"CSV UTF-8\"")),
        }
    }

    pub fn next(&mut self) -> io::Result<Next<'_>> {
        loop {
            match self.input.fill_buf()?.first().copied() {
                Some(byte @ (b'\r' | b'\n')) => self.pass(byte),
                Some(_) => break,
                None => return Ok(Next::End),
            }
            self.input.consume(1);
        }
        (self.line, self.after_return) = (self.reached, false);
        if let Some((length, cells)) = self.take_plain_line()? {
            return Ok(Next::Row(self.row(length, cells, true)));
        }
        let mut length = 0;
        let mut cells = 0;
        loop {
            let buffer = self.input.fill_buf()?;
            // A last row with no line break is given one. If that does not end it, a quote is open.
            let (ended, bytes) = if buffer.is_empty() { (true, &b"\n"[..]) } else { (false, buffer) };
            let (result, read, written, closed) =
                self.parser.read_record(bytes, &mut self.text[length..], &mut self.ends[cells..]);
            let last = bytes[..read].last().copied();
            self.input.consume(if ended { 0 } else { read });
            (length, cells) = (length + written, cells + closed);
            let fault = match result {
                ReadRecordResult::Record => {
                    self.reached += memchr::memchr_iter(b'\n', &self.text[..length]).count() as u64;
                    last.into_iter().for_each(|byte| self.pass(byte));
                    return Ok(Next::Row(self.row(length, cells, false)));
                }
                ReadRecordResult::InputEmpty if !ended => continue,
                ReadRecordResult::OutputEndsFull if cells < MAX_ROW => {
                    self.ends.resize(2 * cells, 0);
                    continue;
                }
                ReadRecordResult::InputEmpty | ReadRecordResult::End => {
                    "a quote in this row is never closed; close it"
                }
                _ => "the row is over the limit of 1 MiB; look for a quote that is never closed",
            };
            return Ok(Next::Lost(Error::invalid(fault)));
        }
    }
}
