//! The store as it stood after one commit.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::model::{Node, NodeId, Note, NoteCode};
use crate::storage::schema::{HABITS, Head};
use crate::storage::schema::{LOOK_ALIKES, NameKey, OBSERVATIONS, Observation};
use crate::storage::{Access, Engine, Graph, JournalFile};
use crate::storage::{LONG, Record};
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
    jobs_with_habits: OnceLock<BTreeSet<NodeId>>,
    may_have_doubts: OnceLock<bool>,
}

impl Snapshot {
    pub(crate) fn new(head: Head, graph: Graph, engine: Arc<Engine>) -> Self {
        Self {
            head,
            graph,
            engine,
            naming: OnceLock::new(),
            jobs_with_habits: OnceLock::new(),
            may_have_doubts: OnceLock::new(),
        }
    }

    /// False only for a plain graph of tables in one namespace, where no possible edge can be.
    pub(crate) fn may_have_doubts(&self) -> Result<bool> {
        if let Some(&known) = self.may_have_doubts.get() {
            return Ok(known);
        }
        let txn = &self.graph.txn;
        let may_have = self.head.has_namespaces
            || self.head.commit.columns > 0
            || self.head.commit.relations_version > 0
            || !self.naming()?.has_standard()
            || OBSERVATIONS.open(txn).first(Observation::MIN, |_| true)?.is_some()
            || LOOK_ALIKES.open(txn).first(NameKey::MIN, |key| key.hash < LONG)?.is_some();
        Ok(*self.may_have_doubts.get_or_init(|| may_have))
    }
}

/// A note if the journal has events that this lacks, or cannot be read.
pub(crate) fn note_journal(snapshot: &Snapshot) -> Option<Note> {
    if snapshot.graph.known_at.is_some() {
        return None;
    }
    let lines = snapshot.engine.journal.as_ref()?.peek(Access::Read).transpose()?;
    let place = snapshot.head.file.journal.unwrap_or_default();
    let text = "Events that were acknowledged wait in the journal, and this answer lacks them. A running server commits \
                them when the store is free. Otherwise the next command that writes does.";
    lines.and_then(|it| it.has_more_than(place)).unwrap_or(true).then(|| Note::new(NoteCode::Journaled, text))
}

/// A note if a drain of the journal has set events aside.
pub(crate) fn note_set_aside(snapshot: &Snapshot) -> Option<Note> {
    snapshot.head.file.journal?;
    let path = JournalFile::aside_path(snapshot.engine.path.as_ref()?);
    let name = path.file_name().filter(|_| path.exists())?.display();
    let text = format!(
        "Events that were acknowledged could not be stored, and this answer lacks them. They are in {name}, \
         beside the store. Load that file to see why, and remove it when they are mended."
    );
    Some(Note::new(NoteCode::SetAside, text))
}

/// How many of these events would not be kept, because they are dated before a horizon.
#[cfg(feature = "_operations")]
pub(crate) fn count_expired(snapshot: &Snapshot, events: &[crate::Event]) -> Result<u64> {
    let horizons = crate::storage::Horizons::read(&snapshot.graph.txn, &snapshot.head)?;
    Ok(events.iter().filter(|event| horizons.have_passed(event)).count() as u64)
}

pub(crate) fn naming(snapshot: &Snapshot) -> Result<&Naming> {
    match snapshot.naming.get() {
        Some(naming) => Ok(naming),
        None => snapshot
            .engine
            .naming
            .read(&snapshot.graph.txn, &snapshot.head)
            .map(|read| snapshot.naming.get_or_init(|| read)),
    }
}

pub(crate) fn jobs_with_habits(snapshot: &Snapshot) -> Result<&BTreeSet<NodeId>> {
    if let Some(jobs) = snapshot.jobs_with_habits.get() {
        return Ok(jobs);
    }
    let jobs = HABITS.open(&snapshot.graph.txn).all().map(|row| Ok(row?.job)).collect::<Result<_>>()?;
    Ok(snapshot.jobs_with_habits.get_or_init(|| jobs))
}

pub(crate) fn node(snapshot: &Snapshot, id: NodeId) -> Result<Node> {
    let pinned = snapshot.graph.pin();
    Ok(pinned.name(pinned.resolve(id)?)?.to_node())
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("commit", &self.head.commit.id).finish_non_exhaustive()
    }
}
