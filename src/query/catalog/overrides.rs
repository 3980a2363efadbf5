//! What has been corrected by hand.

use crate::Result;
use crate::model::{Interval, Kind, Node, NodeId, Override, OverrideRecord};
use crate::query::view::Snapshot;
use crate::storage::schema::{OVERRIDES, OverrideRow, Reason, SYMLINKS, Symlink, Tie, Verb};
use crate::storage::{Blobs, Record, Relations};

impl Snapshot {
    /// Every override, with those that were taken back, in the order in which they were made.
    pub fn overrides(&self) -> Result<Vec<OverrideRecord>> {
        let (pinned, mut blobs, commit) =
            (self.graph.pin(), Blobs::new(&self.graph.txn, 0), self.head.commit.id);
        let mut records = Vec::new();
        for row in OVERRIDES.open(&self.graph.txn).all() {
            let row @ OverrideRow { id, made, start, end, .. } = row?;
            if made > commit {
                continue;
            }
            let (source, target) = (pinned.name(row.source)?.to_node(), pinned.name(row.target)?.to_node());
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
        records.sort_unstable_by_key(|record| record.id);
        Ok(records)
    }

    /// The pairs of names that symlinks or naming rules join into a dataset, in order. [`Override::Split`] takes
    /// one of them.
    pub fn symlinks(&self, dataset: NodeId) -> Result<Vec<[Node; 2]>> {
        let (pinned, mut table, mut pairs) = (self.graph.pin(), SYMLINKS.open(&self.graph.txn), Vec::new());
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
        pairs.sort_unstable();
        Ok(pairs)
    }
}
