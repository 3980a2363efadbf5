//! The tree of a traversal: from which node each was reached.

use foldhash::HashMap;

use super::answer::Answer;
use super::builder::Question;
use crate::Result;
use crate::model::{Kind, NodeId, TimeSet};
use crate::query::cancel::Cut;
use crate::query::catalog::identities::job_of;

struct Visit<'a> {
    depth: u32,
    times: &'a TimeSet,
    /// Whether it may be a parent.
    is_shown: bool,
    /// The round in which it was reached, and from where.
    reached: Option<(u32, NodeId)>,
    /// The nearest node on the way to it that is shown.
    parent: NodeId,
}

impl<'a> Visit<'a> {
    fn new((id, depth, times): (NodeId, u32, &'a TimeSet), is_shown: bool) -> (NodeId, Self) {
        (id, Self { depth, times, is_shown, reached: None, parent: id })
    }
}

/// The search does not note parents, which would slow every question. So this goes over the nodes that it found again,
/// in the same rounds.
pub(super) fn parents(answer: &Answer<'_>) -> Result<HashMap<NodeId, NodeId>> {
    let query = &answer.query;
    if query.question == Question::List {
        return Ok(HashMap::default());
    }
    let view = query.view;
    let window = TimeSet::from(view.window);
    let mut visits =
        HashMap::from_iter(answer.visited(&window).map(|(node, is_shown)| Visit::new(node, is_shown)));
    for &start in &query.starts {
        // A job that was asked about stands for its identities.
        let job = if start.kind() == Kind::Job { job_of(view.snapshot, start)? } else { None };
        let parent = job.filter(|it| query.starts.contains(it)).unwrap_or(start);
        visits.insert(
            start,
            Visit { depth: 0, times: &window, is_shown: false, reached: Some((0, start)), parent },
        );
    }
    // What lies between two nodes may have been reached soonest by a way that leads elsewhere.
    let goes_by_depth = query.question == Question::Reach;
    let mut pinned = view.graph().pin();
    let mut jobs = Vec::new();
    let mut next = query.starts.to_vec();
    for round in 1.. {
        let nodes = std::mem::take(if jobs.is_empty() { &mut next } else { &mut jobs });
        if nodes.is_empty() {
            break;
        }
        for node in nodes {
            pinned.renew();
            let Visit { depth, times, is_shown, parent, .. } = visits[&node];
            let depth = depth + u32::from(round == 1 || node.kind() != Kind::Job);
            for (peer, held) in
                query.open(node, pinned.hops(query.direction, node, query.since())?, view.window)
            {
                // A limit may have cut off a job that leads to another.
                if peer.kind() == Kind::Job && answer.cut() == Some(Cut::Limit) {
                    visits.entry(peer).or_insert(Visit::new((peer, depth, &window), false).1);
                }
                let Some(visit) = visits.get_mut(&peer).filter(|it| depth <= it.depth || !goes_by_depth)
                else {
                    continue;
                };
                let leads_there = || times.within(held).any(|near| visit.times.within(near).next().is_some());
                match visit.reached {
                    None if leads_there() => {
                        if peer.kind() == Kind::Job { &mut jobs } else { &mut next }.push(peer)
                    }
                    Some((first, other))
                        if first == round && leads_there() && pinned.name(node)? < pinned.name(other)? => {}
                    _ => continue,
                }
                visit.reached = Some((round, node));
                visit.parent = if is_shown { node } else { parent };
            }
        }
    }
    let shown = visits.into_iter().filter(|(_, it)| it.is_shown && it.reached.is_some());
    Ok(shown.map(|(id, it)| (id, it.parent)).collect())
}
