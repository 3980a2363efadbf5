//! Single questions to a store that has not changed since the last.
//!
//! To begin and end a transaction takes several locks on the file, and longer than a small question does. To keep one
//! open would keep the file from reusing its pages. So a handle keeps only what it learnt from the last, and the header
//! that the file had then. While that stays and the journal is empty, a question that finds all it needs among the
//! decoded blocks begins none.

use std::sync::Arc;

use super::handle::Store;
use crate::Result;
use crate::query::{Learnt, Snapshot};
use crate::storage::Header;
use crate::storage::schema::{FORMAT, Head};

pub(super) struct LastAsked {
    header: Arc<Header>,
    head: Head,
    learnt: Arc<Learnt>,
}

impl Store {
    /// Asks one `question` of the store as it stands. It is asked again if a commit comes between.
    #[doc(hidden)]
    pub fn ask<T>(&self, question: impl Fn(&Snapshot) -> Result<T>) -> Result<T> {
        if let Some(snapshot) = self.unchanged()? {
            let answer = question(&snapshot);
            if !snapshot.graph.txn.is_overtaken() {
                return answer;
            }
        }
        let header = self.engine.settled_header();
        let snapshot = self.latest()?;
        // A file that is moving may lose its name, and keep its header.
        let Head { derived_as, is_open, file, .. } = snapshot.head;
        let is_stored = derived_as == FORMAT && !is_open && !file.moving;
        *self.shared.last_asked.write() = match header {
            Some(header) if is_stored => Some(LastAsked {
                header: Arc::new(header),
                head: snapshot.head,
                learnt: snapshot.learnt.clone(),
            }),
            _ => None,
        };
        question(&snapshot)
    }

    fn unchanged(&self) -> Result<Option<Snapshot>> {
        let last = self.shared.last_asked.read();
        let Some(LastAsked { header, head, learnt }) = &*last else { return Ok(None) };
        // Looked at first, since a fold commits before it removes the journal.
        if !self.engine.journal.is_empty()? {
            return Ok(None);
        }
        let graph = self.engine.read_unchanged(header).and_then(|txn| self.cache.unchanged(txn, head));
        Ok(graph.map(|graph| Snapshot {
            learnt: learnt.clone(),
            ..Snapshot::new(*head, graph, self.engine.clone())
        }))
    }
}
