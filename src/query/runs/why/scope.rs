//! The nodes upstream of the start, and which of their runs bear on it.
//!
//! Each node tells those that feed it when it read them, and when it had last read them before. What they wrote between
//! the two is new in the start.
//!
//! ```text
//! hourly   ● ● ● ●|● ● ● ● ● ●|● ●       new: the six between the bars
//! daily           ▲ before    ▲ read
//! ```

use std::collections::hash_map::Entry;
use std::ops::Range;

use foldhash::HashMap;

use super::super::provenance::Provenance;
use super::super::schedule::{DAY, WEEK};
use super::series::{Attempt, Series, SeriesReader};
use crate::Result;
use crate::model::{Direction, Interval, Kind, NodeId, Time, make_set};
use crate::query::catalog::identities;

/// What the nodes downstream have asked of one.
#[derive(Clone)]
pub(super) struct Demand {
    /// When the runs that made the start what it is read it.
    pub reads: Vec<Interval>,
    /// What was written by this time had gone into the start before. `None` leaves only the latest run new.
    pub since: Option<Time>,
    /// Whether a job downstream has failed, is at work or is due, so that what is not read yet may be the reason.
    pub is_awaited: bool,
}

impl Demand {
    const NONE: Self = Self { reads: Vec::new(), since: None, is_awaited: false };

    fn add(&mut self, other: &Self) {
        self.reads.extend(&other.reads);
        self.since = self.since.into_iter().chain(other.since).min();
        self.is_awaited |= other.is_awaited;
    }

    pub fn last_read(&self) -> Time {
        self.reads.iter().map(|it| it.end.previous()).max().unwrap_or(Time::MIN)
    }

    /// Whether a run began to read in `window`.
    pub fn was_read_in(&self, window: Interval) -> bool {
        self.reads.iter().any(|read| window.contains(read.start))
    }

    pub fn is_new(&self, time: Time) -> bool {
        self.since.is_none_or(|since| time > since)
    }
}

/// A node upstream, or the start.
pub(super) struct Stage {
    pub node: NodeId,
    /// The places of those that feed it, all later than its own. An edge that closes a cycle is left out.
    pub inputs: Vec<usize>,
    /// Empty for a job whose runs are looked at with the datasets that they write.
    pub series: Vec<Series>,
    pub is_view: bool,
    pub demand: Demand,
}

impl Stage {
    pub fn dataset(&self) -> Option<NodeId> {
        Some(self.node).filter(|it| it.kind() == Kind::Dataset)
    }

    /// The last run of a series to complete before it was read.
    pub fn current<'s>(&self, series: &'s Series) -> Option<&'s Attempt> {
        series.done_by(self.demand.last_read()).map(|at| &series.done[at]).filter(|it| !it.is_stream)
    }

    /// The same of all its series, with that series.
    pub fn latest(&self) -> Option<(&Series, &Attempt)> {
        self.series.iter().filter_map(|it| Some((it, self.current(it)?))).max_by_key(|it| it.1.end)
    }

    /// The places in `done` of the runs that are new in the start, or else of the current one.
    fn read_runs(&self, series: &Series) -> Range<usize> {
        let end = series.count_done_by(self.demand.last_read());
        let first_new = self.demand.since.and_then(|since| series.done.iter().position(|it| it.end > since));
        first_new.unwrap_or(end).min(end.saturating_sub(1))..end
    }

    /// What a series asks of its inputs.
    fn passed_on(&self, series: &Series, at: Time) -> Demand {
        let is_awaited = self.demand.is_awaited || series.is_held_up(at);
        let current = if self.is_view || series.last().is_stream { None } else { self.current(series) };
        let Some(current) = current else {
            return Demand { is_awaited, ..self.demand.clone() };
        };
        let before = self.read_runs(series).start.checked_sub(1);
        Demand { reads: vec![current.at_work()], since: before.map(|at| series.done[at].start), is_awaited }
    }
}

pub(super) struct Scope {
    /// The start first, and each before all that feed it.
    pub stages: Vec<Stage>,
    pub places: HashMap<NodeId, usize>,
    pub at: Time,
    /// Nothing earlier is a suspect, unless it is a job's last word.
    pub floor: Time,
    pub compacted: Vec<NodeId>,
}

