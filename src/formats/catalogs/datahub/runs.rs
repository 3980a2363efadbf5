//! DataHub's process instances. A run's job, its datasets and each of its events are aspects of their own, which may
//! come in any order and in different loads.

use std::collections::BTreeSet;

use serde_json::Value;

use super::proposal::{Proposal, millis, node};
use crate::facets::items;
use crate::model::{Dataset, Event, EventType, Job, Kind, Node, urn};
use crate::query::RunReader;
use crate::storage::schema::{Name, RunParts, run_id_bits};
use crate::{Batch, Error, Result};

fn name(node: &Node) -> Name {
    (node.namespace().into(), node.name().into())
}

pub(super) fn take(run: &mut RunParts, proposal: &Proposal) -> Result<()> {
    let body = &proposal.body;
    // A run may also write a model, which is no node.
    let datasets = |fields: [&'static str; 2]| {
        let listed = fields.into_iter().flat_map(|field| items(&body[field]));
        let nodes = listed.filter_map(|it| urn::node(it.as_str().or(it["destinationUrn"].as_str())?));
        nodes.filter(|it| it.kind() == Kind::Dataset).map(|it| name(&it))
    };
    match &*proposal.aspect {
        "dataProcessInstanceRelationships" => {
            let parent = body["parentTemplate"].as_str().map(node).transpose()?;
            run.job = parent.filter(|it| it.kind() == Kind::Job).as_ref().map(name);
        }
        "dataProcessInstanceInput" => run.inputs.extend(datasets(["inputs", "inputEdges"])),
        "dataProcessInstanceOutput" => run.outputs.extend(datasets(["outputs", "outputEdges"])),
        "dataProcessInstanceRunEvent" => {
            let time = millis(&body["timestampMillis"])
                .ok_or_else(|| Error::invalid("timestampMillis is missing"))?;
            run.events.insert((time, event_type(body) as u8));
        }
        _ => {}
    }
    Ok(())
}

/// All the events of some runs, with what the store has of them. Says whether any run has events and no job.
pub(in crate::formats) fn events_of(
    mut runs: Vec<(String, RunParts)>,
    batch: &mut Batch,
) -> Result<(Vec<Event>, bool)> {
    let mut reader = RunReader::new(batch.snapshot()?)?;
    for (id, parts) in &mut runs {
        let later = std::mem::replace(parts, stored(id, &mut reader)?);
        parts.add(later);
    }
    drop(reader);
    batch.with_writer(|writer| writer.gather(&mut runs))?;

    let datasets = |side: &BTreeSet<Name>| side.iter().map(|it| Dataset::new(&it.0, &it.1)).collect();
    let mut events = Vec::new();
    for (id, run) in &runs {
        let Some((namespace, job)) = &run.job else { continue };
        for &(time, number) in &run.events {
            let event_type = EventType::ALL.get(usize::from(number)).copied().unwrap_or(EventType::Other);
            let event = Event::run(Job::new(namespace, job), id, event_type, time);
            let event = Event { inputs: datasets(&run.inputs), outputs: datasets(&run.outputs), ..event };
            if event.validate().is_ok() {
                events.push(event);
            }
        }
    }
    Ok((events, runs.iter().any(|(_, run)| run.job.is_none() && !run.events.is_empty())))
}

fn stored(id: &str, reader: &mut RunReader<'_>) -> Result<RunParts> {
    let mut parts = RunParts::default();
    for row in reader.with_id(run_id_bits(id).0)? {
        for event in reader.events(&row)? {
            parts.job = Some(name(event.node()));
            parts.inputs.extend(event.inputs.iter().map(|it| name(&it.node)));
            parts.outputs.extend(event.outputs.iter().map(|it| name(&it.node)));
            parts.events.extend(event.event_type().map(|it| (event.time, it as u8)));
        }
    }
    Ok(parts)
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
