//! The changes that compaction makes. `crate::retention` decides which.

use std::collections::BTreeSet;

use super::writer::Writer;
use crate::Result;
use crate::model::{CommitId, Direction, EventType, Kind, NodeId, RetentionPolicy, Time};
use crate::storage::schema::{
    self, BlobId, COMMITS, Child, Claim, FactKind, FactRow, HOLDS, Hold, OBSERVATIONS, Observation,
    PAST_OBSERVATIONS, PastEntry, RunKey, RunRow, Setting, StoredArchive, StoredPolicy, SummaryRow, TOUCHES,
};
use crate::storage::{Horizons, Record, Settings, Table, read_policy};
use crate::write::derive::Renames;

/// What becomes of a run that is sealed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Kept,
    /// Folded into its summary, with how many rows it wrote and whether it named a version that it read.
    Removed {
        rows: u64,
        pinned: bool,
    },
}

impl Writer {
    /// Moves the horizons on, never back. Says whether any moved.
    pub fn advance_horizons(
        &mut self,
        horizons: &Horizons,
        forget: Option<(Time, CommitId)>,
    ) -> Result<bool> {
        let txn = self.txn().clone();
        let old = self.head;
        horizons.advance(&txn, &mut self.head)?;
        if let Some((time, commit)) = forget {
            Renames::new(self).prepare_to_forget(time)?;
            self.head.forgotten = old.forgotten.max(time);
            self.head.first_commit = old.first_commit.max(commit);
        }
        Ok(Horizons::read(&txn, &self.head)? != self.horizons || self.head.forgotten != old.forgotten)
    }

    /// Makes `held` the nodes that are held. Says whether that is a change.
    pub fn set_holds(&mut self, held: &BTreeSet<NodeId>) -> Result<bool> {
        let mut table = HOLDS.open(self.txn());
        let old = table.all().collect::<Result<Vec<_>>>()?;
        let new = Vec::from_iter(held.iter().map(|&node| Hold { node }));
        if old == new {
            return Ok(false);
        }
        table.remove_all(old)?;
        table.extend(new, |_| ())?;
        table.flush().map(|()| true)
    }

    /// Stores what `change` makes of the retention policy. Says whether that is a change.
    pub fn change_policy(&mut self, change: impl FnOnce(&mut RetentionPolicy)) -> Result<bool> {
        let old = read_policy(self.txn(), &self.head)?;
        let commit = self.head.commit.id;
        let mut new = old.clone();
        change(&mut new);
        if new == old {
            return Ok(false);
        }
        if new.archive != old.archive {
            self.settings().set(Setting::Archive, commit, &StoredArchive(new.archive.clone()))?;
        }
        self.settings().set(Setting::Retention, commit, &StoredPolicy::from(&new)).map(|()| true)
    }

