//! An index of the datasets whose names are not in their plainest form, by that form.
//!
//! Most names are plain, so most stores have few rows here. A plain name is found by the index of names.

use twox_hash::XxHash3_64;

use super::{SCOPE, read_names};
use crate::Result;
use crate::model::{Kind, NodeId, NodeRef, Partition};
use crate::naming::Likeness;
use crate::storage::Txn;
use crate::storage::schema::{Counts, NameKey};

/// The high bits come from the table. The [`SCOPE`] bits come from the partition, and are 0 for the whole.
pub(crate) fn likeness_hash(table: NodeRef<'_>, partition: &Partition) -> u64 {
    let mix = |seed, text: &str| XxHash3_64::oneshot_with_seed(seed, text.as_bytes());
    let part = partition.fixed().fold(0, |hash, (key, value)| mix(mix(hash, key), value) | 1);
    mix(mix(0, table.namespace), table.name) & !SCOPE | part & SCOPE
}

pub(crate) fn look_alike_key(name: NodeRef<'_>, node: NodeId) -> Option<NameKey> {
    let likeness = Likeness::of(Some(name).filter(|it| it.kind == Kind::Dataset)?);
    (likeness.table() != name)
        .then(|| NameKey { hash: likeness_hash(likeness.table(), &likeness.partition), node })
}

/// All that the index should have, in order.
pub(crate) fn look_alike_keys(txn: &Txn, counts: Counts) -> Result<Vec<NameKey>> {
    let mut keys = Vec::new();
    for block in counts.blocks_of(Kind::Dataset) {
        let names = read_names(txn, block)?;
        keys.extend(
            names.iter().zip(NodeId::in_block(block)).filter_map(|(name, id)| look_alike_key(name, id)),
        );
    }
    keys.sort_unstable();
    Ok(keys)
}
