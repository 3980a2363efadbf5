//! The breadth-first loop behind every traversal: what a hop is, and when to stop.
//!
//! Nodes are expanded in rounds. Jobs cost no hop, so while any are waiting they make up the round
//! and the depth stands still. What a search knows of each node is its [`Frontier`]'s business: a
//! bit in `instant_search`, and a set of times in `window_search`.

use std::ops::Range;

use super::builder::Query;
use crate::Result;
use crate::model::NodeId;
use crate::query::cancel::Cut;
use crate::storage::{Pinned, STRIDE};

/// The nodes that a search has reached, and those that wait to be expanded.
pub(crate) trait Frontier {
    /// What has been reached, with its depth, less the starts.
    fn found(&self) -> &[(NodeId, u32)];

    fn has_jobs(&self) -> bool;

    /// Makes the waiting jobs the round, or if there are none the other nodes, and gives its length.
    fn take_round(&mut self, depth: u32) -> usize;

    /// Follows the hops of part of the round.
    fn expand(
        &mut self,
        part: Range<usize>,
        depth: u32,
        query: &Query<'_>,
        pinned: &Pinned<'_>,
    ) -> Result<()>;

    /// Whether expanding this node of the round would reach anything new.
    fn leads_on(&mut self, at: usize, query: &Query<'_>, pinned: &Pinned<'_>) -> Result<bool>;

    /// Whether it has what it came for.
    fn is_settled(&self, _: &Query<'_>) -> bool {
        false
    }
}

/// Runs a search whose starts are waiting, and says why it stopped short, if it did.
#[inline]
pub(crate) fn search(
    frontier: &mut impl Frontier,
    query: &Query<'_>,
    pinned: &mut Pinned<'_>,
) -> Result<Option<Cut>> {
    let mut depth = 0;
    let mut tally = Tally::default();
    loop {
        let costs_a_hop = !frontier.has_jobs();
        let round = frontier.take_round(depth);
        if costs_a_hop {
            if round == 0 || frontier.is_settled(query) {
                return Ok(None);
            } else if tally.is_over_limit(frontier.found(), query)? {
                return Ok(Some(Cut::Limit));
            } else if depth == query.depth {
                return cut_by_depth(frontier, round, query, pinned);
            }
            depth += 1;
        }
        for first in (0..round).step_by(STRIDE) {
            if query.view.is_cancelled() {
                return Ok(Some(Cut::Cancelled));
            }
            pinned.renew();
            frontier.expand(first..round.min(first + STRIDE), depth, query, pinned)?;
        }
    }
}

/// Looks for anything beyond the last level. It goes a node at a time, as the first usually settles it.
fn cut_by_depth(
    frontier: &mut impl Frontier,
    round: usize,
    query: &Query<'_>,
    pinned: &mut Pinned<'_>,
) -> Result<Option<Cut>> {
    for at in 0..round {
        pinned.renew();
        if frontier.leads_on(at, query, pinned)? {
            return Ok(Some(Cut::Depth));
        } else if (at + 1) % STRIDE == 0 && query.view.is_cancelled() {
            return Ok(Some(Cut::Cancelled));
        }
    }
    Ok(None)
}

/// How many listed nodes a search has passed, counted a level at a time.
#[derive(Default)]
struct Tally {
    examined: usize,
    listed: usize,
}

impl Tally {
    #[inline]
    fn is_over_limit(&mut self, found: &[(NodeId, u32)], query: &Query<'_>) -> Result<bool> {
        if found.len() <= query.limit {
            return Ok(false);
        }
        let mut matcher = query.filter.matcher(&query.view);
        for &(id, _) in &found[self.examined..] {
            self.listed += usize::from(matcher.matches(id)?);
        }
        self.examined = found.len();
        Ok(self.listed > query.limit)
    }
}