impl Scope {
    pub fn new(start: NodeId, since: Option<Time>, provenance: &mut Provenance<'_>) -> Result<Self> {
        let at = provenance.view.last_instant();
        let mut stages = walk(start, provenance)?;
        stages[0].demand = Demand { reads: vec![Interval::instant(at)], since, is_awaited: false };
        // A week's cycle shows in five weeks.
        let mut reader = SeriesReader::new(Interval::closed(since.unwrap_or(at) - WEEK * 6 - DAY, at));
        let mut own_runs = vec![false; stages.len()];
        own_runs[0] = true;
        for place in 0..stages.len() {
            let (stage, upstream) = stages[place..].split_at_mut(1);
            let stage = &mut stage[0];
            make_set(&mut stage.demand.reads);
            if stage.dataset().is_some() || own_runs[place] {
                stage.series = reader.read(stage.node, provenance)?;
            }
            if stage.dataset().is_some() && !stage.inputs.is_empty() {
                stage.is_view = provenance.reader.facets.is_view(stage.node, at)?;
            }
            let mut of_all = if stage.series.is_empty() { stage.demand.clone() } else { Demand::NONE };
            let mut by_job = HashMap::default();
            for series in &stage.series {
                let demand = stage.passed_on(series, at);
                of_all.add(&demand);
                by_job.insert(series.last().job(), demand);
            }
            for &input in &stage.inputs {
                own_runs[input] |= stage.dataset().is_none();
                let feeder = &mut upstream[input - place - 1];
                feeder.demand.add(by_job.get(&feeder.node).unwrap_or(&of_all));
            }
        }
        let floor = match since {
            Some(since) => since,
            None => floor_of(&stages[0], at),
        };
        let places = stages.iter().map(|it| it.node).zip(0..).collect();
        Ok(Self { stages, places, at, floor, compacted: reader.compacted })
    }

    /// The time up to which what happened to a stage can have mattered.
    pub fn until(&self, stage: &Stage) -> Time {
        if stage.demand.is_awaited || stage.is_view { self.at } else { stage.demand.last_read() }
    }

    /// The completed runs of a series that are held against its past.
    pub fn examined<'s>(&self, stage: &Stage, series: &'s Series) -> &'s [Attempt] {
        let end = series.count_done_by(self.until(stage));
        let runs = &series.done[stage.read_runs(series).start.min(end)..end];
        &runs[runs.iter().take_while(|it| it.end < self.floor).count()..]
    }
}

/// A week and a day before the start's last run reaches a weekly job's. A monthly start reaches back to its run before.
fn floor_of(start: &Stage, at: Time) -> Time {
    match start.latest() {
        Some((series, run)) if !start.is_view => {
            series.done_before(run).last().unwrap_or(run).start.min(run.start - WEEK - DAY)
        }
        _ => at - WEEK - DAY,
    }
}

/// All that feeds `start`, in the reverse of the order in which a search in depth leaves the nodes.
fn walk(start: NodeId, provenance: &mut Provenance<'_>) -> Result<Vec<Stage>> {
    let view = provenance.view;
    let mut feeders = HashMap::<NodeId, Vec<NodeId>>::default();
    let mut left = Vec::new();
    let mut pending = vec![(start, false)];
    while let Some((node, is_leaving)) = pending.pop() {
        if is_leaving {
            left.push(node);
        } else if let Entry::Vacant(unknown) = feeders.entry(node) {
            view.check_cancelled()?;
            let pinned = &mut provenance.reader.facets.pinned;
            pinned.renew();
            let selves =
                if node == start { identities::with_identities(view.snapshot, node)? } else { vec![node] };
            let mut peers = Vec::new();
            for id in selves {
                let hops = pinned.hops(Direction::Upstream, id, view.window.start)?;
                peers.extend(view.open(hops).map(|(peer, _)| peer));
            }
            make_set(&mut peers);
            pending.push((node, true));
            pending.extend(peers.iter().map(|&peer| (peer, false)));
            unknown.insert(peers);
        }
    }
    left.reverse();
    let places: HashMap<_, _> = left.iter().copied().zip(0..).collect();
    let stages = left.iter().enumerate().map(|(place, &node)| {
        let inputs = feeders[&node].iter().map(|peer| places[peer]).filter(|&input| input > place).collect();
        Stage { node, inputs, series: Vec::new(), is_view: false, demand: Demand::NONE }
    });
    Ok(stages.collect())
}
