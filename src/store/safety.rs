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
    /// tables agree, that the edges are what the stored facts imply, and its journal. Writers can go on meanwhile.
    ///
    /// # Errors
    /// [`Damaged`](crate::ErrorKind::Damaged) at the first fault, which the message names.
    pub fn verify(path: impl AsRef<Path>) -> Result<Verified> {
        Self::open_with(&path, &Options::for_checking())?
            .snapshot()?
            .verify()
            .map_err(|error| error.within(path.as_ref().display()))
    }

    /// Writes a copy of the store as it stands, with what waits in its [journal](Self::journal), to a new file, and [verifies](Self::verify) the copy. Writers can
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
        // Read first, so that what leaves the journal meanwhile is in the snapshot.
        let waiting = self.snapshot()?.journaled()?;
        let mut copy = self.snapshot()?.without_secrets(|clean| clean.copy_to(&partial))?;
        waiting.map(|waiting| copy.write()?.commit_journaled(&waiting)).transpose()?;
        copy.shrink()?;
        drop(copy);
        let verified = Self::verify(&partial)?;
        if let Some(store) = self.engine.path.as_ref().and_then(|path| path.metadata().ok()) {
            std::fs::set_permissions(&partial, store.permissions()).map_err(fail)?;
        }
        partial.persist_noclobber(path).map_err(|refusal| fail(refusal.error))?;
        sync_folder_of(path).map_err(fail).map(|()| verified)
    }
}

impl Snapshot {
    fn copy_to(&self, path: &Path) -> Result<Store> {
        Engine::copy(&self.graph.txn, path).map(Store::new)
    }

    /// Tries something on a temporary copy, so that no writer of the store waits for it.
    pub(crate) fn with_copy<T>(&self, attempt: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        let folder = tempfile::tempdir().map_err(|cause| Error::io("make a temporary folder", cause))?;
        attempt(&self.copy_to(&folder.path().join("copy"))?)
    }

    /// All of [`Store::verify`] but the file's own pages.
    pub(crate) fn verify(&self) -> Result<Verified> {
        self.journaled()?;
        let records = audit_tables(&self.graph.txn, &self.head)?;
        audit_derived(&self.graph.txn, &self.head).map(|()| Verified { commit: self.commit(), records })
    }
}
