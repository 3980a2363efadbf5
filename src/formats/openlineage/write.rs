//! One OpenLineage event, as JSON.

use serde::Serialize;

use crate::Result;
use crate::model::{Dataset, Event, Facet, Subject, Time};

const SCHEMA: &str = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JsonEvent<'a> {
    event_time: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    event_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<JsonRun<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    job: Option<JsonNode<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dataset: Option<JsonNode<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inputs: Vec<JsonNode<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    outputs: Vec<JsonNode<'a>>,
    producer: &'a str,
    #[serde(rename = "schemaURL")]
    schema_url: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JsonRun<'a> {
    run_id: &'a str,
    #[serde(serialize_with = "Facet::serialize_all", skip_serializing_if = "<[_]>::is_empty")]
    facets: &'a [Facet],
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct JsonNode<'a> {
    namespace: &'a str,
    name: &'a str,
    #[serde(serialize_with = "Facet::serialize_all", skip_serializing_if = "<[_]>::is_empty")]
    facets: &'a [Facet],
    #[serde(serialize_with = "Facet::serialize_all", skip_serializing_if = "<[_]>::is_empty")]
    input_facets: &'a [Facet],
    #[serde(serialize_with = "Facet::serialize_all", skip_serializing_if = "<[_]>::is_empty")]
    output_facets: &'a [Facet],
}

fn node<'a>(node: &'a crate::Node, facets: &'a [Facet]) -> JsonNode<'a> {
    JsonNode { namespace: node.namespace(), name: node.name(), facets, ..JsonNode::default() }
}

fn input(dataset: &Dataset) -> JsonNode<'_> {
    JsonNode { input_facets: &dataset.run_facets, ..node(&dataset.node, &dataset.facets) }
}

fn output(dataset: &Dataset) -> JsonNode<'_> {
    JsonNode { output_facets: &dataset.run_facets, ..node(&dataset.node, &dataset.facets) }
}

/// In OpenLineage's form, which [`parse_event`](crate::formats::parse_event) reads back. For `serde_json`.
impl Serialize for Event {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (kind, job, run, dataset) = match &self.subject {
            Subject::Run { job, id, event_type } => ("RunEvent", Some(job), Some((id, event_type)), None),
            Subject::Job(job) => ("JobEvent", Some(job), None, None),
            Subject::Dataset(dataset) => ("DatasetEvent", None, None, Some(dataset)),
        };
        let event = JsonEvent {
            event_time: self.time,
            event_type: run.map(|(_, event_type)| event_type.as_str()),
            run: run.map(|(run_id, _)| JsonRun { run_id, facets: &self.run_facets }),
            job: job.map(|job| node(&job.node, &job.facets)),
            dataset: dataset.map(output),
            inputs: self.inputs.iter().map(input).collect(),
            outputs: self.outputs.iter().map(output).collect(),
            producer: &self.producer,
            schema_url: format!("{SCHEMA}{kind}"),
        };
        event.serialize(serializer)
    }
}
