//! One version of the graph, and the blocks that a reader has in hand.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::blocks::{Blocks, Shared};
use super::reach_cache::ReachCache;
use super::scope::Scope;
use super::slots::filled;
use crate::model::{CommitId, NodeId};
use crate::storage::access::{Corrections, Ids, RELATION_BITS, Relations, read_relations};
use crate::storage::file::Txn;
use crate::storage::schema::{CommitRow, Counts, Role};
use crate::{Error, ErrorKind, Result};

/// One version of the graph: a transaction to read it from, and what has been read.
#[derive(Clone)]
pub(crate) struct Graph {
    pub txn: Txn,
    pub counts: Counts,
    pub(super) has_relations: bool,
    /// If not, there are no `corrections` to read.
    pub(super) may_have_overrides: bool,
    /// Read by the first question about columns that needs them.
    pub(super) corrections: OnceLock<Arc<Corrections>>,
    /// Shared by all snapshots in which the graph is the same.
    pub(super) blocks: Shared,
    /// The blocks of a graph that should fit the budget. While they do, threads borrow them with no lock
    /// or count to contend for.
    pub(super) own: Option<Arc<Blocks>>,
    pub budget: usize,
    /// The commit, if it is earlier than the transaction's.
    pub known_at: Option<CommitId>,
    pub(super) scope: Option<Arc<Scope>>,
}

impl Graph {
    pub(super) fn new(
        txn: Txn,
        commit: &CommitRow,
        may_have_overrides: bool,
        blocks: Shared,
        budget: usize,
    ) -> Self {
        /// About what the names and the lists of a node with some history take.
        const NODE_BYTES: usize = 512;
        let counts = Counts::after(commit);
        let own = (counts.total() * NODE_BYTES <= budget).then(|| blocks.lock().clone());
        Self {
            txn,
            counts,
            own,
            has_relations: commit.relations_version > 0,
            may_have_overrides,
            corrections: OnceLock::new(),
            blocks,
            budget,
            known_at: None,
            scope: None,
        }
    }

    /// A graph that shares its blocks with no other.
    pub fn apart(txn: Txn, commit: &CommitRow, budget: usize) -> Self {
        Self::new(txn, commit, true, Blocks::new(Counts::after(commit)).shared(), budget)
    }

    /// The graph as it stood after an earlier commit.
    pub fn known_at(&self, commit: &CommitRow) -> Self {
        let whole = Self {
            known_at: Some(commit.id),
            may_have_overrides: self.may_have_overrides,
            ..Self::apart(self.txn.clone(), commit, self.budget)
        };
        match &self.scope {
            Some(scope) => whole.showing(scope.shown.clone()),
            None => whole,
        }
    }

    #[inline]
    pub fn pin(&self) -> Pinned<'_> {
        match &self.own {
            Some(own) if own.bytes.load(Relaxed) <= self.budget => {
                Pinned { graph: self, blocks: Cow::Borrowed(own) }
            }
            _ => self.pin_shared(),
        }
    }

    fn pin_shared(&self) -> Pinned<'_> {
        let mut blocks = self.blocks.lock();
        if blocks.bytes.load(Relaxed) > self.budget {
            *blocks = Arc::new(blocks.trimmed(self.budget / 8 * 7));
        }
        Pinned { graph: self, blocks: Cow::Owned(blocks.clone()) }
    }

    /// How many bytes of stored chunks are kept for each direction, besides the blocks.
    pub(super) fn chunk_budget(&self) -> usize {
        self.budget / 8
    }

    /// Refuses an id from another store, or from a later snapshot.
    #[inline]
    pub fn check(&self, id: NodeId) -> Result<()> {
        if self.has(id) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::NotFound, "this snapshot has no node with that id; look the name up in it"))
    }
}

/// Keeps blocks in memory, so that it can lend from them with no lock or count for each read.
#[derive(Clone)]
pub(crate) struct Pinned<'a> {
    pub graph: &'a Graph,
    pub(super) blocks: Cow<'a, Arc<Blocks>>,
}

impl Relations for &Pinned<'_> {
    #[inline]
    fn others(&mut self, node: NodeId, role: Role) -> Result<Ids> {
        if !self.graph.has_relations {
            return Ok(Ids::new());
        }
        let block = node.0 >> RELATION_BITS;
        let rows = match self.blocks.relations.get(block) {
            Some(rows) => rows,
            None => {
                let rows = read_relations(&self.graph.txn, block, self.graph.known_at)?;
                self.loaded(size_of_val(&*rows));
                self.blocks.relations.fill(block, rows)?
            }
        };
        let rows = &rows[rows.partition_point(|row| (row.node, row.role) < (node, role))..];
        let others = rows.iter().take_while(|row| (row.node, row.role) == (node, role)).map(|row| row.other);
        Ok(others.filter(|&other| self.graph.shows(other)).collect())
    }
}

impl<'g> Pinned<'g> {
    /// Lets go of blocks if there are too many. Anything that reads without bound calls this often.
    #[inline]
    pub fn renew(&mut self) {
        if self.blocks.bytes.load(Relaxed) > self.graph.budget {
            *self = self.graph.pin();
        }
    }

    pub fn reach_cache(&self) -> &ReachCache {
        self.graph.scope.as_ref().map_or(&self.blocks.reach_cache, |scope| &scope.reach_cache)
    }

    /// Checks an id that a caller gave, and gives the one by which its node is listed.
    #[inline]
    pub fn resolve(&self, id: NodeId) -> Result<NodeId> {
        self.graph.check(id)?;
        if self.graph.has_relations { (&mut &*self).listed_as(id) } else { Ok(id) }
    }

    pub(super) fn corrections(&self) -> Result<&'g Corrections> {
        let Graph { txn, may_have_overrides, corrections, known_at, .. } = self.graph.whole();
        let read = || match may_have_overrides {
            true => Corrections::read(txn, *known_at, &self.whole()).map(Arc::new),
            false => Ok(Arc::default()),
        };
        Ok(filled(corrections, read)?)
    }

    pub(super) fn loaded(&self, bytes: usize) {
        self.blocks.bytes.fetch_add(bytes, Relaxed);
    }
}
