//! What a node's lineage gained and lost between two times.
//!
//! One search over the whole window gives each node the times at which it was reachable. The ends of those
//! intervals are its changes, so what came and went in between is seen too. A change is blamed on the claimants
//! of the edge that changed then, and passed on to all that came or went behind it.
//!
//! ```text
//! A ─[0,9)─► B ─[0,∞)─► C      from 5 to 20: B and C are lost at 9, both by the claimant of A ─► B
//! ```

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::job_changes::JobChange;
use crate::model::{Interval, Kind, Node, NodeId, Time, TimeSet};
use crate::query::catalog::{FacetReader, SchemaChange};
use crate::query::traverse::Query;
use crate::query::view::{Mode, Subgraph, Version, named, versions};
use crate::storage::Pinned;
use crate::{Error, Result};

/// Something that came or went.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Change {
    /// When. `None` only in a [history](crate::Snapshot::history), for an edge with no start.
    pub time: Option<Time>,
    /// Whether it came.
    pub gained: bool,
    /// The jobs and sources whose claims began or ended, here or on the way here.
    pub by: Vec<Node>,
}

/// How the two ends of a [`Diff`] compare for one node or edge. There can be no fifth way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum NetChange {
    /// There at the end only.
    Gained,
    /// There at the start only.
    Lost,
    /// There at neither, but for some time in between.
    Transient,
    /// There at both, but not all the time in between.
    Restored,
}

/// A node that came or went.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct NodeDiff {
    /// The net effect.
    pub net: NetChange,
    /// The node.
    #[serde(flatten)]
    pub node: Node,
    /// Each coming and going, in order.
    pub changes: Vec<Change>,
}

/// An edge that came or went, whether it changed itself or the node before it did.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct EdgeDiff {
    /// The net effect.
    pub net: NetChange,
    /// Where data comes from.
    pub source: Node,
    /// Where it goes.
    pub target: Node,
    /// Each coming and going, in order.
    pub changes: Vec<Change>,
}

/// What a traversal's answer gained and lost, including changes that were undone.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Diff {
    /// By net change, then name.
    pub nodes: Vec<NodeDiff>,
    /// By net change, then name.
    pub edges: Vec<EdgeDiff>,
    /// How the schemas of the starts and of all that was reachable changed, by column and time.
    pub schema_changes: Vec<SchemaChange>,
    /// How the SQL or the source of those of them that are jobs or dbt models changed, by name.
    pub job_changes: Vec<JobChange>,
    /// All that was reachable at any time in between, changed or not.
    #[serde(skip)]
    pub subgraph: Subgraph,
}

/// An instant, and whether things came at it or went.
type Turn = (Time, bool);
type Blame = BTreeSet<NodeId>;

/// An edge of the traversal, from its near end, with when it is one.
struct Branch {
    near: NodeId,
    far: NodeId,
    times: TimeSet,
    /// Who changed the edge itself at some of its turns.
    own: HashMap<Turn, Blame>,
}

