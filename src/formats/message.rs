//! What the parsing thread hands to the writing one.

use std::cell::Cell;
use std::sync::Arc;

use crossbeam_channel::Sender;

use super::catalogs::Told;
use crate::facets::SqlText;
use crate::model::{Event, Manifest, Node, Note, NoteCode, Time};
use crate::write::EdgeList;
use crate::{Error, Result};

pub(super) enum Message {
    /// Facts, with the input and the last line that they come from.
    Facts(Facts, Arc<str>, u64),
    /// A record that was passed over.
    Reject(Error),
    /// Something that the user may not expect.
    Notice(Note),
    /// The end of the input, or what ended it early.
    End(Result<()>),
}

pub(super) enum Facts {
    Events(Vec<Event>),
    /// With the source that states them.
    Intervals(String, EdgeList),
    DataHub(Told),
    Manifest(Manifest),
    /// A script's job, and the time from which the text holds.
    Script(Node, Time, SqlText),
    /// With its source, and whether no row of it was skipped.
    Snapshot(String, Time, EdgeList, bool),
}

/// The refusal of `at` for records that each say when they happened.
pub(super) fn have_own_times(records: &str) -> Error {
    Error::invalid(format!("{records} have their own times; leave out `at`"))
}

/// A parser's way out, for one input.
pub(super) struct Outbox<'a> {
    pub sender: &'a Sender<Message>,
    pub name: Arc<str>,
    pub skip_invalid: bool,
    /// Whether a bad record has been passed over.
    pub has_gaps: Cell<bool>,
}

impl Outbox<'_> {
    fn post(&self, message: Message) -> Result<()> {
        self.sender.send(message).map_err(|_| Error::invalid("the writer has stopped"))
    }

    pub fn send(&self, facts: Facts, line: u64) -> Result<()> {
        self.post(Message::Facts(facts, self.name.clone(), line))
    }

    /// Sends the events that wait, if there are any.
    pub fn send_events(&self, waiting: &mut Vec<Event>, line: u64) -> Result<()> {
        if waiting.is_empty() { Ok(()) } else { self.send(Facts::Events(std::mem::take(waiting)), line) }
    }

    pub fn notice(&self, message: String) -> Result<()> {
        self.note(Note::new(NoteCode::NotRead, message))
    }

    pub fn note(&self, note: Note) -> Result<()> {
        self.post(Message::Notice(note))
    }

    /// `error`, with the place of its cause.
    pub fn locate(&self, error: Error, line: u64) -> Error {
        error.within(format!("{}, line {line}", self.name))
    }

    /// Passes over a bad record if that was asked for, and otherwise fails with it.
    pub fn reject(&self, error: Error, line: u64) -> Result<()> {
        self.pass_over(self.locate(error, line))
    }

    /// As `reject`, for an error that says where it is.
    pub fn pass_over(&self, error: Error) -> Result<()> {
        self.has_gaps.set(true);
        if self.skip_invalid { self.post(Message::Reject(error)) } else { Err(error) }
    }

    pub fn unreadable(&self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        Error::io(format!("read {}", self.name), cause)
    }
}
