//! Logs of queries, in CSV or in JSON. Each query is a run, and those that differ only in literals are one job.

use std::io::{BufRead, BufReader, Cursor, Read};

use serde_json::json;
use twox_hash::{XxHash3_64, XxHash3_128};

use super::Format;
use super::message::{Facts, Outbox};
use super::open_sessions::{Keeper, session_facet};
use super::outcome::outcome;
use super::postgres_log;
use super::record::Record;
use super::records::{Reader, read_records};
use super::sessions::Sessions;
use super::transactions::Transactions;
use crate::facets::SqlText;
use crate::model::{Event, EventType, Facet, Job, Note, NoteCode, Order, Subject, Time};
use crate::sql::{self, DoubtKind, Effect, Flow, Lineage, Settings};
use crate::{Result, words};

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

/// Functions that clients call on their own, and that are surely the engine's.
const IDLE: [&str; 12] = [
    "now",
    "version",
    "current_",
    "pg_",
    "set_config",
    "getdate",
    "database",
    "count",
    "sleep",
    "last_",
    "serverproperty",
    "system$",
];

#[derive(Clone)]
struct Query {
    line: u64,
    time: Time,
    /// When it began to read, if that is earlier.
    began: Option<Time>,
    outcome: EventType,
    id: Option<String>,
    session: String,
    user: String,
    text: SqlText,
    /// Why a part of the text may be hidden.
    doubt: Option<&'static str>,
}

struct Log<'a> {
    settings: &'a LogSettings<'a>,
    outbox: &'a Outbox<'a>,
    waiting: Vec<Query>,
    /// The time of the first row, and whether the latest is before that.
    first: Option<Time>,
    is_backwards: bool,
    /// Whether each session's rows are known to come in order.
    is_in_order: bool,
    events: Vec<Event>,
    transactions: Transactions,
    sessions: Sessions,
    /// The time of the latest query that has been played.
    last: Option<Time>,
    /// Whether an earlier log left any session open.
    is_resumed: bool,
    /// How many queries may have tables that were not found, and the first such.
    unknown: (u64, Option<String>),
}

pub(super) fn read_query_log(
    input: impl Read,
    settings: &LogSettings<'_>,
    outbox: &Outbox<'_>,
) -> Result<()> {
    let (waiting, first, is_backwards, events, transactions, sessions, unknown) = Default::default();
    let log = Log {
        settings,
        outbox,
        waiting,
        first,
        is_backwards,
        is_in_order: false,
        last: None,
        is_resumed: false,
        events,
        transactions,
        sessions,
        unknown,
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
        let namespace = self.settings.namespace;
        let mut text = SqlText {
            query: query.unwrap_or_default(),
            database,
            schema,
            namespace: Some(namespace.into()),
            ..self.settings.sql.clone()
        };
        let restored = sql::with_line_breaks(&text.query, &Settings::of(&text, namespace))?;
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
            doubt: restored.doubt,
        });
        self.is_backwards = !self.is_in_order && time < *self.first.get_or_insert(time);
        Ok(())
    }

    fn send(&mut self, line: u64) -> Result<()> {
        if !self.is_backwards || self.waiting.len() >= MOST_HELD {
            self.play_waiting()?;
        }
        self.send_events(line)
    }

    fn finish(mut self, line: u64) -> Result<()> {
        self.play_waiting()?;
        self.events.extend(self.transactions.unfinished());
        if let Some(end) = self.last {
            let sessions = std::mem::take(&mut self.sessions);
            self.events.extend(self.keeper().leave(sessions, end, self.is_resumed)?);
        }
        self.send_events(line)?;
        let (count, Some(first)) = self.unknown else { return Ok(()) };
        let (count, name) = (words::count(count, "statement"), &self.outbox.name);
        let text = format!("In {name}, the tables of {count} may not all be known. The first is {first}.");
        self.outbox.note(Note::new(NoteCode::SqlUnknown, text))
    }
}

