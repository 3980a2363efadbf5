//! Where bad data went, run by run.
//!
//! Each dataset has a [`StatusTimeline`]: when it was bad, and when it may have been. That follows from
//! the timelines of what its writers read. Starting from all clean, a dataset is worked out again whenever one
//! that feeds it changes. Every rule only gets worse with worse inputs, so this ends, with the least damage that
//! fits.
//!
//! ```text
//! X  bad from 10 to 20            ......bbbbbb..........
//! B  replaced from X at 12, 30    ........bbbbbbbbbb....
//! C  replaced from B at 25        ...............bbbbbbb
//! ```

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::Serialize;

use super::list::in_order;
use super::provenance::{Provenance, Removed, RunSpan};
use super::status_timeline::{Completion, Forces, Status, StatusTimeline};
use crate::facets::Profile;
use crate::model::{Direction, Interval, Kind, Node, NodeId, Run, Time, TimeSet, sorted};
use crate::query::view::{Subgraph, View};
use crate::{Error, Result};

/// What bad data in one dataset has done by some time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Taint {
    /// The other datasets that are not clean, by name.
    pub nodes: Vec<Tainted>,
    /// Those that were not clean for a while, and are again.
    pub cleaned: Vec<Node>,
    /// The runs that read the dataset while it was bad, by start.
    pub readers: Vec<Run>,
    /// The jobs to run again, each after those that feed it. A group is one job, or the jobs of a cycle.
    /// A job that has been retired or deleted is left out.
    pub rerun: Vec<Vec<Node>>,
    /// Jobs whose runs compaction has removed. Their edges are taken as having no runs for that time.
    pub compacted: Vec<Node>,
    /// The start, all that was ever tainted, and the jobs that spread it.
    #[serde(skip)]
    pub subgraph: Subgraph,
}

/// A dataset that is not clean.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Tainted {
    /// The dataset.
    #[serde(flatten)]
    pub node: Node,
    /// How sure that is.
    pub status: Status,
    /// When it was last clean.
    pub since: Time,
}

/// An input that was not clean, the job that carried it if any, and the last instant at which it did.
type Carrier = (NodeId, Option<NodeId>, Time);

struct TaintSearch<'a> {
    ground: Provenance<'a>,
    /// From when the data went bad until just after the question's instant.
    window: Interval,
    timelines: BTreeMap<NodeId, StatusTimeline>,
    carriers: BTreeMap<NodeId, BTreeSet<Carrier>>,
    compacted: BTreeSet<NodeId>,
}

impl View<'_> {
    /// Given that `dataset` was bad within `window` only: what read it, what is not clean at this view's
    /// instant, and which jobs to run again.
    ///
    /// ```
    /// use lineagedb::{Dataset, Event, EventType, Interval, Job, Status, Store, Time};
    ///
    /// let store = Store::in_memory()?;
    /// let mut batch = store.write()?;
    /// let event = Event::run(Job::new("airflow", "build"), "run-1", EventType::Complete, Time::from_seconds(15));
    /// batch.record(&event.input(Dataset::new("db", "orders")).output(Dataset::new("db", "revenue")))?;
    ///
    /// let snapshot = batch.snapshot()?;
    /// let bad = Interval::new(Time::from_seconds(10), Time::from_seconds(20))?;
    /// let taint = snapshot.now().taint(snapshot.find("orders")?, bad)?;
    /// assert_eq!((taint.nodes[0].node.name(), taint.nodes[0].status), ("revenue", Status::Bad));
    /// assert_eq!(taint.rerun[0][0].name(), "build");
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`trace`](Self::trace), and if `window` has no start.
    pub fn taint(self, dataset: NodeId, window: Interval) -> Result<Taint> {
        let start = window
            .start()
            .ok_or_else(|| Error::invalid("the window has no start; say when the data went bad"))?;
        self.snapshot.at(start).check_horizon()?;
        let (ground, dataset) = Provenance::new(self, dataset)?;
        let (carriers, compacted) = Default::default();
        let (whole, mut bad) = (Interval { start, ..self.window }, StatusTimeline::default());
        bad.raise(window.meet(whole), Status::Bad);
        let mut search =
            TaintSearch { ground, window: whole, timelines: [(dataset, bad)].into(), carriers, compacted };
        let (mut pending, mut queued) = (VecDeque::from([dataset]), BTreeSet::new());
        while let Some(next) = pending.pop_front() {
            queued.remove(&next);
            if next == dataset || search.work_out(next)? {
                let (writers, readers) =
                    (search.ground.reader.jobs(next, true)?, search.ground.reader.jobs(next, false)?);
                let itself = (!writers.is_disjoint(&readers)).then_some(next);
                let fed =
                    search.ground.neighbours(next, Direction::Downstream, whole)?.into_keys().chain(itself);
                pending.extend(
                    fed.filter(|&id| id.kind() == Kind::Dataset && id != dataset && queued.insert(id)),
                );
            }
        }
        search.finish(dataset)
    }
}

