//! A search from both ends, for a path.
//!
//! Each step takes the cheaper side one hop further, until the two meet. At one instant, the side of the start then goes
//! on, back along the edges that the other has taken. So it reaches the nodes of shortest paths in the rounds in which
//! a search from the start alone would, and the same path is chosen among equals. Over a window it knows nothing of
//! times, and only finds the nodes to which a search that does can keep.

use std::cell::Cell;

use super::route::{Leg, Route, unmirrored};
use crate::Result;
use crate::model::{Direction, Kind, NodeId};
use crate::query::view::{NodeSet, View};
use crate::storage::schema::Role;
use crate::storage::{Pinned, Relations, STRIDE};

/// In which step a side reached a node, and how late in it. Jobs come first, by how many jobs lead to them.
type Round = (u32, u32);
const LAST: u32 = u32::MAX;

/// A node that a side has reached.
struct Visit {
    node: NodeId,
    round: Round,
    /// The last of the ways by which it was reached in that step, or 0.
    way: u32,
}

#[derive(Default)]
struct Side {
    /// For each id, one more than the position of its visit. All are 0 between searches.
    places: Vec<u32>,
    visits: Vec<Visit>,
    /// Each has the node from which it comes, and the way before it to the same node. The first stands for none.
    ways: Vec<(NodeId, u32)>,
    /// Where the next step starts, and about how long that takes.
    frontier: Vec<NodeId>,
    cost: usize,
    /// What its steps have cost so far.
    spent: usize,
    steps: u32,
    round: Vec<NodeId>,
    jobs: Vec<NodeId>,
}

impl Side {
    fn start(&mut self, end: NodeId, ids: usize) {
        if self.places.len() < ids {
            // Fresh zeros cost nothing until they are touched.
            self.places = vec![0; ids];
        }
        self.steps = 0;
        self.spent = 0;
        self.ways.push((end, 0));
        self.visits.push(Visit { node: end, round: (0, LAST), way: 0 });
        self.places[end.0 as usize] = 1;
        self.frontier.push(end);
    }

    fn clear(&mut self) {
        self.visits.drain(..).for_each(|it| self.places[it.node.0 as usize] = 0);
        self.ways.clear();
        self.frontier.clear();
    }

    #[inline]
    fn visit(&self, node: NodeId) -> Option<&Visit> {
        self.visits.get((self.places[node.0 as usize] as usize).wrapping_sub(1))
    }

    /// The nodes from which one was reached, in the step that first did.
    #[inline]
    fn sources(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let ways =
            std::iter::successors(self.visit(node).map(|it| it.way), |&way| Some(self.ways[way as usize].1));
        ways.take_while(|&way| way != 0).map(|way| self.ways[way as usize].0)
    }

    /// Takes an edge. Says whether its `peer` is new. `late` is that of the round if it is a job.
    #[inline]
    fn reach(&mut self, node: NodeId, peer: NodeId, late: u32) -> bool {
        let place = &mut self.places[peer.0 as usize];
        let is_new = *place == 0;
        if is_new {
            self.visits.push(Visit { node: peer, round: (self.steps, late), way: 0 });
            *place = self.visits.len() as u32;
            if late == LAST { &mut self.frontier } else { &mut self.jobs }.push(peer);
        }
        let visit = &mut self.visits[*place as usize - 1];
        if visit.round.0 == self.steps {
            self.ways.push((node, visit.way));
            visit.way = self.ways.len() as u32 - 1;
        }
        is_new
    }

    /// Goes through the frontier and any jobs beyond it. `expand` gets each round, and how late that is.
    #[inline]
    fn step(&mut self, mut expand: impl FnMut(&mut Self, &[NodeId], u32) -> Result<()>) -> Result<()> {
        self.steps += 1;
        self.spent += self.cost;
        let mut round = std::mem::take(&mut self.round);
        std::mem::swap(&mut round, &mut self.frontier);
        let mut late = 0;
        while !round.is_empty() {
            expand(self, &round, late)?;
            round.clear();
            std::mem::swap(&mut round, &mut self.jobs);
            late += 1;
        }
        self.round = round;
        Ok(())
    }
}

/// How late in its step a node is reached. To leave the start takes a hop, even if that is a job.
#[inline]
fn lateness(node: NodeId, from: NodeId, late: u32) -> u32 {
    if node.kind() == Kind::Job && node != from { late } else { LAST }
}

thread_local! {
    static SIDES: Cell<Option<Box<[Side; 2]>>> = const { Cell::new(None) };
}

/// How a search from both ends stops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Met {
    /// The shortest path has so many hops.
    After(u32),
    Never,
    /// It came to a nested column. That shares edges which its peers' lists do not give it, so the sides may miss.
    Unknown,
}

pub(super) struct Meeting<'a, 'p> {
    view: View<'a>,
    pub pinned: &'a mut Pinned<'p>,
    from: NodeId,
    to: NodeId,
    /// By direction.
    sides: &'a mut [Side; 2],
    has_met: bool,
    has_nested: bool,
}

