//! Every table of the store, with its tag and the type of its records.
//!
//! The tags 5, 13, 26 and 33 to 36 belong to earlier formats: see `storage/upgrade.rs`.

use super::blob::{BlobKey, BlobUses};
use super::commits::{CommitRow, Touch};
use super::corrections::{DbtJob, DbtNode, DbtTable, JobNode, ManifestRow, OverrideRow};
use super::edges::{Claim, Entry, Mark, PastEntry};
use super::facts::FactRow;
use super::nodes::{ColumnRow, NameKey, Observation, PastObservation, Relation, Symlink, Unloaded};
use super::properties::PropertyRow;
use super::renames::{Rename, RenameWatch};
use super::runs::{Child, EventRow, HabitRow, Hold, HorizonRow, RunKey, RunRow, SummaryRow, Tail, Use};
use super::settings::SettingRow;
use super::waiting::WaitingRun;
use crate::Result;
use crate::model::Direction;
use crate::storage::file::Txn;
use crate::storage::tables::Definition;

/// The key of a block of names is this, and the block (u32, big-endian).
pub(crate) const NAMES: u8 = 1;
/// The key of a blob is this, and its id (u64, big-endian). Blobs go last, so that new ones are appended.
pub(crate) const BLOBS: u8 = 255;

/// A table that format 1 lacks says which format brought it, so that an upgrade creates it.
macro_rules! tables {
    ($($(#[$doc:meta])* $tag:literal $name:ident: $record:ty $([since $format:literal])? $(as $form:ident)?,)+) => {
        $($(#[$doc])* pub(crate) const $name: Definition<$record> = Definition::new($tag)$(.since($format))?$(.$form())?;)+

        /// Reads every record of every table, and gives how many there are.
        pub(crate) fn read_all(txn: &Txn) -> Result<u64> {
            Ok(0 $(+ $name.open(txn).all().try_fold(0, |count, record| record.map(|_| count + 1))?)+)
        }

        /// The names of the tables that `format` has, and that have no record.
        #[cfg(test)]
        pub(crate) fn unused(txn: &Txn, format: u32) -> Vec<&'static str> {
            let tables = [$((stringify!($name), $name.is_in(format) && $name.open(txn).all().next().is_none())),+];
            tables.into_iter().filter_map(|(name, is_empty)| is_empty.then_some(name)).collect()
        }

        /// Writes, empty, every table that `format` lacks. Format 0 has none.
        pub(crate) fn create_tables(txn: &Txn, format: u32) -> Result<()> {
            $(if !$name.is_in(format) {
                $name.create(txn)?;
            })+
            Ok(())
        }
    };
}

tables! {
    2 COMMITS: CommitRow,
    3 TOUCHES: Touch,
    /// By the hashes of `access/names.rs`.
    4 NAME_INDEX: NameKey as columns,
    /// With the three that follow, it gives the graph after any commit that is not forgotten.
    6 DOWNSTREAM: Entry as columns,
    7 UPSTREAM: Entry as columns,
    8 PAST_DOWNSTREAM: PastEntry as columns,
    9 PAST_UPSTREAM: PastEntry as columns,
    10 MARKS: Mark,
    11 RUNS: RunRow,
    12 RUN_IDS: RunKey as columns,
    14 OBSERVATIONS: Observation,
    15 BLOB_IDS: BlobKey as columns,
    16 BLOB_USES: BlobUses,
    17 RELATIONS: Relation,
    18 SYMLINKS: Symlink,
    19 COLUMNS: ColumnRow,
    20 MANIFESTS: ManifestRow,
    21 DBT_NODES: DbtNode,
    22 DBT_JOBS: DbtJob,
    23 JOB_NODES: JobNode,
    24 OVERRIDES: OverrideRow,
    25 USES: Use,
    27 SUMMARIES: SummaryRow,
    28 HORIZONS: HorizonRow,
    29 HOLDS: Hold,
    30 SETTINGS: SettingRow [since 2],
    31 PAST_OBSERVATIONS: PastObservation [since 2],
    32 DBT_TABLES: DbtTable [since 2],
    37 RENAMES: Rename [since 2],
    38 RENAME_WATCHES: RenameWatch [since 2],
    39 UNLOADED: Unloaded [since 2],
    /// By the hashes of `access/look_alikes.rs`. They follow from the standard naming rules, so to change those
    /// changes the format.
    40 LOOK_ALIKES: NameKey [since 2],
    41 TAILS: Tail [since 2],
    42 WAITING_RUNS: WaitingRun [since 3],
    43 CLAIMS: Claim [since 3] as columns,
    44 EVENTS: EventRow [since 3],
    45 CHILDREN: Child [since 3],
    46 FACTS: FactRow [since 3],
    47 HABITS: HabitRow [since 3],
    48 PROPERTIES: PropertyRow [since 3],
}

/// The adjacency lists of one direction: as they stand, and what commits have removed from them.
pub(crate) fn adjacency(direction: Direction) -> (Definition<Entry>, Definition<PastEntry>) {
    direction.orient((DOWNSTREAM, PAST_DOWNSTREAM), (UPSTREAM, PAST_UPSTREAM)).0
}
