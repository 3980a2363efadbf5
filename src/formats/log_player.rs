//! Plays the queries of a log in their sessions. Each is a run, and those that differ only in literals are one job.
//!
//! A log leaves its open sessions in the store for the next. One that comes late finds later queries there, which were
//! read without it. It plays those too, and replaces each run that now reads otherwise.

use super::logged_query::{Query, job_name};
use super::message::Facts;
use super::open_sessions::Keeper;
use super::sessions::{MAX_IDLE, Session, Sessions};
use super::transactions::{Transactions, ended};
use crate::facets::SqlText;
use crate::model::{Event, EventType, Interval, Job, Note, NoteCode, Time};
use crate::sql::{DoubtKind, Lineage};
use crate::{Result, words};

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

pub(super) struct Player<'a> {
    pub keeper: Keeper<'a>,
    /// The namespace, the dialect, and the defaults of a row that has none.
    pub usual: SqlText,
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

impl<'a> Player<'a> {
    pub fn new(keeper: Keeper<'a>, usual: SqlText) -> Self {
        Self {
            keeper,
            usual,
            events: Vec::new(),
            transactions: Transactions::default(),
            sessions: Sessions::default(),
            last: None,
            is_resumed: false,
            unknown: (0, None),
        }
    }

    pub fn take(&mut self, query: Query) -> Result<()> {
        const AT_ONCE: usize = 1024;
        if self.last.is_none() {
            self.sessions.open = self.keeper.sessions_at(query.time)?.open;
            self.is_resumed = !self.sessions.open.is_empty();
        }
        self.last = self.last.max(Some(query.time));
        let line = query.line;
        self.play(query).or_else(|error| self.keeper.outbox.reject(error, line))?;
        if self.events.len() >= AT_ONCE { self.send_events(line) } else { Ok(()) }
    }

    pub fn send_events(&mut self, line: u64) -> Result<()> {
        let events = std::mem::take(&mut self.events);
        if events.is_empty() { Ok(()) } else { self.keeper.outbox.send_as_is(Facts::Events(events), line) }
    }

    pub fn finish(mut self, line: u64) -> Result<()> {
        let unknown = self.unknown.clone();
        self.events.extend(self.transactions.unfinished());
        if let Some(end) = self.last {
            self.leave(end);
            if !self.sessions.open.is_empty() {
                self.play_later(end, line)?;
            }
        }
        self.send_events(line)?;
        let (count, Some(first)) = unknown else { return Ok(()) };
        let outbox = self.keeper.outbox;
        let (count, name) = (words::count(count, "statement"), &outbox.name);
        let text = format!("In {name}, the tables of {count} may not all be known. The first is {first}.");
        outbox.note(Note::new(NoteCode::SqlUnknown, text))
    }

    fn play(&mut self, mut query: Query) -> Result<()> {
        let (lineage, events) = match self.read(&mut query)? {
            Read::Renames(singles) => return singles.into_iter().try_for_each(|it| self.play(it)),
            Read::Query(lineage, events) => (lineage, events),
        };
        let has_failed = query.outcome == EventType::Fail;
        self.transactions.take(&query.session, &lineage.transactions, has_failed, events, &mut self.events);
        Ok(())
    }

    /// Reads a query in its session, and lets it change that.
    fn read(&mut self, query: &mut Query) -> Result<Read> {
        let session = self.sessions.open.entry(query.session.clone()).or_default();
        let (lineage, earlier) = query.read_in(session);
        if let Some(singles) = query.single_renames(&lineage) {
            return Ok(Read::Renames(singles));
        }
        let shape = query.shape();
        if query.outcome == EventType::Complete && !query.is_unread {
            session.take(query, &earlier, &lineage, shape);
        }
        query.began = query.began.into_iter().chain(earlier.began()).min().filter(|&it| it < query.time);
        match query.outcome {
            EventType::Complete => {}
            EventType::Fail => session.fail(),
            _ => session.take_unsure(query, &lineage),
        }
        if lineage.discards_session
            && let Some(mut ended) = self.sessions.open.remove(&query.session)
        {
            self.report_unread(&query.session, &mut ended);
        }
        let events = match self.job_of(query, &lineage, shape) {
            Some(job) => query.events(Job::new(self.keeper.jobs, job), &lineage)?,
            None => Vec::new(),
        };
        Ok(Read::Query(lineage.into(), events))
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
        let by_tables = query.job_name(lineage, shape);
        match doubt.filter(|_| by_tables.is_none() && !lineage.has_call) {
            Some(doubt) => self.keeper.outbox.not_understood(doubt, query.line),
            None => self.keeper.outbox.understood(),
        }
        // What it read counts where the temporary table is read.
        let is_a_step = lineage.temporary.values().any(|it| it.change.is_some())
            && lineage.flows.iter().all(|it| it.target.is_none() && it.columns.is_empty());
        if is_a_step && !query.is_unread && query.outcome == EventType::Complete && lineage.unseen.is_none() {
            return None;
        } else if by_tables.is_some() || query.outcome == EventType::Fail && !lineage.has_call {
            return by_tables;
        }
        let is_notable = |name: &&String| lineage.has_call || !IDLE.iter().any(|idle| name.starts_with(idle));
        let defined =
            lineage.routines.first().map(|it| it.word()).or(lineage.moves.first().map(|it| it.to.as_str()));
        match (defined, lineage.calls.iter().find(is_notable)) {
            (Some(name), _) => Some(job_name("write", name, shape)),
            (None, Some(name)) => Some(job_name("call", name, shape)),
            (None, None) => lineage.unseen.as_ref().map(|_| job_name("write", "unseen", shape)),
        }
    }

