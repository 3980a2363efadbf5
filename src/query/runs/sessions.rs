//! The order of logged queries that have one time. A log in whole seconds has many, and numbers those of each session.

use std::collections::BTreeMap;

use super::forces::Completion;
use super::provenance::Provenance;
use super::span::RunSpan;
use crate::Result;
use crate::facets::Profile;
use crate::model::{Interval, NodeId};

/// A session, and a place among its queries of one instant. All runs that are from no log have the same place.
struct Step {
    session: String,
    place: (bool, u64),
}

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

    /// Whether a run read a dataset before the first of the writes that its session made in the instant of its start.
    pub fn read_first(&mut self, reader: &RunSpan, dataset: NodeId) -> Result<bool> {
        let log = self.log(dataset, true)?;
        let writes = log.during(Interval::instant(reader.row.first));
        let mut is_overtaken = false;
        for write in writes.filter(|it| it.end == reader.end && it.row.number != reader.row.number) {
            let (read, written) = (self.step(reader)?, self.step(&write)?);
            if read.session == written.session && read.place >= written.place {
                return Ok(false);
            }
            is_overtaken |= read.session == written.session;
        }
        Ok(is_overtaken)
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
