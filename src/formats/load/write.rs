//! The thread of a load that writes to the store.
//!
//! A batch opens at the first facts after a commit. It is committed when it is full, when the inputs end, or after a
//! while if an input is a stream or another writer waits. A failure loses only the open batch, and says what came before.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use foldhash::HashSet;

use super::ingest::Ingest;
use super::parse::Settings;
use super::progress::{Committed, IngestError, Place, Progress};
use crate::formats::catalogs::{Told, datahub};
use crate::formats::message::{Facts, Message};
use crate::formats::query_log::replay;
use crate::model::{Event, Node, Note, NoteCode, Order};
use crate::sql::Dialect;
use crate::store::{Batch, Kinship, Store, validate_source};
use crate::{Error, Result, words};

/// A batch is committed when it has this many events, or rows. That bounds the work that a failure loses.
const BATCH_EVENTS: u64 = 100_000;
const BATCH_EDGES: u64 = 1_000_000;
/// How long facts from a stream may wait for more before they are committed.
const LINGER: Duration = Duration::from_secs(1);
/// How long a batch goes on when another writer waits.
const TURN: Duration = Duration::from_millis(250);
const KEPT_NOTES: usize = 100;
/// `doctor` lists the rest.
const LISTED_TIMES: usize = 3;
const TICK: Duration = Duration::from_millis(100);

pub(super) struct Loader<'a> {
    ingest: Ingest<'a>,
    /// What has been taken, committed or not, and where the last of it came from.
    progress: Progress,
    place: Option<Place>,
    committed: Committed,
    /// The jobs whose runs were loaded.
    jobs: HashSet<Node>,
    /// The jobs of the scripts that were loaded.
    scripts: HashSet<Node>,
    impossible_times: usize,
    kinship: Kinship,
    /// What the input in hand is loaded as.
    source: Option<String>,
}

impl<'a> Loader<'a> {
    pub fn new(ingest: Ingest<'a>) -> Self {
        Self {
            ingest,
            progress: Progress::default(),
            place: None,
            committed: Committed::default(),
            jobs: HashSet::default(),
            scripts: HashSet::default(),
            impossible_times: 0,
            kinship: Kinship::default(),
            source: None,
        }
    }

    /// `bytes` counts what the parser has read. `may_pause` says that an input is a stream, and `has_folder` that
    /// some are the scripts of a folder.
    pub fn run(
        mut self,
        messages: &Receiver<Message>,
        bytes: &AtomicU64,
        may_pause: bool,
        has_folder: bool,
    ) -> Result<Progress, IngestError> {
        match self.write(messages, bytes, may_pause, has_folder) {
            Ok(()) => Ok(self.progress),
            Err(cause) => Err(IngestError::new(cause, self.committed)),
        }
    }

