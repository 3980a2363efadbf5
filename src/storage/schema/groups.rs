//! Records about runs that bear on one another: siblings, and renames.

use super::blob::BlobId;
use crate::model::{NodeId, Time};
use crate::storage::tables::{byte_enum, record};

byte_enum! {
    /// How a run's inputs lead to its outputs.
    Flow {
        /// Through its job.
        ThroughJob,
        /// Straight, as it has siblings. Its inputs also lead to its job.
        Apart,
        /// The same, beside a sibling that writes and reads nothing. That output comes from the job, so only
        /// the inputs of a run that writes nothing lead there.
        BesideWriter,
    }
}

record! {
    /// One of several runs of a job under one parent run.
    Member {
        parent: u128,
        job: NodeId,
        /// All that its events say of edges, if it is a completed batch run that names a dataset.
        edges: BlobId,
        first: Time,
        number: u64,
    }
}

record! {
    /// A [`Member`] that is not sealed, by its run.
    Membership {
        number: u64,
        parent: u128,
        edges: BlobId,
        first: Time,
        flow: Flow,
    }
}

record! {
    /// Members that name different datasets. A time that has not come is the greatest.
    SiblingGroup {
        parent: u128,
        job: NodeId,
        flow: Flow,
        /// When the last of them began.
        latest: Time,
        parent_ended: Time,
        /// The first completion of a run of the job that began after `latest`.
        next: Time,
    }
}

impl SiblingGroup {
    /// When they settle together.
    pub fn settles(&self) -> Time {
        self.parent_ended.max(self.latest).min(self.next)
    }

    pub fn key(&self) -> GroupKey {
        let Self { job, latest, next, parent, .. } = *self;
        GroupKey { job, latest, next, parent }
    }
}

record! {
    /// A [`SiblingGroup`], by its job.
    GroupKey {
        job: NodeId,
        latest: Time,
        next: Time,
        parent: u128,
    }
}

record! {
    /// A completed run's rename of a table.
    Rename {
        from: NodeId,
        /// When the run completed.
        time: Time,
        to: NodeId,
        job: NodeId,
        run: u64,
        /// The run's last event.
        last: Time,
        /// When a later run first wrote the old name. The greatest time if none has.
        reused: Time,
        /// The edges that a reuse gives the new name, once the claims that they come from are forgotten.
        inherited: BlobId,
    }
}

impl Rename {
    /// The least record that is the same rename, by the same run.
    pub fn key(&self) -> Self {
        Self { last: Time::MIN, reused: Time::MIN, inherited: BlobId::NONE, ..*self }
    }
}

record! {
    /// A job that has written, or renamed, a name that has been renamed away.
    RenameWatch {
        job: NodeId,
        from: NodeId,
    }
}
