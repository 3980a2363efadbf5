//! Takes secrets out of the names and blobs of a store in an earlier format, which kept them as they came.
//!
//! Each keeps its id, so no record that refers to one changes, and earlier commits lose the secrets too. Names that
//! differed only in a secret become *twins*: several ids with one name.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::facets::SqlColumns;
use crate::model::{Facet, Kind, Node, NodeId, NodeList, NodeRef, Order, Time, set_of};
use crate::storage::access::{Blobs, Horizons, encode_names, look_alike_key, node_hash, read_names};
use crate::storage::file::Txn;
use crate::storage::schema::{
    BLOB_IDS, Blob, BlobKey, Counts, Detail, Head, LOOK_ALIKES, NAME_INDEX, NameKey, Reason, StoredFacet,
    StoredNaming, StoredPolicy,
};
use crate::storage::tables::Record;
use crate::{Result, secrets};

/// What an upgrade did to names.
#[derive(Default)]
pub(crate) struct Renamed {
    pub nodes: Vec<NodeId>,
    /// The ids of each name that has several, in order.
    pub twins: BTreeSet<Vec<NodeId>>,
}

/// Whether [`scrub`] would change anything.
pub(crate) fn has_secrets(txn: &Txn, head: &Head) -> Result<bool> {
    let mut blobs = Blobs::new(txn, head.last_blob);
    for key in BLOB_IDS.open(txn).all() {
        if cleaned_blob(&mut blobs, key?)?.is_some() {
            return Ok(true);
        }
    }
    for block in name_blocks(head) {
        if read_names(txn, block)?.iter().any(|name| cleaned_name(name).is_some()) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(crate) fn scrub(txn: &Txn, head: &Head, blobs: &mut Blobs) -> Result<Renamed> {
    for key in BLOB_IDS.open(txn).all().collect::<Result<Vec<_>>>()? {
        if let Some((digest, body)) = cleaned_blob(blobs, key)? {
            blobs.rewrite(key, digest, &body)?;
        }
    }
    let mut renamed = Renamed::default();
    let mut old_keys = Vec::new();
    let mut new_keys = Vec::new();
    let mut look_alikes = LOOK_ALIKES.open(txn);
    let mut namespaces = BTreeSet::new();
    for block in name_blocks(head) {
        let mut names = NodeList::default();
        let count = renamed.nodes.len();
        for (old, node) in read_names(txn, block)?.iter().zip(NodeId::in_block(block)) {
            let Some(new) = cleaned_name(old) else {
                names.push(old);
                continue;
            };
            names.push(new.as_ref());
            renamed.nodes.push(node);
            old_keys.push(NameKey { hash: node_hash(old), node });
            new_keys.push(NameKey { hash: node_hash(new.as_ref()), node });
            look_alikes.remove_all(look_alike_key(old, node).into_iter().collect())?;
            look_alikes.extend(look_alike_key(new.as_ref(), node).into_iter().collect(), |_| ())?;
            if old.kind == Kind::Job {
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

fn name_blocks(head: &Head) -> impl Iterator<Item = u32> {
    let counts = Counts::after(&head.commit);
    Kind::ALL.into_iter().flat_map(move |kind| counts.blocks_of(kind))
}

fn cleaned_name(old: NodeRef<'_>) -> Option<Node> {
    let namespace = secrets::name(old.namespace);
    let name = secrets::name(old.name);
    let new = NodeRef { namespace: &namespace, name: &name, ..old };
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

/// The digest and the body that a blob has without secrets, if it has any.
fn cleaned_blob(blobs: &mut Blobs, key: BlobKey) -> Result<Option<(u128, Vec<u8>)>> {
    let body = blobs.body(key.id)?;
    if let Some(mut detail) = Blobs::as_kind::<Detail>(key, &body)? {
        let mut changed = secrets::clean(&mut detail.producer, secrets::prose);
        for suffix in &mut detail.suffixes {
            changed |= secrets::clean(suffix, secrets::name);
        }
        encoded_if(changed, &detail)
    } else if let Some(mut note) = Blobs::as_kind::<Reason>(key, &body)? {
        encoded_if(secrets::clean(&mut note.0, secrets::prose), &note)
    } else if let Some(mut rules) = Blobs::as_kind::<StoredNaming>(key, &body)? {
        encoded_if(secrets::clean(&mut rules.0, secrets::rules), &rules)
    } else if let Some(stored) = Blobs::as_kind::<StoredPolicy>(key, &body)? {
        let old = stored.policy();
        let mut new = old.clone();
        // Of the rules for namespaces that become one, the last stays, which is the one that keeps most.
        let mut rules = Vec::from_iter(&old.namespaces);
        let now = Time::now();
        rules.order_by_key(|(_, keep)| Reverse(keep.horizon(now)));
        new.namespaces.clear();
        new.namespaces
            .extend(rules.into_iter().map(|(name, keep)| (secrets::name(name).into(), keep.clone())));
        encoded_if(new != old, &StoredPolicy::from(&new))
    } else {
        cleaned_facet(key, &body)
    }
}

/// A facet's digest is of its text, and not of its body.
fn cleaned_facet(key: BlobKey, body: &[u8]) -> Result<Option<(u128, Vec<u8>)>> {
    let Ok((name, json)) = postcard::from_bytes::<(&str, &str)>(body) else { return Ok(None) };
    if Facet::digest_of(name, json) != key.digest {
        return Ok(None);
    }
    let mut clean = secrets::facet(name, json);
    if name == SqlColumns::NAME
        && let Some(json) = without_quoted_strings(&clean)
    {
        clean = json.into();
    }
    if clean == json {
        return Ok(None);
    }
    let (_, body) = Blobs::digested(&StoredFacet { name: name.into(), json: clean.to_string() })?;
    Ok(Some((Facet::digest_of(name, &clean), body)))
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
