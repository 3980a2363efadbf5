//! Records about tables that were renamed.

use super::blob::BlobId;
use crate::model::{NodeId, Time};
use crate::storage::tables::record;

record! {
    /// A completed run's rename of a table.
    Rename {
        from: NodeId,
        /// When the run completed.
        time: Time,
        to: NodeId,
        job: NodeId,
        run: u64,
        /// The run's last event.
        last: Time,
        /// When a later run first wrote the old name. The greatest time if none has.
        reused: Time,
        /// The edges that a reuse gives the new name. In format 2, only once the claims that they come from are forgotten.
        inherited: BlobId,
    }
}

impl Rename {
    /// The least record that is the same rename, by the same run.
    pub fn key(&self) -> Self {
        Self { last: Time::MIN, reused: Time::MIN, inherited: BlobId::NONE, ..*self }
    }
}

record! {
    /// A claimant whose edges bear on what moves from a name that has been renamed away.
    RenameWatch {
        job: NodeId,
        from: NodeId,
    }
}
