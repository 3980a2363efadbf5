//! Namespaces, sources, tags and events.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use lineagedb::{Interval, Kind, Node, NodeId, Time};
use serde_json::{Value, json};

use super::asking::{Asking, SOURCE, facets_by_name};
use super::{Failure, Outcome, datasets};

/// The web UI asks for no page of namespaces or tags, and should get them all.
const ALL: usize = usize::MAX;

/// The nodes of each namespace, in the order in which the store learnt of them.
fn by_namespace(asking: &Asking<'_>) -> Outcome<BTreeMap<String, Vec<NodeId>>> {
    let mut all = BTreeMap::<String, Vec<_>>::new();
    for reached in asking.view.list(&asking.nodes(None).set()?).run()?.nodes() {
        let reached = reached?;
        match all.get_mut(reached.node.namespace()) {
            Some(nodes) => nodes.push(reached.id),
            None => _ = all.insert(reached.node.namespace().into(), vec![reached.id]),
        }
    }
    Ok(all)
}

/// Those of the first and the last of some nodes.
fn times_of_ends(asking: &Asking<'_>, nodes: &[NodeId]) -> Outcome<RangeInclusive<Time>> {
    let mut times = Vec::new();
    for &id in nodes.first().into_iter().chain(nodes.last()) {
        times.extend(<[Time; 2]>::from(asking.lifetime(id)?.into_inner()));
    }
    let [first, last] = [times.iter().min(), times.iter().max()].map(|it| it.copied().unwrap_or(asking.at));
    Ok(first..=last)
}

fn namespace_of(asking: &Asking<'_>, name: &str, nodes: &[NodeId]) -> Outcome {
    let (created, updated) = times_of_ends(asking, nodes)?.into_inner();
    Ok(json!({
        "name": name, "createdAt": created, "updatedAt": updated, "ownerName": "anonymous", "description": null, "isHidden": false,
    }))
}

pub fn namespaces(asking: &Asking<'_>) -> Outcome {
    let all = by_namespace(asking)?;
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

/// A source's times are those of its first dataset and its last.
pub fn all_sources(asking: &Asking<'_>) -> Outcome<BTreeMap<String, Source>> {
    let mut sources = BTreeMap::new();
    for (facet, datasets) in asking.view.by_facet(asking.nodes(Kind::Dataset).set()?, "dataSource")? {
        let facets = facets_by_name(&facet);
        let url = facets["dataSource"]["uri"].as_str().map(String::from);
        let (created, updated) = times_of_ends(asking, &datasets)?.into_inner();
        let name = datasets::source_name(&facets).into();
        let source = sources.entry(name).or_insert(Source { url, created, updated });
        source.created = source.created.min(created);
        source.updated = source.updated.max(updated);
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
