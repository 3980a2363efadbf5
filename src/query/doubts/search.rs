//! What lies beyond the possible edges of a traversal.
//!
//! Each round takes the possible edges from the nodes that the last one reached, and follows the sure edges from their
//! far ends. A node keeps the reason of the first way that reached it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Doubt, Doubts, Reason, columns, copies, first_laps, flipping, in_brief};
use crate::Result;
use crate::model::{Direction, Kind, Node, NodeId, Note, Order};
use crate::query::Cut;
use crate::query::catalog::{FacetReader, is_test_job};
use crate::query::runs::RunReader;
use crate::query::traverse::builder::Question;
use crate::query::traverse::filter::Property;
use crate::query::traverse::{Answer, Query};
use crate::query::view::{Mode, NodeSet, View};
use crate::storage::Hop;

/// A node that only possible edges reach.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Unknown {
    /// The node.
    #[serde(flatten)]
    pub node: Node,
    /// That of the first possible edge on the way to it.
    pub reason: Reason,
}

/// All that a question cannot tell about. Treat it as affected.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Unknowns {
    /// The nodes, by reason and name. No test is among them, and no table that is gone.
    pub nodes: Vec<Unknown>,
    /// The causes, each with its remedy.
    pub notes: Vec<Note>,
    /// Whether there are more beyond the depth.
    pub is_cut: bool,
    pub(crate) reasons: BTreeMap<NodeId, Reason>,
    /// The possible edges that were taken, each with the direction of its search.
    pub(super) crossed: Vec<(Direction, Doubt)>,
}

impl Unknowns {
    /// The ids of the nodes.
    pub fn set(&self) -> NodeSet {
        self.reasons.keys().copied().collect()
    }

    pub(crate) fn add(&mut self, other: Self) {
        other.reasons.into_iter().for_each(|(id, reason)| _ = self.reasons.entry(id).or_insert(reason));
        self.notes.extend(other.notes);
        self.crossed.extend(other.crossed);
        self.is_cut |= other.is_cut;
    }

    /// Keeps those that are `among` some nodes, and names them. With none, no note is left either.
    pub(crate) fn among(mut self, nodes: &NodeSet, view: View<'_>) -> Result<Self> {
        self.reasons.retain(|&id, _| nodes.contains(id));
        if self.reasons.is_empty() {
            self.notes.clear();
        }
        self.named(view)
    }

    fn named(mut self, view: View<'_>) -> Result<Self> {
        let unknown =
            |(&id, &reason): (&NodeId, &Reason)| Ok(Unknown { node: view.snapshot.node(id)?, reason });
        self.nodes = self.reasons.iter().map(unknown).collect::<Result<_>>()?;
        let key = |it: &Unknown| (it.reason, it.node.kind() != Kind::Job);
        self.nodes.order_by(|a, b| (key(a), &a.node).cmp(&(key(b), &b.node)));
        Ok(Self { notes: in_brief(self.notes), ..self })
    }

    /// Keeps what the filters of a query would list. A column's tags and kind are not its table's.
    pub(crate) fn narrowed(mut self, query: &Query<'_>) -> Result<Self> {
        let mut listed = query.view.list(&self.set());
        listed.filter = query.filter.clone();
        listed.filter.kind.take_if(|kind| *kind == Kind::Column);
        listed.filter.wanted.retain(|it| it.0 != Property::Tag || !query.is_of_columns());
        let listed = listed.run()?.set();
        self.reasons.retain(|&id, _| listed.contains(id));
        self.named(query.view)
    }
}

impl<'a> Answer<'a> {
    /// What only possible edges reach: where a name may mean another, a job's SQL cannot all be read, or a consumer
    /// does not say which columns it uses.
    pub fn unknowns(&self) -> Result<Unknowns> {
        let Query { view, question, .. } = self.query;
        if !view.snapshot.may_have_doubts()? {
            return Ok(Unknowns::default());
        }
        let found = match question {
            Question::Reach if self.cut() != Some(Cut::Cancelled) => beyond(self)?,
            Question::Between(to) => {
                let ahead =
                    self.query.alike(Direction::Downstream, self.query.starts.iter().copied()).run()?;
                let behind = self.query.alike(Direction::Upstream, to).run()?;
                let (mut found, back) = (beyond(&ahead)?, beyond(&behind)?);
                let [below, above] = [(&ahead, &found), (&behind, &back)].map(|it| it.0.set() | it.1.set());
                let is_open = found.reasons.contains_key(&view.graph().pin().table_of(to)?);
                let notes = std::mem::take(&mut found.notes);
                found.add(Unknowns { notes: Vec::new(), ..back });
                let found = found.among(&(&below & &above), view)?;
                Unknowns {
                    notes: if is_open || !found.nodes.is_empty() { notes } else { Vec::new() },
                    ..found
                }
            }
            _ => Unknowns::default(),
        };
        found.narrowed(&self.query)
    }

    /// The nodes of [`unknowns`](Self::unknowns), at depth 0.
    pub fn unknown(&self) -> Result<Answer<'a>> {
        self.query.view.list(&self.unknowns()?.set()).run()
    }
}

struct Search<'a> {
    query: &'a Query<'a>,
    view: View<'a>,
    direction: Direction,
    limit: u32,
    reader: FacetReader<'a>,
    /// The nodes that sure edges reach, or that have been found.
    seen: BTreeSet<NodeId>,
    found: Unknowns,
}

