//! Checking a store, and copying one.

use std::path::Path;

use super::handle::Store;
use crate::model::Commit;
use crate::query::Snapshot;
use crate::storage::schema::FORMAT;
use crate::storage::{Engine, Options, audit_tables, folder_of, has_secrets, protect_like, sync_folder_of};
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
        let store = Self::open_with(&path, &Options::for_checking())?;
        let verified = store.stored().and_then(verify).and_then(|verified| store.latest().map(|_| verified));
        verified.map_err(|error| error.within(path.as_ref().display()))
    }

    /// Writes a copy of the store as it stands, to a new file, and [verifies](Self::verify) the copy. Writers can go on
    /// meanwhile. The file appears whole and durable, or not at all. To restore it, just open it.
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
        let (file, partial) = partial.map_err(fail)?.into_parts();
        let copy = Self::new(Engine::copy(&self.to_back_up()?.graph.txn, &partial)?);
        copy.shrink()?;
        drop(copy);
        let verified = Self::verify(&partial)?;
        protect_like(self.engine.path.as_deref(), &file);
        partial.persist_noclobber(path).map_err(|refusal| fail(refusal.error))?;
        sync_folder_of(path).map_err(fail).map(|()| verified)
    }

    /// A store of an earlier format keeps that, so that its release can open the backup, unless it has secrets.
    fn to_back_up(&self) -> Result<Snapshot> {
        if self.engine.journal.is_empty()? {
            let stored = self.stored()?;
            if stored.head.format == FORMAT || !has_secrets(&stored.graph.txn, &stored.head)? {
                return Ok(stored);
            }
        }
        self.latest()?.settled()
    }
}

#[cfg(feature = "http")]
impl Store {
    /// Upgrades a store of an earlier format, so that no event has to wait for that.
    pub(crate) fn ready_to_serve(&self) -> Result<()> {
        if self.engine.options.read_only { Ok(()) } else { self.upgrade() }
    }

    /// Fails if an event could not be made durable now, as on a full disk.
    pub(crate) fn check_room(&self) -> Result<()> {
        use std::io::Write;

        /// About what a small commit writes.
        const PROBE: usize = 256 << 10;
        if self.engine.options.read_only {
            return Ok(());
        }
        let Some(path) = &self.engine.path else { return Ok(()) };
        let probe =
            tempfile::tempfile_in(folder_of(path)).and_then(|mut file| file.write_all(&vec![1; PROBE]));
        let probe = probe.map_err(|cause| Error::io("write in the store's folder", cause));
        // Events are then committed with no journal.
        probe.or_else(|error| if super::record::is_forbidden(&error) { Ok(()) } else { Err(error) })
    }
}

/// All of [`Store::verify`] but the file's own pages and its journal.
pub(crate) fn verify(snapshot: Snapshot) -> Result<Verified> {
    let commit = snapshot.commit();
    // Only today's rules can be checked.
    let snapshot = snapshot.settled()?;
    let records = audit_tables(&snapshot.graph.txn, &snapshot.head)?;
    audit_derived(&snapshot.graph.txn, &snapshot.head, snapshot.naming()?)
        .map(|()| Verified { commit, records })
}
