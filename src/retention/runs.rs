//! Seals the runs before the horizon, job by job.

use std::time::Duration;

use foldhash::{HashMap, HashSet};

use super::archive;
use super::compactor::{Compactor, STEP, Step};
use crate::Result;
use crate::model::{EventType, Kind, NodeId, Time};
use crate::naming::QUERIES_INTO;
use crate::query::{RunReader, Snapshot};
use crate::storage::Record;
use crate::storage::schema::{FactRow, RunKey, RunRow};
use crate::write::{Fate, Writer};

/// An unfinished batch run that has been silent for this long is taken as dead.
const SILENCE: Duration = Duration::from_hours(30 * 24);

/// Removing a run costs as much as looking at this many.
const REMOVAL: usize = 5;

/// How many transactions the runs of a store are to take, where the limits on their size allow.
const STEPS: usize = 6;

/// Fewer marks than this take less room than the base that would replace them.
const WORTH_A_BASE: usize = 16;

/// How far the jobs have been gone through.
#[derive(Clone, Copy)]
struct Place {
    /// The job, by index, and the next of its runs.
    job: u32,
    run: Option<RunRow>,
    /// The start of its earliest run that stays open, whose marks later events may yet move.
    open: Time,
}

impl Place {
    fn start_of(job: u32) -> Self {
        Self { job, run: None, open: Time::MAX }
    }
}

/// What the runs say before any is removed.
#[derive(Default)]
struct Latest {
    /// When each dataset was last written. Later commits can only make this keep too much.
    writes: HashMap<NodeId, Time>,
    /// The runs that only seem to be writes, by number. Their parents say so, and may be removed first.
    skipped: HashSet<u64>,
}

