//! How bad data spread, run by run.
//!
//! Each dataset has [`Cells`]: when each part was bad, and when it may have been. That follows from
//! the timelines of what its writers read. Starting from all clean, a dataset is worked out again whenever one
//! that feeds it changes. Every rule only gets worse with worse inputs, so this ends, with the least damage that
//! fits. `weigh` gathers what acts on one dataset, and `forces` works out what comes of that.
//!
//! ```text
//! X  bad from 10 to 20            ......bbbbbb..........
//! B  replaced from X at 12, 30    ........bbbbbbbbbb....
//! C  replaced from B at 25        ...............bbbbbbb
//! ```

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::HashMap;

use super::forces::{Forces, Outcome};
use super::moves::Moves;
use super::possible::{Exposure, UnseenWrite};
use super::provenance::{Provenance, Read};
use super::span::{Removed, RunSpan};
use super::status_timeline::{Cells, Status, StatusTimeline};
use super::ties::Ties;
use crate::Result;
use crate::facets::SqlText;
use crate::model::{Direction, Interval, Kind, NodeId, Partition, Time, TimeSet, set_of};
use crate::query::doubts::{Doubt, Doubts, Range};

/// What a question says was bad.
#[derive(Default)]
pub(super) struct Premise {
    pub datasets: BTreeMap<NodeId, Cells>,
    /// Runs by number, each with a dataset that it wrote badly.
    pub writes: BTreeSet<(u64, NodeId)>,
}

impl Premise {
    /// The datasets in which the bad data began.
    pub fn starts(&self) -> BTreeSet<NodeId> {
        self.datasets.keys().copied().chain(self.writes.iter().map(|it| it.1)).collect()
    }

    /// Whether it says of all of a partition when it was bad.
    pub fn settles(&self, dataset: NodeId, partition: &Partition) -> bool {
        self.datasets.get(&dataset).is_some_and(|cells| {
            cells
                .index
                .overlapping(partition)
                .into_iter()
                .any(|at| cells.index.all()[at].covers(partition) && cells.timelines[at] == cells.any)
        })
    }
}

/// How something that was not clean came into a dataset.
pub(super) struct Carrier {
    pub source: Option<NodeId>,
    /// As the graph has it.
    pub job: Option<NodeId>,
    /// The last instant at which it did.
    pub last: Time,
    pub run: Option<RunSpan>,
    /// What was read of the source, and what was written.
    pub read: Vec<Partition>,
    pub written: Vec<Partition>,
}

impl Carrier {
    /// One of which no run says what partitions it read or wrote.
    pub fn without_run(source: Option<NodeId>, job: Option<NodeId>, last: Time) -> Self {
        Self { source, job, last, run: None, read: Vec::new(), written: vec![Partition::default()] }
    }
}

/// What bad data has done to one dataset, apart from what the premise says of it.
pub(super) struct Damage {
    /// Without the writes, which are many.
    pub forces: Forces,
    pub outcome: Outcome,
    pub carriers: Vec<Carrier>,
}

pub(super) struct Spread<'s, 'a> {
    pub provenance: &'s mut Provenance<'a>,
    pub premise: &'s Premise,
    /// From when the data went bad until just after the question's instant.
    pub window: Interval,
    pub doubts: Doubts<'a>,
    pub moves: Moves,
    /// The possible edges into each dataset, from those that are not clean.
    pub possible: HashMap<NodeId, Vec<Doubt>>,
    /// Those from anything in a range, each with that.
    pub blind: HashMap<NodeId, Vec<(Range, Doubt)>>,
    pub ranges: BTreeMap<Range, Exposure>,
    /// The unseen writes that may have put bad data back, in order.
    pub suspects: Vec<UnseenWrite>,
    pub damage: BTreeMap<NodeId, Damage>,
    /// The jobs whose removed runs may have carried bad data.
    pub compacted: BTreeSet<NodeId>,
    /// The answers of [`Self::for_readers`], until a dataset is worked out again.
    as_read: BTreeMap<NodeId, BTreeMap<Partition, Rc<StatusTimeline>>>,
    /// The datasets that are not clean, each with what it may reach by no edge of its own. Only these are in `feeds` and
    /// `reads`: the others do not matter, and a job that copies many tables would make them many.
    tainted: BTreeMap<NodeId, BTreeSet<NodeId>>,
    /// Which of them feed each dataset, and when.
    pub feeds: HashMap<NodeId, BTreeMap<NodeId, TimeSet>>,
    /// What is written by the runs that refresh each dataset which they feed.
    refreshed_with: HashMap<NodeId, BTreeSet<NodeId>>,
    /// The runs that may have written each dataset through a view which they took away.
    pub unnamed_writes: HashMap<NodeId, BTreeMap<u64, RunSpan>>,
    /// Which of them each run read, by its number.
    pub reads: HashMap<u64, Vec<NodeId>>,
    /// The instants at which a dataset changed and its own [`Forces`] have no tie, until it is worked out again.
    pub plain_ties: HashMap<NodeId, Ties>,
}

