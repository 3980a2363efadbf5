//! What the readers of single records share: the settings of a load, and the facts on their way to the writer.

use std::collections::BTreeSet;
use std::io::Read;

use super::snowflake_header;
use crate::Result;
use crate::formats::Format;
use crate::formats::message::{Facts, Outbox};
use crate::formats::record::Record;
use crate::formats::records::{Reader, read_records};
use crate::model::{Event, Interval, Label, Node, Time};
use crate::write::EdgeList;

/// The settings for one input.
pub(in crate::formats) struct Import<'a> {
    pub format: Format,
    /// Of the tables whose records do not say where they are.
    pub namespace: &'a str,
    /// Who claims the edges that have no job, and the namespace of the jobs.
    pub source: String,
    pub at: Option<Time>,
    pub now: Time,
    pub delimiter: Option<u8>,
    pub outbox: &'a Outbox<'a>,
}

/// The facts of the records so far.
pub(in crate::formats) struct Found<'a> {
    pub import: Import<'a>,
    events: Vec<Event>,
    intervals: EdgeList,
    /// All the edges that there are, if the input is a whole graph.
    snapshot: Option<EdgeList>,
    doubts: BTreeSet<&'static str>,
    /// Why nothing could be made of the record in hand.
    unread: Option<&'static str>,
    read: ReadRecord,
}

type ReadRecord = fn(&Record, &mut Found<'_>) -> Result<()>;

impl Import<'_> {
    pub fn read(self, input: impl Read, read: ReadRecord) -> Result<()> {
        let delimiter = self.delimiter;
        let outbox = self.outbox;
        // Of Snowflake's exports only the dependencies go with `at`. With no records, nothing else tells.
        let is_whole_graph = self.format == Format::Snowflake && self.at.is_some();
        let found = Found {
            import: self,
            events: Vec::new(),
            intervals: EdgeList::default(),
            snapshot: is_whole_graph.then(EdgeList::default),
            doubts: BTreeSet::new(),
            unread: None,
            read,
        };
        read_records(input, delimiter, found, outbox)
    }
}

impl Found<'_> {
    pub fn table(&self, name: &str) -> Node {
        Node::dataset(self.import.namespace, name)
    }

    /// The time of a record that has none.
    pub fn time(&self) -> Time {
        self.import.at.unwrap_or(self.import.now)
    }

    /// An edge of a partial graph, which never ends one. With no time at all, it has always held.
    pub fn edge(&mut self, source: &Node, target: &Node, since: Option<Time>) -> Result<()> {
        let interval = Interval::new(self.import.at.or(since), None)?;
        self.intervals.push(source.as_ref(), target.as_ref(), Label::DIRECT, interval)
    }

    /// An edge of a whole graph, which ends those of the one before.
    pub fn edge_of_snapshot(&mut self, source: &Node, target: &Node) -> Result<()> {
        self.snapshot.get_or_insert_default().push(
            source.as_ref(),
            target.as_ref(),
            Label::DIRECT,
            Interval::ALWAYS,
        )
    }

    pub fn event(&mut self, event: Event) -> Result<()> {
        event.validate().map(|()| self.events.push(event))
    }

    /// Notes once what the input leaves out.
    pub fn doubt(&mut self, text: &'static str) {
        self.doubts.insert(text);
    }

    /// As [`doubt`](Self::doubt), where nothing could be made of the record in hand.
    pub fn leave_out(&mut self, why: &'static str) {
        self.doubt(why);
        self.unread = Some(why);
    }
}

impl Reader for Found<'_> {
    fn check(&self, record: &Record) -> Result<()> {
        // Google's APIs leave out a list that is empty.
        if record.is_empty() { Ok(()) } else { record.expect(self.import.format) }
    }

    fn begin(&mut self, headings: &Record) -> Result<()> {
        if self.import.format == Format::Snowflake && snowflake_header::is_dependency(headings) {
            snowflake_header::check_header(headings)?;
            self.snapshot.get_or_insert_default();
        }
        Ok(())
    }

    fn take(&mut self, record: &Record, line: u64) -> Result<()> {
        if record.is_empty() {
            return Ok(());
        }
        self.unread = None;
        (self.read)(record, self)?;
        match self.unread {
            Some(why) => self.import.outbox.not_understood(why, line),
            None => self.import.outbox.understood(),
        }
        Ok(())
    }

    fn send(&mut self, line: u64) -> Result<()> {
        let Import { outbox, source, .. } = &self.import;
        if self.intervals.len() > 0 {
            outbox.send(Facts::Intervals(source.clone(), std::mem::take(&mut self.intervals)), line)?;
        }
        outbox.send_events(&mut self.events, line)
    }

    fn finish(mut self, line: u64) -> Result<()> {
        self.send(line)?;
        let (time, Import { outbox, source, namespace, .. }) = (self.time(), &self.import);
        if let Some(edges) = self.snapshot {
            outbox.send_snapshot(&format!("{source} {namespace}"), time, edges, line)?;
        }
        self.doubts.iter().try_for_each(|text| outbox.notice(format!("{}: {text}", outbox.name)))
    }
}
