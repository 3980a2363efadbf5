//! What an upgrade does besides the writer's part: today's rules for a store of format 1, and a file without secrets.

use std::sync::atomic::Ordering::Relaxed;

use super::handle::Store;
use super::run_pages::Page;
use crate::Result;
use crate::query::{RunReader, Snapshot};
use crate::storage::Record;
use crate::storage::schema::{Head, RunRow};
use crate::write::Writer;

/// Makes the commit in which a store of format 1 gets today's rules, in the writer's transaction, and gives the writer of the next. `old` is the store as it stands.
pub(super) fn reread(mut writer: Writer, old: &Snapshot) -> Result<Writer> {
    let mut reader = RunReader::new(old)?;
    let mut next = Some(RunRow::MIN);
    while let Some(first) = next {
        let page = Page::read(&mut reader, first, |_| true)?;
        writer.reread_runs(&page.runs)?;
        next = page.next;
    }
    writer.reread_rest()?;
    writer.next_commit()
}

impl Store {
    /// Moves the store to a copy of its file, which lacks the pages that an upgrade has freed. The commit before this
    /// stands whatever happens here. If the move fails or is killed, the head still asks for it, and the next handle
    /// that commits tries again.
    pub(super) fn leave_residue(&self) {
        if !self.has_tried_to_move.swap(true, Relaxed) && self.engine.relocate().unwrap_or(false) {
            self.note_no_residue().ok();
        }
    }

    fn note_no_residue(&self) -> Result<()> {
        let writing = self.engine.write()?;
        Head { has_residue: false, ..Head::read(writing.txn())? }.write(writing.txn())?;
        writing.commit()
    }
}
