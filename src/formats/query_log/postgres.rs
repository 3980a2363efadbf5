//! PostgreSQL's own logs: `stderr`, `csvlog` and `jsonlog`.
//!
//! `log_statement` writes a statement before it runs, and an error follows on a line of its own. So each statement waits
//! for the next message of its session.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::{Value, json};

use crate::formats::message::Outbox;
use crate::formats::record::Record;
use crate::formats::records::Reader;
use crate::formats::rows::{Next, Rows};
use crate::model::Time;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) enum Form {
    Text,
    Csv,
    Json,
}

/// The most bytes of one message.
const MAX_MESSAGE: u64 = 16 << 20;
/// The places of `log_time`, `session_id`, `user_name`, `database_name`, `error_severity`, `message` and `query`.
const CSV_COLUMNS: [usize; 7] = [0, 5, 1, 2, 11, 13, 19];
const END_OF_SESSION: &str = "ROLLBACK; DISCARD ALL";
const TIME: &str = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)? [A-Za-z+\-][A-Za-z\d:]*?";

fn pattern(text: &str) -> Option<Regex> {
    Regex::new(&text.replace("TIME", TIME)).ok()
}

/// A line's time, the rest of its `log_line_prefix`, and its level.
static LINE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(
        r"^(TIME)([ :].*?)(LOG|ERROR|FATAL|PANIC|STATEMENT|DETAIL|HINT|CONTEXT|QUERY|WARNING|NOTICE|INFO|LOCATION|DEBUG\d?):  ",
    )
});
/// How long a statement took, and the words before it.
static STATEMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(r"^(?:[0-9A-Z]{5}: )?(?:duration: ([\d.]+) ms +)?(?:statement|execute [^:]*): ")
});
/// The server's word that it has lost a process, and with it every open transaction.
static CRASH: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(
        r"^[^:]*\(PID \d+\) was terminated|^all server processes terminated|^database system was interrupted",
    )
});
static PROCESS: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r"\[(\d+)"));
static LOGIN: LazyLock<Option<Regex>> =
    LazyLock::new(|| pattern(r"([\w.$-]+)@([\w$-]+)|user=([\w.$-]+),db=([\w$-]+)"));

/// The zones whose names have one meaning, with their hours east of UTC.
const ZONES: [(&str, &str); 22] = [
    ("GMT", "+00"),
    ("WET", "+00"),
    ("WEST", "+01"),
    ("BST", "+01"),
    ("CET", "+01"),
    ("CEST", "+02"),
    ("EET", "+02"),
    ("SAST", "+02"),
    ("EEST", "+03"),
    ("MSK", "+03"),
    ("HKT", "+08"),
    ("JST", "+09"),
    ("KST", "+09"),
    ("AEST", "+10"),
    ("AEDT", "+11"),
    ("EDT", "-04"),
    ("EST", "-05"),
    ("CDT", "-05"),
    ("MDT", "-06"),
    ("MST", "-07"),
    ("PDT", "-07"),
    ("PST", "-08"),
];

/// A time of the log, with an offset in place of its zone's name.
fn with_offset(time: String) -> Result<String> {
    let Some((civil, zone)) =
        time.rsplit_once(' ').filter(|it| it.1 != "UTC" && it.1.starts_with(char::is_alphabetic))
    else {
        return Ok(time);
    };
    let offset = ZONES.iter().find(|it| it.0 == zone).ok_or_else(|| {
        Error::invalid(format!("the time zone {zone} is unknown or has several meanings; put its offset in its place, as in +05:30, or set log_timezone to UTC"))
    })?;
    Ok(format!("{civil} {}", offset.1))
}

/// The form of the log with this first line, if it is PostgreSQL's.
pub(super) fn form_of(first: &str) -> Option<Form> {
    if first.starts_with("{\"timestamp\":") && first.contains("\"error_severity\":") {
        Some(Form::Json)
    } else if pattern(r#"^TIME,("[^"]*")?,("[^"]*")?,\d+,"#)?.is_match(first) {
        Some(Form::Csv)
    } else {
        LINE.as_ref()?.is_match(first).then_some(Form::Text)
    }
}

