//! Which ids stand for the same node, and which columns are parts of one another.
//!
//! Claims are kept on names as written. Decoding a list applies this on top: it gathers the claims
//! of all of a node's relations, and turns each far end into the id by which it is listed.

use smallvec::{SmallVec, smallvec};

use crate::Result;
use crate::model::{CommitId, Kind, NodeId};
use crate::storage::file::Txn;
use crate::storage::schema::{Counts, RELATIONS, Relation, Role};
use crate::storage::tables::Record;

pub(crate) type Ids = SmallVec<[NodeId; 2]>;

/// Few nodes have relations, so a block of them covers many ids.
pub(crate) const RELATION_BITS: u32 = 12;

pub(crate) fn relation_blocks(counts: Counts) -> usize {
    (counts.blocks() * NodeId::BLOCK as usize).div_ceil(1 << RELATION_BITS)
}

/// The rows of a block that stood after a commit, or that stand now.
pub(crate) fn read_relations(txn: &Txn, block: u32, known_at: Option<CommitId>) -> Result<Box<[Relation]>> {
    let first = Relation { node: NodeId(block << RELATION_BITS), ..Relation::MIN };
    let commit = known_at.unwrap_or(CommitId(u64::MAX - 1));
    let mut table = RELATIONS.open(txn);
    let rows = table.scan(first, |row| row.node.0 >> RELATION_BITS == block);
    rows.filter(|row| row.as_ref().map_or(true, |row| row.added <= commit && commit < row.removed)).collect()
}

/// The questions about relations, for the reader's blocks and the writer's table alike.
pub(crate) trait Relations {
    /// The others that `node` has in this role.
    fn others(&mut self, node: NodeId, role: Role) -> Result<Ids>;

    /// The id by which `node` is listed.
    #[inline]
    fn listed_as(&mut self, node: NodeId) -> Result<NodeId> {
        Ok(self.others(node, Role::ListedAs)?.first().copied().unwrap_or(node))
    }

    /// All the ids of `node`, the listed one first.
    fn names(&mut self, node: NodeId) -> Result<Ids> {
        let mut names: Ids = smallvec![self.listed_as(node)?];
        names.extend(self.others(names[0], Role::Alias)?);
        Ok(names)
    }

    /// The nodes that the end of a stored claim stands for.
    #[inline]
    fn ends(&mut self, end: NodeId) -> Result<Ids> {
        if end.kind() == Kind::Source { self.others(end, Role::Fan) } else { Ok(smallvec![end]) }
    }

    /// The ids whose claims make up the lists of `node`. A nested column shares the edges of the
    /// columns that it is inside, and of those inside it, but not of those beside it.
    fn sharing(&mut self, node: NodeId) -> Result<Ids> {
        let mut ids = self.names(node)?;
        for name in ids.clone() {
            for part in self.others(name, Role::Nested)? {
                ids.extend(self.names(part)?);
            }
        }
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }
}
