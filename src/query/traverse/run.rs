//! Runs a query: the search, then the filter and the limit.

use foldhash::{HashMap, HashSet};
use roaring::RoaringBitmap;

use super::answer::{Answer, rank};
use super::builder::{Query, Question};
use super::filter::Property;
use super::found::{Found, Nodes};
use super::instant_search::search_instant;
use super::window_search::{Watch, search_window};
use crate::Result;
use crate::model::{Direction, NodeId, TimeSet};
use crate::query::cancel::Cut;
use crate::query::view::Mode;
use crate::storage::Pinned;

impl<'a> Query<'a> {
    /// Finds the answer.
    ///
    /// # Errors
    ///
    /// If a start is not in this snapshot, or the view reaches into [forgotten](crate::ErrorKind::Compacted) time.
    pub fn run(mut self) -> Result<Answer<'a>> {
        let mut pinned = self.view.graph().pin();
        self.resolve(&pinned)?;
        let mut unlisted = Nodes::default();
        let mut ends = Nodes::default();
        let mut found = match self.question {
            Question::Reach => self.search(&mut pinned)?,
            Question::Between(to) => self.between(pinned.resolve(to)?, &mut ends, &mut pinned)?,
            Question::List => {
                self.starts.sort_unstable();
                self.starts.dedup();
                let ids = self.starts.drain(..).map(|id| (id, 0)).collect();
                Found { nodes: Nodes { ids, times: Vec::new() }, ..Found::default() }
            }
        };
        if !self.filter.is_empty() {
            let mut matcher = self.filter.matcher(&self.view);
            found.nodes.retain(&mut unlisted, |id| matcher.matches(id))?;
        }
        // Tags, owners and what a predicate looks at change at times of their own.
        if self.gate.follows.is_some() || self.filter.wanted.iter().any(|it| it.0 != Property::Namespace) {
            found.stable = None;
        }
        if found.nodes.ids.len() > self.limit {
            self.truncate(&mut found, &pinned)?;
        }
        Ok(Answer::new(self, pinned, found, unlisted, ends))
    }

    /// All that the starts reach, before any filter.
    #[inline]
    pub(crate) fn search(&self, pinned: &mut Pinned<'_>) -> Result<Found> {
        match self.view.mode {
            Mode::At => search_instant(self, pinned, &RoaringBitmap::new()),
            Mode::During | Mode::Flow => search_window(self, pinned, &mut Watch::default()),
        }
    }

    /// What is downstream of the start at a time when it is upstream of `to`. For a flow, that is
    /// where data can arrive no later than it must leave.
    fn between(&self, to: NodeId, ends: &mut Nodes, pinned: &mut Pinned<'_>) -> Result<Found> {
        let window = TimeSet::from(self.view.window);
        let ahead = self
            .alike(Direction::Downstream, self.starts.iter().copied())
            .depth(self.depth)
            .search(pinned)?;
        let mut back = self.alike(Direction::Upstream, to);
        back.resolve(pinned)?;
        let behind = back.search(pinned)?;
        let mut leads_on: HashMap<_, _> =
            behind.nodes.iter(&window).map(|(id, _, times)| (id, times)).collect();
        leads_on.retain(|&id, _| !self.gate.stops_at(id));
        leads_on.insert(to, &window);
        let mut nodes = Nodes::default();
        let starts = self.starts.iter().map(|&start| (start, 0, &window));
        for (id, depth, times) in starts.chain(ahead.nodes.iter(&window)) {
            if let Some(times) = leads_on.get(&id).map(|on| on.meet(times)).filter(|times| !times.is_empty())
            {
                let side = if depth == 0 || id == to { &mut *ends } else { &mut nodes };
                side.ids.push((id, depth));
                side.times.push(times);
            }
        }
        let stable = ahead.stable.zip(behind.stable).map(|(ahead, behind)| ahead.meet(behind));
        Ok(Found { nodes, stable, cut: ahead.cut.max(behind.cut) })
    }

    /// Cuts by name, so that what is left does not depend on the order in which facts came.
    #[cold]
    fn truncate(&self, found: &mut Found, pinned: &Pinned<'_>) -> Result<()> {
        let ranked = |&(id, depth): &(NodeId, u32)| Ok((rank(depth, pinned.name(id)?), id));
        let mut ranked = found.nodes.ids.iter().map(ranked).collect::<Result<Vec<_>>>()?;
        let kept: HashSet<_> = ranked.select_nth_unstable(self.limit).0.iter().map(|(_, id)| *id).collect();
        found.cut = found.cut.max(Some(Cut::Limit));
        found.nodes.retain(&mut Nodes::default(), |id| Ok(kept.contains(&id)))
    }
}
