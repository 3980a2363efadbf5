//! The redb file: its locks, its options, and checksummed values in a transaction. Also the journal beside it.

mod backend;
mod compress;
mod format;
mod handle;
mod journal;
mod memo;
mod open;
mod options;
mod rights;
mod txn;
mod waiting;

pub(crate) use backend::{Access, file_id, folder_of, sync_folder_of};
pub(crate) use compress::{decode, encode, pack, unpack};
pub(crate) use format::{HEAD, malformed_head, split_format};
pub(crate) use handle::OpenFile;
pub(crate) use journal::{JournalFile, Place, Rest};
pub(crate) use memo::Memo;
pub(crate) use open::Writing;
pub use options::Options;
pub(crate) use rights::{
    append_like, copy_owner, copy_rights, private_file, private_folder_in, protect_like,
};
pub(crate) use txn::{Pair, Txn};
pub(crate) use waiting::{POLL, Rivals};
