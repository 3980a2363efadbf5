//! Temporary copies of a snapshot, on which work is done that the store itself must not see.

use parking_lot::Mutex;

use super::handle::Store;
use super::journal;
use crate::Result;
use crate::model::CommitId;
use crate::query::Snapshot;
use crate::storage::schema::Head;
use crate::storage::{Engine, has_secrets, upgrade_tables};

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

/// What answers for a store of an earlier format until a writer upgrades it: a copy with the tables of this one.
#[derive(Default)]
pub(super) struct StandIn(Mutex<Option<(CommitId, Store)>>);

impl StandIn {
    pub fn for_snapshot(&self, stored: Snapshot) -> Result<Snapshot> {
        let commit = stored.head.commit.id;
        let mut known = self.0.lock();
        let (_, copy) = match known.take().filter(|(copied, _)| *copied == commit) {
            Some(same) => known.insert(same),
            None => known.insert((commit, readable_copy(&stored)?)),
        };
        let Snapshot { head, graph, .. } = copy.snapshot()?;
        Ok(Snapshot::new(Head { file: stored.head.file, ..head }, graph, stored.engine))
    }
}

fn readable_copy(stored: &Snapshot) -> Result<Store> {
    let copy = temporary_copy(stored)?;
    if has_secrets(&stored.graph.txn, &stored.head)? {
        // Names that become one take a commit.
        copy.rehearse()?.commit()?;
    } else {
        let writing = copy.engine.write()?;
        upgrade_tables(writing.txn(), stored.head)?;
        writing.commit()?;
    }
    Ok(copy)
}
