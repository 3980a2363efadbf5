//! Takes something out of all names and blobs: the secrets that earlier formats kept, or a text that is erased.
//!
//! Each keeps its id, so no record that refers to one changes, and earlier commits lose it too. Names that differed
//! only in it become *twins*: several ids with one name. Likewise, two blobs may come to have one digest.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::facets::SqlColumns;
use crate::model::{Facet, Kind, Node, NodeId, NodeList, NodeRef, Order, Time, set_of};
use crate::storage::access::{Blobs, Horizons, encode_names, keys_of_name, node_hash, read_names};
use crate::storage::file::Txn;
use crate::storage::schema::{
    ArrivalList, Blob, BlobId, BlobKey, Counts, Detail, Head, LOOK_ALIKES, NAME_INDEX, NameKey, Reason,
    RunDetail, RunParts, StoredFacet, StoredNaming, StoredPolicy,
};
use crate::storage::tables::Record;
use crate::{Result, secrets};

/// What becomes of each kind of stored text.
pub(crate) trait Cleaner {
    fn name<'a>(&self, text: &'a str) -> Cow<'a, str>;
    /// A column, or a run id.
    fn word<'a>(&self, text: &'a str) -> Cow<'a, str>;
    /// The name of a facet, or a key in one.
    fn key<'a>(&self, text: &'a str) -> Cow<'a, str> {
        text.into()
    }
    fn prose<'a>(&self, text: &'a str) -> Cow<'a, str>;
    fn rules<'a>(&self, toml: &'a str) -> Cow<'a, str>;
    fn facet<'a>(&self, name: &str, json: &'a str) -> Cow<'a, str>;
}

pub(crate) struct Secrets;

impl Cleaner for Secrets {
    fn name<'a>(&self, text: &'a str) -> Cow<'a, str> {
        secrets::name(text)
    }

    fn word<'a>(&self, text: &'a str) -> Cow<'a, str> {
        text.into()
    }

    fn prose<'a>(&self, text: &'a str) -> Cow<'a, str> {
        secrets::prose(text)
    }

    fn rules<'a>(&self, toml: &'a str) -> Cow<'a, str> {
        secrets::rules(toml)
    }

    fn facet<'a>(&self, name: &str, json: &'a str) -> Cow<'a, str> {
        let clean = secrets::facet(name, json);
        if name == SqlColumns::NAME {
            without_quoted_strings(&clean).map_or(clean, Cow::Owned)
        } else {
            clean
        }
    }
}

/// What a scrub did.
#[derive(Default)]
pub(crate) struct Renamed {
    pub nodes: Vec<NodeId>,
    /// The ids of each name that has several, in order.
    pub twins: BTreeSet<Vec<NodeId>>,
    /// How many blobs it changed.
    pub blobs: u64,
}

