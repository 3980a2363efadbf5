//! Makes the events and the facets that describe a node.

use serde_json::json;

use crate::Result;
use crate::model::{Dataset, Event, Facet, Job, Kind, Node, Time};

/// The symlink from a table to its files.
pub(super) fn located_at(path: &Node) -> Result<Facet> {
    let link = json!({ "namespace": path.namespace(), "name": path.name(), "type": "LOCATION" });
    Facet::of("symlinks", &json!({ "identifiers": [link] }))
}

pub(super) fn dataset_type(word: &str) -> Result<Facet> {
    Facet::of("datasetType", &json!({ "datasetType": word }))
}

pub(super) fn described(node: &Node, facets: impl IntoIterator<Item = Facet>, time: Time) -> Event {
    let facets = facets.into_iter();
    let namespace = node.namespace();
    let name = node.name();
    match node.kind() {
        Kind::Job => Event::job(facets.fold(Job::new(namespace, name), Job::facet), time),
        _ => Event::dataset(facets.fold(Dataset::new(namespace, name), Dataset::facet), time),
    }
}
