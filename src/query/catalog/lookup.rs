//! From what a person types to nodes.

use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::every_name::{NAMED, each_name, each_name_until};
use super::readings::matches_by_rules;
use super::{FacetReader, columns, spellings};
use crate::model::{Kind, Node, NodeId, NodeRef, Partition, Time, urn};
use crate::naming::ends_with_parts;
use crate::query::view::Snapshot;
use crate::storage::schema::{DBT_NODES, DbtNode, dbt_key};
use crate::storage::{Pinned, Record};
use crate::{Cancel, Error, ErrorKind, Result, secrets};

type Matches = SmallVec<[NodeId; 2]>;

/// How many nodes a message lists.
const LISTED: usize = 10;
/// At how many slashes a text with a secret is tried as a namespace and a name.
const MAX_READINGS: usize = 8;
const SUGGESTED: usize = 5;
/// How alike two names must be, from 0 to 1, for one to be suggested in place of the other.
const NEAR: f64 = 0.6;

pub(crate) fn find(snapshot: &Snapshot, text: &str) -> Result<NodeId> {
    let clean = secrets::name(text);
    if clean == text {
        return find_as_typed(snapshot, text);
    }
    // A parameter at the end of a namespace may seem to take in the name, so each reading is tried. And a store
    // of an earlier format has its names as they came.
    let slashes = text.rmatch_indices('/').take(MAX_READINGS);
    let readings = slashes.map(|(slash, _)| Node::dataset(&text[..slash], &text[slash + 1..]).to_string());
    let mut found = readings.chain([text.into()]).map(|reading| find_as_typed(snapshot, &reading));
    find_as_typed(snapshot, &clean).or_else(|error| found.find(Result::is_ok).unwrap_or(Err(error)))
}

#[inline]
fn find_as_typed(snapshot: &Snapshot, text: &str) -> Result<NodeId> {
    match matches(snapshot, text)?[..] {
        [id] => Ok(id),
        [] => find_column(snapshot, text)?.map_or_else(|| Err(not_found(snapshot, text)?), Ok),
        ref ids => {
            built_by_the_rest(snapshot, text, ids)?.map_or_else(|| Err(ambiguous(snapshot, text, ids)?), Ok)
        }
    }
}

/// dbt names a job after its model, so the end of a table's name also fits the jobs that write it.
fn built_by_the_rest(snapshot: &Snapshot, text: &str, ids: &[NodeId]) -> Result<Option<NodeId>> {
    let (jobs, tables): (Vec<NodeId>, Vec<_>) = ids.iter().partition(|it| it.kind() == Kind::Job);
    let [table] = tables[..] else { return Ok(None) };
    let writers = snapshot.at(Time::MAX.previous()).upstream(table).depth(1).set()?;
    for job in jobs {
        if !writers.contains(job)
            || snapshot.node(job)?.name() == snapshot.node(table)?.name()
            || snapshot.node(job)?.name() == text
        {
            return Ok(None);
        }
    }
    Ok(Some(table))
}

#[inline]
fn matches(snapshot: &Snapshot, text: &str) -> Result<Matches> {
    matches_with(snapshot, text, &NAMED)
}

/// `prefixes` are the kinds that the text may start with.
#[inline]
fn matches_with(snapshot: &Snapshot, text: &str, prefixes: &[Kind]) -> Result<Matches> {
    let pinned = snapshot.graph.pin();
    let mut found = stored(snapshot, &pinned, text, prefixes)?;
    if found.is_empty() {
        found.extend(matches_by_rules(snapshot, text)?.into_iter().map(|(id, _)| id));
    }
    found.iter_mut().try_for_each(|id| pinned.resolve(*id).map(|listed| *id = listed))?;
    if found.len() > 1 {
        let unlisted = spellings::unlisted(snapshot)?;
        found.retain(|id| !unlisted.contains(*id));
        found.sort_unstable();
        found.dedup();
    }
    Ok(found)
}

/// The names that `text` means as it stands, whether they are listed or aliases.
#[inline]
fn stored(snapshot: &Snapshot, pinned: &Pinned<'_>, text: &str, prefixes: &[Kind]) -> Result<Matches> {
    let mut found = Matches::new();
    pinned.named(text, |id| {
        if NAMED.contains(&id.kind()) {
            found.push(id)
        }
    })?;
    if snapshot.head.commit.relations_version > 0 || text.ends_with(']') {
        found = without_left_over(snapshot, pinned, found)?;
    }
    if found.is_empty() { loose_matches(snapshot, text, prefixes) } else { Ok(found) }
}

fn without_left_over(snapshot: &Snapshot, pinned: &Pinned<'_>, ids: Matches) -> Result<Matches> {
    let mut kept = Matches::new();
    for id in ids {
        kept.extend((!spellings::is_left_over(snapshot, pinned, pinned.resolve(id)?)?).then_some(id));
    }
    Ok(kept)
}

