//! Checking a store, and copying one.

use std::path::Path;

use super::handle::Store;
use crate::model::Commit;
use crate::query::Snapshot;
use crate::storage::{Engine, Options, audit_tables, folder_of, sync_folder_of};
use crate::write::audit_derived;
use crate::{Error, Result};

/// What a check of a store went through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// The commit at which it was checked.
    #[serde(serialize_with = "Commit::serialize_id")]
    pub commit: Commit,
    /// How many records it read.
    pub records: u64,
}

impl Store {
    /// Reads all of the store at `path`, and checks it: each page of the file, each record's checksum, that the
    /// tables agree, and that the edges are what the stored facts imply. Writers can go on meanwhile.
    ///
    /// # Errors
    /// [`Damaged`](crate::ErrorKind::Damaged) at the first fault, which the message names.
    pub fn verify(path: impl AsRef<Path>) -> Result<Verified> {
        Self::open_with(&path, &Options::for_checking())?
            .snapshot()?
            .verify()
            .map_err(|error| error.within(path.as_ref().display()))
    }

    /// Writes a copy of the store as it stands to a new file, and [verifies](Self::verify) the copy. Writers can
    /// go on meanwhile. The file appears whole and durable, or not at all. To restore it, just open it.
    ///
    /// # Errors
    /// If there is a file at `path` already, it cannot be written, or the store is damaged.
    pub fn backup(&self, path: impl AsRef<Path>) -> Result<Verified> {
        let path = path.as_ref();
        let fail = |cause| Error::io(format!("write {}", path.display()), cause);
        if path.symlink_metadata().is_ok() {
            return Err(Error::invalid(format!(
                "{} exists already; give a new path, or remove it",
                path.display()
            )));
        }
        // The copy gets new checksums of pages, whatever it is given.
        self.engine.check_pages()?;
        let partial = tempfile::Builder::new().prefix(".lineagedb-backup").tempfile_in(folder_of(path));
        let partial = partial.map_err(fail)?.into_temp_path();
        self.snapshot()?.copy_to(&partial)?.shrink()?;
        let verified = Self::verify(&partial)?;
        if let Some(permissions) = self.engine.permissions.clone() {
            std::fs::set_permissions(&partial, permissions).map_err(fail)?;
        }
        partial.persist_noclobber(path).map_err(|refusal| fail(refusal.error))?;
        sync_folder_of(path).map_err(fail).map(|()| verified)
    }
}

impl Snapshot {
    fn copy_to(&self, path: &Path) -> Result<Engine> {
        let copy = Engine::open(path, &Options::new().exclusive(true))?;
        let writing = copy.write()?;
        self.graph.txn.copy_into(writing.txn())?;
        writing.commit().map(|()| copy)
    }

    /// Tries something on a temporary copy, so that no writer of the store waits for it.
    pub(crate) fn with_copy<T>(&self, attempt: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        let folder = tempfile::tempdir().map_err(|cause| Error::io("make a temporary folder", cause))?;
        attempt(&Store::new(self.copy_to(&folder.path().join("copy"))?, &Options::new()))
    }

    /// All of [`Store::verify`] but the file's own pages.
    pub(crate) fn verify(&self) -> Result<Verified> {
        let records = audit_tables(&self.graph.txn, &self.head)?;
        audit_derived(&self.graph.txn, &self.head).map(|()| Verified { commit: self.commit(), records })
    }
}
