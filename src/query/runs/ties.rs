//! Logged queries that have one time, as a log in whole seconds has many.
//!
//! Those of one session count in the order of their rows. Nothing orders two sessions, so what rests on that is `maybe`.
//!
//! ```text
//! INSERT INTO t SELECT * FROM bad     t is bad in this instant, and clean from the next
//! INSERT INTO u SELECT * FROM t       u is bad
//! TRUNCATE t
//! INSERT INTO v SELECT * FROM t       v is clean
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::forces::{Completion, Forces};
use super::provenance::Provenance;
use super::span::RunSpan;
use super::spread::Spread;
use super::status_timeline::{Status, StatusTimeline};
use crate::Result;
use crate::facets::{RowOrder, SqlText, Step};
use crate::model::{Interval, NodeId, Order, Time};

/// The status that some writes leave, for each that they may find.
type Change = [Status; 3];

const UNCHANGED: Change = [Status::Clean, Status::Maybe, Status::Bad];

/// The writes of one instant to one dataset.
#[derive(Default, PartialEq)]
pub(super) struct Tie {
    /// Each write of each session, with what it and those before it have done.
    sessions: BTreeMap<String, Vec<(RowOrder, Change)>>,
    /// The sessions that may take bad rows out, and those that may put some in.
    cleaning: BTreeSet<String>,
    soiling: BTreeSet<String>,
    /// The greatest of any write.
    last: RowOrder,
}

/// By instant. There is `None` where some write is no logged query, or is of a partition.
pub(super) type Ties = BTreeMap<Time, Option<Rc<Tie>>>;

impl Tie {
    /// Nothing if there are none, or they are of parts of a log that have no order.
    fn new(mut writes: Vec<(Step, Change)>) -> Option<Self> {
        let last = writes.iter().map(|it| it.0.order).max()?;
        if !writes.iter().all(|it| it.0.order.is_comparable(last)) {
            return None;
        }
        writes.order_by(|a, b| a.0.cmp(&b.0));
        // Parts that give two queries one place have none either.
        if writes.windows(2).any(|it| it[0].0 == it[1].0) {
            return None;
        }
        let mut tie = Self { last, ..Self::default() };
        for (Step { session, order }, change) in writes {
            tie.cleaning.extend((change[Status::Bad as usize] < Status::Bad).then(|| session.clone()));
            tie.soiling.extend((change[Status::Clean as usize] > Status::Clean).then(|| session.clone()));
            let steps = tie.sessions.entry(session).or_default();
            let so_far = steps.last().map_or(UNCHANGED, |it| it.1);
            steps.push((order, so_far.map(|status| change[status as usize])));
        }
        Some(tie)
    }

    /// What a query finds, if the dataset was so `before` the instant.
    fn found_by(&self, reader: &Step, before: Status) -> Status {
        let steps = self.sessions.get(&reader.session).map_or(&[][..], Vec::as_slice);
        let earlier = &steps[..steps.partition_point(|it| it.0 < reader.order)];
        let found =
            self.unless_cleaned(&reader.session, earlier.last().map_or(before, |it| it.1[before as usize]));
        if self.soiling.iter().any(|it| *it != reader.session) { found.max(Status::Maybe) } else { found }
    }

    /// The worst that they leave of their own rows.
    fn left(&self) -> Status {
        let ends = self.sessions.iter().filter_map(|(session, steps)| Some((session, steps.last()?.1)));
        let left = ends.map(|(session, change)| self.unless_cleaned(session, change[Status::Clean as usize]));
        left.max().unwrap_or(Status::Clean)
    }

    fn unless_cleaned(&self, session: &str, status: Status) -> Status {
        if self.cleaning.iter().any(|it| it != session) { status.min(Status::Maybe) } else { status }
    }
}

