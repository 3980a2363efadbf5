//! Parts of runs that a producer sends one by one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::blob::{Blob, BlobId};
use crate::model::Time;
use crate::storage::tables::record;

record! {
    /// A run that is not stored yet, as its job or its first event has yet to come.
    WaitingRun {
        id: u128,
        parts: BlobId,
    }
}

/// A namespace and a name.
pub(crate) type Name = (String, String);

/// What has come of a run so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunParts {
    pub job: Option<Name>,
    pub inputs: BTreeSet<Name>,
    pub outputs: BTreeSet<Name>,
    /// Each with the number of its type.
    pub events: BTreeSet<(Time, u8)>,
}

impl RunParts {
    pub fn add(&mut self, later: Self) {
        self.job = later.job.or(self.job.take());
        self.inputs.extend(later.inputs);
        self.outputs.extend(later.outputs);
        self.events.extend(later.events);
    }
}

impl Blob for RunParts {
    const KIND: u8 = 12;
}