impl<'a> Log<'a> {
    fn keeper(&self) -> Keeper<'a> {
        Keeper { namespace: self.settings.namespace, jobs: self.settings.jobs, outbox: self.outbox }
    }

    fn send_events(&mut self, line: u64) -> Result<()> {
        let events = std::mem::take(&mut self.events);
        if events.is_empty() { Ok(()) } else { self.outbox.send_as_is(Facts::Events(events), line) }
    }

    fn play_waiting(&mut self) -> Result<()> {
        const AT_ONCE: usize = 1024;
        let mut queries = std::mem::take(&mut self.waiting);
        if self.is_backwards {
            queries.reverse();
        }
        queries.order_by_key(|it| it.time);
        if let Some(first) = queries.first().filter(|_| self.last.is_none()) {
            self.sessions = self.keeper().sessions_at(first.time)?;
            self.is_resumed = !self.sessions.open.is_empty();
        }
        self.last = self.last.max(queries.last().map(|it| it.time));
        for query in queries {
            let line = query.line;
            self.play(query).or_else(|error| self.outbox.reject(error, line))?;
            if self.events.len() >= AT_ONCE {
                self.send_events(line)?;
            }
        }
        Ok(())
    }

    fn play(&mut self, mut query: Query) -> Result<()> {
        let LogSettings { namespace, sql: usual, .. } = *self.settings;
        let session = self.sessions.open.entry(query.session.clone()).or_default();
        let [database, schema] =
            session.scope.clone().unwrap_or([usual.database.clone(), usual.schema.clone()]);
        let text = &mut query.text;
        (text.database, text.schema) = (text.database.take().or(database), text.schema.take().or(schema));
        let read = |text: &SqlText| sql::read(&text.query, &Settings::of(text, namespace), &|_| None);
        let mut lineage = read(text);
        if let Some(renames) = single_renames(&query, &lineage) {
            return renames.into_iter().try_for_each(|it| self.play(it));
        }
        let text = &mut query.text;
        let earlier = session.before(&lineage);
        text.earlier = earlier.text();
        if text.earlier.is_some() {
            lineage = read(text);
        }
        let shape = sql::without_literals(&text.query, Settings::of(text, namespace).dialect);
        let own_start = query.began.unwrap_or(query.time);
        query.began = query.began.into_iter().chain(earlier.began()).min().filter(|&it| it < query.time);
        if query.outcome == EventType::Complete {
            session.take(&earlier, &lineage, &query.text.query, shape, [own_start, query.time]);
        } else if query.outcome != EventType::Fail {
            session.take_unsure(&lineage, query.began.unwrap_or(query.time));
        } else {
            session.fail();
        }
        if lineage.discards_session
            && let Some(ended) = self.sessions.open.remove(&query.session)
        {
            self.events.extend(self.keeper().unread(&mut { ended }));
        }
        let events = match self.job_of(&query, &lineage, shape) {
            Some(job) => self.events_of(&query, &job, &lineage)?,
            None => Vec::new(),
        };
        self.transactions.take(
            &query.session,
            &lineage.transactions,
            query.outcome == EventType::Fail,
            events,
            &mut self.events,
        );
        Ok(())
    }

    /// There is none for a query that plainly has no table.
    fn job_of(&mut self, query: &Query, lineage: &Lineage, shape: u64) -> Option<String> {
        let doubt = match lineage.doubts.iter().find(|it| it.kind == DoubtKind::Tables) {
            Some(doubt) => Some(doubt.text.as_str()),
            None if query.text.query.is_empty() => Some("the query has no text"),
            None => query.doubt,
        };
        // The store may have the body of a procedure.
        if let Some(doubt) = doubt.filter(|_| !lineage.has_call) {
            self.unknown.0 += 1;
            self.unknown.1.get_or_insert_with(|| format!("at line {}: {doubt}", query.line));
        }
        let by_tables = job_name(lineage, shape);
        match doubt.filter(|_| by_tables.is_none() && !lineage.has_call) {
            Some(doubt) => self.outbox.not_understood(doubt, query.line),
            None => self.outbox.understood(),
        }
        let has_failed = query.outcome == EventType::Fail;
        // What it read counts where the temporary table is read.
        let is_a_step = lineage.temporary.values().any(|it| it.change.is_some())
            && lineage.flows.iter().all(|it| it.target.is_none() && it.columns.is_empty());
        if is_a_step && query.outcome == EventType::Complete && lineage.unseen.is_none() {
            return None;
        }
        let called =
            lineage.calls.iter().find(|it| lineage.has_call || !IDLE.iter().any(|idle| it.starts_with(idle)));
        let defined =
            lineage.routines.first().map(|it| it.word()).or(lineage.moves.first().map(|it| it.to.as_str()));
        let (verb, what) = match (defined, called) {
            _ if by_tables.is_some() || has_failed && !lineage.has_call => return by_tables,
            (Some(name), _) => ("write", name),
            (None, Some(name)) => ("call", name.as_str()),
            (None, None) => ("write", lineage.unseen.as_ref().map(|_| "unseen")?),
        };
        Some(format!("{verb}_{}_{:012x}", String::from_iter(what.chars().take(100)), shape >> 16))
    }

    fn events_of(&self, query: &Query, job: &str, lineage: &Lineage) -> Result<Vec<Event>> {
        let LogSettings { namespace, jobs, .. } = *self.settings;
        let Query { time, outcome, user, text, .. } = query;
        // The same row is the same run, however often it is loaded.
        let id = query.id.clone().unwrap_or_else(|| run_id(&json!([time, user, job, text.query])));
        let mut event = Event::run(Job::new(jobs, job).facet(text.to_facet()?), id, *outcome, *time);
        if !user.is_empty() {
            event = event.run_facet(Facet::of("user", &json!({"name": user}))?);
        }
        if query.session != *user {
            event = event.run_facet(session_facet(&query.session)?);
        }
        // A query that failed may have named tables and columns that never were.
        if *outcome != EventType::Fail {
            lineage.fill(&mut event, namespace, Settings::of(text, namespace).dialect)?;
        }
        event.validate()?;
        let start = query
            .began
            .filter(|_| !event.inputs.is_empty() || lineage.has_call)
            .map(|time| start_of(&event, time));
        Ok(start.into_iter().chain([event]).collect())
    }
}

