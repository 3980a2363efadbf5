//! The frontier of a search over a window. It carries sets of time, so one pass answers for every
//! instant.
//!
//! Each node holds the times at which it has been reached. It passes on only what is new, cut down
//! to when each hop holds, and only once for each level. Most nodes get the whole window at once, so
//! this costs little more than a search at one instant.
//!
//! ```text
//!         [0,6)       [4,9)            during 0..10           flow 0..10
//!     A ─────────► B ───────► C        B [0,6)  C [4,6)       B [0,10)  C [4,10)
//! ```
//!
//! A flow differs in one step: data waits in a dataset, so reaching one at some time means having
//! it until the window ends. Upstream, it is from when the window starts.

use std::cell::Cell;
use std::ops::Range;

use super::builder::Query;
use super::found::{Found, Nodes};
use super::search::{Frontier, search};
use crate::Result;
use crate::model::{Direction, Interval, Kind, NodeId, TimeSet};
use crate::query::view::{Mode, NodeSet};
use crate::storage::Pinned;

/// Times at which a node was first reached with a given number of steps.
#[derive(Debug)]
pub(crate) struct Arrival {
    pub node: NodeId,
    pub times: TimeSet,
    pub depth: u32,
    /// Counts the rounds of the search. An arrival is caused by one of an earlier round.
    pub round: u32,
}

/// For finding a path.
#[derive(Default)]
pub(crate) struct Watch {
    /// The search stops once nothing more can be learnt about this node.
    pub target: Option<NodeId>,
    /// The only nodes that it may reach.
    pub within: Option<NodeSet>,
    /// Every arrival, in order, if there is a target.
    pub arrivals: Vec<Arrival>,
}

/// Buffers that a thread reuses from search to search. A node's *place* is its position in `ids`.
#[derive(Default)]
struct Scratch {
    /// For each id, one more than its place; all 0 between searches.
    places: Vec<u32>,
    ids: Vec<(NodeId, u32)>,
    reached: Vec<TimeSet>,
    /// What each node has yet to pass on.
    fresh: Vec<TimeSet>,
    /// The places with something fresh: jobs, which go on at this depth, and the rest.
    jobs: Vec<u32>,
    next: Vec<u32>,
    round: Vec<(NodeId, TimeSet)>,
    offers: Vec<(NodeId, Interval)>,
    /// Offers to places that have many intervals, which take them together when the round ends.
    put_off: Vec<(u32, Interval)>,
}

const MANY_INTERVALS: usize = 32;

thread_local! {
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

pub(crate) fn search_window(query: &Query<'_>, pinned: &mut Pinned<'_>, watch: &mut Watch) -> Result<Found> {
    // After an error the buffers are in no known state, so they are not put back.
    let mut scratch = SCRATCH.take().unwrap_or_default();
    let len = pinned.graph.counts.blocks() * NodeId::BLOCK as usize;
    if scratch.places.len() < len {
        // Fresh zeros cost nothing until they are touched.
        scratch.places = vec![0; len];
    }
    if !query.view.window.is_empty() {
        query.starts.iter().for_each(|&start| scratch.reach(start, query.view.window, 0));
    }
    let starts = scratch.ids.len();
    // A start is at depth 0 even if it is a job.
    scratch.next.append(&mut scratch.jobs);
    let cut = search(&mut WindowSearch { scratch: &mut scratch, starts, watch, rounds: 0 }, query, pinned)?;
    let Scratch { places, ids, reached, fresh, jobs, next, put_off, .. } = &mut *scratch;
    ids.iter().for_each(|(id, _)| places[id.0 as usize] = 0);
    let nodes = Nodes { ids: ids[starts..].to_vec(), times: reached.drain(..).skip(starts).collect() };
    ids.clear();
    fresh.clear();
    jobs.clear();
    next.clear();
    put_off.clear();
    SCRATCH.set(Some(scratch));
    Ok(Found { nodes, stable: None, cut })
}

struct WindowSearch<'a> {
    scratch: &'a mut Scratch,
    /// How many of the places are starts.
    starts: usize,
    watch: &'a mut Watch,
    rounds: u32,
}

