//! A compaction in progress, and its short transactions.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use super::policy::{Compaction, Retention};
use crate::Result;
use crate::model::NodeId;
use crate::query::{Cancel, Snapshot};
use crate::storage::Horizons;
use crate::store::Store;
use crate::write::Writer;

/// About how many records one transaction looks at.
pub(super) const STEP: usize = 20_000;

pub(super) struct Compactor<'a> {
    pub store: &'a Store,
    pub policy: &'a Retention,
    /// For a dry run, what each of its steps is tried on.
    pub rehearsed: Option<Rc<Snapshot>>,
    pub horizons: Horizons,
    pub held: BTreeSet<NodeId>,
    /// The folder that gets the runs before they are removed.
    pub archive: Option<PathBuf>,
    pub done: Compaction,
    pub on_progress: &'a mut dyn FnMut(&Compaction),
}

/// What one transaction came to.
pub(super) struct Step<Place> {
    pub changed: bool,
    /// Where the next one starts, if there is more to do.
    pub next: Option<Place>,
}

impl<Place> Step<Place> {
    /// That of a step which gives how many records it has removed, and where to go on.
    pub fn counted((count, next): (usize, Option<Place>)) -> Self {
        Self { changed: count > 0, next }
    }
}

impl Compactor<'_> {
    /// Runs `step` in one transaction after another, until it gives no place to go on from. A dry run does
    /// the same work, and commits none of it.
    pub fn repeat<Place>(
        &mut self,
        first: Place,
        mut step: impl FnMut(&mut Self, &Snapshot, &mut Writer, Place) -> Result<Step<Place>>,
    ) -> Result<()> {
        let mut next = Some(first);
        while let Some(place) = next {
            self.policy.cancel.as_ref().map_or(Ok(()), Cancel::check)?;
            let (mut batch, snapshot) = match &self.rehearsed {
                Some(snapshot) => (snapshot.draft()?, snapshot.clone()),
                None => {
                    let (batch, snapshot) = self.store.write_beside_snapshot(false)?;
                    (batch, Rc::new(snapshot))
                }
            };
            let taken = batch.with_writer(|writer| step(self, &snapshot, writer, place))?;
            drop(snapshot);
            if taken.changed && !self.policy.dry_run {
                batch.commit()?;
                self.done.commits_made += 1;
            } else {
                drop(batch);
            }
            (self.on_progress)(&self.done);
            next = taken.next;
        }
        Ok(())
    }
}
