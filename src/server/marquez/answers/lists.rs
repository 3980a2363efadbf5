//! Namespaces, sources, tags, search and events.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lineagedb::catalog::Property;
use lineagedb::graph::Paging;
use lineagedb::{Interval, Kind, Node, NodeId, Time};
use serde_json::{Value, json};

use super::asking::{Asking, SOURCE, facets_by_name};
use super::writes::TAGS;
use super::{Failure, Outcome, datasets};

/// The web UI asks for no page of namespaces or tags, and should get them all.
const ALL: usize = usize::MAX;

/// The nodes of each namespace, in the order in which the store learnt of them.
fn by_namespace(asking: &Asking<'_>, kind: Option<Kind>) -> Outcome<BTreeMap<String, Vec<NodeId>>> {
    let mut all = BTreeMap::<String, Vec<_>>::new();
    for reached in asking.view.list(&asking.nodes(kind).set()?).run()?.nodes() {
        let reached = reached?;
        match all.get_mut(reached.node.namespace()) {
            Some(nodes) => nodes.push(reached.id),
            None => _ = all.insert(reached.node.namespace().into(), vec![reached.id]),
        }
    }
    Ok(all)
}

/// Its times are those of its first node and its last.
fn namespace_of(asking: &Asking<'_>, name: &str, nodes: &[NodeId]) -> Outcome {
    let mut times = Vec::new();
    for &id in nodes.first().into_iter().chain(nodes.last()) {
        times.extend(<[Time; 2]>::from(asking.lifetime(id)?.into_inner()));
    }
    let (created, updated) = (times.iter().min(), times.iter().max());
    Ok(json!({
        "name": name, "createdAt": created, "updatedAt": updated, "ownerName": "anonymous", "description": null, "isHidden": false,
    }))
}

pub fn namespaces(asking: &Asking<'_>) -> Outcome {
    let all = by_namespace(asking, None)?;
    let page = asking.request.slice(ALL)?.of(&all).map(|(name, nodes)| namespace_of(asking, name, nodes));
    Ok(json!({ "namespaces": page.collect::<Outcome<Vec<_>>>()? }))
}

pub fn namespace(asking: &Asking<'_>) -> Outcome {
    let name = asking.request.part("namespace").unwrap_or_default();
    let nodes = Vec::from_iter(asking.nodes(None).namespace(name).set()?);
    if nodes.is_empty() {
        return Err(Failure::missing(format_args!("namespace {name}")));
    }
    namespace_of(asking, name, &nodes)
}

pub struct Source {
    url: Option<String>,
    pub created: Time,
    updated: Time,
}

/// By OpenLineage's naming a namespace is one source, so only the first datasets of each are looked at.
pub fn all_sources(asking: &Asking<'_>) -> Outcome<BTreeMap<String, Source>> {
    const LOOKED_AT: usize = 100;
    let mut sources = BTreeMap::new();
    for nodes in by_namespace(asking, Some(Kind::Dataset))?.values() {
        for &id in nodes.iter().take(LOOKED_AT) {
            let about = asking.snapshot.describe(id, asking.at)?;
            let facets = facets_by_name(about.facets.iter().filter(|it| it.name() == "dataSource"));
            let (created, updated) = asking.lifetime(id)?.into_inner();
            let url = facets["dataSource"]["uri"].as_str().map(String::from);
            let source = sources.entry(datasets::source_name(&facets).into()).or_insert(Source {
                url,
                created,
                updated,
            });
            source.created = source.created.min(created);
            source.updated = source.updated.max(updated);
        }
    }
    Ok(sources)
}

fn source_of((name, source): (&String, &Source)) -> Value {
    let url = source.url.as_deref().unwrap_or_default();
    let scheme = url.trim_start_matches("jdbc:").split_once(':').map_or("unknown", |it| it.0);
    json!({
        "type": if scheme == "postgres" { "POSTGRESQL".into() } else { scheme.to_uppercase() },
        "name": name,
        "createdAt": source.created,
        "updatedAt": source.updated,
        "connectionUrl": url,
        "description": null,
    })
}

pub fn sources(asking: &Asking<'_>) -> Outcome {
    let all = all_sources(asking)?;
    Ok(json!({ "sources": Value::from_iter(asking.request.slice(100)?.of(&all).map(source_of)) }))
}