impl<'s, 'a> Spread<'s, 'a> {
    pub fn search(
        provenance: &'s mut Provenance<'a>,
        premise: &'s Premise,
        window: Interval,
    ) -> Result<Self> {
        let wholes = premise.datasets.iter().filter(|it| premise.settles(*it.0, &Partition::default()));
        provenance.assumed = wholes.map(|(&id, cells)| (id, cells.any.unclean().clone())).collect();
        let doubts = Doubts::new(provenance.during(window), Direction::Downstream)?;
        let mut this = Self {
            moves: Moves::of(provenance)?,
            provenance,
            premise,
            window,
            doubts,
            possible: HashMap::default(),
            blind: HashMap::default(),
            ranges: BTreeMap::new(),
            suspects: Vec::new(),
            damage: BTreeMap::new(),
            compacted: BTreeSet::new(),
            as_read: BTreeMap::new(),
            tainted: BTreeMap::new(),
            feeds: HashMap::default(),
            refreshed_with: HashMap::default(),
            unnamed_writes: HashMap::default(),
            reads: HashMap::default(),
            plain_ties: HashMap::default(),
        };
        this.settle(set_of(premise.datasets.keys().copied()), premise.starts())?;
        // Such a write takes the witness from what had been tainted. That makes no further run suspect.
        this.suspects = this.unseen_writes()?;
        if this.suspects.iter().any(|it| it.run.is_some()) {
            let tainted = this.damage.keys().copied().filter(|it| !premise.datasets.contains_key(it));
            this.settle(BTreeSet::new(), tainted.collect())?;
        }
        Ok(this)
    }

    /// Works out the `queued` datasets, and all that they feed, until nothing changes.
    fn settle(&mut self, mut unspread: BTreeSet<NodeId>, mut queued: BTreeSet<NodeId>) -> Result<()> {
        let premise = self.premise;
        // Those that have been worked out least often go first, so that one which many feed waits for them.
        let mut turns = HashMap::<NodeId, u32>::default();
        let mut arrivals = 0_u64..;
        let mut pending = set_of(queued.iter().map(|&id| (0, arrivals.next(), id)));
        // A dataset that is said to be bad can be worse than that only through another.
        let is_alone = |id| {
            premise.writes.is_empty()
                && premise.datasets.len() == 1
                && premise.settles(id, &Partition::default())
        };
        while let Some((turn, _, next)) = pending.pop_first() {
            turns.insert(next, turn + 1);
            queued.remove(&next);
            if unspread.remove(&next) | (!is_alone(next) && self.work_out(next)?) {
                let writers = self.provenance.reader.jobs(next, true)?;
                let readers = self.provenance.reader.jobs(next, false)?;
                let itself = (!writers.is_disjoint(&readers)).then_some(next);
                let fed = self.spread_from(next)?.into_iter().chain(itself);
                let due = fed.filter(|&id| id.kind() == Kind::Dataset && queued.insert(id));
                pending.extend(due.map(|id| (turns.get(&id).copied().unwrap_or(0), arrivals.next(), id)));
            }
        }
        Ok(())
    }

    /// Gives what a dataset that is not clean feeds.
    fn spread_from(&mut self, source: NodeId) -> Result<Vec<NodeId>> {
        let mut fed = self.provenance.view.near(source, Direction::Downstream, self.window)?;
        for (&view, times) in self.provenance.bound(source, Direction::Downstream)?.iter() {
            for held in times.within(self.window) {
                fed.entry(view).or_default().add(held);
            }
        }
        if !self.tainted.contains_key(&source) {
            let mut targets = self.add_possible_edges(source, fed.keys().copied())?;
            for (&target, times) in &fed {
                self.feeds.entry(target).or_default().insert(source, times.clone());
                if let Entry::Vacant(unknown) = self.refreshed_with.entry(target)
                    && target.kind() == Kind::Dataset
                {
                    unknown.insert(self.provenance.written_with_refreshes(target, self.window)?);
                }
                targets.extend(self.refreshed_with.get(&target).into_iter().flatten());
            }
            for span in self.provenance.log(source, false)?.during(self.window) {
                self.reads.entry(span.row.number).or_default().push(source);
                targets.extend(self.provenance.outputs_in_steps(&span)?);
                for table in self.provenance.behind_lost_views(&span)? {
                    self.unnamed_writes.entry(table).or_default().insert(span.row.number, span);
                    targets.insert(table);
                }
            }
            self.tainted.insert(source, targets);
        }
        let unseen = self.spread_unseen(source)?;
        Ok(fed.into_keys().chain(self.tainted[&source].iter().copied()).chain(unseen).collect())
    }

