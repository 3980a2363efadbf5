//! The settings of a load.

use std::fmt;

use super::parse::Settings;
use super::progress::Progress;
use crate::model::Time;
use crate::store::Store;
use crate::{Cancel, Error};

/// Loads files and streams, in bounded memory.
///
/// A small load is one commit. A large one is several, between which other writers have their turn. Repeats are harmless, so after a failure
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
    pub(super) store: &'a Store,
    pub(super) settings: Settings,
    pub(super) on_progress: Box<dyn FnMut(&Progress) + Send + 'a>,
    pub(super) on_reject: Box<dyn FnMut(&Error) + Send + 'a>,
    pub(super) on_notice: Box<dyn FnMut(&str) + Send + 'a>,
    pub(super) cancel: Cancel,
}

impl<'a> Ingest<'a> {
    /// A load into `store`, with the default settings.
    pub fn new(store: &'a Store) -> Self {
        Self {
            store,
            settings: Settings::default(),
            on_progress: Box::new(|_| ()),
            on_reject: Box::new(|_| ()),
            on_notice: Box::new(|_| ()),
            cancel: Cancel::new(),
        }
    }

    /// Who claims the edges of edge lists; `edges` by default. Also names the project of manifests, and is the
    /// namespace of the jobs of scripts (`sql`) and of query logs (`queries`).
    pub fn source(mut self, name: impl Into<String>) -> Self {
        self.settings.source = Some(name.into());
        self
    }

    /// The namespace of nodes for which an edge list gives none; `default` by default. Scripts
    /// and query logs need one, and so does a manifest of which the store knows no table.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.settings.namespace = Some(crate::secrets::cleaned(namespace, crate::secrets::name));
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

    /// Says that input with nothing in it is meant. A snapshot with no rows, or a manifest with no models,
    /// then ends the edges of the one before, and a load need not understand any of its records.
    pub fn allow_empty(mut self) -> Self {
        self.settings.allow_empty = true;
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
}

impl fmt::Debug for Ingest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.fmt(f)
    }
}
