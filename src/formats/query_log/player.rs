//! Plays the rows of a log in their sessions.

use std::borrow::Cow;
use std::time::Duration;

use foldhash::HashMap;
use twox_hash::XxHash3_64;

use super::query::{Query, Row, UNREAD, job_by_tables, job_name};
use super::sessions::{Session, Sessions, Temporary};
use crate::Result;
use crate::facets::Shift;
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
    /// The sessions whose last instant has had a row of several renames, each with that and with its [`Shift`] so far.
    shifts: HashMap<String, (Time, u32)>,
    /// Those whose fate is known, for the caller to take.
    pub events: Vec<Event>,
}

/// What came of a row.
#[derive(Default)]
pub(super) struct Played {
    pub runs: Vec<RunName>,
    /// Whether it is no run, and yet bears on later rows.
    pub is_to_be_kept: bool,
    /// Whether it names a table or calls a routine.
    pub has_lineage: bool,
    /// Why its tables may not all be known. A call is no reason, as the store may have its body.
    pub doubt: Option<String>,
}

impl Player {
    /// Goes on from the sessions that the part before has `left`.
    pub fn new(jobs: &str, left: Option<&Facet>) -> Self {
        let sessions = left.map(Sessions::of).unwrap_or_default();
        Self { jobs: jobs.into(), sessions, shifts: HashMap::default(), events: Vec::new() }
    }

    /// A row at the time of its run.
    fn shifted<'r>(&mut self, row: &'r Row) -> Cow<'r, Row> {
        let so_far = self.shifts.get(&row.session).filter(|it| it.0 == row.time).map_or(0, |it| it.1);
        let micros = so_far + u32::from(row.shift.adds_one);
        if micros == 0 && row.shift.micros == 0 {
            return Cow::Borrowed(row);
        }
        self.shifts.insert(row.session.clone(), (row.time, micros));
        let time = row.time + Duration::from_micros(micros.into());
        Cow::Owned(Row { time, shift: Shift { micros, ..row.shift }, ..row.clone() })
    }

    pub fn play(&mut self, logged: &Row) -> Result<Played> {
        let row = &*self.shifted(logged);
        let session = self.sessions.open.entry(row.session.clone()).or_default();
        let (query, lineage, earlier) = row.read_in(session);
        if let Some(singles) = logged.single_renames(&lineage) {
            let runs = singles.iter().map(|it| Ok(self.play(it)?.runs)).collect::<Result<Vec<_>>>()?;
            return Ok(Played { runs: runs.concat(), has_lineage: true, ..Played::default() });
        }
        let shape = query.shape();
        let by_tables = job_by_tables(&lineage, shape);
        let doubt = lineage.doubts.iter().find(|it| it.kind == DoubtKind::Tables && !lineage.has_call);
        let mut played = Played {
            has_lineage: by_tables.is_some() || lineage.has_call,
            doubt: doubt.map(|it| it.text.clone()),
            ..Played::default()
        };
        let job = job_of(&query, &lineage, by_tables, shape);
        let events = job.map(|job| query.events(Job::new(&self.jobs, job), &lineage)).transpose()?;
        played.runs.extend(events.iter().filter_map(|it| RunName::of(it.last()?)));
        played.is_to_be_kept = events.is_none() && bears_on_its_session(row, &lineage);
        if events.is_none() && !played.is_to_be_kept {
            return Ok(played);
        }
        session.go_on(row.time);
        match row.outcome {
            EventType::Complete => {
                let unread = session.take(&query, &earlier, &lineage, shape);
                self.events.extend(unread.iter().flat_map(|table| read_of(table, &self.jobs)));
            }
            EventType::Fail => session.fail(),
            _ => session.take_unsure(&query, &lineage),
        }
        let has_failed = row.outcome == EventType::Fail;
        session.held.take(&lineage.transactions, has_failed, events.unwrap_or_default(), &mut self.events);
        if lineage.discards_session {
            self.events.extend(loose_ends(&mut std::mem::take(session), &self.jobs));
        }
        Ok(played)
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
