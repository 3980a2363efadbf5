//! The rows of a log of queries, in CSV or in JSON.

use std::io::{BufRead, BufReader, Cursor, Read};

use super::places::Places;
use super::player::Player;
use super::postgres;
use super::query::Row;
use super::repeats::Repeats;
use crate::facets::{RowOrder, SqlText};
use crate::formats::Format;
use crate::formats::message::{Facts, Outbox};
use crate::formats::outcome::outcome;
use crate::formats::record::Record;
use crate::formats::records::{Reader, read_records};
use crate::model::{Facet, Interval, Meaning, Note, NoteCode, Order, Time};
use crate::sql::{self, Settings};
use crate::storage::schema::FactKind;
use crate::write::{Log, LogEntry};
use crate::{Result, words};

pub(in crate::formats) struct LogSettings<'a> {
    pub namespace: &'a str,
    /// The namespace of the jobs.
    pub jobs: &'a str,
    pub delimiter: Option<u8>,
    /// The dialect, and the defaults of a row that has none.
    pub sql: &'a SqlText,
}

/// The headings of each field, ours first and then those of warehouses' own logs. The first that is there counts.
const FIELDS: [&[&str]; 6] = [
    &[
        "time",
        "timestamp",
        "end_time",
        "start_time",
        "starttime",
        "event_time",
        "creation_time",
        "query_start",
    ],
    &["text", "query_text", "querytxt", "statement_text", "sql", "query", "statement"],
    &["id", "query_id", "statement_id", "job_id"],
    &["user", "user_name", "user_email", "executed_by", "usename"],
    &["database", "database_name", "current_database", "catalog", "datname"],
    &["schema", "schema_name"],
];

/// Those that tell one connection from another.
const SESSIONS: [&str; 7] =
    ["session_id", "session", "sessionid", "connection_id", "pid", "process_id", "thread_id"];
/// Those of when a query began, beside another time.
const STARTS: [&str; 4] = ["start_time", "starttime", "query_start", "query_start_time"];

/// The most rows of a log with its latest first that wait to be put in order.
const MOST_HELD: usize = 100_000;

/// How many rows are played again at a time, and so the most between two pages.
const PAGE: u64 = 1 << 14;

/// A row, its line, and why a part of its text may be hidden.
type Waiting = (Row, u64, Option<&'static str>);

/// One part of a log.
struct Part<'a> {
    log: Log,
    settings: &'a LogSettings<'a>,
    outbox: &'a Outbox<'a>,
    waiting: Vec<Waiting>,
    /// The time of the first row, and whether the latest is before that.
    first: Option<Time>,
    is_backwards: bool,
    /// Whether each session's rows are known to come in order.
    is_in_order: bool,
    player: Player,
    /// The rows that are no runs, and the pages, until they are sent.
    entries: Vec<LogEntry>,
    /// From the first to the last row that has been played, and how many those are.
    span: Option<Interval>,
    count: u64,
    places: Places,
    repeats: Repeats,
    /// How many queries may have tables that were not found, and the first such.
    unknown: (u64, Option<String>),
}

pub(in crate::formats) fn read_query_log(
    input: impl Read,
    settings: &LogSettings<'_>,
    outbox: &Outbox<'_>,
) -> Result<()> {
    let part = Part {
        log: Log { jobs: crate::secrets::name(settings.jobs).into(), namespace: settings.namespace.into() },
        settings,
        outbox,
        waiting: Vec::new(),
        first: None,
        is_backwards: false,
        is_in_order: false,
        player: Player::new(settings.jobs, None),
        entries: Vec::new(),
        span: None,
        count: 0,
        places: Places::default(),
        repeats: Repeats::default(),
        unknown: (0, None),
    };
    let mut input = BufReader::with_capacity(256 << 10, input);
    let mut first = Vec::new();
    input.by_ref().take(8 << 10).read_until(b'\n', &mut first).map_err(|cause| outbox.unreadable(cause))?;
    let form = postgres::form_of(&String::from_utf8_lossy(&first));
    first.extend(input.buffer());
    let input = BufReader::with_capacity(256 << 10, Cursor::new(first).chain(input.into_inner()));
    match form {
        Some(form) => postgres::read(input, form, Part { is_in_order: true, ..part }, outbox),
        None => read_records(input, settings.delimiter, part, outbox),
    }
}

