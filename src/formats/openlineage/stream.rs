//! A file of events.

use std::io::Read;

use super::parse::EventParser;
use crate::formats::Format;
use crate::formats::json_stream::{Parsed, Sink, read_values};
use crate::formats::message::Outbox;
use crate::formats::record::Record;
use crate::{Event, Result};

struct Events<'a> {
    parser: &'a mut EventParser,
    outbox: &'a Outbox<'a>,
    waiting: Vec<Event>,
}

impl Sink for Events<'_> {
    const NOUN: &'static str = "event";

    fn take(&mut self, bytes: &[u8], _: u64) -> Parsed<()> {
        match self.parser.parse(bytes) {
            Parsed::Whole(event, length) => {
                let other_kind = || Record::parse(&bytes[..length]).ok()?.other_kind(Format::OpenLineage);
                let event = event.map_err(|error| other_kind().unwrap_or(error));
                Parsed::Whole(event.map(|event| self.waiting.push(event)), length)
            }
            Parsed::Partial => Parsed::Partial,
            Parsed::Malformed(error, lines_in) => Parsed::Malformed(error, lines_in),
        }
    }

    fn send(&mut self, line: u64) -> Result<()> {
        self.outbox.send_events(&mut self.waiting, line)
    }
}

pub(crate) fn read_events(reader: impl Read, parser: &mut EventParser, outbox: &Outbox<'_>) -> Result<()> {
    read_values(reader, &mut Events { parser, outbox, waiting: Vec::new() }, outbox)
}
