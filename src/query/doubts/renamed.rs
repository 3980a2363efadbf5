//! A view and what it reads, after either has been renamed. The edge between them stays on the old names.
//!
//! ```text
//! CREATE VIEW v AS SELECT * FROM s     s ► v
//! ALTER VIEW v RENAME TO w             s may feed w
//! ALTER TABLE s RENAME TO t            and now t, where views are bound to their tables
//! ```
//!
//! Each edge that held just before a rename is followed from there on, by the names of both of its ends.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::HashMap;

use super::{Doubt, Reason};
use crate::facets::{BlindSpots, Profile, SqlText};
use crate::model::{Direction, Facet, Interval, Kind, NodeId, Note, NoteCode, Time, TimeSet, set_of};
use crate::query::catalog::{FacetReader, Renaming};
use crate::query::runs::RunReader;
use crate::query::view::View;
use crate::sql::Binding;
use crate::storage::schema::Observation;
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
    let past = Interval { start: Time::MIN, ..view.window };
    let mut names = Names { view, past, reader, histories: HashMap::default(), phrases: HashMap::default() };
    for (own, peer, time) in names.edges_before_renames(node, direction)? {
        let (source, follower) = direction.orient(own, peer);
        if !names.follows(follower, source, time)? {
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

/// Through how many renames in a row a table is followed.
const MAX_RENAMES: usize = 32;

/// What has happened to a name, each in order of time.
struct History {
    arrivals: Vec<Renaming>,
    departures: Vec<Renaming>,
    definitions: Vec<Time>,
    drops: Vec<Time>,
}

struct Names<'r, 'a> {
    view: View<'r>,
    past: Interval,
    reader: &'r mut FacetReader<'a>,
    histories: HashMap<NodeId, Rc<History>>,
    /// The answers of [`Self::is_written_with`].
    phrases: HashMap<(NodeId, &'static str), bool>,
}

impl Names<'_, '_> {
    fn history(&mut self, name: NodeId) -> Result<Rc<History>> {
        if let Some(known) = self.histories.get(&name) {
            return Ok(known.clone());
        }
        let mut times = |series: u64| -> Result<Vec<Time>> {
            Ok(Vec::from_iter(set_of(
                self.reader.observed(name, series..series + 1, self.past)?.iter().map(|it| it.time),
            )))
        };
        let history = History {
            definitions: times(Facet::name_hash(FacetReader::TYPE))?,
            drops: times(Observation::DROPPED)?,
            arrivals: self.reader.renames(name, Direction::Upstream, self.past)?,
            departures: self.reader.renames(name, Direction::Downstream, self.past)?,
        };
        Ok(self.histories.entry(name).or_insert(history.into()).clone())
    }

    /// Those within the view's window, and the last few before.
    fn recent<'h>(&self, renames: &'h [Renaming]) -> &'h [Renaming] {
        let earlier = renames.partition_point(|it| it.time <= self.view.window.start);
        &renames[earlier.saturating_sub(MAX_RENAMES)..]
    }

    /// The edges that may be those of `node` now: its name and its peer's at the time, and that time.
    fn edges_before_renames(
        &mut self,
        node: NodeId,
        direction: Direction,
    ) -> Result<BTreeSet<(NodeId, NodeId, Time)>> {
        self.view.check_cancelled()?;
        let forgotten = self.view.snapshot.head.forgotten;
        let remembered = |time: Time| Interval::instant(time.max(forgotten));
        let mut edges = BTreeSet::new();
        let mut seen = BTreeSet::new();
        let arrivals = self.reader.renames(node, Direction::Upstream, self.past)?;
        let mut pending = Vec::from_iter(self.recent(&arrivals).iter().map(|&it| (it, 1)));
        while let Some((Renaming { time, other, .. }, depth)) = pending.pop() {
            if depth > MAX_RENAMES || !seen.insert((other, time)) {
                continue;
            }
            let last = self.reader.last_had(other, time)?;
            let peers = self.view.datasets_near(other, direction, remembered(last))?;
            edges.extend(peers.into_iter().map(|peer| (other, peer, last)));
            let history = self.history(other)?;
            let earlier = &history.arrivals[..history.arrivals.partition_point(|it| it.time <= last)];
            let latest = earlier.chunk_by(|a, b| a.time == b.time).next_back().unwrap_or_default();
            pending.extend(latest.iter().map(|&it| (it, depth + 1)));
        }
        for name in set_of(seen.into_iter().map(|it| it.0).chain([node])) {
            let near = self.view.near(name, direction, self.past)?;
            for (peer, held) in near.into_iter().filter(|it| it.0.kind() == Kind::Dataset) {
                let departures = self.reader.renames(peer, Direction::Downstream, self.past)?;
                for rename in self.recent(&departures) {
                    let last = self.reader.last_had(peer, rename.time)?;
                    edges.extend(held.covers(remembered(last)).then_some((name, peer, last)));
                }
            }
        }
        Ok(edges)
    }

    /// The names of what is called `name` at `time`, from then on. A view lasts until it is next defined.
    fn lives(&mut self, name: NodeId, time: Time, is_view: bool) -> Result<Vec<(NodeId, Interval)>> {
        let mut lives = Vec::<(NodeId, Interval)>::new();
        let mut pending = vec![(name, time)];
        while let Some((name, start)) = pending.pop().filter(|_| lives.len() <= MAX_RENAMES) {
            if lives.iter().any(|it| (it.0, it.1.start) == (name, start)) {
                continue;
            }
            let history = self.history(name)?;
            // Until a table has taken its views along, they may read whatever has its name.
            let end = self.end_of_life(name, start, is_view, is_view || !lives.is_empty())?;
            lives.push((name, Interval { start, end }));
            let moves = followed(&history.departures, end, is_view).take_while(|it| it.time == end);
            pending.extend(moves.map(|it| (it.other, end)));
        }
        Ok(lives)
    }

    /// When a name ceases to stand for what it does at `start`.
    fn end_of_life(&mut self, name: NodeId, start: Time, is_view: bool, ends_at_drop: bool) -> Result<Time> {
        let history = self.history(name)?;
        let next_loss = |from: Time| {
            let next = |times: &[Time]| times.get(times.partition_point(|&it| it < from)).copied();
            let renamed = followed(&history.departures, from, is_view).next().map(|it| it.time);
            let changed = [
                next(&history.definitions).filter(|_| is_view),
                next(&history.drops).filter(|_| ends_at_drop),
            ];
            changed.into_iter().chain([renamed]).flatten().min()
        };
        // It may have lost the name in the instant in which it got it.
        if next_loss(start) == Some(start) && self.reader.seen(name, start)?.is_some_and(|it| !it.exists) {
            return Ok(start);
        }
        let taken = followed(&history.arrivals, start.next(), is_view).next().map(|it| it.time);
        Ok(next_loss(start.next()).into_iter().chain(taken).min().unwrap_or(Time::MAX))
    }

    /// Whether the table that a view was defined on has left the name `source` by `time`, and taken the view along.
    fn has_moved_on(&mut self, source: NodeId, view: NodeId, time: Time) -> Result<bool> {
        let (own, source) = (self.history(view)?, self.history(source)?);
        let defined = own.definitions[..own.definitions.partition_point(|&it| it <= time)].last();
        let left = defined.and_then(|it| followed(&source.departures, it.next(), false).next());
        Ok(left.is_some_and(|it| it.time <= time))
    }

    /// Whether an edge is that of a definition at `time`. It may be one of a run that copies rows, or of a rename.
    fn follows(&mut self, table: NodeId, source: NodeId, time: Time) -> Result<bool> {
        let types = self.reader.named(table, &Profile::TYPE, time)?;
        let profile = Profile::new(&types);
        let is_defined = profile.is_view()
            || profile.refreshes_itself(self.view.snapshot.node(table)?.namespace())
            || self.is_written_with(table, "materialized view")?;
        Ok(is_defined
            && self.history(table)?.arrivals.iter().all(|it| it.other != source)
            && self.reader.seen(table, time)?.is_none_or(|it| it.exists || it.time == time))
    }

    /// Whether a statement of a job that writes a table has its name and some other words, for what its type does not say.
    fn is_written_with(&mut self, table: NodeId, phrase: &'static str) -> Result<bool> {
        if let Some(&known) = self.phrases.get(&(table, phrase)) {
            return Ok(known);
        }
        let name = self.view.snapshot.node(table)?;
        let own = BlindSpots::words_of(name.name()).next_back();
        let has_both = |statement: &str| {
            let words =
                Vec::from_iter(BlindSpots::words_of(&statement.to_lowercase().replace("__dbt_tmp", "")));
            own.as_ref().is_some_and(|it| words.contains(it)) && words.join(" ").contains(phrase)
        };
        let mut is_found = false;
        let jobs = RunReader::as_known_now(self.view.snapshot)?.jobs(table, true)?;
        for job in jobs.into_iter().filter(|&it| self.view.snapshot.graph.shows(it)) {
            let sql = SqlText::among(&self.reader.named(job, &[SqlText::NAME], self.view.last_instant())?);
            let texts = sql.iter().flat_map(|it| it.earlier.iter().chain([it]));
            is_found = is_found || texts.flat_map(|it| it.query.split(';')).any(has_both);
        }
        Ok(*self.phrases.entry((table, phrase)).or_insert(is_found))
    }
}

/// Those of some `renames` from a time on that an edge follows: all of a view's, and those of a table that keep its views.
fn followed(renames: &[Renaming], from: Time, is_view: bool) -> impl Iterator<Item = &Renaming> {
    let later = &renames[renames.partition_point(|it| it.time < from)..];
    later.iter().filter(move |it| is_view || it.binding == Binding::ByTable)
}
