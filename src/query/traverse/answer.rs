//! The answer to a query.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::OnceLock;

use foldhash::HashMap;

use super::builder::{Query, Question};
use super::found::{Found, Nodes};
use crate::Result;
use crate::model::{Direction, Interval, Kind, Node, NodeId, NodeRef, Time, TimeSet};
use crate::query::cancel::Cut;
use crate::query::catalog::FacetReader;
use crate::query::view::{Mode, NodeSet, Subgraph};
use crate::storage::Pinned;

/// The nodes that a [`Query`] found.
pub struct Answer<'a> {
    pub(crate) query: Query<'a>,
    pinned: Pinned<'a>,
    found: Found,
    /// What paths pass through but a filter leaves out.
    unlisted: Nodes,
    /// The two ends of a question about what lies between them.
    ends: Nodes,
    depths: OnceLock<HashMap<NodeId, u32>>,
    parents: OnceLock<HashMap<NodeId, NodeId>>,
}

/// One node of an [`Answer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reached<'a> {
    /// Its id.
    pub id: NodeId,
    /// Its name.
    pub node: NodeRef<'a>,
    /// The least number of hops to it, at any time of the view.
    pub depth: u32,
    /// From [`Snapshot::during`](crate::Snapshot::during): the parts of the window in which it was
    /// reachable, in order. Otherwise empty.
    pub intervals: &'a [Interval],
    /// From [`Snapshot::flow`](crate::Snapshot::flow): the earliest that data could arrive or,
    /// upstream, the latest that it could leave. `None` if that is an open end of the window.
    pub time: Option<Time>,
}

impl<'a> Answer<'a> {
    #[inline]
    pub(crate) fn new(
        query: Query<'a>,
        pinned: Pinned<'a>,
        found: Found,
        unlisted: Nodes,
        ends: Nodes,
    ) -> Self {
        Self { query, pinned, found, unlisted, ends, depths: OnceLock::new(), parents: OnceLock::new() }
    }

    /// Every node that was reached, listed or not, with its depth.
    pub(crate) fn reached(&self) -> impl Iterator<Item = (NodeId, u32)> {
        self.found.nodes.ids.iter().chain(&self.unlisted.ids).copied()
    }