impl Query<'_> {
    /// How the answer changes from this query's instant to `to`.
    ///
    /// ```
    /// use lineagedb::history::NetChange;
    /// use lineagedb::{Edge, Interval, Node, Store, Time};
    ///
    /// let store = Store::in_memory()?;
    /// let mut batch = store.write()?;
    /// let edge = Edge::new(Node::dataset("db", "orders"), Node::dataset("db", "export"));
    /// batch.claim("edges", &edge, Interval::new(Time::from_seconds(3), Time::from_seconds(5))?)?;
    ///
    /// let snapshot = batch.snapshot()?;
    /// let query = snapshot.at(Time::from_seconds(0)).downstream(snapshot.find("orders")?);
    /// assert_eq!(query.diff(Time::from_seconds(9))?.nodes[0].net, NetChange::Transient);
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `to` is earlier, if the query is not a plain traversal at an instant with no depth, limit
    /// or filter, or if it is cancelled.
    pub fn diff(mut self, to: Time) -> Result<Diff> {
        if !self.is_plain() || self.view.mode != Mode::At {
            return Err(Error::invalid(
                "a diff takes a traversal at an instant, with no depth, limit or filter",
            ));
        }
        let window =
            Interval { end: Interval::instant(to).end, ..Interval::new(self.view.window.start, to)? };
        (self.view.mode, self.view.window) = (Mode::During, window);
        let mut pinned = self.view.graph().pin();
        self.resolve(&pinned)?;
        let found = self.search(&mut pinned)?;
        let whole = TimeSet::from(window);
        let reached = found.nodes.iter(&whole).map(|(id, _, times)| (id, times));
        let reached: BTreeMap<_, _> =
            reached.chain(self.starts.iter().map(|&start| (start, &whole))).collect();
        let branches = self.branches(&reached, &mut pinned)?;
        self.view.check_cancelled()?;
        let blame = blame(&branches, window);

        let changes = |times: &TimeSet, by: &dyn Fn(Turn) -> Option<Blame>| -> Result<Vec<_>> {
            let change = |turn: Turn| {
                Ok(Change {
                    time: Some(turn.0),
                    gained: turn.1,
                    by: named(&pinned, by(turn).unwrap_or_default())?,
                })
            };
            turns(times, window).map(change).collect()
        };
        let (mut nodes, mut edges) = (Vec::new(), Vec::new());
        for (&id, times) in &reached {
            let changes = changes(times, &|turn| blame.get(&(id, turn)).cloned())?;
            if let Some(net) = net_change(&changes) {
                nodes.push(NodeDiff { net, node: pinned.name(id)?.to_node(), changes });
            }
        }
        for Branch { near, far, times, own } in &branches {
            let changes = changes(times, &|turn| own.get(&turn).or(blame.get(&(*near, turn))).cloned())?;
            if let Some(net) = net_change(&changes) {
                let (source, target) =
                    self.direction.orient(pinned.name(*near)?.to_node(), pinned.name(*far)?.to_node());
                edges.push(EdgeDiff { net, source, target, changes });
            }
        }
        nodes.sort_unstable();
        edges.sort_unstable();
        let mut reader = FacetReader::new(self.view.snapshot);
        let mut schema = Vec::new();
        for &dataset in reached.keys().filter(|id| id.kind() == Kind::Dataset) {
            schema.extend(reader.schema_changes(dataset, window)?);
        }
        schema.sort_by(|a, b| a.column.cmp(&b.column));
        let jobs =
            reached.keys().filter(|id| id.kind() != Kind::Column).map(|&job| reader.job_changes(job, window));
        let mut job_changes = jobs.collect::<Result<Vec<_>>>()?.concat();
        job_changes.sort_unstable();
        let all = branches.iter().map(|branch| self.direction.orient(branch.near, branch.far));
        let all = all.map(|(source, target)| (source, target, window)).collect();
        Ok(Diff {
            nodes,
            edges,
            schema_changes: schema,
            job_changes,
            subgraph: Subgraph::new(&pinned, reached.into_keys(), all, false)?,
        })
    }

    fn branches(&self, reached: &BTreeMap<NodeId, &TimeSet>, pinned: &mut Pinned<'_>) -> Result<Vec<Branch>> {
        let window = self.view.window;
        let mut branches = Vec::new();
        let mut claims = pinned.claims(self.direction);
        for (&near, times) in reached {
            self.view.check_cancelled()?;
            pinned.renew();
            let mut open: Vec<_> = self.view.open(pinned.hops(self.direction, near, window.start)?).collect();
            open.sort_unstable();
            let changing = open.iter().any(|(_, held)| *held != window);
            let mut versions = if changing { versions(&mut claims, near, |_| true)? } else { Vec::new() };
            versions.retain(|it| !it.label.meets(self.view.avoid) && !it.interval.meet(window).is_empty());
            for open in open.chunk_by(|a, b| a.0 == b.0) {
                let far = open[0].0;
                let held = open.iter().map(|(_, held)| *held).collect::<TimeSet>();
                let mut own = HashMap::<_, Blame>::default();
                let versions = &versions[versions.partition_point(|it| it.peer < far)..];
                for version @ Version { interval, .. } in versions.iter().take_while(|it| it.peer == far) {
                    for (time, gained) in [(interval.start, true), (interval.end, false)] {
                        // A change of label alone is no turn of the edge.
                        if !held.covers(Interval::instant(if gained { time.previous() } else { time })) {
                            own.entry((time, gained)).or_default().extend(version.changed_by(time, gained));
                        }
                    }
                }
                let times = held.meet(times);
                if !times.is_empty() {
                    branches.push(Branch { near, far, times, own });
                }
            }
        }
        Ok(branches)
    }
}

/// The instants inside `window` at which `times` begins or ends.
fn turns(times: &TimeSet, window: Interval) -> impl Iterator<Item = Turn> {
    let sides = times.intervals().iter().flat_map(|it| [(it.start, true), (it.end, false)]);
    sides.filter(move |&(time, _)| window.start < time && time < window.end)
}

fn net_change(changes: &[Change]) -> Option<NetChange> {
    Some(match (changes.first()?.gained, changes.last()?.gained) {
        (true, true) => NetChange::Gained,
        (false, false) => NetChange::Lost,
        (true, false) => NetChange::Transient,
        (false, true) => NetChange::Restored,
    })
}

/// Who is behind each turn of each node: the claimants of the edges into it that changed then, and
/// those behind the nodes that came or went with it, before it.
fn blame(branches: &[Branch], window: Interval) -> HashMap<(NodeId, Turn), Blame> {
    let mut blame = HashMap::<_, Blame>::default();
    let mut carried = HashMap::<_, Vec<_>>::default();
    for branch in branches {
        for turn in turns(&branch.times, window) {
            match branch.own.get(&turn) {
                Some(claimants) => blame.entry((branch.far, turn)).or_default().extend(claimants),
                None => carried.entry((branch.near, turn)).or_default().push(branch.far),
            }
        }
    }
    let mut pending: Vec<_> = blame.keys().copied().collect();
    while let Some(key @ (_, turn)) = pending.pop() {
        let claimants = blame.get(&key).cloned().unwrap_or_default();
        for &far in carried.get(&key).into_iter().flatten() {
            let known = blame.entry((far, turn)).or_default();
            if !claimants.is_subset(known) {
                known.extend(&claimants);
                pending.push((far, turn));
            }
        }
    }
    blame
}
