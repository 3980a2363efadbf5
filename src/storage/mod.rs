//! All that knows redb and rkyv. Each stored form is described beside the code that writes it.
//!
//! Each part uses only those before it. `file` reads and writes checksummed values in a [`Txn`]. `tables` packs
//! sorted records into such values. `schema` has every stored type, and `access` reads those that span several
//! values. An [`Engine`] opens a store. Queries read little of that directly: they read what `cache` has decoded.

mod access;
mod audit;
mod blank;
mod cache;
mod engine;
mod file;
#[cfg(fuzzing)]
mod fuzz;
pub(crate) mod schema;
mod scrub;
mod shrink;
mod spool;
mod tables;
mod turns;
mod upgrade;

pub(crate) use access::{
    BY_HAND, Blobs, Horizons, Ids, LONG, NameWriter, Relations, SCOPE, Settings, Span, likeness_hash,
    long_name_hash, read_event, read_fact, read_policy, read_step,
};
pub(crate) use audit::audit_tables;
pub(crate) use blank::Blank;
pub(crate) use cache::{
    Ahead, Asked, Cache, ClaimReader, ColumnHides, Cut, Graph, Hop, Pinned, STRIDE, merge,
};
pub(crate) use engine::{Engine, WriteTxn};
pub use file::Options;
pub(crate) use file::{
    Header, Journal, MAX_BYTES, Overlay, Place, Rest, Txn, append_like, copy_owner, folder_of, private_file,
    private_folder_in, protect_like, sync_folder_of,
};
#[cfg(fuzzing)]
pub use fuzz::fuzz_decoders;
pub(crate) use scrub::{Renamed, Secrets, has_secrets, rename_nodes, scrub, scrub_blobs};
pub(crate) use spool::{Room, Spool};
pub(crate) use tables::{Fingerprint, Record, Table, ensure};
pub(crate) use upgrade::upgrade_tables;
