//! The handle that an embedder holds.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};

use super::ask::LastAsked;
use super::folder::{Closer, Folder};
use super::record::Group;
use super::tail::Tail;
use super::watch::Watch;
use crate::Result;
use crate::query::Snapshot;
use crate::sql::Supplier;
use crate::storage::{Cache, Engine, Options};

/// An open store. It is `Send + Sync`, and clones share the file and its cache. Dropping the last clone commits what
/// was [recorded](Self::record), and leaves one file.
#[derive(Clone)]
pub struct Store {
    pub(super) engine: Arc<Engine>,
    pub(super) cache: Arc<Cache>,
    pub(super) shared: Arc<Shared>,
    /// The store's own thread has none.
    _closer: Option<Arc<Closer>>,
}

#[derive(Default)]
pub(super) struct Shared {
    pub supplier: Arc<Supplier>,
    pub group: Mutex<Group>,
    pub tail: Mutex<Tail>,
    pub last_asked: RwLock<Option<LastAsked>>,
    pub folder: Folder,
    pub watch: Watch,
    /// See [`Store::leave_residue`].
    pub has_tried_to_move: AtomicBool,
    /// How many events the folds of this handle could not store.
    set_aside: AtomicU64,
}

impl Store {
    /// Opens the store at `path`, creating it if it is missing, private to its owner. Other processes may have it open.
    /// It waits for no batch, and folds what a process that was killed has left in the journal.
    ///
    /// A store of an earlier format answers as it is, and its first commit upgrades it.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, is not a store, or has a newer format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &Options::new())
    }

    /// As [`open`](Self::open), with options.
    pub fn open_with(path: impl AsRef<Path>, options: &Options) -> Result<Self> {
        let store = Self::new(Engine::open(path.as_ref(), options)?);
        // If an event has ended a process, only a fold can tell which. A fault shows again at the first use.
        store.fold_if_free(Duration::ZERO).ok();
        if !options.read_only {
            store.engine.journal.drop_stale_mark().ok();
        }
        Ok(store)
    }

    /// An empty store that lives in memory and behaves like one on disk, for tests.
    pub fn in_memory() -> Result<Self> {
        Engine::in_memory(&Options::new()).map(Self::new)
    }

    /// A new handle on the file that has the store's path now. It waits for no writer.
    #[cfg(feature = "http")]
    pub(crate) fn reopen(&self) -> Result<Self> {
        let Some(path) = &self.engine.path else { return Ok(self.clone()) };
        let mut options = self.engine.options.clone().create(false);
        options.writes_later = true;
        Self::open_with(path, &options)
    }

    /// A store on a disk that a test controls.
    #[cfg(test)]
    pub(super) fn on(backend: impl redb::StorageBackend, options: &Options) -> Result<Self> {
        Engine::on(backend, options).map(Self::new)
    }

    pub(super) fn new(engine: Engine) -> Self {
        let cache = Arc::new(Cache::new(engine.options.block_budget()));
        let inner = Self { engine: Arc::new(engine), cache, shared: Arc::default(), _closer: None };
        Self { _closer: Some(Arc::new(Closer(inner.clone()))), ..inner }
    }

    /// A clone that does not keep the store from being closed.
    pub(super) fn inner(&self) -> Self {
        Self { _closer: None, ..self.clone() }
    }

    /// What the file has, whatever its format.
    pub(crate) fn stored(&self) -> Result<Snapshot> {
        let (head, graph) = self.cache.read(&self.engine)?;
        let mut snapshot = Snapshot::new(head, graph, self.engine.clone());
        snapshot.lacks_events = self.has_dropped_events();
        Ok(snapshot)
    }

    pub(super) fn count_set_aside(&self, events: u64) {
        self.shared.set_aside.fetch_add(events, Relaxed);
    }

    pub(crate) fn set_aside(&self) -> u64 {
        self.shared.set_aside.load(Relaxed)
    }

    /// A store in memory has no file in which to set an event aside.
    pub(super) fn has_dropped_events(&self) -> bool {
        self.engine.path.is_none() && self.set_aside() > 0
    }

    /// Gives the file's free space back to the file system, and says whether it could. Writers wait until it is done.
    ///
    /// A packed copy takes the file's place, and other handles follow. Where that cannot be, as with an
    /// [exclusive](Options::exclusive) handle, a hard link or a full disk, the file is packed where it is. Queries then
    /// wait too, and it is not done while any process has a snapshot.
    pub fn shrink(&self) -> Result<bool> {
        Ok(self.engine.relocate()? || self.engine.pack()?)
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}