#[derive(Default)]
struct Message {
    line: u64,
    time: String,
    session: String,
    user: String,
    database: String,
    level: String,
    text: String,
    /// Of an error, the statement that caused it.
    statement: String,
}

struct Statements<'a, R> {
    log: R,
    outbox: &'a Outbox<'a>,
    /// The last of each session, with its line.
    held: BTreeMap<String, (Value, u64)>,
    count: u64,
    has_audit: bool,
}

impl<R: Reader> Statements<'_, R> {
    fn take(&mut self, message: Message) -> Result<()> {
        let Message { line, time, session, user, database, level, text, statement } = message;
        let time = match with_offset(time) {
            Ok(time) => time,
            Err(error) => return self.outbox.reject(error, line),
        };
        self.has_audit |= text.starts_with("AUDIT: ");
        let row = |text: &str| json!({ "time": time, "text": text, "session_id": session, "user": user, "database": database });
        if ["ERROR", "FATAL", "PANIC"].contains(&level.as_str()) {
            let is_held = self
                .held
                .get(&session)
                .is_some_and(|it| it.0["text"] == statement || statement.is_empty() && level == "ERROR");
            if !is_held && !statement.is_empty() {
                self.hold(&session, row(&statement), line)?;
            }
            if (is_held || !statement.is_empty())
                && let Some((failed, _)) = self.held.get_mut(&session)
            {
                failed["status"] = "failed".into();
            }
        } else if level == "LOG"
            && let Some(start) = STATEMENT.as_ref().and_then(|it| it.captures(&text))
        {
            let mut row = row(&text[start[0].len()..]);
            if let Some((took, end)) =
                start.get(1).and_then(|it| it.as_str().parse::<f64>().ok()).zip(time.parse::<Time>().ok())
            {
                row["start_time"] =
                    json!(Time::from_micros(end.as_micros().saturating_sub((took * 1e3) as i64)));
            }
            self.hold(&session, row, line)?;
        } else if text.starts_with("disconnection: ") || text.starts_with("connection authorized: ") {
            // The next session may have the same process id.
            if self.held.contains_key(&session) {
                self.hold(&session, row(END_OF_SESSION), line)?;
                self.held.remove(&session).map(|it| self.let_go(it)).transpose()?;
            }
        } else if CRASH.as_ref().is_some_and(|it| it.is_match(&text)) {
            for (session, (mut last, at)) in std::mem::take(&mut self.held) {
                if last["start_time"].is_null() && last["status"].is_null() {
                    last["status"] = "unfinished".into();
                }
                self.let_go((last, at))?;
                self.let_go((json!({ "time": time, "text": END_OF_SESSION, "session_id": session }), line))?;
            }
        } else if text.starts_with("duration: ")
            && text.ends_with(" ms")
            && let Some((held, _)) = self.held.get_mut(&session)
        {
            held["start_time"] = std::mem::replace(&mut held["time"], time.into());
        }
        Ok(())
    }

    fn hold(&mut self, session: &str, row: Value, line: u64) -> Result<()> {
        self.held.insert(session.into(), (row, line)).map_or(Ok(()), |before| self.let_go(before))
    }

    fn let_go(&mut self, (row, line): (Value, u64)) -> Result<()> {
        const AT_ONCE: u64 = 256;
        self.count += 1;
        self.log.take(&Record::from(row), line).or_else(|error| self.outbox.reject(error, line))?;
        if self.count.is_multiple_of(AT_ONCE) { self.log.send(line) } else { Ok(()) }
    }

    fn read_text(&mut self, mut input: impl BufRead) -> Result<()> {
        let mut open = None::<Message>;
        for number in 1.. {
            let Some(line) = self.next_line(&mut input)? else { break };
            let Some(start) = LINE.as_ref().and_then(|it| it.captures(&line)) else {
                // The further lines of a message start with a tab.
                if let Some((open, more)) = open.as_mut().zip(line.strip_prefix('\t')) {
                    let part = if open.statement.is_empty() { &mut open.text } else { &mut open.statement };
                    part.extend(["\n", more]);
                }
                continue;
            };
            let text = line[start[0].len()..].to_owned();
            match (&start[3], &mut open) {
                ("STATEMENT", Some(error)) if error.level != "LOG" => error.statement = text,
                ("DETAIL" | "HINT" | "CONTEXT" | "QUERY" | "LOCATION", Some(error))
                    if error.level != "LOG" => {}
                _ => {
                    let login = LOGIN.as_ref().and_then(|it| it.captures(&start[2]));
                    let [user, database] = [1, 2].map(|at| {
                        login
                            .as_ref()
                            .and_then(|it| it.get(at).or(it.get(at + 2)))
                            .map_or("", |it| it.as_str())
                            .to_owned()
                    });
                    let process = PROCESS.as_ref().and_then(|it| it.captures(&start[2]));
                    let session = format!("{} {user}@{database}", process.as_ref().map_or("", |it| &it[1]));
                    let next = Message {
                        line: number,
                        time: start[1].into(),
                        session,
                        user,
                        database,
                        level: start[3].into(),
                        text,
                        statement: String::new(),
                    };
                    open.replace(next).map(|it| self.take(it)).transpose()?;
                }
            }
        }
        open.map_or(Ok(()), |it| self.take(it))
    }

    fn read_json(&mut self, mut input: impl BufRead) -> Result<()> {
        for number in 1.. {
            let Some(line) = self.next_line(&mut input)? else { break };
            match Record::parse(line.as_bytes()) {
                _ if line.is_empty() => {}
                Err(error) => self.outbox.reject(error, number)?,
                Ok(record) => {
                    let keys = [
                        "timestamp",
                        "session_id",
                        "user",
                        "dbname",
                        "error_severity",
                        "message",
                        "statement",
                    ];
                    self.take(Message::of(
                        number,
                        keys.map(|key| record.get(key).as_str().unwrap_or_default()),
                    ))?;
                }
            }
        }
        Ok(())
    }

    fn read_csv(&mut self, input: impl BufRead) -> Result<()> {
        let mut rows = Rows::new(input, b',');
        loop {
            let cells = match rows.next().map_err(|cause| self.outbox.unreadable(cause))? {
                Next::End => return Ok(()),
                Next::Lost(error) => return Err(self.outbox.locate(error, rows.line)),
                Next::Row(row) => row.map(|row| Message::of(0, CSV_COLUMNS.map(|at| row.cell(at)))),
            };
            match cells {
                Ok(message) => self.take(Message { line: rows.line, ..message })?,
                Err(error) => self.outbox.reject(error, rows.line)?,
            }
        }
    }

    fn next_line(&self, input: &mut impl BufRead) -> Result<Option<String>> {
        let mut bytes = Vec::new();
        let length = input
            .take(MAX_MESSAGE)
            .read_until(b'\n', &mut bytes)
            .map_err(|cause| self.outbox.unreadable(cause))?;
        if length as u64 == MAX_MESSAGE {
            return Err(Error::invalid(format!("{}: a line is over the limit of 16 MiB", self.outbox.name)));
        }
        Ok((length > 0).then(|| String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']).into()))
    }
}

impl Message {
    fn of(line: u64, fields: [&str; 7]) -> Self {
        let [time, session, user, database, level, text, statement] = fields.map(String::from);
        Self { line, time, session, user, database, level, text, statement }
    }
}

/// Gives `log` each statement as a row.
pub(super) fn read(input: impl BufRead, form: Form, log: impl Reader, outbox: &Outbox<'_>) -> Result<()> {
    let mut statements = Statements { log, outbox, held: BTreeMap::new(), count: 0, has_audit: false };
    match form {
        Form::Text => statements.read_text(input),
        Form::Csv => statements.read_csv(input),
        Form::Json => statements.read_json(input),
    }?;
    let mut last = Vec::from_iter(std::mem::take(&mut statements.held).into_values());
    last.sort_by_key(|it| it.1);
    let end = last.last().map_or(1, |it| it.1);
    last.into_iter().try_for_each(|row| statements.let_go(row))?;
    if statements.count == 0 {
        outbox.not_understood("PostgreSQL has logged no statement; set log_statement = 'all'", 1);
    }
    if statements.has_audit {
        outbox.notice(format!(
            "In {}, the lines of pgaudit were not read; set log_statement = 'all'.",
            outbox.name
        ))?;
    }
    statements.log.finish(end)
}