impl Compactor<'_> {
    pub(super) fn seal_runs(&mut self) -> Result<()> {
        let latest = self.latest_writes()?;
        self.repeat(Place::start_of(0), |this, snapshot, writer, place| {
            this.seal_some(snapshot, writer, place, &latest)
        })?;
        if self.policy.dry_run {
            return Ok(());
        }
        self.repeat(0, Self::rebase_queries)?;
        self.repeat(RunKey::MIN, |_, _, writer, first| {
            writer.forget_late_runs(first, 16 * STEP).map(Step::counted)
        })?;
        self.repeat(FactRow::MIN, |_, _, writer, first| {
            writer.remove_descriptions(first, STEP).map(Step::counted)
        })
    }

    /// Gives a base to the timelines that have the flows of one-off jobs, from the source with this index on.
    fn rebase_queries(&mut self, snapshot: &Snapshot, writer: &mut Writer, from: u32) -> Result<Step<u32>> {
        let mut reader = RunReader::new(snapshot)?;
        let mut removed = 0;
        for source in snapshot.graph.counts.ids(Kind::Source).skip(from as usize) {
            if removed >= STEP {
                return Ok(Step { changed: true, next: Some(source.index()) });
            }
            let name = snapshot.node(source)?;
            let Some(table) = name.name().strip_prefix(QUERIES_INTO) else { continue };
            let Some(table) = snapshot.dataset_named(table)? else { continue };
            let mut time = self.horizons.earliest();
            for job in reader.jobs(table, true)? {
                let old =
                    reader.rows.scan(RunRow { job, ..RunRow::MIN }, |row| row.job == job && row.first < time);
                let old = old.collect::<Result<Vec<_>>>()?;
                time = old.iter().find(|row| !row.sealed).map_or(time, |open| open.first);
            }
            removed += writer.rebase(source, time, WORTH_A_BASE)?;
        }
        Ok(Step { changed: removed > 0, next: None })
    }

    fn latest_writes(&self) -> Result<Latest> {
        let mut latest = Latest::default();
        let mut next = Some(RunRow::MIN);
        while let Some(first) = next {
            let snapshot = self.rehearsed.clone().map_or_else(|| self.store.stored().map(Into::into), Ok)?;
            let mut reader = RunReader::new(&snapshot)?;
            let mut rows;
            (rows, next) = reader.rows.page(first, 5 * STEP)?;
            rows.retain(|row| row.outcome == EventType::Complete);
            for of_job in rows.chunk_by_mut(|a, b| a.job == b.job) {
                reader.abort_skipped(of_job[0].job, of_job)?;
            }
            latest
                .skipped
                .extend(rows.iter().filter(|row| row.outcome != EventType::Complete).map(|row| row.number));
            // A run that is dated ahead displaces no real write.
            let now = Time::now();
            for row in
                rows.iter().filter(|row| row.outcome == EventType::Complete && !row.ended.is_ahead_of(now))
            {
                for dataset in reader.datasets(row, true)? {
                    latest
                        .writes
                        .entry(dataset)
                        .and_modify(|time| *time = row.ended.max(*time))
                        .or_insert(row.ended);
                }
            }
        }
        Ok(latest)
    }

    fn seal_some(
        &mut self,
        snapshot: &Snapshot,
        writer: &mut Writer,
        mut place: Place,
        latest: &Latest,
    ) -> Result<Step<Place>> {
        let mut reader = RunReader::new(snapshot)?;
        let jobs = snapshot.graph.counts.of(Kind::Job);
        let mut fates = Vec::new();
        let mut work = 0;
        let mut rebased = 0;
        let worthwhile = if self.policy.forget.is_some() { 1 } else { WORTH_A_BASE };
        // Each transaction rewrites the indexes of random keys, so a large store takes larger steps.
        let step = (snapshot.head.commit.runs as usize * REMOVAL / STEPS).clamp(STEP, 4 * STEP);
        while place.job < jobs && work < step {
            let job = NodeId::new(Kind::Job, place.job);
            let horizon = self.horizons.of(snapshot.node(job)?.namespace());
            let first = place.run.unwrap_or(RunRow { job, ..RunRow::MIN });
            let rows = reader.rows.scan(first, |row| row.job == job && row.first < horizon);
            let mut rows = rows.take(step / REMOVAL + 1).collect::<Result<Vec<_>>>()?;
            place.run = if rows.len() > step / REMOVAL { rows.pop() } else { None };
            for row in &rows {
                match self.fate(row, horizon, latest, &mut reader, writer)? {
                    None => place.open = place.open.min(row.first),
                    Some(Fate::Kept) if row.sealed => {}
                    Some(fate) => fates.push((*row, fate)),
                }
            }
            work += 1 + rows.len() * REMOVAL;
            rebased += writer.rebase(
                job,
                place.open.min(place.run.map_or(horizon, |next| next.first)),
                worthwhile,
            )?;
            if place.run.is_none() {
                place = Place::start_of(place.job + 1);
            }
        }
        if let Some(folder) = &self.archive
            && !self.policy.dry_run
        {
            let removed = fates.iter().filter(|(_, fate)| *fate != Fate::Kept);
            self.done.events_archived += archive::write(
                folder,
                self.store.engine().path.as_deref(),
                removed.map(|(row, _)| reader.events(row)),
            )?;
        }
        writer.seal(&fates)?;
        Ok(Step { changed: rebased + fates.len() > 0, next: (place.job < jobs).then_some(place) })
    }

    /// `None` if the run stays open.
    fn fate(
        &mut self,
        row: &RunRow,
        horizon: Time,
        latest: &Latest,
        reader: &mut RunReader<'_>,
        writer: &mut Writer,
    ) -> Result<Option<Fate>> {
        self.done.runs_examined += 1;
        let is_dead = row.last < horizon - SILENCE && !reader.is_streaming(row)?;
        if !(row.sealed || row.last < horizon && row.has_ended() || is_dead) {
            return Ok(None);
        } else if row.last >= horizon {
            // An earlier policy sealed it, and this one keeps more.
            return Ok(Some(Fate::Kept));
        }
        let (read, written) = (reader.datasets(row, false)?, reader.datasets(row, true)?);
        let is_held = self.held.contains(&row.job) || read.union(&written).any(|it| self.held.contains(it));
        let is_latest = |dataset| latest.writes.get(dataset).is_none_or(|&time| time <= row.ended);
        if is_held
            || row.outcome == EventType::Complete
                && !latest.skipped.contains(&row.number)
                && written.iter().any(is_latest)
            || writer.is_needed(row, horizon)?
        {
            self.done.runs_kept += 1;
            return Ok(Some(Fate::Kept));
        }
        self.done.runs_removed += 1;
        let run = reader.run(row)?;
        Ok(Some(Fate::Removed {
            rows: run.rows().unwrap_or(0),
            pinned: run.inputs.iter().any(|it| it.version.is_some()),
        }))
    }
}