fn find_column(snapshot: &Snapshot, text: &str) -> Result<Option<NodeId>> {
    for (hash, _) in text.rmatch_indices('#') {
        let table = &text[..hash];
        let column = &text[hash + 1..];
        if !matches(snapshot, table)?.is_empty() {
            let unnamed = || Error::new(ErrorKind::NotFound, format!("no column lineage names {text}"));
            return columns::column(snapshot, snapshot.find(table)?, column, Time::now())?
                .ok_or_else(unnamed)
                .map(Some);
        }
    }
    Ok(None)
}

/// The dataset that a dbt `unique_id` last stood for, in each project.
fn dbt_matches(snapshot: &Snapshot, unique_id: &str) -> Result<Matches> {
    let key = dbt_key(unique_id);
    let mut table = DBT_NODES.open(&snapshot.graph.txn);
    let mut rows =
        table.scan(DbtNode { key, ..DbtNode::MIN }, |row| row.key == key).collect::<Result<Vec<_>>>()?;
    rows.retain(|row| {
        row.added <= snapshot.head.commit.id
            && row.node.kind() == Kind::Dataset
            && snapshot.graph.shows(row.node)
    });
    let by_project = rows.chunk_by(|a, b| a.project == b.project);
    Ok(by_project
        .flat_map(|rows| rows.chunk_by(|a, b| a.time == b.time).next_back())
        .flatten()
        .map(|row| row.node)
        .collect())
}

fn loose_matches(snapshot: &Snapshot, text: &str, prefixes: &[Kind]) -> Result<Matches> {
    if let Some(node) = urn::node(text) {
        return Ok(snapshot.id(&node)?.into_iter().collect());
    }
    let pinned = snapshot.graph.pin();
    let mut found = Matches::new();
    // Both parts may have slashes, so there is a form that keeps them apart.
    let pair = serde_json::from_str::<[String; 2]>(text).ok();
    let at_slashes = text.match_indices('/').map(|(slash, _)| (&text[..slash], &text[slash + 1..]));
    for (namespace, name) in at_slashes.chain(pair.iter().map(|[a, b]| (a.as_str(), b.as_str()))) {
        for kind in NAMED {
            found.extend(pinned.id(NodeRef::new(kind, namespace, name))?);
        }
    }
    found = without_left_over(snapshot, &pinned, found)?;
    drop(pinned);
    for &kind in prefixes {
        if found.is_empty()
            && let Some(rest) = text.strip_prefix(&format!("{kind}:"))
        {
            found = matches_with(snapshot, rest, &[])?;
            found.retain(|id| id.kind() == kind);
        }
    }
    if found.is_empty() {
        found = dbt_matches(snapshot, text)?;
    }
    if found.is_empty() && !text.is_empty() {
        each_name(snapshot, |id, node| {
            let in_namespace = text.strip_prefix(node.namespace).and_then(|rest| rest.strip_prefix('/'));
            if ends_with_parts(node.name, text)
                || in_namespace.is_some_and(|end| ends_with_parts(node.name, end))
            {
                found.push(id);
            }
        })?;
    }
    Ok(found)
}

pub(crate) fn search(snapshot: &Snapshot, text: &str, limit: usize) -> Result<Vec<Node>> {
    Ok(search_until(snapshot, text, limit, &Cancel::new())?.into_iter().map(|(_, node)| node).collect())
}

/// As [`search`], each node with whether it is gone.
pub(crate) fn search_until(
    snapshot: &Snapshot,
    text: &str,
    limit: usize,
    cancel: &Cancel,
) -> Result<Vec<(bool, Node)>> {
    let text = secrets::name(text.trim()).to_lowercase();
    let words: Vec<_> = text.split_whitespace().collect();
    best(snapshot, limit, cancel, |node| {
        let name = node.name.to_lowercase();
        let in_name = words.iter().all(|word| name.contains(word));
        let in_full = || {
            let full = node.to_string().to_lowercase();
            words.iter().all(|word| full.contains(word))
        };
        let last = name.rsplit(['.', '/']).next().unwrap_or_default();
        let closeness = [name == text, last == text, last.starts_with(&text), in_name];
        (in_name || in_full()).then(|| closeness.iter().take_while(|close| !**close).count())
    })
}

