//! The frontier of a search at one instant: the hot path.
//!
//! A round is taken in two passes. The first copies the far end of every hop that holds into a
//! buffer, and the second keeps those not seen before. Neither branches on the outcome, which a
//! processor could not predict: both write every candidate, and step the cursor by 0 or 1.

use std::cell::Cell;
use std::hint::select_unpredictable;
use std::ops::Range;

use roaring::RoaringBitmap;
use smallvec::SmallVec;

use super::builder::Query;
use super::found::{Found, Nodes};
use super::search::{Frontier, search};
use crate::Result;
use crate::model::{Interval, Kind, NodeId, Time};
use crate::query::cancel::Cut;
use crate::storage::{Hop, Pinned};

/// Buffers that a thread reuses from search to search.
#[derive(Default)]
struct Scratch {
    /// A bit for each id, all clear between searches. A flat set is several times faster here than
    /// a compressed one.
    seen: Vec<u64>,
    candidates: Vec<NodeId>,
    round: Vec<NodeId>,
    /// Nodes that wait: jobs, which go on at this depth, and the rest.
    jobs: Vec<NodeId>,
    next: Vec<NodeId>,
    nodes: Vec<(NodeId, u32)>,
}

thread_local! {
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

/// Searches at the instant of the view. It neither lists nor goes through the nodes that are `known`.
pub(crate) fn search_instant(
    query: &Query<'_>,
    pinned: &mut Pinned<'_>,
    known: &RoaringBitmap,
) -> Result<Found> {
    // After an error the buffers are in no known state, so they are not put back.
    let mut scratch = SCRATCH.take().unwrap_or_default();
    scratch.start(query, pinned, known);
    let mut frontier =
        InstantSearch { scratch: &mut scratch, stable: Interval::since(query.view.snapshot.head.forgotten) };
    let cut = search(&mut frontier, query, pinned)?;
    let stable = (cut != Some(Cut::Cancelled)).then_some(frontier.stable);
    let ids = scratch.nodes.clone();
    for id in ids.iter().map(|(id, _)| id).chain(&query.starts) {
        scratch.seen[id.block() as usize] = 0;
    }
    if !known.is_empty() {
        scratch.seen.fill(0);
    }
    SCRATCH.set(Some(scratch));
    Ok(Found { nodes: Nodes { ids, times: Vec::new() }, stable, cut })
}

struct InstantSearch<'a> {
    scratch: &'a mut Scratch,
    /// The time in which no list read so far changes.
    stable: Interval,
}

/// A round of so many nodes is put roughly in the order of their ids, so that it reads each stored chunk once. A smaller
/// one gains nothing by that.
const MANY: usize = 8192;

fn group_neighbours(nodes: &mut Vec<NodeId>, grouped: &mut Vec<NodeId>) {
    const GROUPS: usize = 512;
    let greatest = nodes.iter().fold(0, |greatest, id| id.0.max(greatest));
    let shift = (u32::BITS - greatest.leading_zeros()).saturating_sub(GROUPS.ilog2());
    let mut places = [0; GROUPS];
    nodes.iter().for_each(|id| places[(id.0 >> shift) as usize % GROUPS] += 1);
    let mut start = 0;
    for place in &mut places {
        start += std::mem::replace(place, start);
    }
    grouped.resize(nodes.len(), NodeId(0));
    for id in nodes.drain(..) {
        let place = &mut places[(id.0 >> shift) as usize % GROUPS];
        grouped[*place] = id;
        *place += 1;
    }
}

