//! The names that a table or a view has had, as SQL has renamed it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

use foldhash::HashMap;

use crate::Result;
use crate::model::{Direction, Facet, Interval, Kind, NodeId, Time, set_of};
use crate::query::catalog::{FacetReader, Renaming};
use crate::query::view::View;
use crate::sql::Binding;
use crate::storage::schema::Observation;

/// Through how many renames in a row a table is followed.
const MAX_RENAMES: usize = 32;

/// What has happened to a name, each in order of time.
pub(super) struct History {
    arrivals: Vec<Renaming>,
    pub departures: Vec<Renaming>,
    definitions: Vec<Time>,
    drops: Vec<Time>,
}

impl History {
    pub fn last_defined(&self, time: Time) -> Option<Time> {
        self.definitions[..self.definitions.partition_point(|&it| it <= time)].last().copied()
    }

    /// Up to and with `time`.
    pub fn arrivals_by(&self, time: Time) -> &[Renaming] {
        &self.arrivals[..self.arrivals.partition_point(|it| it.time <= time)]
    }
}

/// An edge as it was just before one of its ends was renamed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct OldEdge {
    pub source: NodeId,
    pub target: NodeId,
    pub since: Time,
    pub last: Time,
}

pub(super) struct Names<'r, 'a> {
    pub view: View<'r>,
    past: Interval,
    pub reader: &'r mut FacetReader<'a>,
    histories: HashMap<NodeId, Rc<History>>,
    /// The answers of [`Self::definers`].
    pub definers: HashMap<NodeId, Rc<[(NodeId, Binding)]>>,
}

impl<'r, 'a> Names<'r, 'a> {
    pub fn new(view: View<'r>, reader: &'r mut FacetReader<'a>) -> Self {
        let past = Interval { start: Time::MIN, ..view.window };
        Self { view, past, reader, histories: HashMap::default(), definers: HashMap::default() }
    }

    pub fn history(&mut self, name: NodeId) -> Result<Rc<History>> {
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

    /// The edges that may be those of `node` now, but for those of the renames themselves.
    pub fn edges_before_renames(&mut self, node: NodeId, direction: Direction) -> Result<BTreeSet<OldEdge>> {
        self.view.check_cancelled()?;
        let forgotten = self.view.snapshot.head.forgotten;
        let mut edges = BTreeSet::new();
        for (name, own) in self.former_names(node)? {
            let near = self.view.near(name, direction, self.past)?;
            for (peer, times) in near.into_iter().filter(|it| it.0.kind() == Kind::Dataset) {
                for &held in times.intervals() {
                    // An edge that holds at the horizon may be older.
                    let held = Interval {
                        start: if held.start > forgotten { held.start } else { Time::MIN },
                        ..held
                    };
                    let (source, target) = direction.orient(name, peer);
                    let edge = |last| OldEdge { source, target, since: held.start, last };
                    edges.extend(own.range(held.start..held.end).copied().map(edge));
                    let window = Interval::closed(held.start, held.end).meet(self.past);
                    let departures = self.reader.renames(peer, Direction::Downstream, window)?;
                    for rename in self.recent(&departures) {
                        let last = self.reader.last_had(peer, rename.time)?;
                        edges.extend(held.contains(last).then(|| edge(last)));
                    }
                }
            }
        }
        let mut kept = BTreeSet::new();
        for edge in edges {
            kept.extend((!self.is_of_rename(edge)?).then_some(edge));
        }
        Ok(kept)
    }

    fn is_of_rename(&mut self, OldEdge { source, target, last, .. }: OldEdge) -> Result<bool> {
        let history = self.history(target)?;
        let (defined, earlier) =
            (history.last_defined(last), history.arrivals_by(last).iter().rev().take(MAX_RENAMES));
        Ok(earlier.take_while(|it| Some(it.time) >= defined).any(|it| it.other == source))
    }

    /// `node` and the names that its tables had before, each with the last instants at which one had it.
    fn former_names(&mut self, node: NodeId) -> Result<BTreeMap<NodeId, BTreeSet<Time>>> {
        let mut names = BTreeMap::from([(node, BTreeSet::new())]);
        let arrivals = self.reader.renames(node, Direction::Upstream, self.past)?;
        let mut pending = VecDeque::from_iter(self.recent(&arrivals).iter().map(|&it| (it, 1)));
        while let Some((Renaming { time, other, .. }, depth)) = pending.pop_front() {
            let last = self.reader.last_had(other, time)?;
            if names.entry(other).or_default().insert(last) && depth < MAX_RENAMES {
                let history = self.history(other)?;
                let latest = history
                    .arrivals_by(last)
                    .chunk_by(|a, b| a.time == b.time)
                    .next_back()
                    .unwrap_or_default();
                pending.extend(latest.iter().map(|&it| (it, depth + 1)));
            }
        }
        Ok(names)
    }

    /// The names of what is called `name` at `time`, from then on. A view lasts until it is next defined.
    pub fn lives(&mut self, name: NodeId, time: Time, is_view: bool) -> Result<Vec<(NodeId, Interval)>> {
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
        let end = next_loss(start.next()).unwrap_or(Time::MAX);
        for arrival in followed(&history.arrivals, start.next(), is_view).take_while(|it| it.time < end) {
            // With IF EXISTS, a name that is gone may be renamed again.
            if self.reader.seen(arrival.other, arrival.time.previous())?.is_none_or(|it| it.exists) {
                return Ok(arrival.time);
            }
        }
        Ok(end)
    }
}

/// Those of some `renames` from a time on that an edge follows: all of a view's, and those of a table that keep its views.
pub(super) fn followed(renames: &[Renaming], from: Time, is_view: bool) -> impl Iterator<Item = &Renaming> {
    let later = &renames[renames.partition_point(|it| it.time < from)..];
    later.iter().filter(move |it| is_view || it.binding == Binding::ByTable)
}
