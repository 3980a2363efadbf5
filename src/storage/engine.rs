//! Opening the file and starting transactions.

use std::fs::Permissions;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use redb::backends::InMemoryBackend;
use redb::{
    CompactionError, CompactionMode, Database, DatabaseError, ReadOnlyDatabase, ReadableDatabase,
    StorageBackend, TransactionError,
};

use crate::storage::access::NamingCache;
use crate::storage::file::{
    Access, Options, RECORDS, StoreFile, Txn, check_length, folder_of, guard, sync_folder_of,
};
use crate::storage::schema::Head;
use crate::{Error, ErrorKind, Result};

enum Handle {
    Writable(Database),
    ReadOnly(ReadOnlyDatabase),
    Closed,
}

/// An open store file.
pub(crate) struct Engine {
    handle: Handle,
    busy_timeout: Duration,
    /// Those of the file, for copies of it.
    pub permissions: Option<Permissions>,
    /// Where the file is and how it was opened, unless the store is in memory.
    pub opened: Option<(PathBuf, Options)>,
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
        let options = &options;
        let file = |access| StoreFile::open(path, access, options.busy_timeout);
        let open = || {
            let mut engine = match (options.read_only, options.create) {
                (true, _) => Self::read_only(file, options)?,
                (_, false) => Self::writable(guard(|| file(Access::Write))?, options)?,
                _ => {
                    Self::create(path)?;
                    Self::writable(guard(|| file(Access::Create))?, options)?
                }
            };
            engine.permissions = path.metadata().ok().map(|it| it.permissions());
            engine.opened = std::path::absolute(path).ok().map(|path| (path, options.clone()));
            (options.check_pages && options.read_only).then(|| check_length(path)).transpose().map(|_| engine)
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
        Self::writable(InMemoryBackend::new(), &options.clone().exclusive(true))
    }

    /// Every store that is written comes through here, so the tests put their faults in `backend`.
    pub fn writable(backend: impl StorageBackend, options: &Options) -> Result<Self> {
        let database = guard(|| Ok(options.builder().create_with_backend(backend)?))?;
        let engine = Self::new(Handle::Writable(database), options);
        engine.initialize()?;
        engine.checked()
    }

    fn read_only(file: impl Fn(Access) -> Result<StoreFile, redb::Error>, options: &Options) -> Result<Self> {
        let builder = options.builder();
        let open = || {
            guard(|| match builder.open_read_only_with_backend(file(Access::Read)?) {
                Err(DatabaseError::RepairAborted) => Ok(None),
                other => Ok(Some(other?)),
            })
        };
        if let Some(database) = open()? {
            return Self::new(Handle::ReadOnly(database), options).checked();
        }
        let recovery = guard(|| Ok(builder.create_with_backend(file(Access::Write)?)?.close()?));
        recovery.map_err(|error| match error.kind() {
            ErrorKind::Io => error.within("a writer was killed, and recovering from that needs write access"),
            _ => error,
        })?;
        let database = open()?
            .ok_or_else(|| Error::new(ErrorKind::Busy, "another writer was killed meanwhile; try again"))?;
        Self::new(Handle::ReadOnly(database), options).checked()
    }

    fn new(handle: Handle, options: &Options) -> Self {
        Self {
            handle,
            permissions: None,
            opened: None,
            busy_timeout: options.busy_timeout,
            turn: crossbeam_channel::bounded(1),
            naming: NamingCache::default(),
        }
    }

    fn checked(self) -> Result<Self> {
        Head::read(&self.read()?)?;
        Ok(self)
    }

    /// Makes a database with no tables into an empty store.
    fn initialize(&self) -> Result<()> {
        let blank = || {
            guard(|| {
                let txn = self.begin_read()?;
                Ok(txn.list_tables()?.count() + txn.list_multimap_tables()?.count() == 0)
            })
        };
        if !blank()? {
            return Ok(());
        }
        let writing = self.write()?;
        // Another process may have had the lock first.
        if blank()? {
            Head::create(writing.txn())?;
            writing.commit()?;
        }
        Ok(())
    }