impl TaintSearch<'_> {
    /// Works out a dataset's timeline from those of its sources. Says whether it changed.
    fn work_out(&mut self, dataset: NodeId) -> Result<bool> {
        let (window, log, mut carriers) = (self.window, self.ground.log(dataset, true)?, BTreeSet::new());
        let mut forces = Forces { as_view: self.ground.as_view(dataset, window)?, ..Forces::default() };
        let mut runless = self.ground.unreported(dataset, window)?;
        // A manifest lists what a model's runs read, although dbt's events leave some of it out.
        let is_model =
            !self.ground.reader.facets.named(dataset, &Profile::OF_DBT, Time::MAX.previous())?.is_empty();
        let implied = if is_model && !log.until(window.end).is_empty() {
            std::mem::take(&mut runless)
        } else {
            BTreeMap::new()
        };

        for span in log.during(window) {
            if self.ground.wrote(&span, dataset)? {
                self.weigh(&span, dataset, &implied, &mut forces, &mut carriers)?;
            }
        }

        let sources = self.ground.neighbours(dataset, Direction::Upstream, window)?;
        for (&source, times) in &sources {
            let Some(timeline) = self.timelines.get(&source) else { continue };
            let mut carry = |times: &TimeSet, cap, into: &mut StatusTimeline, job| {
                let last = into.add(timeline, times, cap);
                carriers.extend(last.map(|last| (source, job, last)));
                last.is_some()
            };
            carry(&times.meet(&forces.as_view), Status::Bad, &mut forces.through, None);
            if runless.contains_key(&source) {
                carry(times, Status::Maybe, &mut forces.floor, None);
                for (&job, writing) in &sources {
                    if job.kind() == Kind::Job
                        && self.ground.neighbours(job, Direction::Upstream, window)?.contains_key(&source)
                    {
                        carry(&times.meet(writing), Status::Maybe, &mut forces.floor, Some(job));
                    }
                }
            }
            for &Removed { job, span, pinned, .. } in &log.removed {
                let read = if pinned { &timeline.lasting() } else { timeline };
                if let Some(last) = forces.floor.add(read, &times.meet(&span.into()), Status::Maybe) {
                    carriers.insert((source, Some(job), last));
                    self.compacted.insert(job);
                }
            }
        }

        let timeline = forces.timeline(window);
        if timeline == StatusTimeline::default() {
            return Ok(false);
        }
        self.carriers.insert(dataset, carriers);
        Ok(self.timelines.insert(dataset, timeline.clone()) != Some(timeline))
    }

    /// Adds what one run did to `dataset`.
    fn weigh(
        &mut self,
        span: &RunSpan,
        dataset: NodeId,
        implied: &BTreeMap<NodeId, TimeSet>,
        forces: &mut Forces,
        carriers: &mut BTreeSet<Carrier>,
    ) -> Result<()> {
        let is_stream = self.ground.reader.is_streaming(&span.row)?;
        let is_write = span.is_completed() && !is_stream;
        if is_write && span.end >= self.window.end {
            return Ok(());
        }
        let mut reads = self.ground.inputs_of(span, dataset)?;
        let also = implied.iter().filter(|(_, times)| times.within(span.reading()).next().is_some());
        reads.extend(also.map(|(&source, _)| (source, None)));
        let mut worst = Status::Clean;
        for read in &reads {
            let seen = self.seen(span, read)?;
            for (time, status) in seen {
                worst = worst.max(status);
                carriers.insert((read.0, Some(span.row.job), span.end));
                if !is_write {
                    let cap = if is_stream { Status::Bad } else { Status::Maybe };
                    forces.floor.raise(
                        Interval::closed(time.max(span.row.first), span.end.max(time)),
                        status.min(cap),
                    );
                }
            }
        }
        if is_write {
            let own =
                reads.iter().find(|read| read.0 == dataset).map(|read| self.ground.write_of(read, span));
            let own = own
                .transpose()?
                .map(|pinned| pinned.map_or(span.before_writing(), |it| Interval::instant(it.end)));
            let replaces = self.ground.replaced(span, dataset)?;
            forces.writes.push(Completion { time: span.end, replaces, read: worst, own });
        }
        Ok(())
    }

    /// The first instant at which a run read something that may have been bad, and the first at which it was.
    fn seen(&mut self, span: &RunSpan, read: &(NodeId, Option<String>)) -> Result<Vec<(Time, Status)>> {
        let Some(timeline) = self.timelines.get(&read.0) else { return Ok(Vec::new()) };
        if let Some(write) = self.ground.write_of(read, span)? {
            let status = timeline.at(write.end);
            return Ok(Vec::from_iter((status > Status::Clean).then_some((span.row.first, status))));
        }
        // The write of that version may be among those that compaction has removed.
        let writers = self.ground.log(read.0, true)?;
        let lost =
            writers.removed.iter().find(|it| timeline.onsets(it.span).any(|(time, _)| time <= span.end));
        let doubt = lost.filter(|_| read.1.is_some()).inspect(|it| _ = self.compacted.insert(it.job));
        // The dataset in question has no timeline but the one given, so there a run has no write to overlook.
        let is_own =
            self.carriers.contains_key(&read.0) && span.is_completed() && self.ground.wrote(span, read.0)?;
        let onsets = timeline.onsets(if is_own { span.before_writing() } else { span.reading() });
        Ok(onsets.chain(doubt.map(|_| (span.row.first, Status::Maybe))).collect())
    }

    fn finish(mut self, start: NodeId) -> Result<Taint> {
        let (now, pinned) = (self.window.end.previous(), self.ground.view.graph().pin());
        let name = |id| pinned.name(id).map(|name| name.to_node());
        let (log, mut readers) = (self.ground.log(start, false)?, Vec::new());
        for span in log.during(self.window) {
            for read in self.ground.inputs(&span)?.iter().filter(|read| read.0 == start) {
                readers.extend((!self.seen(&span, read)?.is_empty()).then_some(span.row));
            }
        }
        let (bad, since_bad) = (&self.timelines[&start], &self.timelines[&start].lasting());
        let lost = log
            .removed
            .iter()
            .filter(|it| if it.pinned { since_bad } else { bad }.onsets(it.span).next().is_some());
        self.compacted.extend(lost.map(|it| it.job));

        let is_alive = |job| -> Result<bool> {
            let [fed, read] = Direction::BOTH.map(|way| pinned.hops(way, job, now));
            Ok(self.ground.view.open(fed?).chain(self.ground.view.open(read?)).next().is_some())
        };
        let (mut nodes, mut cleaned, mut rerun, mut edges) =
            (Vec::new(), Vec::new(), BTreeSet::new(), Vec::new());
        for (&dataset, carriers) in &self.carriers {
            let (timeline, node) = (&self.timelines[&dataset], name(dataset)?);
            let since = timeline.since(now);
            for &(source, job, last) in carriers {
                let path: Vec<_> = [source].into_iter().chain(job).chain([dataset]).collect();
                edges.extend(path.windows(2).map(|pair| (pair[0], pair[1], Interval::ALWAYS)));
                if let Some(job) = job.filter(|_| since.is_some_and(|since| last >= since))
                    && is_alive(job)?
                {
                    rerun.insert(name(job)?);
                }
            }
            match since {
                Some(since) => nodes.push(Tainted { node, status: timeline.at(now), since }),
                None => cleaned.push(node),
            }
        }
        nodes.sort_unstable();
        cleaned.sort_unstable();
        let shown: Vec<_> = edges.iter().map(|edge| edge.1).chain([start]).collect();
        let subgraph = Subgraph::new(&pinned, shown.into_iter(), edges, false)?;
        let jobs = |group: Vec<usize>| {
            Vec::from_iter(group.into_iter().filter_map(|at| rerun.get(&subgraph.nodes()[at]).cloned()))
        };
        Ok(Taint {
            nodes,
            cleaned,
            readers: in_order(readers, &mut self.ground.reader)?,
            rerun: subgraph.order().into_iter().map(jobs).filter(|group| !group.is_empty()).collect(),
            compacted: sorted(self.compacted.into_iter().map(name))?,
            subgraph,
        })
    }
}
