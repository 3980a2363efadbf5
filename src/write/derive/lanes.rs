//! The edges of runs that go by their outputs, as naming rules say that their job is not what it seems.
//!
//! ```text
//! a job that loops    a ─► copy[x] ─► x      each identity has scopes of its own, in the job's timeline
//!                     b ─► copy[y] ─► y
//! one-off queries     a ─► query_1 ─► t      all are in the timeline of one source, which a query that
//!                     b ─► query_2 ─► t      replaces t settles
//! ```

use crate::model::{Kind, Label, NodeId};
use crate::storage::schema::{EdgeSet, EventEdges, Fill, Lane, Link, Scope};

/// The edges that `named`, which is some or all of a run, claims, by claimant.
pub(super) fn edge_sets(job: NodeId, named: &EventEdges, whole: &EventEdges) -> Vec<(NodeId, EdgeSet)> {
    let mut sets = Vec::from_iter(whole.more.lanes.iter().map(|&lane| {
        let set = of_lane(job, lane, named, whole);
        if lane.is_one_off() { (lane.node, declared(set, lane, whole)) } else { (job, set) }
    }));
    let own = EdgeSet::union(sets.extract_if(.., |(claimant, _)| *claimant == job).map(|(_, set)| set));
    sets.push((job, own));
    sets
}

fn of_lane(job: NodeId, lane: Lane, named: &EventEdges, whole: &EventEdges) -> EdgeSet {
    let (output, actor) = (lane.output, if lane.is_one_off() { job } else { lane.node });
    let (reads, writes) = (Scope::LaneInputs(actor), Scope::LaneOutputs(actor));
    let link = |source, target, scope| Link { scope, source, target, label: Label::DIRECT };
    let is_named = named.lane(output).is_some();
    let mut links = Vec::from_iter((is_named && !whole.lists(output)).then_some(link(actor, output, writes)));
    links.extend(named.inputs.iter().map(|&input| link(input, actor, reads)));
    let as_actor = |node| if node == job { actor } else { node };
    for &listed in &named.links {
        let (source, target) = (as_actor(listed.source), as_actor(listed.target));
        match listed.scope {
            Scope::Columns(table) => links.extend((table == output).then_some(listed)),
            _ if target.kind() == Kind::Dataset && target != output => {}
            _ => links.push(Link {
                scope: if target == actor { reads } else { writes },
                source,
                target,
                ..listed
            }),
        }
    }
    links.extend(
        named
            .more
            .exposures
            .iter()
            .filter(|it| it.source == output)
            .map(|it| link(output, it.target, writes)),
    );
    let mut settles = Vec::from_iter(links.iter().any(|link| link.scope == reads).then_some(reads));
    settles.extend(is_named.then_some(writes));
    settles.extend(named.reported.binary_search(&output).is_ok().then_some(Scope::Columns(output)));
    EdgeSet::new(links, settles, Vec::new())
}

/// The edges of a query, which end those of earlier ones only if nothing is left of what they wrote.
fn declared(set: EdgeSet, lane: Lane, whole: &EventEdges) -> EdgeSet {
    let replaces = lane.fill == Fill::Whole && whole.read().all(|input| input != lane.output);
    let links = set.links.into_iter().map(|link| Link { scope: Scope::Declared, ..link });
    EdgeSet::new(links.collect(), Vec::from_iter(replaces.then_some(Scope::Declared)), Vec::new())
}