/// A row that only renames tables is one run for each, as a later one may take the name that an earlier one has left.
fn single_renames(query: &Query, lineage: &Lineage) -> Option<Vec<Query>> {
    if lineage.flows.len() < 2 || !lineage.transactions.is_empty() || lineage.unseen.is_some() {
        return None;
    }
    let is_plain = |name: &str| name.chars().all(|it| it.is_alphanumeric() || "_.".contains(it));
    let single = |(number, flow): (i64, &Flow)| {
        let (from, to) = flow
            .sources
            .first()
            .zip(flow.target.as_ref())
            .filter(|_| flow.effect == Effect::Rename && flow.has_run)?;
        (is_plain(from) && is_plain(to)).then(|| Query {
            time: Time::from_micros(query.time.as_micros().saturating_add(number)),
            began: None,
            id: query.id.as_ref().map(|id| if number == 0 { id.clone() } else { format!("{id} {number}") }),
            text: SqlText { query: format!("RENAME TABLE {from} TO {to}"), ..query.text.clone() },
            ..query.clone()
        })
    };
    (0..).zip(&lineage.flows).map(single).collect()
}

pub(super) fn run_id(row: &serde_json::Value) -> String {
    uuid::Uuid::from_u128(XxHash3_128::oneshot(row.to_string().as_bytes())).to_string()
}

pub(super) fn start_of(end: &Event, time: Time) -> Event {
    let mut start = Event { time, outputs: Vec::new(), ..end.clone() };
    if let Subject::Run { event_type, job, .. } = &mut start.subject {
        *event_type = EventType::Start;
        job.facets.clear();
    }
    start
}

/// The same text in another schema is another job, so the tables count as well.
fn job_name(lineage: &Lineage, shape: u64) -> Option<String> {
    let (reads, writes) = (lineage.reads(), lineage.writes());
    let (verb, table) = writes.first().map(|it| ("write", it)).or(reads.first().map(|it| ("read", it)))?;
    let table: String =
        table.rsplit(if table.contains('/') { '/' } else { '.' }).next()?.chars().take(100).collect();
    let digest = XxHash3_64::oneshot_with_seed(shape, json!([reads, writes]).to_string().as_bytes());
    Some(format!("{verb}_{table}_{:012x}", digest >> 16))
}
