//! One shortest path.

use foldhash::HashMap;

use super::meet::{Met, from_both_ends};
use super::route::{Leg, Route, unmirrored};
use super::window_search::{Arrival, Watch, search_window};
use crate::Result;
use crate::model::{Direction, Interval, Kind, Label, Node, NodeId, Time, TimeSet};
use crate::query::view::{Mode, NodeSet, Subgraph, View, named, versions};
use crate::storage::{Pinned, Relations};

/// One of the paths with the fewest hops. There may be others as short.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Path {
    /// Its nodes in order, with both ends.
    pub nodes: Vec<Node>,
    /// The edge from each node to the next.
    pub edges: Vec<Step>,
    /// The depth of its last node.
    pub hops: u32,
    /// From [`Snapshot::during`](crate::Snapshot::during): every part of the window in which there
    /// was a path, whether this one or another. Otherwise empty.
    pub intervals: Vec<Interval>,
}

/// An edge of a [`Path`].
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Step {
    /// Where data comes from.
    pub source: Node,
    /// Where it goes.
    pub target: Node,
    /// How.
    pub label: Label,
    /// When the path takes the edge: one instant throughout, except in a flow. `None` if that is
    /// the open start of the window.
    pub time: Option<Time>,
    /// For how long the edge held around that time.
    pub interval: Interval,
    /// The jobs and sources that claimed it then.
    pub by: Vec<Node>,
}

impl Path {
    /// The path as a graph, for drawing.
    pub fn subgraph(&self) -> Subgraph {
        Subgraph::of_names(&self.nodes, self.edges.iter().map(|step| (&step.source, &step.target)))
    }
}

/// The route by ids, and its start as it is listed.
fn find(
    view: View<'_>,
    from: NodeId,
    to: NodeId,
    pinned: &mut Pinned<'_>,
) -> Result<Option<(NodeId, Route)>> {
    view.check_horizon()?;
    let from = pinned.resolve(from)?;
    let to = pinned.resolve(to)?;
    let route = from_both_ends(view, [from, to], pinned, |meeting| match meeting.meet()? {
        Met::Never => Ok(None),
        Met::Unknown => route(view, [from, to], None, meeting.pinned),
        Met::After(hops) if view.mode == Mode::At => meeting.route(hops).map(Some),
        Met::After(hops) => {
            // The edges of a shortest path mostly hold together, and then the rest of the graph does not matter.
            let is_final =
                |it: &Route| it.hops == hops && (view.mode == Mode::Flow || it.intervals == [view.window]);
            match route(view, [from, to], Some(meeting.near()), meeting.pinned)?.filter(is_final) {
                None => route(view, [from, to], meeting.ancestors()?, meeting.pinned),
                found => Ok(found),
            }
        }
    })?;
    view.check_cancelled()?;
    Ok(route.map(|route| (from, route)))
}

pub(crate) fn path(view: View<'_>, from: NodeId, to: NodeId) -> Result<Option<Path>> {
    let mut pinned = view.graph().pin();
    let Some((from, Route { legs, hops, intervals })) = find(view, from, to, &mut pinned)? else {
        return Ok(None);
    };
    let mut nodes = Vec::with_capacity(legs.len() + 1);
    nodes.push(pinned.name(from)?.to_node());
    let mut edges = Vec::with_capacity(legs.len());
    let mut claimant = None;
    for leg in legs.iter().rev() {
        pinned.renew();
        let target = pinned.name(leg.target)?.to_node();
        let source = nodes[edges.len()].clone();
        nodes.push(target.clone());
        edges.push(step(view, leg, [source, target], &mut claimant, &pinned)?);
    }
    Ok(Some(Path { nodes, edges, hops, intervals }))
}

