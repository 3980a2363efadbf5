//! Logs of queries, in CSV or in JSON lines. Each query is a run, and those that differ only in literals are one job.

use std::io::{BufRead, BufReader, Read};

use serde_json::{Map, Value, json};
use twox_hash::{XxHash3_64, XxHash3_128};

use super::edge_list::{Next, Rows, is_heading};
use super::message::{Facts, Outbox};
use crate::facets::SqlText;
use crate::model::{Event, EventType, Facet, Job, Note, NoteCode, Time};
use crate::sql::{self, DoubtKind, Lineage, MAX_BYTES, Settings};
use crate::{Error, Result, words};

pub(super) struct LogSettings<'a> {
    pub namespace: &'a str,
    /// The namespace of the jobs.
    pub jobs: &'a str,
    pub delimiter: u8,
    /// The dialect, and the defaults of a row that has none.
    pub sql: &'a SqlText,
}

/// The headings of each field, ours first and then those of warehouses' own logs. The first that is there counts.
const FIELDS: [&[&str]; 7] = [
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
    &["status", "execution_status"],
];
const EVENTS_AT_ONCE: usize = 256;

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
    let mut reader = BufReader::with_capacity(256 << 10, reader);
    let mut log = Log { settings, outbox, events: Vec::new(), unknown: (0, None) };
    let last_line =
        match reader.fill_buf().map_err(|cause| outbox.unreadable(cause))?.trim_ascii_start().first() {
            Some(b'{') => log.json_lines(reader)?,
            Some(b'[') => {
                return Err(outbox
                    .locate(Error::invalid("this is a JSON array; put each query on a line of its own"), 1));
            }
            _ => log.table(reader)?,
        };
    outbox.send(Facts::Events(log.events), last_line)?;
    let (count, Some(first)) = log.unknown else { return Ok(()) };
    let count = words::count(count, "statement");
    outbox.note(Note::new(
        NoteCode::SqlUnknown,
        format!("In {}, the tables of {count} may not all be known. The first is {first}.", outbox.name),
    ))
}

/// For each field, the place of its heading.
fn places<'h>(headings: impl Iterator<Item = &'h str> + Clone) -> Result<[Option<usize>; FIELDS.len()]> {
    let places = FIELDS
        .map(|names| names.iter().find_map(|name| headings.clone().position(|it| is_heading(it, name))));
    match places {
        [Some(_), Some(_), ..] => Ok(places),
        _ => {
            let found = words::some(Vec::from_iter(headings.map(words::first_line)).into_iter());
            Err(Error::invalid(format!(
                "a query needs a time and a text, and here there is [{found}]; name them so, or give the `delimiter`"
            )))
        }
    }
}

