//! Events that come one by one, and not in files.

#![allow(missing_docs, reason = "it is public only for the Python package")]

use schemars::JsonSchema;
use serde::Serialize;

use crate::{CommitId, Event, Journal, Note, Receipt, Result, Store};

/// Says that events are durable.
#[derive(Default, Serialize, JsonSchema)]
pub struct Recorded {
    /// The commit that has them. Nothing if they wait in the journal.
    pub commit: Option<CommitId>,
    /// How many events are dated before the horizon of compaction, and so are not kept as runs.
    pub expired: u64,
    /// How many bad parts of events were left out, while the rest was stored.
    pub warnings: u64,
    pub notes: Vec<Note>,
}

impl Recorded {
    /// Records events in one commit, which other threads' events may share.
    ///
    /// # Errors
    /// As for [`Store::record`].
    pub fn in_store(store: &Store, events: Vec<Event>) -> Result<Self> {
        let mut recorded = Self::of(&events);
        let Receipt { commit, expired, .. } = store.record(events)?;
        recorded.notes.extend(Note::expired(expired));
        Ok(Self { commit: Some(commit.id), expired, ..recorded })
    }

    /// Appends events to the journal of `store`.
    ///
    /// # Errors
    /// As for [`Journal::append`].
    pub fn in_journal(store: &Store, journal: &Journal, events: Vec<Event>) -> Result<Self> {
        let mut recorded = Self::of(&events);
        recorded.expired = store.snapshot()?.count_expired(&events)?;
        recorded.notes.extend(Note::expired(recorded.expired));
        journal.append(events).map(|()| recorded)
    }

    fn of(events: &[Event]) -> Self {
        let warnings = events.iter().map(|it| it.warnings().len() as u64).sum();
        Self {
            warnings,
            notes: Note::parts_dropped(events)
                .chain(Note::impossible_times(events))
                .take(Note::LISTED_WARNINGS)
                .collect(),
            ..Self::default()
        }
    }
}
