//! Makes the events that describe a node.

use crate::model::{Dataset, Event, Facet, Job, Kind, Node, Time};

pub(super) fn described(node: &Node, facets: impl IntoIterator<Item = Facet>, time: Time) -> Event {
    let (facets, namespace, name) = (facets.into_iter(), node.namespace(), node.name());
    match node.kind() {
        Kind::Job => Event::job(facets.fold(Job::new(namespace, name), Job::facet), time),
        _ => Event::dataset(facets.fold(Dataset::new(namespace, name), Dataset::facet), time),
    }
}
