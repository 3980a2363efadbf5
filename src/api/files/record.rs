//! Events that come one by one, and not in files.

#![allow(missing_docs, reason = "it is public only for the Python package")]

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{CommitId, Note};
use crate::{Event, Result, Store};

/// Says that events are durable.
#[derive(Default, Serialize, JsonSchema)]
pub struct Recorded {
    /// A commit that has them, if one was asked for.
    pub commit: Option<CommitId>,
    /// How many events are dated before the horizon of compaction, and so are not kept as runs.
    pub expired: u64,
    /// How many bad parts of events were left out, while the rest was stored.
    pub warnings: u64,
    pub notes: Vec<Note>,
}

/// Commits what was recorded, unless another writer has the store. For a handle that is closed while its answers live on.
pub fn finish_recording(store: &Store) {
    store.fold_if_free(std::time::Duration::ZERO).ok();
}

impl Recorded {
    /// Records events, and if it `commits`, waits for a commit that has them.
    ///
    /// # Errors
    /// As for [`Store::record`] and [`Store::fold`].
    pub fn in_store(store: &Store, events: Vec<Event>, commits: bool) -> Result<Self> {
        let warnings = events.iter().map(|it| it.warnings().len() as u64).sum();
        let notes = Note::parts_dropped(&events).chain(Note::impossible_times(&events));
        let mut notes = Vec::from_iter(notes.take(Note::LISTED_WARNINGS));
        let expired = store.record(events)?.expired;
        notes.extend(Note::expired(expired));
        let commit = commits.then(|| store.fold()).transpose()?.map(|it| it.id);
        Ok(Self { commit, expired, warnings, notes })
    }
}