/// `last` keeps the claimant of one edge, which is mostly that of the next.
fn step(
    view: View<'_>,
    &Leg { source, target, time, .. }: &Leg,
    ends: [Node; 2],
    last: &mut Option<(NodeId, Node)>,
    pinned: &Pinned<'_>,
) -> Result<Step> {
    let is_open = |label: Label, interval: Interval| interval.contains(time) && !label.meets(view.avoid);
    let unended = pinned.hops(Direction::Upstream, target, time)?.iter().take_while(|hop| hop.end > time);
    let hop =
        unended.filter(|it| it.peer == source && is_open(it.label, it.interval())).min_by_key(|it| it.label);
    let hop = hop.ok_or_else(unmirrored)?;
    let (interval, by) = match hop.claimant.get() {
        Some(claimant) => {
            let name = match last.take() {
                Some((id, name)) if id == claimant => name,
                _ => pinned.name(claimant)?.to_node(),
            };
            (hop.interval(), vec![last.insert((claimant, name)).1.clone()])
        }
        None => {
            let versions = versions(&mut pinned.claims(Direction::Upstream), target, |peer| peer == source)?;
            let version = versions.iter().find(|it| is_open(it.label, it.interval)).ok_or_else(unmirrored)?;
            (version.interval, named(pinned, version.claimants(time))?)
        }
    };
    let [source, target] = ends;
    Ok(Step { source, target, label: hop.label, time: (time != Time::MIN).then_some(time), interval, by })
}

/// Searches from the start alone, and `within` some nodes if any are given.
fn route(
    view: View<'_>,
    [from, to]: [NodeId; 2],
    within: Option<NodeSet>,
    pinned: &mut Pinned<'_>,
) -> Result<Option<Route>> {
    let mut watch = Watch { target: Some(to), within, arrivals: Vec::new() };
    search_window(&view.downstream(from), pinned, &mut watch)?;
    view.check_cancelled()?;
    let mut arrivals = HashMap::<_, Vec<_>>::default();
    watch.arrivals.iter().for_each(|arrival| arrivals.entry(arrival.node).or_default().push(arrival));
    let at_end = arrivals.get(&to).map_or(&[][..], Vec::as_slice);
    let Some(&last) = at_end.iter().min_by_key(|it| (it.depth, it.times.span().start)) else {
        return Ok(None);
    };

    let mut here = last;
    let mut time = last.times.span().start;
    let mut legs = Vec::new();
    while here.depth > 0 {
        pinned.renew();
        let (before, source);
        (before, source, time) = cause(view, here, time, &arrivals, pinned)?;
        legs.push(Leg { source, target: here.node, time });
        here = before;
    }
    let intervals = match view.mode {
        Mode::During => {
            let connected: TimeSet = at_end.iter().flat_map(|it| it.times.intervals()).copied().collect();
            connected.intervals().to_vec()
        }
        Mode::At | Mode::Flow => Vec::new(),
    };
    Ok(Some(Route { legs, hops: last.depth, intervals }))
}

/// An arrival one step before `here` that leads to it by `time`, the source of the edge that it
/// takes, and when. The source is the arrival's node, or a column that shares its edges.
fn cause<'a>(
    view: View<'_>,
    here: &Arrival,
    time: Time,
    arrivals: &HashMap<NodeId, Vec<&'a Arrival>>,
    pinned: &Pinned<'_>,
) -> Result<(&'a Arrival, NodeId, Time)> {
    let mut usable = Interval::instant(time);
    if view.mode == Mode::Flow && here.node.kind() != Kind::Job {
        usable.start = view.window.start;
    }
    let mut causes = Vec::new();
    for (peer, held) in view.open_within(pinned.hops(Direction::Upstream, here.node, usable.start)?, usable) {
        let sharing = (&mut &*pinned).sharing(peer)?;
        for &before in
            sharing.iter().filter_map(|id| arrivals.get(id)).flatten().filter(|it| it.round < here.round)
        {
            if let Some(first) = before.times.within(held).next() {
                causes.push(((before.round, first.start, pinned.name(before.node)?), before, peer));
            }
        }
    }
    let ((_, time, _), before, source) =
        causes.into_iter().min_by_key(|(rank, ..)| *rank).ok_or_else(unmirrored)?;
    Ok((before, source, time))
}
