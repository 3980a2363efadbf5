//! Works out how clean each part of one dataset is, from all that acts on it.
//!
//! A status changes only at a write, or where something else that acts on it begins or ends. So those instants
//! are taken in order: a write that replaces sets the status to what its run read, one that only adds rows can only
//! make it worse, and any other also turns `bad` into `maybe`. What acts on a partition acts on each cell that lies in it.
//!
//! ```text
//! writes    replaces, read bad at 12      merges, read clean at 20       replaces, read clean at 30
//! status    bad from 12                   maybe from 20                  clean from 30
//! ```

use std::collections::BTreeMap;

use super::evidence::{EvidenceCode, Why};
use super::status_timeline::{Cells, Status, StatusTimeline};
use super::ties::Ties;
use crate::model::{Interval, Partition, PartitionIndex, Time, TimeSet, map_of, set_of};
use crate::statements::Effect;

/// A completed write.
pub(super) struct Completion {
    pub time: Time,
    /// Each partition, whether it was replaced, and the evidence for that.
    pub parts: Vec<(Partition, bool, Option<Effect>)>,
    /// The worst that its run read.
    pub read: Status,
    /// What its run read of the dataset itself, and when. That is looked up as the timelines are worked out, so that
    /// a chain of such runs takes one pass and not one for each.
    pub own: Vec<(Partition, Interval)>,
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
        let mut last = None;
        for (level, raised) in other.levels() {
            for &interval in raised.meet(times).intervals() {
                self.raise(interval, level.min(cap), why);
                last = last.max(Some(interval.end.previous()));
            }
        }
        last
    }

    fn sides(&self) -> impl Iterator<Item = Time> {
        self.timeline.levels().flat_map(|(_, times)| sides(times))
    }

    /// The worst part at `time`, with its start.
    fn why(&self, time: Time) -> Option<(Time, Why)> {
        let parts = self.parts.iter().filter(|(interval, ..)| interval.contains(time));
        parts
            .max_by_key(|(interval, status, why)| (*status, interval.start, why.code))
            .map(|it| (it.0.start, it.2))
    }
}

fn sides(times: &TimeSet) -> impl Iterator<Item = Time> {
    times.intervals().iter().flat_map(|it| [it.start, it.end])
}

/// All that acts on one dataset.
#[derive(Default)]
pub(super) struct Forces {
    pub writes: Vec<Completion>,
    /// What streams, possible writes and edges without runs raise each partition to. That lasts until a write.
    pub floors: BTreeMap<Partition, Raises>,
    /// When it is a view, and so holds only what comes `through`.
    pub as_view: TimeSet,
    pub through: Raises,
    /// The instants that have several writes.
    pub ties: Ties,
}

/// What all that comes to.
pub(super) struct Outcome {
    pub cells: Cells,
    /// For each cell, when it was last made anew from other rows.
    pub renewed: Vec<Time>,
    /// What last settled the worst cell, with the time of that.
    pub why: (Time, Why),
}

/// What settled a status.
#[derive(Clone, Copy)]
enum Turn<'f> {
    Write(Why),
    Floor(&'f Raises),
    View,
}

/// A cell, as far as it is worked out.
#[derive(Clone)]
struct State<'f> {
    status: Status,
    floors: Vec<&'f Raises>,
    last: Option<(Time, Turn<'f>)>,
}

/// What happens at one instant.
#[derive(Default)]
struct Moment<'f> {
    writes: Vec<&'f Completion>,
    /// The partitions for which something else begins or ends.
    stirred: Vec<&'f Partition>,
}

impl Forces {
    /// `None` if all of the dataset stays clean.
    pub fn outcome(&self, window: Interval) -> Option<Outcome> {
        let whole = Partition::default();
        let written = self.writes.iter().flat_map(|it| &it.parts).map(|it| &it.0);
        let mut cells = Cells::clean(PartitionIndex::new(written.chain(self.floors.keys())));
        let mut states =
            vec![State { status: Status::Clean, floors: Vec::new(), last: None }; cells.timelines.len()];
        for (partition, floor) in &self.floors {
            cells.index.covered_by(partition).into_iter().for_each(|cell| states[cell].floors.push(floor));
        }
        let mut renewed = vec![Time::MIN; states.len()];
        let mut by_status = map_of([(Status::Clean, set_of(0..states.len()))]);
        for (time, moment) in self.moments(&whole, window) {
            let stirred = moment.stirred.iter().flat_map(|it| cells.index.covered_by(it));
            let mut touched = map_of(stirred.map(|cell| (cell, None::<(Status, Why)>)));
            let is_alone = matches!(moment.writes[..], [write] if write.parts.len() == 1);
            for write in moment.writes {
                let own =
                    write.own.iter().flat_map(|(read, when)| cells.onsets(read, *when)).map(|it| it.1).max();
                let reread = PartitionIndex::new(write.own.iter().map(|it| &it.0));
                let reads_all = write.own.iter().any(|it| it.0.is_whole());
                for (partition, replaces, effect) in &write.parts {
                    let after = |before| write.after(before, *replaces, *effect, own);
                    let renews = *replaces && !reads_all && reread.overlapping(partition) == [0];
                    // Most appends to a table leave most of its cells as they are.
                    let changed = by_status
                        .iter()
                        .filter(|&(&status, _)| after(status).0 != status)
                        .flat_map(|it| it.1);
                    let covered = match partition.is_whole() && !replaces && is_alone {
                        true => changed.copied().chain([0]).collect(),
                        false => cells.index.covered_by(partition),
                    };
                    for cell in covered {
                        let after = after(states[cell].status);
                        let worst = touched.entry(cell).or_default();
                        *worst = worst.filter(|it| it.0 > after.0).or(Some(after));
                        if renews {
                            renewed[cell] = time;
                        }
                    }
                }
            }
            let rest = Interval { start: time, ..window };
            for (cell, written) in touched {
                let state = &mut states[cell];
                by_status.entry(state.status).or_default().remove(&cell);
                self.turn(state, time, written);
                by_status.entry(state.status).or_default().insert(cell);
                cells.timelines[cell].set(rest, state.status);
            }
            let worst = by_status.iter().rfind(|(_, cells)| !cells.is_empty());
            cells.any.set(rest, worst.map_or(Status::Clean, |(&status, _)| status));
        }
        let settled = states.iter().filter_map(|it| Some((it.status, it.last?)));
        let why = match settled.max_by_key(|&(status, (time, _))| (status, time))?.1 {
            (time, Turn::Write(why)) => (time, why),
            (time, Turn::Floor(floor)) => floor.why(time)?,
            (time, Turn::View) => self.through.why(time).unwrap_or((time, Why::new(EvidenceCode::View))),
        };
        Some(Outcome { cells, renewed, why })
    }

