//! One row of a log: how it reads in its session, and how it is stored so that it can be read again.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use twox_hash::{XxHash3_64, XxHash3_128};

use super::sessions::{Earlier, Session, Temporary};
use crate::Result;
use crate::facets::{RowOrder, SearchPath, SessionFacet, SqlText};
use crate::model::{Event, EventType, Facet, Job, Meaning, Run, RunState, Subject, Time};
use crate::sql::{self, Lineage, Settings};
use crate::storage::schema::FactKind;
use crate::write::LogEntry;

/// How the name of a job starts that stands for what was read into a temporary table, which nothing has read in turn.
pub(super) const UNREAD: &str = "read_into_temporary_";

/// What a log says of one query.
#[derive(Clone)]
pub(super) struct Row {
    pub time: Time,
    /// When it began to read, if that is earlier.
    pub began: Option<Time>,
    pub outcome: EventType,
    pub id: Option<String>,
    pub session: String,
    pub user: String,
    /// It has the namespace of the tables, and the row's own database and schema, or else the load's.
    pub text: SqlText,
    /// Whether each of those two is the row's own.
    pub is_given: [bool; 2],
    pub order: RowOrder,
    /// See [`SessionFacet::shift`]. Its `time` includes this only while it is played.
    pub shift: u32,
}

/// A row as it reads in its session.
pub(super) struct Query<'r> {
    pub row: &'r Row,
    pub text: SqlText,
    /// When the temporary tables that it names began to be filled.
    filled: Option<Time>,
}

/// A row that is no run.
#[derive(Serialize, Deserialize)]
struct Kept {
    #[serde(flatten)]
    text: SqlText,
    session: SessionFacet,
    user: String,
    id: Option<String>,
    has_failed: bool,
}

impl Row {
    /// Stands for the statements that filled a temporary table which nothing has read.
    pub fn of_unread(table: &Temporary) -> Option<Self> {
        let mut steps = Vec::from_iter(table.steps());
        let last = steps.pop()?.clone();
        let text = SqlText { earlier: steps.into_iter().map(as_earlier).collect(), ..last };
        Some(Self::new(table.written, text, String::new(), SessionFacet::default()))
    }

    fn new(time: Time, mut text: SqlText, user: String, facet: SessionFacet) -> Self {
        if let Some(defaults) = facet.defaults {
            [text.database, text.schema] = defaults;
        }
        Self {
            time,
            began: facet.began.filter(|&it| it < time),
            outcome: if facet.is_unsure { EventType::Other } else { EventType::Complete },
            id: None,
            session: facet.id.unwrap_or_else(|| user.clone()),
            user,
            text,
            is_given: facet.is_given,
            order: facet.order,
            shift: facet.shift,
        }
    }

    /// Nothing unless it is the run of a logged query.
    pub fn of_run(run: &Run) -> Option<Self> {
        let text = SqlText { earlier: Vec::new(), search_path: None, ..SqlText::among(&run.job_facets)? };
        let (mut facet, user) = SessionFacet::among(&run.facets);
        facet.began.get_or_insert(run.started);
        let mut row = Self::new(run.last_seen, text, user, facet);
        row.outcome = match run.state {
            RunState::Completed => EventType::Complete,
            RunState::Failed => EventType::Fail,
            RunState::Aborted | RunState::Unfinished => row.outcome,
        };
        row.id = (row.run_id(run.job.name()) != run.id).then(|| run.id.clone());
        row.time = row.logged_time();
        row.began = row.began.filter(|&it| it < row.time);
        Some(row)
    }

    pub fn of_facet(time: Time, facet: &Facet) -> Option<Self> {
        let Kept { text, session, user, id, has_failed } = serde_json::from_str(facet.json()).ok()?;
        let row = Self::new(time, text, user, session);
        Some(Self { id, outcome: if has_failed { EventType::Fail } else { row.outcome }, ..row })
    }

    /// Of one that is being played.
    pub fn logged_time(&self) -> Time {
        self.time - Duration::from_micros(self.shift.into())
    }

    pub fn to_entry(&self) -> LogEntry {
        let kept = Kept {
            text: self.text.clone(),
            session: SessionFacet { began: self.began, ..self.session_facet() },
            user: self.user.clone(),
            id: self.id.clone(),
            has_failed: self.outcome == EventType::Fail,
        };
        let facet = Facet::with_meaning(SqlText::NAME, json!(kept).to_string(), Meaning::None);
        LogEntry { kind: FactKind::LogRow, time: self.time, facet }
    }

    fn session_facet(&self) -> SessionFacet {
        SessionFacet {
            id: (self.session != self.user).then(|| self.session.clone()),
            order: self.order,
            shift: self.shift,
            is_given: self.is_given,
            is_unsure: !matches!(self.outcome, EventType::Complete | EventType::Fail),
            ..SessionFacet::default()
        }
    }

    /// The same row is the same run, however often it is loaded.
    fn run_id(&self, job: &str) -> String {
        let row = json!([self.logged_time(), self.user, job, self.text.query]).to_string();
        let digest = XxHash3_128::oneshot_with_seed(self.order.piece.into(), row.as_bytes());
        uuid::Uuid::from_u128(digest).to_string()
    }