    /// What was read into a temporary table counts where that is read. If nothing has, it is a read of its own.
    fn report_unread(&mut self, id: &str, session: &mut Session) {
        for table in session.unread() {
            let mut query = Query::of_unread(&table, id, self.usual.clone());
            let (lineage, _) = query.read_in(&Session::default());
            let Some(job) = query.job_name(&lineage, 0) else { continue };
            // A row that also wrote a dataset is a run already.
            if lineage.writes().is_empty() {
                self.events
                    .extend(query.events(Job::new(self.keeper.jobs, job), &lineage).unwrap_or_default());
            }
        }
    }

    fn report_all_unread(&mut self) {
        let mut open = std::mem::take(&mut self.sessions.open);
        open.iter_mut().for_each(|(id, session)| self.report_unread(id, session));
        self.sessions.open = open;
    }

    /// Keeps the sessions that are open at the `end` of a log.
    fn leave(&mut self, end: Time) {
        self.report_all_unread();
        self.sessions.keep_open(end);
        if self.is_resumed || !self.sessions.open.is_empty() {
            self.events.push(self.keeper.keeping(&self.sessions));
        }
    }

    /// Goes on with what the store has after the `end` of this log, for as long as its sessions may matter.
    fn play_later(&mut self, end: Time, line: u64) -> Result<()> {
        if self.keeper.sessions_at(end)?.end == Some(end) {
            // It has been loaded before.
            return Ok(());
        }
        let earliest = self.sessions.open.values().filter_map(Session::began).fold(end - MAX_IDLE, Time::min);
        let mut ends = self.keeper.ends_after(end)?;
        let last_end = ends.first().map_or(end, |it| it.0);
        let mut until = self.keeper.last_mistake(&self.sessions)?.map_or(end, |it| it.max(end)).next();
        let mut from = end.next();
        let mut last_change = end;
        while from <= until && !self.sessions.open.is_empty() {
            let window = Interval { start: from, end: from + MAX_IDLE };
            let mut replaced = Vec::new();
            for (run, query) in self.keeper.queries(&self.sessions, earliest, window)? {
                self.revise_ends(&mut ends, query.time)?;
                if let Some(events) = self.play_again(query, end) {
                    last_change = run.last_seen;
                    replaced.push((run, events));
                }
            }
            if !replaced.is_empty() {
                self.keeper.outbox.send_as_is(Facts::Replaced(replaced), line)?;
            }
            self.revise_ends(&mut ends, window.end)?;
            until = until.max(if last_change > end { last_change + MAX_IDLE } else { end });
            from = window.end;
        }
        self.revise_ends(&mut ends, Time::MAX)?;
        if last_change > last_end {
            self.is_resumed = true;
            self.leave(last_change);
        }
        Ok(())
    }

    /// The events of a stored query, if it reads otherwise after the log that has this `end`.
    fn play_again(&mut self, mut query: Query, end: Time) -> Option<Vec<Event>> {
        let before = (query.scope.clone(), query.steps.clone());
        query.steps.retain(|it| it.0 > end);
        // What cannot be stored as it reads now stays as it was.
        let Ok(Read::Query(_, events)) = self.read(&mut query) else { return None };
        let has_changed = before != (query.scope, query.steps);
        has_changed
            .then(|| if query.outcome == EventType::Complete { events } else { ended(events, query.outcome) })
    }

    /// Adds the sessions in hand to those that later logs have left, where their `ends` are before `time`.
    fn revise_ends(&mut self, ends: &mut Vec<(Time, Time)>, time: Time) -> Result<()> {
        while let Some((end, kept)) = ends.pop_if(|it| it.0 < time && !self.sessions.open.is_empty()) {
            let mut later = self.keeper.sessions_at(kept)?;
            self.report_all_unread();
            later.go_on_from(self.sessions.clone());
            later.keep_open(end);
            self.sessions.open.retain(|id, _| later.open.contains_key(id));
            self.events.push(self.keeper.keeping(&later));
        }
        Ok(())
    }
}

enum Read {
    Query(Box<Lineage>, Vec<Event>),
    /// It is to be played as these.
    Renames(Vec<Query>),
}
