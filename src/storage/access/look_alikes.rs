//! An index of the datasets whose names are not in their plainest form, by that form, and of those that have a
//! database, by their name without it.
//!
//! A plain name is found by the index of names.

use twox_hash::XxHash3_64;

use super::{SCOPE, read_names};
use crate::Result;
use crate::model::{Kind, NodeId, NodeRef, Partition};
use crate::naming::{Likeness, without_database};
use crate::storage::file::Txn;
use crate::storage::schema::{Counts, NameKey};

/// The hashes of names that have a database start here.
pub(crate) const LONG: u64 = 1 << 63;

/// The high bits come from the table. The [`SCOPE`] bits come from the partition, and are 0 for the whole.
pub(crate) fn likeness_hash(table: NodeRef<'_>, partition: &Partition) -> u64 {
    let mix = |seed, text: &str| XxHash3_64::oneshot_with_seed(seed, text.as_bytes());
    let part = partition.fixed().fold(0, |hash, (key, value)| mix(mix(hash, key), value) | 1);
    mix(mix(0, table.namespace), table.name) & !SCOPE & !LONG | part & SCOPE
}

/// That of the names which are `short` with a database in front. `short` is in its plainest form. Only the
/// [`SCOPE`] bits come from the namespace.
pub(crate) fn long_name_hash(short: NodeRef<'_>) -> u64 {
    let name = XxHash3_64::oneshot(short.name.to_lowercase().as_bytes());
    LONG | name & !SCOPE | XxHash3_64::oneshot(short.namespace.as_bytes()) & SCOPE
}

pub(crate) fn keys_of_name(name: NodeRef<'_>, node: NodeId) -> Vec<NameKey> {
    if name.kind != Kind::Dataset {
        return Vec::new();
    }
    let likeness = Likeness::of(name);
    let odd = (likeness.table() != name).then(|| likeness_hash(likeness.table(), &likeness.partition));
    let long = without_database(likeness.table()).map(long_name_hash);
    odd.into_iter().chain(long).map(|hash| NameKey { hash, node }).collect()
}

/// All that the index should have, in order.
pub(crate) fn look_alike_keys(txn: &Txn, counts: Counts) -> Result<Vec<NameKey>> {
    let mut keys = Vec::new();
    for block in counts.blocks_of(Kind::Dataset) {
        let names = read_names(txn, block)?;
        keys.extend(names.iter().zip(NodeId::in_block(block)).flat_map(|(name, id)| keys_of_name(name, id)));
    }
    keys.sort_unstable();
    Ok(keys)
}