    fn write(
        &mut self,
        messages: &Receiver<Message>,
        bytes: &AtomicU64,
        may_pause: bool,
        has_folder: bool,
    ) -> Result<()> {
        let store = self.ingest.store;
        if let Some(source) = &self.ingest.settings.source {
            validate_source(source)?;
        }
        let before = store.snapshot()?.graph.counts;
        if let (_, Some(note)) = Dialect::choose(self.ingest.settings.sql.dialect.as_deref()) {
            self.note(note);
        }
        let mut open = None::<(Batch, Instant)>;
        let mut ended = false;
        while !ended {
            self.ingest.cancel.check()?;
            match messages.recv_timeout(TICK) {
                Ok(Message::Facts(facts, name, line)) => {
                    let batch = opened(&mut open, store)?;
                    batch.set_source(self.source.as_deref())?;
                    self.apply(facts, batch)?;
                    self.place = Some((name, line));
                }
                Ok(Message::Ask(question)) => match &mut open {
                    Some((batch, _)) => question(batch.snapshot()?),
                    None => question(&store.snapshot()?),
                },
                Ok(Message::AskWriter(question)) => opened(&mut open, store)?.with_writer(|writer| {
                    question(writer);
                    Ok(())
                })?,
                Ok(Message::Source(source)) => self.source = source,
                Ok(Message::Reject(error)) => self.reject(&error),
                Ok(Message::Notice(note)) => self.note(note),
                Ok(Message::End(outcome)) => ended = outcome.map(|()| true)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::io("parse the input", "the parser stopped"));
                }
            }
            self.progress.bytes = bytes.load(Relaxed);
            if ended && has_folder {
                opened(&mut open, store)?;
            }
            let is_due = |(batch, since): &mut (Batch, Instant)| {
                let age = since.elapsed();
                ended
                    || self.is_full(batch)
                    || may_pause && age >= LINGER
                    || age >= TURN && batch.is_awaited()
            };
            if let Some((mut batch, _)) = open.take_if(is_due) {
                if ended && has_folder {
                    self.end_missing_scripts(&mut batch)?;
                }
                self.commit(batch)?;
            }
            (self.ingest.on_progress)(&self.progress);
        }
        let snapshot = store.snapshot()?;
        let jobs =
            self.jobs.iter().filter_map(|job| snapshot.id(job).transpose()).collect::<Result<Vec<_>>>()?;
        let notes = snapshot.note_load(before, jobs.into_iter())?;
        // These are kept however many came before.
        for note in notes.into_iter().chain(Note::expired(self.progress.expired)) {
            (self.ingest.on_notice)(&note.text);
            self.progress.notes.push(note);
        }
        Ok(())
    }

    fn is_full(&self, batch: &Batch) -> bool {
        let (now, then) = (&self.progress, &self.committed.progress);
        // Each list of intervals that is written may touch every chunk, so a commit does not cut one short.
        let written = now.edges - batch.waiting_edges();
        now.events - then.events >= BATCH_EVENTS || written - then.edges >= BATCH_EDGES
    }

    fn commit(&mut self, mut batch: Batch) -> Result<()> {
        self.read_scripts(&mut batch)?;
        self.progress.expired += batch.expired();
        self.progress.commit = Some(batch.commit()?);
        self.committed = Committed { progress: self.progress.clone(), place: self.place.clone() };
        Ok(())
    }

    fn apply(&mut self, facts: Facts, batch: &mut Batch) -> Result<()> {
        match facts {
            Facts::Events(events) => self.record(&events, batch),
            Facts::Logged(log, entries) => {
                batch.with_writer(|writer| entries.iter().try_for_each(|it| writer.keep_in_log(&log, it)))
            }
            Facts::Replay(log, changed) => replay(batch, &log, changed),
            Facts::Intervals(source, edges) => {
                self.progress.edges += edges.len() as u64;
                batch.state(&source, |list| {
                    list.append(edges);
                    Ok(())
                })
            }
            Facts::Properties(source, all) => batch.with_writer(|writer| writer.annotate(&source, &all)),
            Facts::Snapshot(source, time, edges, whole) => {
                if self.ingest.settings.source.is_none() && source == Settings::EDGES {
                    batch.check_same_list((&source, time), &edges, whole, &mut self.kinship)?;
                }
                self.progress.edges += edges.len() as u64;
                batch.with_writer(|writer| writer.declare(&source, time, &edges, whole))
            }
            Facts::DataHub(Told { mut events, declarations, fallbacks, restored, runs }) => {
                self.progress.edges += declarations.iter().map(|it| it.added.len() as u64).sum::<u64>();
                batch.with_writer(|writer| {
                    declarations.iter().try_for_each(|it| writer.take_declaration(it))
                })?;
                batch.with_writer(|writer| writer.restore(&restored))?;
                if !fallbacks.is_empty() {
                    let snapshot = batch.snapshot()?;
                    events.extend(
                        fallbacks.into_iter().map(|it| it.applied(snapshot)).collect::<Result<Vec<_>>>()?,
                    );
                }
                if !runs.is_empty() {
                    let (of_runs, lacks_jobs) = datahub::events_of(runs, batch)?;
                    events.extend(of_runs);
                    if lacks_jobs {
                        let text = "Some runs do not say which job they are of, and count only once they do.";
                        self.note(Note::new(NoteCode::NotRead, text));
                    }
                }
                self.record(&events, batch)
            }
            Facts::Script(job, time, text, folder) => {
                if self.ingest.settings.source.is_none() {
                    batch.check_same_script(&job, time, &text)?;
                }
                if self.progress.scripts == 0
                    && let Some(namespace) = &text.namespace
                {
                    self.note_new_namespace(namespace)?;
                }
                if !self.scripts.insert(job.clone()) {
                    let text = format!(
                        "Two scripts are named {}, and are one job. Load the folder that holds both.",
                        job.name()
                    );
                    self.note(Note::new(NoteCode::SqlUnknown, text));
                }
                self.progress.scripts += 1;
                batch.with_writer(|writer| writer.add_script(&job, time, &text, folder.as_deref()))
            }
            Facts::Manifest(manifest) => {
                // The manifests of one load are given as one history.
                if self.ingest.settings.source.is_none()
                    && !self.progress.projects.contains(&manifest.project)
                {
                    batch.check_same_environment(&manifest)?;
                }
                if self.progress.manifests == 0 {
                    self.note_new_namespace(&manifest.namespace)?;
                }
                self.progress.manifests += 1;
                self.progress.events += manifest.events.len() as u64;
                if self.progress.projects.insert(manifest.project.clone()) {
                    let overlap = batch.snapshot()?.note_overlap(&manifest)?;
                    for note in overlap.into_iter().chain(manifest.notes.iter().cloned()) {
                        self.note(note);
                    }
                }
                batch.record_manifest(&manifest)
            }
        }
    }

    fn record(&mut self, events: &[Event], batch: &mut Batch) -> Result<()> {
        self.progress.events += events.len() as u64;
        for job in events.iter().filter(|event| event.run_id().is_some()).map(Event::node) {
            if !self.jobs.contains(job) {
                self.jobs.insert(job.clone());
            }
        }
        let room = Note::LISTED_WARNINGS.saturating_sub(self.progress.warnings as usize);
        self.progress.warnings += events.iter().map(|event| event.warnings.len() as u64).sum::<u64>();
        Note::parts_dropped(events).take(room).for_each(|note| self.note(note));
        for note in Note::impossible_times(events).take(LISTED_TIMES - self.impossible_times) {
            self.impossible_times += 1;
            self.note(note);
        }
        batch.with_writer(|writer| events.iter().try_for_each(|event| writer.record(event)))
    }

    fn reject(&mut self, error: &Error) {
        self.progress.rejected += 1;
        if self.progress.rejects.len() < Note::LISTED_WARNINGS {
            self.progress.rejects.push(error.to_string());
        }
        (self.ingest.on_reject)(error);
    }

    fn note(&mut self, note: Note) {
        (self.ingest.on_notice)(&note.text);
        if self.progress.notes.len() < KEPT_NOTES {
            self.progress.notes.push(note);
        }
    }

    /// Notes the first doubt of each script, and how many more it has.
    fn read_scripts(&mut self, batch: &mut Batch) -> Result<()> {
        let doubted = batch.read_scripts()?.into_iter().filter(|((job, _), _)| self.scripts.contains(job));
        let mut notes = Vec::from_iter(doubted.filter_map(|((job, _), doubts)| {
            let first = doubts.iter().min_by_key(|it| it.kind)?;
            let more = if doubts.len() > 1 {
                format!(" `sql` lists {} more.", doubts.len() - 1)
            } else {
                String::new()
            };
            Some((first.kind, format!("In {}, at {first}.{more}", job.name())))
        }));
        notes.order();
        let more = notes.len().saturating_sub(Note::LISTED_WARNINGS);
        let rest =
            (more > 0).then(|| format!("There are doubts in {} too.", words::count(more, "other script")));
        for text in notes.into_iter().map(|it| it.1).take(Note::LISTED_WARNINGS).chain(rest) {
            self.note(Note::new(NoteCode::SqlUnknown, text));
        }
        Ok(())
    }

    /// A script that was refused is not missing.
    fn end_missing_scripts(&mut self, batch: &mut Batch) -> Result<()> {
        if self.progress.rejected > 0 {
            return Ok(());
        }
        let (namespace, time) = self.ingest.settings.scripts();
        let missing = batch.with_writer(|writer| writer.end_missing_scripts(namespace, time))?;
        if !missing.is_empty() {
            let count = words::count(missing.len(), "script");
            let text = format!(
                "The folder no longer has {count}, whose edges end: {}.",
                words::some(missing.iter())
            );
            self.note(Note::new(NoteCode::ScriptsMissing, text));
        }
        Ok(())
    }

    /// A manifest or a script under the wrong namespace joins up with nothing.
    fn note_new_namespace(&mut self, namespace: &String) -> Result<()> {
        let snapshot = self.ingest.store.snapshot()?;
        let known = snapshot.namespaces(None)?;
        let spelled = snapshot.naming()?.namespace(namespace);
        if !known.is_empty() && !known.contains(namespace) && !known.contains(&spelled) {
            let known = words::join(known);
            let text = format!(
                "{namespace:?} is a new namespace, so these tables join up with no others. The store has [{known}]."
            );
            self.note(Note::new(NoteCode::NewNamespace, text));
        }
        Ok(())
    }
}

/// The batch that is open, or a new one.
fn opened<'a>(open: &'a mut Option<(Batch, Instant)>, store: &Store) -> Result<&'a mut Batch> {
    match open {
        Some((batch, _)) => Ok(batch),
        None => Ok(&mut open.insert((store.write()?, Instant::now())).0),
    }
}
