//! One query of a log: how it reads in its session, and the run that it is stored as.
//!
//! The run keeps what the query has from its session, and since when. So it can be read again if an earlier part of the
//! log comes late.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use twox_hash::{XxHash3_64, XxHash3_128};

use super::sessions::{Earlier, InUse, Session, Temporary};
use crate::Result;
use crate::facets::{Profile, SqlText};
use crate::model::{Event, EventType, Facet, Job, Run, RunState, Subject, Time};
use crate::sql::{self, Effect, Flow, Lineage, Settings};

/// What is between two earlier statements.
const BETWEEN: &str = "\n;\n";
/// How the name of a job starts that stands for what was read into a temporary table, which nothing has read in turn.
const UNREAD: &str = "read_into_temporary_";

#[derive(Clone)]
pub(super) struct Query {
    pub line: u64,
    pub time: Time,
    /// When it began to read, if that is earlier.
    pub began: Option<Time>,
    pub outcome: EventType,
    pub id: Option<String>,
    pub session: String,
    pub user: String,
    /// It has the namespace of the tables, and the defaults for what `scope` lacks.
    pub text: SqlText,
    /// What its row says counts as chosen at the greatest time.
    pub scope: InUse,
    /// The statements that made the temporary tables which it names.
    pub steps: Vec<(Time, Arc<str>)>,
    /// Why a part of the text may be hidden.
    pub doubt: Option<&'static str>,
    /// Whether its text is that of the statements which filled a temporary table that nothing has read.
    pub is_unread: bool,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct SessionFacet {
    /// A log that has no sessions goes by users.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    /// When the database and the schema of its `sql` facet were chosen.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    chosen: Vec<Option<i64>>,
    /// The times of its earlier statements.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<i64>,
}

impl Query {
    pub fn of_unread(table: &Temporary, session: &str, usual: SqlText) -> Self {
        Self {
            line: 0,
            time: table.written,
            began: None,
            outcome: EventType::Complete,
            id: None,
            session: session.into(),
            user: String::new(),
            text: SqlText { query: Vec::from_iter(table.steps()).join(BETWEEN), ..usual },
            scope: table.scope.clone(),
            steps: Vec::new(),
            doubt: None,
            is_unread: true,
        }
    }

    /// Nothing unless it is the run of a logged query.
    pub fn of_run(run: &Run) -> Option<Self> {
        let text = SqlText::among(&run.job_facets)?;
        let profile = Profile::new(&run.facets);
        let facet = SessionFacet::deserialize(profile.facet("session")).unwrap_or_default();
        let user = profile.facet("user")["name"].as_str().unwrap_or_default().to_owned();
        let chosen = |at: usize, name: &Option<String>| {
            Some((Time::from_raw((*facet.chosen.get(at)?)?), name.clone().unwrap_or_default()))
        };
        let time = run.last_seen;
        let times = facet.earlier.iter().map(|&it| Time::from_raw(it)).chain(std::iter::repeat(time));
        let mut query = Self {
            line: 0,
            time,
            began: (run.started < time).then_some(run.started),
            outcome: match run.state {
                RunState::Completed => EventType::Complete,
                RunState::Failed => EventType::Fail,
                RunState::Aborted => EventType::Abort,
                RunState::Unfinished => EventType::Other,
            },
            id: None,
            scope: InUse([chosen(0, &text.database), chosen(1, &text.schema)]),
            steps: times.zip(text.earlier.iter().flat_map(|it| it.split(BETWEEN)).map(Arc::from)).collect(),
            session: facet.id.unwrap_or_else(|| user.clone()),
            user,
            text,
            doubt: None,
            is_unread: run.job.name().starts_with(UNREAD),
        };
        query.id = (query.run_id(run.job.name()) != run.id).then(|| run.id.clone());
        Some(query)
    }

    fn namespace(&self) -> &str {
        self.text.namespace.as_deref().unwrap_or_default()
    }

    fn settings(&self) -> Settings {
        Settings::of(&self.text, self.namespace())
    }

    /// A digest of its text, less its literals.
    pub fn shape(&self) -> u64 {
        sql::without_literals(&self.text.query, self.settings().dialect)
    }

    pub fn as_step(&self) -> Arc<str> {
        self.text.query.replace(BETWEEN, "\n; \n").into()
    }