    /// What the premise says of a dataset, and what has come of that.
    pub fn cells(&self, dataset: NodeId) -> impl Iterator<Item = &Cells> {
        self.premise
            .datasets
            .get(&dataset)
            .into_iter()
            .chain(self.damage.get(&dataset).map(|it| &it.outcome.cells))
    }

    /// Works out a dataset's timelines from those of its sources. Says whether it changed.
    fn work_out(&mut self, dataset: NodeId) -> Result<bool> {
        let (mut forces, carriers) = self.weigh(dataset)?;
        let Some(outcome) = forces.outcome(self.window) else { return Ok(false) };
        let is_same = |old: &Damage| old.outcome.cells == outcome.cells && old.forces.ties == forces.ties;
        let is_news = !self.damage.get(&dataset).is_some_and(is_same);
        self.as_read.remove(&dataset);
        self.plain_ties.remove(&dataset);
        forces.writes = Vec::new();
        self.damage.insert(dataset, Damage { forces, outcome, carriers });
        Ok(is_news)
    }

    /// How clean a partition was for its readers.
    fn for_readers(&mut self, dataset: NodeId, partition: &Partition) -> Rc<StatusTimeline> {
        if let Some(timeline) = self.as_read.get(&dataset).and_then(|known| known.get(partition)) {
            return timeline.clone();
        }
        let timeline =
            Rc::new(StatusTimeline::worst(self.cells(dataset).flat_map(|cells| cells.seen_by(partition))));
        self.as_read.entry(dataset).or_default().insert(partition.clone(), timeline.clone());
        timeline
    }

    /// When a run first read something that may have been bad, and when something that was.
    pub fn seen(&mut self, span: &RunSpan, read: &Read) -> Result<Vec<(Time, Status)>> {
        let Read { dataset, partition, version } = read;
        if self.cells(*dataset).next().is_none() {
            return Ok(Vec::new());
        }
        let write = self.provenance.write_of(read, span)?;
        let writers = self.provenance.log(*dataset, true)?;
        // Where the premise gives the timeline, a run has no write of its own to overlook.
        let is_own = !self.premise.settles(*dataset, partition)
            && span.is_completed()
            && self.provenance.wrote(span, *dataset)?;
        let timeline = self.for_readers(*dataset, partition);
        let onsets = |window| Vec::from_iter(timeline.onsets(window));
        if let Some(write) = write {
            let earlier = self.provenance.writes_of_namesake(*dataset, span)?;
            let earlier = earlier.iter().map(|it| timeline.at(it.end).min(Status::Maybe));
            let worst = earlier.fold(timeline.at(write.end), Status::max);
            return Ok(Vec::from_iter((worst > Status::Clean).then_some((span.row.first, worst))));
        }
        if !self.premise.settles(*dataset, partition)
            && let Some(most) = self.provenance.most_found_in(*dataset, span)?
        {
            // What others have put there in the same instant, it may have found too.
            let is_tied = self.provenance.has_other_writer(*dataset, span)?;
            let own =
                onsets(span.before_writing()).into_iter().map(|(time, status)| (time, status.min(most)));
            let others =
                onsets(span.reading()).into_iter().filter(|_| is_tied).map(|(time, _)| (time, Status::Maybe));
            return Ok(own.chain(others).collect());
        }
        if partition.is_whole()
            && let Some(status) = self.found_in_tie(span, *dataset, &timeline)?
        {
            return Ok(Vec::from_iter((status > Status::Clean).then_some((span.end, status))));
        }
        let mut seen = onsets(if is_own { span.before_writing() } else { span.reading() });
        // A logged query may have come before what ended the bad time in its instant. Other producers report a write
        // before the runs that wait for it.
        if timeline.at(span.row.first.previous()) > Status::Clean
            && seen.is_empty()
            && SqlText::is_logged(&self.provenance.run(span)?.job_facets)
        {
            seen.push((span.row.first, Status::Maybe));
        }
        // The write of that version may be among those that compaction has removed.
        let was_bad = |it: &&Removed| onsets(it.span).iter().any(|&(time, _)| time <= span.end);
        if version.is_some()
            && let Some(lost) = writers.removed.iter().find(was_bad)
        {
            self.compacted.insert(lost.job);
            seen.push((span.row.first, Status::Maybe));
        }
        Ok(seen)
    }
}
