//! The edges by which the unknown nodes of an answer hang on it, for drawing.

use std::collections::BTreeMap;

use serde::Serialize;

use super::columns::neighbours;
use super::{Reason, Unknowns};
use crate::Result;
use crate::model::{Direction, Kind, Node, NodeId, Order};
use crate::query::traverse::Answer;
use crate::query::view::{NodeSet, View};

/// Where data may go although no edge says so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct PossibleEdge {
    /// Where data may come from.
    pub source: Node,
    /// Where it may go.
    pub target: Node,
    /// Why it may.
    pub reason: Reason,
    /// The cause in words, and what would settle it.
    pub text: String,
}

impl Unknowns {
    /// The possible edges to the nodes. Where `answer` lists no jobs, their datasets stand for them.
    pub(crate) fn possible_edges(&self, answer: &Answer<'_>) -> Result<Vec<PossibleEdge>> {
        let view = answer.query.view;
        let pinned = view.graph().pin();
        let unknown = self.set();
        let sure = answer.ids().chain(answer.query.starts.iter().chain(&answer.query.tables).copied());
        let drawn = sure.map(|id| pinned.table_of(id)).collect::<Result<NodeSet>>()? | unknown.clone();
        let mut edges = BTreeMap::new();
        for (direction, doubt) in &self.crossed {
            view.check_cancelled()?;
            let far_ends = standing_for(view, doubt.to, *direction, &unknown)?;
            let (_, back) = direction.orient(Direction::Downstream, Direction::Upstream);
            for near in standing_for(view, doubt.from, back, &drawn)? {
                for &far in far_ends.iter().filter(|&&far| far != near) {
                    edges.entry(direction.orient(near, far)).or_insert(doubt);
                }
            }
        }
        let named = edges.into_iter().map(|((source, target), doubt)| {
            let cause = doubt.note.iter().map(|note| note.text.as_str());
            Ok(PossibleEdge {
                source: view.snapshot.node(source)?,
                target: view.snapshot.node(target)?,
                reason: doubt.reason,
                text: Vec::from_iter(cause.chain(doubt.reason.remedy())).join(" "),
            })
        });
        let mut named = named.collect::<Result<Vec<_>>>()?;
        named.order_by(|a, b| (&a.source, &a.target).cmp(&(&b.source, &b.target)));
        Ok(named)
    }
}

/// A node if it is `among` some, or else, for a job, those of its datasets on one `side` that are.
fn standing_for(view: View<'_>, node: NodeId, side: Direction, among: &NodeSet) -> Result<Vec<NodeId>> {
    if among.contains(node) {
        return Ok(vec![node]);
    } else if node.kind() != Kind::Job {
        return Ok(Vec::new());
    }
    let datasets = neighbours(view, node, side, &view.graph().pin())?;
    Ok(datasets.into_keys().filter(|&id| among.contains(id)).collect())
}