    /// The same and the two ends, each with its times, which are the `window` if it has none, and whether it is shown.
    pub(super) fn visited<'s>(
        &'s self,
        window: &'s TimeSet,
    ) -> impl Iterator<Item = ((NodeId, u32, &'s TimeSet), bool)> {
        let parts = [(&self.found.nodes, true), (&self.unlisted, false), (&self.ends, true)].into_iter();
        parts.flat_map(move |(nodes, is_shown)| nodes.iter(window).map(move |node| (node, is_shown)))
    }

    /// The times of each node of a `during` answer. Other answers have none.
    pub(crate) fn times(&self) -> impl Iterator<Item = (NodeId, &TimeSet)> {
        let times = match self.query.view.mode {
            Mode::During => &self.found.nodes.times[..],
            Mode::At | Mode::Flow => &[],
        };
        self.ids().zip(times)
    }

    /// How many nodes there are.
    pub fn len(&self) -> usize {
        self.found.nodes.ids.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The nodes' ids, the nearest first. The order within one depth is not specified.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = NodeId> + '_ {
        self.found.nodes.ids.iter().map(|&(id, _)| id)
    }

    pub(crate) fn depths(&self) -> &[(NodeId, u32)] {
        &self.found.nodes.ids
    }

    /// The ids, with neighbours together if they are many. Their names are then read from one block after another.
    pub(crate) fn ids_by_block(&self) -> Vec<NodeId> {
        let blocks = self.query.view.graph().counts.blocks();
        if self.len() < blocks / 2 {
            return self.ids().collect();
        }
        let mut words = vec![0u64; blocks];
        self.ids().for_each(|id| words[id.block() as usize] |= 1 << id.slot());
        let mut ids = Vec::with_capacity(self.len());
        for (block, mut word) in (0..).zip(words) {
            while word != 0 {
                ids.push(NodeId(block * NodeId::BLOCK + word.trailing_zeros()));
                word &= word - 1;
            }
        }
        ids
    }

    /// The nodes with their names, depths and times, in the order of [`ids`](Self::ids). No text is
    /// copied. An item is an error if its name cannot be read from the store.
    #[inline]
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Result<Reached<'_>>> {
        self.found.nodes.ids.iter().enumerate().map(
            // Inlined, the cache misses of neighbouring names overlap.
            #[inline(always)]
            |(at, &(id, depth))| {
                let times = self.found.nodes.times.get(at).map_or(&[][..], TimeSet::intervals);
                let (intervals, time) = match (self.query.view.mode, self.query.direction) {
                    (Mode::At, _) => (&[][..], None),
                    (Mode::During, _) => (times, None),
                    (Mode::Flow, Direction::Downstream) => (&[][..], times.first().and_then(|it| it.start())),
                    (Mode::Flow, Direction::Upstream) => {
                        (&[][..], times.last().and_then(|it| it.end()).map(Time::previous))
                    }
                };
                Ok(Reached { id, node: self.pinned.name_of_reached(id)?, depth, intervals, time })
            },
        )
    }

    /// The nodes by depth, then jobs before the datasets that they write, then by name. This order
    /// is the same in every store that holds the same facts.
    pub fn sorted(&self) -> Result<Vec<Reached<'_>>> {
        let mut nodes = self.nodes().collect::<Result<Vec<_>>>()?;
        nodes.sort_unstable_by_key(|it| rank(it.depth, it.node));
        Ok(nodes)
    }

    /// The names of the [`sorted`](Self::sorted) nodes.
    pub(crate) fn names(&self) -> Result<Vec<Node>> {
        Ok(self.sorted()?.iter().map(|it| it.node.to_node()).collect())
    }

    /// The nodes as a set, to keep or to combine with other answers.
    pub fn set(&self) -> NodeSet {
        self.ids().collect()
    }

    /// The least number of hops to a node, if it is in the answer.
    pub fn depth_of(&self, id: NodeId) -> Option<u32> {
        self.depths.get_or_init(|| self.found.nodes.ids.iter().copied().collect()).get(&id).copied()
    }

    /// The node from which one of the answer's nodes was reached: the one before it on a shortest way from the starts,
    /// and of several the first by name. A node that a filter leaves out is passed over, so the parents make a tree of
    /// the starts and the nodes that are listed. Over a window each edge of the tree held at some time, and not all need
    /// have held together.
    pub fn parent_of(&self, id: NodeId) -> Result<Option<NodeId>> {
        let parents = match self.parents.get() {
            Some(parents) => parents,
            None => super::parents::parents(self).map(|parents| self.parents.get_or_init(|| parents))?,
        };
        Ok(parents.get(&id).copied())
    }

    /// For a traversal at an instant, an interval around it in which the nodes stay the same, though
    /// [`cut`](Self::cut) may not. It ends where an edge out of one of the nodes changes, even if that
    /// makes no difference. There is none with a predicate, or a filter by tag or owner.
    pub fn stable(&self) -> Option<Interval> {
        self.found.stable
    }

    /// Why the answer is not whole, if it is not.
    pub fn cut(&self) -> Option<Cut> {
        self.found.cut
    }

    /// The nodes, with the starts or the two ends, and the edges among them.
    pub fn subgraph(&self) -> Result<Subgraph> {
        let Query { view, question, direction, ref starts, .. } = self.query;
        let window = TimeSet::from(view.window);
        let others = match question {
            Question::Reach => starts.to_vec(),
            Question::Between(_) => Vec::new(),
            Question::List => {
                let [below, above] =
                    Direction::BOTH.map(|way| view.traverse(way, self.ids()).run().map(|it| it.set()));
                Vec::from_iter(&(below? & above?))
            }
        };
        let visited = self.visited(&window).map(|((id, _, times), _)| (id, times));
        let all: HashMap<_, _> = visited.chain(others.into_iter().map(|id| (id, &window))).collect();

        let mut pinned = self.pinned.clone();
        let mut edges = Vec::new();
        for (&node, times) in &all {
            view.check_cancelled()?;
            pinned.renew();
            for (peer, held) in
                self.query.open(node, pinned.hops(direction, node, self.query.since())?, view.window)
            {
                let meets = |far: &&TimeSet| times.within(held).any(|near| far.within(near).next().is_some());
                let (source, target) = direction.orient(node, peer);
                edges.extend(all.get(&peer).is_some_and(meets).then_some((source, target, held)));
            }
        }
        let far_end = if let Question::Between(to) = question { Some(pinned.resolve(to)?) } else { None };
        Subgraph::new(
            &pinned,
            starts.iter().copied().chain(far_end).chain(self.ids()),
            edges,
            view.mode == Mode::Flow,
        )
    }

    /// Whom to notify: each owner with its nodes, and under `None` the nodes that have no owner.
    /// Owners are as of the end of the view.
    pub fn owners(&self) -> Result<BTreeMap<Option<String>, Vec<Node>>> {
        let mut reader = FacetReader::new(self.query.view.snapshot);
        let mut owned = BTreeMap::<_, Vec<_>>::new();
        for reached in self.sorted()? {
            let owners = reader.owners(reached.id, self.query.view.last_instant())?;
            let nobody = owners.is_empty().then_some(None);
            owners
                .into_iter()
                .map(Some)
                .chain(nobody)
                .for_each(|owner| owned.entry(owner).or_default().push(reached.node.to_node()));
        }
        Ok(owned)
    }
}

impl fmt::Debug for Answer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.nodes()).finish()
    }
}

/// The order of [`Answer::sorted`], which a limit also cuts by.
pub(crate) fn rank(depth: u32, node: NodeRef<'_>) -> impl Ord {
    (depth, node.kind != Kind::Job, node)
}
