//! Opening the store and starting transactions.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::RwLock;
use redb::StorageBackend;
use redb::backends::InMemoryBackend;

use crate::storage::access::NamingCache;
use crate::storage::file::{
    Header, Journal, OpenFile, Options, POLL, Rivals, Txn, Writing, file_id, folder_of, read_only,
    sync_folder_of,
};
use crate::storage::schema::{FileState, Head};
use crate::storage::turns::{Turn, Turns};
use crate::{Error, ErrorKind, Result};

/// An open store.
pub(crate) struct Engine {
    /// Shrinking puts another in its place.
    pub(super) file: RwLock<Arc<OpenFile>>,
    pub options: Options,
    /// Without symlinks. Nothing if the store is in memory.
    pub path: Option<PathBuf>,
    pub journal: Journal,
    /// The threads of this handle queue here instead of polling the file's lock.
    turns: Arc<Turns>,
    pub naming: NamingCache,
}

impl Engine {
    pub fn open(path: &Path, options: &Options) -> Result<Self> {
        /// A writer gives damaged pages new checksums, and so hides them. Looking takes about a second a gigabyte.
        const CHECKED_UP_TO: u64 = 256 << 20;

        let mut options = options.clone();
        options.check_pages |=
            !options.read_only && path.metadata().is_ok_and(|file| (1..=CHECKED_UP_TO).contains(&file.len()));
        let open = || {
            if options.create && !options.read_only {
                Self::create(path)?;
            }
            let file = Self::open_file(path, &options)?;
            let path = path.canonicalize().map_err(|cause| Error::io("find the store", cause))?;
            file.rivals.iter().try_for_each(|rivals| rivals.require_journal(&path))?;
            Self::new(file, Some(path), &options)
        };
        open().map_err(|error| error.within(path.display()))
    }

    /// To open for writing would wait for a batch that is open, and so is then put off until the first write.
    fn open_file(path: &Path, options: &Options) -> Result<OpenFile> {
        let may_read_first =
            !options.read_only && !options.exclusive && path.metadata().is_ok_and(|file| file.len() > 0);
        if may_read_first && (options.writes_later || OpenFile::is_being_written(path, options)?) {
            return OpenFile::at(path, &options.clone().read_only(true));
        }
        OpenFile::at(path, options)
    }

    /// Puts an empty store at `path` unless there is a file. It is made under another name, so that neither a
    /// crash nor another process meets half of one.
    fn create(path: &Path) -> Result<()> {
        // Looked at first, as another process may make the store and fill its journal meanwhile.
        let journal = Journal::path_of(path);
        let has_events = journal.metadata().is_ok_and(|file| file.len() > 0);
        if path.symlink_metadata().is_ok() {
            return Ok(());
        } else if !folder_of(path).is_dir() {
            return Err(Error::io("create the store", "its folder does not exist"));
        } else if has_events {
            return Err(Error::invalid(format!(
                "{} has events for a store that is gone; put that store or its backup here, or delete the journal",
                journal.display()
            )));
        }
        let fail = |cause| Error::io("create the store", cause);
        // A temporary file is private to its maker, as a new store must be.
        let partial = tempfile::Builder::new().prefix(".lineagedb-new").tempfile_in(folder_of(path));
        let partial = partial.map_err(fail)?.into_temp_path();
        Self::open(&partial, &Options::new().exclusive(true))?;
        match partial.persist_noclobber(path) {
            Err(refusal) if refusal.error.kind() != std::io::ErrorKind::AlreadyExists => {
                Err(fail(refusal.error))
            }
            // redb syncs the file, but not its name.
            _ => sync_folder_of(path).map_err(fail),
        }
    }

    pub fn in_memory(options: &Options) -> Result<Self> {
        Self::on(InMemoryBackend::new(), &options.clone().exclusive(true))
    }

    pub fn on(backend: impl StorageBackend, options: &Options) -> Result<Self> {
        Self::new(OpenFile::writable(backend, options)?, None, options)
    }