impl Frontier for InstantSearch<'_> {
    fn found(&self) -> &[(NodeId, u32)] {
        &self.scratch.nodes
    }

    fn has_jobs(&self) -> bool {
        !self.scratch.jobs.is_empty()
    }

    #[inline]
    fn take_round(&mut self, _: u32) -> usize {
        let Scratch { round, jobs, next, .. } = self.scratch;
        round.clear();
        let waiting = if jobs.is_empty() { next } else { jobs };
        if waiting.len() < MANY {
            std::mem::swap(round, waiting);
        } else {
            group_neighbours(waiting, round);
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
        let count = match query.gate.follows {
            None => self.scratch.gather(part, query, pinned, &mut self.stable, |_, _| true)?,
            Some(_) => self.scratch.gather_chosen(part, query, pinned, &mut self.stable)?,
        };
        self.scratch.keep_new(count, depth);
        Ok(())
    }

    fn leads_on(&mut self, at: usize, query: &Query<'_>, pinned: &Pinned<'_>) -> Result<bool> {
        let node = self.scratch.round[at];
        let hops = pinned.hops(query.direction, node, query.since())?;
        Ok(query.open(node, hops, query.view.window).any(|(peer, _)| !self.scratch.is_seen(peer)))
    }
}

impl Scratch {
    #[inline]
    fn start(&mut self, query: &Query<'_>, pinned: &Pinned<'_>, known: &RoaringBitmap) {
        self.seen.resize(self.seen.len().max(pinned.graph.counts.blocks()), 0);
        if !known.is_empty() {
            known.iter().map(NodeId).for_each(|id| self.see(id));
        }
        self.nodes.clear();
        self.jobs.clear();
        self.next.clear();
        for &start in &query.starts {
            if !self.is_seen(start) {
                self.see(start);
                self.next.push(start);
            }
        }
    }

    fn see(&mut self, id: NodeId) {
        self.seen[id.block() as usize] |= 1 << id.slot();
    }

    fn is_seen(&self, id: NodeId) -> bool {
        self.seen[id.block() as usize] >> id.slot() & 1 == 1
    }

    /// Kept out of line, it costs a search with no predicate nothing.
    #[inline(never)]
    fn gather_chosen(
        &mut self,
        part: Range<usize>,
        query: &Query<'_>,
        pinned: &Pinned<'_>,
        stable: &mut Interval,
    ) -> Result<usize> {
        self.gather(part, query, pinned, stable, |node, hop| query.follows(node, hop))
    }

    /// Fills `candidates` from part of the round, and says how many there are.
    #[inline]
    fn gather(
        &mut self,
        part: Range<usize>,
        query: &Query<'_>,
        pinned: &Pinned<'_>,
        stable: &mut Interval,
        follows: impl Fn(NodeId, &Hop) -> bool,
    ) -> Result<usize> {
        let time = query.view.window.start;
        let avoid = query.view.avoid;
        let mut count = 0;
        let Interval { start: mut since, end: mut until } = *stable;
        let mut lists = SmallVec::new();
        query.lists(pinned, self.round[part.clone()].iter().copied(), &mut lists)?;
        let total = lists.iter().map(|hops| hops.len()).sum();
        if self.candidates.len() < total {
            self.candidates.resize(total, NodeId(0));
        }
        for (&node, &hops) in self.round[part].iter().zip(&lists) {
            for hop in hops {
                if hop.end <= time {
                    since = since.max(hop.end);
                    break;
                }
                let begun = hop.start <= time;
                since = since.max(select_unpredictable(begun, hop.start, Time::MIN));
                until = until.min(select_unpredictable(begun, hop.end, hop.start));
                self.candidates[count] = hop.peer;
                count += usize::from(begun & !hop.label.meets(avoid) && follows(node, hop));
            }
        }
        *stable = Interval { start: since, end: until };
        Ok(count)
    }

    #[inline]
    fn keep_new(&mut self, count: usize, depth: u32) {
        let mut new = 0;
        for at in 0..count {
            let id = self.candidates[at];
            let word = &mut self.seen[id.block() as usize];
            self.candidates[new] = id;
            new += usize::from(*word >> id.slot() & 1 == 0);
            *word |= 1 << id.slot();
        }
        let new = &self.candidates[..new];
        self.nodes.extend(new.iter().map(|&id| (id, depth)));
        for &id in new {
            if id.kind() == Kind::Job { &mut self.jobs } else { &mut self.next }.push(id);
        }
    }
}