fn beyond(answer: &Answer<'_>) -> Result<Unknowns> {
    let Query { view, direction, depth: limit, ref starts, ref tables, .. } = answer.query;
    let reached = Vec::from_iter(starts.iter().chain(tables).map(|&id| (id, 0)).chain(answer.reached()));
    let reader = FacetReader::new(view.snapshot);
    let seen = reached.iter().map(|it| it.0).collect();
    let mut search =
        Search { query: &answer.query, view, direction, limit, reader, seen, found: Unknowns::default() };
    let finder = Doubts::new(view, direction)?;

    let mut depths = BTreeMap::new();
    let mut columns = BTreeMap::<_, BTreeSet<_>>::new();
    for (id, depth) in reached {
        let table = search.reader.pinned.table_of(id)?;
        depths.entry(table).or_insert(depth);
        if id.kind() == Kind::Column || tables.contains(&id) {
            search.seen.remove(&table);
            columns.entry(table).or_default().insert(id);
        }
    }
    let mut tied = NodeSet::default();
    let mut left_flows = first_laps::LeftFlows::new();
    while !depths.is_empty() {
        view.check_cancelled()?;
        let nodes = NodeSet::from_iter(depths.keys().copied());
        let mut nearest_first = Vec::from_iter(depths.keys().copied());
        nearest_first.order_by_key(|id| depths[id]);
        // That `a` and `b` may each be `c` does not make them one.
        let mut doubts = finder.ties(&(&nodes - &tied))?;
        doubts.extend(finder.of_jobs(&nearest_first)?);
        doubts.extend(flipping::doubts(view, &nodes, direction)?);
        doubts.extend(first_laps::doubts(view, &nodes, direction, &mut left_flows)?);
        doubts.extend(copies::doubts(view, &nodes, direction)?);
        if columns.is_empty() {
            doubts.extend(columns::without_tables(view, &nodes, direction)?);
        }
        for (table, reached) in std::mem::take(&mut columns) {
            doubts.extend(columns::unreported(view, table, reached, direction)?);
        }
        doubts.retain(|it| answer.query.passes(it.from, &Hop::possible(it.to, view.window)));
        tied = doubts.iter().filter(|it| it.reason == Reason::SameTable).map(|it| it.to).collect();
        depths = search.follow(doubts, &depths)?;
    }
    Ok(search.found)
}

impl Search<'_> {
    /// Gives the nodes that are new, with their depths.
    fn follow(
        &mut self,
        doubts: Vec<Doubt>,
        depths: &BTreeMap<NodeId, u32>,
    ) -> Result<BTreeMap<NodeId, u32>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for doubt in
            doubts.into_iter().filter(|it| !self.seen.contains(&it.to) || it.reason == Reason::UnseenWrites)
        {
            let is_hop = doubt.reason != Reason::SameTable && doubt.from.kind() != Kind::Job;
            groups.entry((depths[&doubt.from] + u32::from(is_hop), doubt.reason)).or_default().push(doubt);
        }
        let mut new = BTreeMap::new();
        for ((depth, reason), doubts) in groups {
            if depth > self.limit {
                self.found.is_cut |= doubts.iter().any(|it| !self.seen.contains(&it.to));
                continue;
            }
            let mut reached = Vec::from_iter(doubts.iter().map(|it| (it.to, depth)));
            // Otherwise the doubt has said which of a job's datasets it bears on.
            let is_whole = matches!(reason, Reason::SplitStream | Reason::ChangingInputs)
                || (reason, self.direction) == (Reason::Files, Direction::Upstream);
            // What a partition has from its parent does not come back to that as something new.
            let origins =
                NodeSet::from_iter(doubts.iter().filter(|_| reason == Reason::Partition).map(|it| it.from));
            for kind in [Kind::Dataset].into_iter().chain(is_whole.then_some(Kind::Job)) {
                let starts = doubts
                    .iter()
                    .map(|it| it.to)
                    .filter(|&id| id.kind() == kind && !self.query.gate.stops_at(id));
                // A job's datasets are at its own depth.
                let base = depth.saturating_sub(u32::from(kind == Kind::Job));
                let mut further = self.query.alike(self.direction, starts).depth(self.limit - base);
                if !origins.is_empty() {
                    further = further.stop_at(&origins);
                }
                let further = further.run()?;
                self.found.is_cut |= further.cut() == Some(Cut::Depth);
                reached.extend(
                    further
                        .reached()
                        .filter(|it| !origins.contains(it.0))
                        .map(|(id, hops)| (id, base + hops)),
                );
            }
            let writers = self.writers_of(&origins)?;
            for (id, depth) in reached {
                if self.seen.insert(id) {
                    new.insert(id, depth);
                    if !writers.contains(&id) && self.matters(id)? {
                        self.found.reasons.insert(id, reason);
                    }
                }
            }
            self.found.notes.extend(doubts.iter().filter_map(|it| it.note.clone()));
            self.found.crossed.extend(doubts.into_iter().map(|it| (self.direction, it)));
        }
        Ok(new)
    }

    /// Among those of a parent is the statement that attached each partition, which reads that and is no user of it.
    fn writers_of(&self, tables: &NodeSet) -> Result<BTreeSet<NodeId>> {
        let mut writers = BTreeSet::new();
        for table in tables.iter().filter(|_| self.direction == Direction::Downstream) {
            writers.extend(RunReader::as_known_now(self.view.snapshot)?.jobs(table, true)?);
        }
        Ok(writers)
    }

    fn matters(&mut self, id: NodeId) -> Result<bool> {
        let time = self.view.last_instant();
        if id.kind() == Kind::Job {
            return Ok(!is_test_job(&self.reader.named(id, &["jobType"], time)?));
        }
        Ok(self.view.mode != Mode::At || self.reader.seen(id, time)?.is_none_or(|it| it.exists))
    }
}
