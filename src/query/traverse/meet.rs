//! A shortest path at one instant, searched from both ends.
//!
//! Each step takes the cheaper side one hop further, until the two meet. The side of the start then goes on, but only
//! through nodes that are on a shortest path. So it reaches those in the rounds in which a search from the start alone
//! would, and the same path is chosen among equals.

use foldhash::{HashMap, HashMapExt};

use super::route::{Leg, Route, unmirrored};
use crate::Result;
use crate::model::{Direction, Kind, NodeId};
use crate::query::view::View;
use crate::storage::{Pinned, STRIDE};

/// In which step a side reached a node, and how late in it. Jobs come first, by how many jobs lead to them.
type Round = (u32, u32);

struct Side {
    direction: Direction,
    rounds: HashMap<NodeId, Round>,
    /// Where the next step starts.
    frontier: Vec<NodeId>,
    steps: u32,
}

/// What came of a step.
#[derive(Default)]
struct Stepped {
    has_met: bool,
    has_column: bool,
}

impl Side {
    fn new(direction: Direction, end: NodeId) -> Self {
        let mut rounds = HashMap::with_capacity(3 * STRIDE);
        rounds.insert(end, (0, u32::MAX));
        Self { direction, rounds, frontier: vec![end], steps: 0 }
    }

    /// About how long the next step takes.
    fn cost(&self, view: &View<'_>, pinned: &Pinned<'_>) -> Result<usize> {
        self.frontier
            .iter()
            .map(|&node| Ok(pinned.hops(self.direction, node, view.window.start)?.len()))
            .sum()
    }

    /// Goes through the frontier and any jobs beyond it, to the nodes that are `wanted`.
    fn step(
        &mut self,
        view: &View<'_>,
        pinned: &mut Pinned<'_>,
        other: &Self,
        wanted: impl Fn(NodeId) -> bool,
    ) -> Result<Stepped> {
        let mut round = std::mem::take(&mut self.frontier);
        let mut stepped = Stepped::default();
        let mut late = 0;
        self.steps += 1;
        while !round.is_empty() {
            let mut jobs = Vec::new();
            for nodes in round.chunks(STRIDE) {
                view.check_cancelled()?;
                pinned.renew();
                let mut lists = Default::default();
                pinned.lists(self.direction, nodes.iter().copied(), view.window.start, &mut lists)?;
                for (peer, _) in lists.iter().flat_map(|hops| view.open(hops)).filter(|it| wanted(it.0)) {
                    let is_job = peer.kind() == Kind::Job;
                    self.rounds.entry(peer).or_insert_with(|| {
                        stepped.has_met |= other.rounds.contains_key(&peer);
                        stepped.has_column |= peer.kind() == Kind::Column;
                        if is_job { &mut jobs } else { &mut self.frontier }.push(peer);
                        (self.steps, if is_job { late } else { u32::MAX })
                    });
                }
            }
            (round, late) = (jobs, late + 1);
        }
        Ok(stepped)
    }

    /// For the side of the goal: how many hops a node is from it. To leave a job takes none.
    fn hops_from(&self, node: NodeId) -> Option<u32> {
        self.rounds.get(&node).map(|&(steps, late)| steps - u32::from(late != u32::MAX))
    }
}

/// The route, if there is one. Nothing at all if the search cannot be made from both ends: a nested column shares
/// edges that its peers' lists do not give it. `from` is no job, as to leave that would take a hop.
pub(super) fn meet(
    view: View<'_>,
    from: NodeId,
    to: NodeId,
    pinned: &mut Pinned<'_>,
) -> Result<Option<Option<Route>>> {
    let may_be_nested = view.snapshot.head.commit.relations_version > 0;
    if from.kind() == Kind::Job || may_be_nested && [from, to].iter().any(|it| it.kind() == Kind::Column) {
        return Ok(None);
    }
    let mut ahead = Side::new(Direction::Downstream, from);
    let mut behind = Side::new(Direction::Upstream, to);
    let mut costs = [ahead.cost(&view, pinned)?, behind.cost(&view, pinned)?];
    let mut has_met = from == to;
    while !has_met {
        if costs.contains(&0) {
            return Ok(Some(None));
        }
        let turn = usize::from(costs[1] < costs[0]);
        let (side, other) = if turn == 0 { (&mut ahead, &behind) } else { (&mut behind, &ahead) };
        let stepped = side.step(&view, pinned, other, |_| true)?;
        if stepped.has_column && may_be_nested {
            return Ok(None);
        }
        has_met = stepped.has_met;
        costs[turn] = if has_met { 0 } else { side.cost(&view, pinned)? };
    }
    let hops = ahead.steps + behind.steps;
    ahead.frontier.retain(|node| behind.rounds.contains_key(node));
    for left in (0..behind.steps).rev() {
        ahead.step(&view, pinned, &behind, |node| behind.hops_from(node) == Some(left))?;
    }

    let mut legs = Vec::new();
    let mut here = to;
    let time = view.window.start;
    while here != from {
        pinned.renew();
        let mut best = None;
        for (peer, _) in view.open(pinned.hops(Direction::Upstream, here, time)?) {
            let Some(&round) = ahead.rounds.get(&peer) else { continue };
            let rank = (round, pinned.name(peer)?, peer);
            best = Some(best.map_or(rank, |best| rank.min(best)));
        }
        let (.., before) =
            best.filter(|best| Some(&best.0) < ahead.rounds.get(&here)).ok_or_else(unmirrored)?;
        legs.push(Leg { before, source: before, target: here, time });
        here = before;
    }
    Ok(Some(Some(Route { legs, hops, intervals: Vec::new() })))
}
