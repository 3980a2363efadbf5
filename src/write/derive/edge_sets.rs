//! From what the events of a run name to the edges that it claims.

use crate::model::{Label, NodeId};
use crate::storage::schema::{EdgeSet, EventEdges, Flow, Link, Scope};

/// A run whose inputs and outputs make more pairs than this goes through its job, whatever its flow.
const MAX_PAIRS: usize = 100_000;

/// Whether the inputs of a run lead straight to its outputs. Through the job they would mix with a sibling's, or
/// reach what the job makes alone.
pub(crate) fn is_straight(whole: &EventEdges, flow: Flow) -> bool {
    (whole.more.from_job || flow != Flow::ThroughJob)
        && whole.inputs.len().saturating_mul(whole.outputs.len()) <= MAX_PAIRS
}

/// The edges that `named`, which is some or all of a run, claims. It settles each scope in which it names anything.
pub(crate) fn edge_set(job: NodeId, named: &EventEdges, whole: &EventEdges, flow: Flow) -> EdgeSet {
    let link = |source, target, scope| Link { source, target, label: Label::DIRECT, scope };
    let is_straight = is_straight(whole, flow);
    let job_feeds_others = whole.more.from_job || flow == Flow::BesideWriter && !whole.outputs.is_empty();
    let mut links = [&named.links[..], &named.more.exposures].concat();
    if !(is_straight && job_feeds_others) {
        links.extend(named.inputs.iter().map(|&input| link(input, job, Scope::Inputs)));
    }
    for output in named.outputs.iter().copied().filter(|&output| !whole.lists(output)) {
        let inputs = named.inputs.iter().filter(|&&input| is_straight && input != output);
        links.extend(inputs.map(|&input| link(input, output, Scope::Outputs)));
        if !is_straight || whole.more.from_job || whole.inputs.is_empty() {
            links.push(link(job, output, Scope::Outputs));
        }
    }

    let mut settles = Vec::from_iter(named.reported.iter().map(|&dataset| Scope::Columns(dataset)));
    let reads = !named.inputs.is_empty() || named.links.iter().any(|link| link.scope == Scope::Inputs);
    settles.extend(reads.then_some(Scope::Inputs));
    settles.extend((named.explicit || !named.outputs.is_empty()).then_some(Scope::Outputs));
    let listed = named.links.iter().filter(|link| link.scope == Scope::Outputs).map(|link| link.target);
    EdgeSet::new(links, settles, named.outputs.iter().chain(&named.reported).copied().chain(listed).collect())
}
