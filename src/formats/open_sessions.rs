//! Carries sessions from one log of queries to the next, whichever of the two is loaded first.
//!
//! A log that comes first leaves its open sessions in the store. One that comes late finds that later logs have taken
//! its temporary tables for datasets. It reads those queries again, and adds its sessions to what those logs have left.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use twox_hash::XxHash3_64;

use super::message::Outbox;
use super::query_log::{run_id, start_of};
use super::sessions::{MAX_IDLE, Session, Sessions};
use crate::Result;
use crate::facets::{Profile, SqlText};
use crate::model::{Dataset, Event, EventType, Facet, Interval, Job, Node, Run, RunState, Time};
use crate::naming::at_location;
use crate::query::FacetReader;
use crate::sql::{self, Settings};

pub(super) struct Keeper<'a> {
    /// That of the tables.
    pub namespace: &'a str,
    /// That of the jobs.
    pub jobs: &'a str,
    pub outbox: &'a Outbox<'a>,
}

impl Keeper<'_> {
    /// The job that has the open sessions as a facet.
    fn job(&self) -> Job {
        Job::new(self.jobs, format!("sessions of {}", self.namespace))
    }

    pub fn sessions_at(&self, time: Time) -> Result<Sessions> {
        let job = self.job().node;
        let kept = self.outbox.ask(move |snapshot| match snapshot.id(&job)? {
            Some(id) => FacetReader::new(snapshot).named(id, &[Sessions::NAME], time),
            None => Ok(Vec::new()),
        })?;
        Ok(kept.first().map(Sessions::of).unwrap_or_default())
    }

    /// The last events of a log that has its `end`. It `is_resumed` if an earlier log left any session open.
    pub fn leave(&self, mut sessions: Sessions, end: Time, is_resumed: bool) -> Result<Vec<Event>> {
        let mut events = Vec::from_iter(sessions.open.values_mut().flat_map(|it| self.unread(it)));
        sessions.keep_open(end);
        if !is_resumed && sessions.open.is_empty() {
            return Ok(events);
        }
        events.push(self.keeping(&sessions));
        if self.sessions_at(end)?.end == Some(end) {
            // It has been loaded before.
            return Ok(events);
        }
        for (session, run) in self.later_readers(&sessions, end)? {
            events.extend(self.read_again(&run, &sessions.open[&session])?);
        }
        let mut latest = self.sessions_at(end + MAX_IDLE)?;
        if let Some(later) = latest.end.filter(|&it| it > end) {
            latest.go_on_from(sessions);
            latest.keep_open(later.next());
            events.push(self.keeping(&latest));
        }
        Ok(events)
    }

    fn keeping(&self, sessions: &Sessions) -> Event {
        Event::job(self.job().facet(sessions.to_facet()), sessions.end.unwrap_or(Time::MIN))
    }

    /// What was read into a temporary table counts where that is read. If nothing has, it is a read of its own.
    pub fn unread(&self, session: &mut Session) -> Vec<Event> {
        let source = |name: &str| at_location(name).unwrap_or_else(|| Node::dataset(self.namespace, name));
        let mut events = Vec::new();
        for table in session.unread() {
            let digest = XxHash3_64::oneshot(table.sources.join(" ").as_bytes());
            let job = format!("read_into_temporary_{:012x}", digest >> 16);
            let id = run_id(&json!([table.written, job]));
            let mut event = Event::run(Job::new(self.jobs, job), id, EventType::Complete, table.written);
            event.inputs.extend(table.sources.iter().map(|it| Dataset::of(&source(it))));
            events.extend(event.validate().is_ok().then_some(event));
        }
        events
    }

    /// The stored runs after `end` that read a temporary table of their session as a dataset, each with that session.
    fn later_readers(&self, sessions: &Sessions, end: Time) -> Result<Vec<(String, Run)>> {
        let mut tables = BTreeMap::<_, BTreeSet<_>>::new();
        for (id, session) in &sessions.open {
            for name in session.names() {
                tables.entry(Node::dataset(self.namespace, name)).or_default().insert(id.clone());
            }
        }
        let window = Interval::closed(end, end + MAX_IDLE);
        self.outbox.ask(move |snapshot| {
            let mut readers = BTreeMap::new();
            for (table, sessions) in tables {
                let Some(table) = snapshot.id(&table)? else { continue };
                for run in snapshot.runs().reading(table).during(window).run()?.runs {
                    let session = session_of(&run);
                    readers.extend(sessions.contains(&session).then(|| (run.id.clone(), (session, run))));
                }
            }
            Ok(readers.into_values().collect())
        })
    }

    /// More events of a run, with what its query reads after the statements of its `session`.
    fn read_again(&self, run: &Run, session: &Session) -> Result<Vec<Event>> {
        let Some(mut text) = SqlText::among(&run.job_facets) else { return Ok(Vec::new()) };
        let read = |text: &SqlText| sql::read(&text.query, &Settings::of(text, self.namespace), &|_| None);
        let earlier = session.before(&read(&text));
        let Some(statements) = earlier.text() else { return Ok(Vec::new()) };
        text.earlier = Some(Vec::from_iter([statements].into_iter().chain(text.earlier)).join("\n;\n"));
        let job = Job::new(run.job.namespace(), run.job.name()).facet(text.to_facet()?);
        let outcome = if run.state == RunState::Completed { EventType::Complete } else { EventType::Other };
        // Later than its first reading, so that this one counts.
        let mut event = Event::run(job, &run.id, outcome, run.last_seen.next());
        read(&text).fill(&mut event, self.namespace, Settings::of(&text, self.namespace).dialect)?;
        let start = earlier.began().map(|time| start_of(&event, time));
        Ok(start.into_iter().chain([event]).filter(|it| it.validate().is_ok()).collect())
    }
}

pub(super) fn session_facet(id: &str) -> Result<Facet> {
    Facet::of("session", &json!({ "id": id }))
}

/// A log that has no sessions goes by users.
fn session_of(run: &Run) -> String {
    let profile = Profile::new(&run.facets);
    let id = profile.facet("session")["id"].as_str().or(profile.facet("user")["name"].as_str());
    id.unwrap_or_default().into()
}
