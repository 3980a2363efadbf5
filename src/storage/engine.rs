//! Opening the store and starting transactions.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::RwLock;
use redb::StorageBackend;
use redb::backends::InMemoryBackend;

use crate::storage::access::NamingCache;
use crate::storage::file::{
    JournalFile, OpenFile, Options, Txn, Writing, file_id, folder_of, sync_folder_of,
};
use crate::storage::schema::{FileState, Head};
use crate::{Error, ErrorKind, Result};

/// An open store.
pub(crate) struct Engine {
    /// Shrinking puts another in its place.
    pub(super) file: RwLock<Arc<OpenFile>>,
    pub options: Options,
    /// Without symlinks. Nothing if the store is in memory.
    pub path: Option<PathBuf>,
    pub journal: Option<JournalFile>,
    /// Holds a token while a thread of this process writes. The others queue here instead of
    /// polling the file's lock.
    turn: (Sender<()>, Receiver<()>),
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
            (options.create && !options.read_only).then(|| Self::create(path)).transpose()?;
            let reads_first = options.writes_later && path.metadata().is_ok_and(|file| file.len() > 0);
            let file = OpenFile::at(path, &options.clone().read_only(options.read_only || reads_first))?;
            Self::new(
                file,
                Some(path.canonicalize().map_err(|cause| Error::io("find the store", cause))?),
                &options,
            )
        };
        open().map_err(|error| error.within(path.display()))
    }

    /// Puts an empty store at `path` unless there is a file. It is made under another name, so that neither a
    /// crash nor another process meets half of one.
    fn create(path: &Path) -> Result<()> {
        if path.symlink_metadata().is_ok() {
            return Ok(());
        } else if !folder_of(path).is_dir() {
            return Err(Error::io("create the store", "its folder does not exist"));
        }
        let fail = |cause| Error::io("create the store", cause);
        let partial = tempfile::Builder::new()
            .prefix(".lineagedb-new")
            .make_in(folder_of(path), |it| std::fs::File::create_new(it));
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
        Self::new(OpenFile::writable(None, backend, options)?, None, options)
    }

    fn new(file: OpenFile, path: Option<PathBuf>, options: &Options) -> Result<Self> {
        let is_writable = file.is_writable();
        let engine = Self {
            file: RwLock::new(Arc::new(file)),
            options: options.clone(),
            journal: path.as_ref().map(|path| JournalFile::of(path, options.busy_timeout)),
            path,
            turn: crossbeam_channel::bounded(1),
            naming: NamingCache::default(),
        };
        is_writable.then(|| engine.initialize()).transpose()?;
        engine.read().map(drop).map(|()| engine)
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

    /// Whether the path leads to `file`, if it leads anywhere.
    pub(super) fn is_at_path(&self, file: &OpenFile) -> Option<bool> {
        self.path.as_ref()?.metadata().ok().map(|found| file_id(&found) == file.id)
    }

    /// Takes the file at the path in place of `old`, unless another thread has.
    fn reopen(&self, old: &Arc<OpenFile>, read_only: bool) -> Result<()> {
        let Some(path) = &self.path else { return Err(Error::damaged("its file has moved")) };
        let options = self.options.clone().create(false).check_pages(false).read_only(read_only);
        let new = Arc::new(OpenFile::at(path, &options).map_err(|error| error.within(path.display()))?);
        if new.id == old.id && new.is_writable() == old.is_writable() {
            return Err(Error::io("find the store", "its file system gives it no steady identity"));
        }
        let mut file = self.file.write();
        if Arc::ptr_eq(&file, old) {
            *file = new;
        }
        Ok(())
    }

    /// Checks redb's checksum of each page, unless the store is held exclusively.
    pub fn check_pages(&self) -> Result<()> {
        let mut shared = self.path.iter().filter(|_| !self.options.exclusive);
        shared.try_for_each(|path| Self::open(path, &Options::for_checking()).map(drop))
    }

    pub fn file_bytes(&self) -> u64 {
        self.path.as_ref().and_then(|path| path.metadata().ok()).map_or(0, |file| file.len())
    }

    pub fn write(&self) -> Result<WriteTxn> {
        let began = Instant::now();
        let turn = self.turn()?;
        let (writing, head) = self.begin(began)?;
        Ok(WriteTxn { writing: self.shrink_if_bloated(writing, head)?, _turn: turn })
    }

    pub(super) fn turn(&self) -> Result<Turn> {
        self.turn.0.send_timeout((), self.options.busy_timeout).map_err(|_| self.busy())?;
        Ok(Turn(self.turn.1.clone()))
    }

    /// Locks the file that is the store now, and gives its head as it was committed.
    pub(super) fn begin(&self, began: Instant) -> Result<(Writing, Head)> {
        loop {
            let file = self.file.read().clone();
            if file.is_writable() || self.options.read_only {
                let writing = self.lock(&file, began)?;
                let head = Head::read(&writing.txn)?;
                let Some(path) = self.path.as_ref().filter(|_| head.file.moving) else {
                    return Ok((writing, head));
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
        loop {
            match file.try_write()? {
                Some(writing) => return Ok(writing),
                None if began.elapsed() >= self.options.busy_timeout => return Err(self.busy()),
                None => std::thread::sleep(Duration::from_millis(1)),
            }
        }
    }

    fn busy(&self) -> Error {
        let timeout = self.options.busy_timeout;
        Error::new(
            ErrorKind::Busy,
            format!("another writer has held the store for {timeout:?}; try again later"),
        )
    }
}

pub(super) struct Turn(Receiver<()>);

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.try_recv().ok();
    }
}

/// The right to write. Dropping it discards what was written.
pub(crate) struct WriteTxn {
    writing: Writing,
    _turn: Turn,
}

impl WriteTxn {
    pub fn txn(&self) -> &Txn {
        &self.writing.txn
    }

    pub fn commit(self) -> Result<()> {
        self.writing.commit()
    }
}

#[test]
fn the_stored_sample_of_each_released_format_uses_every_table_of_that_format() -> Result<()> {
    use crate::storage::schema;

    for format in [1, 2] {
        let copy = tempfile::NamedTempFile::new().unwrap();
        std::fs::copy(format!("tests/formats/{format}.lineagedb"), &copy).unwrap();
        let engine = Engine::open(copy.path(), &Options::new())?;
        let (txn, head) = engine.read()?;
        assert_eq!((head.format, schema::unused(&txn, format)), (format, Vec::new()));
    }
    Ok(())
}
