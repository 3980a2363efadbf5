//! The redb file: its locks, its options, and checksummed values in a transaction.

mod backend;
mod compress;
mod format;
mod options;
mod txn;

pub(crate) use backend::{Access, StoreFile, check_length, folder_of, sync_folder_of};
pub(crate) use compress::{decode, encode, pack, unpack};
pub(crate) use format::{HEAD, malformed_head, read_format, split_format};
pub use options::Options;
pub(crate) use txn::{Pair, RECORDS, Txn, guard};
