//! A view and what it reads, after either has been renamed. The edge between them stays on the old names.
//!
//! ```text
//! CREATE VIEW v AS SELECT * FROM s     s ► v
//! ALTER VIEW v RENAME TO w             s may feed w
//! ALTER TABLE s RENAME TO t            and now t, where views are bound to their tables
//! ```
//!
//! Each edge that held just before a rename is followed from there on, by the names of both of its ends.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::names::{Names, OldEdge, followed};
use super::{Doubt, Reason};
use crate::facets::{Profile, SqlContext, SqlText};
use crate::model::{Direction, Interval, Kind, NodeId, Note, NoteCode, Order, Time, TimeSet};
use crate::query::catalog::FacetReader;
use crate::query::runs::RunReader;
use crate::query::view::View;
use crate::sql::{Binding, Script, Surroundings};
use crate::{Result, words};

pub(super) fn doubts(view: View<'_>, nodes: &[NodeId], direction: Direction) -> Result<Vec<Doubt>> {
    let mut reader = FacetReader::new(view.snapshot);
    let mut doubts = Vec::new();
    for &node in nodes.iter().filter(|it| it.kind() == Kind::Dataset) {
        for (peer, times) in bound_by_renames(view, &mut reader, node, direction)? {
            let (source, follower) = direction.orient(node, peer);
            let [source, follower] =
                [view.snapshot.node(source)?, view.snapshot.node(follower)?].map(|it| words::name(&it));
            let text = match times.span() {
                span if span.end < view.window.end => {
                    format!("The view {follower} may have read {source} in {span}, after a rename.")
                }
                _ => format!(
                    "The view {follower} may read {source}, as it was defined before a rename. Define it again."
                ),
            };
            doubts.push(Doubt::new(node, peer, Reason::Renamed, Note::new(NoteCode::SqlUnknown, text)));
        }
    }
    Ok(doubts)
}

/// The views that read `node` under other names than their edges have, or the tables that it so reads. Each comes with when.
pub(crate) fn bound_by_renames(
    view: View<'_>,
    reader: &mut FacetReader<'_>,
    node: NodeId,
    direction: Direction,
) -> Result<BTreeMap<NodeId, TimeSet>> {
    let mut bound = BTreeMap::<_, TimeSet>::new();
    if !reader.knows_renames()? {
        return Ok(bound);
    }
    let mut names = Names::new(view, reader);
    for edge in names.edges_before_renames(node, direction)? {
        let OldEdge { source, target: follower, last: time, .. } = edge;
        if !names.is_of_definition(edge)? {
            continue;
        }
        let sources = match names.binding(follower, time)? == Some(Binding::ByName) {
            true => vec![(source, Interval::since(time))],
            false if names.has_moved_on(source, follower, time)? => continue,
            false => names.lives(source, time, false)?,
        };
        let followers = names.lives(follower, time, true)?;
        // The first pair is the edge itself.
        for (source, follower) in sources.iter().flat_map(|a| followers.iter().map(move |b| (a, b))).skip(1) {
            let (own, peer) = direction.orient(source.0, follower.0);
            let held = source.1.meet(follower.1).meet(view.window);
            if own == node && peer != node && !held.is_empty() {
                bound.entry(peer).or_default().add(held);
            }
        }
    }
    Ok(bound)
}

impl Names<'_, '_> {
    /// Whether the table that a view was defined on has left the name `source` by `time`, and taken the view along.
    fn has_moved_on(&mut self, source: NodeId, view: NodeId, time: Time) -> Result<bool> {
        let (own, source) = (self.history(view)?, self.history(source)?);
        let left =
            own.last_defined(time).and_then(|it| followed(&source.departures, it.next(), false).next());
        Ok(left.is_some_and(|it| it.time <= time))
    }

    /// Whether an edge is that of a view's definition, and not of a run that copies rows.
    fn is_of_definition(
        &mut self,
        OldEdge { target: table, since, last: time, .. }: OldEdge,
    ) -> Result<bool> {
        let history = self.history(table)?;
        let defined = history.last_defined(time).max(history.arrivals_by(time).last().map(|it| it.time));
        if defined.is_some_and(|it| it < since) {
            return Ok(false);
        }
        let types = self.reader.named(table, &Profile::TYPE, time)?;
        let profile = Profile::new(&types);
        let is_defined = profile.is_view()
            || profile.refreshes_itself(self.view.snapshot.node(table)?.namespace())
            || self.binding(table, time)?.is_some();
        Ok(is_defined && self.reader.seen(table, time)?.is_none_or(|it| it.exists || it.time == time))
    }

    /// That of a view, materialized or not, if the SQL of a run has defined it last. Its type does not say.
    fn binding(&mut self, table: NodeId, time: Time) -> Result<Option<Binding>> {
        let defined = self.history(table)?.last_defined(time).unwrap_or(Time::MIN);
        for &(job, binding) in self.definers(table)?.iter() {
            if self.reader.seen(job, defined)?.is_some_and(|it| it.time == defined) {
                return Ok(Some(binding));
            }
        }
        Ok(None)
    }

    /// The jobs whose SQL defines a view of this name.
    fn definers(&mut self, table: NodeId) -> Result<Rc<[(NodeId, Binding)]>> {
        if let Some(known) = self.definers.get(&table) {
            return Ok(known.clone());
        }
        let name = self.view.snapshot.node(table)?;
        let mut definers = Vec::new();
        let jobs = RunReader::as_known_now(self.view.snapshot)?.jobs(table, true)?;
        for job in jobs.into_iter().filter(|&it| self.view.snapshot.graph.shows(it)) {
            let facets =
                self.reader.named(job, &[SqlText::NAME, SqlContext::NAME], self.view.last_instant())?;
            let script = Script::read(&facets, &[], &[(table, name.as_ref())], &Surroundings::default());
            definers.extend(script.of(table).and_then(|it| Some((job, it.binding?))));
        }
        // Where two of one instant differ, the one that follows renames comes first.
        definers.order_by_key(|it| it.1 == Binding::ByName);
        Ok(self.definers.entry(table).or_insert(definers.into()).clone())
    }
}
