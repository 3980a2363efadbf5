//! The marks that runs leave on timelines. `sweep` says what they mean.
//!
//! A run's marks follow from its events, its job's habits, its round and its children, and lie at the times of its
//! events. When any of those changes the run is *reopened*, and what it then gives takes the place of what lies there.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::flows::{Said, Work};
use super::habits::{Habit, Reach, Signs};
use super::renames::Renames;
use super::rounds::Round;
use crate::Result;
use crate::model::{EventType, Interval, Kind, NodeId, Time, make_set, set_of};
use crate::naming::has_id;
use crate::storage::Record;
use crate::storage::schema::{Action, BlobId, Child, EdgeSet, HabitRow, Link, Mark, RunRow, Scope};
use crate::write::Writer;

/// The marks of something that starts and settles at once, such as a declaration.
pub(crate) fn marks_of_instant(claimant: NodeId, time: Time, blob: BlobId) -> [Mark; 2] {
    let claim = Mark { claimant, time, action: Action::Claim, bound: time, blob, run: 0 };
    [claim, Mark { action: Action::Settle, bound: time.previous(), ..claim }]
}

/// A mark whose edge set has no number yet.
pub(in crate::write) type Step = (Mark, Rc<EdgeSet>);

/// What the runs that are marked together share.
#[derive(Default)]
pub(in crate::write) struct Known {
    habits: HashMap<NodeId, Habit>,
    /// By run number.
    closers: HashMap<Round, Option<u64>>,
}

impl Writer {
    /// Brings the claims up to date with the runs that have changed, and with all other marks.
    pub(in crate::write) fn derive_claims(&mut self) -> Result<()> {
        let changed = self.runs.changes.touched.clone();
        self.reopen_dependants()?;
        let mut marked = self.mark_runs()?;
        Renames::new(self).update(&changed)?;
        // A loop shows first in the claims, as an edge that comes back.
        for job in std::mem::take(&mut self.timelines.returned) {
            self.review_habits(job, Time::MAX, Signs { siblings: false, loops: true })?;
        }
        if !self.runs.changes.due.is_empty() {
            marked.extend(self.mark_runs()?);
            Renames::new(self).update(&[])?;
            self.timelines.returned.clear();
        }
        self.carry_overrides(marked)
    }

    /// Reopens the runs whose marks rest on those that have changed.
    fn reopen_dependants(&mut self) -> Result<()> {
        let touched = std::mem::take(&mut self.runs.changes.touched);
        let members = std::mem::take(&mut self.runs.changes.members);
        let changed = set_of(self.runs.changes.due.keys().copied());
        let mut jobs = BTreeMap::<NodeId, (Time, Signs)>::new();
        for (job, starts) in starts_by_job(&touched) {
            let siblings = !self.has_siblings(job)? && self.first_overlap(job, starts)?.is_some();
            jobs.insert(job, (starts.start, Signs { siblings, loops: false }));
        }
        let unsure = std::mem::take(&mut self.runs.changes.unsure).into_iter();
        jobs.extend(unsure.map(|job| (job, (Time::MIN, Signs { siblings: true, loops: true }))));

        let mut rounds = self.rounds_beside(&touched, &changed)?;
        for (&round, numbers) in &members {
            let runs = Vec::from_iter(numbers.iter().filter_map(|it| self.runs.changes.due.get(it)).copied());
            if self.has_siblings(round.1)? || self.shows_siblings(round, &runs)? {
                rounds.insert(round);
            }
        }
        for &round in &rounds {
            let start = self.round_start(round)?.unwrap_or(Time::MAX);
            let (since, signs) = jobs.entry(round.1).or_insert((start, Signs::default()));
            *since = start.min(*since);
            signs.siblings = true;
        }
        let mut dependants = Vec::new();
        for (job, (since, signs)) in jobs {
            self.review_habits(job, since, signs)?;
            if has_id(self.names.name(job)?.name()) {
                // It may have been one-off, or be so now.
                let runs = self.runs.of_job(job);
                let others =
                    runs.filter(|run| run.as_ref().map_or(true, |run| !changed.contains(&run.number)));
                let others = others.take(2).collect::<Result<Vec<_>>>()?;
                if others.len() == 1 {
                    dependants.extend(others);
                }
            }
        }
        for round in rounds {
            dependants.extend(self.closer(round, &|run| !changed.contains(&run.number))?);
            dependants.extend(self.closer(round, &|_| true)?);
        }
        let summaries = self.summaries_over(members.keys().map(|round| round.0).collect())?;
        dependants.extend(summaries.into_iter().filter(|run| !changed.contains(&run.number)));
        dependants.iter().try_for_each(|run| self.runs.reopen(run, &mut self.blobs))
    }

