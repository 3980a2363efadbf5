//! What the parsing thread hands to the writing one.

use std::sync::Arc;

use crossbeam_channel::Sender;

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
    Intervals(EdgeList),
    Manifest(Manifest),
    /// A script's job, and the time from which the text holds.
    Script(Node, Time, SqlText),
    /// With whether no row of it was skipped.
    Snapshot(Time, EdgeList, bool),
}

/// A parser's way out, for one input.
pub(super) struct Outbox<'a> {
    pub sender: &'a Sender<Message>,
    pub name: Arc<str>,
    pub skip_invalid: bool,
}

impl Outbox<'_> {
    fn post(&self, message: Message) -> Result<()> {
        self.sender.send(message).map_err(|_| Error::invalid("the writer has stopped"))
    }

    pub fn send(&self, facts: Facts, line: u64) -> Result<()> {
        self.post(Message::Facts(facts, self.name.clone(), line))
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
        if self.skip_invalid { self.post(Message::Reject(error)) } else { Err(error) }
    }

    pub fn unreadable(&self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        Error::io(format!("read {}", self.name), cause)
    }
}