impl Reader for Part<'_> {
    fn check(&self, record: &Record) -> Result<()> {
        if FIELDS[..2].iter().all(|names| names.iter().any(|name| record.has(name))) {
            return Ok(());
        }
        Err(record
            .other_kind(Format::Queries)
            .unwrap_or_else(|| record.lacking("a query needs a time and a text")))
    }

    fn take(&mut self, record: &Record, line: u64) -> Result<()> {
        let time = record.needed_time(FIELDS[0])?;
        let [_, query, _, user, database, schema] =
            FIELDS.map(|names| record.text(&[names.iter().find(|name| record.has(name))?]));
        let LogSettings { namespace, sql: usual, .. } = *self.settings;
        let is_given = [database.is_some(), schema.is_some()];
        let mut text = SqlText {
            query: query.unwrap_or_default(),
            database: database.or(usual.database.clone()),
            schema: schema.or(usual.schema.clone()),
            namespace: Some(namespace.into()),
            ..usual.clone()
        };
        let restored = sql::with_line_breaks(&text.query, &Settings::of(&text, namespace))?;
        text.query = crate::secrets::cleaned(restored.text.unwrap_or(text.query), crate::secrets::sql);
        let heading = FIELDS[2].iter().copied().find(|name| record.has(name));
        let doubt = if text.query.is_empty() { Some("the query has no text") } else { restored.doubt };
        let mut row = Row {
            time,
            began: record.time(&STARTS).ok().flatten().filter(|&it| it < time),
            outcome: outcome(record)?,
            id: record.id(heading.as_slice())?,
            session: record.text(&SESSIONS).or(user.clone()).unwrap_or_default(),
            user: user.unwrap_or_default(),
            text,
            is_given,
            order: RowOrder::default(),
            shift: 0,
        };
        self.repeats.tell_apart(&mut row);
        self.waiting.push((row, line, doubt));
        self.is_backwards = !self.is_in_order && time < *self.first.get_or_insert(time);
        Ok(())
    }

    fn send(&mut self, line: u64) -> Result<()> {
        if !self.is_backwards || self.waiting.len() >= MOST_HELD {
            self.play_waiting()?;
        }
        self.send_played(line)
    }

    fn finish(mut self, line: u64) -> Result<()> {
        self.play_waiting()?;
        if let Some(span) = self.span {
            let time = span.end.previous();
            let log = self.log.clone();
            let facet = self.player.end_part(time);
            self.entries.extend([page_at(span.start), LogEntry { kind: FactKind::LogEnd, time, facet }]);
            let last_end = self.outbox.ask_writer(move |writer| writer.end_before(&log, Time::MAX))?;
            self.send_played(line)?;
            if last_end.is_some_and(|it| it.time >= span.start) {
                self.outbox.send_as_is(Facts::Replay(self.log, span), line)?;
            }
        }
        let (count, Some(first)) = self.unknown else { return Ok(()) };
        let count = words::count(count, "statement");
        let name = &self.outbox.name;
        let text = format!("In {name}, the tables of {count} may not all be known. The first is {first}.");
        self.outbox.note(Note::new(NoteCode::SqlUnknown, text))
    }
}

impl Part<'_> {
    fn send_played(&mut self, line: u64) -> Result<()> {
        if !self.player.events.is_empty() {
            self.outbox.send_as_is(Facts::Events(std::mem::take(&mut self.player.events)), line)?;
        }
        if !self.entries.is_empty() {
            self.outbox
                .send_as_is(Facts::Logged(self.log.clone(), std::mem::take(&mut self.entries)), line)?;
        }
        Ok(())
    }

    fn play_waiting(&mut self) -> Result<()> {
        const AT_ONCE: usize = 1024;
        let mut rows = std::mem::take(&mut self.waiting);
        if self.is_backwards {
            rows.reverse();
        }
        rows.order_by_key(|it| it.0.time);
        for (mut row, line, doubt) in rows {
            self.place(&mut row)?;
            self.play(&row, line, doubt).or_else(|error| self.outbox.reject(error, line))?;
            if self.player.events.len() + self.entries.len() >= AT_ONCE {
                self.send_played(line)?;
            }
        }
        Ok(())
    }

    /// Gives a row its order. The first goes on from the part before.
    fn place(&mut self, row: &mut Row) -> Result<()> {
        let time = row.time;
        if self.span.is_none() {
            let log = self.log.clone();
            let left = self.outbox.ask_writer(move |writer| writer.end_before(&log, time))?;
            self.player = Player::new(self.settings.jobs, left.as_ref().map(|it| &it.facet));
        }
        let span = self.span.get_or_insert(Interval::instant(time));
        *span = Interval { start: span.start.min(time), end: span.end.max(time.next()) };
        self.places.give(row);
        self.count += 1;
        self.entries.extend(self.count.is_multiple_of(PAGE).then(|| page_at(time)));
        Ok(())
    }

    fn play(&mut self, row: &Row, line: u64, doubt: Option<&str>) -> Result<()> {
        let played = self.player.play(row)?;
        self.entries.extend(played.kept.iter().map(Row::to_entry));
        let doubt = played.doubt.as_deref().or(doubt);
        if let Some(doubt) = doubt {
            self.unknown.0 += 1;
            self.unknown.1.get_or_insert_with(|| format!("at line {line}: {doubt}"));
        }
        match doubt {
            Some(doubt) if !played.has_lineage => self.outbox.not_understood(doubt, line),
            _ => self.outbox.understood(),
        }
        Ok(())
    }
}

fn page_at(time: Time) -> LogEntry {
    LogEntry { kind: FactKind::LogPage, time, facet: Facet::with_meaning("page", "{}".into(), Meaning::None) }
}
