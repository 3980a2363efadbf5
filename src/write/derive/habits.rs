//! What the runs of a job have to do with one another.
//!
//! A naming rule may say. Otherwise the runs show it, and that holds for all of the job's history:
//!
//! - It has *siblings* if two completed runs under one parent name different datasets, or if two that began one
//!   after the other were at work together and share no input and no output.
//! - It *loops* if it has twice come back to an output that it had left.
//! - It is *one-off* if its name has an id in it, and it ran once.
//!
//! The first two take a pass over the runs. So they are stored with when they first showed, and looked for again only
//! if a run up to then changes, or if there is a sign of one that the job lacks.

use std::collections::{BTreeMap, BTreeSet};

use super::rounds::Round;
use super::sweep::RECENT;
use crate::Result;
use crate::model::{EventType, Interval, Job, NodeId, Order, Time, set_of};
use crate::naming::{Jobs, has_id};
use crate::storage::Record;
use crate::storage::schema::{Child, FactRow, HabitRow, RunRow};
use crate::write::Writer;

/// How much of its job's other work a run ends.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// Only earlier flows into its own outputs.
    Flows,
    /// The same, until the job has long done nothing else.
    Loop,
    Job,
}

#[derive(Clone, Copy)]
pub(super) struct Habit {
    pub has_siblings: bool,
    pub is_one_off: bool,
    pub reach: Reach,
}

impl Habit {
    /// Whether the job has an identity for each output. Only a rule says that of its streams.
    pub fn is_split(self, is_stream: bool) -> bool {
        self.reach == Reach::Flows || !is_stream && (self.has_siblings || self.reach == Reach::Loop)
    }
}

/// The habits that a change suggests.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Signs {
    pub siblings: bool,
    pub loops: bool,
}

/// A run or a round, as far as it bears on a loop.
struct Turn {
    last: Time,
    /// Each output, with whether a `lineage` facet gives its edges.
    outputs: BTreeMap<NodeId, bool>,
    /// When it ends other outputs, and up to which guard.
    settles: Option<(Time, Time)>,
}

impl Writer {
    pub(super) fn habit(&mut self, job: NodeId) -> Result<Habit> {
        let name = self.names.name(job)?;
        let rule = self.naming.jobs(name.as_ref());
        let row = self.runs.habit(job)?.unwrap_or(HabitRow::MIN);
        let reach = match rule {
            Some(Jobs::PerOutput) => Reach::Flows,
            None if row.loops().is_some() => Reach::Loop,
            _ => Reach::Job,
        };
        let is_one_off = match rule {
            None if has_id(name.name()) => {
                self.runs.first_two(job)?.len() == 1 && !self.runs.has_summaries(job)?
            }
            _ => rule == Some(Jobs::OneOff),
        };
        Ok(Habit { has_siblings: row.siblings().is_some() && !is_one_off, is_one_off, reach })
    }

    /// Whether its queries must be taken apart as those of a one-off job.
    pub(in crate::write) fn may_be_one_off(&self, job: &Job) -> bool {
        let is_ruled = self.naming.jobs(job.node.as_ref()).is_some();
        self.naming.may_be_one_off(&job.node) && (is_ruled || !job.is_stream())
    }

    /// Brings a job's habits up to date, after its runs from `since` on have changed. Each of the `signs`
    /// makes it look for that habit. If one changes, all its runs are marked again.
    pub(super) fn review_habits(&mut self, job: NodeId, since: Time, signs: Signs) -> Result<()> {
        let old = self.runs.habit(job)?;
        if old.is_none() && signs == Signs::default() {
            return Ok(());
        }
        let name = self.names.name(job)?;
        let horizon = self.horizons.of(name.namespace());
        // Compaction may have taken the runs that showed it.
        let is_due =
            |seen: Option<Interval>, sign| seen.map_or(sign, |it| since < it.end && it.start >= horizon);
        let was = old.unwrap_or(HabitRow::MIN);

        let mut siblings = was.siblings();
        if is_due(siblings, signs.siblings) {
            siblings = match self.find_siblings(job)? {
                None => self.first_overlap(job, Interval::ALWAYS)?,
                found => found,
            };
        }
        let mut loops = was.loops();
        let has_other_rounds = siblings.is_some() != was.siblings().is_some();
        if self.naming.jobs(name.as_ref()).is_some() || self.declares_its_edges(job)? {
            loops = None;
        } else if is_due(loops, signs.loops) || has_other_rounds && loops.is_none_or(|it| it.start >= horizon)
        {
            loops = self.find_loop(job, siblings.is_some())?;
        }
        if (siblings, loops) != (was.siblings(), was.loops()) {
            self.runs.set_habit(HabitRow::new(job, siblings, loops))?;
        }
        if has_other_rounds || loops.is_some() != was.loops().is_some() {
            for run in self.runs.of_job(job).collect::<Result<Vec<_>>>()? {
                self.runs.reopen(&run, &mut self.blobs)?;
            }
        }
        Ok(())
    }

