//! Carries sessions from one log of queries to the next, whichever of the two is loaded first.
//!
//! A log that comes first leaves its open sessions in the store. One that comes late finds that the later log has taken
//! its temporary tables for datasets, and gives those their sources.

use serde_json::json;
use twox_hash::XxHash3_64;

use super::message::Outbox;
use super::query_log::{run_id, start_of};
use super::sessions::{MAX_IDLE, Session, Sessions, Temporary};
use crate::facets::Profile;
use crate::model::{Dataset, Event, EventType, Facet, Interval, Job, Node, Run, Time};
use crate::naming::at_location;
use crate::query::FacetReader;
use crate::{Result, Snapshot};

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
        let mut events = Vec::from_iter(sessions.0.iter_mut().flat_map(|(id, it)| self.unread(id, it)));
        sessions.keep_open(end);
        events.extend(self.read_later(&sessions, end)?);
        if is_resumed || !sessions.0.is_empty() {
            events.push(Event::job(self.job().facet(sessions.to_facet()), end));
        }
        Ok(events)
    }

    /// What was read into a temporary table counts where that is read. If nothing has, it is a read of its own.
    pub fn unread(&self, id: &str, session: &mut Session) -> Vec<Event> {
        session.unread().iter().filter_map(|table| self.filling(id, table, None)).collect()
    }

    /// A write of each temporary table that the store has its session read as a dataset, after `end`.
    fn read_later(&self, sessions: &Sessions, end: Time) -> Result<Vec<Event>> {
        let mut writes = Vec::new();
        for (id, session) in &sessions.0 {
            for (name, table) in session.filled() {
                let node = Node::dataset(self.namespace, name);
                writes.extend(
                    self.filling(id, table, Some(&node)).map(|end| (id.clone(), node, table.began, end)),
                );
            }
        }
        let window = Interval::closed(end, end + MAX_IDLE);
        self.outbox.ask(move |snapshot| {
            let mut events = Vec::new();
            for (session, table, began, end) in writes {
                if is_read_in(snapshot, &table, &session, window)? {
                    events.extend(began.filter(|&it| it < end.time).map(|it| start_of(&end, it)));
                    events.push(end);
                }
            }
            Ok(events)
        })
    }

    /// The run that read a table's sources, and wrote `output` if there is one.
    fn filling(&self, session: &str, table: &Temporary, output: Option<&Node>) -> Option<Event> {
        let names = Vec::from_iter(table.sources.iter().map(AsRef::as_ref).chain(output.map(Node::name)));
        let verb = if output.is_some() { "write" } else { "read_into" };
        let job = format!("{verb}_temporary_{:012x}", XxHash3_64::oneshot(names.join(" ").as_bytes()) >> 16);
        let id = run_id(&json!([table.written, job]));
        let mut event = Event::run(Job::new(self.jobs, job), id, EventType::Complete, table.written);
        let source = |name: &str| at_location(name).unwrap_or_else(|| Node::dataset(self.namespace, name));
        event.inputs.extend(table.sources.iter().map(|it| Dataset::of(&source(it))));
        event.outputs.extend(output.map(Dataset::of));
        let event = event.run_facet(session_facet(session).ok()?);
        event.validate().is_ok().then_some(event)
    }
}

fn is_read_in(snapshot: &Snapshot, table: &Node, session: &str, window: Interval) -> Result<bool> {
    let Some(table) = snapshot.id(table)? else { return Ok(false) };
    Ok(snapshot.runs().reading(table).during(window).run()?.runs.iter().any(|run| session_of(run) == session))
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
