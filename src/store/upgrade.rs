//! What an upgrade does besides the writer's part.

use std::sync::atomic::Ordering::Relaxed;

use super::batch::Batch;
use super::handle::Store;
use crate::Result;
use crate::storage::schema::{FORMAT, Head};

impl Store {
    /// Gives a store of an earlier format this one, and today's rules.
    pub(crate) fn upgrade(&self) -> Result<()> {
        if self.engine.read()?.1.derived_as < FORMAT {
            Batch::begin(self)?.commit()?;
        }
        Ok(())
    }

    /// Moves the store to a copy of its file, which lacks the pages that an upgrade or an erasure has freed. The
    /// commit before this stands whatever happens here. If the move fails or is killed, the head still asks for it, and the
    /// next handle that commits tries again.
    pub(super) fn leave_residue(&self) {
        if !self.shared.has_tried_to_move.swap(true, Relaxed) && self.engine.relocate().unwrap_or(false) {
            self.note_no_residue().ok();
        }
    }

    /// Has the next commit try to move the store, even if one has tried before.
    pub(super) fn forget_moves(&self) {
        self.shared.has_tried_to_move.store(false, Relaxed);
    }

    fn note_no_residue(&self) -> Result<()> {
        let writing = self.engine.write()?;
        Head { has_residue: false, ..Head::read(writing.txn())? }.write(writing.txn())?;
        writing.commit()
    }
}
