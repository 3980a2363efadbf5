//! The handle that an embedder holds.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

use super::copies::StandIn;
use super::queue::Group;
use crate::Result;
use crate::query::Snapshot;
use crate::sql::Supplier;
use crate::storage::schema::FORMAT;
use crate::storage::{Cache, Engine, Options};

/// An open store. It is `Send + Sync`, and clones share the file and its cache.
#[derive(Clone)]
pub struct Store {
    pub(super) engine: Arc<Engine>,
    pub(super) cache: Arc<Cache>,
    pub(super) group: Arc<Mutex<Group>>,
    pub(super) supplier: Arc<Supplier>,
    stand_in: Arc<StandIn>,
    /// See [`Self::leave_residue`].
    pub(super) has_tried_to_move: Arc<AtomicBool>,
}

impl Store {
    /// Opens the store at `path`, creating it if it is missing, private to its owner. Other processes may have it open.
    /// Opening to write waits for any batch that another handle has open, for up to
    /// [`Options::busy_timeout`]. A read-only handle opens at once.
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
        Engine::open(path.as_ref(), options).map(Self::new)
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
        options.writes_later = !options.exclusive;
        Self::open_with(path, &options)
    }

    /// A store on a disk that a test controls.
    #[cfg(test)]
    pub(super) fn on(backend: impl redb::StorageBackend, options: &Options) -> Result<Self> {
        Engine::on(backend, options).map(Self::new)
    }

    pub(super) fn new(engine: Engine) -> Self {
        Self {
            supplier: Arc::default(),
            cache: Arc::new(Cache::new(engine.options.block_budget())),
            engine: Arc::new(engine),
            group: Arc::default(),
            stand_in: Arc::default(),
            has_tried_to_move: Arc::default(),
        }
    }

    /// The store as it stands, with every commit that has returned, in any process. It does not
    /// wait for a writer.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let stored = self.stored()?;
        if stored.head.format < FORMAT { self.stand_in.for_snapshot(stored) } else { Ok(stored) }
    }

    /// What the file has, whatever its format.
    pub(super) fn stored(&self) -> Result<Snapshot> {
        let (head, graph) = self.cache.read(&self.engine)?;
        Ok(Snapshot::new(head, graph, self.engine.clone()))
    }

    /// Gives the file's free space back to the file system, and says whether it could. Writers wait until it is done.
    ///
    /// A packed copy takes the file's place, and other handles follow. Where that cannot be, as with an
    /// [exclusive](Options::exclusive) handle, a hard link or a full disk, the file is packed where it is. Queries then
    /// wait too, and it is not done while this handle has a clone, or any process has a snapshot.
    pub fn shrink(&mut self) -> Result<bool> {
        Ok(self.engine.relocate()? || Arc::get_mut(&mut self.engine).map_or(Ok(false), Engine::pack)?)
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
