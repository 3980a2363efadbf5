//! Plays the stored rows of a log again, and replaces what then reads otherwise.
//!
//! It starts at the end of the last part before the change. It stops at the first end after the change at which the
//! sessions come out as they are stored, since all the rest was read from those.

use std::collections::{BTreeMap, BTreeSet};

use super::clock::LONGEST_SHIFT;
use super::player::{Played, Player};
use super::query::{Row, UNREAD};
use crate::Result;
use crate::facets::{SessionFacet, SqlText};
use crate::model::{Event, Facet, Interval, Order, Run, RunState, Time};
use crate::query::{RunReader, Snapshot};

use crate::storage::schema::{FactKind, FactRow};
use crate::store::Batch;
use crate::write::{Log, LogEntry, Replacement, RunName, Stored};

/// Brings a log up to date after its rows within `changed` have come or gone.
pub(crate) fn replay(batch: &mut Batch, log: &Log, changed: Interval) -> Result<()> {
    let start = batch.with_writer(|writer| writer.end_before(log, changed.start))?;
    // Compaction has removed the rows before its horizon.
    if start.as_ref().map_or(changed.start, |it| it.time) < batch.snapshot()?.head.compacted {
        return Ok(());
    }
    let mut player = Player::new(&log.jobs, start.as_ref().map(|it| &it.facet));
    let mut from = start.map_or(Time::MIN, |it| it.time.next());
    loop {
        let (facts, last) = batch.with_writer(|writer| writer.page_of_log(log, from))?;
        let window = Interval { start: from, end: last.map_or(Time::MAX, Time::next) };
        let (ends, kept): (Vec<_>, Vec<_>) = facts.into_iter().partition(|it| it.0.kind == FactKind::LogEnd);
        let mut runs = stored_runs(batch.snapshot()?, log, window)?;
        if let Some((end, _)) = ends.first() {
            // Where a part ends, the same row in another may be a repeat of the query. So its place stays in doubt.
            runs.iter_mut().for_each(|(run, is_disputed)| *is_disputed &= run.last_seen < end.time);
        }
        let mut page = Page::new(log, runs, kept, window);
        page.play(&mut player);
        let mut is_settled = false;
        match last {
            Some(time) if !ends.is_empty() => {
                let is_as_before = page.end_part(ends, player.end_part(time));
                // An earlier page has stored such a write as unfinished, so its end must be played too.
                is_settled = is_as_before && time >= changed.end && !player.holds_a_write_before(from);
            }
            _ => player.show_held(),
        }
        if is_settled {
            page.ended_later = player.held().filter_map(|it| RunName::of(&it)).collect();
        }
        let replacements = page.replacements(std::mem::take(&mut player.events));
        batch.with_writer(|writer| writer.replace_in_log(log, replacements))?;
        if is_settled || last.is_none() {
            return Ok(());
        }
        from = window.end;
    }
}

/// The runs that may be of rows in `window`, each with whether overlapping parts have given it several places. It then has
/// the one from the part that began first.
fn stored_runs(snapshot: &Snapshot, log: &Log, window: Interval) -> Result<Vec<(Run, bool)>> {
    let mut reader = RunReader::new(snapshot)?;
    let mut runs = Vec::new();
    let all = snapshot.runs().during(Interval { end: window.end + LONGEST_SHIFT, ..window }).run()?.runs;
    for mut run in all.into_iter().filter(|it| it.job.namespace() == log.jobs) {
        let place = |event: &Event| {
            let SessionFacet { order, shift, .. } = SessionFacet::among(&event.run_facets).0;
            (!order.is_resumed, order.number, order.part, shift, event.time)
        };
        let best = reader.disputed_events(&run)?.into_iter().max_by_key(place);
        let is_disputed = best.is_some();
        if let Some(event) = best {
            (run.last_seen, run.facets) = (event.time, event.run_facets);
        }
        runs.push((run, is_disputed));
    }
    Ok(runs)
}

/// The stored rows of some time, and what becomes of them.
struct Page {
    /// In order, each with all that it is stored as.
    rows: Vec<(Row, Vec<Stored>)>,
    /// Each with whether it must be stored anew.
    runs: BTreeMap<RunName, (Run, bool)>,
    /// For each run that there is to be, what its row was stored as.
    origins: BTreeMap<RunName, Vec<Stored>>,
    replacements: Vec<Replacement>,
    /// The writes that are held at its end, if the rows that give them their fates are not played again.
    ended_later: BTreeSet<RunName>,
}

impl Page {
    fn new(log: &Log, stored: Vec<(Run, bool)>, kept: Vec<(FactRow, Facet)>, window: Interval) -> Self {
        let mut rows = Vec::new();
        let mut runs = BTreeMap::new();
        for (run, is_disputed) in stored {
            let is_of_log =
                |row: &Row| row.text.namespace.as_ref() == Some(&log.namespace) && window.contains(row.time);
            let Some(row) = Row::of_run(&run).filter(is_of_log) else { continue };
            let name = RunName { job: run.job.clone(), id: run.id.clone() };
            if !run.job.name().starts_with(UNREAD) {
                rows.push((row, vec![Stored::Run(name.clone())]));
            }
            runs.insert(name, (run, is_disputed));
        }
        for (fact, facet) in kept {
            rows.extend(Row::of_facet(fact.time, &facet).map(|row| (row, vec![Stored::Fact(fact)])));
        }
        Self {
            rows: as_logged(without_repeats(rows)),
            runs,
            origins: BTreeMap::new(),
            replacements: Vec::new(),
            ended_later: BTreeSet::new(),
        }
    }

