//! Records about runs, and about what compaction leaves of them.

use super::blob::BlobId;
use super::facts::Arrivals;
use crate::model::{EventType, Interval, NodeId, Time};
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
        /// See [`run_id_bits`](super::run_id_bits).
        id: u128,
        /// Compaction has closed it to further events, and kept its detail.
        sealed: bool,
    }
}

impl RunRow {
    /// This run, with the times and the outcome that all of its `events` give it. A time that cannot be true counts as
    /// the nearest that can.
    pub fn with(self, events: &[EventRow]) -> Self {
        let has_possible = events.iter().any(EventRow::is_possible);
        let mut run =
            Self { first: Time::MAX, last: Time::MIN, outcome: EventType::Other, ended: Time::MIN, ..self };
        events.iter().for_each(|event| run.take(event));
        run.keep_failure(events);
        if has_possible {
            let times = || events.iter().filter(|it| it.is_possible()).map(|it| it.time);
            run.first = times().fold(Time::MAX, Time::min);
            run.last = times().fold(Time::MIN, Time::max);
            if run.has_ended() {
                run.ended = run.believed(run.ended);
            }
        }
        run
    }

    /// The time that one of its events counts as having.
    pub fn believed(&self, time: Time) -> Time {
        time.max(self.first).min(self.last)
    }

    pub fn take(&mut self, event: &EventRow) {
        self.first = self.first.min(event.time);
        self.last = self.last.max(event.time);
        if event.event_type.is_terminal() {
            (self.ended, self.outcome) = (self.ended, self.outcome).max((event.time, event.event_type));
        }
    }

    /// Undoes a COMPLETE that follows a failure with no START between: Spark sends both for one failed run.
    fn keep_failure(&mut self, events: &[EventRow]) {
        let of = |types: &'static [EventType]| {
            events.iter().filter(|it| types.contains(&it.event_type)).map(|it| (it.time, it.event_type))
        };
        let Some((failed, how)) = of(&[EventType::Fail, EventType::Abort]).max() else { return };
        let completed = of(&[EventType::Complete]).map(|(time, _)| time).max().unwrap_or(Time::MIN);
        let is_retried = of(&[EventType::Start]).any(|(started, _)| failed < started && started <= completed)
            && !events.iter().any(|it| it.has_batches);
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

impl RunKey {
    /// In place of a number: compaction has removed the run, which had a time that cannot be true.
    pub const MISDATED: u64 = 0;
    /// An event of the run has come from before the horizon. The next compaction forgets that.
    pub const LATE: u64 = u64::MAX;

    /// One that only says when a run was which lies before its horizon. No horizon can tell that of a misdated event.
    pub fn remnant(id: u128, job: NodeId, time: Time, why: u64) -> Self {
        Self { id, job, sealed: true, first: time, number: why }
    }

    pub fn has_run(&self) -> bool {
        ![Self::MISDATED, Self::LATE].contains(&self.number)
    }
}

record! {
    /// One event of a run. Those with the same edges lie together, so that a run's edges can be
    /// worked out without reading its heartbeats.
    EventRow {
        /// The run's number.
        run: u64,
        /// An [`EventEdges`](super::EventEdges).
        edges: BlobId,
        time: Time,
        event_type: EventType,
        detail: BlobId,
        run_detail: BlobId,
        /// Whether it came before its time.
        is_ahead: bool,
        /// Whether its run starts and ends once for each of its batches, so that a new start is no new try.
        has_batches: bool,
        arrivals: Arrivals,
    }
}

impl EventRow {
    pub fn is_possible(&self) -> bool {
        !self.is_ahead && !self.time.is_unset()
    }

    /// The least record that is the same event.
    pub fn key(&self) -> Self {
        Self { is_ahead: false, has_batches: false, arrivals: Arrivals::NONE, ..*self }
    }

    pub fn blobs(&self) -> [BlobId; 4] {
        [self.edges, self.detail, self.run_detail, self.arrivals.blob()]
    }
}

record! {
    /// A job with a run that read or wrote a dataset, or the source that claims the one-off queries into it.
    ///
    /// That source also reads each table to which a view of its name has been [bound](super::Fill::Bound). In place of a
    /// dataset, it is read by the jobs that have so defined the view.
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
        first: Time,
        number: u64,
    }
}

impl Child {
    pub fn of(parent: u128, run: &RunRow) -> Self {
        Self { parent, job: run.job, first: run.first, number: run.number }
    }
}

record! {
    /// What a job's runs show of it. Each habit has the interval in which the runs that first showed it began,
    /// or the least time twice. A job that has a row may have identities.
    HabitRow {
        job: NodeId,
        siblings_from: Time,
        siblings_to: Time,
        loops_from: Time,
        loops_to: Time,
    }
}

impl HabitRow {
    pub fn new(job: NodeId, siblings: Option<Interval>, loops: Option<Interval>) -> Self {
        let ends = |seen: Option<Interval>| seen.map_or((Time::MIN, Time::MIN), |it| (it.start, it.end));
        let (siblings_from, siblings_to) = ends(siblings);
        let (loops_from, loops_to) = ends(loops);
        Self { job, siblings_from, siblings_to, loops_from, loops_to }
    }

    /// When runs under one parent did different work.
    pub fn siblings(&self) -> Option<Interval> {
        (self.siblings_to > Time::MIN)
            .then_some(Interval { start: self.siblings_from, end: self.siblings_to })
    }

    /// When it kept coming back to outputs that it had left.
    pub fn loops(&self) -> Option<Interval> {
        (self.loops_to > Time::MIN).then_some(Interval { start: self.loops_from, end: self.loops_to })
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
        /// Also of the completed runs.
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
        /// The XXH3-128 of the namespace, or 0 for all that have no row.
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