    pub(in crate::write) fn has_siblings(&mut self, job: NodeId) -> Result<bool> {
        Ok(self.runs.habit(job)?.is_some_and(|row| row.siblings().is_some()))
    }

    /// The rounds that these runs may have made over, or no longer: as their parent, or as the job's next run.
    fn rounds_beside(&mut self, touched: &[RunRow], changed: &BTreeSet<u64>) -> Result<BTreeSet<Round>> {
        let mut rounds = BTreeSet::new();
        if self.runs.habits.all().next().is_none() {
            return Ok(rounds);
        }
        for parent in set_of(touched.iter().map(|run| run.id)) {
            let mut from = Child { parent, ..Child::MIN };
            while let Some(Child { job, .. }) = self.runs.children.first(from, |it| it.parent == parent)? {
                rounds.extend(self.has_siblings(job)?.then_some((parent, job)));
                from.job = NodeId(job.0 + 1);
            }
        }
        for (job, first) in set_of(touched.iter().map(|run| (run.job, run.first))) {
            let limit = RunRow { job, first, ..RunRow::MIN };
            if self.has_siblings(job)?
                && let Some(before) = self.runs.rows.last(limit, |run| run.job == job)?
            {
                let runs = self.runs.rows.scan_back(limit, |run| (run.job, run.first) == (job, before.first));
                for run in
                    runs.collect::<Result<Vec<_>>>()?.iter().filter(|run| !changed.contains(&run.number))
                {
                    rounds.extend(
                        self.runs.parents(run.number, &mut self.blobs)?.into_iter().map(|it| (it, job)),
                    );
                }
            }
        }
        Ok(rounds)
    }

    /// Gives the reopened runs their marks. Gives each of their jobs with each timeline that it has marked.
    pub(super) fn mark_runs(&mut self) -> Result<BTreeSet<(NodeId, NodeId)>> {
        let mut stale = Vec::new();
        for (place, time, run) in std::mem::take(&mut self.runs.changes.stale) {
            match place.kind() {
                Kind::Dataset => {
                    stale.extend(self.all_queries_into(place)?.into_iter().map(|it| (it, time, run)))
                }
                _ => stale.push((place, time, run)),
            }
        }
        make_set(&mut stale);
        let mut old = HashSet::default();
        for runs in stale.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (claimant, time, _) = runs[0];
            let there = self.timelines.marks_in(claimant, time, time)?.into_iter();
            old.extend(there.filter(|mark| runs.binary_search(&(claimant, time, mark.run)).is_ok()));
        }
        let mut instants =
            set_of(old.iter().map(|it| (it.claimant, it.time)).filter(|it| it.0.kind() == Kind::Source));
        let mut known = Known::default();
        let mut marked = BTreeSet::new();
        let mut last = None::<(Rc<EdgeSet>, BlobId)>;
        for run in std::mem::take(&mut self.runs.changes.due).into_values() {
            let said = self.runs.said(&run, &mut self.blobs)?;
            for (mark, set) in self.steps_from(&run, &said, &mut known)? {
                // Most runs repeat the one before.
                let blob = match &last {
                    Some((same, blob)) if *same == set => *blob,
                    _ => self.blobs.intern(&*set)?,
                };
                let has_identity = || set.links.iter().any(|it| it.scope == Scope::FlowOutputs(it.source));
                if mark.claimant == run.job && has_identity() && self.runs.habit(run.job)?.is_none() {
                    self.runs.set_habit(HabitRow::new(run.job, None, None))?;
                }
                marked.insert((run.job, mark.claimant));
                instants.extend((mark.claimant != run.job).then_some((mark.claimant, mark.time)));
                if !old.remove(&Mark { blob, ..mark }) {
                    self.timelines.add(Mark { blob, ..mark }, &mut self.blobs)?;
                }
                last = Some((set, blob));
            }
        }
        old.into_iter().try_for_each(|mark| self.timelines.remove(mark, &mut self.blobs))?;
        instants.into_iter().try_for_each(|(claimant, time)| self.order_instant(claimant, time))?;
        Ok(marked)
    }

    /// The marks that follow from what a run has `said`, were it to have no tail.
    pub(super) fn steps_from(&mut self, run: &RunRow, said: &Said, known: &mut Known) -> Result<Vec<Step>> {
        let habit = match known.habits.get(&run.job) {
            Some(&habit) => habit,
            None => *known.habits.entry(run.job).insert_entry(self.habit(run.job)?).get(),
        };
        let is_stream = said.iter().any(|(_, edges)| edges.streaming);
        let completes = run.outcome == EventType::Complete && !is_stream;
        let parents = match completes && habit.has_siblings {
            true => self.runs.parents(run.number, &mut self.blobs)?,
            false => Vec::new(),
        };
        let mut steps = Vec::new();
        let mut step = |claimant, time: Time, action, bound: Time, set| {
            let bound = if action == Action::Settle { bound.min(time.previous()) } else { bound };
            steps.push((Mark { claimant, time, action, bound, blob: BlobId::NONE, run: run.number }, set));
        };
        for (claimant, work) in self.work_of(run, said, habit)? {
            let whole = Rc::new(work.edge_set());
            for (time, set) in claims_of(&work, &whole) {
                step(claimant, time, Action::Claim, run.last, set);
            }
            let only = |links: &[Link]| Rc::new(EdgeSet::new(links.to_vec(), Vec::new(), Vec::new()));
            if !work.passing.is_empty() {
                step(claimant, run.last, Action::Claim, run.last, only(&work.passing));
            }
            for (place, links) in work.moves.iter().filter(|_| completes) {
                step(claimant, run.ended, Action::Move, Time::from_micros(*place as i64), only(links));
            }
            if is_stream {
                for (time, set) in settlements_of(&work, &whole) {
                    step(claimant, time, Action::Settle, run.first, Rc::new(set));
                }
            } else if completes && (parents.is_empty() || claimant != run.job) && !whole.settles.is_empty() {
                step(claimant, run.ended, Action::Settle, run.first, whole);
            }
        }
        for round in parents.into_iter().map(|parent| (parent, run.job)) {
            let closer = match known.closers.get(&round) {
                Some(&closer) => closer,
                None => self.closer(round, &|_| true)?.map(|closer| closer.number),
            };
            known.closers.insert(round, closer);
            if closer == Some(run.number)
                && let Some((bound, set)) = self.close_round(round, habit)?
            {
                step(run.job, run.ended, Action::Settle, bound, Rc::new(set));
            }
        }
        Ok(steps)
    }

    /// The bound and the edge set with which a round settles.
    fn close_round(&mut self, round: Round, habit: Habit) -> Result<Option<(Time, EdgeSet)>> {
        let Some(closing) = self.closing(round)? else { return Ok(None) };
        let habit = if closing.is_over { habit } else { Habit { reach: Reach::Flows, ..habit } };
        let mut sets = Vec::new();
        for run in &closing.runs {
            let said = self.runs.said(run, &mut self.blobs)?;
            sets.extend(self.work_of(run, &said, habit)?.get(&run.job).map(Work::edge_set));
        }
        let mut set = EdgeSet::union(sets.into_iter());
        set.settles.retain(|&scope| closing.is_over || scope != Scope::Inputs);
        Ok((!set.settles.is_empty()).then_some((closing.bound, set)))
    }
}