    /// A job event or a manifest says what such a job does.
    fn declares_its_edges(&mut self, job: NodeId) -> Result<bool> {
        let fact = self.facts.first(FactRow { claimant: job, ..FactRow::MIN }, |it| it.claimant == job)?;
        Ok(fact.is_some() || self.projects.has_job(job)?)
    }

    /// The datasets of a completed batch run that names any.
    fn kind_of(&mut self, run: &RunRow) -> Result<Option<BTreeSet<(NodeId, bool)>>> {
        if run.outcome != EventType::Complete {
            return Ok(None);
        }
        let whole = self.runs.whole(run.number, &mut self.blobs)?;
        Ok(Some(set_of(whole.datasets())).filter(|kind| !whole.streaming && !kind.is_empty()))
    }

    /// Whether the runs of a round that have `changed` differ from one another or from the rest, which are alike.
    pub(super) fn shows_siblings(&mut self, round: Round, changed: &[RunRow]) -> Result<bool> {
        let (parent, job) = round;
        let mut from = Child { parent, job, ..Child::MIN };
        if self.runs.children.scan(from, |it| (it.parent, it.job) == round).nth(1).is_none() {
            return Ok(false);
        }
        let mut kinds = BTreeSet::new();
        for run in changed {
            kinds.extend(self.kind_of(run)?);
        }
        let numbers = set_of(changed.iter().map(|run| run.number));
        while kinds.len() == 1
            && let Some(child) = self.runs.children.first(from, |it| (it.parent, it.job) == round)?
        {
            let other = self.runs.rows.child(child)?;
            if !numbers.contains(&other.number)
                && let Some(kind) = self.kind_of(&other)?
            {
                return Ok(!kinds.contains(&kind));
            }
            from = Child { number: child.number + 1, ..child };
        }
        Ok(kinds.len() > 1)
    }

    /// When two runs began that show siblings by their overlap. It looks at those that began in `starts`, and beside them.
    pub(super) fn first_overlap(&mut self, job: NodeId, starts: Interval) -> Result<Option<Interval>> {
        let from = |first| RunRow { job, first, ..RunRow::MIN };
        let before = self.runs.rows.last(from(starts.start), |run| run.job == job)?;
        let after =
            self.runs.rows.first(from(starts.end), |run| run.job == job)?.map_or(Time::MAX, |run| run.first);
        let first = from(before.map_or(starts.start, |run| run.first));
        let runs = self
            .runs
            .rows
            .scan(first, |run| run.job == job && run.first <= after)
            .collect::<Result<Vec<_>>>()?;
        let mut earlier = Vec::<RunRow>::new();
        for together in runs.chunk_by(|a, b| a.first == b.first) {
            let now = together[0].first;
            earlier.retain(|run| run.last > now);
            let lasting = Vec::from_iter(together.iter().copied().filter(|run| run.last > now));
            if earlier.len() + lasting.len() > 1 && self.work_apart(&lasting, &earlier)? {
                return Ok(Some(Interval::closed(earlier.first().map_or(now, |run| run.first), now)));
            }
            earlier = lasting;
        }
        Ok(None)
    }

    /// Whether one of some `runs` that read and write shares nothing with another of them, or with one of the `others`.
    fn work_apart(&mut self, runs: &[RunRow], others: &[RunRow]) -> Result<bool> {
        let mut sides = [BTreeSet::new(), BTreeSet::new()];
        for (kinds, runs) in sides.iter_mut().zip([runs, others]) {
            for run in runs {
                kinds.extend(self.kind_of(run)?.filter(|kind| set_of(kind.iter().map(|it| it.1)).len() == 2));
            }
        }
        Ok(sides[0].iter().any(|own| sides.iter().flatten().any(|other| own.is_disjoint(other))))
    }

    fn find_siblings(&mut self, job: NodeId) -> Result<Option<Interval>> {
        let mut rounds = BTreeMap::new();
        let mut next = RunRow { job, ..RunRow::MIN };
        while let Some(run) = self.runs.next_of_job(&mut next)? {
            let parents = self.runs.parents(run.number, &mut self.blobs)?;
            if !parents.is_empty()
                && let Some(kind) = self.kind_of(&run)?
            {
                for parent in parents {
                    let (first, usual) = rounds.entry(parent).or_insert_with(|| (run.first, kind.clone()));
                    if *usual != kind {
                        return Ok(Some(Interval::closed(*first, run.first)));
                    }
                }
            }
        }
        Ok(None)
    }

