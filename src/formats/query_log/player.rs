//! Plays the rows of a log in their sessions.

use std::borrow::Cow;

use twox_hash::XxHash3_64;

use super::clock::Clock;
use super::pieces;
use super::query::{Query, Row, UNREAD, job_by_tables, job_name};
use super::sessions::{Earlier, Session, Sessions, Temporary};
use crate::Result;
use crate::model::{Event, EventType, Facet, Job, Time};
use crate::sql::{DoubtKind, Lineage};
use crate::write::RunName;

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

pub(super) struct Player {
    /// The namespace of the jobs.
    jobs: String,
    sessions: Sessions,
    clock: Clock,
    /// Those whose fate is known, for the caller to take.
    pub events: Vec<Event>,
}

/// What came of a row.
#[derive(Default)]
pub(super) struct Played {
    pub runs: Vec<RunName>,
    /// The row, or those of its pieces, that are no runs and yet bear on later rows.
    pub kept: Vec<Row>,
    /// Whether it names a table or calls a routine.
    pub has_lineage: bool,
    /// Why its tables may not all be known. A call is no reason, as the store may have its body.
    pub doubt: Option<String>,
}

impl Player {
    /// Goes on from the sessions that the part before has `left`.
    pub fn new(jobs: &str, left: Option<&Facet>) -> Self {
        let sessions = left.map(Sessions::of).unwrap_or_default();
        Self { jobs: jobs.into(), sessions, clock: Clock::default(), events: Vec::new() }
    }

    pub fn play(&mut self, row: &Row) -> Result<Played> {
        let mut played = Played::default();
        let mut pending = vec![Cow::Borrowed(row)];
        let mut count = 0;
        while let Some(logged) = pending.pop() {
            let session = self.sessions.open.entry(logged.session.clone()).or_default();
            let (query, lineage, earlier) = logged.read_in(session);
            if let Some(pieces) = pieces::cut(&logged, &lineage, &query.settings()) {
                pending.extend(pieces.into_iter().rev().map(Cow::Owned));
                continue;
            }
            let placed = self.clock.place(logged.numbered(count), pieces::renames(&lineage));
            count += 1;
            self.play_query(&query.of(&placed), &lineage, &earlier, &mut played)?;
        }
        Ok(played)
    }

    fn play_query(
        &mut self,
        query: &Query<'_>,
        lineage: &Lineage,
        earlier: &Earlier,
        played: &mut Played,
    ) -> Result<()> {
        let (row, shape) = (query.row, query.shape());
        let by_tables = job_by_tables(lineage, shape);
        let doubt = lineage.doubts.iter().find(|it| it.kind == DoubtKind::Tables && !lineage.has_call);
        played.has_lineage |= by_tables.is_some() || lineage.has_call;
        played.doubt = played.doubt.take().or(doubt.map(|it| it.text.clone()));
        let job = job_of(query, lineage, by_tables, shape);
        let events = job.map(|job| query.events(Job::new(&self.jobs, job), lineage)).transpose()?;
        if let Some(events) = &events {
            played.runs.extend(events.last().and_then(RunName::of));
            self.clock.take(row, pieces::renames(lineage));
        } else if bears_on_its_session(row, lineage) {
            played.kept.push(Row { time: row.logged_time(), ..row.clone() });
        } else {
            return Ok(());
        }
        let session = self.sessions.open.entry(row.session.clone()).or_default();
        session.go_on(row.time);
        match row.outcome {
            EventType::Complete => {
                let unread = session.take(query, earlier, lineage, shape);
                self.events.extend(unread.iter().flat_map(|table| read_of(table, &self.jobs)));
            }
            EventType::Fail => session.fail(),
            _ => session.take_unsure(query, lineage),
        }
        session.held.take(&lineage.transactions, row.outcome, events.unwrap_or_default(), &mut self.events);
        if lineage.discards_session {
            self.events.extend(loose_ends(&mut std::mem::take(session), &self.jobs));
        }
        Ok(())
    }

    pub fn holds_a_write_before(&self, time: Time) -> bool {
        self.sessions.open.values().filter_map(|it| it.held.since()).any(|it| it < time)
    }

    /// The writes that are held back, as unfinished.
    pub fn held(&self) -> impl Iterator<Item = Event> {
        self.sessions.open.values().flat_map(|it| it.held.unfinished())
    }

    /// Adds those to its events.
    pub fn show_held(&mut self) {
        let held: Vec<_> = self.held().collect();
        self.events.extend(held);
    }

    /// Ends a part of the log, and gives the sessions that it leaves open.
    pub fn end_part(&mut self, end: Time) -> Facet {
        self.events.extend(self.sessions.open.values_mut().flat_map(|it| loose_ends(it, &self.jobs)));
        self.sessions.keep_open(end);
        self.sessions.to_facet()
    }
}

/// For a row that is no run. One that names a table may read otherwise after other rows.
fn bears_on_its_session(row: &Row, lineage: &Lineage) -> bool {
    let has_effect = lineage.discards_session || lineage.scope.iter().any(Option::is_some);
    has_effect
        || row.outcome == EventType::Fail
        || !lineage.transactions.is_empty()
        || !lineage.named.is_empty()
}

/// There is none for a query that plainly has no table.
fn job_of(query: &Query<'_>, lineage: &Lineage, by_tables: Option<String>, shape: u64) -> Option<String> {
    // What it read counts where the temporary table is read.
    let is_a_step = lineage.temporary.values().any(|it| it.change.is_some())
        && lineage.flows.iter().all(|it| it.target.is_none() && it.columns.is_empty());
    if is_a_step && query.row.outcome == EventType::Complete && lineage.unseen.is_none() {
        return None;
    } else if by_tables.is_some() || query.row.outcome == EventType::Fail && !lineage.has_call {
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

/// The writes of a transaction that has not ended, and the reads into temporary tables that nothing has read.
fn loose_ends(session: &mut Session, jobs: &str) -> Vec<Event> {
    let mut events = session.held.unfinished();
    events.extend(session.unread().iter().flat_map(|table| read_of(table, jobs)));
    events
}

/// What was read into a temporary table counts where that is read. If nothing has, it is a read of its own.
fn read_of(table: &Temporary, jobs: &str) -> Vec<Event> {
    let Some(row) = Row::of_unread(table) else { return Vec::new() };
    let (query, lineage, _) = row.read_in(&Session::default());
    // A row that also wrote a dataset is a run already.
    if !lineage.writes().is_empty() || lineage.reads().is_empty() {
        return Vec::new();
    }
    let digest = XxHash3_64::oneshot(serde_json::json!(lineage.reads()).to_string().as_bytes());
    query.events(Job::new(jobs, format!("{UNREAD}{:012x}", digest >> 16)), &lineage).unwrap_or_default()
}
