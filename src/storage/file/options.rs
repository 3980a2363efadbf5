//! The settings of a handle.

use std::time::Duration;

use redb::ConcurrencyMode;

/// How to open a store.
///
/// ```
/// use lineagedb::{Options, Store};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("lineage.db");
/// let store = Store::open_with(path, &Options::new().memory_budget(64 << 20))?;
/// # Ok::<(), lineagedb::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) create: bool,
    pub(crate) read_only: bool,
    pub(crate) exclusive: bool,
    memory_budget: usize,
    pub(crate) busy_timeout: Duration,
    pub(crate) check_pages: bool,
    /// Open to write only at the first write, so that a server starts and answers even on a full disk.
    pub(crate) writes_later: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            create: true,
            read_only: false,
            exclusive: false,
            memory_budget: 512 << 20,
            busy_timeout: Duration::from_secs(30),
            check_pages: false,
            writes_later: false,
        }
    }
}

impl Options {
    /// The defaults: read and write, create if missing, share with other processes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to create a missing store.
    pub fn create(self, create: bool) -> Self {
        Self { create, ..self }
    }

    /// Only read. Such a handle never creates a store, and still sees what others commit.
    pub fn read_only(self, read_only: bool) -> Self {
        Self { read_only, ..self }
    }

    /// Keep every other handle out of the file, which makes snapshots and commits a little cheaper.
    pub fn exclusive(self, exclusive: bool) -> Self {
        Self { exclusive, ..self }
    }

    /// About how many bytes to spend on caches; 512 MiB by default. Answers and open batches take
    /// memory besides.
    pub fn memory_budget(self, bytes: usize) -> Self {
        Self { memory_budget: bytes, ..self }
    }

    /// How long to wait for another writer, to open the store or to write; 30 seconds by default.
    pub fn busy_timeout(self, busy_timeout: Duration) -> Self {
        Self { busy_timeout, ..self }
    }

    /// Check every page when the store is opened, which reads the whole file. Otherwise a page is checked when it is
    /// read. A writer checks them all anyway, up to 256 MiB.
    pub fn check_pages(self, check_pages: bool) -> Self {
        Self { check_pages, ..self }
    }

    pub(crate) fn for_checking() -> Self {
        Self { read_only: true, check_pages: true, ..Self::default() }
    }

    /// Most of the budget goes to decoded blocks: the system caches the file's pages anyway.
    pub(crate) fn block_budget(&self) -> usize {
        self.memory_budget - self.page_budget() - self.memo_budget()
    }

    /// For the names of an edge list that is being loaded. A load decodes few blocks.
    pub(crate) fn list_budget(&self) -> usize {
        self.memory_budget / 8 * 5
    }

    pub(crate) fn spool_budget(&self) -> usize {
        self.memory_budget / 8
    }

    fn page_budget(&self) -> usize {
        self.memory_budget / 16
    }

    pub(super) fn memo_budget(&self) -> usize {
        self.memory_budget / 8
    }

    pub(crate) fn builder(&self) -> redb::Builder {
        let mode =
            if self.exclusive { ConcurrencyMode::ExclusiveWriter } else { ConcurrencyMode::MultiWriter };
        let mut builder = redb::Builder::new();
        builder
            .set_cache_size(self.page_budget())
            .set_concurrency_mode(mode)
            .set_check_integrity_on_open(self.check_pages);
        builder
    }
}
