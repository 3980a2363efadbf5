//! The marks that a run leaves on its job's timeline. `sweep` says what they mean.

use std::sync::Arc;

use super::edge_sets::{edge_set, is_straight};
use super::lanes;
use crate::Result;
use crate::model::{EventType, NodeId, Time};
use crate::storage::Blobs;
use crate::storage::schema::{Action, BlobId, EdgeSet, EventEdges, Flow, Mark, RunRow};

/// The marks of something that starts and settles at once, such as a declaration.
pub(crate) fn marks_of_instant(claimant: NodeId, time: Time, blob: BlobId) -> [Mark; 2] {
    let claim = Mark { claimant, time, action: Action::Claim, bound: time, blob, run: 0 };
    [claim, Mark { action: Action::Settle, bound: time.previous(), ..claim }]
}

/// The marks of a run, given when it first sent each of its distinct [`EventEdges`].
pub(crate) fn marks_of_run(
    run: &RunRow,
    event_edges: &[(Time, BlobId)],
    flow: Flow,
    blobs: &mut Blobs,
    id_of: fn(&mut Blobs, &EdgeSet) -> Result<BlobId>,
) -> Result<Vec<Mark>> {
    let mut event_edges: Vec<(Time, Arc<EventEdges>)> =
        event_edges.iter().map(|&(time, id)| Ok((time, blobs.get(id)?))).collect::<Result<_>>()?;
    event_edges.sort_by_key(|(time, _)| *time);
    let mut marks = Vec::new();
    let mut mark = |time: Time, action, (claimant, edge_set): &(NodeId, EdgeSet)| -> Result<()> {
        if !edge_set.settles.is_empty() || action == Action::Claim && *claimant != run.job {
            let bound = if action == Action::Claim { run.last } else { run.first.min(time.previous()) };
            marks.push(Mark {
                claimant: *claimant,
                time,
                action,
                bound,
                blob: id_of(blobs, edge_set)?,
                run: run.number,
            });
        }
        Ok(())
    };
    let all = EventEdges::merged(event_edges.iter().map(|(_, edges)| &**edges));
    // A stream does not complete, so it is never a sibling. Nor is a run that goes by its outputs.
    let flow = if all.streaming || all.has_lanes() { Flow::ThroughJob } else { flow };
    let sets_of = |named: &EventEdges| match all.has_lanes() {
        true => lanes::edge_sets(run.job, named, &all),
        false => vec![(run.job, edge_set(run.job, named, &all, flow))],
    };
    let mut whole = sets_of(&all);
    // Siblings settle together.
    if !all.streaming && run.outcome == EventType::Complete && flow == Flow::ThroughJob {
        whole.iter().try_for_each(|set| mark(run.ended, Action::Settle, set))?;
    }
    let mut unsettled = Vec::from_iter(whole.iter_mut().map(|(_, set)| std::mem::take(&mut set.settles)));
    let mut so_far = EventEdges::default();
    for (time, edges) in &event_edges {
        // An edge from an input to an output begins when both have been named.
        let named = if is_straight(&all, flow) {
            so_far = EventEdges::merged([&so_far, edges]);
            sets_of(&so_far)
        } else {
            sets_of(edges)
        };
        for ((named, whole), unsettled) in named.iter().zip(&mut whole).zip(&mut unsettled) {
            mark(*time, Action::Claim, named)?;
            if all.streaming {
                whole.1.settles = unsettled.extract_if(.., |scope| named.1.settles.contains(scope)).collect();
                mark(*time, Action::Settle, whole)?;
            }
        }
    }
    Ok(marks)
}
