//! Commits the events that wait in the journal.
//!
//! A *fold* writes the overlay to the file, and with it the place where the overlay's lines end. So the head says which
//! lines a commit has, and a crash before the journal is removed leaves lines that everybody passes over.

use parking_lot::MutexGuard;

use super::handle::Store;
use super::screen::Screen;
use super::tail::{Catching, Pending};
use crate::Result;
use crate::model::Commit;
use crate::storage::WriteTxn;
use crate::storage::schema::Head;
use crate::write::Writer;

/// Steady appends would keep a journal from ever being removed. So once it is this long, they wait for its fold.
const LONG: u64 = 64 << 20;

/// What becomes of the events that are recorded during a fold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Appends {
    /// They wait for its last step, which leaves no journal.
    Wait,
    /// They stay in the journal for the next.
    GoOn,
}

impl Store {
    /// Commits the events that were [recorded](Self::record), and gives a commit that has them all. Only a caller that
    /// needs a commit's number has to call this. It happens by itself within about a second, before each batch, and
    /// when the store is closed.
    ///
    /// # Errors
    /// As for [`write`](Self::write), and [`Damaged`](crate::ErrorKind::Damaged) if the journal is.
    pub fn fold(&self) -> Result<Commit> {
        self.fold_journal(Appends::Wait)?;
        Ok(self.engine.read()?.1.commit.into())
    }

    pub(super) fn fold_journal(&self, appends: Appends) -> Result<()> {
        let journal = &self.engine.journal;
        if !journal.exists()? {
            return Ok(());
        }
        self.engine.check_writable()?;
        if !journal.is_empty()? {
            self.upgrade()?;
        }
        let writing = self.engine.write()?;
        let base = writing.txn().clone();
        let stored = Head::read(&base)?;
        let catching = Catching { store: self, base: &base, stored: &stored };
        let mut screen = Screen::of(self.engine.path.as_deref())?;

        // Held until the commit, so that no snapshot goes on from an overlay that is being stored.
        let mut tail = self.shared.tail.lock();
        let mut rest = tail.unread(&stored, journal)?;
        catching.up(&mut tail, &rest, &mut screen)?;
        let mut locked = None;
        if appends == Appends::Wait || rest.end.offset() > LONG {
            locked = MutexGuard::unlocked(&mut tail, || journal.lock())?;
        }
        if locked.is_some() {
            rest = tail.unread(&stored, journal)?;
            catching.up(&mut tail, &rest, &mut screen)?;
        }
        if let Some(pending) = tail.pending.as_ref().filter(|it| it.has_lines()) {
            pending.refused.iter().try_for_each(|json| screen.set_aside(json))?;
            self.count_set_aside(screen.count);
            drop(screen);
            self.commit_pending(pending, writing, &stored)?;
        }
        tail.pending = None;
        drop(tail);
        match locked.map_or_else(|| journal.lock(), |it| Ok(Some(it)))? {
            Some(locked) if journal.after(rest.end)?.is_empty() => locked.remove()?,
            Some(_) => self.fold_soon(0),
            None => {}
        }
        Ok(())
    }

    fn commit_pending(&self, pending: &Pending, writing: WriteTxn, stored: &Head) -> Result<()> {
        writing.txn().take_in(&pending.overlay)?;
        let mut writer =
            Writer::holding(writing, pending.head(stored), &self.engine, self.shared.supplier.clone())?;
        writer.touched.extend(pending.ahead.touched.iter().flat_map(|it| it.iter()));
        writer.commit().map(drop)
    }
}
