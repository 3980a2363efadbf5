//! The edges from the tables of a schema to their namesakes, after a swap, a rename or a clone of it.
//!
//! Each holds for as long as the namesake may have the rows that came by it: until another schema takes the place of
//! its own, or a query replaces the table. A drop ends none, as it ends no other edge.

use std::collections::BTreeMap;

use crate::Result;
use crate::facets::{Move, SchemaMoves};
use crate::model::{Interval, Node, NodeId, NodeRef, Time, TimeSet};
use crate::naming::place_of;
use crate::storage::schema::{Action, Claim, EdgeSet, Scope};
use crate::write::Writer;

#[derive(Default)]
pub(super) struct Moves {
    /// By the place of a schema, when its tables passed to which other.
    departures: BTreeMap<String, Vec<(Time, String)>>,
    /// The same from the other end.
    arrivals: BTreeMap<String, Vec<Arrival>>,
}

struct Arrival {
    time: Time,
    from: String,
    /// Whether it surely took the place of what was there.
    is_sure: bool,
}

impl Moves {
    pub fn add(&mut self, time: Time, all: &SchemaMoves) {
        for Move { from, to } in &all.moves {
            if let Some(from) = from.as_ref().filter(|it| it.split('.').count() == to.split('.').count()) {
                self.departures.entry(all.place(from)).or_default().push((time, to.clone()));
                self.arrivals.entry(all.place(to)).or_default().push(Arrival {
                    time,
                    from: from.clone(),
                    is_sure: all.has_run,
                });
            }
        }
    }

    /// The namesakes to which a table has passed, each with when.
    pub fn targets(&self, table: NodeRef<'_>) -> BTreeMap<Node, Vec<Time>> {
        let mut targets = BTreeMap::<_, Vec<_>>::new();
        for ((time, schema), rest) in of_its_schemas(&self.departures, table) {
            targets.entry(Node::dataset(table.namespace, format!("{schema}{rest}"))).or_default().push(*time);
        }
        targets.retain(|it, _| it.as_ref().validate().is_ok());
        targets
    }

    /// The namesakes that have passed to a table.
    pub fn sources(&self, table: NodeRef<'_>) -> impl Iterator<Item = Node> {
        of_its_schemas(&self.arrivals, table)
            .map(move |(it, rest)| Node::dataset(table.namespace, format!("{}{rest}", it.from)))
    }
}

/// What is listed for a table's schema or its database, each with the rest of the table's name.
fn of_its_schemas<'a, 'n, T>(
    listed: &'a BTreeMap<String, Vec<T>>,
    table: NodeRef<'n>,
) -> impl Iterator<Item = (&'a T, &'n str)> {
    // Most stores have no moves, and a place is costly to work out.
    let dotted = if listed.is_empty() { "" } else { table.name };
    dotted.match_indices('.').flat_map(move |(at, _)| {
        let (name, rest) = table.name.split_at(at);
        listed.get(&place_of(NodeRef { name, ..table })).into_iter().flatten().map(move |it| (it, rest))
    })
}

impl Writer {
    /// When a table feeds a `target` to which it has passed at some `times`. `old` has its claims so far.
    pub(super) fn times_of_move(
        &mut self,
        target: NodeId,
        mut times: Vec<Time>,
        moves: &Moves,
        old: &[Claim],
    ) -> Result<TimeSet> {
        let name = self.names.name(target)?;
        let sure = of_its_schemas(&moves.arrivals, name.as_ref()).filter(|(it, _)| it.is_sure);
        let mut ends = Vec::from_iter(sure.map(|(it, _)| it.time));
        if let Some(queries) = self.known_queries_into(target)? {
            for mark in self.timelines.marks_in(queries, Time::MIN, Time::MAX)? {
                if mark.action == Action::Settle
                    && self.blobs.get::<EdgeSet>(mark.blob)?.settles.contains(&Scope::Outputs)
                {
                    ends.push(mark.time);
                }
            }
            // Compaction has removed the earlier marks, and made final what followed from them.
            if let Some(base) = self.timelines.base_after(queries, Time::MIN)? {
                let old = old.iter().filter(|it| it.target == target && it.start < base);
                times.retain(|&it| it >= base);
                times.extend(old.clone().map(|it| it.start));
                ends.extend(old.clone().map(|it| it.end).filter(|&it| it <= base));
                ends.retain(|&end| end >= base || old.clone().any(|it| it.end == end));
            }
        }
        ends.sort_unstable();
        let end_after =
            |start| ends.get(ends.partition_point(|&it| it <= start)).copied().unwrap_or(Time::MAX);
        Ok(times.into_iter().map(|start| Interval { start, end: end_after(start) }).collect())
    }
}
