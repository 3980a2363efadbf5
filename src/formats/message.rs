//! What the parsing thread hands to the writing one.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use crossbeam_channel::Sender;

use super::catalogs::Told;
use crate::facets::SqlText;
use crate::model::{Annotation, Event, Interval, Manifest, Node, Note, NoteCode, Time};
use crate::write::{EdgeList, Log, LogEntry, Writer};
use crate::{Error, Result, Snapshot};

pub(super) enum Message {
    /// Facts, with the input and the last line that they come from.
    Facts(Facts, Arc<str>, u64),
    /// A question to the store, as it is with all that came before.
    Ask(Box<dyn FnOnce(&Snapshot) + Send>),
    /// The same to the batch itself.
    AskWriter(Box<dyn FnOnce(&mut Writer) + Send>),
    /// What the facts that follow are loaded as.
    Source(Option<String>),
    /// A record that was passed over.
    Reject(Error),
    /// Something that the user may not expect.
    Notice(Note),
    /// The end of the input, or what ended it early.
    End(Result<()>),
}

pub(super) enum Facts {
    Events(Vec<Event>),
    /// What a log of queries has besides its runs.
    Logged(Log, Vec<LogEntry>),
    /// The times of a part of a log that has not come after all the others.
    Replay(Log, Interval),
    /// With the source that states them.
    Intervals(String, EdgeList),
    /// With their source.
    Properties(String, Vec<Annotation>),
    DataHub(Told),
    Manifest(Box<Manifest>),
    /// A script's job, the time from which the text holds, and the folder that it was found in.
    Script(Node, Time, Box<SqlText>, Option<String>),
    /// With its source, and whether it ends the edges that it lacks.
    Snapshot(String, Time, EdgeList, bool),
}

/// The refusal of `at` for records that each say when they happened.
pub(super) fn have_own_times(records: &str) -> Error {
    Error::invalid(format!("{records} have their own times; leave out `at`"))
}

/// The refusal of a whole graph that has nothing in it, which is what a failed export leaves.
pub(super) fn would_end_all(emptiness: &str, owner: &str) -> Error {
    Error::invalid(format!(
        "{emptiness}, so it would end every edge of {owner:?}; if that is meant, load it with `allow_empty`"
    ))
}

/// The parser's way out, for all the inputs of a load.
pub(super) struct Outbox<'a> {
    sender: &'a Sender<Message>,
    /// That of the input in hand.
    pub name: Arc<str>,
    skip_invalid: bool,
    allow_empty: bool,
    /// Whether something that may be data has been passed over.
    has_gaps: Cell<bool>,
    is_any_understood: Cell<bool>,
    /// What is wrong with the first record that was not understood.
    first_unread: RefCell<Option<Error>>,
    /// The last part of each source's snapshot. Only the end of the load shows whether it may end edges.
    last_parts: RefCell<BTreeMap<String, Part>>,
}

/// What one input has of a snapshot.
struct Part {
    time: Time,
    edges: EdgeList,
    name: Arc<str>,
    line: u64,
}

impl<'a> Outbox<'a> {
    pub fn new(sender: &'a Sender<Message>, skip_invalid: bool, allow_empty: bool) -> Self {
        Self {
            sender,
            name: "".into(),
            skip_invalid,
            allow_empty,
            has_gaps: Cell::default(),
            is_any_understood: Cell::default(),
            first_unread: RefCell::default(),
            last_parts: RefCell::default(),
        }
    }

    fn post(&self, message: Message) -> Result<()> {
        self.sender.send(message).map_err(|_| Error::invalid("the writer has stopped"))
    }

    pub fn send(&self, facts: Facts, line: u64) -> Result<()> {
        self.understood();
        self.send_as_is(facts, line)
    }

    /// As [`send`](Self::send), for facts that are no sign that their record was understood.
    pub fn send_as_is(&self, facts: Facts, line: u64) -> Result<()> {
        self.post(Message::Facts(facts, self.name.clone(), line))
    }

    /// Takes this input's edges as a part of all that `source` has from `time` on.
    pub fn send_snapshot(&self, source: &str, time: Time, edges: EdgeList, line: u64) -> Result<()> {
        if edges.len() == 0 && self.has_gaps.get() {
            return Ok(());
        } else if edges.len() == 0 && !self.allow_empty {
            return self.reject(would_end_all("the snapshot has no rows", source), line);
        }
        self.understood();
        let part = Part { time, edges, name: self.name.clone(), line };
        let earlier = self.last_parts.borrow_mut().insert(source.into(), part);
        earlier.map_or(Ok(()), |part| self.send_part(source.into(), part, false))
    }

    fn send_part(&self, source: String, part: Part, ends_others: bool) -> Result<()> {
        let facts = Facts::Snapshot(source, part.time, part.edges, ends_others);
        self.post(Message::Facts(facts, part.name, part.line))
    }

    /// Ends a load whose inputs have all been read.
    pub fn finish(self) -> Result<()> {
        if let Some(error) = self.first_unread.take()
            && !self.is_any_understood.get()
            && !self.allow_empty
        {
            return Err(error.within("no record was understood; the first"));
        }
        let mut parts = self.last_parts.take().into_iter();
        parts.try_for_each(|(source, part)| self.send_part(source, part, !self.has_gaps.get()))
    }

    /// Counts a record that was understood, even if it has no lineage to give.
    pub fn understood(&self) {
        self.is_any_understood.set(true);
    }

    pub fn is_any_understood(&self) -> bool {
        self.is_any_understood.get()
    }

    /// Counts a record that is not bad, but of which nothing could be made.
    pub fn not_understood(&self, why: &str, line: u64) {
        self.first_unread.borrow_mut().get_or_insert_with(|| self.locate(Error::invalid(why), line));
    }

    /// Keeps the snapshots of this load from ending edges.
    pub fn leave_gap(&self) {
        self.has_gaps.set(true);
    }

    /// Sends the events that wait, if there are any.
    pub fn send_events(&self, waiting: &mut Vec<Event>, line: u64) -> Result<()> {
        if waiting.is_empty() { Ok(()) } else { self.send(Facts::Events(std::mem::take(waiting)), line) }
    }

    /// Waits for all that has been sent to be taken in.
    pub fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&Snapshot) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, answer) = crossbeam_channel::bounded(1);
        self.post(Message::Ask(Box::new(move |snapshot| _ = sender.send(question(snapshot)))))?;
        answer.recv().map_err(|_| Error::invalid("the writer has stopped"))?
    }

    /// As [`ask`](Self::ask), for what only a writer reads.
    pub fn ask_writer<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Writer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, answer) = crossbeam_channel::bounded(1);
        self.post(Message::AskWriter(Box::new(move |writer| _ = sender.send(question(writer)))))?;
        answer.recv().map_err(|_| Error::invalid("the writer has stopped"))?
    }

    pub fn name_source(&self, source: Option<String>) -> Result<()> {
        self.post(Message::Source(source))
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
        self.leave_gap();
        self.first_unread.borrow_mut().get_or_insert_with(|| error.clone());
        if self.skip_invalid { self.post(Message::Reject(error)) } else { Err(error) }
    }

    pub fn unreadable(&self, cause: std::io::Error) -> Error {
        Error::unreadable(&self.name, cause)
    }
}
