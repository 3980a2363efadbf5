//! A statement in a warehouse's log, as a run.
//!
//! A log has no jobs, and which statements are one job decides which edges end. Those that replace a table are one, so
//! that each ends the edges of the one before. Any other is one job only with those that name the same tables.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use twox_hash::XxHash3_64;

use super::import::Found;
use crate::Result;
use crate::facets::{Profile, read_as_folder};
use crate::formats::query_log::job_name;
use crate::model::{Dataset, Event, EventType, Facet, Job, Lifecycle, Node, Time, set_of};
use crate::naming::has_no_tables;

pub(super) struct Statement {
    pub id: String,
    pub start: Time,
    /// How and when it ended.
    pub end: (EventType, Time),
    pub user: Option<String>,
    pub inputs: BTreeSet<Node>,
    pub outputs: Vec<Dataset>,
    /// Whether nothing is left of what its one output held.
    pub replaces: bool,
    pub job_facets: Vec<Facet>,
    /// Which of the tables that have had its name each dataset was, where the log says.
    pub objects: BTreeMap<Node, u64>,
}

/// A job that stands for all statements on just these tables.
pub(super) fn job_by_tables<'a>(
    reads: impl Iterator<Item = &'a Node>,
    writes: impl Iterator<Item = &'a Node>,
) -> Option<String> {
    let (reads, writes) = (set_of(reads), set_of(writes));
    let (verb, table) = writes.first().map(|it| ("write", it)).or(reads.first().map(|it| ("read", it)))?;
    let table = table.name().rsplit(['.', '/']).next()?;
    Some(job_name(verb, table, XxHash3_64::oneshot(json!([reads, writes]).to_string().as_bytes())))
}

/// The output of a statement that gives a table another name.
pub(super) fn renamed(old: &Node, new: &Node) -> Result<Dataset> {
    let change = json!({ "lifecycleStateChange": "RENAME", "previousIdentifier": old });
    Ok(Dataset::of(new).facet(Facet::of("lifecycleStateChange", &change)?))
}

impl Statement {
    pub fn record(mut self, found: &mut Found<'_>) -> Result<()> {
        let name = match &mut self.outputs[..] {
            [output] if self.replaces => {
                *output = output.clone().lifecycle(Lifecycle::Overwrite);
                // What it rebuilds from itself still has what its earlier sources gave.
                let is_anew = !self.inputs.contains(&output.node);
                is_anew.then(|| format!("replace {}", output.node))
            }
            _ => None,
        };
        let Some(name) =
            name.or_else(|| job_by_tables(self.inputs.iter(), self.outputs.iter().map(Dataset::node)))
        else {
            return Ok(());
        };
        let job = self.job_facets.into_iter().fold(Job::new(&found.import.source, name), Job::facet);
        let user = self.user.map(|name| Facet::of("user", &json!({ "name": name }))).transpose()?;
        let start = (self.start < self.end.1).then_some((EventType::Start, self.start));
        for (event_type, time) in start.into_iter().chain([self.end]) {
            let mut event = user
                .iter()
                .cloned()
                .fold(Event::run(job.clone(), &self.id, event_type, time), Event::run_facet);
            let as_read = |it: &Node| {
                if has_no_tables(it.namespace()) {
                    Dataset::of(it).facet(read_as_folder())
                } else {
                    Dataset::of(it)
                }
            };
            event.inputs.extend(self.inputs.iter().map(as_read));
            event.outputs.clone_from(&self.outputs);
            for dataset in event.inputs.iter_mut().chain(&mut event.outputs) {
                let object = self
                    .objects
                    .get(&dataset.node)
                    .map(|id| Facet::of(Profile::OBJECT, &json!({ "id": id })));
                dataset.run_facets.extend(object.transpose()?);
            }
            found.event(event)?;
        }
        Ok(())
    }
}