impl Frontier for WindowSearch<'_> {
    fn found(&self) -> &[(NodeId, u32)] {
        &self.scratch.ids[self.starts..]
    }

    fn has_jobs(&self) -> bool {
        !self.scratch.jobs.is_empty()
    }

    #[inline]
    fn take_round(&mut self, depth: u32) -> usize {
        let Scratch { ids, fresh, jobs, next, round, .. } = self.scratch;
        let waiting = if jobs.is_empty() { next } else { jobs }.drain(..);
        round.clear();
        round
            .extend(waiting.map(|place| (ids[place as usize].0, std::mem::take(&mut fresh[place as usize]))));
        if self.watch.target.is_some() {
            let arrival = |(node, times): &(_, TimeSet)| Arrival {
                node: *node,
                times: times.clone(),
                depth,
                round: self.rounds,
            };
            self.watch.arrivals.extend(round.iter().map(arrival));
            self.rounds += 1;
        }
        round.len()
    }

    #[inline]
    fn expand(
        &mut self,
        part: Range<usize>,
        depth: u32,
        query: &Query<'_>,
        pinned: &Pinned<'_>,
    ) -> Result<()> {
        let ends_round = part.end == self.scratch.round.len();
        self.scratch.gather(part, query, pinned)?;
        if let Some(within) = &self.watch.within {
            self.scratch.offers.retain(|it| within.contains(it.0));
        }
        for at in 0..self.scratch.offers.len() {
            let (node, interval) = self.scratch.offers[at];
            self.scratch.reach(node, interval, depth);
        }
        if ends_round {
            self.scratch.take_put_off();
        }
        Ok(())
    }

    fn leads_on(&mut self, at: usize, query: &Query<'_>, pinned: &Pinned<'_>) -> Result<bool> {
        self.scratch.gather(at..at + 1, query, pinned)?;
        let is_new = |&(peer, interval)| self.scratch.times(peer).is_none_or(|times| !times.covers(interval));
        Ok(self.scratch.offers.iter().any(is_new))
    }

    /// Whether going deeper can change nothing about a path to the target.
    fn is_settled(&self, query: &Query<'_>) -> bool {
        let times = self.watch.target.and_then(|target| self.scratch.times(target));
        times.is_some_and(|times| query.view.mode != Mode::During || times.covers(query.view.window))
    }
}

impl Scratch {
    /// Fills `offers` with what some of the round's nodes pass on.
    #[inline]
    fn gather(&mut self, part: Range<usize>, query: &Query<'_>, pinned: &Pinned<'_>) -> Result<()> {
        let view = &query.view;
        let nodes = &self.round[part];
        let mut lists = Default::default();
        query.lists(pinned, nodes.iter().map(|(node, _)| *node), &mut lists)?;
        self.offers.clear();
        for ((node, times), hops) in nodes.iter().zip(&lists) {
            match times.intervals() {
                &[only] if query.gate.follows.is_none() => self.offers.extend(view.open_within(hops, only)),
                _ => query.open(*node, hops, times.span()).for_each(|(peer, held)| {
                    self.offers.extend(times.within(held).map(|interval| (peer, interval)));
                }),
            }
        }
        if view.mode == Mode::Flow {
            for (_, interval) in self.offers.iter_mut().filter(|(peer, _)| peer.kind() != Kind::Job) {
                match query.direction {
                    Direction::Downstream => interval.end = view.window.end,
                    Direction::Upstream => interval.start = view.window.start,
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn reach(&mut self, node: NodeId, interval: Interval, depth: u32) {
        let queue = if node.kind() == Kind::Job { &mut self.jobs } else { &mut self.next };
        let Some(place) = self.places[node.0 as usize].checked_sub(1) else {
            queue.push(self.ids.len() as u32);
            self.ids.push((node, depth));
            self.places[node.0 as usize] = self.ids.len() as u32;
            self.reached.push(interval.into());
            return self.fresh.push(interval.into());
        };
        let reached = &mut self.reached[place as usize];
        if reached.intervals().len() > MANY_INTERVALS {
            self.put_off.push((place, interval));
        } else if !reached.covers(interval) {
            let fresh = &mut self.fresh[place as usize];
            if fresh.is_empty() {
                queue.push(place);
            }
            fresh.extend(reached.gaps(interval));
            reached.add(interval);
        }
    }

    fn take_put_off(&mut self) {
        self.put_off.sort_unstable();
        for offers in self.put_off.chunk_by(|a, b| a.0 == b.0) {
            let place = offers[0].0;
            let (reached, fresh) = (&mut self.reached[place as usize], &mut self.fresh[place as usize]);
            let offered = TimeSet::from_iter(offers.iter().map(|it| it.1));
            let new = Vec::from_iter(offered.intervals().iter().flat_map(|&it| reached.gaps(it)));
            if fresh.is_empty() && !new.is_empty() {
                if self.ids[place as usize].0.kind() == Kind::Job { &mut self.jobs } else { &mut self.next }
                    .push(place);
            }
            fresh.extend(new.iter().copied());
            reached.extend(new);
        }
        self.put_off.clear();
    }

    fn times(&self, node: NodeId) -> Option<&TimeSet> {
        self.places[node.0 as usize].checked_sub(1).map(|place| &self.reached[place as usize])
    }
}
