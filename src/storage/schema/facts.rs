//! Facts that belong to no run, and how any fact came.

use serde::{Deserialize, Serialize};

use super::blob::{Blob, BlobId};
use crate::model::{CommitId, NodeId, Time};
use crate::storage::tables::{byte_enum, field, record};

/// One time that a fact came.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Arrival {
    /// 0 if it came before format 3.
    pub commit: u64,
    /// What its load was called.
    pub source: Option<String>,
}

/// In order.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ArrivalList(pub Vec<Arrival>);

impl Blob for ArrivalList {
    const KIND: u8 = 13;
}

/// Each time that a fact came. That is mostly one commit and no source, and otherwise an [`ArrivalList`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Arrivals(u64);

impl Arrivals {
    /// Those of what is derived, or came before format 3.
    pub const NONE: Self = Self(0);
    /// With this bit the rest is the id of a list, and without it a commit.
    const LISTED: u64 = 1 << 63;

    pub fn once(commit: CommitId) -> Self {
        Self(commit.0)
    }

    pub fn listed(list: BlobId) -> Self {
        Self(list.0 | Self::LISTED)
    }

    pub fn commit(self) -> Option<CommitId> {
        (self.0 < Self::LISTED).then_some(CommitId(self.0))
    }

    pub fn blob(self) -> BlobId {
        BlobId(self.0.saturating_sub(Self::LISTED))
    }
}

field!(Arrivals as u64, Self::NONE, |it| it.0, |bits| Some(Self(bits)));

byte_enum! {
    /// What the body of a [`FactRow`] is.
    FactKind {
        /// A `Detail`.
        JobEvent,
        /// A `Detail`, whose one output is the dataset.
        DatasetEvent,
        /// The `EdgeSet` that it claims and settles.
        Declaration,
        /// The `EdgeSet` that it ends.
        Withdrawal,
        /// The namespace of its tables, as a `Reason`.
        Manifest,
        /// Its `sql` facet.
        Script,
        /// An empty `EdgeSet`. It undoes a declaration that there are no edges at all.
        Restoration,
        /// A row of a query log that is no run, as a facet.
        LogRow,
        /// A facet that says nothing. A part of a log begins here, or has had many rows.
        LogPage,
        /// The sessions that a part of a log leaves open, as a facet.
        LogEnd,
    }
}

record! {
    /// A fact other than a run's event, a stated interval or an override.
    FactRow {
        claimant: NodeId,
        time: Time,
        kind: FactKind,
        body: BlobId,
        arrivals: Arrivals,
    }
}

impl FactRow {
    pub fn is_event(&self) -> bool {
        matches!(self.kind, FactKind::JobEvent | FactKind::DatasetEvent)
    }
}