    fn begin_read(&self) -> Result<redb::ReadTransaction, redb::Error> {
        match &self.handle {
            Handle::Writable(database) => Ok(database.begin_read()?),
            Handle::ReadOnly(database) => Ok(database.begin_read()?),
            Handle::Closed => Err(redb::Error::DatabaseClosed),
        }
    }

    pub fn read(&self) -> Result<Txn> {
        guard(|| Ok(Txn::read(self.begin_read()?.open_table(RECORDS)?)))
    }

    /// Checks redb's checksum of each page, unless the store is held exclusively.
    pub fn check_pages(&self) -> Result<()> {
        let mut shared = self.opened.iter().filter(|(_, options)| !options.exclusive);
        shared.try_for_each(|(path, _)| Self::open(path, &Options::for_checking()).map(drop))
    }

    pub fn file_bytes(&self) -> u64 {
        self.opened.as_ref().and_then(|(path, _)| path.metadata().ok()).map_or(0, |file| file.len())
    }

    /// Gives free space back to the file system. Says whether it could: no transaction may be open.
    pub fn shrink(&mut self) -> Result<bool> {
        let Handle::Writable(database) = &mut self.handle else { return Err(read_only()) };
        guard(|| match database.compact(CompactionMode::Maximum) {
            Err(CompactionError::TransactionInProgress) => Ok(false),
            other => Ok(other.map(|_| true)?),
        })
    }

    pub fn write(&self) -> Result<WriteTxn> {
        let Handle::Writable(database) = &self.handle else {
            return Err(read_only());
        };
        let (began, timeout) = (Instant::now(), self.busy_timeout);
        let busy = || {
            Error::new(
                ErrorKind::Busy,
                format!("another writer has held the store for {timeout:?}; try again later"),
            )
        };
        self.turn.0.send_timeout((), timeout).map_err(|_| busy())?;
        let turn = Turn(self.turn.1.clone());
        loop {
            let attempt = guard(|| match database.try_begin_write() {
                Err(TransactionError::WouldBlock) => Ok(None),
                other => Ok(Some(other?)),
            });
            if let Some(mut txn) = attempt? {
                // Without this, opening after a crash would walk the whole file.
                txn.set_quick_repair(true);
                return Ok(WriteTxn { txn: Txn::write(txn), _turn: turn });
            }
            if began.elapsed() >= timeout {
                return Err(busy());
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // Closing writes, and so may meet damage too. Every commit is durable already.
        guard(|| {
            self.handle = Handle::Closed;
            Ok(())
        })
        .ok();
    }
}

fn read_only() -> Error {
    Error::new(ErrorKind::ReadOnly, "the store was opened for reading only")
}

struct Turn(Receiver<()>);

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.try_recv().ok();
    }
}

/// The right to write. Dropping it discards what was written.
pub(crate) struct WriteTxn {
    txn: Txn,
    _turn: Turn,
}

impl WriteTxn {
    pub fn txn(&self) -> &Txn {
        &self.txn
    }

    pub fn commit(self) -> Result<()> {
        guard(|| self.txn.finish().map_or(Ok(()), |txn| Ok(txn.commit()?)))
    }
}

impl Drop for WriteTxn {
    fn drop(&mut self) {
        // If the rollback fails, nothing was committed either, and redb refuses the next call.
        guard(|| self.txn.finish().map_or(Ok(()), |txn| Ok(txn.abort()?))).ok();
    }
}

#[test]
fn the_stored_sample_of_format_1_uses_every_table_of_that_format() -> Result<()> {
    use crate::storage::schema;

    let copy = tempfile::NamedTempFile::new().unwrap();
    std::fs::copy("tests/formats/1.lineagedb", &copy).unwrap();
    let engine = Engine::open(copy.path(), &Options::new())?;
    assert_eq!(schema::unused(&engine.read()?, 1), [""; 0]);
    Ok(())
}
