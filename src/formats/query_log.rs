//! Logs of queries, in CSV or in JSON. Each query is a run, and those that differ only in literals are one job.

use std::collections::BTreeMap;
use std::io::Read;

use serde_json::json;
use twox_hash::{XxHash3_64, XxHash3_128};

use super::Format;
use super::message::Facts;
use super::message::Outbox;
use super::outcome::outcome;
use super::record::Record;
use super::records::{Reader, read_records};
use super::transactions::{Row, Transactions, may_write};
use crate::facets::SqlText;
use crate::model::{Event, EventType, Facet, Job, Note, NoteCode, Subject, Time};
use crate::sql::{self, DoubtKind, Lineage, Settings, Transaction};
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

struct Log<'a> {
    settings: &'a LogSettings<'a>,
    outbox: &'a Outbox<'a>,
    events: Vec<Event>,
    transactions: Transactions,
    /// For each session, when it last set its database and its schema, and to what.
    scopes: BTreeMap<String, (Time, [Option<String>; 2])>,
    /// How many queries may have tables that were not found, and the first such.
    unknown: (u64, Option<String>),
}

pub(super) fn read_query_log(
    reader: impl Read,
    settings: &LogSettings<'_>,
    outbox: &Outbox<'_>,
) -> Result<()> {
    read_records(
        reader,
        settings.delimiter,
        Log {
            settings,
            outbox,
            events: Vec::new(),
            transactions: Transactions::default(),
            scopes: BTreeMap::new(),
            unknown: (0, None),
        },
        outbox,
    )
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
        let (time, event_type) = (record.needed_time(FIELDS[0])?, outcome(record)?);
        let session = record.text(&SESSIONS).or_else(|| record.text(FIELDS[3])).unwrap_or_default();
        let (event, steps) = self.event(record, (time, event_type), &session, line)?;
        // It read its sources from when it began.
        let began = record.time(&STARTS).ok().flatten().filter(|&it| it < time);
        let start = began
            .zip(event.as_ref())
            .filter(|it| !it.1.inputs.is_empty())
            .map(|(time, it)| start_of(it, time));
        let (mut events, has_failed) =
            (Vec::from_iter(start.into_iter().chain(event)), event_type == EventType::Fail);
        self.transactions.pass(time);
        match has_failed || !steps.is_empty() || events.iter().any(may_write) {
            true => self.transactions.rows.push(Row { session, time, steps, has_failed, events }),
            false => self.events.append(&mut events),
        }
        Ok(())
    }

    fn send(&mut self, line: u64) -> Result<()> {
        let mut events = std::mem::take(&mut self.events);
        events.extend(self.transactions.settled(false));
        if events.is_empty() { Ok(()) } else { self.outbox.send_as_is(Facts::Events(events), line) }
    }

    fn finish(mut self, line: u64) -> Result<()> {
        self.events.extend(self.transactions.settled(true));
        self.send(line)?;
        let (count, Some(first)) = self.unknown else { return Ok(()) };
        let (count, name) = (words::count(count, "statement"), &self.outbox.name);
        let text = format!("In {name}, the tables of {count} may not all be known. The first is {first}.");
        self.outbox.note(Note::new(NoteCode::SqlUnknown, text))
    }
}

impl Log<'_> {
    /// There is no event for a query that plainly has no table.
    fn event(
        &mut self,
        record: &Record,
        (time, event_type): (Time, EventType),
        session: &str,
        line: u64,
    ) -> Result<(Option<Event>, Vec<Transaction>)> {
        let [_, query, _, user, database, schema] = FIELDS.map(|names| {
            names
                .iter()
                .find(|name| record.has(name))
                .and_then(|name| record.text(&[name]))
                .unwrap_or_default()
        });
        let LogSettings { namespace, jobs, sql: usual, .. } = *self.settings;
        let or_usual = |own: String, usual: &Option<String>| {
            Some(own).filter(|it| !it.is_empty()).or_else(|| usual.clone())
        };
        let in_use = self.scopes.get(session).filter(|it| it.0 <= time).map(|it| it.1.each_ref());
        let [usual_database, usual_schema] = in_use.unwrap_or([&usual.database, &usual.schema]);
        let (database, schema) = (or_usual(database, usual_database), or_usual(schema, usual_schema));
        let mut text =
            SqlText { query, database, schema, namespace: Some(namespace.into()), ..usual.clone() };
        let settings = Settings::of(&text, namespace);
        let restored = sql::with_line_breaks(&text.query, &settings)?;
        text.query = crate::secrets::cleaned(restored.text.unwrap_or(text.query), crate::secrets::sql);
        let mut lineage = sql::read(&text.query, &settings, &|_| None);
        let steps = std::mem::take(&mut lineage.transactions);
        let scope = lineage.scope.take().filter(|_| event_type == EventType::Complete);
        self.scopes.extend(scope.map(|scope| (session.into(), (time, scope))));
        let doubt = match lineage.doubts.iter().find(|it| it.kind == DoubtKind::Tables) {
            Some(doubt) => Some(doubt.text.as_str()),
            None if text.query.is_empty() => Some("the query has no text"),
            None => restored.doubt,
        };
        if let Some(doubt) = doubt {
            self.unknown.0 += 1;
            self.unknown.1.get_or_insert_with(|| format!("at line {line}: {doubt}"));
        }
        let shape = sql::without_literals(&text.query, settings.dialect);
        let name = match (job_name(&lineage, shape), doubt) {
            (Some(name), _) => {
                self.outbox.understood();
                name
            }
            (None, None) => {
                self.outbox.understood();
                // A function that the store knows may read or write tables.
                let is_idle = lineage.routines.is_empty() && lineage.calls.is_empty();
                if is_idle || event_type == EventType::Fail {
                    return Ok((None, steps));
                }
                format!("write_unseen_{:012x}", shape >> 16)
            }
            (None, Some(doubt)) => {
                match lineage.has_call {
                    true => self.outbox.understood(),
                    false => self.outbox.not_understood(doubt, line),
                }
                if lineage.unseen.is_none() || event_type == EventType::Fail && !lineage.has_call {
                    return Ok((None, steps));
                }
                format!("write_unseen_{:012x}", shape >> 16)
            }
        };
        // The same row is the same run, however often it is loaded.
        let digest = || XxHash3_128::oneshot(json!([time, user, name, text.query]).to_string().as_bytes());
        let heading = FIELDS[2].iter().copied().find(|name| record.has(name));
        let id =
            record.id(heading.as_slice())?.unwrap_or_else(|| uuid::Uuid::from_u128(digest()).to_string());
        let mut event = Event::run(Job::new(jobs, name).facet(text.to_facet()?), id, event_type, time);
        if !user.is_empty() {
            event = event.run_facet(Facet::from_valid_json("user", &json!({"name": user}).to_string())?);
        }
        // A query that failed may have named tables and columns that never were.
        if event_type != EventType::Fail {
            lineage.fill(&mut event, namespace, settings.dialect)?;
        }
        event.validate().map(|()| (Some(event), steps))
    }
}

fn start_of(end: &Event, time: Time) -> Event {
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
    let table: String = table.rsplit('.').next()?.chars().take(100).collect();
    let digest = XxHash3_64::oneshot_with_seed(shape, json!([reads, writes]).to_string().as_bytes());
    Some(format!("{verb}_{table}_{:012x}", digest >> 16))
}