impl Log<'_> {
    fn table(&mut self, reader: impl BufRead) -> Result<u64> {
        let (outbox, mut rows, mut header) = (self.outbox, Rows::new(reader, self.settings.delimiter), None);
        loop {
            let fields = match (rows.next().map_err(|cause| outbox.unreadable(cause))?, header) {
                (Next::End, Some(_)) => return Ok(rows.line),
                (Next::End, None) => {
                    return Err(outbox.locate(
                        Error::invalid("the file is empty; it needs a header with time and text"),
                        1,
                    ));
                }
                (Next::Lost(error), _) => return Err(outbox.locate(error, rows.line)),
                (Next::Row(Ok(row)), _) if row.cells().all(str::is_empty) => continue,
                (Next::Row(row), None) => {
                    let found = row.and_then(|row| Ok((places(row.cells())?, row.len())));
                    header = Some(found.map_err(|error| outbox.locate(error, rows.line))?);
                    continue;
                }
                (Next::Row(Ok(row)), Some((_, width))) if row.len() > width => Err(Error::invalid(
                    "the row has more cells than the header; put the text in double quotes",
                )),
                (Next::Row(row), Some((places, _))) => {
                    row.map(|row| places.map(|at| at.map_or("", |at| row.cell(at)).to_owned()))
                }
            };
            self.add(fields, rows.line)?;
        }
    }

    fn json_lines(&mut self, mut reader: impl BufRead) -> Result<u64> {
        let (mut text, mut line) = (Vec::new(), 0);
        loop {
            text.clear();
            let read = reader.by_ref().take(2 * MAX_BYTES as u64).read_until(b'\n', &mut text);
            match read.map_err(|cause| self.outbox.unreadable(cause))? {
                0 => return Ok(line),
                length if length == 2 * MAX_BYTES => {
                    let error =
                        Error::invalid(format!("the line is over {} MiB; leave it out", MAX_BYTES >> 19));
                    return Err(self.outbox.locate(error, line + 1));
                }
                _ => line += 1,
            }
            if text.trim_ascii().is_empty() {
                continue;
            }
            let object = serde_json::from_slice::<Map<String, Value>>(&text);
            let fields = object
                .map_err(|cause| Error::invalid(format!("this is not one JSON object ({cause})")))
                .and_then(|object| {
                    let field = |at: Option<usize>| match at.and_then(|at| object.values().nth(at)) {
                        Some(Value::String(text)) => text.trim().into(),
                        None | Some(Value::Null) => String::new(),
                        Some(other) => other.to_string(),
                    };
                    Ok(places(object.keys().map(String::as_str))?.map(field))
                });
            self.add(fields, line)?;
        }
    }

    fn add(&mut self, fields: Result<[String; FIELDS.len()]>, line: u64) -> Result<()> {
        match fields.and_then(|fields| self.event(fields, line)) {
            Ok(event) => self.events.extend(event),
            Err(error) => self.outbox.reject(error, line)?,
        }
        if self.events.len() < EVENTS_AT_ONCE {
            return Ok(());
        }
        self.outbox.send(Facts::Events(std::mem::take(&mut self.events)), line)
    }

    /// `None` for a query that names no table.
    fn event(
        &mut self,
        [time, query, id, user, database, schema, status]: [String; FIELDS.len()],
        line: u64,
    ) -> Result<Option<Event>> {
        let time = time_of(&time)?;
        let LogSettings { namespace, jobs, sql: usual, .. } = *self.settings;
        let or_usual = |own: String, usual: &Option<String>| {
            Some(own).filter(|it| !it.is_empty()).or_else(|| usual.clone())
        };
        let (database, schema) = (or_usual(database, &usual.database), or_usual(schema, &usual.schema));
        let text = SqlText { query, database, schema, ..usual.clone() };
        let settings = Settings::of(&text, namespace);
        let lineage = sql::read(&text.query, &settings, &|_| None);
        if let Some(doubt) = lineage.doubts.iter().find(|it| it.kind == DoubtKind::Tables) {
            self.unknown.0 += 1;
            self.unknown.1.get_or_insert_with(|| format!("at line {line}: {}", doubt.text));
        }
        let Some(name) = job_name(&lineage, sql::without_literals(&text.query, settings.dialect)) else {
            return Ok(None);
        };

        // The same row is the same run, however often it is loaded.
        let digest = || XxHash3_128::oneshot(json!([time, user, name, text.query]).to_string().as_bytes());
        let id = if id.is_empty() { uuid::Uuid::from_u128(digest()).to_string() } else { id };
        let has_failed = ["fail", "error", "cancel", "abort", "incident"]
            .iter()
            .any(|it| status.to_lowercase().contains(it));
        let job = Job::new(jobs, name).facet(text.to_facet()?);
        let mut event =
            Event::run(job, id, if has_failed { EventType::Fail } else { EventType::Complete }, time);
        if !user.is_empty() {
            event = event.run_facet(Facet::from_valid_json("user", &json!({"name": user}).to_string())?);
        }
        // A query that failed may have named tables and columns that never were.
        if !has_failed {
            lineage.fill(&mut event, namespace, settings.dialect)?;
        }
        event.validate().map(|()| Some(event))
    }
}

/// BigQuery ends its times with `UTC`, and Snowflake puts a space before the offset.
fn time_of(text: &str) -> Result<Time> {
    let plain =
        text.strip_suffix(" UTC").unwrap_or(text).replace(" +", "+").replace(" -", "-").replace(" Z", "Z");
    plain.parse().map_err(|error: Error| error.within("time"))
}

/// The same text in another schema is another job, so the tables count as well.
fn job_name(lineage: &Lineage, shape: u64) -> Option<String> {
    let (reads, writes) = (lineage.reads(), lineage.writes());
    let (verb, table) = writes.first().map(|it| ("write", it)).or(reads.first().map(|it| ("read", it)))?;
    let table: String = table.rsplit('.').next()?.chars().take(100).collect();
    let digest = XxHash3_64::oneshot_with_seed(shape, json!([reads, writes]).to_string().as_bytes());
    Some(format!("{verb}_{table}_{:012x}", digest >> 16))
}