    /// One change that was taken back is no habit, so it takes two returns that are recent to one another.
    fn find_loop(&mut self, job: NodeId, has_siblings: bool) -> Result<Option<Interval>> {
        // For each output, when its last turn began. Then its guard, or when it was left.
        let mut held = BTreeMap::<NodeId, (Time, Time)>::new();
        let mut left = BTreeMap::<NodeId, (Time, Time)>::new();
        let mut last_return = None::<Interval>;
        let mut seen = BTreeSet::new();
        let mut next = RunRow { job, ..RunRow::MIN };
        while let Some(now) = self.runs.rows.first(next, |run| run.job == job)?.map(|run| run.first) {
            let mut turns = Vec::new();
            while self.runs.rows.first(next, |run| (run.job, run.first) == (job, now))?.is_some() {
                let Some(run) = self.runs.next_of_job(&mut next)? else { break };
                turns.extend(self.turns_from(&run, has_siblings, &mut seen)?);
            }
            // Each output with its guard, and whether any turn lists it.
            let mut named = BTreeMap::<NodeId, (Time, bool)>::new();
            for turn in &turns {
                for (&output, &is_listed) in &turn.outputs {
                    let known = named.entry(output).or_insert((turn.last, is_listed));
                    *known = (known.0.max(turn.last), known.1 || is_listed);
                }
            }
            let mut since = None::<Time>;
            for (output, (last, is_listed)) in named {
                let gap = left.remove(&output).filter(|&(_, end)| end < now && now.since(end) <= RECENT);
                let guard = held.remove(&output).map_or(last, |it| it.1.max(last));
                if !is_listed {
                    since = since.into_iter().chain(gap.map(|(began, _)| began)).min();
                    held.insert(output, (now, guard));
                }
            }
            if let Some(since) = since {
                if let Some(earlier) = last_return.filter(|it| now.since(it.end) <= RECENT) {
                    return Ok(Some(Interval::closed(since.min(earlier.start), now)));
                }
                last_return = Some(Interval { start: since, end: now });
            }
            turns.order_by_key(|turn| turn.settles);
            for turn in &turns {
                let Some((time, bound)) = turn.settles else { continue };
                let ended =
                    held.extract_if(.., |output, it| it.1 <= bound && !turn.outputs.contains_key(output));
                left.extend(ended.map(|(output, (began, _))| (output, (began, time))));
            }
        }
        Ok(None)
    }

    /// The run itself, or those of its rounds that have not been `seen`.
    fn turns_from(
        &mut self,
        run: &RunRow,
        has_siblings: bool,
        seen: &mut BTreeSet<u128>,
    ) -> Result<Vec<Turn>> {
        let is_stream = self.runs.is_streaming(run.number, &mut self.blobs)?;
        let parents = match has_siblings && !is_stream {
            true => self.runs.parents(run.number, &mut self.blobs)?,
            false => Vec::new(),
        };
        if parents.is_empty() {
            let mut turn = self.turn(&[*run])?;
            if run.outcome == EventType::Complete && !is_stream && !turn.outputs.is_empty() {
                turn.settles = Some((run.ended, run.first.min(run.ended.previous())));
            }
            return Ok(vec![turn]);
        }
        let mut turns = Vec::new();
        for round in parents.into_iter().filter(|&parent| seen.insert(parent)).map(|parent| (parent, run.job))
        {
            let mut runs = Vec::new();
            self.visit_round(round, &mut |run| {
                runs.push(run);
                true
            })?;
            let mut turn = self.turn(&runs)?;
            if let Some(closing) = self.closing(round)?.filter(|it| it.is_over)
                && !self.turn(&closing.runs)?.outputs.is_empty()
            {
                turn.settles = self.closer(round, &|_| true)?.map(|closer| (closer.ended, closing.bound));
            }
            turns.push(turn);
        }
        Ok(turns)
    }

    fn turn(&mut self, runs: &[RunRow]) -> Result<Turn> {
        let mut turn = Turn { last: Time::MIN, outputs: BTreeMap::new(), settles: None };
        for run in runs {
            let whole = self.runs.whole(run.number, &mut self.blobs)?;
            turn.last = turn.last.max(run.last);
            for output in whole.written() {
                *turn.outputs.entry(output).or_default() |= whole.streaming || whole.lists(output);
            }
        }
        Ok(turn)
    }
}
