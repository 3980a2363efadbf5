//! Temporary copies of a snapshot, on which work is done that the store itself must not see.

use super::handle::Store;
use super::journal;
use crate::Result;
use crate::query::Snapshot;
use crate::storage::{Engine, has_secrets};

/// A copy to try things on, so that no writer of the store waits for them.
pub(crate) fn temporary_copy(snapshot: &Snapshot) -> Result<Store> {
    Engine::temporary()?.filled_from(&snapshot.graph.txn).map(Store::new)
}

/// Asks this snapshot, or if events wait in the journal, a copy that has them too.
pub(crate) fn with_journaled<T>(snapshot: &Snapshot, ask: impl FnOnce(&Snapshot) -> Result<T>) -> Result<T> {
    match journal::journaled(snapshot)? {
        Some(rest) if snapshot.graph.known_at.is_none() => {
            let copy = temporary_copy(snapshot)?;
            copy.take_in(snapshot, &rest)?;
            ask(&copy.snapshot()?)
        }
        _ => ask(snapshot),
    }
}

/// Asks this snapshot or, if it is of an earlier format and has secrets, a copy that is upgraded.
pub(crate) fn without_secrets<T>(snapshot: &Snapshot, ask: impl FnOnce(&Snapshot) -> Result<T>) -> Result<T> {
    if !snapshot.head.may_have_secrets() || !has_secrets(&snapshot.graph.txn, &snapshot.head)? {
        return ask(snapshot);
    }
    let copy = temporary_copy(snapshot)?;
    copy.write()?.commit()?;
    ask(&copy.snapshot()?)
}