    fn new(file: OpenFile, path: Option<PathBuf>, options: &Options) -> Result<Self> {
        let is_writable = file.is_writable();
        let engine = Self {
            file: RwLock::new(Arc::new(file)),
            options: options.clone(),
            journal: match &path {
                Some(path) => Journal::of(path, options.busy_timeout),
                None => Journal::on(InMemoryBackend::new()),
            },
            path,
            turns: Arc::default(),
            naming: NamingCache::default(),
        };
        if is_writable {
            engine.initialize()?;
        }
        engine.read()?;
        Ok(engine)
    }

    /// Makes a database with no tables into an empty store.
    fn initialize(&self) -> Result<()> {
        let file = self.file.read().clone();
        if !file.is_blank()? {
            return Ok(());
        }
        let writing = self.lock(&file, Instant::now())?;
        // Another process may have had the lock first.
        if file.is_blank()? {
            Head::create(&writing.txn)?;
            writing.commit()?;
        }
        Ok(())
    }

    /// The store as it stands.
    pub fn read(&self) -> Result<(Txn, Head)> {
        loop {
            let file = self.file.read().clone();
            let txn = file.clone().read()?;
            let head = Head::read(&txn)?;
            if !(head.file.moving && self.is_at_path(&file) == Some(false)) {
                return Ok((txn, head));
            }
            // To open for writing would wait for any batch.
            self.reopen(&file, true)?;
        }
    }

    /// The file's header, unless a commit may be under way. A read that begins after this has that commit or a later one.
    pub fn settled_header(&self) -> Option<Header> {
        let header = self.file.read().header()?;
        (!self.is_being_written()).then_some(header)
    }

    /// A read that costs nothing until it is used, if the file still has this `header`.
    pub fn read_unchanged(&self, header: &Arc<Header>) -> Option<Txn> {
        let file = self.file.read().clone();
        file.has_header(header).then(|| Txn::deferred(file, header.clone()))
    }

    /// Whether the path leads to `file`, if it leads anywhere.
    pub(super) fn is_at_path(&self, file: &OpenFile) -> Option<bool> {
        self.path.as_ref()?.metadata().ok().map(|found| file_id(&found) == file.id)
    }

    /// Fails if the store's file was removed, or another was put in its place by anything but shrinking.
    pub fn check_place(&self) -> Result<()> {
        let check = || check_place(self.path.as_deref(), &self.file.read());
        // A read follows a file that has shrunk.
        check().or_else(|_| self.read().and_then(|_| check()))
    }

    /// Takes the file at the path in place of `old`, unless another thread has.
    fn reopen(&self, old: &Arc<OpenFile>, read_only: bool) -> Result<()> {
        let Some(path) = &self.path else { return Err(Error::damaged("its file has moved")) };
        let options = self.options.clone().create(false).check_pages(false).read_only(read_only);
        let new = Arc::new(OpenFile::at(path, &options).map_err(|error| error.within(path.display()))?);
        if new.id == old.id && new.is_writable() == old.is_writable() {
            return Err(Error::io("find the store", "its file system gives it no steady identity"));
        } else if new.id != old.id {
            let left = Head::read(&old.clone().read()?)?;
            let found = Head::read(&new.clone().read()?)?;
            if !left.file.moving || found.commit.id < left.commit.id {
                return Err(replaced(path));
            }
        }
        let mut file = self.file.write();
        if Arc::ptr_eq(&file, old) {
            *file = new;
        }
        Ok(())
    }

    /// Checks redb's checksum of each page, unless the store is held exclusively.
    pub fn check_pages(&self) -> Result<()> {
        self.shared_path().map_or(Ok(()), |path| Self::open(path, &Options::for_checking()).map(drop))
    }

    /// The path, if another handle can open it.
    pub(super) fn shared_path(&self) -> Option<&Path> {
        if self.options.exclusive { None } else { self.path.as_deref() }
    }

    pub fn file_bytes(&self) -> u64 {
        self.path.as_ref().and_then(|path| path.metadata().ok()).map_or(0, |file| file.len())
    }

    pub fn check_writable(&self) -> Result<()> {
        if self.options.read_only { Err(read_only()) } else { Ok(()) }
    }

    pub fn write(&self) -> Result<WriteTxn> {
        let began = Instant::now();
        let turn = self.turn()?;
        if let Some(rivals) = self.rivals() {
            rivals.give_way();
        }
        let (writing, head) = self.begin(began)?;
        Ok(WriteTxn { writing: self.shrink_if_bloated(writing, head)?, path: self.path.clone(), _turn: turn })
    }

