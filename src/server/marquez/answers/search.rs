//! Datasets and jobs by a part of their names.

use std::cmp::Reverse;
use std::collections::HashMap;

use lineagedb::{Interval, Kind, NodeId, NodeSet, Time};
use serde_json::json;

use super::Outcome;
use super::asking::Asking;

pub fn search(asking: &Asking<'_>) -> Outcome {
    let request = asking.request;
    let limit = request.slice(10)?.limit;
    let kind = request.choice("filter", &[("DATASET", Kind::Dataset), ("JOB", Kind::Job)])?;
    let by_time = request.choice("sort", &[("NAME", false), ("UPDATE_AT", true)])? == Some(true);
    let window = Interval::new(request.time("after")?, request.time("before")?)?;
    let text = request.text("q").unwrap_or_default().to_lowercase();
    let query = |kind| {
        request.text("namespace").into_iter().fold(asking.nodes(kind), |query, it| query.namespace(it))
    };

    let mut children = HashMap::new();
    if kind != Some(Kind::Dataset) {
        children = asking.names_with_parents(query(Some(Kind::Job)).set()?)?;
        children.retain(|_, name| name.to_lowercase().contains(&text));
    }
    let matches = query(kind).containing(&text).set()? | NodeSet::from_iter(children.keys().copied());
    let matches = asking.view.list(&matches).run()?;
    let mut found = Vec::new();
    for reached in matches.nodes() {
        let reached = reached?;
        let name = children.get(&reached.id).map_or(reached.node.name(), String::as_str);
        found.push((Reverse(None), name, reached.id));
    }
    if by_time || window != Interval::ALWAYS {
        let mut times = updated(asking, found.iter().map(|it| it.2))?.into_iter();
        found.retain_mut(|(order, ..)| {
            let time = times.next();
            if by_time {
                order.0 = time;
            }
            time.is_some_and(|it| window.contains(it))
        });
    }
    let total = found.len();
    if total > limit {
        found.select_nth_unstable(limit);
        found.truncate(limit);
    }
    found.sort_unstable();

    let mut results = Vec::new();
    for (&(_, name, id), time) in found.iter().zip(updated(asking, found.iter().map(|it| it.2))?) {
        results.push(json!({
            "type": id.kind().as_str().to_uppercase(),
            "name": name,
            "namespace": asking.snapshot.node(id)?.namespace(),
            "nodeId": asking.node_id(id)?,
            "updatedAt": time,
        }));
    }
    Ok(json!({ "totalCount": total, "results": results }))
}

fn updated(asking: &Asking<'_>, nodes: impl Iterator<Item = NodeId>) -> Outcome<Vec<Time>> {
    let seen = asking.view.seen(nodes)?;
    Ok(seen.into_iter().map(|it| it.map_or(asking.undated(), |it| *it.end())).collect())
}