pub fn source(asking: &Asking<'_>) -> Outcome {
    let name = asking.request.part("source").unwrap_or_default();
    let all = all_sources(asking)?;
    all.get_key_value(name).map(source_of).ok_or_else(|| Failure::missing(format_args!("source {name}")))
}

/// Those that a client has defined or given.
pub fn tags(asking: &Asking<'_>) -> Outcome {
    let known =
        asking.snapshot.id(&Node::source(SOURCE))?.map(|id| asking.view.properties(id)).transpose()?;
    let tag = |it: Property| {
        let definition: Value = serde_json::from_str(&it.value).ok()?;
        Some(
            json!({ "name": it.key.strip_prefix(TAGS)?.strip_prefix(':')?, "description": definition["description"] }),
        )
    };
    let all = known.into_iter().flatten().filter_map(tag);
    Ok(json!({ "tags": Value::from_iter(asking.request.slice(ALL)?.of(all)) }))
}

pub fn search(asking: &Asking<'_>) -> Outcome {
    /// Of more matches than this, only the first by name are put in order of time.
    const DATED: usize = 1000;
    let request = asking.request;
    let limit = request.slice(10)?.limit;
    let kind = request.choice("filter", &[("DATASET", Kind::Dataset), ("JOB", Kind::Job)])?;
    let by_time = request.choice("sort", &[("NAME", false), ("UPDATE_AT", true)])? == Some(true);
    let window = Interval::new(request.time("after")?, request.time("before")?)?;
    let query = asking.nodes(kind).containing(request.text("q").unwrap_or_default());
    let query = request.text("namespace").into_iter().fold(query, |query, it| query.namespace(it));

    let mut found = Vec::new();
    let mut total = 0;
    let wanted = if window != Interval::ALWAYS {
        ALL
    } else if by_time {
        limit.max(DATED)
    } else {
        limit
    };
    for kind in kind.map_or(vec![Kind::Dataset, Kind::Job], |it| vec![it]) {
        let page = query.clone().kind(kind).page(&Paging::of(wanted))?;
        let mut ids = Vec::new();
        for node in &page.items {
            ids.extend(asking.snapshot.id(node)?);
        }
        total += page.total;
        for ((id, node), seen) in ids.iter().zip(page.items).zip(asking.view.seen(ids.iter().copied())?) {
            let updated = seen.map_or(asking.undated(), |it| *it.end());
            if window.contains(updated) { found.push((*id, node, updated)) } else { total -= 1 }
        }
    }
    found.sort_by_cached_key(|(_, node, updated)| {
        (by_time.then_some(Reverse(*updated)), node.name().to_owned())
    });
    let mut results = Vec::new();
    for (id, node, updated) in found.into_iter().take(limit) {
        results.push(json!({
            "type": id.kind().as_str().to_uppercase(),
            "name": asking.name(id)?,
            "namespace": node.namespace(),
            "nodeId": asking.node_id(id)?,
            "updatedAt": updated,
        }));
    }
    Ok(json!({ "totalCount": total, "results": results }))
}

pub fn events(asking: &Asking<'_>) -> Outcome {
    let request = asking.request;
    let slice = request.slice(100)?;
    // Marquez also lists events that are dated ahead.
    let asked_until = request.text("at").map(|_| asking.so_far()).transpose()?.and_then(Interval::end);
    let before = request.time("before")?.into_iter().chain(asked_until).min();
    let after = request.time("after")?.map(|after| before.map_or(after, |before| after.min(before)));
    let mut query = asking.snapshot.events().during(Interval::new(after, before)?).cancel_on(&request.cancel);
    if request.choice("sortDirection", &[("asc", true), ("desc", false)])? != Some(true) {
        query = query.latest_first();
    }
    if request.part("namespace").is_some() {
        let nodes = asking.nodes_in_namespace(Kind::Job)?.kind(None).set()?;
        if nodes.is_empty() {
            return Ok(json!({ "events": [], "totalCount": 0 }));
        }
        query = query.of(nodes);
    }
    let page = query.page(&slice.paging())?;
    Ok(json!({ "events": &page.items[..page.items.len().min(slice.limit)], "totalCount": page.total }))
}
