//! The redb file: its locks, its options, and checksummed values in a transaction. Also the journal beside it.

mod apart;
mod backend;
mod compress;
mod format;
mod handle;
mod journal;
mod lines;
mod machines;
mod memo;
mod open;
mod options;
mod overlay;
mod pages;
mod rights;
mod txn;
mod waiting;

pub(crate) use backend::{file_id, folder_of, sync_folder_of};
pub(crate) use compress::{decode, encode, pack, unpack};
pub(crate) use format::{HEAD, malformed_head, split_format};
pub(crate) use handle::OpenFile;
pub(crate) use journal::Journal;
pub(crate) use lines::{MAX_BYTES, Place, Rest};
pub(crate) use memo::Memo;
pub(crate) use open::{Writing, read_only};
pub use options::Options;
pub(crate) use overlay::Overlay;
pub(crate) use pages::Header;
pub(crate) use rights::{
    append_like, copy_owner, copy_rights, private_file, private_folder_in, protect_like,
};
pub(crate) use txn::{Pair, Txn};
pub(crate) use waiting::{POLL, Rivals};