/// For each job of some runs, the time in which they began.
fn starts_by_job(runs: &[RunRow]) -> BTreeMap<NodeId, Interval> {
    let mut jobs = BTreeMap::new();
    for run in runs {
        let starts = jobs.entry(run.job).or_insert(Interval::instant(run.first));
        *starts = Interval { start: starts.start.min(run.first), end: starts.end.max(run.first.next()) };
    }
    jobs
}

/// The edges that begin at each time.
fn claims_of(work: &Work, whole: &Rc<EdgeSet>) -> Vec<(Time, Rc<EdgeSet>)> {
    let Some(&(_, first)) = work.links.first() else { return Vec::new() };
    if work.links.iter().all(|it| it.1 == first) {
        return vec![(first, whole.clone())];
    }
    let mut by_time = BTreeMap::<_, EdgeSet>::new();
    work.links.iter().for_each(|&(link, time)| by_time.entry(time).or_default().links.push(link));
    by_time.into_iter().map(|(time, set)| (time, Rc::new(set))).collect()
}

/// A stream settles each scope when it first names it, and spares all that it ever names there.
fn settlements_of(work: &Work, whole: &EdgeSet) -> BTreeMap<Time, EdgeSet> {
    let mut by_time = BTreeMap::<_, EdgeSet>::new();
    work.scopes.iter().for_each(|&(scope, time)| by_time.entry(time).or_default().settles.push(scope));
    for set in by_time.values_mut() {
        if set.settles(Scope::Outputs) || set.settles(Scope::Loop) {
            set.links.clone_from(&whole.links);
            set.written.clone_from(&whole.written);
            continue;
        }
        let has_flows = set.settles.iter().any(|scope| matches!(scope, Scope::FlowOutputs(_)));
        let of_job: &[Scope] = if has_flows { &[Scope::Inputs, Scope::Outputs] } else { &[] };
        for scope in set_of(set.settles.iter().chain(of_job).copied()).into_iter().map(Scope::links) {
            let rest = &whole.links[whole.links.partition_point(|link| link < scope.start())..];
            set.links.extend(rest.iter().take_while(|link| scope.contains(link)));
        }
    }
    by_time
}
