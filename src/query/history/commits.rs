//! What one commit did to the edges.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::{
    CommitId, Direction, Interval, Kind, Label, Node, NodeId, Order, TimeSet, make_set, set_of,
};
use crate::query::view::Snapshot;
use crate::storage::schema::{Family, TOUCHES, Touch};
use crate::storage::{Record, Relations};
use crate::{Cancel, Result, Time};

/// An edge that a commit made, ended or moved in time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct EdgeRevision {
    /// Where data comes from.
    pub source: Node,
    /// Where it goes.
    pub target: Node,
    /// With another label it is another edge.
    pub label: Label,
    /// When the edge was known to hold before the commit. Empty if it is new.
    pub before: Vec<Interval>,
    /// And after it.
    pub after: Vec<Interval>,
}

/// The edges that `commit` changed, in order. The search stops once it has more than `limit`.
pub(crate) fn revisions(
    snapshot: &Snapshot,
    commit: CommitId,
    limit: usize,
    cancel: &Cancel,
) -> Result<Vec<EdgeRevision>> {
    let old = snapshot.known_at(CommitId(commit.0.saturating_sub(1)))?;
    let new = snapshot.known_at(commit)?;
    let mut revisions = Vec::new();
    for source in sources_touched(&new, &old)? {
        cancel.check()?;
        let [before, after] = [targets(&old, source)?, targets(&new, source)?];
        for edge @ &(target, label) in set_of(before.keys().chain(after.keys())) {
            let [before, after] =
                [&before, &after].map(|it| it.get(edge).map_or(&[][..], TimeSet::intervals));
            if before != after {
                let name = |id| Ok::<_, crate::Error>(new.graph.pin().name(id)?.to_node());
                revisions.push(EdgeRevision {
                    source: name(source)?,
                    target: name(target)?,
                    label,
                    before: before.into(),
                    after: after.into(),
                });
            }
        }
        if revisions.len() > limit {
            break;
        }
    }
    revisions.order_by(|a, b| (&a.source, &a.target).cmp(&(&b.source, &b.target)));
    Ok(revisions)
}

/// The nodes whose edges may differ from those of the commit before. An alias can change any.
fn sources_touched(snapshot: &Snapshot, before: &Snapshot) -> Result<Vec<NodeId>> {
    let commit = snapshot.head.commit;
    let counts = snapshot.graph.counts;
    let all = [Kind::Dataset, Kind::Job, Kind::Column].into_iter().flat_map(|kind| counts.ids(kind));
    if commit.relations_version != before.head.commit.relations_version {
        return Ok(all.collect());
    }
    let mut touches = TOUCHES.open(&snapshot.graph.txn);
    let mut sources = Vec::new();
    for touch in touches.scan(Touch { commit: commit.id, ..Touch::MIN }, |it| it.commit == commit.id) {
        let touch = touch?;
        sources.extend(
            NodeId::in_block(touch.block)
                .filter(|it| touch.family == Family::Downstream && counts.contains(*it)),
        );
    }
    // An unlink of two tables hides the edges between their columns.
    if snapshot.head.last_override > 0 && !sources.is_empty() {
        sources.extend(counts.ids(Kind::Column));
    }
    make_set(&mut sources);
    Ok(sources)
}

fn targets(snapshot: &Snapshot, source: NodeId) -> Result<BTreeMap<(NodeId, Label), TimeSet>> {
    let pinned = snapshot.graph.pin();
    let mut targets = BTreeMap::<_, TimeSet>::new();
    if snapshot.graph.has(source) && (&pinned).listed_as(source)? == source {
        for hop in pinned.hops(Direction::Downstream, source, Time::MIN)? {
            targets.entry((hop.peer, hop.label)).or_default().add(hop.interval());
        }
    }
    Ok(targets)
}