    /// The worst that anything but a write makes it at `time`.
    pub fn without_writes(&self, time: Time) -> Status {
        let raises = self.floors.values().chain([&self.through]);
        raises.map(|it| it.timeline.at(time)).max().unwrap_or(Status::Clean)
    }

    fn moments<'f>(&'f self, whole: &'f Partition, window: Interval) -> BTreeMap<Time, Moment<'f>> {
        let mut moments = BTreeMap::<_, Moment<'_>>::new();
        let floors = self
            .floors
            .iter()
            .flat_map(|(partition, floor)| floor.sides().map(move |time| (time, partition)));
        let of_views = self.through.sides().chain(sides(&self.as_view)).chain([window.start]);
        for (time, partition) in floors.chain(of_views.map(|time| (time, whole))) {
            moments.entry(time).or_default().stirred.push(partition);
        }
        self.writes.iter().for_each(|write| moments.entry(write.time).or_default().writes.push(write));
        moments.retain(|&time, _| window.contains(time));
        moments
    }

    fn turn<'f>(&self, state: &mut State<'f>, time: Time, written: Option<(Status, Why)>) {
        let before = state.status;
        let mut turn = None;
        if let Some((after, why)) = written {
            (state.status, turn) = (after, Some(Turn::Write(why)));
        }
        for &floor in &state.floors {
            let status = floor.timeline.at(time);
            if status > state.status {
                (state.status, turn) = (status, Some(Turn::Floor(floor)));
            }
        }
        if self.as_view.covers(Interval::instant(time)) {
            (state.status, turn) = (self.through.timeline.at(time), Some(Turn::View));
        }
        let was_dropped =
            matches!(state.last, Some((_, Turn::Write(why))) if why.code == EvidenceCode::Dropped);
        if before.max(state.status) > Status::Clean || was_dropped {
            state.last = turn.map(|turn| (time, turn)).or(state.last);
        }
    }
}

impl Completion {
    /// Whether it names no partition.
    pub fn is_of_whole(&self) -> bool {
        self.parts.iter().all(|it| it.0.is_whole())
    }

    /// The worst that it may leave of the old rows, where it is of the whole.
    pub fn spares(&self) -> Status {
        let kept = self.parts.iter().map(|&(_, replaces, effect)| most_kept(replaces, effect));
        kept.max().filter(|_| self.own.is_empty()).unwrap_or(Status::Bad)
    }

    /// `own` is the worst that its run read of the dataset itself.
    fn after(
        &self,
        before: Status,
        replaces: bool,
        effect: Option<Effect>,
        own: Option<Status>,
    ) -> (Status, Why) {
        let kept = before.min(most_kept(replaces, effect));
        let old = own.unwrap_or(Status::Clean).max(kept);
        let code = match effect {
            _ if old > self.read => EvidenceCode::OldRows,
            _ if self.read > Status::Clean => self.why.code,
            Some(_) => EvidenceCode::Replaced,
            None => self.why.code,
        };
        let effect =
            if own > Some(self.read) { Some(Effect::Unknown("it read the table itself")) } else { effect };
        let source = match code {
            EvidenceCode::Read | EvidenceCode::SilentRun | EvidenceCode::PossibleEdge => self.why.source,
            _ => None,
        };
        (old.max(self.read), Why { code, source, effect, ..self.why })
    }
}

/// The worst that a write may leave of the old rows.
fn most_kept(replaces: bool, effect: Option<Effect>) -> Status {
    match effect {
        _ if replaces => Status::Clean,
        Some(Effect::Keeps(_)) => Status::Bad,
        _ => Status::Maybe,
    }
}
