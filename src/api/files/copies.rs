//! `verify`, `backup` and `export`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::api::context::Context;
use crate::api::reply::Reply;
use crate::api::request::{Action, Question, answer, request};
use crate::formats::{Exported, Layout, export};
use crate::model::{Note, NoteCode};
use crate::store::Verified;
use crate::{Result, Snapshot, Store, words};

request! {
    /// Reads a whole store, and checks it.
    VerifyRequest {
        required {
            /// The store's file. It is opened anew, so that nothing comes from a cache.
            path: PathBuf,
        }
    }
}

request! {
    /// Copies the store to a new file, and checks the copy.
    BackupRequest {
        required {
            /// The new file.
            path: PathBuf,
        }
    }
}

request! {
    /// Writes nodes, edges and runs as Parquet or CSV, or for Neo4j or DataHub.
    ExportRequest {
        required {
            /// A new or empty folder.
            folder: PathBuf,
        }
        /// Which files to write; Parquet by default.
        pub format: Layout,
    }
}

answer! {
    /// A store that is sound.
    pub struct VerifyAnswer {
        /// Its file.
        pub path: String,
        /// How many records were checked.
        pub records: u64,
    }

    /// What an export wrote.
    pub struct ExportAnswer {
        /// How many rows each file has, by its name.
        pub rows: BTreeMap<String, u64>,
        /// The rows of the edge list that will not load as they were.
        pub inexact_rows: u64,
    }
}

fn sound(path: &Path, Verified { commit, records }: Verified) -> Reply<VerifyAnswer> {
    Reply::at(VerifyAnswer { path: path.display().to_string(), records }, commit.id)
}

impl VerifyRequest {
    /// Does it.
    ///
    /// # Errors
    ///
    /// As for [`Store::verify`].
    pub fn run(&self) -> Result<Reply<VerifyAnswer>> {
        Ok(sound(&self.path, Store::verify(&self.path)?))
    }
}

impl Action for BackupRequest {
    type Answer = VerifyAnswer;

    fn perform(&self, store: &Store, _: &Context) -> Result<Reply<VerifyAnswer>> {
        Ok(sound(&self.path, store.backup(&self.path)?))
    }
}

impl Question for ExportRequest {
    type Answer = ExportAnswer;

    fn ask(&self, snapshot: &Snapshot, _: &Context) -> Result<Reply<ExportAnswer>> {
        let Exported { rows, inexact_rows, .. } = export(snapshot, &self.folder, self.format)?;
        let text = format!(
            "{} of edge_list.csv will not load as they were: a name has space around it or a line break, reads as NULL, or has no namespace",
            words::count(inexact_rows, "row")
        );
        let note = (inexact_rows > 0).then(|| Note::new(NoteCode::InexactRows, text));
        Ok(Reply::new(ExportAnswer { rows, inexact_rows }, snapshot).noting(note))
    }
}
