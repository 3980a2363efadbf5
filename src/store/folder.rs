//! When the journal is folded: by its age, by its size, and when the store is closed.
//!
//! A thread of the handle does that. It starts when there is first something to fold. It never waits for another
//! writer, since each batch folds before it begins.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::fold::Appends;
use super::handle::Store;
use crate::{Error, ErrorKind, Result};

/// How long events wait for their commit. A fold rewrites each page once, however many of them have changed it.
const AGE: Duration = Duration::from_millis(500);
/// So many bytes of them are folded at once. This bounds what a new reader has to apply.
const SIZE: usize = 32 << 20;
/// How long a handle that closes waits for another writer. After that it leaves the journal to that one.
const LAST_WAIT: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct Folder {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// When to fold next, if there is anything.
    due: Option<Instant>,
    /// How much this handle has appended since the last time.
    bytes: usize,
    is_closing: bool,
    thread: Option<JoinHandle<()>>,
    /// Why the last fold failed, unless the store was only busy.
    fault: Option<Error>,
}

/// Closes a store when the last of the clones that its user holds is dropped. The one in here is not among them.
pub(super) struct Closer(pub Store);

impl Drop for Closer {
    fn drop(&mut self) {
        let Self(store) = self;
        let folder = &store.shared.folder;
        let mut state = folder.state.lock();
        state.is_closing = true;
        let thread = state.thread.take();
        drop(state);
        folder.changed.notify_one();
        thread.map(JoinHandle::join);
        // The events are durable in any case, and the next writer folds them.
        store.fold_if_free(LAST_WAIT).ok();
    }
}

impl Store {
    /// Sees to it that the journal is folded, now that it has so many more `bytes`.
    pub(super) fn fold_soon(&self, bytes: usize) {
        if self.engine.options.read_only {
            return;
        }
        let folder = &self.shared.folder;
        let mut state = folder.state.lock();
        state.bytes += bytes;
        if state.due.is_some() && state.bytes < SIZE {
            return;
        }
        state.due = Some(Instant::now() + if state.bytes < SIZE { AGE } else { Duration::ZERO });
        if state.thread.is_none() && !state.is_closing {
            let store = self.inner();
            // With no thread the events stay in the journal until the next batch, or the end.
            state.thread = std::thread::Builder::new()
                .name("lineagedb-fold".into())
                .spawn(move || store.keep_folding())
                .ok();
        }
        folder.changed.notify_one();
    }

    /// As `fold_soon`, for what other handles may have left.
    pub(super) fn fold_what_waits(&self) {
        if !self.engine.journal.is_empty().unwrap_or(true) {
            self.fold_soon(0);
        }
    }

    fn keep_folding(&self) {
        let folder = &self.shared.folder;
        let mut state = folder.state.lock();
        while !state.is_closing {
            match state.due {
                None => folder.changed.wait(&mut state),
                Some(due) if Instant::now() < due => _ = folder.changed.wait_until(&mut state, due),
                Some(_) => {
                    state.due = None;
                    state.bytes = 0;
                    let outcome = MutexGuard::unlocked(&mut state, || self.fold_if_free(Duration::ZERO));
                    if outcome.is_err() {
                        state.due.get_or_insert(Instant::now() + AGE);
                    }
                    state.fault = outcome.err().filter(|error| error.kind() != ErrorKind::Busy);
                }
            }
        }
    }

    /// Fails as busy if another writer has the store for longer than `patience`.
    pub(crate) fn fold_if_free(&self, patience: Duration) -> Result<()> {
        let began = Instant::now();
        while !self.engine.options.read_only && self.engine.journal.exists()? {
            if !self.engine.is_being_written() {
                self.fold_journal(Appends::GoOn)?;
                if self.engine.read()?.1.has_residue {
                    self.leave_residue();
                }
                break;
            } else if began.elapsed() >= patience {
                return Err(Error::new(ErrorKind::Busy, "another writer has the store"));
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// Why events are not being committed, if something is wrong.
    pub(crate) fn fault(&self) -> Option<Error> {
        self.shared.folder.state.lock().fault.clone()
    }
}
