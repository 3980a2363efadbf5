//! The order of logged queries that have one time. A log in whole seconds has many, and numbers those of each session.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::forces::Completion;
use super::provenance::Provenance;
use super::span::RunSpan;
use super::status_timeline::Status;
use crate::Result;
use crate::facets::{Profile, SqlText};
use crate::model::{Interval, NodeId, Time};

/// A session, and a place among its queries of one instant. All runs that are from no log have the same place.
struct Step {
    session: String,
    place: Place,
}

/// Whether its part of the log began at that instant, and its number.
type Place = (bool, u64);

/// For a dataset and an instant, the place of each session's first write.
#[derive(Default)]
pub(super) struct FirstWrites(BTreeMap<(NodeId, Time), BTreeMap<String, Place>>);

impl Provenance<'_> {
    fn step(&mut self, span: &RunSpan) -> Result<Step> {
        let run = self.run(span)?;
        let profile = Profile::new(&run.facets);
        let (facet, user) = (profile.facet("session"), profile.facet("user"));
        let id = facet["id"].as_str().or(user["name"].as_str()).unwrap_or_default();
        let order = &facet["order"];
        Ok(Step {
            session: format!("{} {id}", run.job.namespace()),
            place: (order["is_resumed"] == true, order["number"].as_u64().unwrap_or_default()),
        })
    }

    /// How much a run saw of what a dataset held until the instant of its start, if it saw any.
    pub(super) fn overtaken(
        &mut self,
        reader: &RunSpan,
        dataset: NodeId,
        known: &mut FirstWrites,
    ) -> Result<Option<Status>> {
        // Other producers report a write before the runs that wait for it.
        let logged = SqlText::among(&self.run(reader)?.job_facets).filter(|it| it.namespace.is_some());
        let Some(text) = logged else { return Ok(None) };
        let time = reader.row.first;
        let firsts = match known.0.entry((dataset, time)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.first_writes(dataset, time)?),
        };
        let Step { session, place } = self.step(reader)?;
        // What it took from a temporary table, or began with, was read at no known place.
        let is_placed = text.earlier.is_empty() && reader.end == time;
        Ok(match firsts.get(&session) {
            _ if !is_placed => Some(Status::Maybe),
            Some(&written) if written < place => None,
            Some(_) => Some(Status::Bad),
            None => Some(Status::Maybe),
        })
    }

    fn first_writes(&mut self, dataset: NodeId, time: Time) -> Result<BTreeMap<String, Place>> {
        let mut firsts = BTreeMap::new();
        let log = self.log(dataset, true)?;
        for write in log.during(Interval::instant(time)).filter(|it| it.end == time) {
            let Step { session, place } = self.step(&write)?;
            let first = firsts.entry(session).or_insert(place);
            *first = place.min(*first);
        }
        Ok(firsts)
    }

    /// A write keeps no old rows if its session has just replaced them. The `writes` of runs are in order of time.
    pub fn follow_replacements(&mut self, writes: &mut [Completion]) -> Result<()> {
        for tied in writes.chunk_by_mut(|a, b| a.time == b.time).filter(|it| it.len() > 1) {
            let mut steps = Vec::new();
            for write in tied {
                if let Some(run) = write.why.run {
                    steps.push((self.step(&run)?, write));
                }
            }
            steps.sort_by_key(|(step, _)| step.place);
            let mut replaced_at = BTreeMap::new();
            for (Step { session, place }, write) in steps {
                if replaced_at.get(&session).is_some_and(|&earlier| earlier < place) {
                    write.parts.iter_mut().for_each(|(_, replaces, _)| *replaces = true);
                } else if write.parts.iter().any(|(part, replaces, _)| part.is_whole() && *replaces) {
                    replaced_at.insert(session, place);
                }
            }
        }
        Ok(())
    }
}
