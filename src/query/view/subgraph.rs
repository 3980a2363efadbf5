//! Part of the graph, copied out to be drawn or put in order.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::components::Flat;
use crate::Result;
use crate::model::{Interval, Kind, Node, NodeId, Order, Time, TimeSet, make_set, sorted};
use crate::storage::Pinned;

/// Some nodes and the edges between them. It borrows nothing, and its order depends only on names.
///
/// Where a path runs through nodes that the answer does not list, such as jobs in an answer of
/// datasets, one edge stands for it.
#[derive(Clone, Debug, Default)]
pub struct Subgraph {
    nodes: Vec<Node>,
    /// For each node that is not listed, whether data can wait in it. They are numbered after `nodes`.
    hidden: Vec<bool>,
    /// The edges among both, in order.
    links: Vec<(u32, u32, Interval)>,
    /// Worked out on demand, as there can be one for each pair of nodes around a hidden hub.
    edges: OnceLock<Vec<(usize, usize)>>,
}

impl PartialEq for Subgraph {
    fn eq(&self, other: &Self) -> bool {
        self.nodes == other.nodes && self.edges() == other.edges()
    }
}

impl Eq for Subgraph {}

impl Subgraph {
    pub(crate) fn new(
        pinned: &Pinned<'_>,
        shown: impl Iterator<Item = NodeId>,
        edges: Vec<(NodeId, NodeId, Interval)>,
        is_flow: bool,
    ) -> Result<Self> {
        let shown = sorted(shown.map(|id| Ok((pinned.name(id)?, id))))?;
        let mut positions: HashMap<_, _> = shown.iter().map(|&(_, id)| id).zip(0..).collect();
        let mut hidden = Vec::new();
        let mut position = |id: NodeId| {
            *positions.entry(id).or_insert_with(|| {
                hidden.push(is_flow && id.kind() != Kind::Job);
                (shown.len() + hidden.len() - 1) as u32
            })
        };
        let mut links: Vec<_> = edges
            .into_iter()
            .map(|(source, target, held)| (position(source), position(target), held))
            .collect();
        links.order();
        Ok(Self {
            nodes: shown.into_iter().map(|(node, _)| node.to_node()).collect(),
            hidden,
            links,
            edges: OnceLock::new(),
        })
    }

    /// The listed nodes that `from` feeds, directly or through hidden ones at times that fit together.
    fn targets(&self, from: usize) -> Vec<usize> {
        let mut pending = vec![(from as u32, Interval::ALWAYS)];
        let mut passed = HashMap::<_, TimeSet>::default();
        let mut targets = Vec::new();
        while let Some((node, times)) = pending.pop() {
            let links = self.links[self.links.partition_point(|link| link.0 < node)..]
                .iter()
                .take_while(|link| link.0 == node);
            for (target, mut times) in
                links.map(|link| (link.1, link.2.meet(times))).filter(|it| !it.1.is_empty())
            {
                let Some(hidden) = (target as usize).checked_sub(self.nodes.len()) else {
                    targets.push(target as usize);
                    continue;
                };
                if self.hidden[hidden] {
                    times.end = Time::MAX;
                }
                let known = passed.entry(target).or_default();
                pending.extend(known.gaps(times).map(|new| (target, new)));
                known.add(times);
            }
        }
        make_set(&mut targets);
        targets
    }

    pub(crate) fn of_names<'a>(nodes: &[Node], edges: impl Iterator<Item = (&'a Node, &'a Node)>) -> Self {
        let mut nodes = nodes.to_vec();
        make_set(&mut nodes);
        let position = |node| nodes.binary_search(node).ok().map(|at| at as u32);
        let mut links: Vec<_> = edges
            .filter_map(|(source, target)| Some((position(source)?, position(target)?, Interval::ALWAYS)))
            .collect();
        links.order();
        Self { nodes, links, ..Self::default() }
    }

    /// The positions of the [`nodes`](Self::nodes), each after all that feed it. A group is one
    /// node, or all the nodes of a cycle. Groups go by the longest path to them, then by name.
    pub fn order(&self) -> Vec<Vec<usize>> {
        let all = self.links.iter().map(|link| (link.0, link.1));
        let groups = self.order_of(&Flat::new(self.nodes.len() + self.hidden.len(), all));
        if self.hidden.is_empty() || groups.iter().all(|group| group.len() == 1) {
            return groups;
        }
        // A cycle through hidden nodes is none if its times do not fit together, which only the edges tell.
        let edges = self.edges().iter().map(|&(source, target)| (source as u32, target as u32));
        self.order_of(&Flat::new(self.nodes.len(), edges))
    }

    fn order_of(&self, flat: &Flat) -> Vec<Vec<usize>> {
        let (component, count) = flat.components();
        let mut groups = vec![(0, Vec::new()); count];
        component.iter().enumerate().for_each(|(node, &group)| groups[group as usize].1.push(node));
        for group in (0..count).rev() {
            let (level, mut members) = std::mem::take(&mut groups[group]);
            let is_listed = |member: &usize| *member < self.nodes.len();
            let next = level + usize::from(members.iter().any(is_listed));
            for &target in members.iter().flat_map(|&member| flat.targets(member as u32)) {
                let after = &mut groups[component[target as usize] as usize].0;
                *after = next.max(*after);
            }
            members.retain(is_listed);
            groups[group] = (level, members);
        }
        groups.order();
        groups.into_iter().map(|(_, members)| members).filter(|members| !members.is_empty()).collect()
    }

    /// The nodes, in order.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Each edge's source and target, as positions in [`nodes`](Self::nodes), in order.
    pub fn edges(&self) -> &[(usize, usize)] {
        self.edges.get_or_init(|| {
            (0..self.nodes.len())
                .flat_map(|from| self.targets(from).into_iter().map(move |to| (from, to)))
                .collect()
        })
    }
}
