//! The rows of a log of queries, in CSV or in JSON.

use std::io::{BufRead, BufReader, Cursor, Read};

use super::Format;
use super::log_player::Player;
use super::logged_query::Query;
use super::message::Outbox;
use super::open_sessions::Keeper;
use super::outcome::outcome;
use super::postgres_log;
use super::record::Record;
use super::records::{Reader, read_records};
use super::sessions::InUse;
use crate::Result;
use crate::facets::SqlText;
use crate::model::{Order, Time};
use crate::sql::{self, Settings};

pub(super) struct LogSettings<'a> {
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

struct Log<'a> {
    player: Player<'a>,
    waiting: Vec<Query>,
    /// The time of the first row, and whether the latest is before that.
    first: Option<Time>,
    is_backwards: bool,
    /// Whether each session's rows are known to come in order.
    is_in_order: bool,
}

pub(super) fn read_query_log(
    input: impl Read,
    settings: &LogSettings<'_>,
    outbox: &Outbox<'_>,
) -> Result<()> {
    let keeper = Keeper { namespace: settings.namespace, jobs: settings.jobs, outbox };
    let usual = SqlText { namespace: Some(settings.namespace.into()), ..settings.sql.clone() };
    let log = Log {
        player: Player::new(keeper, usual),
        waiting: Vec::new(),
        first: None,
        is_backwards: false,
        is_in_order: false,
    };
    let mut input = BufReader::with_capacity(256 << 10, input);
    let mut first = Vec::new();
    input.by_ref().take(8 << 10).read_until(b'\n', &mut first).map_err(|cause| outbox.unreadable(cause))?;
    let form = postgres_log::form_of(&String::from_utf8_lossy(&first));
    first.extend(input.buffer());
    let input = BufReader::with_capacity(256 << 10, Cursor::new(first).chain(input.into_inner()));
    match form {
        Some(form) => postgres_log::read(input, form, Log { is_in_order: true, ..log }, outbox),
        None => read_records(input, settings.delimiter, log, outbox),
    }
}

impl Reader for Log<'_> {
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
        let mut text = SqlText { query: query.unwrap_or_default(), ..self.player.usual.clone() };
        let restored =
            sql::with_line_breaks(&text.query, &Settings::of(&text, self.player.keeper.namespace))?;
        text.query = crate::secrets::cleaned(restored.text.unwrap_or(text.query), crate::secrets::sql);
        let heading = FIELDS[2].iter().copied().find(|name| record.has(name));
        self.waiting.push(Query {
            line,
            time,
            began: record.time(&STARTS).ok().flatten().filter(|&it| it < time),
            outcome: outcome(record)?,
            id: record.id(heading.as_slice())?,
            session: record.text(&SESSIONS).or(user.clone()).unwrap_or_default(),
            user: user.unwrap_or_default(),
            text,
            scope: InUse::chosen_at(Time::MAX, [database, schema]),
            steps: Vec::new(),
            doubt: restored.doubt,
            is_unread: false,
        });
        self.is_backwards = !self.is_in_order && time < *self.first.get_or_insert(time);
        Ok(())
    }

    fn send(&mut self, line: u64) -> Result<()> {
        if !self.is_backwards || self.waiting.len() >= MOST_HELD {
            self.play_waiting()?;
        }
        self.player.send_events(line)
    }

    fn finish(mut self, line: u64) -> Result<()> {
        self.play_waiting()?;
        self.player.finish(line)
    }
}

impl Log<'_> {
    fn play_waiting(&mut self) -> Result<()> {
        let mut queries = std::mem::take(&mut self.waiting);
        if self.is_backwards {
            queries.reverse();
        }
        queries.order_by_key(|it| it.time);
        queries.into_iter().try_for_each(|query| self.player.take(query))
    }
}
