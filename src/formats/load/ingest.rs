//! Streams inputs into a store, parsing on one thread while another writes.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};

use super::input::{Format, Input};
use super::parse::{Settings, parse};
use crate::formats::catalogs::Told;
use crate::formats::message::{Facts, Message};
use crate::model::{Commit, Event, Node, Note, NoteCode, Time};
use crate::sql::Dialect;
use crate::store::{Batch, Store, validate_source};
use crate::{Cancel, Error, Result, words};
use foldhash::HashSet;

/// Loads files and streams, in bounded memory.
///
/// A small load is one commit, and a large one is several. Repeats are harmless, so after a failure
/// the whole load can be run again.
///
/// ```
/// use lineagedb::Store;
/// use lineagedb::formats::{Format, Ingest, Input};
///
/// let store = Store::in_memory()?;
/// let csv = "source,target,valid_from\norders,revenue,2026-03-01\n";
/// let done = Ingest::new(&store).run([Input::stream("edges", csv.as_bytes(), Format::Csv)])?;
/// assert_eq!(done.edges, 1);
/// # Ok::<(), lineagedb::Error>(())
/// ```
#[must_use = "nothing is loaded until it is run"]
pub struct Ingest<'a> {
    store: &'a Store,
    settings: Settings,
    on_progress: Box<dyn FnMut(&Progress) + Send + 'a>,
    on_reject: Box<dyn FnMut(&Error) + Send + 'a>,
    on_notice: Box<dyn FnMut(&str) + Send + 'a>,
    /// The jobs whose runs were loaded.
    jobs: HashSet<Node>,
    scripts: HashSet<Node>,
    cancel: Cancel,
}

/// How far a load has come.
#[derive(Clone, Debug, Default, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Progress {
    /// Events taken, and queries of logs.
    pub events: u64,
    /// Rows of edge lists taken.
    pub edges: u64,
    /// dbt manifests taken.
    pub manifests: u64,
    /// Scripts of SQL taken.
    pub scripts: u64,
    /// The projects of the manifests.
    pub projects: BTreeSet<String>,
    /// Bad parts of events that were left out, while the rest was taken.
    pub warnings: u64,
    /// Bad records passed over.
    pub rejected: u64,
    /// What is wrong with the first twenty of those.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rejects: Vec<String>,
    /// Events and snapshots that changed nothing, because they are dated before a [horizon](crate::Retention).
    pub expired: u64,
    /// Bytes read, before unpacking.
    pub bytes: u64,
    /// The latest commit of this load.
    #[serde(serialize_with = "Commit::serialize_id_of_some")]
    #[schemars(with = "Option<u64>")]
    pub commit: Option<Commit>,
    /// What its user may not expect: the first hundred such things, and at the end what naming rules would
    /// mend, and whether facts expired.
    pub notes: Vec<Note>,
}

/// A load that stopped, with how far it got. `?` turns it into an [`Error`] with the same message.
#[derive(Debug)]
pub struct IngestError(Box<(Error, Committed)>);

/// What a load had taken at its latest commit, and the place in the input.
#[derive(Clone, Debug, Default)]
struct Committed {
    progress: Progress,
    place: Option<(Arc<str>, u64)>,
}

/// A batch is committed when it has this many events, or rows. That bounds the time for which other
/// writers wait, and the work that a failure loses.
const BATCH_EVENTS: u64 = 100_000;
const BATCH_EDGES: u64 = 1_000_000;
/// How long facts from a stream may wait for more before they are committed.
const LINGER: Duration = Duration::from_secs(1);
const KEPT_NOTES: usize = 100;
const TICK: Duration = Duration::from_millis(100);

impl<'a> Ingest<'a> {
    /// A load into `store`, with the default settings.
    pub fn new(store: &'a Store) -> Self {
        let settings = Settings::default();
        Self {
            store,
            settings,
            on_progress: Box::new(|_| ()),
            on_reject: Box::new(|_| ()),
            on_notice: Box::new(|_| ()),
            jobs: HashSet::default(),
            scripts: HashSet::default(),
            cancel: Cancel::new(),
        }
    }

    /// Who owns the edges of edge lists; `edges` by default. Also names the project of manifests, and is the
    /// namespace of the jobs of scripts (`sql`) and of query logs (`queries`).
    pub fn source(mut self, name: impl Into<String>) -> Self {
        self.settings.source = Some(name.into());
        self
    }

