//! Questions whose answers are kept, to serve repeats and the questions that pass through them.

use std::sync::Arc;

use roaring::RoaringBitmap;

use super::builder::{Query, Question};
use super::instant_search::search_instant;
use crate::Result;
use crate::model::{Interval, NodeId};
use crate::query::view::{Mode, NodeSet, View};
use crate::storage::{Asked, Pinned};

impl Query<'_> {
    /// Finds the answer as a set. A set does not say whether a depth or a limit cut it short.
    ///
    /// The store keeps the set of a traversal at an instant with no limit or filter. Asked again, about any time
    /// at which it still holds, it costs only a lookup, until a commit changes the graph. A traversal with no depth
    /// also takes in whole the sets that are kept for the starts, or for nodes one hop from them.
    ///
    /// # Errors
    /// As for [`run`](Self::run), and if the question is cancelled.
    pub fn set(mut self) -> Result<NodeSet> {
        let view = self.view;
        let mut pinned = self.view.graph().pin();
        self.resolve(&pinned)?;
        let is_kept = (view.mode, self.question) == (Mode::At, Question::Reach)
            && self.is_unfiltered()
            && self.gate.is_open();
        if !is_kept {
            let answer = self.run()?;
            return view.check_cancelled().map(|()| answer.set());
        }
        let asked = Asked {
            starts: self.starts.clone(),
            direction: self.direction,
            depth: self.depth,
            avoid: view.avoid,
        };
        if let Some((_, set)) = pinned.reach_cache().get(&asked, view.window.start) {
            return Ok(NodeSet(set));
        }
        let (mut set, known_for) = self.kept_nearby(&asked, &pinned)?;
        let found = search_instant(&self, &mut pinned, &set)?;
        view.check_cancelled()?;
        set |= &*NodeSet::from_iter(found.nodes.ids.iter().map(|it| it.0)).0;
        self.starts.iter().for_each(|start| _ = set.remove(start.0));
        let set = Arc::new(set);
        if let Some(stable) = found.stable {
            pinned.reach_cache().put(asked, stable.meet(known_for), set.clone(), view.graph().budget / 8);
        }
        Ok(NodeSet(set))
    }

    /// The nodes near the starts that have a kept set, with all that they reach, and the time for which that holds.
    fn kept_nearby(&self, asked: &Asked, pinned: &Pinned<'_>) -> Result<(RoaringBitmap, Interval)> {
        /// How many nodes are looked up.
        const MOST: usize = 256;
        let mut known = RoaringBitmap::new();
        let mut held = Interval::ALWAYS;
        let cache = pinned.reach_cache();
        if self.depth != u32::MAX || cache.is_empty() {
            return Ok((known, held));
        }
        for node in self.starts.iter().copied().chain(self.clone().depth(1).run()?.ids()).take(MOST) {
            let asked = Asked { starts: node.into_iter().collect(), ..*asked };
            let kept = (!known.contains(node.0)).then(|| cache.get(&asked, self.view.window.start));
            if let Some((stable, set)) = kept.flatten() {
                known |= &*set;
                known.insert(node.0);
                held = held.meet(stable);
            }
        }
        Ok((known, held))
    }
}

pub(crate) fn reaches(view: View<'_>, from: NodeId, to: NodeId) -> Result<bool> {
    Ok(view.downstream(from).set()?.contains(view.graph().pin().resolve(to)?))
}
