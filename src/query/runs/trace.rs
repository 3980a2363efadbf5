//! Which runs made a dataset what it was.
//!
//! A dataset as someone read it is explained by its latest write before the read, and that by what its run
//! read in turn. So the search is breadth first over pairs of a dataset and the time at which it was read.
//!
//! ```text
//! B  written at 12 from A, and at 30       C at 40  ◄─ the run of 25, which read B at 25
//! C  written at 25 from B                  B at 25  ◄─ the run of 12, not that of 30
//! ```

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::cautions;
use super::log::Log;
use super::partition_logs::PartitionLogs;
use super::provenance::Provenance;
use super::silences::Silences;
use super::span::RunSpan;
use super::traced::{Trace, Traced, TracedWrite, Writes};
use crate::Result;
use crate::model::{Direction, Interval, Kind, NodeId, Partition, Run, Time, TimeSet, sorted};
use crate::query::view::{Subgraph, View};
use crate::sql::Fill;

/// A dataset to be explained, as someone read it.
struct Visit {
    dataset: NodeId,
    partition: Partition,
    depth: u32,
    window: Interval,
    /// The number of the run that read it, or 0.
    reader: u64,
    /// The write that the reader says it saw.
    pinned: Option<RunSpan>,
}

/// What earlier visits have done for one partition, which a later one need not do again.
#[derive(Default)]
struct Explained {
    /// By run number, a time back to which this write and all those before it are followed.
    since: BTreeMap<u64, Time>,
    /// When runs that did not complete have been looked for.
    searched: TimeSet,
}

struct Tracer<'a> {
    provenance: Provenance<'a>,
    which: Writes,
    logs: PartitionLogs,
    pending: VecDeque<Visit>,
    visited: BTreeSet<(NodeId, Partition, Interval, u64, Option<u64>)>,
    explained: BTreeMap<(NodeId, Partition), Explained>,
    /// For each partition, the times at which the writes to its parents have been looked for.
    followed_above: BTreeMap<NodeId, TimeSet>,
    depths: BTreeMap<NodeId, u32>,
    edges: BTreeSet<(NodeId, NodeId)>,
    /// By dataset and run number, with the depth.
    writes: BTreeMap<(NodeId, u64), (u32, RunSpan)>,
    possible: BTreeMap<(NodeId, u64), (u32, RunSpan)>,
    /// By number, those of the writes that read in one instant.
    readers: BTreeMap<u64, RunSpan>,
    silences: Silences,
    compacted: BTreeSet<NodeId>,
    /// Each dataset, with the last instant at which it held what was read.
    tested: BTreeSet<(NodeId, Time)>,
}

pub(crate) fn trace(view: View<'_>, dataset: NodeId, which: Writes) -> Result<Trace> {
    trace_of(view, dataset, Partition::default(), which)
}

pub(crate) fn trace_of(
    view: View<'_>,
    dataset: NodeId,
    partition: Partition,
    which: Writes,
) -> Result<Trace> {
    let provenance = Provenance::new(view)?;
    let dataset = provenance.dataset(dataset)?;
    let mut tracer = Tracer {
        provenance,
        which,
        logs: PartitionLogs::default(),
        pending: VecDeque::new(),
        visited: BTreeSet::new(),
        explained: BTreeMap::new(),
        followed_above: BTreeMap::new(),
        depths: BTreeMap::new(),
        edges: BTreeSet::new(),
        writes: BTreeMap::new(),
        possible: BTreeMap::new(),
        readers: BTreeMap::new(),
        silences: Silences::default(),
        compacted: BTreeSet::new(),
        tested: BTreeSet::new(),
    };
    tracer.pending.push_back(Visit {
        dataset,
        partition,
        depth: 0,
        window: view.window,
        reader: 0,
        pinned: None,
    });
    while let Some(visit) = tracer.pending.pop_front() {
        if tracer.visited.insert((
            visit.dataset,
            visit.partition.clone(),
            visit.window,
            visit.reader,
            visit.pinned.map(|it| it.row.number),
        )) {
            tracer.visit(&visit)?;
        }
    }
    tracer.finish(dataset)
}

