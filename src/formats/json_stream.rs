//! Finds the values in a file that holds one, an array of them, or one after another.
//!
//! This reads only the brackets and commas between the values. A [`Sink`] parses each where it lies in the buffer,
//! and if that ends too soon, more is read and the value is parsed again.
//!
//! Text that is not JSON has no end to skip to. With one value to a line, the next value is on the next line. In an
//! array or a pretty-printed file there is no telling, and the load stops.

use std::io::Read;

use memchr::{memchr, memchr_iter, memmem};

use super::dbt::misplaced;
use super::message::Outbox;
use crate::{Error, Result};

/// The largest event, in bytes of JSON.
pub const MAX_EVENT_BYTES: usize = 64 << 20;

/// What the start of some bytes holds.
pub(crate) enum Parsed<T> {
    /// A JSON value of this length, which is what was wanted or not.
    Whole(Result<T>, usize),
    Partial,
    /// Not JSON, with how many lines in the fault is.
    Malformed(Error, u64),
}

/// Where the values go.
pub(super) trait Sink {
    /// What a message calls one.
    const NOUN: &str;

    /// Takes the value at the start of `bytes`, which is on `line`.
    fn take(&mut self, bytes: &[u8], line: u64) -> Parsed<()>;

    /// Sends what it has, as the input may now pause.
    fn send(&mut self, line: u64) -> Result<()>;
}

pub(super) fn too_large(noun: &str) -> Error {
    let remedy = if noun == "event" { "send fewer facets" } else { "leave it out" };
    Error::invalid(format!("the {noun} is over the limit of {} MiB; {remedy}", MAX_EVENT_BYTES >> 20))
}

/// How much is read at a time.
const READ: usize = 256 << 10;

/// Where the reader is in the structure around the values.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    /// Just after a `[` on this line.
    Opened(u64),
    BeforeItem,
    AfterItem,
}

/// A window on the input that holds at least the value being parsed.
struct Stream<'a, R, S> {
    reader: R,
    outbox: &'a Outbox<'a>,
    buffer: Vec<u8>,
    /// The part of the buffer that is read and not yet parsed.
    unread: std::ops::Range<usize>,
    ended: bool,
    line: u64,
    sink: &'a mut S,
}

pub(super) fn read_values<S: Sink>(reader: impl Read, sink: &mut S, outbox: &Outbox<'_>) -> Result<()> {
    let noun = S::NOUN;
    let mut stream = Stream { reader, outbox, buffer: Vec::new(), unread: 0..0, ended: false, line: 1, sink };
    let mut place = Place::Outside;
    while let Some(byte) = stream.skip_space()? {
        place = match (place, byte) {
            (Place::Outside, b'[') => stream.step(Place::Opened(stream.line)),
            (Place::AfterItem, b',') => stream.step(Place::BeforeItem),
            (Place::Opened(_) | Place::BeforeItem | Place::AfterItem, b']') | (Place::Outside, b',') => {
                stream.step(Place::Outside)
            }
            // Such as `[INFO]` in a log.
            (Place::Opened(line), byte) if byte != b'{' && line == stream.line => {
                outbox.reject(
                    Error::invalid(format!("this is not an array of {noun}s; mend or remove the line")),
                    stream.line,
                )?;
                stream.skip_line().map(|()| Place::Outside)?
            }
            (Place::Outside, _) => stream.value(false).map(|()| Place::Outside)?,
            _ => stream.value(true).map(|()| Place::AfterItem)?,
        };
    }
    if place != Place::Outside {
        outbox.reject(
            Error::invalid(format!("the array of {noun}s is never closed; the file may be cut short")),
            stream.line,
        )?;
    }
    stream.sink.send(stream.line)
}

/// Whether a stream may have sent the end of a value with these bytes, and so may send no more for a long time.
fn may_end_a_value(bytes: &[u8]) -> bool {
    matches!(bytes.trim_ascii_end(), [.., b'}'] | [.., b'}', b',' | b']'])
        || memmem::find(bytes, b"\n{").is_some()
}

impl<R: Read, S: Sink> Stream<'_, R, S> {
    fn rest(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    fn advance(&mut self, count: usize) {
        self.line += memchr_iter(b'\n', &self.rest()[..count]).count() as u64;
        self.unread.start += count;
    }

    fn step(&mut self, place: Place) -> Place {
        self.advance(1);
        place
    }

    /// Reads more, and says whether there was any.
    fn fill(&mut self) -> Result<bool> {
        self.sink.send(self.line)?;
        let kept = self.unread.len();
        self.buffer.copy_within(self.unread.clone(), 0);
        self.buffer.resize(self.buffer.len().max(READ + 2 * kept), 0);
        self.unread = 0..kept;
        // An unfinished value is parsed anew after each fill, so a long one takes more with each.
        let enough = if kept > READ { kept + kept / 2 } else { kept + 1 };
        while !self.ended && self.unread.len() < enough {
            match self.reader.read(&mut self.buffer[self.unread.end..]) {
                Ok(0) => self.ended = true,
                Ok(count) => {
                    self.unread.end += count;
                    if may_end_a_value(&self.buffer[self.unread.end - count..self.unread.end]) {
                        break;
                    }
                }
                Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(self.outbox.unreadable(cause)),
            }
        }
        Ok(self.unread.len() > kept)
    }

    /// Passes white space, and gives the byte after it.
    fn skip_space(&mut self) -> Result<Option<u8>> {
        loop {
            match self.rest().first().copied() {
                None if self.fill()? => {}
                Some(b' ' | b'\t' | b'\r' | b'\n') => self.advance(1),
                other => return Ok(other),
            }
        }
    }

    fn value(&mut self, in_array: bool) -> Result<()> {
        let (error, lines_in) = loop {
            let bytes = &self.buffer[self.unread.clone()];
            match self.sink.take(&bytes[..bytes.len().min(MAX_EVENT_BYTES)], self.line) {
                Parsed::Whole(result, length) => {
                    if let Err(error) = result {
                        self.outbox.reject(misplaced(&bytes[..length]).unwrap_or(error), self.line)?;
                    }
                    self.advance(length);
                    return Ok(());
                }
                Parsed::Partial if bytes.len() >= MAX_EVENT_BYTES => {
                    if let Some(error) = misplaced(bytes) {
                        return Err(self.outbox.locate(error, self.line));
                    }
                    break (too_large(S::NOUN), 0);
                }
                Parsed::Partial if self.fill()? => {}
                Parsed::Partial => {
                    break (
                        Error::invalid(format!("the {} does not end; the file may be cut short", S::NOUN)),
                        0,
                    );
                }
                Parsed::Malformed(error, lines_in) => break (error, lines_in),
            }
        };
        let first_line = self.rest().split(|&byte| byte == b'\n').next().unwrap_or_default();
        if first_line.trim_ascii() == b"{" {
            return Err(self.outbox.locate(error, self.line + lines_in));
        }
        // With one value to a line the parser may have run on, but the fault is in this one.
        if in_array {
            return Err(self.outbox.locate(error, self.line));
        }
        self.outbox.reject(error, self.line)?;
        self.skip_line()
    }

    fn skip_line(&mut self) -> Result<()> {
        loop {
            let end = memchr(b'\n', self.rest());
            self.advance(end.unwrap_or(self.unread.len()));
            if end.is_some() || !self.fill()? {
                return Ok(());
            }
        }
    }
}
