//! What an open file consists of. A transaction holds it to keep the file open.

use std::sync::Arc;

use redb::{Database, ReadOnlyDatabase};

use super::backend::FileId;
use super::memo::Memo;
use super::waiting::Rivals;

pub(super) enum Handle {
    Writable(Database),
    ReadOnly(ReadOnlyDatabase),
    Closed,
}

pub(crate) struct OpenFile {
    pub(super) handle: Handle,
    /// Tells whether a path still leads to this file.
    pub id: Option<FileId>,
    /// Nothing if the file has no name, and so no other handle.
    pub rivals: Option<Rivals>,
    pub(super) memo: Arc<Memo>,
}
