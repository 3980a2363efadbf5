//! The store as it stood after one commit.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::model::{Commit, Interval, Node, NodeId, NodeRef, Note, NoteCode, Time};
use crate::storage::schema::Head;
use crate::storage::{Access, Engine, Graph, JournalFile};
use crate::{Naming, Result};

/// The store as it stood after one commit. Later commits never change its answers.
///
/// Snapshots are cheap to take. While one lives, the file cannot reuse the space that later commits
/// free, so take one for each request rather than keeping one for hours.
pub struct Snapshot {
    pub(crate) head: Head,
    pub(crate) graph: Graph,
    /// Keeps the file open.
    pub(crate) engine: Arc<Engine>,
    naming: OnceLock<Naming>,
}

impl Snapshot {
    pub(crate) fn new(head: Head, graph: Graph, engine: Arc<Engine>) -> Self {
        Self { head, graph, engine, naming: OnceLock::new() }
    }

    /// The last commit that this snapshot includes.
    pub fn commit(&self) -> Commit {
        self.head.commit.into()
    }

    /// The time before which history is [forgotten](crate::Retention::forget_before), if any is.
    pub fn forgotten_before(&self) -> Option<Time> {
        Interval::since(self.head.forgotten).start()
    }

    /// A note if the journal has events that this lacks, or cannot be read.
    pub(crate) fn note_journal(&self) -> Option<Note> {
        if self.graph.known_at.is_some() {
            return None;
        }
        let lines = self.engine.journal.as_ref()?.peek(Access::Read).transpose()?;
        let place = self.head.file.journal.unwrap_or_default();
        let text = "Events that were acknowledged wait in the journal, and this answer lacks them. A running server commits \
                    them when the store is free. Otherwise the next command that writes does.";
        lines
            .and_then(|it| it.has_more_than(place))
            .unwrap_or(true)
            .then(|| Note::new(NoteCode::Journaled, text))
    }

    /// A note if a drain of the journal has set events aside.
    pub(crate) fn note_set_aside(&self) -> Option<Note> {
        self.head.file.journal?;
        let path = JournalFile::aside_path(self.engine.path.as_ref()?);
        let name = path.file_name().filter(|_| path.exists())?.display();
        let text = format!(
            "Events that were acknowledged could not be stored, and this answer lacks them. They are in {name}, \
             beside the store. Load that file to see why, and remove it when they are mended."
        );
        Some(Note::new(NoteCode::SetAside, text))
    }

    /// How many of these events would change nothing, because they are dated before a horizon.
    #[cfg(feature = "_operations")]
    pub(crate) fn count_expired(&self, events: &[crate::Event]) -> Result<u64> {
        let horizons = crate::storage::Horizons::read(&self.graph.txn, &self.head)?;
        Ok(events.iter().filter(|event| horizons.have_passed(event)).count() as u64)
    }

    /// The naming rules. See [`Batch::set_naming`](crate::Batch::set_naming).
    pub fn naming(&self) -> Result<&Naming> {
        match self.naming.get() {
            Some(naming) => Ok(naming),
            None => self
                .engine
                .naming
                .read(&self.graph.txn, &self.head)
                .map(|read| self.naming.get_or_init(|| read)),
        }
    }

    /// The id of the node with exactly this name or alias, if the store has it. A column is found under
    /// any name of its dataset, and either under any name that the naming rules make its own.
    pub fn id<'a>(&self, node: impl Into<NodeRef<'a>>) -> Result<Option<NodeId>> {
        let (node, pinned) = (node.into(), self.graph.pin());
        match pinned.listed_id(node)? {
            Some(id) if !self.is_left_over(&pinned, id)? => Ok(Some(id)),
            _ => self.id_by_rules(node),
        }
    }

    /// The node with this id, by the name under which it is listed.
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if this snapshot has no such id.
    pub fn node(&self, id: NodeId) -> Result<Node> {
        let pinned = self.graph.pin();
        Ok(pinned.name(pinned.resolve(id)?)?.to_node())
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("commit", &self.head.commit.id).finish_non_exhaustive()
    }
}
