//! Waiting for a commit. Its writer may be another process, which tells nobody. So one of the threads that wait looks
//! at the store for all of them.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::handle::Store;
use crate::model::CommitId;
use crate::{Cancel, Result};

/// How often the store is looked at.
pub(crate) const POLL: Duration = Duration::from_millis(25);
/// How often the other threads wake, to see whether they are cancelled.
const DOZE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Watch {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The latest commit that has been seen.
    latest: u64,
    has_watcher: bool,
}

impl Store {
    /// The latest commit that is stored. If events wait for theirs, they get it soon.
    pub(crate) fn latest_commit(&self) -> Result<CommitId> {
        self.fold_what_waits();
        Ok(self.engine.read()?.1.commit.id)
    }

    /// Says whether a commit follows `after` within `patience`.
    pub(crate) fn wait_for_commit(
        &self,
        after: CommitId,
        patience: Duration,
        cancel: &Cancel,
    ) -> Result<bool> {
        let began = Instant::now();
        let left = || patience.saturating_sub(began.elapsed());
        let Watch { state, changed } = &self.shared.watch;
        let found = self.latest_commit()?;
        let mut state = state.lock();
        state.latest = state.latest.max(found.0);
        while state.latest <= after.0 && !left().is_zero() && !cancel.is_cancelled() {
            if state.has_watcher {
                changed.wait_for(&mut state, left().min(DOZE));
                continue;
            }
            state.has_watcher = true;
            let found = MutexGuard::unlocked(&mut state, || {
                std::thread::sleep(left().min(POLL));
                self.latest_commit()
            });
            state.has_watcher = false;
            state.latest = state.latest.max(found?.0);
        }
        // They may have their commit too. If not, one of them watches from now on.
        if state.latest > after.0 {
            changed.notify_all();
        } else if !state.has_watcher {
            changed.notify_one();
        }
        cancel.check().map(|()| state.latest > after.0)
    }
}
