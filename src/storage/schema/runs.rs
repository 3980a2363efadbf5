//! Records about runs, and about what compaction leaves of them.

use super::blob::BlobId;
use crate::model::{EventType, NodeId, Time};
use crate::storage::tables::record;

record! {
    /// A run, as its events so far add up.
    RunRow {
        job: NodeId,
        first: Time,
        number: u64,
        last: Time,
        /// The type and time of the terminal event that counts; `Other` and the least time if none.
        outcome: EventType,
        ended: Time,
        id: u128,
        /// Compaction has closed it, and kept its detail.
        sealed: bool,
    }
}

impl RunRow {
    /// Adds an event. It leaves `first` alone, which the caller has to know beforehand.
    pub fn take(&mut self, event: &EventRow) {
        self.last = self.last.max(event.time);
        if event.event_type.is_terminal() {
            (self.ended, self.outcome) = (self.ended, self.outcome).max((event.time, event.event_type));
        }
    }

    /// Undoes a COMPLETE that follows a failure with no START between: Spark sends both for one failed run.
    pub fn keep_failure(&mut self, events: &[EventRow]) {
        let of = |types: &'static [EventType]| {
            events.iter().filter(|it| types.contains(&it.event_type)).map(|it| (it.time, it.event_type))
        };
        let Some((failed, how)) = of(&[EventType::Fail, EventType::Abort]).max() else { return };
        let completed = of(&[EventType::Complete]).map(|(time, _)| time).max().unwrap_or(Time::MIN);
        let is_retried = of(&[EventType::Start]).any(|(started, _)| failed < started && started <= completed);
        (self.ended, self.outcome) =
            if is_retried { (completed, EventType::Complete) } else { (failed, how) };
    }

    pub fn key(&self) -> RunKey {
        let Self { id, job, sealed, first, number, .. } = *self;
        RunKey { id, job, sealed, first, number }
    }

    pub fn has_ended(&self) -> bool {
        self.outcome.is_terminal()
    }
}

record! {
    /// Finds a run by its id.
    RunKey {
        id: u128,
        job: NodeId,
        sealed: bool,
        first: Time,
        number: u64,
    }
}

record! {
    /// One event of a run. Those with the same edges lie together, so that a run's edges can be
    /// worked out without reading its heartbeats.
    EventRow {
        run: u64,
        edges: BlobId,
        time: Time,
        event_type: EventType,
        detail: BlobId,
        run_detail: BlobId,
    }
}

record! {
    /// A job with a run that read or wrote a dataset, or the source that claims the one-off queries into it.
    Use {
        dataset: NodeId,
        writes: bool,
        job: NodeId,
    }
}

record! {
    /// A run that names another as its parent.
    Child {
        parent: u128,
        job: NodeId,
        number: u64,
        id: u128,
    }
}

record! {
    /// What is left of the removed runs of a job that began in one month.
    SummaryRow {
        job: NodeId,
        month: Time,
        first: Time,
        last: Time,
        completed: u64,
        failed: u64,
        aborted: u64,
        unfinished: u64,
        /// Of the completed runs, in microseconds.
        total_duration: u64,
        longest_duration: u64,
        rows: u64,
        /// Whether any read a version that it named, which may have been older than the clock says.
        pinned: bool,
    }
}

record! {
    /// A job or a dataset whose runs compaction keeps.
    Hold {
        node: NodeId,
    }
}

record! {
    /// The time before which the runs of a namespace are compacted.
    HorizonRow {
        /// The hash of the namespace, or 0 for all that have no row.
        namespace: u128,
        time: Time,
    }
}

record! {
    /// A stream whose marks take full account only of its events up to some time. See `write/derive/tails.rs`.
    Tail {
        job: NodeId,
        first: Time,
        number: u64,
        marked: Time,
        /// What one of its latest events named.
        edges: BlobId,
    }
}
