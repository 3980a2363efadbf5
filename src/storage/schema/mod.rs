//! Every stored type: the head, the records of each table, and the blobs.

mod blob;
mod commits;
mod corrections;
mod edge_sets;
mod edges;
mod event_parts;
mod groups;
mod head;
mod nodes;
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
pub(crate) use edges::{Action, Basis, Claim, Entry, Mark, PastEntry};
pub(crate) use event_parts::{Detail, EventEdges, Fill, Lane, Mention, RunDetail, StoredFacet, run_id_bits};
pub(crate) use groups::{Flow, GroupKey, Member, Membership, Rename, RenameWatch, SiblingGroup};
pub(crate) use head::{Counts, FORMAT, FileState, Head};
pub(crate) use nodes::{
    ColumnRow, NameKey, Observation, PastObservation, Relation, Role, Symlink, Tie, Unloaded,
};
pub(crate) use runs::{Child, EventRow, Hold, HorizonRow, RunKey, RunRow, SummaryRow, Tail, Use};
pub(crate) use settings::{Setting, SettingRow, StoredArchive, StoredNaming, StoredPolicy};
#[cfg(test)]
pub(crate) use tables::UPSTREAM;
#[cfg(test)]
pub(crate) use tables::unused;
pub(crate) use tables::{
    BLOB_IDS, BLOB_USES, BLOBS, CHILDREN, CLAIMS, COLUMNS, COMMITS, DBT_JOBS, DBT_NODES, DBT_TABLES,
    DOWNSTREAM, EVENTS, GROUP_KEYS, HOLDS, HORIZONS, JOB_NODES, LOOK_ALIKES, MANIFESTS, MARKS, MEMBERS,
    MEMBERSHIPS, NAME_INDEX, NAMES, OBSERVATIONS, OVERRIDES, PAST_DOWNSTREAM, PAST_OBSERVATIONS, RELATIONS,
    RENAME_WATCHES, RENAMES, RUN_IDS, RUNS, SETTINGS, SIBLING_GROUPS, SUMMARIES, SYMLINKS, TAILS, TOUCHES,
    UNLOADED, USES, WAITING_RUNS, adjacency, create_tables, read_all,
};
pub(crate) use waiting::{Name, RunParts, WaitingRun};
