//! How one node's edges have changed.

use super::diff::Change;
use crate::Result;
use crate::model::{Direction, Label, Node, NodeId, Order, Time};
use crate::query::view::{Snapshot, named, versions};

/// An edge that began or ended.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct EdgeChange {
    /// When, which way, and by whom.
    #[serde(flatten)]
    pub change: Change,
    /// Where data came from.
    pub source: Node,
    /// Where it went.
    pub target: Node,
    /// How.
    pub label: Label,
}

pub(crate) fn history(snapshot: &Snapshot, node: NodeId) -> Result<Vec<EdgeChange>> {
    let pinned = snapshot.graph.pin();
    let mut changes = Vec::new();
    let node = pinned.resolve(node)?;
    let is_known =
        |time| time != Time::MAX && snapshot.forgotten_before().is_none_or(|horizon| time > horizon);
    for direction in Direction::BOTH {
        // An edge from the node to itself is in both of its lists.
        let wanted = |peer| peer != node || direction == Direction::Downstream;
        for version in versions(&mut pinned.claims(direction), node, wanted)? {
            let (source, target) = direction.orient(pinned.name(node)?, pinned.name(version.peer)?);
            let sides = [(version.interval.start, true), (version.interval.end, false)];
            for (time, gained) in sides.into_iter().filter(|&(time, _)| is_known(time)) {
                let by = named(&pinned, version.changed_by(time, gained))?;
                let change = Change { time: (time != Time::MIN).then_some(time), gained, by };
                changes.push(EdgeChange {
                    change,
                    source: source.to_node(),
                    target: target.to_node(),
                    label: version.label,
                });
            }
        }
    }
    changes.order();
    Ok(changes)
}
