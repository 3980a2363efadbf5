//! Logs of queries, in CSV or in JSON. Each query is a run, and those that differ only in literals are one job.

use std::io::Read;

use serde_json::json;
use twox_hash::{XxHash3_64, XxHash3_128};

use super::Format;
use super::message::Outbox;
use super::outcome::outcome;
use super::record::Record;
use super::records::{Reader, read_records};
use crate::facets::SqlText;
use crate::model::{Event, EventType, Facet, Job, Note, NoteCode};
use crate::sql::{self, DoubtKind, Lineage, Settings};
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

struct Log<'a> {
    settings: &'a LogSettings<'a>,
    outbox: &'a Outbox<'a>,
    events: Vec<Event>,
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
        Log { settings, outbox, events: Vec::new(), unknown: (0, None) },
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
        self.event(record, line).map(|event| self.events.extend(event))
    }

    fn send(&mut self, line: u64) -> Result<()> {
        self.outbox.send_events(&mut self.events, line)
    }

    fn finish(mut self, line: u64) -> Result<()> {
        self.send(line)?;
        let (count, Some(first)) = self.unknown else { return Ok(()) };
        let (count, name) = (words::count(count, "statement"), &self.outbox.name);
        let text = format!("In {name}, the tables of {count} may not all be known. The first is {first}.");
        self.outbox.note(Note::new(NoteCode::SqlUnknown, text))
    }
}

impl Log<'_> {
    /// `None` for a query that names no table.
    fn event(&mut self, record: &Record, line: u64) -> Result<Option<Event>> {
        let time = record.needed_time(FIELDS[0])?;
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
        let (database, schema) = (or_usual(database, &usual.database), or_usual(schema, &usual.schema));
        let mut text = SqlText { query, database, schema, ..usual.clone() };
        let settings = Settings::of(&text, namespace);
        let event_type = outcome(record)?;
        let restored = sql::with_line_breaks(&text.query, &settings)?;
        text.query = crate::secrets::cleaned(restored.text.unwrap_or(text.query), crate::secrets::sql);
        let lineage = sql::read(&text.query, &settings, &|_| None);
        let doubt = match lineage.doubts.iter().find(|it| it.kind == DoubtKind::Tables) {
            Some(doubt) => Some(doubt.text.as_str()),
            None if text.query.is_empty() => Some("the query has no text"),
            None => restored.doubt,
        };
        if let Some(doubt) = doubt {
            self.unknown.0 += 1;
            self.unknown.1.get_or_insert_with(|| format!("at line {line}: {doubt}"));
        }
        let Some(name) = job_name(&lineage, sql::without_literals(&text.query, settings.dialect)) else {
            match doubt {
                Some(doubt) => self.outbox.not_understood(doubt, line),
                None => self.outbox.understood(),
            }
            return Ok(None);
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
        event.validate().map(|()| Some(event))
    }
}

/// The same text in another schema is another job, so the tables count as well.
fn job_name(lineage: &Lineage, shape: u64) -> Option<String> {
    let (reads, writes) = (lineage.reads(), lineage.writes());
    let (verb, table) = writes.first().map(|it| ("write", it)).or(reads.first().map(|it| ("read", it)))?;
    let table: String = table.rsplit('.').next()?.chars().take(100).collect();
    let digest = XxHash3_64::oneshot_with_seed(shape, json!([reads, writes]).to_string().as_bytes());
    Some(format!("{verb}_{table}_{:012x}", digest >> 16))
}
