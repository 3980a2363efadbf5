//! What an erasure does to the files.

use std::io::Write;
use std::path::Path;

use super::batch::Batch;
use super::handle::Store;
use crate::model::Commit;
use crate::storage::{Blank, Journal, folder_of, protect_like, sync_folder_of};
use crate::{Error, Result};

impl Store {
    /// Commits, and then leaves what was erased in none of the store's files. The batch began with a fold, so
    /// the journal has only what has come since.
    pub(crate) fn commit_erasure(&self, batch: Batch, blank: &Blank) -> Result<Commit> {
        let Some(path) = &self.engine.path else { return batch.commit() };
        // While the batch is open, no fold adds to that file.
        blank_set_aside(path, blank)
            .map_err(|cause| Error::io("erase from the events that are set aside", cause))?;
        self.forget_moves();
        let commit = batch.commit()?;
        if self.engine.read()?.1.has_residue {
            let cause = "it is erased from all answers, but the store could not move to a new file. That needs room for a \
                         copy, the right to write in its folder, no other hard link, and a handle that is not exclusive. \
                         The next writer tries again";
            return Err(Error::io("erase from the file's free pages", cause));
        }
        Ok(commit)
    }
}

fn blank_set_aside(store: &Path, blank: &Blank) -> std::io::Result<()> {
    let path = Journal::aside_path(store);
    if !path.exists() {
        return Ok(());
    }
    let mut file = tempfile::NamedTempFile::new_in(folder_of(store))?;
    file.write_all(blank.blanked(&String::from_utf8_lossy(&std::fs::read(&path)?)).as_bytes())?;
    protect_like(Some(store), file.as_file());
    file.as_file().sync_all()?;
    file.persist(&path)?;
    sync_folder_of(&path)
}