/// Lets `search` go from both ends.
pub(super) fn from_both_ends<T>(
    view: View<'_>,
    [from, to]: [NodeId; 2],
    pinned: &mut Pinned<'_>,
    search: impl FnOnce(&mut Meeting<'_, '_>) -> Result<T>,
) -> Result<T> {
    // After an error the buffers are in no known state, so they are not put back.
    let mut sides = SIDES.take().unwrap_or_default();
    let ids = pinned.graph.counts.blocks() * NodeId::BLOCK as usize;
    sides[0].start(from, ids);
    sides[1].start(to, ids);
    let mut meeting =
        Meeting { view, pinned, from, to, sides: &mut sides, has_met: from == to, has_nested: false };
    Direction::BOTH.into_iter().try_for_each(|direction| meeting.weigh(direction))?;
    let found = search(&mut meeting)?;
    sides.iter_mut().for_each(Side::clear);
    SIDES.set(Some(sides));
    Ok(found)
}

impl Meeting<'_, '_> {
    /// Looks at the frontier of a side.
    fn weigh(&mut self, direction: Direction) -> Result<()> {
        let side = &mut self.sides[direction as usize];
        side.cost = 0;
        for &node in &side.frontier {
            if node.kind() == Kind::Column {
                for name in (&*self.pinned).names(node)? {
                    self.has_nested |= !(&*self.pinned).others(name, Role::Nested)?.is_empty();
                }
            }
            if !self.has_met {
                let hops = self.pinned.hops(direction, node, self.view.window.start)?;
                // Most tables have one writer, and it is the inputs of that which take time.
                side.cost += match hops {
                    [only] if only.peer.kind() == Kind::Job => {
                        1 + self.pinned.hops(direction, only.peer, self.view.window.start)?.len()
                    }
                    _ => hops.len(),
                };
            }
        }
        Ok(())
    }

    /// Takes the step that `cost` finds cheaper, and gives its direction.
    fn take_turn(&mut self, cost: impl Fn(&Side) -> usize) -> Result<Direction> {
        let direction = Direction::BOTH[usize::from(cost(&self.sides[1]) < cost(&self.sides[0]))];
        let [ahead, behind] = &mut *self.sides;
        let (side, other) = direction.orient(ahead, behind);
        side.step(|side, round, late| {
            for nodes in round.chunks(STRIDE) {
                self.view.check_cancelled()?;
                self.pinned.renew();
                for &node in nodes {
                    for (peer, _) in
                        self.view.open(self.pinned.hops(direction, node, self.view.window.start)?)
                    {
                        self.has_met |= side.reach(node, peer, lateness(peer, self.from, late))
                            && other.visit(peer).is_some();
                    }
                }
            }
            Ok(())
        })?;
        Ok(direction)
    }

    pub fn meet(&mut self) -> Result<Met> {
        while !self.has_met && !self.has_nested && self.sides.iter().all(|it| it.cost > 0) {
            let direction = self.take_turn(|it| it.cost)?;
            self.weigh(direction)?;
        }
        Ok(match (self.has_nested, self.has_met) {
            (true, _) => Met::Unknown,
            (_, true) => Met::After(self.sides[0].steps + self.sides[1].steps),
            _ => Met::Never,
        })
    }

    /// Some nodes among which are all those of every shortest path, once the sides have met.
    pub fn near(&self) -> NodeSet {
        self.sides.iter().flat_map(|it| &it.visits).map(|it| it.node).collect()
    }

    /// All that leads to the goal, unless the start leads to less.
    pub fn ancestors(&mut self) -> Result<Option<NodeSet>> {
        let mut stepped = Vec::from(Direction::BOTH);
        loop {
            self.has_met = false;
            stepped.drain(..).try_for_each(|direction| self.weigh(direction))?;
            match self.sides.each_ref().map(|it| it.cost) {
                _ if self.has_nested => return Ok(None),
                [_, 0] => return Ok(Some(self.sides[1].visits.iter().map(|it| it.node).collect())),
                [0, _] => return Ok(None),
                _ => stepped.push(self.take_turn(|it| it.spent + it.cost)?),
            }
        }
    }

    /// The path at an instant, once the sides have met after so many `hops`.
    pub fn route(&mut self, hops: u32) -> Result<Route> {
        let [ahead, behind] = &mut *self.sides;
        ahead.frontier.retain(|&node| behind.visit(node).is_some());
        for _ in 0..behind.steps {
            ahead.step(|ahead, round, late| {
                for &node in round {
                    for peer in behind.sources(node) {
                        ahead.reach(node, peer, lateness(peer, self.from, late));
                    }
                }
                Ok(())
            })?;
        }
        let time = self.view.window.start;
        let mut legs = Vec::with_capacity(2 * hops as usize);
        let mut here = self.to;
        while here != self.from {
            self.pinned.renew();
            let round_of = |node| ahead.visit(node).map(|it| it.round);
            let mut sources = ahead.sources(here);
            let mut before = sources.next().ok_or_else(unmirrored)?;
            for other in sources {
                let by_round = round_of(other).cmp(&round_of(before));
                if by_round.is_lt()
                    || by_round.is_eq() && self.pinned.name(other)? < self.pinned.name(before)?
                {
                    before = other;
                }
            }
            legs.push(Leg { source: before, target: here, time });
            here = before;
        }
        Ok(Route { legs, hops, intervals: Vec::new() })
    }
}