    /// As the piece with this number of the row that it was cut from. A whole row is its own first piece.
    pub fn numbered(&self, number: u32) -> Self {
        let id = self.id.as_ref().map(|id| if number == 0 { id.clone() } else { format!("{id} {number}") });
        Self { id, order: RowOrder { piece: self.order.piece + number, ..self.order }, ..self.clone() }
    }

    /// Takes from its `session` what is in use, and the temporary tables that it names.
    pub fn read_in(&self, session: &Session) -> (Query<'_>, Lineage, Earlier) {
        let mut query = Query { row: self, text: self.text.clone(), filled: None };
        for (at, name) in [&mut query.text.database, &mut query.text.schema].into_iter().enumerate() {
            if !self.is_given[at]
                && let Some(chosen) = &session.scope[at]
            {
                *name = (!chosen.is_empty()).then(|| chosen.clone());
            }
        }
        let mut lineage = query.read();
        let afterwards = session.schemas_afterwards.clone();
        let may_go_back =
            lineage.resets_schema || lineage.schemas_afterwards.is_some() || !lineage.transactions.is_empty();
        if lineage.resets_schema && session.scope[1].is_some() || afterwards.is_some() && may_go_back {
            query.text.search_path = Some(SearchPath { usual: self.text.schema.clone(), afterwards });
            lineage = query.read();
        }
        let earlier = session.before(&lineage);
        if earlier.steps().next().is_some() {
            query.text.earlier = earlier.steps().map(as_earlier).collect();
            query.filled = earlier.began();
            lineage = query.read();
        }
        (query, lineage, earlier)
    }
}

fn as_earlier(step: &SqlText) -> SqlText {
    SqlText { dialect: None, namespace: None, ..step.clone() }
}

impl Query<'_> {
    /// The same query, of its row at another time.
    pub fn of(self, row: &Row) -> Query<'_> {
        Query { row, text: self.text, filled: self.filled }
    }

    fn namespace(&self) -> &str {
        self.text.namespace.as_deref().unwrap_or_default()
    }

    pub fn settings(&self) -> Settings {
        Settings::of(&self.text, self.namespace())
    }

    fn read(&self) -> Lineage {
        sql::read(&self.text.query, &self.settings(), &|_| None)
    }

    /// When the first of its rows may have been read.
    pub fn start(&self) -> Time {
        self.row.began.into_iter().chain(self.filled).fold(self.row.time, Time::min)
    }

    /// A digest of its text, less its literals.
    pub fn shape(&self) -> u64 {
        sql::without_literals(&self.text.query, self.settings().dialect)
    }

    /// `has_start` says whether its run begins before its time.
    fn session_facet(&self, has_start: bool) -> SessionFacet {
        let Row { text, began, time, .. } = self.row;
        let is_chosen = (&text.database, &text.schema) != (&self.text.database, &self.text.schema);
        let own_start = began.unwrap_or(*time);
        SessionFacet {
            defaults: is_chosen.then(|| [text.database.clone(), text.schema.clone()]),
            began: (has_start && own_start != self.start()).then_some(own_start),
            ..self.row.session_facet()
        }
    }

    pub fn events(&self, job: Job, lineage: &Lineage) -> Result<Vec<Event>> {
        let Row { time, outcome, id, user, .. } = self.row;
        let id = id.clone().unwrap_or_else(|| self.row.run_id(job.node.name()));
        let mut event = Event::run(job.facet(self.text.to_facet()?), id, *outcome, *time);
        // A query that failed may have named tables and columns that never were.
        if *outcome != EventType::Fail {
            lineage.fill(&mut event, self.namespace(), self.settings().dialect)?;
        }
        if !user.is_empty() {
            event = event.run_facet(Facet::of("user", &json!({ "name": user }))?);
        }
        let has_start = self.start() < *time && (!event.inputs.is_empty() || lineage.has_call);
        let session = self.session_facet(has_start);
        if session != SessionFacet::default() {
            event = event.run_facet(Facet::of(SessionFacet::NAME, &json!(session))?);
        }
        event.validate()?;
        Ok(has_start.then(|| start_of(&event, self.start())).into_iter().chain([event]).collect())
    }
}

/// The name of the job of a query that has tables. The same text in another schema is another job, so those count too.
pub(super) fn job_by_tables(lineage: &Lineage, shape: u64) -> Option<String> {
    let (reads, writes) = (lineage.reads(), lineage.writes());
    let (verb, table) = writes.first().map(|it| ("write", it)).or(reads.first().map(|it| ("read", it)))?;
    let table = table.rsplit(if table.contains('/') { '/' } else { '.' }).next()?;
    Some(job_name(
        verb,
        table,
        XxHash3_64::oneshot_with_seed(shape, json!([reads, writes]).to_string().as_bytes()),
    ))
}

pub(in crate::formats) fn job_name(verb: &str, what: &str, digest: u64) -> String {
    format!("{verb}_{}_{:012x}", String::from_iter(what.chars().take(100)), digest >> 16)
}

fn start_of(end: &Event, time: Time) -> Event {
    let mut start = Event { time, outputs: Vec::new(), ..end.clone() };
    if let Subject::Run { event_type, job, .. } = &mut start.subject {
        *event_type = EventType::Start;
        job.facets.clear();
    }
    start
}
