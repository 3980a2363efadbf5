//! What has been corrected by hand.

use crate::Result;
use crate::model::{Interval, Kind, Node, NodeId, Order, Override, OverrideRecord};
use crate::query::view::Snapshot;
use crate::storage::schema::{OVERRIDES, OverrideRow, Reason, SYMLINKS, Symlink, Tie, Verb};
use crate::storage::{Blobs, Record, Relations};

pub(crate) fn overrides(snapshot: &Snapshot) -> Result<Vec<OverrideRecord>> {
    let pinned = snapshot.graph.pin();
    let mut blobs = Blobs::new(&snapshot.graph.txn, 0);
    let commit = snapshot.head.commit.id;
    let mut records = Vec::new();
    for row in OVERRIDES.open(&snapshot.graph.txn).all() {
        let row @ OverrideRow { id, made, start, end, .. } = row?;
        if made > commit || !(snapshot.graph.shows(row.source) && snapshot.graph.shows(row.target)) {
            continue;
        }
        let source = pinned.name(row.source)?.to_node();
        let target = pinned.name(row.target)?.to_node();
        let action = match row.verb {
            Verb::Link => Override::Link { source, target, interval: Interval { start, end } },
            Verb::Unlink => Override::Unlink { source, target, interval: Interval { start, end } },
            Verb::Retire => Override::Retire { job: source, time: start },
            Verb::Clean => {
                let partition = (target.kind() == Kind::Source).then(|| target.name().into());
                Override::Clean { dataset: source, time: start, partition }
            }
            Verb::Alias => Override::Alias { name: source, of: target },
            Verb::Split => Override::Split { names: [source, target] },
        };
        let revoked = (!row.stands() && row.revoked <= commit).then_some(row.revoked);
        records.push(OverrideRecord {
            id,
            action,
            note: blobs.get::<Reason>(row.note)?.0.clone(),
            made,
            revoked,
        });
    }
    records.order_by_key(|record| record.id);
    Ok(records)
}

pub(crate) fn symlinks(snapshot: &Snapshot, dataset: NodeId) -> Result<Vec<[Node; 2]>> {
    let pinned = snapshot.graph.pin();
    let mut table = SYMLINKS.open(&snapshot.graph.txn);
    let mut pairs = Vec::new();
    let names = (&pinned).names(pinned.resolve(dataset)?)?;
    for &node in &names {
        let rows = table
            .scan(Symlink { node, ..Symlink::MIN }, |row| row.node == node)
            .collect::<Result<Vec<_>>>()?;
        for ties in rows.chunk_by(|a, b| a.other == b.other) {
            if names.contains(&ties[0].other)
                && ties.iter().all(|it| !matches!(it.tie, Tie::Split | Tie::ByHand | Tie::Chosen))
            {
                let pair = [pinned.name(node)?, pinned.name(ties[0].other)?];
                pairs.extend((pair[0] < pair[1]).then(|| pair.map(|name| name.to_node())));
            }
        }
    }
    pairs.order();
    Ok(pairs)
}