impl Provenance<'_> {
    /// Whether a write is known to have come after a reader that has its time.
    pub(super) fn is_after(&mut self, write: &RunSpan, reader: Option<&RunSpan>) -> Result<bool> {
        let Some(reader) = reader.filter(|it| it.end == write.end) else { return Ok(false) };
        let steps = self.reader.step(&reader.row)?.zip(self.reader.step(&write.row)?);
        Ok(steps.is_some_and(|(reader, write)| reader.precedes(&write)))
    }

    /// Finds the ties among a dataset's writes, and puts what each comes to in their place.
    pub(super) fn untie(&mut self, forces: &mut Forces) -> Result<()> {
        forces.writes.order_by_key(|it| it.time);
        let mut settled = BTreeMap::new();
        for tied in forces.writes.chunk_by(|a, b| a.time == b.time).filter(|it| it.len() > 1) {
            let tie = self.tie_of(tied)?;
            settled.extend(tie.as_ref().and_then(|tie| Some((tied[0].time, summed_up(tied, tie)?))));
            forces.ties.insert(tied[0].time, tie.map(Rc::new));
        }
        forces.writes.retain(|it| !settled.contains_key(&it.time));
        forces.writes.extend(settled.into_values().flatten());
        Ok(())
    }

    fn tie_of(&mut self, tied: &[Completion]) -> Result<Option<Tie>> {
        let mut writes = Vec::new();
        for write in tied {
            let (Some(run), true) = (write.why.run, write.is_of_whole()) else { return Ok(None) };
            let Some(step) = self.reader.step(&run.row)? else { return Ok(None) };
            writes.push((step, UNCHANGED.map(|before| before.min(write.spares()).max(write.read))));
        }
        Ok(Tie::new(writes))
    }

    /// The writes of an instant that were not weighed against each other. The first has made all of its `change`.
    fn plain_tie(&mut self, dataset: NodeId, time: Time, change: Change) -> Result<Option<Tie>> {
        let mut writes = Vec::new();
        let log = self.log(dataset, true)?;
        for span in log.during(Interval::instant(time)).filter(|it| it.end == time && it.is_completed()) {
            let Some(step) = self.reader.step(&span.row)? else { return Ok(None) };
            writes.push((step, change));
        }
        Ok(Tie::new(writes))
    }
}

/// The worst that the dataset held in the instant, and then what is left, if that is better. Nothing if all writes
/// only add rows, as their order then does not matter.
fn summed_up(tied: &[Completion], tie: &Tie) -> Option<Vec<Completion>> {
    let cleaner =
        tied.iter().filter(|it| it.spares() < Status::Bad).min_by_key(|it| (it.spares(), it.read))?;
    let worst = tied.iter().max_by_key(|it| it.read)?;
    let leaving = |time, read| Completion {
        time,
        parts: cleaner.parts.clone(),
        read,
        own: Vec::new(),
        why: if read > Status::Clean { worst.why } else { cleaner.why },
    };
    let afterwards = (tie.left() < worst.read).then(|| leaving(worst.time.next(), tie.left()));
    Some([leaving(worst.time, worst.read)].into_iter().chain(afterwards).collect())
}

impl Spread<'_, '_> {
    /// What a logged query found in a dataset, if logged queries wrote that in the same instant.
    pub(super) fn found_in_tie(
        &mut self,
        reader: &RunSpan,
        dataset: NodeId,
        timeline: &StatusTimeline,
    ) -> Result<Option<Status>> {
        let time = reader.end;
        if reader.row.first != time {
            return Ok(None);
        }
        let before = timeline.at(time.previous());
        let Some(tie) = self.tie(dataset, time, [before, timeline.at(time)])? else { return Ok(None) };
        let run = self.provenance.run(reader)?;
        // What it took from a temporary table was read at no known place.
        let is_placed = SqlText::among(&run.job_facets).is_some_and(|it| it.earlier.is_empty());
        let step = self.provenance.reader.step(&reader.row)?;
        let Some(step) = step.filter(|it| is_placed && it.order.is_comparable(tie.last)) else {
            return Ok(None);
        };
        let given = self.premise.datasets.get(&dataset).map(|it| it.any.at(time));
        let unwritten = self.damage.get(&dataset).map(|it| it.forces.without_writes(time));
        Ok([Some(tie.found_by(&step, before)), given, unwritten].into_iter().max().flatten())
    }

    fn tie(&mut self, dataset: NodeId, time: Time, [before, after]: [Status; 2]) -> Result<Option<Rc<Tie>>> {
        let weighed = self.damage.get(&dataset).and_then(|it| it.forces.ties.get(&time));
        if let Some(tie) = weighed.or(self.plain_ties.get(&dataset).and_then(|it| it.get(&time))) {
            return Ok(tie.clone());
        } else if before == after {
            return Ok(None);
        }
        let tie = self.provenance.plain_tie(dataset, time, [after; 3])?.map(Rc::new);
        self.plain_ties.entry(dataset).or_default().insert(time, tie.clone());
        Ok(tie)
    }
}
