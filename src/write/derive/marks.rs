//! The marks that a run leaves on its job's timeline. `sweep` says what they mean.

use std::sync::Arc;

use super::event_edges::edge_set;
use crate::Result;
use crate::model::{EventType, NodeId, Time};
use crate::storage::Blobs;
use crate::storage::schema::{Action, BlobId, EdgeSet, EventEdges, Mark, RunRow};

/// The marks of something that starts and settles at once, such as a declaration.
pub(crate) fn marks_of_instant(claimant: NodeId, time: Time, blob: BlobId) -> [Mark; 2] {
    let claim = Mark { claimant, time, action: Action::Claim, bound: time, blob, run: 0 };
    [claim, Mark { action: Action::Settle, bound: time.previous(), ..claim }]
}

/// The marks of a run, given when it first sent each of its distinct [`EventEdges`].
pub(crate) fn marks_of_run(
    run: &RunRow,
    event_edges: &[(Time, BlobId)],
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
    let streaming = event_edges.iter().any(|(_, edges)| edges.streaming);
    let explicit = event_edges.iter().any(|(_, edges)| edges.explicit);
    let mut whole = edge_set(run.job, event_edges.iter().map(|(_, edges)| &**edges), explicit);
    if !streaming && run.outcome == EventType::Complete {
        mark(run.ended, Action::Settle, &whole)?;
    }
    let mut unsettled = std::mem::take(&mut whole.settles);
    for (time, edges) in &event_edges {
        let named = edge_set(run.job, [&**edges], explicit);
        mark(*time, Action::Claim, &named)?;
        if streaming {
            whole.settles = unsettled.extract_if(.., |scope| named.settles.contains(scope)).collect();
            mark(*time, Action::Settle, &whole)?;
        }
    }
    Ok(marks)
}
