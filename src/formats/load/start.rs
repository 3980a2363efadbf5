//! The start of a load.
//!
//! A load has two threads. One [parses](super::parse) the inputs into messages, and the caller's own
//! [writes](super::write) those to the store.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::ingest::Ingest;
use super::input::{Format, Input};
use super::parse::parse;
use super::progress::{Committed, IngestError, Progress};
use super::write::Loader;
use crate::Error;
use crate::formats::message::Message;
use crate::model::Time;

impl Ingest<'_> {
    /// Loads the inputs, in order. When it returns, all of them are durable.
    ///
    /// # Errors
    ///
    /// At the first bad record, naming its file, line and field, or if the store cannot be written. Unless
    /// [that is allowed](Self::allow_empty), also if there are records and none is understood.
    pub fn run(mut self, inputs: impl IntoIterator<Item = Input>) -> Result<Progress, IngestError> {
        self.settings.now = Some(Time::now());
        let (inputs, settings): (Vec<_>, _) = (inputs.into_iter().collect(), self.settings.clone());
        let has_folder = inputs.iter().any(|input| input.path_in_folder.is_some());
        let may_pause = inputs.iter().any(|input| input.size().is_none());
        // A queue lets parsing go on during a commit. Only events and intervals come in parts small enough to queue.
        let is_in_parts =
            |input: &Input| matches!(input.format, Format::OpenLineage | Format::Csv | Format::Tsv);
        let queued = match inputs.iter().all(is_in_parts) && settings.at.is_none() {
            true if inputs.iter().any(|input| input.format == Format::OpenLineage) => 512,
            true => 32,
            false => 0,
        };
        let (sender, receiver) = crossbeam_channel::bounded(queued);
        let bytes = Arc::<AtomicU64>::default();
        let counter = bytes.clone();
        // Never joined: after a failure it may be stuck in a read. It ends at its next send.
        let parser = std::thread::Builder::new().name("lineagedb-parse".into());
        let spawned =
            parser.spawn(move || _ = sender.send(Message::End(parse(inputs, &settings, &counter, &sender))));
        if let Err(cause) = spawned {
            return Err(IngestError::new(Error::io("start a thread", cause), Committed::default()));
        }
        Loader::new(self).run(&receiver, &bytes, may_pause, has_folder)
    }
}