    /// Takes from its `session` what is in use, and the temporary tables that it names.
    pub fn read_in(&mut self, session: &Session) -> (Lineage, Earlier) {
        self.scope = std::mem::take(&mut self.scope).or_later(&session.scope);
        for (name, chosen) in [&mut self.text.database, &mut self.text.schema].into_iter().zip(&self.scope.0)
        {
            if let Some((_, chosen)) = chosen {
                *name = (!chosen.is_empty()).then(|| chosen.clone());
            }
        }
        let alone = self.read();
        let earlier = session.before(&alone);
        let known = self.steps.len();
        self.steps.splice(..0, earlier.steps());
        self.steps.sort_by_key(|it| it.0);
        (if self.steps.len() > known { self.read() } else { alone }, earlier)
    }

    fn read(&mut self) -> Lineage {
        let steps = Vec::from_iter(self.steps.iter().map(|it| &*it.1));
        self.text.earlier = (!steps.is_empty()).then(|| steps.join(BETWEEN));
        sql::read(&self.text.query, &self.settings(), &|_| None)
    }

    /// A row that only renames tables is one run for each, as a later one may take the name that an earlier one has left.
    pub fn single_renames(&self, lineage: &Lineage) -> Option<Vec<Self>> {
        if lineage.flows.len() < 2 || !lineage.transactions.is_empty() || lineage.unseen.is_some() {
            return None;
        }
        let is_plain = |name: &str| name.chars().all(|it| it.is_alphanumeric() || "_.".contains(it));
        let single = |(number, flow): (i64, &Flow)| {
            let (from, to) = flow.sources.first().zip(flow.target.as_ref())?;
            let is_rename = flow.effect == Effect::Rename && flow.has_run;
            (is_rename && is_plain(from) && is_plain(to)).then(|| Self {
                time: Time::from_micros(self.time.as_micros().saturating_add(number)),
                began: None,
                id: self
                    .id
                    .as_ref()
                    .map(|id| if number == 0 { id.clone() } else { format!("{id} {number}") }),
                text: SqlText { query: format!("RENAME TABLE {from} TO {to}"), ..self.text.clone() },
                ..self.clone()
            })
        };
        (0..).zip(&lineage.flows).map(single).collect()
    }

    /// The name of its job, if it has tables. The same text in another schema is another job, so those count as well.
    pub fn job_name(&self, lineage: &Lineage, shape: u64) -> Option<String> {
        let (reads, writes) = (lineage.reads(), lineage.writes());
        let (verb, table) =
            writes.first().map(|it| ("write", it)).or(reads.first().map(|it| ("read", it)))?;
        let table = table.rsplit(if table.contains('/') { '/' } else { '.' }).next()?;
        let tables = json!([reads, writes]).to_string();
        Some(match self.is_unread {
            true => format!("{UNREAD}{:012x}", XxHash3_64::oneshot(tables.as_bytes()) >> 16),
            false => job_name(verb, table, XxHash3_64::oneshot_with_seed(shape, tables.as_bytes())),
        })
    }

    /// The same row is the same run, however often it is loaded.
    fn run_id(&self, job: &str) -> String {
        let row = json!([self.time, self.user, job, self.text.query]).to_string();
        uuid::Uuid::from_u128(XxHash3_128::oneshot(row.as_bytes())).to_string()
    }

    fn session_facet(&self) -> SessionFacet {
        let chosen = self.scope.0.iter().map(|it| it.as_ref().map(|(time, _)| time.as_micros()));
        SessionFacet {
            id: (self.session != self.user).then(|| self.session.clone()),
            chosen: if self.scope == InUse::default() { Vec::new() } else { chosen.collect() },
            earlier: self.steps.iter().map(|it| it.0.as_micros()).collect(),
        }
    }

    pub fn events(&self, job: Job, lineage: &Lineage) -> Result<Vec<Event>> {
        let id = self.id.clone().unwrap_or_else(|| self.run_id(job.node.name()));
        let mut event = Event::run(job.facet(self.text.to_facet()?), id, self.outcome, self.time);
        if !self.user.is_empty() {
            event = event.run_facet(Facet::of("user", &json!({"name": self.user}))?);
        }
        let session = self.session_facet();
        if session != SessionFacet::default() {
            event = event.run_facet(Facet::of("session", &json!(session))?);
        }
        // A query that failed may have named tables and columns that never were.
        if self.outcome != EventType::Fail {
            lineage.fill(&mut event, self.namespace(), self.settings().dialect)?;
        }
        event.validate()?;
        let began = self.began.filter(|_| !event.inputs.is_empty() || lineage.has_call);
        Ok(began.map(|time| start_of(&event, time)).into_iter().chain([event]).collect())
    }
}

pub(super) fn job_name(verb: &str, what: &str, digest: u64) -> String {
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
