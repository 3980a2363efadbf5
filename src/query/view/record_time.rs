//! The store as it stood after an earlier commit.

use super::snapshot::Snapshot;
use crate::model::{Commit, CommitId, Time};
use crate::storage::schema::{COMMITS, CommitRow, Head};
use crate::storage::{Record, Table};
use crate::{Error, ErrorKind, Result};

impl Snapshot {
    /// The graph as it stood after `commit`. Later facts never change its answers.
    ///
    /// It decodes blocks of its own, so keep it for as long as you have questions for it.
    ///
    /// ```
    /// use lineagedb::{Edge, Interval, Node, Store};
    ///
    /// let store = Store::in_memory()?;
    /// for target in ["revenue", "export"] {
    ///     let mut batch = store.write()?;
    ///     let edge = Edge::new(Node::dataset("db", "orders"), Node::dataset("db", target));
    ///     batch.claim("edges", &edge, Interval::ALWAYS)?;
    ///     batch.commit()?;
    /// }
    /// let then = store.snapshot()?.known_at(1.into())?;
    /// assert_eq!(then.now().downstream(then.find("orders")?).run()?.len(), 1);
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound) if the commit is later than this snapshot, and
    /// [`Compacted`](ErrorKind::Compacted) if it is forgotten.
    pub fn known_at(&self, commit: CommitId) -> Result<Self> {
        let latest = self.head.commit.id;
        if commit > latest {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("there is no commit {commit}; the latest is {latest}"),
            ));
        }
        if commit < self.head.first_commit {
            return Err(self.forgotten());
        }
        let commit = self.commit_row(&mut COMMITS.open(&self.graph.txn), commit)?;
        Ok(Self::new(Head { commit, ..self.head }, self.graph.known_at(&commit), self.engine.clone()))
    }

    /// The last commit made by `time`. Before the first, that is commit 0: the empty store.
    pub fn commit_at(&self, time: Time) -> Result<CommitId> {
        let mut commits = COMMITS.open(&self.graph.txn);
        let (mut made, mut not_made) = (self.head.first_commit.0, self.head.commit.id.0 + 1);
        if made > 0 && self.commit_row(&mut commits, CommitId(made))?.time > time {
            return Err(self.forgotten());
        }
        while not_made - made > 1 {
            let middle = made.midpoint(not_made);
            if self.commit_row(&mut commits, CommitId(middle))?.time <= time {
                made = middle
            } else {
                not_made = middle
            }
        }
        Ok(CommitId(made))
    }

    /// Up to `limit` commits, from this snapshot's backwards. To go on, ask the snapshot
    /// [`known_at`](Self::known_at) an earlier one.
    pub fn log(&self, limit: usize) -> Result<Vec<Commit>> {
        let mut commits = COMMITS.open(&self.graph.txn);
        let ids = (self.head.first_commit.0.max(1)..=self.head.commit.id.0).rev().take(limit);
        ids.map(|id| Ok(self.commit_row(&mut commits, CommitId(id))?.into())).collect()
    }

    fn forgotten(&self) -> Error {
        let Head { forgotten, first_commit, .. } = self.head;
        let message = format!(
            "what the store knew before {forgotten} is forgotten; the first commit is {first_commit}"
        );
        Error::new(ErrorKind::Compacted, message)
    }

    fn commit_row(&self, commits: &mut Table<CommitRow>, id: CommitId) -> Result<CommitRow> {
        // The commit of a batch that is still open is not in the table.
        if id == self.head.commit.id {
            return Ok(self.head.commit);
        }
        commits
            .first(CommitRow { id, ..CommitRow::MIN }, |row| row.id == id)?
            .ok_or_else(|| Error::damaged("a commit is missing"))
    }
}
