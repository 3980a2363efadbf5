//! The store as it stood at one moment.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::model::{Commit, Node, NodeId, Note, NoteCode};
use crate::storage::schema::{HABITS, Head, LOOK_ALIKES, NameKey, OBSERVATIONS, Observation};
use crate::storage::{Engine, Graph, Journal, LONG, Record};
use crate::{Naming, Result};

/// The store as it stood at one moment: a commit, and the events that were recorded since. Later writes never change
/// its answers.
///
/// Snapshots are cheap to take. While one lives, the file cannot reuse the space that later commits
/// free, so take one for each request rather than keeping one for hours. Clones share all that they have read.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) head: Head,
    pub(crate) graph: Graph,
    /// Keeps the file open.
    pub(crate) engine: Arc<Engine>,
    /// That of the head, unless the head's is the one for which recorded events wait.
    pub(crate) last_commit: Commit,
    /// How many of those it has.
    pub(crate) uncommitted: u64,
    /// Whether events that were recorded could not be stored, and no file says so.
    pub(crate) lacks_events: bool,
    /// Whether some nodes are named only by events that no commit has.
    pub(crate) has_new_nodes: bool,
    pub(crate) learnt: Arc<Learnt>,
}

/// What many questions ask of a snapshot, once one has.
#[derive(Default)]
pub(crate) struct Learnt {
    naming: OnceLock<Naming>,
    jobs_with_habits: OnceLock<BTreeSet<NodeId>>,
    may_have_doubts: OnceLock<bool>,
    /// Only a commit sets events aside.
    has_none_aside: OnceLock<()>,
}

impl Snapshot {
    pub(crate) fn new(head: Head, graph: Graph, engine: Arc<Engine>) -> Self {
        Self {
            head,
            graph,
            engine,
            last_commit: head.commit.into(),
            uncommitted: 0,
            lacks_events: false,
            has_new_nodes: false,
            learnt: Arc::default(),
        }
    }

    /// False only for a plain graph of tables in one namespace, where no possible edge can be.
    pub(crate) fn may_have_doubts(&self) -> Result<bool> {
        if let Some(&known) = self.learnt.may_have_doubts.get() {
            return Ok(known);
        }
        let txn = &self.graph.txn;
        let may_have = self.head.has_namespaces
            || self.head.commit.columns > 0
            || self.head.commit.relations_version > 0
            || !self.naming()?.has_standard()
            || OBSERVATIONS.open(txn).first(Observation::MIN, |_| true)?.is_some()
            || LOOK_ALIKES.open(txn).first(NameKey::MIN, |key| key.hash < LONG)?.is_some();
        Ok(*self.learnt.may_have_doubts.get_or_init(|| may_have))
    }
}

/// A note if events of the journal could not be stored.
pub(crate) fn note_set_aside(snapshot: &Snapshot) -> Option<Note> {
    if snapshot.head.file.journal.is_none() || snapshot.learnt.has_none_aside.get().is_some() {
        return None;
    }
    let file = snapshot.engine.path.as_deref().map(Journal::aside_path);
    if !snapshot.lacks_events && !file.as_ref().is_some_and(|it| it.exists()) {
        snapshot.learnt.has_none_aside.get_or_init(|| ());
        return None;
    }
    let mut text =
        String::from("Events that were acknowledged could not be stored, and this answer lacks them.");
    if let Some(name) = file.as_ref().and_then(|it| it.file_name()) {
        text += &format!(
            " They are set aside in {}, beside the store. Load that file to see why, and remove it when they are mended.",
            name.display()
        );
    }
    Some(Note::new(NoteCode::SetAside, text))
}

pub(crate) fn naming(snapshot: &Snapshot) -> Result<&Naming> {
    if let Some(naming) = snapshot.learnt.naming.get() {
        return Ok(naming);
    }
    let naming = snapshot.engine.naming.read(&snapshot.graph.txn, &snapshot.head)?;
    Ok(snapshot.learnt.naming.get_or_init(|| naming))
}

pub(crate) fn jobs_with_habits(snapshot: &Snapshot) -> Result<&BTreeSet<NodeId>> {
    if let Some(jobs) = snapshot.learnt.jobs_with_habits.get() {
        return Ok(jobs);
    }
    let mut jobs =
        HABITS.open(&snapshot.graph.txn).all().map(|row| Ok(row?.job)).collect::<Result<BTreeSet<_>>>()?;
    jobs.retain(|&job| snapshot.graph.shows(job));
    Ok(snapshot.learnt.jobs_with_habits.get_or_init(|| jobs))
}

pub(crate) fn node(snapshot: &Snapshot, id: NodeId) -> Result<Node> {
    let pinned = snapshot.graph.pin();
    Ok(pinned.name(pinned.resolve(id)?)?.to_node())
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("commit", &self.last_commit.id).finish_non_exhaustive()
    }
}