impl Tracer<'_> {
    fn visit(&mut self, visit: &Visit) -> Result<()> {
        let Visit { dataset, window, .. } = *visit;
        self.depths.entry(dataset).and_modify(|it| *it = visit.depth.min(*it)).or_insert(visit.depth);
        let log = self.logs.of(dataset, &visit.partition, &mut self.provenance)?;
        let rewritten = self.next_write(dataset, window.end.previous(), &log)?.unwrap_or(Time::MAX);
        self.tested.insert((dataset, rewritten.min(self.provenance.view.window.end).previous()));
        let as_view = self.provenance.as_view(dataset, window)?;
        for &part in as_view.intervals() {
            let sources = self.provenance.view.near(dataset, Direction::Upstream, part)?;
            self.pass_through(visit, sources, visit.reader);
        }
        if as_view.covers(window) {
            return Ok(());
        }
        let seen = visit.pinned.map_or(window, |write| Interval::instant(write.end));
        let (writes, since) = self.writes(visit, seen, &log)?;
        for write in &writes {
            if let Some(reading) = self.follow(visit, write, seen)? {
                let sources = self.provenance.unreported(dataset, reading)?;
                self.pass_through(visit, sources, write.row.number);
                self.list_steps(visit, write)?;
            }
        }
        self.follow_parents(visit, &writes, Interval { start: since, ..seen })?;
        if writes.is_empty() {
            let sources = self.provenance.unreported(dataset, window)?;
            self.pass_through(visit, sources, visit.reader);
        }
        let partitions = self.provenance.relatives(dataset, Direction::Upstream, window)?;
        self.pass_through(visit, partitions, visit.reader);
        if visit.pinned.is_none() {
            self.note_possible(visit, Interval { start: since, ..window }, &log)?;
            if let Some(latest) = writes.iter().max_by_key(|write| write.end) {
                self.silences.note(latest, window.end.previous(), &mut self.provenance)?;
            }
        }
        Ok(())
    }

    /// The writes that a reader saw in `seen`, and the time from which they explain the dataset.
    ///
    /// First come those that ended while it read, and streams. Then the log is read backwards: to the latest write
    /// or, for [`Writes::All`], to the last that replaced the contents, or to one that an earlier visit has explained.
    /// Last, runs that compaction has removed from that time may put the answer in doubt.
    fn writes(&mut self, visit: &Visit, seen: Interval, log: &Log) -> Result<(Vec<RunSpan>, Time)> {
        let dataset = visit.dataset;
        let mut writes = Vec::new();
        let mut since = None;
        if self.which == Writes::Latest
            && let Some(write) = visit.pinned
        {
            return Ok((vec![write], write.end));
        }
        let is_other = |span: &RunSpan| span.row.number != visit.reader;
        let reader = self.readers.get(&visit.reader);
        let mut streamed = false;
        for span in log.during(seen).filter(|it| is_other(it) && it.end > seen.start) {
            let is_stream = self.provenance.reader.is_streaming(&span.row)?;
            if (is_stream || span.is_completed() && span.end < seen.end)
                && self.provenance.wrote(&span, dataset)?
            {
                streamed |= is_stream && span.row.first <= seen.start;
                writes.push(span);
            }
        }
        if streamed && self.which == Writes::Latest {
            since = Some(seen.start);
        }
        let mut earlier = Vec::new();
        // The partitions that were made anew, each with the last time that it was.
        let mut renewed = BTreeMap::new();
        let known = &mut self.explained.entry((dataset, visit.partition.clone())).or_default().since;
        let own = self.writes.get(&(dataset, visit.reader)).map(|(_, write)| write.end);
        // From this place in `earlier` on, no write was left out.
        let mut unbroken = 0;
        for span in log.until(seen.start).iter().rev() {
            // Writes at one instant are all the latest.
            if since.is_some_and(|since| span.end < since) {
                break;
            } else if !is_other(span) || self.provenance.is_after(span, reader)? {
                unbroken = earlier.len();
                continue;
            } else if let Some(&time) = known.get(&span.row.number)
                && since.is_none()
                && own.is_none_or(|own| own > span.end)
            {
                earlier.push(*span);
                since = Some(time);
                break;
            }
            let is_stream = self.provenance.reader.is_streaming(&span.row)?;
            if !((is_stream || span.is_completed()) && self.provenance.wrote(span, dataset)?) {
                continue;
            } else if self.which == Writes::Latest {
                earlier.push(*span);
                since = Some(span.end);
                continue;
            }
            let mut effects = self.provenance.effects(span, dataset)?;
            effects.retain(|(part, _)| {
                part.overlaps(&visit.partition) && renewed.get(part).is_none_or(|&time| time == span.end)
            });
            if effects.is_empty() {
                unbroken = earlier.len();
            } else {
                earlier.push(*span);
            }
            for (part, _) in effects.into_iter().filter(|(_, effect)| !is_stream && effect.replaces()) {
                if part.covers(&visit.partition) || self.provenance.was_dropped(span, dataset)? {
                    since = Some(span.end);
                }
                renewed.insert(part, span.end);
            }
        }
        let since = since.unwrap_or(Time::MIN);
        known.extend(earlier[unbroken..].iter().filter(|it| it.end > since).map(|it| (it.row.number, since)));
        let after = Interval { start: Interval::instant(since).end, ..seen };
        let lost: Vec<_> = log.removed.iter().filter(|it| !it.span.meet(after).is_empty()).collect();
        if let Some(end) = lost.iter().map(|it| it.span.meet(after).end).max() {
            // Compaction keeps each dataset's latest write, but not each partition's.
            let is_sure = visit.partition.is_whole()
                && since > Time::MIN
                && self.next_write(dataset, since, log)?.is_none();
            self.compacted.extend((!is_sure || lost.iter().any(|it| it.faulty)).then_some(dataset));
            earlier.retain(|write| is_sure || self.which == Writes::All || write.end >= end);
        }
        writes.append(&mut earlier);
        Ok((writes, since))
    }

    /// When a dataset was next written after `time`.
    fn next_write(&mut self, dataset: NodeId, time: Time, log: &Log) -> Result<Option<Time>> {
        for later in &log.until(Time::MAX)[log.until(time).len()..] {
            if later.is_completed() && self.provenance.wrote(later, dataset)? {
                return Ok(Some(later.end));
            }
        }
        Ok(None)
    }

    /// Follows what was written to the tables above a partition in `window`, unless the trace has come from one.
    fn follow_parents(&mut self, visit: &Visit, own: &[RunSpan], mut window: Interval) -> Result<()> {
        let child = visit.dataset;
        if !self.provenance.reader.facets.has_had_relatives(child)? {
            return Ok(());
        }
        // A DETACH is the latest write, and has brought no rows.
        if let [write] = own
            && self.provenance.detaches(write, child)?
            && self.provenance.script(write)?.of(child).is_some_and(|it| it.fill == Fill::Adds)
        {
            window.start = Time::MIN;
        }
        let is_all = self.which == Writes::All;
        let followed = self.followed_above.entry(child).or_default();
        let gaps = if is_all { Vec::from_iter(followed.gaps(window)) } else { vec![window] };
        followed.add(window);
        for gap in gaps {
            for (parent, write) in self.provenance.writes_above(child, gap, is_all)? {
                if write.row.number != visit.reader && !self.edges.contains(&(child, parent)) {
                    let depth = visit.depth + 1;
                    self.depths.entry(parent).or_insert(depth);
                    self.edges.insert((parent, child));
                    let above = Visit { dataset: parent, depth, partition: Partition::default(), ..*visit };
                    self.follow(&above, &write, window)?;
                }
            }
        }
        Ok(())
    }

    /// Lists the tables that a run made on its way to a dataset. What came through them is among that one's inputs.
    fn list_steps(&mut self, visit: &Visit, write: &RunSpan) -> Result<()> {
        let mut listed = BTreeSet::from([visit.dataset]);
        let mut pending = VecDeque::from([(visit.dataset, visit.depth + 1)]);
        while let Some((later, depth)) = pending.pop_front() {
            for step in self.provenance.steps_before(write, later)?.into_iter().filter(|&it| it != later) {
                let job = self.provenance.actor(write.row.job, visit.dataset)?;
                self.depths.entry(step).or_insert(depth);
                self.edges.extend([(job, step), (step, later)]);
                pending.extend(listed.insert(step).then_some((step, depth + 1)));
            }
        }
        Ok(())
    }

    /// Lists a write, and queues a visit to all that its run read. Gives when it read, unless that is done already.
    fn follow(&mut self, visit: &Visit, write: &RunSpan, seen: Interval) -> Result<Option<Interval>> {
        let dataset = visit.dataset;
        let job = self.provenance.actor(write.row.job, visit.dataset)?;
        let depth = visit.depth + 1;
        let reader = write.row.number;
        let mut window = write.reading();
        let is_stream = self.provenance.reader.is_streaming(&write.row)?;
        if is_stream {
            window.end = Interval::instant(write.end).end.min(seen.end);
            if self.which == Writes::Latest {
                window.start = window.start.max(seen.start.min(write.end));
            }
        }
        if self.writes.contains_key(&(dataset, reader)) && !is_stream {
            return Ok(None);
        }
        self.writes.entry((dataset, reader)).or_insert((depth, *write));
        self.readers.extend((write.row.first == write.end).then_some((reader, *write)));
        self.depths.entry(job).or_insert(depth);
        self.edges.insert((job, dataset));
        for read in self.provenance.inputs_of(write, dataset, None)? {
            self.edges.insert((read.dataset, job));
            let pinned = self.provenance.write_of(&read, write)?;
            self.pending.push_back(Visit {
                dataset: read.dataset,
                partition: read.partition,
                depth,
                window,
                reader,
                pinned,
            });
        }
        Ok(Some(window))
    }

    /// Queues a visit to each dataset that feeds this one with no run between.
    fn pass_through(&mut self, visit: &Visit, sources: BTreeMap<NodeId, TimeSet>, reader: u64) {
        for (dataset, times) in sources.into_iter().filter(|(source, _)| source.kind() == Kind::Dataset) {
            self.edges.insert((dataset, visit.dataset));
            let visit = |&window| Visit {
                dataset,
                partition: Partition::default(),
                depth: visit.depth + 1,
                window,
                reader,
                pinned: None,
            };
            self.pending.extend(times.intervals().iter().map(visit));
        }
    }

    /// Notes the runs in `window` that may have written the dataset, and had not completed when it was read.
    fn note_possible(&mut self, visit: &Visit, window: Interval, log: &Log) -> Result<()> {
        let searched =
            &mut self.explained.entry((visit.dataset, visit.partition.clone())).or_default().searched;
        // One that completed counts only if it was at work at the very end.
        let parts = searched.gaps(window).chain([Interval::instant(window.end.previous())]);
        let spans = Vec::from_iter(parts.flat_map(|part| log.all_during(part)));
        searched.add(window);
        for span in spans.into_iter().filter(|it| it.row.number != visit.reader) {
            if span.is_completed() && span.end < window.end
                || self.provenance.reader.is_streaming(&span.row)?
            {
                continue;
            }
            // A run that fails early often names no dataset.
            let named_nothing = !span.is_completed()
                && self.provenance.reader.named(&span.row)?.written.is_empty()
                && self
                    .provenance
                    .written_parts(&span, visit.dataset)?
                    .iter()
                    .any(|it| it.overlaps(&visit.partition));
            if named_nothing || self.provenance.wrote(&span, visit.dataset)? {
                self.possible.entry((visit.dataset, span.row.number)).or_insert((visit.depth + 1, span));
            }
        }
        Ok(())
    }

    fn finish(mut self, start: NodeId) -> Result<Trace> {
        let mut failed_tests = BTreeSet::new();
        for &(dataset, time) in &self.tested {
            failed_tests.extend(self.provenance.reader.facets.failed_tests(dataset, time)?);
        }
        let pinned = self.provenance.view.graph().pin();
        let name = |id| pinned.name(id).map(|name| name.to_node());
        let mut listed = |writes: BTreeMap<(NodeId, u64), (u32, RunSpan)>| -> Result<Vec<_>> {
            let mut listed = Vec::new();
            for ((dataset, _), (depth, span)) in writes {
                listed.push(TracedWrite {
                    depth,
                    dataset: name(dataset)?,
                    run: Run::clone(&*self.provenance.run(&span)?),
                });
            }
            listed.sort_by_cached_key(|TracedWrite { depth, dataset, run }| {
                (*depth, std::cmp::Reverse(run.last_seen), dataset.clone(), run.job.clone(), run.id.clone())
            });
            Ok(listed)
        };
        self.possible.retain(|key, _| !self.writes.contains_key(key));
        let writes = listed(self.writes)?;
        let possible = listed(self.possible)?;
        let nodes = self.depths.iter().filter(|(id, _)| **id != start);
        let nodes = nodes.map(|(&id, &depth)| Ok(Traced { depth, node: name(id)? }));
        let edges = self.edges.iter().map(|&(source, target)| (source, target, Interval::ALWAYS)).collect();
        let compacted = sorted(self.compacted.into_iter().map(name))?;
        let notes =
            cautions::of_trace(self.provenance.view, self.depths.keys().copied().collect(), &compacted)?;
        Ok(Trace {
            notes,
            nodes: sorted(nodes)?,
            writes,
            possible,
            silences: self.silences.list(&self.provenance)?,
            failed_tests: Vec::from_iter(failed_tests),
            compacted,
            subgraph: Subgraph::new(&pinned, self.depths.keys().copied(), edges, false)?,
        })
    }
}
