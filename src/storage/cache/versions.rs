//! Carries decoded blocks from one commit to the next.

use std::sync::Arc;

use parking_lot::Mutex;

use super::blocks::{Blocks, Shared};
use super::column_hides::outdated_columns;
use super::graph::Graph;
use crate::Result;
use crate::model::CommitId;
use crate::storage::engine::Engine;
use crate::storage::file::Txn;
use crate::storage::schema::{CommitRow, Counts, Family, Head, TOUCHES, Touch};
use crate::storage::tables::Record;

/// The blocks of the latest version that this process has read.
///
/// Writers never tell it anything, because they may be other processes. Each new snapshot compares
/// commit numbers, and reads from the store which blocks were touched in between.
pub(crate) struct Cache {
    latest: Mutex<Option<Version>>,
    pub budget: usize,
}

/// How far an overlay has gone past the commit beneath it.
#[derive(Clone)]
pub(crate) struct Ahead {
    pub base: CommitRow,
    /// The same for all the stages of one overlay.
    pub overlay: u64,
    /// The blocks that each stage has touched, after those of the one before. Nothing if any may differ.
    pub touched: Option<Arc<Vec<(Family, u32)>>>,
}

#[derive(Clone)]
struct Version {
    commit: CommitRow,
    ahead: Option<Ahead>,
    blocks: Shared,
}

/// Past this many touched blocks, starting afresh is quicker than reading the list.
const TOO_MANY: usize = 1 << 16;

impl Version {
    /// The last commit that is stored.
    fn base(&self) -> CommitId {
        self.ahead.as_ref().map_or(self.commit.id, |it| it.base.id)
    }

    /// Whether it is the commit of `head`, with no overlay.
    fn is_just(&self, head: &Head) -> bool {
        self.ahead.is_none() && self.commit.id == head.commit.id
    }

    /// The blocks that may differ from those of `head`, unless any may.
    fn outdated(&self, txn: &Txn, head: &Head, ahead: Option<&Ahead>) -> Result<Option<Vec<(Family, u32)>>> {
        let touched = |ahead: Option<&Ahead>| ahead.map_or(Some(Arc::default()), |it| it.touched.clone());
        let is_same_overlay =
            self.ahead.as_ref().zip(ahead).is_some_and(|(own, other)| own.overlay == other.overlay);
        if self.commit.relations_version != head.commit.relations_version {
            return Ok(None);
        }
        let Some((own, other)) = touched(self.ahead.as_ref()).zip(touched(ahead)) else {
            return Ok(is_same_overlay.then(Vec::new));
        };
        if is_same_overlay {
            return Ok(other.get(own.len()..).map(Vec::from));
        }
        // What an overlay has done to relations, or to the size of the index, no list of blocks takes back.
        let shape = |it: &CommitRow| (it.relations_version, Counts::after(it).index_bits());
        let base = ahead.map_or(head.commit.id, |it| it.base.id);
        if self.ahead.as_ref().is_some_and(|it| shape(&it.base) != shape(&self.commit))
            || !(head.first_commit..=base).contains(&self.base())
        {
            return Ok(None);
        }
        let first = Touch { commit: CommitId(self.base().0 + 1), ..Touch::MIN };
        let mut outdated = [&own[..], &other].concat();
        for touch in TOUCHES.open(txn).scan(first, |_| true).take(TOO_MANY) {
            outdated.push(touch.map(|it| (it.family, it.block))?);
        }
        Ok((outdated.len() < TOO_MANY).then_some(outdated))
    }
}

impl Cache {
    pub fn new(budget: usize) -> Self {
        Self { latest: Mutex::new(None), budget }
    }

    /// What the store's file has.
    pub fn read(&self, engine: &Engine) -> Result<(Head, Graph)> {
        // Taken before the transaction begins, so it is never the newer of the two.
        let known = self.latest.lock().clone();
        let (txn, head) = engine.read()?;
        let blocks = match known {
            Some(known) if known.is_just(&head) => known.blocks,
            known => self.carry(known, &txn, &head, None)?,
        };
        Ok((head, self.graph(txn, &head, blocks)))
    }

    /// The graph of `head`, if that is the one whose blocks it has.
    pub fn unchanged(&self, txn: Txn, head: &Head) -> Option<Graph> {
        let blocks = self.latest.lock().as_ref().filter(|it| it.is_just(head))?.blocks.clone();
        Some(self.graph(txn, head, blocks))
    }

    /// The graph of a transaction with an overlay.
    pub fn overlaid(&self, txn: Txn, head: &Head, ahead: &Ahead) -> Result<Graph> {
        let known = self.latest.lock().clone();
        let blocks = self.carry(known, &txn, head, Some(ahead))?;
        Ok(self.graph(txn, head, blocks))
    }

    fn graph(&self, txn: Txn, head: &Head, blocks: Shared) -> Graph {
        Graph::new(txn, &head.commit, head.last_override > 0, blocks, self.budget)
    }

    /// The blocks of `head`, with what is left of those that are `known`.
    fn carry(&self, known: Option<Version>, txn: &Txn, head: &Head, ahead: Option<&Ahead>) -> Result<Shared> {
        let counts = Counts::after(&head.commit);
        let outdated = known.as_ref().map(|it| it.outdated(txn, head, ahead)).transpose()?.flatten();
        let blocks = match known.zip(outdated) {
            Some((known, mut outdated)) => {
                if head.last_override > 0 {
                    outdated.extend(outdated_columns(txn, known.base(), &outdated, counts)?);
                }
                let old = known.blocks.lock().clone();
                if outdated.is_empty() { known.blocks } else { old.without(outdated, counts).shared() }
            }
            None => Blocks::new(counts).shared(),
        };
        let new = Version { commit: head.commit, ahead: ahead.cloned(), blocks };
        match &mut *self.latest.lock() {
            Some(latest) if latest.base() > new.base() => Ok(new.blocks),
            Some(latest) if ahead.is_none() && latest.is_just(head) => Ok(latest.blocks.clone()),
            latest => Ok(latest.insert(new).blocks.clone()),
        }
    }
}