    /// The namespace of nodes for which an edge list gives none; `default` by default. Manifests,
    /// scripts and query logs need one.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.settings.namespace = Some(namespace.into());
        self
    }

    /// Takes edge lists, which must then have no time columns, as snapshots: all of the source's
    /// edges from `time` on. A snapshot is held in memory whole. For manifests, it replaces
    /// `generated_at`. Scripts hold from then on, and from now by default.
    pub fn at(mut self, time: Time) -> Self {
        self.settings.at = Some(time);
        self
    }

    /// What separates the cells of a table. By default it is whichever of `,`, `;`, `|` and a tab splits the header.
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        self.settings.delimiter = Some(delimiter);
        self
    }

    /// The dialect of scripts and query logs. By default it is the one that the namespace names, or a generic one.
    pub fn dialect(mut self, name: impl Into<String>) -> Self {
        self.settings.sql.dialect = Some(name.into());
        self
    }

    /// The database of a table whose name in the SQL gives none.
    pub fn database(mut self, name: impl Into<String>) -> Self {
        self.settings.sql.database = Some(name.into());
        self
    }

    /// The schema of a table whose name in the SQL gives none.
    pub fn schema(mut self, name: impl Into<String>) -> Self {
        self.settings.sql.schema = Some(name.into());
        self
    }

    /// Passes over bad events and rows, and shows each to `on_reject`, instead of stopping.
    pub fn skip_invalid(mut self, on_reject: impl FnMut(&Error) + Send + 'a) -> Self {
        self.settings.skip_invalid = true;
        Self { on_reject: Box::new(on_reject), ..self }
    }

    /// Shares with other loads what is known of DataHub's runs, whose parts may come in any of them.
    #[cfg(feature = "http")]
    pub(crate) fn sharing(mut self, runs: &crate::formats::catalogs::datahub::Runs) -> Self {
        self.settings.runs = runs.clone();
        self
    }

    /// Lets `cancel` stop the load. What it has committed stays.
    pub fn cancel_on(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Calls `on_progress` now and then, on the thread that runs the load.
    pub fn on_progress(self, on_progress: impl FnMut(&Progress) + Send + 'a) -> Self {
        Self { on_progress: Box::new(on_progress), ..self }
    }

    /// Tells `on_notice` the text of each [note](Progress::notes), as it comes up.
    pub fn on_notice(self, on_notice: impl FnMut(&str) + Send + 'a) -> Self {
        Self { on_notice: Box::new(on_notice), ..self }
    }

    /// Loads the inputs, in order. When it returns, all of them are durable.
    ///
    /// # Errors
    ///
    /// At the first bad record, naming its file, line and field, or if the store cannot be written.
    pub fn run(mut self, inputs: impl IntoIterator<Item = Input>) -> Result<Progress, IngestError> {
        self.settings.now = Some(Time::now());
        let (inputs, settings): (Vec<_>, _) = (inputs.into_iter().collect(), self.settings.clone());
        let has_folder = inputs.iter().any(|input| input.path_in_folder.is_some());
        let may_pause = inputs.iter().any(|input| input.size().is_none());
        // Enough events or intervals can wait for parsing to go on during a commit. Other messages are too large to.
        let is_in_parts =
            |input: &Input| matches!(input.format, Format::OpenLineage | Format::Csv | Format::Tsv);
        let queued = if settings.at.is_none() && inputs.iter().all(is_in_parts) { 512 } else { 0 };
        let (sender, receiver) = crossbeam_channel::bounded(queued);
        let (bytes, mut committed) = (Arc::<AtomicU64>::default(), Committed::default());
        let counter = bytes.clone();
        // Never joined: after a failure it may be stuck in a read. It ends at its next send.
        let parser = std::thread::Builder::new().name("lineagedb-parse".into());
        let spawned =
            parser.spawn(move || _ = sender.send(Message::End(parse(inputs, &settings, &counter, &sender))));
        let outcome = spawned.map_err(|cause| Error::io("start a thread", cause));
        let outcome = outcome.and_then(|_| self.write(&receiver, &bytes, may_pause, &mut committed));
        let outcome = outcome.and_then(|mut progress| {
            self.missing_scripts(has_folder)?.into_iter().for_each(|note| self.note(note, &mut progress));
            Ok(progress)
        });
        outcome.map_err(|error| IngestError(Box::new((error, committed))))
    }

    fn write(
        &mut self,
        messages: &Receiver<Message>,
        bytes: &AtomicU64,
        may_pause: bool,
        committed: &mut Committed,
    ) -> Result<Progress> {
        self.settings.source.as_deref().map(validate_source).transpose()?;
        let (mut taken, mut open, mut ended) = (Committed::default(), None::<(Batch, Instant)>, false);
        let before = self.store.snapshot()?.graph.counts;
        Dialect::choose(self.settings.sql.dialect.as_deref())
            .1
            .into_iter()
            .for_each(|note| self.note(note, &mut taken.progress));
        while !ended {
            self.cancel.check()?;
            match messages.recv_timeout(TICK) {
                Ok(Message::Facts(facts, name, line)) => {
                    let (batch, _) = match &mut open {
                        Some(open) => open,
                        None => open.insert((self.store.write()?, Instant::now())),
                    };
                    self.apply(facts, batch, &mut taken.progress)?;
                    taken.place = Some((name, line));
                }
                Ok(Message::Reject(error)) => {
                    taken.progress.rejected += 1;
                    let is_listed = taken.progress.rejects.len() < Note::LISTED_WARNINGS;
                    taken.progress.rejects.extend(is_listed.then(|| error.to_string()));
                    (self.on_reject)(&error);
                }
                Ok(Message::Notice(note)) => self.note(note, &mut taken.progress),
                Ok(Message::End(outcome)) => ended = outcome.map(|()| true)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::io("parse the input", "the parser stopped"));
                }
            }
            taken.progress.bytes = bytes.load(Relaxed);
            let (now, then) = (&taken.progress, &committed.progress);
            // Each list of intervals that is written may touch every chunk, so a commit does not cut one short.
            let written = now.edges - open.as_ref().map_or(0, |(batch, _)| batch.waiting_edges());
            let full = now.events - then.events >= BATCH_EVENTS || written - then.edges >= BATCH_EDGES;
            if let Some((mut batch, _)) =
                open.take_if(|(_, since)| ended || full || may_pause && since.elapsed() >= LINGER)
            {
                self.read_scripts(&mut batch, &mut taken.progress)?;
                taken.progress.expired += batch.expired();
                taken.progress.commit = Some(batch.commit()?);
                *committed = taken.clone();
            }
            (self.on_progress)(&taken.progress);
        }
        let snapshot = self.store.snapshot()?;
        let jobs =
            self.jobs.iter().filter_map(|job| snapshot.id(job).transpose()).collect::<Result<Vec<_>>>()?;
        for note in snapshot
            .note_load(before, jobs.into_iter())?
            .into_iter()
            .chain(Note::expired(taken.progress.expired))
        {
            (self.on_notice)(&note.text);
            taken.progress.notes.push(note);
        }
        Ok(taken.progress)
    }

    fn note(&mut self, note: Note, progress: &mut Progress) {
        (self.on_notice)(&note.text);
        if progress.notes.len() < KEPT_NOTES {
            progress.notes.push(note);
        }
    }

    /// Notes the first doubt of each script, and how many more it has.
    fn read_scripts(&mut self, batch: &mut Batch, progress: &mut Progress) -> Result<()> {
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
        notes.sort();
        let more = notes.len().saturating_sub(Note::LISTED_WARNINGS);
        let rest =
            (more > 0).then(|| format!("There are doubts in {} too.", words::count(more, "other script")));
        for text in notes.into_iter().map(|it| it.1).take(Note::LISTED_WARNINGS).chain(rest) {
            self.note(Note::new(NoteCode::SqlUnknown, text), progress);
        }
        Ok(())
    }

    /// A folder need not have all of a source's scripts, so one that it lacks is not taken to be deleted.
    fn missing_scripts(&self, has_folder: bool) -> Result<Option<Note>> {
        let (namespace, time) = self.settings.scripts();
        let mut missing =
            if has_folder { self.store.snapshot()?.scripts(namespace, time)? } else { Vec::new() };
        missing.retain(|job| !self.scripts.contains(job));
        let (count, some) =
            (words::count(missing.len(), "script"), words::some(missing.iter().map(Node::name)));
        let text = format!(
            "This load lacks {count} loaded before, whose edges stay: {some}. `retire` those that are deleted."
        );
        Ok(missing.first().map(|_| Note::new(NoteCode::ScriptsMissing, text)))
    }

    /// A manifest under the wrong namespace joins up with nothing.
    fn note_new_namespace(&mut self, namespace: &String, progress: &mut Progress) -> Result<()> {
        let snapshot = self.store.snapshot()?;
        let (known, spelled) = (snapshot.namespaces(None)?, snapshot.naming()?.namespace(namespace));
        if !known.is_empty() && !known.contains(namespace) && !known.contains(&spelled) {
            let known = words::join(known);
            let text = format!(
                "{namespace:?} is a new namespace, so these tables join up with no others. The store has [{known}]."
            );
            self.note(Note::new(NoteCode::NewNamespace, text), progress);
        }
        Ok(())
    }

    fn apply(&mut self, facts: Facts, batch: &mut Batch, progress: &mut Progress) -> Result<()> {
        match facts {
            Facts::Events(events) => {
                progress.events += events.len() as u64;
                for job in events.iter().filter(|event| event.run_id().is_some()).map(Event::node) {
                    if !self.jobs.contains(job) {
                        self.jobs.insert(job.clone());
                    }
                }
                let room = Note::LISTED_WARNINGS.saturating_sub(progress.warnings as usize);
                progress.warnings += events.iter().map(|event| event.warnings.len() as u64).sum::<u64>();
                Note::parts_dropped(&events).take(room).for_each(|note| self.note(note, progress));
                batch.with_writer(|writer| events.iter().try_for_each(|event| writer.record(event)))
            }
            Facts::Intervals(source, edges) => {
                progress.edges += edges.len() as u64;
                batch.state(&source, |list| {
                    list.append(edges);
                    Ok(())
                })
            }
            Facts::Snapshot(source, time, edges, whole) => {
                progress.edges += edges.len() as u64;
                batch.with_writer(|writer| writer.declare(&source, time, &edges, whole))
            }
            Facts::DataHub(Told { mut events, declarations, patches }) => {
                progress.edges += declarations.iter().map(|it| it.added.len() as u64).sum::<u64>();
                batch.with_writer(|writer| {
                    declarations.iter().try_for_each(|it| writer.take_declaration(it))
                })?;
                if !patches.is_empty() {
                    let snapshot = batch.snapshot()?;
                    events.extend(
                        patches.into_iter().map(|it| it.applied(snapshot)).collect::<Result<Vec<_>>>()?,
                    );
                }
                self.apply(Facts::Events(events), batch, progress)
            }
            Facts::Script(job, time, text) => {
                if let Some(namespace) = text.namespace.as_ref().filter(|_| progress.scripts == 0) {
                    self.note_new_namespace(namespace, progress)?;
                }
                if !self.scripts.insert(job.clone()) {
                    let text = format!(
                        "Two scripts are named {}, and are one job. Load the folder that holds both.",
                        job.name()
                    );
                    self.note(Note::new(NoteCode::SqlUnknown, text), progress);
                }
                progress.scripts += 1;
                batch.with_writer(|writer| writer.add_script(&job, time, &text))
            }
            Facts::Manifest(manifest) => {
                if progress.manifests == 0 {
                    self.note_new_namespace(&manifest.namespace, progress)?;
                }
                progress.manifests += 1;
                if progress.projects.insert(manifest.project.clone()) {
                    batch
                        .snapshot()?
                        .note_overlap(&manifest)?
                        .into_iter()
                        .chain(manifest.notes.iter().cloned())
                        .for_each(|note| self.note(note, progress));
                }
                batch.record_manifest(&manifest)
            }
        }
    }
}

impl fmt::Debug for Ingest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.fmt(f)
    }
}

impl IngestError {
    /// What stopped the load.
    pub fn cause(&self) -> &Error {
        &self.0.0
    }

    /// What had been committed by then.
    pub fn committed(&self) -> &Progress {
        &self.0.1.progress
    }
}

impl fmt::Display for IngestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (cause, Committed { progress: Progress { events, edges, .. }, place }) = &*self.0;
        match place {
            None => write!(f, "{cause}\nNothing was committed.")?,
            Some((name, line)) => write!(
                f,
                "{cause}\n{events} events and {edges} edges were committed, up to line {line} of {name}, and nothing after."
            )?,
        }
        f.write_str(" It is safe to load everything again.")
    }
}

impl std::error::Error for IngestError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause())
    }
}

impl From<IngestError> for Error {
    fn from(error: IngestError) -> Self {
        Self::new(error.cause().kind(), error.to_string()).caused_by(error)
    }
}
