//! The edges that events claim if their inputs lead to their outputs through their job.

use crate::model::NodeId;
use crate::storage::schema::{EdgeSet, EventEdges, Link, Scope};

/// A run whose inputs and outputs make more pairs than this goes through its job, whatever else is known of it.
pub(super) const MAX_PAIRS: usize = 100_000;

/// Whether the inputs of a run lead straight to its outputs. Through the job they would reach what it makes alone.
pub(super) fn is_straight(whole: &EventEdges) -> bool {
    whole.more.from_job && whole.inputs.len().saturating_mul(whole.outputs.len()) <= MAX_PAIRS
}

/// The edges that `named`, which is some or all of a run, claims. It settles each scope in which it names anything.
pub(crate) fn edge_set(job: NodeId, named: &EventEdges, whole: &EventEdges) -> EdgeSet {
    let is_straight = is_straight(whole);
    let mut links = [&named.links[..], &named.more.exposures].concat();
    if !is_straight {
        links.extend(named.inputs.iter().map(|&input| Link::direct(Scope::Inputs, input, job)));
    }
    for output in named.outputs.iter().copied().filter(|&output| !whole.lists(output)) {
        links.push(Link::direct(Scope::Outputs, job, output));
        if is_straight {
            let inputs = named.inputs.iter().filter(|&&input| input != output);
            links.extend(inputs.map(|&input| Link::direct(Scope::Outputs, input, output)));
        }
    }

    let mut settles = Vec::from_iter(named.reported.iter().map(|&dataset| Scope::Columns(dataset)));
    let reads = !named.inputs.is_empty() || named.links.iter().any(|link| link.scope == Scope::Inputs);
    settles.extend(reads.then_some(Scope::Inputs));
    settles.extend((named.explicit || !named.outputs.is_empty()).then_some(Scope::Outputs));
    let listed = named.links.iter().filter(|link| link.scope == Scope::Outputs).map(|link| link.target);
    EdgeSet::new(links, settles, named.outputs.iter().chain(&named.reported).copied().chain(listed).collect())
}
