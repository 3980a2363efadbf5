//! The marks that a run leaves on its job's timeline. `sweep` says what they mean.

use std::sync::Arc;

use super::edge_sets::{edge_set, is_straight};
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
    let mut mark = |time: Time, action, edge_set: &EdgeSet| -> Result<()> {
        if !edge_set.settles.is_empty() {
            let bound = if action == Action::Claim { run.last } else { run.first.min(time.previous()) };
            marks.push(Mark {
                claimant: run.job,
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
    // A stream does not complete, so it is never a sibling.
    let flow = if all.streaming { Flow::ThroughJob } else { flow };
    let mut whole = edge_set(run.job, &all, &all, flow);
    // Siblings settle together.
    if !all.streaming && run.outcome == EventType::Complete && flow == Flow::ThroughJob {
        mark(run.ended, Action::Settle, &whole)?;
    }
    let (mut unsettled, mut so_far) = (std::mem::take(&mut whole.settles), EventEdges::default());
    for (time, edges) in &event_edges {
        // An edge from an input to an output begins when both have been named.
        let named = if is_straight(&all, flow) {
            so_far = EventEdges::merged([&so_far, edges]);
            edge_set(run.job, &so_far, &all, flow)
        } else {
            edge_set(run.job, edges, &all, flow)
        };
        mark(*time, Action::Claim, &named)?;
        if all.streaming {
            whole.settles = unsettled.extract_if(.., |scope| named.settles.contains(scope)).collect();
            mark(*time, Action::Settle, &whole)?;
        }
    }
    Ok(marks)
}