    fn play(&mut self, player: &mut Player) {
        for (row, mut stored) in std::mem::take(&mut self.rows) {
            // One that could not be stored as it reads now is kept as a row.
            let Played { runs, kept, .. } = player.play(&row).unwrap_or_default();
            let keep = |old, row: &Row| Replacement { old, events: Vec::new(), entry: Some(row.to_entry()) };
            if let Some(run) = runs.into_iter().next() {
                self.origins.entry(run).or_default().append(&mut stored);
                self.replacements.extend(kept.iter().map(|piece| keep(Vec::new(), piece)));
            } else if !matches!(stored[..], [Stored::Fact(_)]) {
                self.replacements.push(keep(stored, &row));
            }
        }
    }

    /// Says whether the part had left the same `sessions`.
    fn end_part(&mut self, ends: Vec<(FactRow, Facet)>, sessions: Facet) -> bool {
        if ends.iter().all(|(_, stored)| stored.json() == sessions.json()) {
            return true;
        }
        let entry = LogEntry { kind: FactKind::LogEnd, time: ends[0].0.time, facet: sessions };
        let old = ends.into_iter().map(|(fact, _)| Stored::Fact(fact)).collect();
        self.replacements.push(Replacement { old, events: Vec::new(), entry: Some(entry) });
        false
    }

    fn replacements(mut self, events: Vec<Event>) -> Vec<Replacement> {
        let mut by_run = BTreeMap::<_, Vec<_>>::new();
        for event in events {
            by_run.entry(RunName::of(&event)).or_default().push(event);
        }
        for (name, events) in by_run.into_iter().filter_map(|(name, events)| Some((name?, events))) {
            let mut old = self.origins.remove(&name).unwrap_or_default();
            let ends_later = self.ended_later.contains(&name);
            let is_stored = self
                .runs
                .remove(&name)
                .is_some_and(|(run, is_disputed)| !is_disputed && is_as_stored(&events, &run, ends_later));
            let itself = Stored::Run(name);
            if !is_stored || old.iter().any(|it| *it != itself) {
                old.push(itself);
                self.replacements.push(Replacement { old, events, entry: None });
            }
        }
        let old = self.runs.into_keys().filter(|it| it.job.name().starts_with(UNREAD)).map(Stored::Run);
        self.replacements.push(Replacement { old: old.collect(), events: Vec::new(), entry: None });
        self.replacements
    }
}

fn is_as_stored(events: &[Event], run: &Run, ends_later: bool) -> bool {
    let Some(last) = events.last() else { return false };
    let sql = last.about_job().and_then(|job| SqlText::among(&job.facets));
    let state = last.event_type().map(RunState::after);
    (state == Some(run.state) || ends_later && state == Some(RunState::Unfinished))
        && (events[0].time, last.time) == (run.started, run.last_seen)
        && sql == SqlText::among(&run.job_facets)
}

/// Puts rows in order, and joins those that several parts have.
fn without_repeats(mut rows: Vec<(Row, Vec<Stored>)>) -> Vec<(Row, Vec<Stored>)> {
    let is_same = |a: &Row, b: &Row| (&a.text.query, &a.id) == (&b.text.query, &b.id);
    rows.order_by(|(a, _), (b, _)| {
        let [a, b] = [a, b].map(|it| (it.time, &it.session, it.order, &it.text.query, it.shift));
        a.cmp(&b)
    });
    rows.dedup_by(|(a, repeat), (b, stored)| {
        let is_repeat = (a.time, &a.session, a.order) == (b.time, &b.session, b.order) && is_same(a, b);
        if is_repeat {
            stored.append(repeat);
        }
        is_repeat
    });
    for instant in rows.chunk_by_mut(|(a, _), (b, _)| (a.time, &a.session) == (b.time, &b.session)) {
        // A part may begin with rows that the one before has too.
        let (before, resumed) = instant.split_at_mut(instant.partition_point(|it| !it.0.order.is_resumed));
        let overlaps = |&at: &usize| before[at..].iter().zip(&*resumed).all(|(a, b)| is_same(&a.0, &b.0));
        let first = (0..before.len()).find(overlaps).unwrap_or(before.len());
        before[first..].iter_mut().zip(resumed).for_each(|(own, repeat)| own.1.append(&mut repeat.1));
    }
    rows.retain(|(_, stored)| !stored.is_empty());
    rows
}

/// Puts the sessions of each instant together again, so that each row is on its side of each rename.
fn as_logged(rows: Vec<(Row, Vec<Stored>)>) -> Vec<(Row, Vec<Stored>)> {
    let stretch = |row: &Row| (row.time, row.order.is_resumed, row.order.part);
    let mut shifts = Vec::new();
    for own in rows.chunk_by(|(a, _), (b, _)| (stretch(a), &a.session) == (stretch(b), &b.session)) {
        let mut latest = 0;
        for (row, _) in own {
            latest = row.shift.max(latest);
            shifts.push(latest);
        }
    }
    let mut rows = Vec::from_iter(rows.into_iter().zip(shifts));
    rows.order_by_key(|((row, _), shift)| (stretch(row), *shift));
    rows.into_iter().map(|it| it.0).collect()
}