    pub(super) fn turn(&self) -> Result<Turn> {
        self.turns.take(self.options.busy_timeout).ok_or_else(|| self.busy())
    }

    /// Whether another handle has the file, and cannot see the journal.
    pub fn is_any_apart(&self) -> bool {
        !self.options.exclusive && self.rivals().is_some_and(|rivals| rivals.is_any_apart())
    }

    fn rivals(&self) -> Option<Rivals> {
        self.file.read().rivals.clone()
    }

    /// Whether a writer would have to wait now.
    pub fn is_being_written(&self) -> bool {
        self.turns.wanted() > 0 || self.rivals().is_some_and(|rivals| rivals.are_writing())
    }

    /// Whether another writer waits for the caller, which is writing.
    pub fn is_awaited(&self) -> bool {
        self.turns.wanted() > 1 || self.rivals().is_some_and(|rivals| rivals.are_waiting())
    }

    /// Locks the file that is the store now, and gives its head as it was committed.
    pub(super) fn begin(&self, began: Instant) -> Result<(Writing, Head)> {
        loop {
            let file = self.file.read().clone();
            if file.is_writable() || self.options.read_only {
                let writing = self.lock(&file, began)?;
                let head = Head::read(&writing.txn)?;
                let path = match &self.path {
                    Some(path) if head.file.moving => path,
                    path => return check_place(path.as_deref(), &file).map(|()| (writing, head)),
                };
                if self.is_at_path(&file) == Some(true) {
                    // Whoever gave the file its name may have been killed before that was durable.
                    sync_folder_of(path).map_err(|cause| Error::io("write the store", cause))?;
                    Head { file: FileState { moving: false, ..head.file }, ..head }.write(&writing.txn)?;
                    return Ok((writing, head));
                }
            }
            self.reopen(&file, false)?;
        }
    }

    fn lock(&self, file: &Arc<OpenFile>, began: Instant) -> Result<Writing> {
        if let Some(writing) = file.try_write()? {
            return Ok(writing);
        }
        let _waiting = file.rivals.as_ref().map(Rivals::wait_among);
        while began.elapsed() < self.options.busy_timeout {
            std::thread::sleep(POLL);
            if let Some(writing) = file.try_write()? {
                return Ok(writing);
            }
        }
        Err(self.busy())
    }

    fn busy(&self) -> Error {
        let timeout = self.options.busy_timeout;
        Error::new(
            ErrorKind::Busy,
            format!("another writer has held the store for {timeout:?}; try again later"),
        )
    }
}

/// Fails if `path` no longer leads to `file`, as nobody would see what is written to that. Shrinking moves a store only
/// under the lock for writing, so it cannot be the cause while the caller has that.
pub(super) fn check_place(path: Option<&Path>, file: &OpenFile) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    match path.metadata() {
        Ok(found) if file_id(&found) != file.id => Err(replaced(path)),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Err(replaced(path)),
        _ => Ok(()),
    }
}

fn replaced(path: &Path) -> Error {
    let cause = "the file was moved, removed or replaced after it was opened; open the store again";
    Error::io(format!("use {}", path.display()), cause)
}

/// The right to write. Dropping it discards what was written.
pub(crate) struct WriteTxn {
    writing: Writing,
    path: Option<PathBuf>,
    _turn: Turn,
}

impl WriteTxn {
    pub fn txn(&self) -> &Txn {
        &self.writing.txn
    }

    pub fn commit(self) -> Result<()> {
        check_place(self.path.as_deref(), &self.writing.file)?;
        self.writing.commit()
    }
}

#[test]
fn the_stored_sample_of_each_released_format_uses_every_table_of_that_format() -> Result<()> {
    use crate::storage::schema;

    for format in 1..=schema::FORMAT {
        let folder = tempfile::tempdir().unwrap();
        let copy = folder.path().join("copy");
        std::fs::copy(format!("tests/formats/{format}.lineagedb"), &copy).unwrap();
        std::fs::write(Journal::path_of(&copy), "").unwrap();
        let engine = Engine::open(&copy, &Options::new())?;
        let (txn, head) = engine.read()?;
        assert_eq!((head.format, schema::unused(&txn, format)), (format, Vec::new()));
    }
    Ok(())
}