fn not_found(snapshot: &Snapshot, text: &str) -> Result<Error> {
    let typed = text.to_lowercase();
    let near = best(snapshot, SUGGESTED, &Cancel::new(), |node| {
        let name = node.name.to_lowercase();
        let full = typed.contains('/').then(|| node.to_string().to_lowercase());
        let ends = name.match_indices(['.', '/']).map(|(at, _)| &name[at + 1..]);
        let forms = ends.chain([name.as_str()]).chain(full.as_deref());
        // The lengths alone rule most forms out, which spares the slow comparison.
        let comparable = forms
            .filter(|form| form.len().min(typed.len()) as f64 >= NEAR * form.len().max(typed.len()) as f64);
        let likeness = comparable.map(|form| strsim::normalized_damerau_levenshtein(form, &typed));
        let likeness = likeness.fold(if name.contains(&typed) { NEAR } else { 0.0 }, f64::max);
        (likeness >= NEAR).then_some(((1.0 - likeness) * 1000.0) as usize)
    })?;
    let near = Vec::from_iter(near.into_iter().map(|(_, node)| node));
    let hint = if near.is_empty() { String::new() } else { format!("; did you mean{}", list(&near)) };
    let message = format!("no dataset or job is named {text:?}{hint}");
    Ok(Error::new(ErrorKind::NotFound, message).with_candidates(near))
}

pub(crate) fn ambiguous(snapshot: &Snapshot, text: &str, ids: &[NodeId]) -> Result<Error> {
    let mut nodes = ids.iter().map(|&id| snapshot.node(id)).collect::<Result<Vec<_>>>()?;
    nodes.sort();
    let message = format!("{text:?} matches {} nodes; use one of{}", nodes.len(), list(&nodes));
    Ok(Error::new(ErrorKind::Ambiguous, message).with_candidates(nodes))
}

/// The `limit` nodes with the least rank, of those that have one, each with whether it is gone.
fn best(
    snapshot: &Snapshot,
    limit: usize,
    cancel: &Cancel,
    rank: impl Fn(NodeRef<'_>) -> Option<usize>,
) -> Result<Vec<(bool, Node)>> {
    let mut ranked = Vec::new();
    each_name_until(snapshot, cancel, |id, node| ranked.extend(rank(node).map(|rank| (id, rank))))?;
    let mut pinned = snapshot.graph.pin();
    let mut best = BinaryHeap::new();
    ranked.iter_mut().try_for_each(|(id, _)| pinned.resolve(*id).map(|listed| *id = listed))?;
    ranked.sort_unstable();
    ranked.dedup_by_key(|(id, _)| *id);
    let mut reader = FacetReader::new(snapshot);
    let now = Time::now();
    for (id, rank) in ranked {
        pinned.renew();
        reader.pinned.renew();
        let mut entry = (rank, false, pinned.name(id)?.to_node());
        if best.len() == limit && best.peek().is_none_or(|last| *last < entry) {
            continue;
        }
        entry.1 = reader.is_gone(id, now)? || reader.seen(id, now)?.is_some_and(|seen| !seen.exists);
        best.push(entry);
        if best.len() > limit {
            best.pop();
        }
    }
    Ok(best.into_sorted_vec().into_iter().map(|(_, is_gone, node)| (is_gone, node)).collect())
}

/// A line for each node, in a form that `find` takes.
fn list(nodes: &[Node]) -> String {
    let line = |node: &Node| {
        let has_twin = nodes
            .iter()
            .any(|it| it != node && (it.namespace(), it.name()) == (node.namespace(), node.name()));
        let kind = if has_twin { format!("{}:", node.kind()) } else { String::new() };
        let text = node.to_string();
        match nodes.iter().any(|it| it.namespace() != node.namespace() && it.to_string() == text) {
            true => format!("\n  {kind}{}", serde_json::json!([node.namespace(), node.name()])),
            false => format!("\n  {kind}{}", text.replace('\n', "\\n")),
        }
    };
    let more = (nodes.len() > LISTED).then(|| format!("\n  and {} more", nodes.len() - LISTED));
    nodes.iter().take(LISTED).map(line).chain(more).collect()
}

/// The partition of `dataset` that `text` names, where [`find`] gives that dataset for it.
pub(crate) fn partition_named(snapshot: &Snapshot, text: &str, dataset: NodeId) -> Result<Partition> {
    let rules = snapshot.naming()?;
    let pinned = snapshot.graph.pin();
    let text = text.strip_prefix("dataset:").unwrap_or(text);
    let mut names = Vec::new();
    for id in stored(snapshot, &pinned, text, &[])? {
        names.extend((pinned.resolve(id)? == dataset).then_some(pinned.name(id)?.to_node()));
    }
    if names.is_empty() {
        for (id, reading) in matches_by_rules(snapshot, text)? {
            names.extend((pinned.resolve(id)? == dataset).then_some(reading));
        }
    }
    let cut = names.iter().find_map(|name| rules.partition(name.as_ref()));
    Ok(cut.map(|text| Partition::parse(&text)).unwrap_or_default())
}
