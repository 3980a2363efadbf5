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
use crate::facets::{Profile, SqlText};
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
        for peer in bound_by_renames(view, &mut reader, node, direction)?.into_keys() {
            let (source, follower) = direction.orient(node, peer);
            let [source, follower] =
                [view.snapshot.node(source)?, view.snapshot.node(follower)?].map(|it| words::name(&it));
            let text = format!(
                "The view {follower} may read {source}, as it was defined before a rename. Define it again."
            );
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
    /// When it was defined or dropped.
    changes: Vec<Time>,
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
        let mut changes = Vec::new();
        for series in [Facet::name_hash(FacetReader::TYPE), Observation::DROPPED] {
            changes
                .extend(self.reader.observed(name, series..series + 1, self.past)?.iter().map(|it| it.time));
        }
        changes.sort_unstable();
        let history = History {
            arrivals: self.reader.renames(name, Direction::Upstream, self.past)?,
            departures: self.reader.renames(name, Direction::Downstream, self.past)?,
            changes,
        };
        Ok(self.histories.entry(name).or_insert(history.into()).clone())
    }

    /// Those within the view's window, and the last few before.
    fn recent<'h>(&self, renames: &'h [Renaming]) -> &'h [Renaming] {
        &renames
            [renames.partition_point(|it| it.time <= self.view.window.start).saturating_sub(MAX_RENAMES)..]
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
            pending.extend(
                earlier
                    .chunk_by(|a, b| a.time == b.time)
                    .next_back()
                    .into_iter()
                    .flatten()
                    .map(|&it| (it, depth + 1)),
            );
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
            let [arrivals, departures] = [&history.arrivals, &history.departures].map(|all| {
                let later = all[all.partition_point(|it| it.time < start)..].iter();
                later.filter(move |it| is_view || it.binding == Binding::ByTable)
            });
            let changes = if is_view {
                &history.changes[history.changes.partition_point(|&it| it < start)..]
            } else {
                &[]
            };
            // In the instant in which it got the name, it may have lost it again.
            let may_go_at_once = changes.first() == Some(&start)
                || departures.clone().next().is_some_and(|it| it.time == start);
            let end = match may_go_at_once && self.is_gone(name, start)? {
                true => start,
                false => {
                    let renamed = [arrivals, departures.clone()]
                        .map(|all| all.map(|it| it.time).find(|&it| it > start));
                    renamed
                        .into_iter()
                        .flatten()
                        .chain(changes.iter().copied().find(|&it| it > start))
                        .min()
                        .unwrap_or(Time::MAX)
                }
            };
            lives.push((name, Interval { start, end }));
            pending.extend(
                departures
                    .take_while(|it| it.time <= end)
                    .filter(|it| it.time == end)
                    .map(|it| (it.other, it.time)),
            );
        }
        Ok(lives)
    }

    fn is_gone(&mut self, name: NodeId, time: Time) -> Result<bool> {
        Ok(self.reader.seen(name, time)?.is_some_and(|it| !it.exists))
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

    /// Whether the SQL of any job that writes a table has some words, for what its type does not say.
    fn is_written_with(&mut self, table: NodeId, phrase: &'static str) -> Result<bool> {
        if let Some(&known) = self.phrases.get(&(table, phrase)) {
            return Ok(known);
        }
        let mut is_found = false;
        let jobs = RunReader::as_known_now(self.view.snapshot)?.jobs(table, true)?;
        for job in jobs.into_iter().filter(|&it| self.view.snapshot.graph.shows(it)) {
            let sql = SqlText::among(&self.reader.named(job, &[SqlText::NAME], self.view.last_instant())?);
            is_found |= sql.is_some_and(|it| {
                Vec::from_iter(it.query.to_lowercase().split_whitespace()).join(" ").contains(phrase)
            });
        }
        Ok(*self.phrases.entry((table, phrase)).or_insert(is_found))
    }
}
