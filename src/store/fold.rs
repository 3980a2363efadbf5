//! Commits the events that wait in the journal.
//!
//! A *fold* writes the overlay to the file, and with it the place where the overlay's lines end. So the head says which
//! lines a commit has, and a crash before the journal is removed leaves lines that everybody passes over.

use super::handle::Store;
use super::screen::Screen;
use super::tail::{Catching, Pending};
use crate::Result;
use crate::model::Commit;
use crate::storage::WriteTxn;
use crate::storage::schema::Head;
use crate::write::Writer;

impl Store {
    /// Commits the events that were [recorded](Self::record), and gives a commit that has them all. Only a caller that
    /// needs a commit's number has to call this. It happens by itself within about a second, before each batch, and
    /// when the store is closed.
    ///
    /// # Errors
    /// As for [`write`](Self::write), and [`Damaged`](crate::ErrorKind::Damaged) if the journal is.
    pub fn fold(&self) -> Result<Commit> {
        self.fold_journal()?;
        Ok(self.engine.read()?.1.commit.into())
    }

    pub(super) fn fold_journal(&self) -> Result<()> {
        let journal = &self.engine.journal;
        if !journal.exists()? {
            return Ok(());
        }
        self.engine.check_writable()?;
        if journal.stamp()?.is_some() {
            self.upgrade()?;
        }
        let writing = self.engine.write()?;
        let base = writing.txn().clone();
        let stored = Head::read(&base)?;
        let catching = Catching { store: self, base: &base, stored: &stored };
        let mut screen = Screen::of(self.engine.path.as_deref())?;

        // Most of the work is done while appends go on.
        let mut tail = self.shared.tail.lock();
        let rest = tail.unread(&stored, |place| journal.after(place))?;
        catching.up(&mut tail, &rest, &mut screen)?;
        drop(tail);

        let Some(locked) = journal.lock()? else { return Ok(()) };
        // Held until the commit, so that no snapshot goes on from an overlay that is being stored.
        let mut tail = self.shared.tail.lock();
        let rest = tail.unread(&stored, |place| locked.after(place))?;
        catching.up(&mut tail, &rest, &mut screen)?;
        if let Some(pending) = tail.pending.as_ref().filter(|it| it.has_lines()) {
            pending.refused.iter().try_for_each(|json| screen.set_aside(json))?;
            self.count_set_aside(screen.count);
            drop(screen);
            self.commit_pending(pending, writing, &stored)?;
        }
        tail.pending = None;
        locked.remove()
    }

    fn commit_pending(&self, pending: &Pending, writing: WriteTxn, stored: &Head) -> Result<()> {
        writing.txn().take_in(&pending.overlay)?;
        let mut writer =
            Writer::holding(writing, pending.head(stored), &self.engine, self.shared.supplier.clone())?;
        writer.touched.extend(pending.ahead.touched.iter().flat_map(|it| it.iter()));
        writer.commit().map(drop)
    }
}
