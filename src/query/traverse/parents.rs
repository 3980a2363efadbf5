//! The tree of a traversal: from which node each was reached.

use foldhash::HashMap;

use super::answer::Answer;
use super::builder::Question;
use crate::Result;
use crate::model::{Kind, NodeId, TimeSet};
use crate::query::cancel::Cut;

struct Visit<'a> {
    times: &'a TimeSet,
    is_listed: bool,
    /// The round in which it was reached, and from where.
    reached: Option<(u32, NodeId)>,
    /// The nearest node on the way to it that is listed, or else the start.
    parent: NodeId,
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
    let visit = |id, times, is_listed, reached| (id, Visit { times, is_listed, reached, parent: id });
    let mut visits = HashMap::from_iter(
        answer.visited(&window).map(|(id, times, is_listed)| visit(id, times, is_listed, None)),
    );
    visits.extend(query.starts.iter().map(|&id| visit(id, &window, true, Some((0, id)))));
    let is_limited = answer.cut() == Some(Cut::Limit);
    let mut pinned = view.graph().pin();
    let (mut jobs, mut next) = (Vec::new(), query.starts.to_vec());
    for round in 1.. {
        let nodes = std::mem::take(if jobs.is_empty() { &mut next } else { &mut jobs });
        if nodes.is_empty() {
            break;
        }
        for node in nodes {
            pinned.renew();
            let Visit { times, is_listed, parent, .. } = visits[&node];
            let parent = if is_listed { node } else { parent };
            for (peer, held) in view.open(pinned.hops(query.direction, node, view.window.start)?) {
                // A limit may have cut off a job that leads to another.
                if is_limited && peer.kind() == Kind::Job {
                    visits.entry(peer).or_insert(visit(peer, &window, false, None).1);
                }
                let Some(visit) = visits.get_mut(&peer) else { continue };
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
                visit.parent = parent;
            }
        }
    }
    Ok(visits
        .into_iter()
        .filter(|(id, it)| it.is_listed && it.parent != *id)
        .map(|(id, it)| (id, it.parent))
        .collect())
}
