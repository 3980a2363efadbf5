//! One open redb file.

use std::path::Path;
use std::sync::Arc;

use redb::{
    CompactionError, CompactionMode, DatabaseError, ReadableDatabase, StorageBackend, TransactionError,
};

use super::backend::{Access, FileId, StoreFile, check_length};
use super::handle::{Handle, OpenFile};
use super::memo::Memo;
use super::options::Options;
use super::pages::{Checked, Header};
use super::txn::{RECORDS, Txn, guard};
use super::waiting::Rivals;
use crate::{Error, ErrorKind, Result};

impl OpenFile {
    fn new(handle: Handle, options: &Options) -> Self {
        Self { handle, id: None, rivals: None, memo: Arc::new(Memo::new(options.memo_budget())) }
    }

    fn named(mut self, id: Option<FileId>, rivals: Rivals) -> Self {
        self.id = id;
        self.rivals = Some(rivals);
        self
    }

    pub fn at(path: &Path, options: &Options) -> Result<Self> {
        let file = Self::open(path, options)?;
        if let Some(rivals) = &file.rivals {
            rivals.keep_to_one_machine(path)?;
            rivals.wait_if_apart(path, options.busy_timeout)?;
        }
        Ok(file)
    }

    fn open(path: &Path, options: &Options) -> Result<Self> {
        let file = |access| StoreFile::open(path, access, options.busy_timeout);
        if options.read_only {
            let opened = Self::read_only(file, options)?;
            if options.check_pages {
                check_length(path)?;
            }
            return Ok(opened);
        }
        let file = guard(|| file(if options.create { Access::Create } else { Access::Write }))?;
        let id = file.id;
        let rivals = file.rivals();
        Ok(Self::writable(file, options)?.named(id, rivals))
    }

    /// Whether a writer has the file at `path` now. Fails if this process may not write to it.
    pub fn is_being_written(path: &Path, options: &Options) -> Result<bool> {
        guard(|| Ok(StoreFile::open_any(path, Access::Write, options.busy_timeout)?.rivals().are_writing()))
    }

    /// Every store that is written comes through here, so the tests put their faults in `backend`.
    pub fn writable(backend: impl StorageBackend, options: &Options) -> Result<Self> {
        let database = guard(|| Ok(options.builder().create_with_backend(Checked::new(backend))?))?;
        Ok(Self::new(Handle::Writable(database), options))
    }

    fn read_only(file: impl Fn(Access) -> Result<StoreFile, redb::Error>, options: &Options) -> Result<Self> {
        let builder = options.builder();
        let open = || {
            guard(|| {
                let file = file(Access::Read)?;
                let id = file.id;
                let rivals = file.rivals();
                match builder.open_read_only_with_backend(Checked::new(file)) {
                    Err(DatabaseError::RepairAborted) => Ok(None),
                    other => Ok(Some(Self::new(Handle::ReadOnly(other?), options).named(id, rivals))),
                }
            })
        };
        if let Some(opened) = open()? {
            return Ok(opened);
        }
        let recovery = guard(|| Ok(builder.create_with_backend(file(Access::Write)?)?.close()?));
        recovery.map_err(|error| match error.kind() {
            ErrorKind::Io => error.within("a writer was killed, and recovering from that needs write access"),
            _ => error,
        })?;
        open()?.ok_or_else(|| Error::new(ErrorKind::Busy, "another writer was killed meanwhile; try again"))
    }

    fn begin_read(&self) -> Result<redb::ReadTransaction, redb::Error> {
        match &self.handle {
            Handle::Writable(database) => Ok(database.begin_read()?),
            Handle::ReadOnly(database) => Ok(database.begin_read()?),
            Handle::Closed => Err(redb::Error::DatabaseClosed),
        }
    }

    /// As it is on disk now. Nothing if the file has no name, or cannot be read.
    pub fn header(&self) -> Option<Header> {
        let mut header = [0; _];
        self.rivals.as_ref()?.0.read(0, &mut header).ok().map(|()| header)
    }

    pub fn has_header(&self, header: &Header) -> bool {
        self.header().as_ref() == Some(header)
    }

    pub fn is_writable(&self) -> bool {
        matches!(self.handle, Handle::Writable(_))
    }

    /// Whether it has no table at all.
    pub fn is_blank(&self) -> Result<bool> {
        guard(|| {
            let txn = self.begin_read()?;
            Ok(txn.list_tables()?.count() + txn.list_multimap_tables()?.count() == 0)
        })
    }

    pub fn read(self: Arc<Self>) -> Result<Txn> {
        Ok(Txn::read(guard(|| Ok(self.begin_read()?.open_table(RECORDS)?))?, self))
    }

    /// Nothing if another handle is writing.
    pub fn try_write(self: &Arc<Self>) -> Result<Option<Writing>> {
        let Handle::Writable(database) = &self.handle else { return Err(read_only()) };
        let attempt = guard(|| match database.try_begin_write() {
            Err(TransactionError::WouldBlock) => Ok(None),
            other => Ok(Some(other?)),
        });
        let Some(mut txn) = attempt? else { return Ok(None) };
        // Without this, opening after a crash would walk the whole file.
        txn.set_quick_repair(true);
        Ok(Some(Writing { txn: Txn::write(txn, self.memo.clone()), file: self.clone() }))
    }

    /// Packs the file where it is, which keeps out readers too. Says whether it could: no transaction may be open.
    pub fn pack(&mut self) -> Result<bool> {
        let Handle::Writable(database) = &mut self.handle else { return Err(read_only()) };
        guard(|| match database.compact(CompactionMode::Maximum) {
            Err(CompactionError::TransactionInProgress) => Ok(false),
            other => Ok(other.map(|_| true)?),
        })
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        // Closing writes, and so may meet damage too. Every commit is durable already.
        guard(|| {
            self.handle = Handle::Closed;
            Ok(())
        })
        .ok();
    }
}

pub(crate) fn read_only() -> Error {
    Error::new(ErrorKind::ReadOnly, "the store was opened for reading only")
}

/// The file's lock for writing. Dropping it discards what was written.
pub(crate) struct Writing {
    pub txn: Txn,
    pub file: Arc<OpenFile>,
}

impl Writing {
    pub fn commit(self) -> Result<()> {
        guard(|| self.txn.finish().map_or(Ok(()), |txn| Ok(txn.commit()?)))
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        // If the rollback fails, nothing was committed either, and redb refuses the next call.
        guard(|| self.txn.finish().map_or(Ok(()), |txn| Ok(txn.abort()?))).ok();
    }
}