    fn settings(&mut self) -> Settings<'_> {
        Settings::new(&self.txn().clone(), &mut self.blobs)
    }

    /// Closes runs to further events. Their marks stay.
    pub fn seal(&mut self, fates: &[(RunRow, Fate)]) -> Result<()> {
        self.flush_tails(fates.iter().map(|(run, _)| run.job))?;
        let mut children = Vec::new();
        for &(run, fate) in fates {
            self.runs.rows.remove(&run)?;
            let Fate::Removed { rows, pinned } = fate else {
                let sealed = RunRow { sealed: true, ..run };
                self.runs.rows.insert(sealed)?;
                self.runs.ids.insert(sealed.key())?;
                continue;
            };
            let parents = self.runs.parents(run.number, &mut self.blobs)?;
            children.extend(parents.into_iter().map(|parent| Child::of(parent, &run)));
            if !self.head.compacted.is_unset()
                && !self.runs.events.of_run(run.number)?.iter().all(|it| it.is_possible())
            {
                self.runs.ids.insert(RunKey::remnant(run.id, run.job, run.last, RunKey::MISDATED))?;
            }
            self.runs.remove_events(&run, &mut self.blobs)?;
            fold(&mut self.runs.summaries, &run, rows, pinned)?;
            self.head.commit.runs -= 1;
        }
        self.runs.ids.remove_all(fates.iter().map(|(run, _)| run.key()).collect())?;
        self.runs.children.remove_all(children)?;
        let horizon = self.horizons.earliest();
        Renames::new(self).seal(horizon)
    }

    /// Whether runs that stay open are read by the light of this one.
    pub fn is_needed(&mut self, run: &RunRow, horizon: Time) -> Result<bool> {
        let parents = self.runs.parents(run.number, &mut self.blobs)?;
        let summaries = self.summaries_over(parents)?;
        Ok(summaries.iter().any(|it| stays_open(it, horizon)) || self.bounds_a_live_round(run, horizon)?)
    }

    /// Whether a run is the first or the last of a round that may yet settle. That needs to know when it began, and whether
    /// it broke off.
    fn bounds_a_live_round(&mut self, run: &RunRow, horizon: Time) -> Result<bool> {
        if !self.has_siblings(run.job)? {
            return Ok(false);
        }
        for parent in self.runs.parents(run.number, &mut self.blobs)? {
            let first = Child { parent, job: run.job, ..Child::MIN };
            let is_member = |it: &Child| (it.parent, it.job) == (parent, run.job);
            let is_first =
                self.runs.children.first(first, is_member)?.is_some_and(|it| it.number == run.number);
            let later = Child { first: run.first.next(), ..first };
            if !is_first && self.runs.children.first(later, is_member)?.is_some() {
                continue;
            }
            let members = self.runs.children.scan(first, is_member).collect::<Result<Vec<_>>>()?;
            let latest = members.last().map_or(run.first, |it| it.first);
            let after = RunRow { job: run.job, first: latest.next(), ..RunRow::MIN };
            let mut is_live =
                self.runs.rows.first(after, |it| it.job == run.job && it.first < horizon)?.is_none();
            for member in members {
                is_live |= stays_open(&self.runs.rows.child(member)?, horizon);
            }
            if is_live {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// See [`Timelines::rebase`](super::derive::Timelines::rebase). The declarations before the base go with their marks.
    pub fn rebase(&mut self, claimant: NodeId, time: Time, worthwhile: usize) -> Result<usize> {
        self.flush_tails([claimant])?;
        let count = self.timelines.rebase(claimant, time, worthwhile, &mut self.blobs)?;
        if count > 0 {
            let facts = self
                .facts
                .scan(FactRow { claimant, ..FactRow::MIN }, |it| it.claimant == claimant && it.time < time);
            let mut facts = facts.collect::<Result<Vec<_>>>()?;
            if claimant.kind() == Kind::Job {
                // One stays, to show that the job declares its edges.
                facts.pop();
            }
            facts.iter().try_for_each(|fact| self.remove_fact(fact))?;
        }
        Ok(count)
    }

    /// Removes the events about datasets, and the rows of logs, from before the horizon, among `limit` facts from
    /// `first` on. What they said stays. Gives how many went, and where to go on.
    pub fn remove_descriptions(&mut self, first: FactRow, limit: usize) -> Result<(usize, Option<FactRow>)> {
        let (mut facts, next) = self.facts.page(first, limit)?;
        let horizon = self.horizons.earliest();
        facts.retain(|fact| match fact.kind {
            FactKind::DatasetEvent | FactKind::LogRow | FactKind::LogPage => fact.time < horizon,
            FactKind::LogEnd => fact.time + super::LONGEST_IDLE < horizon,
            _ => false,
        });
        facts.iter().try_for_each(|fact| self.remove_fact(fact))?;
        Ok((facts.len(), next))
    }

    /// Forgets which runs have had late events, among `limit` keys from `first` on. Gives how many, and where to go on.
    pub fn forget_late_runs(&mut self, first: RunKey, limit: usize) -> Result<(usize, Option<RunKey>)> {
        let (mut keys, next) = self.runs.ids.page(first, limit)?;
        keys.retain(|key| key.number == RunKey::LATE);
        let count = keys.len();
        self.runs.ids.remove_all(keys).map(|()| (count, next))
    }

    fn flush_tails(&mut self, jobs: impl IntoIterator<Item = NodeId>) -> Result<()> {
        if self.catch_up(jobs)? { self.flush().map(drop) } else { Ok(()) }
    }

    /// The first claimant that has a timeline, from `claimant` on.
    pub fn claimant_from(&mut self, claimant: NodeId) -> Result<Option<NodeId>> {
        self.timelines.claimant_from(claimant)
    }

    pub fn remove_observations(&mut self, observations: Vec<Observation>) -> Result<()> {
        observations.iter().for_each(|observation| self.blobs.drop_ref(observation.facet));
        let mut table = OBSERVATIONS.open(self.txn());
        table.remove_all(observations)?;
        table.flush()
    }

    /// See [`Claims::forget`](super::derive::Claims::forget).
    pub fn forget_claims(
        &mut self,
        first: Claim,
        limit: usize,
        before: Time,
    ) -> Result<(u64, Option<Claim>)> {
        let (claims, next) = self.claims.forget(first, limit, before, &mut self.blobs)?;
        for end in claims.iter().flat_map(|it| [it.source, it.target]).filter(|id| id.kind() == Kind::Dataset)
        {
            self.observe_as(end, Observation::HAD_EDGES, Time::MIN, BlobId::NONE);
        }
        Ok((claims.len() as u64, next))
    }

    /// Replaces an origin's marks before `time` with a base, but for its last: that says when it was last heard from.
    pub fn forget_marks(&mut self, origin: NodeId, time: Time) -> Result<usize> {
        let last = self.timelines.last_mark(origin)?.unwrap_or(Time::MIN);
        self.rebase(origin, time.min(last), 1)
    }

    /// Removes what no question can see any more, among `limit` past entries from `first` on. Gives how many
    /// went, and where to go on.
    pub fn forget_past(
        &mut self,
        direction: Direction,
        first: PastEntry,
        limit: usize,
    ) -> Result<(usize, Option<PastEntry>)> {
        remove_among(schema::adjacency(direction).1.open(self.txn()), first, limit, |it| {
            self.head.has_forgotten(it)
        })
    }

    /// Removes up to `limit` records of each kind about commits that are forgotten, and gives how many.
    pub fn forget_commits(&mut self, limit: usize) -> Result<usize> {
        let first = self.head.first_commit;
        let commits = remove_among(COMMITS.open(self.txn()), Record::MIN, limit, |row| row.id < first)?;
        let mut past = PAST_OBSERVATIONS.open(self.txn());
        let gone = past
            .all()
            .filter(|row| row.as_ref().map_or(true, |row| row.removed <= first))
            .take(limit)
            .collect::<Result<Vec<_>>>()?;
        gone.iter().for_each(|row| self.blobs.drop_ref(row.facet));
        let observations = gone.len();
        past.remove_all(gone).and_then(|()| past.flush())?;
        let touches = remove_among(TOUCHES.open(self.txn()), Record::MIN, limit, |row| row.commit <= first)?;
        Ok(commits.0 + touches.0 + observations + self.settings().forget(first)?)
    }
}

fn stays_open(run: &RunRow, horizon: Time) -> bool {
    !run.sealed && (run.last >= horizon || !run.has_ended())
}

fn remove_among<R: Record>(
    mut table: Table<R>,
    first: R,
    limit: usize,
    is_gone: impl Fn(&R) -> bool,
) -> Result<(usize, Option<R>)> {
    let (mut records, next) = table.page(first, limit)?;
    records.retain(is_gone);
    let count = records.len();
    table.remove_all(records)?;
    table.flush().map(|()| (count, next))
}

fn fold(summaries: &mut Table<SummaryRow>, run: &RunRow, rows: u64, pinned: bool) -> Result<()> {
    let blank = SummaryRow { job: run.job, month: run.first.start_of_month(), ..SummaryRow::MIN };
    let old = summaries.first(blank, |row| (row.job, row.month) == (blank.job, blank.month))?;
    if let Some(old) = old {
        summaries.remove(&old)?;
    }
    let mut row = old.unwrap_or(SummaryRow { first: run.first, ..blank });
    row.first = row.first.min(run.first);
    row.last = row.last.max(run.last);
    row.pinned |= pinned;
    match run.outcome {
        EventType::Complete => {
            let duration = run.ended.since(run.first).as_micros() as u64;
            row.completed += 1;
            row.total_duration = row.total_duration.saturating_add(duration);
            row.longest_duration = row.longest_duration.max(duration);
            row.rows = row.rows.saturating_add(rows);
        }
        EventType::Fail => row.failed += 1,
        EventType::Abort => row.aborted += 1,
        _ => row.unfinished += 1,
    }
    summaries.insert(row).map(drop)
}
