//! Carries decoded blocks from one commit to the next.

use parking_lot::Mutex;

use super::blocks::{Blocks, Shared};
use super::column_hides::outdated_columns;
use super::graph::Graph;
use crate::Result;
use crate::model::CommitId;
use crate::storage::engine::Engine;
use crate::storage::schema::{Counts, Head, TOUCHES, Touch};
use crate::storage::tables::Record;

/// The blocks of the latest commit that this process has read.
///
/// Writers never tell it anything, because they may be other processes. Each new snapshot compares
/// commit numbers, and reads from the store which blocks were touched in between.
pub(crate) struct Cache {
    latest: Mutex<Option<Version>>,
    pub budget: usize,
}

#[derive(Clone)]
struct Version {
    commit: CommitId,
    relations_version: u32,
    blocks: Shared,
}

/// Past this many touched blocks, starting afresh is quicker than reading the list.
const TOO_MANY: usize = 1 << 16;

impl Cache {
    pub fn new(budget: usize) -> Self {
        Self { latest: Mutex::new(None), budget }
    }

    /// The store as it stands.
    pub fn read(&self, engine: &Engine) -> Result<(Head, Graph)> {
        // Taken before the transaction begins, so it is never the newer of the two.
        let known = self.latest.lock().clone();
        let (txn, head) = engine.read()?;
        let (commit, counts, budget) = (head.commit.id, Counts::after(&head.commit), self.budget);
        let (relations_version, has_overrides) = (head.commit.relations_version, head.last_override > 0);
        let fresh = || Blocks::new(counts).shared();
        let mut blocks = match known {
            Some(known) if known.commit == commit => {
                return Ok((head, Graph::new(txn, &head.commit, has_overrides, known.blocks, budget)));
            }
            Some(known)
                if (head.first_commit..commit).contains(&known.commit)
                    && known.relations_version == relations_version =>
            {
                let first = Touch { commit: CommitId(known.commit.0 + 1), ..Touch::MIN };
                let mut touches = TOUCHES.open(&txn);
                let touched =
                    touches.scan(first, |_| true).take(TOO_MANY).map(|it| it.map(|it| (it.family, it.block)));
                let mut touched = touched.collect::<Result<Vec<_>>>()?;
                if has_overrides {
                    touched.extend(outdated_columns(&txn, known.commit, &touched, counts)?);
                }
                match touched.len() {
                    0 => known.blocks,
                    TOO_MANY.. => fresh(),
                    _ => {
                        let old = known.blocks.lock().clone();
                        old.without(touched, counts).shared()
                    }
                }
            }
            _ => fresh(),
        };
        match &mut *self.latest.lock() {
            Some(latest) if latest.commit == commit => blocks = latest.blocks.clone(),
            Some(latest) if latest.commit > commit => {}
            latest => *latest = Some(Version { commit, relations_version, blocks: blocks.clone() }),
        }
        Ok((head, Graph::new(txn, &head.commit, has_overrides, blocks, budget)))
    }
}
