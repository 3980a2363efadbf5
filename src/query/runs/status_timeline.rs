//! How clean one dataset is over time.
//!
//! Its status changes only at a write, or where something else that acts on it begins or ends. So those instants
//! are taken in order: a write that replaces sets the status to what its run read, and any other write can only
//! make it worse, or turn `bad` into `maybe`.
//!
//! ```text
//! writes    replaces, read bad at 12      appends, read clean at 20      replaces, read clean at 30
//! status    bad from 12                   maybe from 20                  clean from 30
//! ```

use std::collections::BTreeSet;
use std::fmt;

use super::evidence::{EvidenceCode, Why};
use crate::facets::Effect;
use crate::model::{Interval, Time, TimeSet};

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
    fn levels(&self) -> impl Iterator<Item = (Status, &TimeSet)> {
        LEVELS.into_iter().zip(&self.0)
    }

    pub fn raise(&mut self, interval: Interval, status: Status) {
        self.0[..status as usize].iter_mut().for_each(|times| times.add(interval));
    }

    /// Raises this to `other`.
    pub fn unite(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, more)| own.extend(more.intervals().iter().copied()));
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

/// A completed write.
#[derive(Clone, Copy)]
pub(super) struct Completion {
    pub time: Time,
    pub replaces: bool,
    /// The worst that its run read.
    pub read: Status,
    /// When its run read the dataset itself, if it did. That is looked up as the timeline is worked out, so that
    /// a chain of such runs takes one pass and not one for each.
    pub own: Option<Interval>,
    /// The evidence, if what it read is what counts.
    pub why: Why,
}

/// What raises a status for a while, each part with its evidence.
#[derive(Default)]
pub(super) struct Raises {
    timeline: StatusTimeline,
    parts: Vec<(Interval, Status, Why)>,
}

impl Raises {
    pub fn raise(&mut self, interval: Interval, status: Status, why: Why) {
        self.timeline.raise(interval, status);
        self.parts.push((interval, status, why));
    }

    /// Raises this to `other`, as far as `cap`, at some `times`. Gives the last instant at which that is not clean.
    pub fn add(&mut self, other: &StatusTimeline, times: &TimeSet, cap: Status, why: Why) -> Option<Time> {
        for (level, raised) in other.levels() {
            raised
                .meet(times)
                .intervals()
                .iter()
                .for_each(|&interval| self.raise(interval, level.min(cap), why));
        }
        other.0[0].meet(times).intervals().last().map(|last| last.end.previous())
    }

    /// The worst part at `time`, with its start.
    fn why(&self, time: Time) -> Option<(Time, Why)> {
        let parts = self.parts.iter().filter(|(interval, ..)| interval.contains(time));
        parts
            .max_by_key(|(interval, status, why)| (*status, interval.start, why.code))
            .map(|it| (it.0.start, it.2))
    }
}

/// All that acts on one dataset.
#[derive(Default)]
pub(super) struct Forces {
    pub writes: Vec<Completion>,
    /// What streams, possible writes and edges without runs raise it to. That lasts until a write.
    pub floor: Raises,
    /// When it is a view, and so holds only what comes `through`.
    pub as_view: TimeSet,
    pub through: Raises,
}

/// What settled a status.
enum Turn {
    Write(Why),
    Floor,
    View,
}

impl Forces {
    /// The timeline, and what last settled it with the time of that.
    pub fn timeline(mut self, window: Interval) -> (StatusTimeline, Option<(Time, Why)>) {
        let sets = self.floor.timeline.0.iter().chain(&self.through.timeline.0).chain([&self.as_view]);
        let sides = sets.flat_map(TimeSet::intervals).flat_map(|it| [it.start, it.end]);
        let turns: BTreeSet<_> = sides
            .chain(self.writes.iter().map(|write| write.time))
            .chain([window.start])
            .filter(|&it| window.contains(it))
            .collect();
        self.writes.sort_by_key(|write| write.time);
        let (mut timeline, mut status, mut last) = (StatusTimeline::default(), Status::Clean, None);
        let mut writes = self.writes.iter().peekable();
        for (&start, &end) in turns.iter().zip(turns.iter().skip(1).chain([&window.end])) {
            let written = std::iter::from_fn(|| writes.next_if(|write| write.time <= start));
            let (before, floor) = (status, self.floor.timeline.at(start));
            let mut turn = None;
            if let Some((after, why)) =
                written.map(|write| write.after(before, &timeline)).max_by_key(|it| it.0)
            {
                (status, turn) = (after, Some(Turn::Write(why)));
            }
            if floor > status {
                (status, turn) = (floor, Some(Turn::Floor));
            }
            if self.as_view.covers(Interval::instant(start)) {
                (status, turn) = (self.through.timeline.at(start), Some(Turn::View));
            }
            if before.max(status) > Status::Clean {
                last = turn.map(|turn| (start, turn)).or(last);
            }
            timeline.raise(Interval { start, end }, status);
        }
        let why = last.and_then(|(time, turn)| match turn {
            Turn::Write(why) => Some((time, why)),
            Turn::Floor => self.floor.why(time),
            Turn::View => self.through.why(time).or(Some((time, Why::new(EvidenceCode::View)))),
        });
        (timeline, why)
    }
}

impl Completion {
    fn after(&self, before: Status, timeline: &StatusTimeline) -> (Status, Why) {
        let own = self.own.iter().flat_map(|&own| timeline.onsets(own)).map(|(_, it)| it).max();
        let old = own.unwrap_or(Status::Clean).max(if self.replaces {
            Status::Clean
        } else {
            before.min(Status::Maybe)
        });
        let code = match self.why.effect {
            _ if old > self.read => EvidenceCode::OldRows,
            _ if self.read > Status::Clean => self.why.code,
            Some(Effect::Presumed(_)) => EvidenceCode::PresumedReplaced,
            Some(_) => EvidenceCode::Replaced,
            None => self.why.code,
        };
        let reread = Some(Effect::Keeps("it read the table itself")).filter(|_| own > Some(self.read));
        let source = self.why.source.filter(|_| matches!(code, EvidenceCode::Read | EvidenceCode::SilentRun));
        (old.max(self.read), Why { code, source, effect: reread.or(self.why.effect), ..self.why })
    }
}
