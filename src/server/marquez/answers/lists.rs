//! Namespaces, sources, tags, search and events.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lineagedb::graph::Paging;
use lineagedb::{Interval, Kind, Node, NodeId, Time};
use serde_json::{Value, json};

use super::asking::{Asking, SOURCE, facets_by_name};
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
    let nodes = Vec::from_iter(asking.nodes_in_namespace(None).set()?);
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
    let definitions = known.into_iter().flatten().filter_map(|it| serde_json::from_str(&it.value).ok());
    let all = BTreeMap::<String, Option<String>>::from_iter(definitions);
    let page = asking
        .request
        .slice(ALL)?
        .of(all)
        .map(|(name, description)| json!({ "name": name, "description": description }));
    Ok(json!({ "tags": Value::from_iter(page) }))
}

pub fn search(asking: &Asking<'_>) -> Outcome {
    /// Of more matches than this, only the first by name are put in order of time.
    const DATED: usize = 1000;
    let request = asking.request;
    let limit = request.slice(10)?.limit;
    let kind = request.choice("filter", &[("DATASET", Kind::Dataset), ("JOB", Kind::Job)])?;
    let by_time = request.choice("sort", &[("NAME", false), ("UPDATE_AT", true)])? == Some(true);
    let window = Interval::new(request.time("after")?, request.time("before")?)?;
    let text = request.text("q").unwrap_or_default();
    let query =
        request.text("namespace").into_iter().fold(asking.nodes(None), |query, it| query.namespace(it));
    let wanted = match (window == Interval::ALWAYS, by_time) {
        (true, false) => limit,
        (true, true) => limit.max(DATED),
        (false, _) => ALL,
    };
    let mut ids = Vec::new();
    let mut total = 0;
    for kind in kind.map_or(vec![Kind::Dataset, Kind::Job], |it| vec![it]) {
        let page = query.clone().kind(kind).containing(text).page(&Paging::of(wanted))?;
        total += page.total - page.items.len();
        for node in &page.items {
            ids.extend(asking.snapshot.id(node)?);
        }
    }
    if let Some((_, child)) = text.rsplit_once('.').filter(|_| kind != Some(Kind::Dataset)) {
        let text = text.to_lowercase();
        for node in query.kind(Kind::Job).containing(child).page(&Paging::of(DATED))?.items {
            if let Some(id) =
                asking.snapshot.id(&node)?.filter(|_| !node.name().to_lowercase().contains(&text))
            {
                ids.extend(asking.name(id)?.to_lowercase().contains(&text).then_some(id));
            }
        }
    }
    let mut found = Vec::new();
    for (&id, seen) in ids.iter().zip(asking.view.seen(ids.iter().copied())?) {
        let updated = seen.map_or(asking.undated(), |it| *it.end());
        found.extend(window.contains(updated).then_some((id, asking.snapshot.node(id)?, updated)));
    }
    total += found.len();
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
        let nodes = asking.nodes_in_namespace(None).set()?;
        if nodes.is_empty() {
            return Ok(json!({ "events": [], "totalCount": 0 }));
        }
        query = query.of(nodes);
    }
    let page = query.page(&slice.paging())?;
    Ok(json!({ "events": &page.items[..page.items.len().min(slice.limit)], "totalCount": page.total }))
}
