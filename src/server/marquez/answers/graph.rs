//! The graph around a node.
//!
//! Depth 0 is a job with its datasets. Each further step adds the jobs that share a dataset with one before, in either
//! direction. An edge from one dataset straight to another counts as a job between them.

use std::collections::{BTreeMap, BTreeSet};

use lineagedb::api::{Context, LogRequest, Question};
use lineagedb::{Cut, Direction, Kind, NodeId};
use serde_json::{Value, json};

use super::asking::{Asking, merged};
use super::{Failure, Outcome, datasets, jobs};

struct Walk<'a> {
    asking: &'a Asking<'a>,
    /// The identities of a job that was asked for, which stands in their place.
    replaced: Vec<NodeId>,
    nodes: BTreeSet<NodeId>,
    cut: Option<Cut>,
}

impl Walk<'_> {
    fn peers(&self, node: NodeId, direction: Direction) -> Outcome<Vec<NodeId>> {
        let view = self.asking.view;
        let mut peers = Vec::from_iter(view.edges(node, direction)?.iter().map(|it| it.peer));
        if node.kind() == Kind::Job {
            peers.extend(view.datasets_of(node, direction)?);
        }
        peers.retain(|it| !self.asking.deleted.contains(*it) && !self.replaced.contains(it));
        Ok(peers)
    }

    fn around(&self, nodes: &[NodeId]) -> Outcome<Vec<NodeId>> {
        let mut peers = Vec::new();
        for &node in nodes {
            peers.extend(self.peers(node, Direction::Upstream)?);
            peers.extend(self.peers(node, Direction::Downstream)?);
        }
        Ok(peers)
    }

    /// Gives those that are new.
    fn add(&mut self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let mut new = Vec::new();
        for node in nodes {
            if self.nodes.len() < self.asking.request.most {
                new.extend(self.nodes.insert(node).then_some(node));
            } else if !self.nodes.contains(&node) {
                self.cut = Some(Cut::Limit);
            }
        }
        new
    }

    fn run(&mut self, start: NodeId, depth: usize) -> Outcome<()> {
        // A dataset starts at the jobs that write it, or else at those that read it.
        let mut next = vec![start];
        for direction in [Direction::Upstream, Direction::Downstream] {
            if start.kind() == Kind::Dataset && next.len() == 1 {
                next.extend(self.peers(start, direction)?);
            }
        }
        for _ in 0..=depth {
            let mut reached = self.add(next);
            if reached.is_empty() {
                return Ok(());
            }
            let jobs = Vec::from_iter(reached.iter().copied().filter(|it| it.kind() == Kind::Job));
            let theirs = self.around(&jobs)?.into_iter().filter(|it| it.kind() == Kind::Dataset);
            reached.extend(self.add(theirs));
            next = self.around(&reached)?;
        }
        self.cut = self.cut.or(next.iter().any(|it| !self.nodes.contains(it)).then_some(Cut::Depth));
        Ok(())
    }
}

pub fn around(asking: &Asking<'_>) -> Outcome {
    let text = asking.request.text("nodeId").unwrap_or_default();
    let start = match text.split_once(':') {
        Some(("dataset", rest)) => asking.find_by_id(Kind::Dataset, rest)?,
        Some(("job", rest)) => asking.find_by_id(Kind::Job, rest)?,
        _ => return Err(Failure::bad("nodeId: write dataset:NAMESPACE:NAME or job:NAMESPACE:NAME")),
    };
    let start = start.ok_or_else(|| Failure::missing(text))?;
    let replaced = asking.snapshot.identities(start)?.split_off(1);
    let mut walk = Walk { asking, replaced, nodes: BTreeSet::new(), cut: None };
    walk.run(start, asking.request.count("depth", 20)?)?;

    let ids =
        walk.nodes.iter().map(|&id| Ok((id, asking.node_id(id)?))).collect::<Outcome<BTreeMap<_, _>>>()?;
    let mut edges = BTreeSet::new();
    for (&node, id) in &ids {
        let known = |peer: NodeId| ids.get(&peer);
        edges.extend(
            walk.peers(node, Direction::Upstream)?.into_iter().filter_map(known).map(|peer| (peer, id)),
        );
        edges.extend(
            walk.peers(node, Direction::Downstream)?.into_iter().filter_map(known).map(|peer| (id, peer)),
        );
    }
    let mut sides = BTreeMap::<_, [Vec<Value>; 2]>::new();
    for (origin, destination) in edges {
        let edge = json!({ "origin": origin, "destination": destination });
        sides.entry(destination).or_default()[0].push(edge.clone());
        sides.entry(origin).or_default()[1].push(edge);
    }
    let mut graph = Vec::new();
    for (id, &node) in BTreeMap::from_iter(ids.iter().map(|(node, id)| (id, node))) {
        let [into, out_of] = sides.remove(id).unwrap_or_default();
        let data = if node.kind() == Kind::Job {
            jobs::brief(asking, node)?
        } else {
            datasets::brief(asking, node)?
        };
        let kind = node.kind().as_str().to_uppercase();
        graph.push(json!({ "id": id, "type": kind, "data": data, "inEdges": into, "outEdges": out_of }));
    }
    Ok(merged(envelope(asking, walk.cut)?, json!({ "graph": graph })))
}

/// What the server's own answers say of themselves.
#[allow(clippy::field_reassign_with_default, reason = "outside the crate there is no other way")]
pub fn envelope(asking: &Asking<'_>, cut: Option<Cut>) -> Outcome {
    let mut log = LogRequest::default();
    log.limit = Some(1);
    let reply = log.ask(asking.snapshot, &Context::new(asking.request.now))?;
    let uncommitted = reply.uncommitted.map_or(json!({}), |events| json!({ "uncommitted": events }));
    Ok(merged(
        json!({ "at": asking.at, "cut": cut, "commit": reply.commit, "notes": reply.notes }),
        uncommitted,
    ))
}
