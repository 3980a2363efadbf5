//! The changes that compaction makes. `crate::retention` decides which.

use std::collections::BTreeSet;

use super::writer::Writer;
use crate::Result;
use crate::model::{CommitId, Direction, EventType, Kind, NodeId, RetentionPolicy, Time};
use crate::storage::schema::{
    self, BlobId, COMMITS, Claim, HOLDS, Hold, OBSERVATIONS, Observation, PAST_OBSERVATIONS, PastEntry,
    RunRow, SUMMARIES, Setting, StoredArchive, StoredPolicy, SummaryRow, TOUCHES,
};
use crate::storage::{Horizons, Record, Settings, Table, read_policy};
use crate::write::derive::{Renames, Runs, Siblings};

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
        let (txn, old) = (self.txn().clone(), self.head);
        horizons.advance(&txn, &mut self.head)?;
        if let Some((time, commit)) = forget {
            self.renames(&mut Runs::new(&txn)).prepare_to_forget(time)?;
            (self.head.forgotten, self.head.first_commit) =
                (old.forgotten.max(time), old.first_commit.max(commit));
        }
        Ok(Horizons::read(&txn, &self.head)? != self.horizons || self.head.forgotten != old.forgotten)
    }

    /// Makes `held` the nodes that are held. Says whether that is a change.
    pub fn set_holds(&mut self, held: &BTreeSet<NodeId>) -> Result<bool> {
        let mut table = HOLDS.open(self.txn());
        let (old, new) = (
            table.all().collect::<Result<Vec<_>>>()?,
            Vec::from_iter(held.iter().map(|&node| Hold { node })),
        );
        if old == new {
            return Ok(false);
        }
        table.remove_all(old)?;
        table.extend(new, |_| ())?;
        table.flush().map(|()| true)
    }

    /// Stores what `change` makes of the retention policy. Says whether that is a change.
    pub fn change_policy(&mut self, change: impl FnOnce(&mut RetentionPolicy)) -> Result<bool> {
        let (old, commit) = (read_policy(self.txn(), &self.head)?, self.head.commit.id);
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

    fn renames<'a>(&'a mut self, runs: &'a mut Runs) -> Renames<'a> {
        let (txn, times) = (self.txn().clone(), [self.head.compacted, self.head.forgotten]);
        Renames::new(&txn, times, runs, &mut self.blobs, &mut self.timelines, &mut self.claims)
    }

    /// Closes runs to further events. Their marks stay.
    pub fn seal(&mut self, fates: &[(RunRow, Fate)]) -> Result<()> {
        self.catch_up(fates.iter().map(|(run, _)| run.job))?;
        let (mut runs, mut summaries) = (Runs::new(self.txn()), SUMMARIES.open(self.txn()));
        let mut children = Vec::new();
        for &(run, fate) in fates {
            runs.rows.remove(&run)?;
            let Fate::Removed { rows, pinned } = fate else {
                let sealed = RunRow { sealed: true, ..run };
                runs.rows.insert(sealed)?;
                runs.ids.insert(sealed.key())?;
                continue;
            };
            children.extend(runs.remove_events(&run, &mut self.blobs)?);
            fold(&mut summaries, &run, rows, pinned)?;
            self.head.commit.runs -= 1;
        }
        runs.ids.remove_all(fates.iter().map(|(run, _)| run.key()).collect())?;
        runs.children.remove_all(children)?;
        let (txn, horizon) = (self.txn().clone(), self.horizons.earliest());
        Siblings::new(&txn, self.head.compacted, &mut runs, &mut self.blobs, &mut self.timelines)
            .seal(fates.iter().map(|(run, _)| run.key()), horizon)?;
        self.renames(&mut runs).seal(horizon)?;
        runs.flush()?;
        summaries.flush()
    }

    /// See [`Timelines::rebase`](super::derive::Timelines::rebase).
    pub fn rebase(&mut self, claimant: NodeId, time: Time, worthwhile: usize) -> Result<usize> {
        self.catch_up([claimant])?;
        self.timelines.rebase(claimant, time, worthwhile, &mut self.blobs)
    }

    /// See [`Runs::catch_up`].
    fn catch_up(&mut self, jobs: impl IntoIterator<Item = NodeId>) -> Result<()> {
        let (mut runs, mut changed) = (Runs::new(self.txn()), false);
        for job in jobs {
            changed |= runs.catch_up(job, &mut self.blobs, &mut self.timelines)?;
        }
        if changed { runs.flush().and_then(|()| self.flush().map(drop)) } else { Ok(()) }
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
        let (claims, next) = self.claims.forget(first, limit, before)?;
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
    old.map(|old| summaries.remove(&old)).transpose()?;
    let mut row = old.unwrap_or(SummaryRow { first: run.first, ..blank });
    (row.first, row.last) = (row.first.min(run.first), row.last.max(run.last));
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
