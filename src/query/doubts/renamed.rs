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

use super::names::{Names, OldEdge, followed};
use super::{Doubt, Reason};
use crate::facets::{BlindSpots, Profile, SqlText};
use crate::model::{Direction, Interval, Kind, NodeId, Note, NoteCode, Time, TimeSet};
use crate::query::catalog::FacetReader;
use crate::query::runs::RunReader;
use crate::query::view::View;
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
        let sources = match names.is_written_with(follower, "no schema binding")? {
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
        let defined = own.definitions[..own.definitions.partition_point(|&it| it <= time)].last();
        let left = defined.and_then(|it| followed(&source.departures, it.next(), false).next());
        Ok(left.is_some_and(|it| it.time <= time))
    }

    /// Whether an edge is that of a view's definition, and not of a run that copies rows.
    fn is_of_definition(
        &mut self,
        OldEdge { target: table, since, last: time, .. }: OldEdge,
    ) -> Result<bool> {
        let history = self.history(table)?;
        let arrivals = history.arrivals.iter().map(|it| it.time);
        let defined = [
            history.definitions.iter().copied().rfind(|&it| it <= time),
            arrivals.rev().find(|&it| it <= time),
        ];
        if defined.into_iter().flatten().max().is_some_and(|it| it < since) {
            return Ok(false);
        }
        let types = self.reader.named(table, &Profile::TYPE, time)?;
        let profile = Profile::new(&types);
        let is_defined = profile.is_view()
            || profile.refreshes_itself(self.view.snapshot.node(table)?.namespace())
            || self.is_written_with(table, "materialized view")?;
        Ok(is_defined && self.reader.seen(table, time)?.is_none_or(|it| it.exists || it.time == time))
    }

    /// Whether a statement of a job that writes a table has its name and some other words, for what its type does not say.
    fn is_written_with(&mut self, table: NodeId, phrase: &'static str) -> Result<bool> {
        if let Some(&known) = self.phrases.get(&(table, phrase)) {
            return Ok(known);
        }
        let name = self.view.snapshot.node(table)?;
        let own = BlindSpots::words_of(name.name()).next_back();
        let has_both = |text: &SqlText| {
            let words =
                Vec::from_iter(BlindSpots::words_of(&text.query.to_lowercase().replace("__dbt_tmp", "")));
            let mut statements = words.split(|it| ["create", "refresh", "insert"].contains(&it.as_str()));
            statements
                .any(|it| own.as_ref().is_some_and(|own| it.contains(own)) && it.join(" ").contains(phrase))
        };
        let mut is_found = false;
        let jobs = RunReader::as_known_now(self.view.snapshot)?.jobs(table, true)?;
        for job in jobs.into_iter().filter(|&it| self.view.snapshot.graph.shows(it)) {
            let sql = SqlText::among(&self.reader.named(job, &[SqlText::NAME], self.view.last_instant())?);
            is_found = is_found || sql.iter().flat_map(|it| it.earlier.iter().chain([it])).any(has_both);
        }
        Ok(*self.phrases.entry((table, phrase)).or_insert(is_found))
    }
}
