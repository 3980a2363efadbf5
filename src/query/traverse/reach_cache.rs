//! Questions whose answers are kept, to serve repeats.

use super::builder::{Query, Question};
use crate::Result;
use crate::model::NodeId;
use crate::query::view::{Mode, NodeSet, View};
use crate::storage::Asked;

impl Query<'_> {
    /// Finds the answer as a set. A set does not say whether a depth or a limit cut it short.
    ///
    /// The store keeps the set of a traversal at an instant with no limit or filter. Asked again, about any time
    /// at which it still holds, it costs only a lookup, until a commit changes the graph.
    ///
    /// # Errors
    /// As for [`run`](Self::run), and if the question is cancelled.
    pub fn set(mut self) -> Result<NodeSet> {
        let (view, pinned) = (self.view, self.view.graph().pin());
        self.resolve(&pinned)?;
        let is_kept = (view.mode, self.question) == (Mode::At, Question::Reach) && self.is_unfiltered();
        let asked = Asked {
            starts: self.starts.clone(),
            direction: self.direction,
            depth: self.depth,
            avoid: view.avoid,
        };
        if is_kept && let Some(set) = pinned.reach_cache().get(&asked, view.window.start) {
            return Ok(NodeSet(set));
        }
        let answer = self.run()?;
        view.check_cancelled()?;
        let set = answer.set();
        if let Some(stable) = answer.stable().filter(|_| is_kept) {
            pinned.reach_cache().put(asked, stable, set.0.clone(), view.graph().budget / 8);
        }
        Ok(set)
    }
}

impl View<'_> {
    /// Whether `to` is downstream of `from`. At an instant, further tests from the same node are
    /// [served from a kept set](Query::set).
    pub fn reaches(self, from: NodeId, to: NodeId) -> Result<bool> {
        Ok(self.downstream(from).set()?.contains(self.graph().pin().resolve(to)?))
    }
}
