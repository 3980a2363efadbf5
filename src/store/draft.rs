//! Batches on an overlay, which the store never sees.

use std::sync::Arc;

use super::batch::Batch;
use super::handle::Store;
use crate::query::Snapshot;
use crate::storage::schema::FORMAT;
use crate::write::Writer;
use crate::{Error, Result};

impl Snapshot {
    /// Starts a batch in which to try facts on this snapshot. Ask its [`snapshot`](Batch::snapshot), and drop it. It is
    /// kept in memory and copies nothing, so the store may be read-only, and no writer waits for it.
    ///
    /// ```
    /// use lineagedb::{Edge, Interval, Node, Store};
    ///
    /// let store = Store::in_memory()?;
    /// let mut draft = store.snapshot()?.draft()?;
    /// let edge = Edge::new(Node::dataset("db", "orders"), Node::dataset("db", "revenue"));
    /// draft.claim("plan", &edge, Interval::ALWAYS)?;
    /// assert!(draft.snapshot()?.find("revenue").is_ok());
    /// assert!(store.snapshot()?.find("revenue").is_err());
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    /// If this is the snapshot of a batch that can be committed, or one [`known_at`](Self::known_at) an earlier commit.
    pub fn draft(&self) -> Result<Batch> {
        let mut batch = self.forked()?;
        // Today's rules take the commit that is open, and end it.
        if self.head.is_open && self.head.derived_as == FORMAT {
            batch.with_writer(Writer::next_commit)?;
        }
        batch.apply_todays_rules().map(|()| batch)
    }

    /// The same store as a writer would leave it: under today's rules, and with no commit open.
    pub(crate) fn settled(self) -> Result<Self> {
        if !self.head.is_open && self.head.derived_as == FORMAT {
            return Ok(self);
        }
        let mut batch = self.forked()?;
        batch.apply_todays_rules()?;
        batch
            .with_writer(|writer| Ok((writer.close()?, writer.txn().clone())))
            .map(|(head, txn)| batch.shown(head, txn))
    }

    fn forked(&self) -> Result<Batch> {
        self.require_whole("a draft")?;
        if self.graph.known_at.is_some() {
            return Err(Error::invalid(
                "facts can be tried only on the store as it stands, and not on an earlier commit",
            ));
        }
        let writer = Writer::within(&self.graph.txn.fork()?, self.head, &self.engine, Arc::default())?;
        Ok(Batch::new(writer, self.engine.clone()))
    }
}

impl Store {
    /// A batch, or for a dry run a draft.
    pub(crate) fn write_unless(&self, is_dry_run: bool) -> Result<Batch> {
        if is_dry_run { self.latest()?.draft() } else { self.write() }
    }

    /// As `write_unless`, with a snapshot of just what the batch starts from.
    pub(crate) fn write_beside_snapshot(&self, is_dry_run: bool) -> Result<(Batch, Snapshot)> {
        if is_dry_run {
            let snapshot = self.latest()?.settled()?;
            return Ok((snapshot.draft()?, snapshot));
        }
        self.upgrade()?;
        Ok((self.write()?, self.stored()?))
    }
}