/// Whether a [`scrub`] of secrets would change anything.
pub(crate) fn has_secrets(txn: &Txn, head: &Head) -> Result<bool> {
    let mut blobs = Blobs::new(txn, head.last_blob);
    for key in blobs.keys()? {
        if cleaned_blob(&mut blobs, key, &Secrets)?.is_some() {
            return Ok(true);
        }
    }
    for block in Counts::after(&head.commit).name_blocks() {
        if read_names(txn, block)?.iter().any(|name| cleaned_name(name, &Secrets).is_some()) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(crate) fn scrub(txn: &Txn, head: &Head, cleaner: &dyn Cleaner) -> Result<Renamed> {
    let blobs = scrub_blobs(txn, head, cleaner, &|_| true)?;
    Ok(Renamed { blobs, ..rename_nodes(txn, head, &|_, old| cleaned_name(old, cleaner))? })
}

/// Cleans the blobs that are `chosen`, and says how many changed.
pub(crate) fn scrub_blobs(
    txn: &Txn,
    head: &Head,
    cleaner: &dyn Cleaner,
    chosen: &dyn Fn(BlobId) -> bool,
) -> Result<u64> {
    let mut blobs = Blobs::new(txn, head.last_blob);
    let mut count = 0;
    for key in blobs.keys()?.into_iter().filter(|key| chosen(key.id)) {
        if let Some((digest, body)) = cleaned_blob(&mut blobs, key, cleaner)? {
            blobs.rewrite(key, digest, &body)?;
            count += 1;
        }
    }
    blobs.flush().map(|()| count)
}

/// Gives each node the name that `new_name` has for it, if any.
pub(crate) fn rename_nodes(
    txn: &Txn,
    head: &Head,
    new_name: &dyn Fn(NodeId, NodeRef<'_>) -> Option<Node>,
) -> Result<Renamed> {
    let mut renamed = Renamed::default();
    let mut old_keys = Vec::new();
    let mut new_keys = Vec::new();
    let mut look_alikes = LOOK_ALIKES.open(txn);
    let mut namespaces = BTreeSet::new();
    for block in Counts::after(&head.commit).name_blocks() {
        let mut names = NodeList::default();
        let count = renamed.nodes.len();
        for (old, node) in read_names(txn, block)?.iter().zip(NodeId::in_block(block)) {
            let Some(new) = new_name(node, old) else {
                names.push(old);
                continue;
            };
            names.push(new.as_ref());
            renamed.nodes.push(node);
            old_keys.push(NameKey { hash: node_hash(old), node });
            new_keys.push(NameKey { hash: node_hash(new.as_ref()), node });
            look_alikes.remove_all(keys_of_name(old, node))?;
            look_alikes.extend(keys_of_name(new.as_ref(), node), |_| ())?;
            if old.kind == Kind::Job && !new.namespace().is_empty() {
                namespaces.insert((old.namespace.to_owned(), new.namespace().to_owned()));
            }
        }
        if renamed.nodes.len() > count {
            txn.replace(&[], [encode_names(block, &names)?])?;
        }
    }
    look_alikes.flush()?;
    Horizons::rename(txn, head, &namespaces)?;
    let hashes = set_of(new_keys.iter().map(|key| key.hash));
    let mut index = NAME_INDEX.open(txn);
    index.remove_all(old_keys)?;
    index.extend(new_keys, |_| ())?;
    index.flush()?;
    for hash in hashes {
        let keys = index.scan(NameKey { hash, ..NameKey::MIN }, |key| key.hash == hash);
        renamed.twins.extend(twins_among(txn, keys.collect::<Result<_>>()?)?);
    }
    Ok(renamed)
}

fn cleaned_name(old: NodeRef<'_>, cleaner: &dyn Cleaner) -> Option<Node> {
    let namespace = cleaner.name(old.namespace);
    let name = cleaner.name(old.name);
    let column = cleaner.word(old.column);
    let new = NodeRef { namespace: &namespace, name: &name, column: &column, ..old };
    (new != old).then(|| new.to_node())
}

fn twins_among(txn: &Txn, keys: Vec<NameKey>) -> Result<Vec<Vec<NodeId>>> {
    if keys.len() < 2 {
        return Ok(Vec::new());
    }
    let mut named = Vec::new();
    for NameKey { node, .. } in keys {
        named.push((read_names(txn, node.block())?.get(node.slot()).map(NodeRef::to_node), node));
    }
    named.order();
    let twins = named.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() > 1);
    Ok(twins.map(|same| same.iter().map(|it| it.1).collect()).collect())
}

/// Cleans some texts, and says whether any changed.
fn clean_all<'a>(
    texts: impl IntoIterator<Item = &'a mut String>,
    clean: &dyn Fn(&str) -> Cow<'_, str>,
) -> bool {
    let mut changed = false;
    for text in texts {
        let cleaned = clean(text);
        if cleaned != **text {
            *text = cleaned.into_owned();
            changed = true;
        }
    }
    changed
}

/// The digest and the body that a blob has once it is cleaned, if that changes it.
fn cleaned_blob(blobs: &mut Blobs, key: BlobKey, cleaner: &dyn Cleaner) -> Result<Option<(u128, Vec<u8>)>> {
    let body = blobs.body(key.id)?;
    if let Some(mut detail) = Blobs::as_kind::<Detail>(key, &body)? {
        let tested = detail.more.tested.iter_mut().flat_map(|it| [&mut it.namespace, &mut it.name]);
        let changed = clean_all([&mut detail.producer], &|it| cleaner.prose(it))
            | clean_all(detail.more.suffixes.iter_mut().chain(tested), &|it| cleaner.name(it));
        encoded_if(changed, &detail)
    } else if let Some(mut detail) = Blobs::as_kind::<RunDetail>(key, &body)? {
        encoded_if(clean_all(&mut detail.id, &|it| cleaner.word(it)), &detail)
    } else if let Some(mut note) = Blobs::as_kind::<Reason>(key, &body)? {
        encoded_if(clean_all([&mut note.0], &|it| cleaner.prose(it)), &note)
    } else if let Some(mut rules) = Blobs::as_kind::<StoredNaming>(key, &body)? {
        encoded_if(clean_all([&mut rules.0], &|it| cleaner.rules(it)), &rules)
    } else if let Some(mut list) = Blobs::as_kind::<ArrivalList>(key, &body)? {
        encoded_if(clean_all(list.0.iter_mut().flat_map(|it| &mut it.source), &|it| cleaner.name(it)), &list)
    } else if let Some(old) = Blobs::as_kind::<RunParts>(key, &body)? {
        let name = |it: &(String, String)| (cleaner.name(&it.0).into(), cleaner.name(&it.1).into());
        let new = RunParts {
            job: old.job.as_ref().map(name),
            inputs: set_of(old.inputs.iter().map(name)),
            outputs: set_of(old.outputs.iter().map(name)),
            events: old.events.clone(),
        };
        encoded_if(new != old, &new)
    } else if let Some(stored) = Blobs::as_kind::<StoredPolicy>(key, &body)? {
        let old = stored.policy();
        let mut new = old.clone();
        // Of the rules for namespaces that become one, the last stays, which is the one that keeps most.
        let mut rules = Vec::from_iter(&old.namespaces);
        let now = Time::now();
        rules.order_by_key(|(_, keep)| Reverse(keep.horizon(now)));
        new.namespaces.clear();
        new.namespaces
            .extend(rules.into_iter().map(|(name, keep)| (cleaner.name(name).into(), keep.clone())));
        encoded_if(new != old, &StoredPolicy::from(&new))
    } else {
        cleaned_facet(key, &body, cleaner)
    }
}

/// A facet's digest is of its text, and not of its body.
fn cleaned_facet(key: BlobKey, body: &[u8], cleaner: &dyn Cleaner) -> Result<Option<(u128, Vec<u8>)>> {
    let Ok((name, json)) = postcard::from_bytes::<(&str, &str)>(body) else { return Ok(None) };
    if Facet::digest_of(name, json) != key.digest {
        return Ok(None);
    }
    let clean = StoredFacet { name: cleaner.key(name).into(), json: cleaner.facet(name, json).into() };
    if clean.name == name && clean.json == json {
        return Ok(None);
    }
    Ok(Some((Facet::digest_of(&clean.name, &clean.json), Blobs::digested(&clean)?.1)))
}

/// A doubt about SQL may quote the string at which parsing stopped, with nothing to tell whether that was a password.
fn without_quoted_strings(json: &str) -> Option<String> {
    const QUOTE: &str = "found: '";
    if !json.contains(QUOTE) {
        return None;
    }
    let mut columns: SqlColumns = serde_json::from_str(json).ok()?;
    for doubt in &mut columns.doubts {
        if let Some(at) = doubt.find(QUOTE) {
            doubt.replace_range(at.., "found: a string");
        }
    }
    Some(serde_json::json!(columns).to_string())
}

fn encoded_if(changed: bool, blob: &impl Blob) -> Result<Option<(u128, Vec<u8>)>> {
    if changed { Blobs::digested(blob).map(Some) } else { Ok(None) }
}

#[test]
fn an_old_doubt_loses_the_string_that_it_quotes() {
    let doubts = vec!["line 1: Expected: ), found: 'hunter2'".into()];
    let clean =
        without_quoted_strings(&serde_json::json!(SqlColumns { doubts, ..Default::default() }).to_string());
    assert!(clean.unwrap().contains(r#"["line 1: Expected: ), found: a string"]"#));
}
