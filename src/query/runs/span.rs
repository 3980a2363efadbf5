//! The time for which a run was at work.

use crate::model::{EventType, Interval, NodeId, Time};
use crate::storage::schema::RunRow;

/// A run, with the time for which it was at work.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RunSpan {
    pub row: RunRow,
    /// See `RunReader::end_of`.
    pub end: Time,
}

impl RunSpan {
    pub fn is_completed(&self) -> bool {
        self.row.outcome == EventType::Complete
    }

    /// The instants at which it read its inputs.
    pub fn reading(&self) -> Interval {
        Interval::closed(self.row.first, self.end.max(self.row.last))
    }

    /// The instants at which it read a dataset that it wrote as well.
    pub fn before_writing(&self) -> Interval {
        Interval::closed(self.row.first.min(self.end.previous()), self.end.previous())
    }
}

/// A stretch of time from which compaction has removed runs of a job.
#[derive(Clone, Copy)]
pub(crate) struct Removed {
    pub job: NodeId,
    pub span: Interval,
    /// Whether any named a version that it read.
    pub pinned: bool,
    /// Whether any did not complete.
    pub faulty: bool,
}
