//! What the store has of the logs before and after the one in hand: the sessions that they left open, and their queries.

use std::collections::BTreeSet;

use super::logged_query::Query;
use super::message::Outbox;
use super::sessions::Sessions;
use crate::Result;
use crate::model::{Event, Interval, Job, Node, Order, Run, Time};
use crate::query::FacetReader;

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

    /// The event that keeps some sessions. A revision is later than what it revises.
    pub fn keeping(&self, sessions: &Sessions) -> Event {
        let end = sessions.end.unwrap_or(Time::MIN);
        let time = Time::from_micros(end.as_micros().saturating_add(sessions.revision));
        Event::job(self.job().facet(sessions.to_facet()), time)
    }

    pub fn sessions_at(&self, time: Time) -> Result<Sessions> {
        let job = self.job().node;
        let kept = self.outbox.ask(move |snapshot| match snapshot.id(&job)? {
            Some(id) => FacetReader::new(snapshot).named(id, &[Sessions::NAME], time),
            None => Ok(Vec::new()),
        })?;
        Ok(kept.first().map(Sessions::of).unwrap_or_default())
    }

    /// The ends of the logs that have left sessions open after `time`, the latest first, each with when its last
    /// revision was kept.
    pub fn ends_after(&self, time: Time) -> Result<Vec<(Time, Time)>> {
        let mut ends = Vec::new();
        let mut before = Time::MAX.previous();
        while let Some(end) = self.sessions_at(before)?.end.filter(|&it| time < it && it <= before) {
            ends.push((end, before));
            before = end.previous();
        }
        Ok(ends)
    }

    /// When a run last took a temporary table of some `sessions` for a dataset.
    pub fn last_mistake(&self, sessions: &Sessions) -> Result<Option<Time>> {
        let names = sessions.open.values().flat_map(|it| it.names());
        let tables = BTreeSet::from_iter(names.map(|name| Node::dataset(self.namespace, name)));
        self.outbox.ask(move |snapshot| {
            let mut last = None;
            for table in &tables {
                let Some(table) = snapshot.id(table)? else { continue };
                let page = snapshot.runs().of(table).reading(table).limit(1).run()?;
                last = last.max(page.runs.first().map(|it| it.last_seen));
            }
            Ok(last)
        })
    }

    /// The stored queries of some `sessions` that ended within a `window`, in order. None began before `earliest`.
    pub fn queries(
        &self,
        sessions: &Sessions,
        earliest: Time,
        window: Interval,
    ) -> Result<Vec<(Run, Query)>> {
        let runs =
            self.outbox.ask(move |snapshot| snapshot.runs().during(window).started_from(earliest).run())?;
        let mut queries = Vec::new();
        for run in runs.runs {
            let is_near = run.job.namespace() == self.jobs && window.contains(run.last_seen);
            if let Some(query) = Query::of_run(&run)
                && is_near
                && query.text.namespace.as_deref() == Some(self.namespace)
                && sessions.open.contains_key(&query.session)
            {
                queries.push((run, query));
            }
        }
        queries.order_by_key(|(_, query)| query.time);
        Ok(queries)
    }
}
