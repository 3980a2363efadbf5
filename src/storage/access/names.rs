//! How names are stored: by id in blocks, and the hashes by which an index finds their ids.

use std::ops::Bound;
use std::sync::Arc;

use twox_hash::XxHash3_64;

use super::name_parts::Names;
use crate::model::{NodeId, NodeList, NodeRef};
use crate::storage::file::{Pair, Txn};
use crate::storage::schema::NAMES;
use crate::{Error, Result};

/// The low bits of a hash, which come from the namespace and the kind. The rest come from the name
/// and the column, so that a name's nodes in all namespaces lie together in the index.
pub(crate) const SCOPE: u64 = (1 << 24) - 1;

#[inline]
pub(crate) fn name_hash(name: &str, column: &str) -> u64 {
    let hash = XxHash3_64::oneshot(name.as_bytes());
    !SCOPE & if column.is_empty() { hash } else { XxHash3_64::oneshot_with_seed(hash, column.as_bytes()) }
}

pub(crate) fn node_hash(node: NodeRef<'_>) -> u64 {
    let scope = XxHash3_64::oneshot_with_seed(node.kind as u64, node.namespace.as_bytes());
    name_hash(node.name, node.column) | (scope & SCOPE)
}

/// The block of the index that holds `hash`.
#[inline]
pub(crate) fn index_block(hash: u64, bits: u32) -> u32 {
    (hash >> 32 >> (32 - bits)) as u32
}

fn key(block: u32) -> Vec<u8> {
    [&[NAMES][..], &block.to_be_bytes()].concat()
}

/// The names of a block that has at least one.
pub(crate) fn read_names(txn: &Txn, block: u32) -> Result<Arc<NodeList>> {
    let key = key(block);
    let bytes = txn.get(&key)?.ok_or_else(missing)?;
    // The same bytes may name nodes of another kind.
    txn.memo().of(&[&key, &bytes[..]].concat(), || {
        let mut names = NodeList::default();
        Names::decode(&bytes)?.nodes(NodeId(block << 6).kind()).for_each(|it| names.push(it));
        Ok((names.bytes(), Arc::new(names)))
    })
}

/// The same, by their parts.
pub(crate) fn read_name_parts(txn: &Txn, block: u32) -> Result<Names> {
    let key = key(block);
    let mut names = None;
    txn.with_floor(Bound::Included(&key), &mut |found, bytes| {
        names = (found == key).then(|| Names::decode(bytes))
    })?;
    names.ok_or_else(missing)?
}

fn missing() -> Error {
    Error::damaged("a block of names is missing")
}

pub(crate) fn encode_names(block: u32, names: &NodeList) -> Result<Pair> {
    Ok((key(block), Names::encode(names)?))
}
