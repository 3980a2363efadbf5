//! Every stored type: the head, the records of each table, and the blobs.

mod blob;
mod commits;
mod corrections;
mod edge_sets;
mod edges;
mod event_parts;
mod facts;
mod head;
mod nodes;
mod properties;
mod renames;
mod runs;
mod settings;
mod tables;
mod waiting;

pub(crate) use blob::{Blob, BlobId, BlobKey, BlobUses};
pub(crate) use commits::{CommitRow, Family, Touch};
pub(crate) use corrections::{
    DbtJob, DbtNode, DbtTable, JobNode, ManifestRow, OverrideRow, Plan, Planned, Reason, Verb, dbt_key,
};
pub(crate) use edge_sets::{Checkpoint, EdgeSet, Link, Scope};
pub(crate) use edges::{Action, Basis, Claim, Entry, Mark, PastEntry, Stated};
pub(crate) use event_parts::{
    Attachment, Detail, EventEdges, Fill, Mention, MoreDetail, Query, RunDetail, StoredFacet, Tested,
    run_id_bits,
};
pub(crate) use facts::{Arrival, ArrivalList, Arrivals, FactKind, FactRow};
pub(crate) use head::{Counts, FORMAT, FileState, Head};
pub(crate) use nodes::{
    ColumnRow, NameKey, Observation, PastObservation, Relation, Role, Symlink, Tie, Unloaded,
};
pub(crate) use properties::PropertyRow;
pub(crate) use renames::{Rename, RenameWatch};
pub(crate) use runs::{Child, EventRow, HabitRow, Hold, HorizonRow, RunKey, RunRow, SummaryRow, Tail, Use};
pub(crate) use settings::{Setting, SettingRow, StoredArchive, StoredNaming, StoredPolicy};
pub(crate) use tables::{
    BLOB_IDS, BLOB_USES, BLOBS, CHILDREN, CLAIMS, COLUMNS, COMMITS, DBT_JOBS, DBT_NODES, DBT_TABLES,
    DOWNSTREAM, EVENTS, FACTS, HABITS, HOLDS, HORIZONS, JOB_NODES, LOOK_ALIKES, MANIFESTS, MARKS, NAME_INDEX,
    NAMES, OBSERVATIONS, OVERRIDES, PAST_DOWNSTREAM, PAST_OBSERVATIONS, PROPERTIES, RELATIONS,
    RENAME_WATCHES, RENAMES, RUN_IDS, RUNS, SETTINGS, SUMMARIES, SYMLINKS, TAILS, TOUCHES, UNLOADED, USES,
    WAITING_RUNS, adjacency, create_tables, read_all,
};
#[cfg(test)]
pub(crate) use tables::{UPSTREAM, unused};
pub(crate) use waiting::{Name, RunParts, WaitingRun};
