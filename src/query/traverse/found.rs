//! What a search gives back.

use crate::Result;
use crate::model::{Interval, NodeId, TimeSet};
use crate::query::cancel::Cut;

/// Nodes, the nearest first.
#[derive(Debug, Default)]
pub(crate) struct Nodes {
    /// Each with its depth.
    pub ids: Vec<(NodeId, u32)>,
    /// When each can be reached, by position. Empty if the search did not carry time.
    pub times: Vec<TimeSet>,
}

impl Nodes {
    /// Moves the nodes that `keep` refuses to `rest`.
    pub fn retain(&mut self, rest: &mut Self, mut keep: impl FnMut(NodeId) -> Result<bool>) -> Result<()> {
        let Self { ids, times } = std::mem::take(self);
        let mut times = times.into_iter();
        for node in ids {
            let side = if keep(node.0)? { &mut *self } else { &mut *rest };
            side.ids.push(node);
            side.times.extend(times.next());
        }
        Ok(())
    }

    /// Each node with its depth and its times, which are the `window` if the search carried none.
    pub fn iter<'a>(&'a self, window: &'a TimeSet) -> impl Iterator<Item = (NodeId, u32, &'a TimeSet)> {
        self.ids
            .iter()
            .enumerate()
            .map(move |(at, &(id, depth))| (id, depth, self.times.get(at).unwrap_or(window)))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Found {
    /// Without the starts.
    pub nodes: Nodes,
    /// For an instant, the time around it in which no list that was read changes.
    pub stable: Option<Interval>,
    pub cut: Option<Cut>,
}
