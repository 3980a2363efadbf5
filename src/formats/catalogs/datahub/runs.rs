//! DataHub's process instances. A run's job, its datasets and each of its events are aspects of their own.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use serde_json::Value;

use super::proposal::{Proposal, millis, node};
use crate::facets::items;
use crate::model::{Dataset, Event, EventType, Job, Kind, Node, Time, set_of, urn};
use crate::{Error, Result};

#[derive(Debug, Default)]
struct Run {
    job: Option<Node>,
    inputs: BTreeSet<Node>,
    outputs: BTreeSet<Node>,
    events: BTreeSet<(Time, EventType)>,
    /// How many inputs had ended when it was last named.
    age: u64,
}

#[derive(Debug, Default)]
struct Known {
    runs: HashMap<String, Run>,
    inputs: u64,
}

/// What is known of recent runs, as their aspects may come in several inputs. Clones share it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Runs(Arc<Mutex<Known>>);

impl Runs {
    /// How many runs are kept between inputs.
    const KEPT: usize = 100_000;

    pub(super) fn take(&self, id: &str, proposal: &Proposal) -> Result<()> {
        let (Known { runs, inputs }, body) = (&mut *self.0.lock(), &proposal.body);
        let run = runs.entry(id.into()).or_default();
        run.age = *inputs;
        // A run may also write a model, which is no node.
        let datasets = |fields: [&str; 2]| {
            let listed = fields.into_iter().flat_map(|field| items(&body[field]));
            let nodes = listed.filter_map(|it| urn::node(it.as_str().or(it["destinationUrn"].as_str())?));
            set_of(nodes.filter(|it| it.kind() == Kind::Dataset))
        };
        match &*proposal.aspect {
            "dataProcessInstanceRelationships" => {
                run.job = body["parentTemplate"]
                    .as_str()
                    .map(node)
                    .transpose()?
                    .filter(|it| it.kind() == Kind::Job);
            }
            "dataProcessInstanceInput" => run.inputs.extend(datasets(["inputs", "inputEdges"])),
            "dataProcessInstanceOutput" => run.outputs.extend(datasets(["outputs", "outputEdges"])),
            "dataProcessInstanceRunEvent" => {
                let time = millis(&body["timestampMillis"])
                    .ok_or_else(|| Error::invalid("timestampMillis is missing"))?;
                run.events.insert((time, event_type(body)));
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives all the events of some runs, at the end of an input. Says whether any has events and no job.
    pub(super) fn tell(&self, ids: &[String], events: &mut Vec<Event>) -> bool {
        let (Known { runs, inputs }, mut without_job) = (&mut *self.0.lock(), false);
        for (id, run) in ids.iter().filter_map(|id| Some((id, runs.get(id)?))) {
            let datasets = |side: &BTreeSet<Node>| side.iter().map(Dataset::of).collect();
            without_job |= run.job.is_none() && !run.events.is_empty();
            for (job, &(time, event_type)) in
                run.job.iter().flat_map(|job| run.events.iter().map(move |it| (job, it)))
            {
                let event = Event::run(Job::new(job.namespace(), job.name()), id, event_type, time);
                let event = Event { inputs: datasets(&run.inputs), outputs: datasets(&run.outputs), ..event };
                events.extend(event.validate().ok().map(|()| event));
            }
        }
        *inputs += 1;
        if runs.len() > Self::KEPT {
            let mut ages = Vec::from_iter(runs.values().map(|run| run.age));
            let oldest = *ages.select_nth_unstable(runs.len() - Self::KEPT / 2).1;
            runs.retain(|_, run| run.age > oldest);
        }
        without_job
    }
}

fn event_type(body: &Value) -> EventType {
    match (body["status"].as_str(), body["result"]["type"].as_str()) {
        (Some("STARTED"), _) => EventType::Start,
        (Some("COMPLETE"), Some("SUCCESS") | None) => EventType::Complete,
        (Some("COMPLETE"), Some("SKIPPED")) => EventType::Abort,
        (Some("COMPLETE"), _) => EventType::Fail,
        _ => EventType::Other,
    }
}
