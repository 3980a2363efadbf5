//! Tags and deletions, as properties of one source from now on. Earlier times keep what they had.

use std::collections::BTreeSet;

use lineagedb::admin::Override;
use lineagedb::catalog::Property;
use lineagedb::{Batch, Interval, Kind, Node, NodeId, Snapshot, Store, Time};
use serde_json::{Value, json};

use super::asking::{Asking, DELETED, SOURCE, uuid_of};
use super::{Failure, Outcome, Request, datasets, jobs};

const TAGS: &str = "tags";

fn tag_name(request: &Request) -> Outcome<&str> {
    let name = request.part("tag").unwrap_or_default().trim();
    let name = name.strip_suffix("=true").unwrap_or(name);
    if name.is_empty() || name.contains(',') {
        return Err(Failure::bad("a tag has some text, and no comma"));
    }
    Ok(name)
}

/// The key of the source's own property that defines a tag. A name such as `secret` in it would have its value masked.
fn definition_key(tag: &str) -> String {
    uuid_of(&[tag])
}

fn define(batch: &mut Batch, tag: &str, description: &Value, time: Time) -> Outcome<()> {
    let definition = json!([tag, description]).to_string();
    Ok(batch.set_property(
        SOURCE,
        Node::source(SOURCE),
        &definition_key(tag),
        &definition,
        Interval::since(time),
    )?)
}

pub fn define_tag(store: &Store, request: &Request) -> Outcome {
    let name = tag_name(request)?;
    let body: Value =
        serde_json::from_slice(&request.body).map_err(|cause| Failure::bad(format!("the body: {cause}")))?;
    let description = json!(body["description"].as_str());
    let (mut batch, now) = begin(store)?;
    define(&mut batch, name, &description, now)?;
    batch.commit()?;
    Ok(json!({ "name": name, "description": description }))
}

/// A write counts from when it has the store, so that it follows on the one before.
fn begin(store: &Store) -> Outcome<(Batch, Time)> {
    Ok((store.write()?, Time::now()))
}

fn described(snapshot: &Snapshot, request: &Request, time: Time) -> Outcome<(NodeId, Value)> {
    let asking = Asking::at(snapshot, request, Some(time))?;
    let id = asking.named()?;
    Ok((id, if id.kind() == Kind::Job { jobs::whole(&asking, id)? } else { datasets::whole(&asking, id)? }))
}

fn change_tags(store: &Store, request: &Request, adds: bool) -> Outcome {
    let tag = tag_name(request)?;
    let (mut batch, now) = begin(store)?;
    let snapshot = batch.snapshot()?;
    let id = Asking::at(snapshot, request, Some(now))?.named()?;
    let about = snapshot.describe(id, now)?;
    let field = request.part("field");
    if let Some(name) = field.filter(|name| about.schema.iter().all(|it| it.name != *name)) {
        return Err(Failure::missing(format_args!("field {name} in {}", about.node)));
    }
    let is_ours =
        |it: &&Property| (it.source.as_str(), it.key.as_str(), it.column.as_deref()) == (SOURCE, TAGS, field);
    let ours = about.properties.iter().filter(is_ours).flat_map(Property::tags);
    let mut tags = BTreeSet::from_iter(ours.map(|it| it.to_string()));
    if adds {
        tags.insert(tag.into());
    } else {
        tags.remove(tag);
    }
    let definitions =
        snapshot.id(&Node::source(SOURCE))?.map(|id| snapshot.at(now).properties(id)).transpose()?;
    if adds && definitions.iter().flatten().all(|it| it.key != definition_key(tag)) {
        define(&mut batch, tag, &Value::Null, now)?;
    }
    let node = field.into_iter().fold(about.node, Node::with_column);
    batch.set_property(SOURCE, node, TAGS, &Vec::from_iter(tags).join(","), Interval::since(now))?;

    let snapshot = batch.snapshot()?;
    if !adds && datasets::tags(&snapshot.describe(id, now)?, field).iter().any(|it| it == tag) {
        return Err(Failure::Refused(
            409,
            format!("another source gives the tag {tag}, so it must be removed there"),
        ));
    }
    let (_, answer) = described(snapshot, request, now)?;
    batch.commit()?;
    Ok(answer)
}

pub fn tag(store: &Store, request: &Request) -> Outcome {
    change_tags(store, request, true)
}

pub fn untag(store: &Store, request: &Request) -> Outcome {
    change_tags(store, request, false)
}

/// Hides a node from these routes until it is mentioned again. A job is also retired, which ends its edges for all.
pub fn delete(store: &Store, request: &Request) -> Outcome {
    let (mut batch, now) = begin(store)?;
    let snapshot = batch.snapshot()?;
    let (id, answer) = described(snapshot, request, now)?;
    let node = snapshot.node(id)?;
    if id.kind() == Kind::Job {
        batch.apply(&Override::retire(node.clone(), now), "deleted through Marquez's API")?;
    }
    batch.set_property(SOURCE, node, DELETED, "true", Interval::since(now))?;
    batch.commit()?;
    Ok(answer)
}
