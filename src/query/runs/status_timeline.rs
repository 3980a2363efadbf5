//! How clean some rows are over time.

use std::fmt;

use crate::model::{Interval, Partition, PartitionIndex, Time, TimeSet};

/// Whether a dataset holds bad data.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It does not.
    Clean,
    /// It may: the runs do not say enough.
    Maybe,
    /// It does.
    Bad,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["clean", "maybe", "bad"][*self as usize])
    }
}

const LEVELS: [Status; 2] = [Status::Maybe, Status::Bad];

/// For each of the [`LEVELS`], when the status is at least that.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct StatusTimeline([TimeSet; 2]);

impl StatusTimeline {
    pub fn levels(&self) -> impl Iterator<Item = (Status, &TimeSet)> {
        LEVELS.into_iter().zip(&self.0)
    }

    /// When it is at least `maybe`.
    pub fn unclean(&self) -> &TimeSet {
        &self.0[0]
    }

    pub fn raise(&mut self, interval: Interval, status: Status) {
        self.0[..status as usize].iter_mut().for_each(|times| times.add(interval));
    }

    /// Makes `status` hold for all of `rest`, after which this is clean.
    pub fn set(&mut self, rest: Interval, status: Status) {
        self.0[status as usize..].iter_mut().for_each(|times| times.remove(rest));
        self.raise(rest, status);
    }

    /// The worst of some timelines, each as far as its cap.
    pub fn worst<'a>(parts: impl Iterator<Item = (&'a Self, Status)>) -> Self {
        let parts = Vec::from_iter(parts);
        Self([0, 1].map(|level| {
            let reaching = parts.iter().filter(|(_, cap)| *cap >= LEVELS[level]);
            reaching.flat_map(|(timeline, _)| timeline.0[level].intervals()).copied().collect()
        }))
    }

    /// The same, if it never got better.
    pub fn lasting(&self) -> Self {
        Self(self.0.each_ref().map(|times| Interval::since(times.span().start).into()))
    }

    pub fn at(&self, time: Time) -> Status {
        self.onsets(Interval::instant(time)).last().map_or(Status::Clean, |(_, status)| status)
    }

    /// The first instant of `window` at each level that it reaches.
    pub fn onsets(&self, window: Interval) -> impl Iterator<Item = (Time, Status)> {
        self.levels().filter_map(move |(level, times)| Some((times.within(window).next()?.start, level)))
    }

    /// When it stopped being clean, if it is not at `time`.
    pub fn since(&self, time: Time) -> Option<Time> {
        self.0[0].intervals().iter().find(|it| it.contains(time)).map(|it| it.start)
    }
}

/// How clean each part of a table is. A cell is the rows of a partition that no narrower cell has, so that of the whole
/// table is what no run has named.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Cells {
    pub index: PartitionIndex,
    /// By the numbers of the index.
    pub timelines: Vec<StatusTimeline>,
    /// The worst of those.
    pub any: StatusTimeline,
}

impl Cells {
    pub fn clean(index: PartitionIndex) -> Self {
        Self {
            timelines: vec![StatusTimeline::default(); index.all().len()],
            index,
            any: StatusTimeline::default(),
        }
    }

    /// A table of which some partitions were bad for a while.
    pub fn bad(partitions: &[Partition], interval: Interval) -> Self {
        let mut cells = Self::clean(PartitionIndex::new(partitions));
        for cell in partitions.iter().flat_map(|it| cells.index.covered_by(it)) {
            cells.timelines[cell].raise(interval, Status::Bad);
        }
        cells.any.raise(interval, Status::Bad);
        cells
    }

    /// The timelines that a reader of a partition meets, each with the worst that it can be sure to get from there.
    pub fn seen_by(&self, read: &Partition) -> Vec<(&StatusTimeline, Status)> {
        if read.is_whole() {
            return vec![(&self.any, Status::Bad)];
        }
        let cells =
            self.index.overlapping(read).into_iter().map(|at| (&self.index.all()[at], &self.timelines[at]));
        let holders = Vec::from_iter(cells.clone().map(|it| it.0).filter(|cell| cell.covers(read)));
        let shown =
            cells.filter(|&(cell, _)| holders.iter().all(|&holder| holder == cell || !cell.covers(holder)));
        let cap = |cell: &Partition| {
            if cell.covers(read) || read.covers(cell) { Status::Bad } else { Status::Maybe }
        };
        shown.map(|(cell, timeline)| (timeline, cap(cell))).collect()
    }

    /// As [`StatusTimeline::onsets`], for each timeline that a reader of a partition meets.
    pub fn onsets(&self, read: &Partition, window: Interval) -> impl Iterator<Item = (Time, Status)> {
        let seen = self.seen_by(read).into_iter();
        seen.flat_map(move |(timeline, cap)| timeline.onsets(window).filter(move |it| it.1 <= cap))
    }
}
